"""The directions that the classes' centres share, which the mean-field theory must do without."""

import numpy as np
from scipy import linalg, optimize

from capacitas.numerics.types import Floats, Indices
from capacitas.patterns.scaling import unit_rows
from capacitas.representations.geometry.cone import class_means

# A centre is swallowed if it keeps less than this share of what the median centre keeps of its length,
_LEAST_KEPT = 0.05
# or if its class's relative spread doubles, and passes both 1 and this many times the median class's.
_EXPLODED = 3
_VANISHED = 1e-3
# The fewest are enough if one of them is far from swallowing a centre.
_FEWEST_STARTS, _MOST_STARTS = 3, 10
# The search ends after so many ranks in a row that are no better.
_PATIENCE = 3


def correlations(centers: Floats) -> Floats:
    """Each centre's mean absolute cosine with the others."""
    units = unit_rows(centers)
    cosines = np.minimum(np.abs(units @ units.T), 1)
    np.fill_diagonal(cosines, 0)
    return cosines.sum(axis=1) / (len(centers) - 1)


def shared_directions(points: Floats, owners: Indices) -> Floats:
    """Orthonormal columns, perhaps none, whose removal leaves the centres least correlated and swallows none.

    The minima are local, so random starts would add a scatter that no interval covers. The search starts from the
    principal axes of what is left of the centres.
    """
    centers = class_means(points, owners)
    left, sizes, basis = linalg.svd(unit_rows(centers), full_matrices=False)
    span = int(np.sum(sizes > 1e-6 * sizes[0]))
    units = left[:, :span] * sizes[:span]
    offsets = (points - centers[owners]) / np.linalg.norm(centers, axis=1)[owners, None]
    squares, within_span = np.einsum("ij,ij->i", offsets, offsets), offsets @ basis[:span].T

    def spreads(removed: Floats) -> Floats:
        remaining = np.maximum(squares - np.sum((within_span @ removed) ** 2, axis=1), 0)
        return np.sqrt(class_means(remaining, owners)) / np.linalg.norm(units - units @ removed @ removed.T, axis=1)

    def explodes(removed: Floats) -> bool:
        after = spreads(removed)
        return bool(np.any((after > 2 * spreads(removed[:, :0])) & (after > max(_EXPLODED * np.median(after), 1))))

    best = last = np.zeros((span, 0))
    least, misses = correlations(units).mean(), 0
    starts = min(max(300 // len(centers), 2), _MOST_STARTS)
    # Many classes share many directions, and one more or less then changes little.
    while misses < _PATIENCE and (rank := last.shape[1] + max(last.shape[1] // 4, 1)) < span - 1:
        minima, added = [], rank - last.shape[1]
        axes = linalg.svd(units - units @ last @ last.T, full_matrices=False)[2].T
        for first in range(min(starts, span - rank + 1)):
            minima.append(_minimum(units, np.column_stack([last, axes[:, first : first + added]])))
            if len(minima) >= _FEWEST_STARTS and max(kept for _, kept in minima) >= 2 / 3:
                break
        last, kept = max(minima, key=lambda minimum: minimum[1])
        remaining = correlations(units - units @ last @ last.T).mean()
        misses += 1
        if kept >= _LEAST_KEPT and remaining < least and not explodes(last):
            best, least, misses = last, remaining, 0
    return basis[:span].T @ best


def _minimum(units: Floats, start: Floats) -> tuple[Floats, float]:
    """The nearest minimum, and the share that its worst centre keeps; that is 0 if the search did not converge."""
    found = optimize.minimize(
        squared_cosines,
        np.linalg.qr(start)[0].ravel(),
        (units, units @ units.T),
        "L-BFGS-B",
        jac=True,
        options={"maxiter": 1000, "ftol": 1e-7},
    )
    directions = np.linalg.qr(found.x.reshape(start.shape))[0]
    lengths = np.linalg.norm(units - units @ directions @ directions.T, axis=1)
    is_sound = found.success and lengths.min() > _VANISHED
    return directions, float(lengths.min() / np.median(lengths)) if is_sound else 0.0


def squared_cosines(flat: Floats, units: Floats, gram: Floats) -> tuple[float, Floats]:
    """Their sum over pairs of centres, once the span of some directions is removed, and its gradient in those."""
    directions = flat.reshape(units.shape[1], -1)
    dual = directions @ np.linalg.inv(directions.T @ directions)
    along = units @ dual
    products = gram - along @ (units @ directions).T
    inverses = 1 / np.maximum(products.diagonal(), 1e-12)
    np.fill_diagonal(products, 0)
    slopes = products * inverses * inverses[:, None]
    sums = np.einsum("ij,ij->i", slopes, products)
    gradient = units.T @ (slopes @ along - (sums * inverses)[:, None] * along)
    return float(sums.sum()), -4 * (gradient - dual @ (directions.T @ gradient)).ravel()
