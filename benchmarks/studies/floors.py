"""The floors that `descent` reaches on grids, their errors, and the policies simulated. See docs/proofs/floors.md."""

import itertools

import numpy as np
from catalogue import Rows, sized
from scipy.ndimage import map_coordinates, spline_filter
from scipy.special import logsumexp, ndtr, roots_hermitenorm

import capacitas as cp
from capacitas.text import rounded
from capacitas.theory.floors import grids
from capacitas.theory.floors.correction import TESTS_PER_PIECE, Policy
from capacitas.theory.floors.shared_block import MODES, SharedBlock
from capacitas.theory.floors.trees import Tree, is_least_forcing

FULL, MULTIPLEXER = cp.Committee(3, wiring="full"), cp.BooleanMachine(3, "00110101")
MACHINES = [
    *(cp.Perceptron(margin=it) for it in (-0.5, -1)),
    *(cp.Committee(it) for it in (3, 4, 5, 7, 9)),
    *(cp.Committee(3, margin=it) for it in (-0.5, 0.5)),
    *(cp.Parity(it) for it in range(2, 6)),
    MULTIPLEXER,
    FULL,
]
# Elsewhere a larger budget gains next to nothing.
BY_NAME = cp.Committee(7), cp.Committee(9), FULL


def simulated(machine: cp.Machine, policy: Policy, patterns: int, parts: int, nodes: int) -> np.ndarray:
    """E D², T at each knot and P(δ > 0), as `at_knots` gives them, from Euler steps on sampled patterns.

    It has its own recursion for u, on one uneven grid with splines. It checks that every pattern ends with its label.
    """
    K, rng, fine = machine.hidden, np.random.default_rng(0), policy.cut(parts)
    basis, left = np.eye(K) if machine.is_tree else MODES, np.broadcast_to(fine.left, (len(fine.left), K))
    scales = np.sqrt(left[0]) if machine.is_tree else np.ones(K)
    steps, e, b = -np.diff(left, axis=0), left[-1, 0], fine.pulls[-1]
    v, margins, width = np.broadcast_to(fine.v, left.shape), machine.margin * scales, 4 * np.sqrt(e)
    top = np.arcsinh(6 / width)
    axis = width * np.sinh(np.linspace(-top, top, nodes))
    points = np.array(np.meshgrid(*[axis] * K, indexing="ij")) + margins.reshape(K, *[1] * K)

    def places(x: np.ndarray) -> np.ndarray:
        return (np.arcsinh((x.T - margins).T / width) / top + 1) * (nodes - 1) / 2

    def linear(values: np.ndarray, x: np.ndarray) -> np.ndarray:
        return map_coordinates(values, np.interp((x.T - margins).T, axis, np.arange(nodes)), order=1, mode="nearest")

    def shortfalls(x: np.ndarray, sets: np.ndarray) -> np.ndarray:
        """E δ² given each set of signs, as [set, point]."""
        y = (margins - sets[:, None] * x.reshape(K, -1).T) / np.sqrt(e)
        squares = e * ((1 + y * y) * ndtr(y) + y * np.exp(-y * y / 2) / np.sqrt(2 * np.pi))
        return (squares * (sets != 0)[:, None]).sum(axis=2)

    rule, every, found = machine.channel.sign_rule, np.array([*itertools.product((0, 1, -1), repeat=K)]), []
    for label in (1,) if np.array_equal(rule.outputs, -rule.outputs[::-1]) else (1, -1):
        sets = every[is_least_forcing(rule, every, label)]
        u = [logsumexp(-b / 2 * shortfalls(points, sets), axis=0).reshape(points.shape[1:]) / b]
        for step, w in zip(steps[:0:-1], fine.pulls[-2:0:-1], strict=True):
            values, (shifts, weights) = u[-1], roots_hermitenorm({1: 24, 2: 8, 3: 4}[K])
            for direction in basis * np.sqrt(step)[:, None]:
                spline = spline_filter(values, mode="nearest")
                ends = np.stack([(points.T + it * direction).T for it in shifts], axis=1)
                moved = map_coordinates(spline, places(ends), mode="nearest", prefilter=False)
                # Far out the nodes are sparse, and a spline's overshoot would grow from step to step.
                plain = linear(values, ends)
                moved = np.clip(moved, plain - 0.1 / w, plain + 0.1 / w)
                values = logsumexp(w * moved.T, axis=-1, b=weights / weights.sum()).T / w
            u.append(values)
        x = basis.T @ (np.sqrt(steps[0])[:, None] * rng.standard_normal((K, patterns)))
        D, guesses = np.zeros_like(x), []
        for at in range(1, len(left)):
            M = basis @ [linear(it, x) for it in np.reshape(np.gradient(u.pop(), *[axis] * K), points.shape)]
            if (at - 1) % parts == 0:
                guesses.append((D + v[at, :, None] * M, left[at]))
            if at < len(steps):
                drift = fine.pulls[at] * steps[at, :, None] * M
                x += basis.T @ (drift + np.sqrt(steps[at])[:, None] * rng.standard_normal(x.shape))
                D += drift
        signs = sets[(rng.gumbel(size=(len(sets), patterns)) - b / 2 * shortfalls(x, sets)).argmax(axis=0)].T
        x += np.sqrt(e) * rng.standard_normal(x.shape)
        delta = signs * np.maximum(margins[:, None] - signs * x, 0)
        if not machine.channel.is_right((x + delta + 1e-9 * signs).T / scales, np.full(patterns, label)).all():
            raise AssertionError("a corrected pattern has the wrong label")
        D += basis @ delta
        costs = [((D - guess) ** 2).mean(axis=1) / variance for guess, variance in [(0, left[0]), *guesses]]
        found.append([*costs, (delta != 0).mean(axis=1)])
    means = np.mean(found, axis=0)
    return means if policy.left.shape[1] == K else means.mean(axis=1, keepdims=True)


def at_knots(tests: np.ndarray) -> np.ndarray:
    """Those of a score's tests that are simulated."""
    return np.vstack([tests[0], tests[2:-1:TESTS_PER_PIECE], tests[-1]])


def floor_of(machine: cp.Machine, budget: grids.Budget) -> str:
    value, error = grids.floor(machine, budget).estimate
    return rounded(value - error, down=True, places=3)


def reached() -> Rows:
    for machine in sized(MACHINES, MACHINES[:1]):
        thorough = floor_of(machine, grids.THOROUGH) if machine in BY_NAME else ""
        yield {"Machine": machine.described, "Default": floor_of(machine, grids.BRIEF), "By name": thorough}


def errors() -> Rows:
    """What the default bracket would claim from each pair of grids, over the load on the finest grid that is run."""
    others = [cp.Committee(5, margin=-0.7), cp.Committee(5, margin=0.7), cp.Committee(4, threshold=2)]
    machines, shares = sized([*MACHINES[1:6], *MACHINES[7:12], *others], MACHINES[1:2]), []
    for machine in machines:
        problem, policy, _ = grids.chosen(machine, grids.BRIEF)
        ladder = [it for it in grids.GRIDS if problem.cost(policy, it)[0] < 3e9]
        loads = np.array([1 / problem.score(policy, it).tests.max() for it in ladder])
        allowances = np.array([it.allowance for it in ladder[1:]])
        shares += [*(np.minimum(loads[1:], loads[:-1]) * (1 - allowances) - np.abs(np.diff(loads))) / loads[-1]]
    yield {
        "Machines": len(machines),
        "Pairs of grids": len(shares),
        "Floors above the finest grid's load": sum(it > 1 for it in shares),
        "Highest floor over that load": f"{max(shares):.5f}",
    }


def short_policy(problem: Tree | SharedBlock) -> Policy:
    """One with few knots, which the simulation's own grid can resolve even for three units."""
    if isinstance(problem, SharedBlock):
        left = np.array([[1.2, 1.2, 0.6], [0.7, 0.7, 0.4], [0.3, 0.3, 0.3], [0.2, 0.2, 0.2]])
        return Policy(left, np.array([0, 2.0, 3, 4]))
    return problem.policy(np.r_[1.2, -0.3, np.log([0.6] * 7), 0.5, [0.3, -0.2][: problem.axes - 1]])


def simulation() -> Rows:
    machines, patterns = [cp.Perceptron(margin=-1), cp.Parity(2), cp.Committee(3), FULL], sized(300_000, 1000)
    for machine in sized(machines, machines[:1]):
        problem, policy, _ = grids.chosen(machine, grids.BRIEF)
        policy = short_policy(problem) if machine.hidden == 3 else policy
        tests = at_knots(problem.score(policy, grids.GRIDS[3]).tests)
        found = simulated(machine, policy, patterns, 8, {1: 401, 2: 121, 3: 41}[machine.hidden])
        ratios = (found / tests).mean(axis=1)
        yield {
            "Machine": machine.described,
            "Patterns": f"{patterns:,}",
            "Simulated tests over the grid's": f"{ratios.min():.3f} to {ratios.max():.3f}",
        }
