"""What a reader of a `Geometry` must be told."""

from collections.abc import Iterator

from capacitas.representations.geometry.results import Geometry

_FAR_APART = 1.25


def notes_on(found: Geometry, *, is_whole: bool) -> Iterator[str]:
    """Why a number is withheld, and how the others were found. Unless it `is_whole`, the layer lost directions."""
    sizes = [it.samples for it in found.classes]
    for subject, it in (("capacity", found), ("shuffled capacity", found.null)):
        if it and it.capacity is None:
            yield f"There is no {subject}: {_cause_and_remedy(it, is_whole)}"
        elif it and it.inseparable:
            yield (
                f"The {subject} is the load at which half of the labellings are separable, on random subsets of the "
                f"classes if need be: {it.inseparable:,} of {it.draws:,} labellings of them all are not. So there are "
                "no alignments."
            )
    for kind, intervals in found.resampled.items():
        if found.capacity and not intervals["capacity"]:
            yield f"The capacity has no interval over {kind}: half of them give none. Take fewer samples of each class."
    if found.subspace < found.inputs:
        yield (
            f"The patterns are confined to a subspace of dimension {found.subspace:,}. The capacity counts all "
            f"{found.inputs:,} inputs, and the mean-field capacity only those of the subspace."
        )
    if len(sizes) == 2 and found.center:
        yield "Centring makes two centres opposite, so their correlation is 1, whatever the data."
    if not mean_field_holds(found):
        yield (
            "The mean-field theory is for many uncorrelated classes, and does not give the capacity of these. Its "
            "radius and dimension describe each class by itself."
        )
    if 1 in sizes:
        yield f"A class of one sample has radius and dimension 0; the means include {sizes.count(1):,} such."
    if min(sizes) < max(sizes):
        yield f"The classes have {min(sizes):,} to {max(sizes):,} samples, and more samples lower a class's capacity."
    if found.patterns > 2 * len(sizes) and max(sizes) > found.inputs:
        yield f"Some classes have more samples than there are inputs, so their dimension is at most {found.inputs:,}."


def mean_field_holds(found: Geometry) -> bool:
    """False if the capacity refutes that theory's, or is withheld. A bias or other labels allow no comparison."""
    if found.labelling != "random" or found.bias:
        return True
    prediction, capacity = found.mean_field_capacity, found.capacity
    return bool(
        capacity and prediction.low <= _FAR_APART * capacity.high and capacity.low <= _FAR_APART * prediction.high
    )


def _cause_and_remedy(found: Geometry, is_whole: bool) -> str:
    if not is_whole:
        return (
            "the classes cannot all be separated without directions that are too weak for the cone. Standardise the "
            "features, or use measure."
        )
    cause = "most pairs of classes cannot be separated" + " by this margin" * bool(found.margin)
    if samples := found.separable_samples:
        return f"{cause}. With fewer samples of each they can: give --samples {samples} (samples={samples} in Python)."
    remedy = "a narrower margin" if found.margin else "a bias, or more inputs"
    return f"{cause}, even with one sample of each. Try {remedy}."
