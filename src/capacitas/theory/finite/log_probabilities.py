"""Natural logarithms of the probability of storing m patterns on n inputs, and of its ceilings."""

import math

from scipy.optimize import minimize_scalar

from capacitas.model.machines import Machine
from capacitas.numerics.binomial import log_binomial_sum
from capacitas.numerics.estimate import ROUNDING, Estimate
from capacitas.numerics.roots import find_root
from capacitas.theory.channels import laws
from capacitas.theory.weights import ENTROPIES

_LN2 = math.log(2)


def cover(machine: Machine, n: int, m: int) -> Estimate:
    """Exactly, where one perceptron must store the patterns on each block of inputs. A full machine has one block."""
    blocks = machine.block_sizes(n) if machine.is_tree else {n: 1}
    # A bias is the weight on one more input, which is always 1. A positive weight is one more pattern.
    signed = machine.weights == "positive"
    parts = [_one_unit(size + machine.bias, m + signed * size) for size, units in blocks.items() for _ in range(units)]
    return Estimate(sum(it.value for it in parts), sum(it.error for it in parts))


def _one_unit(n: int, m: int) -> Estimate:
    """2^{1−m} Σ_{k<n} C(m − 1, k)."""
    value = log_binomial_sum(m - 1, n - 1, halvings=m - 1)
    # The running product of up to 6 √m ratios drifts like a random walk.
    return Estimate(value, ROUNDING * (abs(value) + m**0.25) if m > n else 0.0)


def counting(machine: Machine, n: int, m: int) -> Estimate:
    """The product of the units' dichotomy counts, over the 2^m labellings."""
    if machine.hidden == 1:
        return _one_unit(n + machine.bias, m)
    blocks = [(size + machine.bias, units) for size, units in machine.block_sizes(n).items()]
    log_count = math.fsum(units * (_LN2 + log_binomial_sum(m - 1, size - 1)) for size, units in blocks)
    return _at_most_certain(log_count - m * _LN2, ROUNDING * (log_count + m * _LN2))


def gordon(machine: Machine, n: int, m: int) -> Estimate:
    """2^K times the minimum over 0 < w < 1 of (E e^{−wz/2})^m (1 − w)^{−n/2}."""
    law = laws.order_statistic_law(machine)

    def descent(w: float) -> float:
        """Minus the logarithm's derivative in w, times a positive factor."""
        tilted_mean = law.mean(w).value * math.exp(law.rate(w).value / 2)
        return m * tilted_mean * (1 - w) - n

    if descent(0) <= 0:
        return Estimate(0.0, 0.0)
    w = find_root(descent, 0, 1, tolerance=1e-16)
    rate = law.rate(w)
    gain = machine.hidden * _LN2 - n * math.log1p(-w) / 2
    return _at_most_certain(gain - m * rate.value / 2, ROUNDING * gain + m * rate.error / 2)


def lifted(machine: Machine, n: int, m: int) -> Estimate:
    """[√(2π) (1 + c)]^K (1 + w)^{n/2} (E e^{−wz/2})^m, at the w that minimises the last two factors.

    It holds at any w, with K c² = m w² E[z e^{−wz/2}] / E e^{−wz/2}. Positive weights have their own entropy.
    """
    law, entropy = laws.order_statistic_law(machine), ENTROPIES[machine.weights].of_clusters

    def exponent(log_w: float) -> float:
        return n * entropy(0, math.exp(log_w)) - m * law.rate(math.exp(log_w)).value / 2

    highest = round(math.log(law.inverse_scale) + 2 * math.log1p(m / n)) + 12
    best = min(range(-16, highest), key=exponent)
    w = math.exp(minimize_scalar(exponent, bounds=(best - 1, best + 1), options={"xatol": 1e-8}).x)
    rate, tilted = law.rate(w), law.mean(w)
    c = w * math.sqrt(m * (tilted.value + tilted.error) * math.exp(rate.value / 2) / machine.hidden)
    gain = machine.hidden * math.log(math.sqrt(2 * math.pi) * (1 + c)) + n * entropy(0, w)
    return _at_most_certain(gain - m * rate.value / 2, ROUNDING * gain + m * rate.error / 2)


def _at_most_certain(value: float, error: float) -> Estimate:
    return Estimate(value, error) if value + error < 0 else Estimate(0.0, 0.0)
