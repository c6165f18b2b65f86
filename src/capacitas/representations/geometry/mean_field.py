"""Each class by itself: its mean-field capacity, and the radius and dimension of its anchor points."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import integrate, special

from capacitas.checks import real_number
from capacitas.errors import ConvergenceError
from capacitas.numerics.types import Floats
from capacitas.patterns.scaling import unit_rows
from capacitas.progress import tracked
from capacitas.representations.geometry.active_set import Compiled, Vectors, gram_of, project
from capacitas.representations.geometry.cone import MAX_DRAWS
from capacitas.representations.geometry.results import MeanField
from capacitas.representations.geometry.sampling import around, reciprocal

MAX_MARGIN = 100.0
# Of the centre's length. Copies of one sample differ by rounding, which has a dimension but no meaning.
LEAST_EXTENT = 1e-7
_ROUNDING = 1e-14


def shape_of(points: Floats, inputs: int) -> tuple[Floats, Floats]:
    """A class about its centre, in units of the centre's length: on an axis for each sample or input, and as given."""
    center = points.mean(axis=0)
    offsets = (points - center) / np.linalg.norm(center)
    shape = np.zeros((len(points), min(len(points), inputs)))
    if np.einsum("ij,ij->i", offsets, offsets).max() > LEAST_EXTENT**2:
        # The smaller of the two Gram matrices gives the principal axes.
        is_wide = len(offsets) < offsets.shape[1]
        squares, axes = np.linalg.eigh(offsets @ offsets.T if is_wide else offsets.T @ offsets)
        is_real = squares > _ROUNDING * squares[-1]
        own = (axes * np.sqrt(np.abs(squares)) if is_wide else offsets @ axes)[:, is_real][:, -shape.shape[1] :]
        shape[:, : own.shape[1]] = own
    return shape, offsets


def mean_field(
    shapes: Sequence[tuple[Floats, Floats]],
    margin: float,
    rng: np.random.Generator,
    precision: float,
    draws: int,
    *,
    is_common: bool = False,
) -> tuple[MeanField, list[MeanField]]:
    """For all classes, with the capacity to this relative half-width from at least so many draws, and for each.

    With `is_common`, one seed gives the same vectors in the layer for any samples, but the intervals are only rough.
    """

    def averages(shape: Floats, offsets: Floats, common: Floats | None) -> Floats:
        T = rng.standard_normal((draws, shape.shape[1] + 1))
        if common is not None:
            squares = np.sum(shape**2, axis=0)
            real = np.flatnonzero(squares > 1e4 * _ROUNDING * squares.max())
            T[:, real] = common @ offsets.T @ shape[:, real] / squares[real]
        return _averages(shape, margin, T)

    while True:
        common = rng.standard_normal((draws, shapes[0][1].shape[1])) if is_common else None
        each = np.array([averages(*it, common) for it in tracked(shapes, "classes")])
        # The capacities combine as their inverses do.
        values, errors = each[:, 0].mean(axis=0), np.linalg.norm(each[:, 1], axis=0) / len(each)
        whole = _with_intervals(values, errors, draws)
        excess = (whole.mean_field_capacity.high / whole.mean_field_capacity.value - 1) / precision
        if excess <= 1 or is_common or draws == MAX_DRAWS:
            return whole, [_with_intervals(it[0], it[1], draws) for it in each]
        draws = math.ceil(min(1.2 * draws * excess**2, MAX_DRAWS))


def _with_intervals(values: Floats, errors: Floats, draws: int) -> MeanField:
    inverse, radius, dimension = (around(value, error, draws) for value, error in zip(values, errors, strict=True))
    return MeanField(reciprocal(inverse), radius, dimension)


def _averages(shape: Floats, margin: float, T: Floats) -> Floats:
    """The inverse capacity, radius and dimension of one class, and in a second row their standard errors."""
    draws, axes, points = len(T), shape.shape[1], np.column_stack([shape, np.ones(len(shape))])
    # The points' last coordinate is 1, so a margin only shifts that of T.
    T[:, -1] += margin
    multipliers = _multipliers(points, T)
    squares = np.sum((multipliers @ points) ** 2, axis=1)
    idle = np.flatnonzero(~multipliers.any(axis=1))
    multipliers[idle, np.argmax(T[idle] @ points.T, axis=1)] = 1
    anchors = multipliers @ shape / multipliers.sum(axis=1, keepdims=True)
    spreads = np.sum((anchors - anchors.mean(axis=0)) ** 2, axis=1) * draws / (draws - 1)
    cosines = np.sum(unit_rows(anchors) * unit_rows(T[:, :-1]), axis=1)
    radius, cosine = math.sqrt(spreads.mean()), cosines.mean()
    slopes = np.array([1, 0.5 / radius if radius else 0, 2 * axes * cosine])
    errors = np.abs(slopes) * np.std([squares, spreads, cosines], axis=1, ddof=1) / math.sqrt(draws)
    return np.array([[squares.mean(), radius, axes * cosine**2], errors])


def _multipliers(points: Floats, T: Floats) -> Floats:
    """Those of the projection of each row of T on the cone of the points."""
    lengths = np.linalg.norm(points, axis=1)
    units = points / lengths[:, None]
    found = Compiled(units, gram_of(units)).multipliers(T @ units.T)
    for draw in np.flatnonzero(np.isnan(found[:, 0])).tolist():
        face = project(Vectors(units, None, np.ones(len(units))), units @ T[draw])
        if face is None:
            raise ConvergenceError("a class's centre is too short beside its spread for its anchors to be found")
        found[draw] = 0
        found[draw, face.support] = face.multipliers
    return found / lengths


def ball_capacity(radius: float, dimension: float, *, margin: float = 0.0) -> float:
    """Predict how many randomly placed and oriented balls per input a perceptron can give random labels.

    This is the mean-field prediction for many inputs, computed to about eight digits.

    Parameters
    ----------
    radius : float
        The radius of a ball, in units of the length of its centre, from 0 to 10⁶.
    dimension : float
        The number of a ball's axes, from 0 to 10⁶. It need not be whole.
    margin : float, default 0
        The distance by which each ball must clear the plane, in units of the length of its centre.

    Returns
    -------
    float
        The number of balls per input. Without a margin it is 2 for points, and tends to 1 / (dimension + 1/2) as
        the radius grows.

    Raises
    ------
    ConvergenceError
        If the integral missed its tolerance.

    Examples
    --------
    >>> import capacitas as cp
    >>> round(cp.ball_capacity(1, 1), 6), round(cp.ball_capacity(0, 5), 6)
    (1.0, 2.0)
    """
    radius = real_number("radius", radius, least=0, most=1e6)
    dimension = real_number("dimension", dimension, least=0, most=1e6)
    margin = real_number("margin", margin, least=0, most=MAX_MARGIN)
    if not radius or not dimension:
        return 1 / _square_above(0.0, margin)

    def squared_projection(quantile: float) -> float:
        """Of (t, h) on the cone |t| ≤ R h, averaged over h ~ N(margin, 1), for the length t at this quantile of χ."""
        t = math.sqrt(2 * special.gammainccinv(dimension / 2, quantile))
        # Past h = t/R the point is inside, and (t − R h)² / (1 + R²) is what the formula for the side leaves out.
        side, inside = _square_above(-radius * t, margin), radius**2 * _square_above(t / radius, margin)
        return (side + inside) / (1 + radius**2)

    inverse, error, *_ = integrate.quad(squared_projection, 0, 1, epsabs=0, epsrel=1e-9, limit=200, full_output=1)
    if not error < 1e-7 * inverse:
        raise ConvergenceError("the integral for the capacity of these balls did not converge")
    return 1 / inverse


def _square_above(edge: float, mean: float) -> float:
    """E (h − edge)₊² for h ~ N(mean, 1)."""
    gap = max(mean - edge, -40.0)
    return float((1 + gap**2) * special.ndtr(gap) + gap * math.exp(-(gap**2) / 2) / math.sqrt(2 * math.pi))
