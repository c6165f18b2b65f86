"""A block of inputs as the trials take it: its rank, and the fewest numbers that keep its geometry."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

from capacitas.errors import BadInputError
from capacitas.numerics.types import Floats, Indices
from capacitas.patterns.equilibration import equilibrated, row_maxima
from capacitas.patterns.rank import Directions, directions, ranked, scaled_triangle
from capacitas.patterns.rounding import FINEST_ERROR
from capacitas.patterns.scaling import reciprocal_powers_of_two
from capacitas.patterns.view import UnitInputs
from capacitas.representations.groups import mean_of_groups

# All in powers of two. A projection adds up inputs, so in float64 their scales can lie only so far apart. The range
# that is allowed shrinks as the data's own condition number uses up the total.
_WIDEST_RANGE, _NARROWEST_RANGE, _TOTAL_RANGE = 20, 6, 30
# Inputs this much larger than the next dominate a projection already, and a wider gap would slow the trials.
_WIDEST_GAP = 10
# Centring keeps too few digits of a pattern that is this much smaller than the mean.
_LOST_IN_THE_MEAN = 36
# Past this, the sizes of the patterns, or of a few entries, are too uneven for the trainers' own scaling.
_UNEVEN = 20


class Block(NamedTuple):
    """`values` have the inner products of the block, and `basis` lists independent columns of them.

    A block with more inputs than patterns is rotated into a square, and has no basis. If the inputs' scales lie too far
    apart, a projection first multiplies them by `factors`, which a square holds already. If `loses_differences`, the
    values differ less than the patterns do. `is_plain` says that nothing was shifted, dropped or rescaled, and that the
    data are far from needing it.
    """

    values: NDArray[Any]
    rank: int
    found: Directions
    factors: Floats | None
    is_uneven: bool
    loses_differences: bool
    is_plain: bool

    @property
    def width(self) -> int:
        """The most inputs that are of use to a unit. It is the rank, less what a bias gives or float64 loses."""
        return self.found.rank

    @property
    def basis(self) -> Indices | None:
        """`width` independent columns of `values`, unless they are a square."""
        return self.found.basis

    @property
    def independent(self) -> NDArray[Any]:
        """The columns of the basis, or else the square."""
        return self.values if self.basis is None else self.values[:, self.basis]


def block_of(
    X: NDArray[Any],
    errors: Floats | float,
    rounding: float | None = None,
    *,
    bias: bool = False,
    centers: Indices | None = None,
) -> Block:
    """`errors` are the relative errors of each column's entries. A direction that they could have made is dropped.

    With each pattern's item as `centers`, the mean of the items' means is subtracted.
    """
    center = centers is not None
    rank, found, moved = ranked(X, errors, rounding, bias=bias, center=center)
    values, own = (moved, found) if centers is None else _centred(moved, found.rank, centers)
    view = UnitInputs(values, bias=False)
    scales = own.scales if len(own.scales.columns) == view.shape[1] else equilibrated(view)
    is_live = values.any(axis=0)
    sizes = -np.log2(scales.columns[is_live])
    allowed = np.clip(_TOTAL_RANGE - math.log2(own.condition), _NARROWEST_RANGE, _WIDEST_RANGE)
    factors = None
    if _range(sizes) > allowed + 1e-6:
        factors = np.zeros(view.shape[1])
        factors[is_live] = scales.columns[is_live] * 2 ** _narrowed(sizes, allowed)

    is_uneven = scales.outlying > _UNEVEN or (bias and _range(np.log2(scales.rows[values.any(axis=1)])) > _UNEVEN)
    loses_differences = _merges_patterns(moved) if center else not bias and found.rank < rank
    is_changed = moved is not X or found.dropped > 0 or factors is not None or is_uneven or loses_differences
    imbalance = _range(sizes) if found.basis is None else scales.outlying
    step = max(np.finfo(X.dtype).eps if X.dtype.kind == "f" else 0, np.max(errors), FINEST_ERROR)
    is_plain = not is_changed and math.log2(8 * float(step) * found.condition) + imbalance < 0
    values = _square(view, factors) if found.basis is None else values
    return Block(values, rank, found, factors, is_uneven, loses_differences, is_plain)


def _centred(X: NDArray[Any], rank: int, owners: Indices) -> tuple[Floats, Directions]:
    centred = np.subtract(X, X.mean(axis=0, dtype=np.float64), dtype=np.float64)
    if np.ptp(np.bincount(owners)):
        centred -= mean_of_groups(centred, owners)
    # What rounding leaves of a constant input would act as a bias.
    centred[:, X.min(axis=0) == X.max(axis=0)] = 0
    own = directions(centred, 0.0, 0.0)
    if own.rank + own.dropped < rank:
        raise BadInputError(
            "a few patterns are so much larger than the rest that subtracting the mean would round the others away; "
            "leave those out, or do not center"
        )
    return centred, own


def _merges_patterns(X: NDArray[Any]) -> bool:
    """Whether distinct patterns are so small that centring makes them all but equal."""
    view = UnitInputs(X, bias=False)
    mean = np.abs(X.mean(axis=0, dtype=np.float64) * view.column_scales).max()
    small = X[row_maxima(view, view.column_scales) < mean * 2.0**-_LOST_IN_THE_MEAN]
    return bool(np.any(small != small[:1]))


def _range(values: Floats) -> float:
    return float(np.ptp(values)) if len(values) else 0.0


def _narrowed(sizes: Floats, allowed: float) -> Floats:
    """Logarithmic sizes in the same order, with the widest gaps between them cut down to the `allowed` range."""
    order = np.argsort(sizes)
    gaps = np.diff(sizes[order])
    widest = min(brentq(lambda cap: np.minimum(gaps, cap).sum() - allowed, 0, gaps.max()), _WIDEST_GAP)
    narrowed = np.empty(len(sizes))
    narrowed[order] = np.r_[0, np.cumsum(np.minimum(gaps, widest))] - allowed
    return narrowed


def _square(view: UnitInputs, factors: Floats | None) -> Floats:
    """The patterns in a rotated frame, each as exact as its own length."""
    columns = np.ones(view.shape[1]) if factors is None else factors
    rows = reciprocal_powers_of_two(row_maxima(view, columns))
    return np.ascontiguousarray(scaled_triangle(view, rows, columns, is_wide=True).T / rows[:, None])
