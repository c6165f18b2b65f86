"""Float64 roots that come back converged or not at all."""

from collections.abc import Callable
from functools import cache

from scipy.optimize import brentq

from capacitas.errors import ConvergenceError


def find_root(function: Callable[[float], float], low: float, high: float, *, tolerance: float) -> float:
    """The root of `function` between `low` and `high`, to `tolerance` absolute plus four ulps."""
    try:
        return float(brentq(function, low, high, xtol=tolerance))
    except (ValueError, RuntimeError) as failure:
        raise ConvergenceError(f"no root was found between {low:.6g} and {high:.6g}: {failure}") from failure


def find_root_from(
    function: Callable[[float], float], start: float, *, tolerance: float, stride: float = 1, reach: float = 64
) -> float:
    """The root of a rising `function`, bracketed in doubling strides from `start` and no further than `reach`."""
    function = cache(function)
    near = start
    direction = -1 if function(near) > 0 else 1
    while abs(near - start) < reach:
        far = near + direction * stride
        if direction * function(far) >= 0:
            return find_root(function, min(near, far), max(near, far), tolerance=tolerance)
        near, stride = far, min(2 * stride, reach / 8)
    raise ConvergenceError(f"an equation has no root in reach (residual {abs(function(near)):.1e})")
