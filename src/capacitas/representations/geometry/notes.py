"""What a reader of a `Geometry` must be told."""

from collections.abc import Iterator

from capacitas.numerics.estimate import Quantity
from capacitas.representations.geometry.cone import Task
from capacitas.representations.geometry.layers import TOO_WEAK
from capacitas.representations.geometry.results import Geometry

_FAR_APART = 1.25
WEAK_CAUSE = f"it rests on {TOO_WEAK}."


def notes_on(found: Geometry) -> Iterator[str]:
    """Why a number is withheld, and how the others were found."""
    sizes = [it.samples for it in found.classes]
    for subject, it in (("capacity", found), ("shuffled capacity", found.null)):
        if it and it.capacity is None:
            yield from it.notes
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
    if found.mean_field_agrees is False:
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


def mean_field_agrees(prediction: Quantity, capacity: Quantity | None, task: Task) -> bool | None:
    """False if the capacity refutes that theory's, or is withheld. A bias or other labels allow no comparison."""
    if task.labelling != "random" or task.bias:
        return None
    return bool(
        capacity and prediction.low <= _FAR_APART * capacity.high and capacity.low <= _FAR_APART * prediction.high
    )


def crowded_cause(task: Task, samples: int | None) -> str:
    """Why there is no capacity, and the remedy. With so many `samples` of each class there would be one."""
    is_one = task.labelling == "one-vs-rest"
    cause = "most classes cannot be separated from the rest" if is_one else "most pairs of classes cannot be separated"
    cause += " by this margin" * bool(task.margin)
    if samples:
        return f"{cause}. With fewer samples of each they can: give --samples {samples} (samples={samples} in Python)."
    remedy = "a narrower margin" if task.margin else "a bias, or " * (not task.bias) + "more inputs"
    return f"{cause}, even with one sample of each. Try {remedy}{', or fewer classes' * is_one}."
