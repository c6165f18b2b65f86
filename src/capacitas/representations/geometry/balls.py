"""The capacity of balls, in closed form."""

import math

from scipy import integrate, special

from capacitas.checks import real_number
from capacitas.errors import ConvergenceError

MAX_MARGIN = 100.0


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
