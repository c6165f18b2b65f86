"""The policies that `descent` ships, scored a second way, with none of its scoring code.

The lattices are dense, fine and wide. There is no rule for their tails and no second derivative: r is computed at
every test time, and T(t) = E δ² − v² r + ∫ 2 v w r dQ. See docs/proofs/floors.md.
"""

import itertools
from functools import reduce

import numpy as np
from catalogue import Rows, sized
from scipy.interpolate import CubicSpline
from scipy.stats import norm

import capacitas as cp
from capacitas.text import rounded
from capacitas.theory.floors import grids

DIRECTIONS = np.array([[1, -1, 0], [1, 1, -2], [1, 1, 1]])
LENGTHS = np.linalg.norm(DIRECTIONS, axis=1)
# A field that leaves its lattice stays this far out.
FAR = 1e3


def least_log(dtype: type) -> float:
    """Chances are kept above this, so that a product of two is not denormal."""
    return 0.48 * float(np.log(np.finfo(dtype).tiny))


def lattice(low: float, high: float, spacing: float) -> np.ndarray:
    return np.r_[-FAR, spacing * np.arange(np.floor(low / spacing), np.ceil(high / spacing) + 1), FAR]


def step(starts: np.ndarray, ends: np.ndarray, variance: np.floating) -> np.ndarray:
    """The trapezoid rule's weights for a Gaussian step, and their derivatives in the start."""
    spacing, found = ends[2] - ends[1], np.zeros((2, len(starts), len(ends)), variance.dtype)
    reach = int(np.sqrt(-2 * least_log(variance.dtype) * variance) / spacing)
    nodes = np.round((starts[1:-1, None] - ends[1]) / spacing).astype(int) + np.arange(-reach, reach + 1)
    moves = ends[1] + spacing * nodes - starts[1:-1, None]
    weights = np.exp(-(moves**2) / 2 / variance)
    weights /= weights.sum(axis=1, keepdims=True)
    for matrix, entries in zip(found, (weights, weights * moves / variance), strict=True):
        np.add.at(matrix, (np.arange(1, len(starts) - 1)[:, None], (nodes + 1).clip(0, len(ends) - 1)), entries)
    found[0, 0, 0] = found[0, -1, -1] = 1
    return found


def along(values: np.ndarray, matrices: list[np.ndarray]) -> np.ndarray:
    for matrix in matrices:
        values = values.reshape(matrix.shape[1], -1).T @ matrix.T
    return values.ravel()


def dense_tests(machine: cp.Machine, left: np.ndarray, pulls: np.ndarray, parts: int, depth: float) -> np.ndarray:
    """E D², T at `parts` times on each piece and at q, and P(δ > 0), as [test, mode]. A tree has one mode.

    The machine is an odd majority, or a parity at margin 0. A lattice reaches `depth` √(1 − t) past the margin.
    """
    K, is_parity = machine.hidden, isinstance(machine, cp.Parity)
    left, last, b = np.broadcast_to(left, (len(left), K)), len(left) - 1, pulls[-1]
    steps, e = left[:-1] - left[1:], left[-1, 0]
    # One unit goes so far to the wrong side that exp(wu) leaves the range of doubles.
    dtype = np.longdouble if K == 1 else np.float64
    least = least_log(dtype)
    # From this knot on the axes are the units. Before it they are the modes.
    met = 0 if machine.is_tree else 1 + np.flatnonzero(np.ptp(left, axis=1)).max()
    if not ((steps > 0).all() and e > 0 and np.isclose(left[0].mean(), 1) and (left[:, 0] == left[:, K // 2]).all()):
        raise AssertionError("the clock must rise to a unit diagonal, and treat the two differences alike")
    finest, start = 1.15 * np.sqrt(steps / parts), -machine.margin
    cubic = (finest[met - 1] / LENGTHS).min() if met else 0

    def axes(remaining: np.ndarray, spacings: np.ndarray, is_modal: bool) -> list[np.ndarray]:
        reach = 6.5 * np.sqrt(left[0] - remaining)
        if is_modal:
            return [lattice(-it, it, h) for it, h in zip(reach + np.array([0, 0, 0.2]), spacings, strict=True)]
        root, reach = remaining[0] ** 0.5, reach.max() + abs(start)
        height = (depth if is_parity else 5.5) * root + max(start, 0) * remaining[0]
        return [lattice(-min(depth * root, reach), min(height, reach), spacings[0])] * K

    # The nodes at which each piece starts, and those at which it ends.
    ends = [axes(left[i + 1], finest[i], i < met) for i in range(last)]
    starts = [[np.array([-FAR, start, FAR])] * K, *ends]
    if met:
        ends[met - 1] = axes(left[met], np.floor(finest[met - 1] / LENGTHS / cubic + 1e-9) * LENGTHS * cubic, True)
        starts[met] = axes(left[met], [cubic], False)
        fields = np.tensordot(DIRECTIONS.T / LENGTHS, np.meshgrid(*ends[met - 1], indexing="ij"), 1).reshape(3, -1)
        nodes = np.round((fields - starts[met][0][1]) / cubic).astype(int) + 1
        places = np.ravel_multi_index(nodes, [len(starts[met][0])] * 3, mode="clip")

    def kernels(first: list[np.ndarray], second: list[np.ndarray], variances: np.ndarray) -> list[np.ndarray]:
        return [step(*it) for it in zip(first, second, variances.astype(dtype), strict=True)]

    def squares(i: int, nodes: list[np.ndarray], share: float, carried: np.ndarray) -> np.ndarray:
        """r in each mode, where this share of piece i is still to come, and the law is `carried` times exp(wu)."""
        ks, w = kernels(nodes, ends[i], share * steps[i]), pulls[i]
        Y = np.maximum(along(values[i], [it[0] for it in ks]), np.exp(least)) if w else 1
        slopes = [
            along(values[i], [it[int(j == k)] for k, it in enumerate(ks)]) / (w * Y if w else 1)
            for j in range(3 if met else 1)
        ]
        if met and i >= met:
            slopes = DIRECTIONS / LENGTHS[:, None] @ slopes
        return np.square(slopes) @ (carried * Y)

    # The last knot, where a set of signs is drawn. Each unit's E δ, E δ² and P(δ > 0) depend on the sign asked of it.
    signs = itertools.product((1, -1) if is_parity else (1, 0), repeat=K)
    sets = [it for it in signs if (np.prod(it) == 1 if is_parity else sum(it) == K // 2 + 1)]
    sign = np.array([[0], [1], [-1]])
    y = -sign * ends[-1][0] / e**0.5
    chance = norm.cdf(y) * abs(sign)
    mean, square = e**0.5 * (y * chance + norm.pdf(y)) * sign, e * ((1 + y * y) * chance + y * norm.pdf(y))
    logs = -b / 2 * square
    # A far field that is asked for a sign pays as it would at the edge.
    mean[:, [0, -1]], square[:, [0, -1]] = mean[:, [1, -2]], square[:, [1, -2]]

    def log_term(asked: tuple[int, ...]) -> np.ndarray:
        return reduce(np.add.outer, logs[list(asked)])

    total = reduce(np.logaddexp, map(log_term, sets))
    u, values = total.ravel().astype(dtype) / b, {}
    for i in reversed(range(last)):
        u, w = u[places] if i + 1 == met else u, pulls[i]
        values[i] = np.exp(np.maximum(w * u, least)) if w else np.maximum(u, least / pulls[1])
        if w:
            u = np.log(along(values[i], [it[0] for it in kernels(starts[i], ends[i], steps[i])]))
            u = np.where(u > least + 1, u / w, -np.inf)

    law, r = reduce(np.multiply.outer, [np.array([0.0, 1, 0])] * K).ravel(), []
    for i in range(last):
        whole = [it[0] for it in kernels(starts[i], ends[i], steps[i])]
        # The weights are cut off in their tails, and could not be relied on to carry so rare a state.
        carried = np.where(law > 1e-20, law, 0) / (along(values[i], whole) if pulls[i] else 1)
        r.append(squares(i, starts[i], 1, carried))
        for share in np.arange(1, parts) / parts:
            remaining = left[i] - share * steps[i]
            nodes = axes(remaining, (1.5 if K > 3 else 0.9) * (1 / (share * steps[i]) + 2 / remaining) ** -0.5, i < met)
            moved = along(carried, [it[0].T for it in kernels(starts[i], nodes, share * steps[i])])
            r.append(squares(i, nodes, 1 - share, moved))
        law = along(carried, [it.T for it in whole]) * (values.pop(i) if pulls[i] else 1)
        law = np.bincount(places, law, len(starts[met][0]) ** 3) if i + 1 == met else law

    # By symmetry, the first unit and the first pair stand for all.
    law, M, moved, own, pair = law.reshape(total.shape), np.zeros(total.shape), 0, 0, 0
    for asked in sets:
        drawn = np.exp(np.maximum(log_term(asked) - total, least))
        M += drawn * mean[asked[0]].reshape(-1, *[1] * (K - 1))
        joint = (law * drawn).reshape(len(y[0]), -1)
        moved, own = moved + chance[asked[0]] @ joint.sum(axis=1), own + square[asked[0]] @ joint.sum(axis=1)
        if met:
            pair += mean[asked[0]] @ joint.reshape(total.shape).sum(axis=2) @ mean[asked[1]]
    assert abs(law.sum() - 1) < 1e-9
    modes = np.array([-1, -1, 2] if met else [0])
    r.append((law * M * M).sum() + modes * ((law * M * M.swapaxes(0, 1)).sum() if met else 0))

    paid, v, shares, tests = own + modes * pair, 1, np.linspace(0, 1, parts + 1)[:, None], []
    for i in reversed(range(last)):
        dQ, w, piece = steps[i, : len(modes)], pulls[i], np.array(r[i * parts : (i + 1) * parts + 1], float)
        vs = v + w * dQ * (1 - shares)
        sums = CubicSpline(shares[:, 0], 2 * vs * w * piece * dQ).antiderivative()(shares[:, 0])
        ratios = (paid + sums[-1] - sums - vs**2 * piece) / (left[i, : len(modes)] - shares * dQ)
        tests, paid, v = [*(ratios[:-1] if tests else ratios), *tests], paid + sums[-1], vs[0]
    return np.array([paid / left[0, : len(modes)], *tests, moved + 0 * modes], float)


def rescored() -> Rows:
    cases = [
        (cp.Perceptron(margin=-1), 4, 100),
        (cp.Parity(2), 16, 32),
        (cp.Committee(3), 4, 32),
        (cp.Committee(5), 2, 12),
        (cp.Committee(3, wiring="full"), 3, 16),
    ]
    for machine, parts, depth in sized(cases, cases[:1]):
        _, policy, _ = grids.chosen(machine, grids.BRIEF)
        found, tests = grids.floor(machine, grids.BRIEF), dense_tests(machine, policy.left, policy.pulls, parts, depth)
        yield {
            "Machine": machine.described,
            "Floor": rounded(found.estimate.value - found.estimate.error, down=True, places=3),
            "Finer grid": f"{found.parameters['fine_load']:.4f}",
            "Second scorer": f"{1 / machine.hidden / tests.max():.4f}",
            "Its times on each piece": parts,
            r"Its reach, in $\sqrt{1 - t}$": depth,
        }
