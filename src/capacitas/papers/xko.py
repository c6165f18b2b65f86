"""Xiong, Kwon and Oh (1997): the fully connected committee machine. Their α is K times the load."""

import math
from typing import Any

import numpy as np

from capacitas.model.machines import Committee, Machine, Parity
from capacitas.model.patterns import random_patterns
from capacitas.papers.checks import Findings
from capacitas.theory.curves.curve import curve
from capacitas.theory.curves.results import Curve
from capacitas.theory.driver import capacity
from capacitas.theory.large_k import refutation, xko_gamma
from capacitas.training.driver import train

_PI = math.pi
# The laws need 1 ≪ load ≪ √K.
_WIDE, _HIGH_LOAD, _CLOSE = 10**20 + 1, 1e7, 1e-3
_OPEN = "left open"


def _full(hidden: int) -> Committee:
    return Committee(hidden, wiring="full")


def _point(hidden: int, load: float) -> Any:
    """A finite machine's point, none of whose numbers is None."""
    return curve(_full(hidden), load)[0]


def _value(machine: Machine, method: str) -> float:
    return capacity(machine, method).per_weight


def laws(found: Findings, thorough: bool) -> None:
    """Γ and eqs. 11 to 16, against the solved equations."""
    gamma, point = float(xko_gamma()), _point(_WIDE, _HIGH_LOAD)
    found.number("Gamma", "0.62", gamma)
    K, alpha = _WIDE, _WIDE * _HIGH_LOAD
    cell_law = "pi^2 Gamma^2 / (2 alpha^2)", _PI**2 * gamma**2 / (2 * alpha**2)
    entropy_law = K * math.log(K) - (_PI - 2) ** 2 * alpha**2 / (256 * K)
    for item, solved, (printed, law) in (
        ("Eq. 11", point.a_gap, ("128 K^2 / ((pi - 2) alpha)^2", 128 * (K / (_PI - 2) / alpha) ** 2)),
        ("Eq. 12", point.b_gap, ("32 K / ((pi - 2) alpha^2)", 32 * K / (_PI - 2) / alpha**2)),
        ("Eq. 13", point.b_overlap, ("(pi - 2) / alpha", (_PI - 2) / alpha)),
        # Since d* = c, both left sides are 1 − q*.
        ("Eqs. 14 and 15", point.cell_gap, cell_law),
        ("Eq. 16", point.dominant_entropy, ("K ln K - (pi - 2)^2 alpha^2 / (256 K)", entropy_law)),
    ):
        computed = f"solved / printed = {solved / law:.6f}, at K = 1e20 and load 1e7"
        found.claim(item, printed, computed, abs(solved / law - 1) < _CLOSE, "within 0.1%")

    # At such a load eq. 16 is all second term, so the first is checked by a difference.
    narrow, wide = (_point(hidden, 30).dominant_entropy / hidden for hidden in (_WIDE, _WIDE**2))
    growth = (wide - narrow) / math.log(_WIDE)
    found.claim("Eq. 16, the factor of K ln K", "1", growth, abs(growth - 1) < _CLOSE, "within 0.1%")
    factor = _HIGH_LOAD / math.sqrt(-point.dominant_entropy / K)
    agrees = abs(factor * (_PI - 2) / 16 - 1) < _CLOSE
    found.claim(
        "The capacity's factor of sqrt(ln K)", f"16 / (pi - 2) = {16 / (_PI - 2):.4f}", factor, agrees, "within 0.1%"
    )
    overlaps = [K * it for it in (point.c, point.d, point.d_star)]
    computed = "K c, K d, K d* = " + ", ".join(f"{it:.4f}" for it in overlaps)
    found.claim(
        "c, d and d* are negative",
        "they scale as -1/K",
        computed,
        np.allclose(overlaps, -1, atol=_CLOSE),
        "within 0.1%",
    )
    found.unchecked += [
        "Kwon and Oh's 1RSB factor, smaller by sqrt(2), is quoted by the paper and is not derived here.",
        f"The law is only a leading term. At K = 3 it gives {_value(_full(3), 'large-k'):.1f}, "
        f"above {capacity(_full(3)).as_ceiling()}.",
        *refutation(_full(3)),
    ]


def comparisons(found: Findings, thorough: bool) -> None:
    """With the counting bound, the tree and the parity machine."""
    widths = (101, 10**6 + 1, 10**12 + 1, 10**40 + 1)
    full, tree, bound = (
        np.array([_value(Committee(hidden, wiring=wiring), method) for hidden in widths])  # type: ignore[arg-type]
        for wiring, method in (("full", "dominant-cells"), ("tree", "dominant-cells"), ("full", "counting"))
    )

    def ratios(values: "np.ndarray") -> str:
        return ", ".join(f"{it:.2f}" for it in values) + " at K = 101, 1e6, 1e12, 1e40"

    found.claim("N_D = 0, full over tree", "larger", ratios(full / tree), bool((full > tree).all()), "above 1")
    found.claim(
        "N_D = 0 over the counting bound", "satisfies it", ratios(full / bound), bool((full < bound).all()), "below 1"
    )
    excess = _value(_full(21), "rs") / _value(_full(21), "counting")
    found.claim("RS over the counting bound", "violates it", f"{excess:.2f} at K = 21", excess > 1, "above 1")
    parity = np.array([_value(Parity(hidden), "dominant-cells") for hidden in widths]) / bound
    agrees = bool((np.diff(parity) > 0).all() and 0.99 < parity[-1] < 1)
    found.claim(
        "Tree parity over the counting bound", "saturates it", ratios(parity), agrees, "rises to within 1% of 1"
    )


def transitions(found: Findings, thorough: bool) -> None:
    """The breaking of permutation symmetry, and the stability of each phase."""
    three = curve(_full(3), np.arange(0.25, 8.1, 0.25) if thorough else [0.5, 1, 2, 3, 4, 4.4, 4.6, 5, 6, 7])
    for hidden, solved in ((3, three), ("1e20", curve(_full(_WIDE), [11, 11.2]))):
        appears, cross = (solved.transitions[name] for name in ("specialised-appears", "phases-cross"))
        before, after = (
            [it for it in solved if it.load < cross.load][-1],
            next(it for it in solved if it.load > cross.load),
        )
        found.claim(
            f"Permutation symmetry breaks, K = {hidden}",
            "by a first-order transition",
            f"q - d jumps from {before.q - before.d:.2f} to {after.q - after.d:.2f} at load {cross.load:.2f}; "
            f"both phases exist from {appears.load:.2f}",
            before.q == before.d
            and after.q - after.d > 0.3
            and appears.load + appears.error < cross.load - cross.error,
            "a jump, with both phases before it",
        )
        _stability(found, hidden, solved)
    if three.transitions["phases-cross"].above_ceiling:
        found.unchecked.append(
            f"At K = 3 the phases cross above {capacity(_full(3)).as_ceiling()}, where no network stores the patterns."
        )
    zero = solved.transitions["dominant-cells"].load
    computed = f"N_D = 0 at load {zero:.1f} for K = 1e20; for K = 3 it comes before the transition"
    found.claim(
        "Capacity is reached in the broken phase", "at large K", computed, zero > cross.load, "after the transition"
    )
    tree = curve(Committee(_WIDE), np.geomspace(0.1, 1000, 40))
    steps = np.diff([it.q for it in tree])
    computed = f"q rises in steps of at most {steps.max():.2f} over 40 loads, at K = 1e20"
    found.claim(
        "The tree has no transition", "a single solution", computed, 0 < steps.min() <= steps.max() < 0.1, "no jump"
    )
    found.figures["full-committee"] = "The full machine of three units, solved with all five order parameters.", three


def _stability(found: Findings, hidden: object, solved: Curve) -> None:
    """The de Almeida–Thouless analysis that the paper calls for."""
    symmetric, specialised = (
        [
            max(it.a_eigenvalue, it.b_eigenvalue or 0)
            for it in solved.branches
            if it.phase == phase and it.a_eigenvalue is not None
        ]
        for phase in ("symmetric", "specialised")
    )
    found.claim(
        f"Is the replica-symmetric solution stable? K = {hidden}",
        _OPEN,
        f"only until the units specialise: the leading eigenvalue is at most {max(symmetric):.2f} in the symmetric "
        f"phase, and at least {min(specialised):.2f} in the specialised one",
        max(symmetric) < 1 < min(specialised),
        "below 1, then above 1",
    )


def estimates(found: Findings, thorough: bool) -> None:
    """The paper's other open questions: which estimate is the better, and whether parity gains from shared inputs."""
    machine, inputs, instances = _full(3), 150 if thorough else 80, 20 if thorough else 5
    cells, one_step, bound = _value(machine, "dominant-cells"), _value(machine, "1rsb"), capacity(machine).per_weight
    load = (cells + one_step) / 2
    problems = (random_patterns(machine, inputs=inputs, load=load, seed=seed) for seed in range(instances))
    stored = sum(train(machine, X, y, explain=False).outcome == "stored" for X, y in problems)
    found.claim(
        "Is N_D = 0 or 1RSB the better estimate? K = 3",
        _OPEN,
        f"1RSB: it gives {one_step:.3f}, under the ceiling of {bound:.2f}, and N_D = 0 gives {cells:.3f}; halfway "
        f"between them, training stores {stored} of {instances} instances with {inputs} inputs",
        2 * stored > instances and cells < one_step < bound,
        "most are stored, and 1RSB is under the ceiling",
    )
    # This is solved from c ≠ 0, whereas 1rsb starts from the tree's solution.
    full, tree = (capacity(Parity(2, wiring=wiring), "rs") for wiring in ("full", "tree"))
    found.claim(
        "Does full parity store more than the tree? K = 2",
        _OPEN,
        f"no: RS gives {full.per_weight:.3f} and {tree.per_weight:.3f}, and 1RSB finds only the tree's solution, "
        f"{_value(Parity(2, wiring='full'), '1rsb'):.3f}",
        abs(full.per_weight - tree.per_weight) <= full.error + tree.error,
        "equal within their errors",
    )


STEPS = (laws, comparisons, transitions, estimates)
