"""The numbers of `geometry` against their definitions, from the features and with none of the library's code."""

import numpy as np
from catalogue import Rows, sized
from scipy import optimize

import capacitas as cp

NAMES = {
    "capacity": "Capacity",
    "effective_radius": "R",
    "effective_dimension": "D",
    "utility": "Ψ",
    "mean_field_capacity": "Mean-field",
    "radius": "Radius",
}


def layer(classes: int, samples: int, features: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Rectified responses to classes whose centres share five directions, and which each spread along ten."""
    rng = np.random.default_rng(seed)

    def normal(*shape: int) -> np.ndarray:
        return rng.standard_normal(shape, dtype=np.float32)

    centers = normal(classes, features) + 0.4 * normal(classes, 5) @ normal(5, features)
    parts = [it + 0.3 * normal(samples, 10) @ normal(10, features) + 0.5 * normal(samples, features) for it in centers]
    return np.maximum(np.vstack(parts), 0), np.repeat(np.arange(classes), samples)


def of_cone(X: np.ndarray, groups: np.ndarray, draws: int) -> np.ndarray:
    """The cone's capacity, R, D and Ψ, by SciPy's NNLS and pseudoinverses."""
    rng, X, count = np.random.default_rng(1), X - X.mean(axis=0), groups.max() + 1
    T, anchors, a = [], [], []
    while len(T) < draws:
        if np.ptp(y := rng.choice((-1, 1), count)[groups]):
            T.append(rng.standard_normal(X.shape[1]))
            weights = optimize.nnls(X.T * y, T[-1])[0]
            a.append(np.sum((weights * y @ X) ** 2))
            own = weights * (groups == np.arange(count)[:, None])
            anchors.append(own @ X / np.where(own.any(axis=1), own.sum(axis=1), np.nan)[:, None])
    S0, b, c = np.nanmean(anchors, axis=0), 0, 0
    for S1, t in zip(np.nan_to_num(anchors - S0), T, strict=True):
        b += S1 @ t @ np.linalg.pinv(S1 @ S1.T) @ S1 @ t / draws
        c += S1 @ t @ np.linalg.pinv(S0 @ S0.T + S1 @ S1.T) @ S1 @ t / draws
    return np.array([count / np.mean(a), np.sqrt(c / (b - c)), b / count, c / np.mean(a)])


def of_mean_field(X: np.ndarray, groups: np.ndarray, draws: int) -> np.ndarray:
    """The capacity and the radius, by Lawson and Hanson's reduction of a least distance to NNLS."""
    rng, X, inverses, radii = np.random.default_rng(1), X - X.mean(axis=0), [], []
    for members in (X[groups == it] for it in np.unique(groups)):
        offsets = (members - members.mean(axis=0)) / np.linalg.norm(members.mean(axis=0))
        points, anchors = np.column_stack([offsets, np.ones(len(offsets))]), []
        for gaps in rng.standard_normal((draws, points.shape[1])) @ points.T:
            weights, residual = optimize.nnls(np.vstack([points.T, gaps]), np.append(np.zeros(points.shape[1]), 1))
            inverses.append(residual**-2 - 1)
            anchors.append(weights @ offsets / weights.sum() if weights.any() else offsets[gaps.argmax()])
        radii.append(np.sqrt(np.var(anchors, axis=0).sum()))
    return np.array([1 / np.mean(inverses), np.mean(radii)])


def definitions() -> Rows:
    draws = sized(4000, 20)
    for size in (2, 10, 40), (3, 10, 60), (7, 10, 80):
        found = cp.geometry(*(data := layer(*size)), null=False, interval="draws")
        defined = zip(NAMES, [*of_cone(*data, draws), *of_mean_field(*data, draws)], strict=True)
        ratios = {NAMES[name]: f"{getattr(found, name).value / value:.3f}" for name, value in defined}
        yield {f"Classes, {draws} draws": size[0], **ratios}
