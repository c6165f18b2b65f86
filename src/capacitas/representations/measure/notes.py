"""What a reader of a measurement must be told about how it was made."""

import math
from collections.abc import Iterator

import numpy as np

from capacitas.representations.groups import TRANSPOSED
from capacitas.representations.measure.draws import Kind
from capacitas.representations.measure.items import Items
from capacitas.representations.measure.search import Searched
from capacitas.representations.measure.sizes import SUBSAMPLING
from capacitas.text import as_limit
from capacitas.trials.sweep.results import Reach

CONE_NOTE = "cone: the capacity is what projection would give, found from the dimensions of the faces of a cone."
NULL_NOTES = {
    Kind.GAUSSIAN_POINTS: "null: the same number of independent Gaussian points, on the same number of inputs.",
    Kind.SHUFFLED_GROUPS: "null: the same patterns, dealt at random into groups of the same sizes.",
    Kind.SINGLE_PATTERNS: "null: not even two shuffled groups are stored, so this is the capacity for single patterns, "
    "divided by the mean size of a group.",
}


def method_notes(found: Searched, counted: str) -> Iterator[str]:
    """How the load was reached, and what limits the figure."""
    sizes, load, limit = found.sizes, found.crossing.load, as_limit(found.per_weight)
    if sizes.method_at(load.value) == SUBSAMPLING:
        yield f"subsampling: random subsets of the {counted} were tried on all the inputs."
    elif sizes.is_projected(load.value):
        yield f"projection: there are too few {counted} to fill the inputs, so all were projected at random to fewer."
    else:
        yield f"projection: not all the {counted} can be stored, so subsets were tried on all the inputs."
    if sizes.method == SUBSAMPLING and load.high > sizes.highest_load:
        yield (
            f"There are too few {counted} to fill the inputs, so subsampling can put no upper limit on the capacity. "
            "Use the method projection or cone."
        )
    elif load.low >= sizes.highest_load:
        yield f"Most labellings were stored even on the fewest inputs. The capacity is only known to be {limit}."
    elif found.standing == Reach.UNRESOLVED:
        yield f"Most labellings of even two {counted} are impossible. The capacity is only known to be {limit}."
    elif load.high <= sizes.lowest_load:
        yield (
            f"The trainer gave up on labellings of even two {counted}, so nothing is known of the capacity. "
            "Try more steps."
        )
    else:
        if found.crossing.interpolated:
            yield "The capacity is interpolated along straight lines between whole sizes."
        if math.isinf(load.high):
            yield "The trials were too few to give the interval an upper limit. Try more."
        elif load.low < sizes.lowest_load or load.high > sizes.highest_load:
            yield f"The interval extends beyond the sizes that can be tried, from two {counted} to the fewest inputs."
    if found.standing == Reach.ESTIMATE and (undecided := sum(point.undecided for point in found.points)):
        yield f"Undecided trials: {undecided}. The interval holds whichever way they would have ended."
    if any(point.impossible for point in found.points):
        yield "The trials' verdicts of impossible hold up to a relative change of 1e-9 or less in their patterns."
    if any(point.enumerated for point in found.points):
        yield f"Where the {counted} were few, all their labellings were tried in turn."


def manifold_notes(items: Items, is_one_array: bool) -> Iterator[str]:
    """A warning if manifolds of one size look transposed, which their shapes cannot show."""
    sizes = np.bincount(items.owners)
    if sizes.min() == sizes.max() and (is_one_array or items.inputs < sizes[0]):
        yield f"These are {items.count} manifolds of {sizes[0]} samples on {items.inputs} features: {TRANSPOSED}."


def rank_notes(items: Items, is_projected: bool) -> Iterator[str]:
    """How a projection counted a low rank or changed the scales, and what the rank leaves out."""
    if is_projected and items.is_confined:
        yield (
            f"The patterns are confined to a subspace of rank {items.rank:,}, and the load counts all "
            f"{items.inputs:,} inputs, as in subsampling."
        )
    if is_projected and any(block.factors is not None for block in items.blocks):
        yield (
            "The inputs' scales lie too far apart to be added up, so the widest gaps between them were narrowed before "
            "projecting. Larger inputs still weigh more; standardise the inputs if their units differ."
        )
    if items.loses_differences:
        yield (
            "Some patterns differ by too little for float64, beside their offset or the mean, so no trial counts as "
            "impossible and the capacity may be far higher. Use a bias, and do not center."
        )
    elif items.directions.fades:
        yield (
            "The data's directions fade into the rounding of the entries, so the rank is only the least that it can "
            "be, and subsampling gives a lower-estimate. The option 'rounding' says where to cut them."
        )
    elif dropped := items.directions.dropped:
        yield (
            f"The rank leaves out {dropped} direction{'s' if dropped > 1 else ''} that the rounding of the entries "
            "could have made. If the entries are more exact than their digits suggest, give their relative error as "
            "the option 'rounding'."
        )
