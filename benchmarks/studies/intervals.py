"""How often the sweep's 95% intervals hold the truth, on simulated outcomes with a known transition."""

from collections.abc import Callable

import numpy as np
from catalogue import Rows, sized
from scipy import optimize, special, stats

import capacitas as cp
from capacitas.trials import statistics
from capacitas.trials.planner import round_size
from capacitas.trials.prior import Prior
from capacitas.trials.sweep import design
from capacitas.trials.trial import Settings

Chance = Callable[[int, int], float]
SETTINGS, SIZES = Settings(cp.Committee(3), "tap", 1, "gaussian", 0), (72, 144, 288)


def centre(inputs: int) -> float:
    return 3.1 - 12 / inputs


def _of_two(inputs: int) -> float:
    """Both units must store all patterns, so the shift goes as 1/√inputs. The number of patterns is interpolated."""
    return (
        optimize.brentq(lambda m: special.betainc(m - inputs / 2, inputs / 2, 0.5) ** 2 - 0.5, 0.6 * inputs, inputs)
        / inputs
    )


def _scaled(inputs: int, patterns: int) -> float:
    return float(np.log(centre(inputs) * inputs / patterns) * np.sqrt(inputs) * 3)


# Each is the chance of storing, and the load at which it is one half. The last is none of the fitted shapes.
SHAPES: dict[str, tuple[Chance, Callable[[int], float]]] = {
    "Cover's curve": (lambda n, m: float(stats.binom.cdf(n - 1, m - 1, 0.5)), lambda n: 2),
    "tree of two": (lambda n, m: float(stats.binom.cdf(n // 2 - 1, m - 1, 0.5)) ** 2, _of_two),
    "logistic": (lambda n, m: special.expit(1.7 * _scaled(n, m)), centre),
    "skewed": (lambda n, m: 1 - 0.5 ** np.exp(min(1.2 * _scaled(n, m), 50)), centre),
    "heavy-tailed": (lambda n, m: float(special.stdtr(3, _scaled(n, m))), centre),
}


def adaptive(chance: Chance, inputs: int, instances: int, rng: np.random.Generator) -> dict[int, tuple[int, int]]:
    planner = design.planner(SETTINGS, inputs, Prior(0.8 * 3.45, 0.15, 3.45))
    while count := round_size(planner.spent, design.LOADS_WORTH * instances):
        wanted = planner.next_round(count)
        stored = {point: rng.binomial(len(it), chance(inputs, point.patterns)) for point, it in wanted.items()}
        planner.record({point: statistics.Tally(it, len(wanted[point]) - it) for point, it in stored.items()})
    return {size.items: (tally.stored, tally.instances) for size, tally in planner.tallies.items()}


def grid(chance: Chance, inputs: int, instances: int, rng: np.random.Generator) -> dict[int, tuple[int, int]]:
    scale = 1 if chance(inputs, 1.5 * inputs) > 0.5 else 0.4
    counts = np.round(scale * inputs * (np.arange(1.5, 3.6, 0.1) + rng.uniform(0, 0.1))).astype(int)
    return {int(m): (rng.binomial(instances, chance(inputs, m)), instances) for m in counts}


def coverage(shape: str, plan: Callable, instances: int, repeats: int, seed: int = 0) -> dict[str, float]:
    """The share of intervals that hold the truth: of points, of thresholds and of their limit."""
    (chance, truth), rng = SHAPES[shape], np.random.default_rng(seed)
    hits: dict[str, list[bool]] = {"points": [], "thresholds": [], "limit": []}
    for _ in range(repeats):
        found = []
        for inputs in SIZES:
            outcomes = plan(chance, inputs, instances, rng)
            for patterns, counts in outcomes.items():
                # Far from the transition every interval holds, which would flatter the count.
                if 0.02 < chance(inputs, patterns) < 0.98:
                    _, low, high = statistics.wilson(*counts)
                    hits["points"].append(low <= chance(inputs, patterns) <= high)
            fit = statistics.fit_threshold([m / inputs for m in outcomes], *zip(*outcomes.values(), strict=True))
            hits["thresholds"].append(not isinstance(fit, str) and fit.load.low <= truth(inputs) <= fit.load.high)
            found += [] if isinstance(fit, str) else [fit.load]
        limit = statistics.extrapolate(SIZES, found)[0] if len(found) == len(SIZES) else None
        hits["limit"].append(limit is not None and limit.low <= truth(10**9) <= limit.high)
    return {name: float(np.mean(each)) for name, each in hits.items()}


def sweeps() -> Rows:
    plans, repeats = ((adaptive, 10), (adaptive, 100), (grid, 20)), sized(70, 1)
    for seed, shape in enumerate(SHAPES):
        found = [coverage(shape, *plan, repeats, len(plans) * seed + place) for place, plan in enumerate(plans)]
        points, thresholds, limits = (f"{share:.1%}" for share in np.mean([[*it.values()] for it in found], axis=0))
        yield {
            f"True curve, {len(plans) * repeats} sweeps each": shape,
            "Fractions stored": points,
            "Thresholds": thresholds,
            "Limits": limits,
        }
