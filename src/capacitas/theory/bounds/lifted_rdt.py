"""The lifted duality bound: the minimum over w > 0 of ln(1 + w) / (−2 ln E e^{−wz/2})."""

import math
from dataclasses import replace

from capacitas import references
from capacitas.model.machines import Machine
from capacitas.numerics import balls
from capacitas.numerics.estimate import Estimate
from capacitas.numerics.roots import find_root
from capacitas.theory.bounds import rdt
from capacitas.theory.distance import enclosed, floats
from capacitas.theory.distance.law import DistanceLaw
from capacitas.theory.method import Method, Solution, Standing

_NO_GAIN = "The best w is the limit 0, where lifted-rdt equals rdt."


def _solve(machine: Machine, digits: int | None) -> Solution:
    law = DistanceLaw.of(machine)
    if law.is_convex:
        # The plain bound is attained here, so no w can lower it: the minimum is the limit w → 0.
        at = {} if digits is None else {"w": "0"}
        return replace(rdt.solve(machine, digits), parameters={"w": 0.0}, enclosed_at=at, notes=(_NO_GAIN,))
    w = _best_w(law)
    if digits is not None:
        return _enclose(law, w, digits)
    rate = floats.rate(law, w)
    bound = math.log1p(w) / rate.value
    return Solution(Estimate(bound, bound * rate.error / rate.value), parameters={"w": w})


def _best_w(law: DistanceLaw) -> float:
    def slope(log_w: float) -> float:
        """The bound's derivative in w, times a positive factor."""
        w = math.exp(log_w)
        rate = floats.rate(law, w).value
        return rate * math.exp(-rate / 2) - (1 + w) * math.log1p(w) * floats.weighted_mean(law, w).value

    # The minimum lies above 1 / (typical z), by a factor that grows only as a power of ln K.
    low = math.sqrt(law.hidden) if law.is_vote else law.hidden**2
    return math.exp(find_root(slope, math.log(low), math.log(1e8 * low), tolerance=1e-11))


def _enclose(law: DistanceLaw, guess: float, digits: int) -> Solution:
    def slope(w: balls.Ball) -> balls.Ball:
        transform = enclosed.transform(law, w)
        return -2 * transform * transform.log() - (1 + w) * w.log1p() * enclosed.weighted_mean(law, w)

    # The bound is flat at its minimum: half the digits of w give all of its own, and ten to spare.
    w_digits = max(digits // 2 + 6, 16)
    with balls.precision(w_digits + 30):
        w = balls.decimal_near(balls.polish_root(slope, guess, w_digits), w_digits)

    def bound() -> balls.Ball:
        return balls.Ball(w).log1p() / (-2 * enclosed.transform(law, balls.Ball(w)).log())

    return Solution.within(balls.enclose(bound, digits), w=w)


METHOD = Method(
    id="lifted-rdt",
    standing=Standing.UPPER_BOUND,
    summary="rdt sharpened by a free parameter w, at its best value",
    references=(references.STOJNIC_LIFTED,),
    objection=rdt.trees_only,
    solve=_solve,
    notes=rdt.scope_notes,
)
