"""What a reader of a `Geometry` must be told."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from capacitas.checks import shown
from capacitas.numerics.estimate import Quantity
from capacitas.numerics.types import Indices
from capacitas.representations.geometry.conditions import Condition
from capacitas.representations.geometry.cone import Task
from capacitas.representations.geometry.differences import span
from capacitas.representations.geometry.intervals import FOLDS
from capacitas.representations.geometry.layers import TOO_WEAK
from capacitas.representations.geometry.results import COMPARED, Geometry

_FAR_APART = 1.25


def notes_on(found: Geometry, task: Task, samples: int | None) -> Iterator[str]:
    """Why a number is withheld, and how the others were found. The fewest `samples` that any result needs are advised.

    No note has a number that varies from bin to bin, so that a table of many holds each note once.
    """
    if not found.radius:
        return
    sizes = [it.samples for it in found.classes]
    for subject, it in (("capacity", found), ("shuffled capacity", found.null)):
        if it and it.capacity is None:
            if it.draws:
                fewer = (part if it is found else part.null for part in found.curve.values())
                is_answered = any(part and part.capacity for part in fewer)
                cause = _crowded_cause(task, it.separable_samples and samples, is_answered=is_answered)
            else:
                cause = f"it rests on {TOO_WEAK}."
            yield f"There is no {subject}, nor effective radius, dimension or utility: {cause}"
        elif it and it.inseparable:
            yield (
                f"Some labellings are inseparable, so the {subject} is the load at which half are separable, on random "
                "subsets of the classes if need be. The effective numbers are for at most four fifths of that load, "
                "and there are no alignments."
            )
    if found.capacity and not found.utility:
        cause = (
            "they are defined without a margin" if found.margin else "the anchors do not move, or too few were drawn"
        )
        yield f"There is no effective radius, dimension or utility: {cause}."
    numbers = [getattr(it, name) for it in (found, found.null) if it and found.interval != "none" for name in COMPARED]
    if any(it and it.high == math.inf for it in numbers):
        yield "A number without an interval has too few draws, or does not exist on two thirds of the trials."
    if found.pairs is not None and np.isnan(found.pairs).sum() > len(sizes):
        yield "A pair of classes that cannot be separated has no capacity. With fewer samples (--match N) it may."
    for kind, intervals in found.resampled.items():
        if not intervals["radius"]:
            yield f"There are no intervals over {kind}: on a random half the classes have no shape, as when silent."
        elif found.capacity and not intervals["capacity"]:
            yield f"The capacity has no interval over {kind}: half of them give none. Take fewer samples of each class."
    if found.subspace < found.inputs:
        yield (
            "The patterns are confined to a subspace. The capacity and the utility count all the inputs, and the "
            "mean-field capacity only those of the subspace."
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


def matching_notes(
    conditions: Sequence[Condition], counts: Sequence[Indices], neurons: Sequence[int], subsets: int
) -> Iterator[str]:
    """What was matched. Each condition takes these `counts` of samples, and so many `neurons`."""
    sizes, mean = [it.sizes for it in conditions], f"averaged over {subsets} random subsets where there are more"
    if not all(map(np.array_equal, sizes, counts)):
        yield f"Matched: every result takes {span(counts)} samples of each class, of {span(sizes)}, {mean}."
        smallest = min(conditions, key=lambda it: it.sizes.min())
        if smallest.sizes.min() < FOLDS:
            name = shown(smallest.names[smallest.sizes.argmin()])
            yield f"The class {name} has too few samples for an interval. Leave it out, and the rest may keep more."
    if any(it.inputs > count for it, count in zip(conditions, neurons, strict=True)):
        yield f"Matched: every result takes {neurons[0]:,} neurons, {mean}."


def mean_field_agrees(prediction: Quantity, capacity: Quantity | None, task: Task) -> bool | None:
    """False if the capacity refutes that theory's, or is withheld. A bias or other labels allow no comparison."""
    if task.labelling != "random" or task.bias:
        return None
    return bool(
        capacity and prediction.low <= _FAR_APART * capacity.high and capacity.low <= _FAR_APART * prediction.high
    )


def _crowded_cause(task: Task, samples: int | None, *, is_answered: bool) -> str:
    """Why there is no capacity, and the remedy. With so many `samples` of each class there would be one."""
    is_one = task.labelling == "one-vs-rest"
    cause = "most classes cannot be separated from the rest" if is_one else "most pairs of classes cannot be separated"
    cause += " by this margin" * bool(task.margin)
    if is_answered:
        return f"{cause}. With fewer samples of each they can, so see those results (`curve` in Python)."
    if samples:
        return f"{cause}. With fewer samples of each they can: give --samples {samples} (samples={samples} in Python)."
    remedy = "a narrower margin" if task.margin else "a bias, or " * (not task.bias) + "more inputs"
    return f"{cause}, even with one sample of each. Try {remedy}{', or fewer classes' * is_one}."
