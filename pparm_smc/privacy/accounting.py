"""The privacy budget, in zero-concentrated differential privacy (zCDP). Imports nothing heavy.

A sum that one record moves by D in Euclidean length, under Gaussian noise of deviation sigma, costs
rho = D^2 / (2 sigma^2). Costs add up, even where each sum is chosen after seeing the last (Bun and
Steinke; Whitehouse, Ramdas, Rogers and Wu). Two steps, finding names and padding ids, may also fail
outright with small odds, which add up too. A quarter of a job's delta is set aside for those. The
rest goes to the conversion from rho to (epsilon, delta) of Canonne, Kamath and Steinke.

Costs are fractions. Logarithms are decimal, and so the same on every machine.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Context, Decimal, localcontext
from fractions import Fraction
from functools import cache

from pparm_smc.errors import RunError

_FAILURE_SHARE = Fraction(1, 4)  # of delta
_RHO_DIGITS = 9  # significant ones; rounding down to them dwarfs every error of rounding
# Renyi orders above 1, sixteen to each doubling. Any order gives a valid bound.
_ORDERS = [1 + step * 2.0**power for power in range(-12, 16) for step in range(16, 32)]


@dataclass(frozen=True)
class Budget:
    """`rho`-zCDP, except with odds of `failure`. It is what may be spent, or what has been."""

    rho: Fraction = Fraction(0)
    failure: Fraction = Fraction(0)

    @classmethod
    def of(cls, epsilon: Fraction, delta: Fraction) -> "Budget":
        """The most that can be spent while staying (epsilon, delta)-private."""
        return cls(_rho_for(epsilon, delta * (1 - _FAILURE_SHARE)), delta * _FAILURE_SHARE)

    def epsilon(self, delta: Fraction) -> float:
        """The inverse of `of`, for people to read. It holds if `failure` is within its share."""
        if self.rho <= 0:
            return 0.0
        rho, rest = _decimal(self.rho), delta * (1 - _FAILURE_SHARE)
        return max(0.0, -float(_best(lambda order: _slack(order, rest) - order * rho)))

    def covers(self, other: "Budget") -> bool:
        return other.rho <= self.rho and other.failure <= self.failure

    def __add__(self, other: "Budget") -> "Budget":
        return Budget(self.rho + other.rho, self.failure + other.failure)

    def __sub__(self, other: "Budget") -> "Budget":
        return Budget(self.rho - other.rho, self.failure - other.failure)


class Accountant:
    """One party's own count of what a job has spent. Pay before the answer is worked out."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self.left = budget

    def pay(self, cost: Budget) -> None:
        if not self.left.covers(cost):
            raise RunError("the job asked for more than its privacy budget")
        self.left -= cost


def gaussian_cost(squared_sensitivity: Fraction | int, variance: int) -> Fraction:
    """Rounded up to a multiple of 2^-80, so that long sums of costs stay short."""
    return Fraction(math.ceil(Fraction(squared_sensitivity) * 2**80 / (2 * variance)), 2**80)


def sigma_for(squared_sensitivity: int, rho: Fraction) -> int:
    """The least whole deviation that costs less than rho."""
    return 1 + math.isqrt(math.floor(squared_sensitivity / (2 * rho)))


@cache
def _rho_for(epsilon: Fraction, delta: Fraction) -> Fraction:
    rho = _best(lambda order: (_decimal(epsilon) + _slack(order, delta)) / order)
    unit = Fraction(10) ** (rho.adjusted() + 1 - _RHO_DIGITS)
    return (Fraction(rho) // unit - 1) * unit


def _slack(order: Decimal, delta: Fraction) -> Decimal:
    """rho-zCDP implies (order * rho - slack, delta)-privacy."""
    return (_decimal(delta).ln() + order.ln()) / (order - 1) - (1 - 1 / order).ln()


def _best(value: Callable[[Decimal], Decimal]) -> Decimal:
    """The largest value over the orders, by bisection, as it rises and then falls."""
    with localcontext(Context(prec=24)):
        low, high = 0, len(_ORDERS) - 1
        while low < high:
            middle = (low + high) // 2
            if value(Decimal(_ORDERS[middle])) < value(Decimal(_ORDERS[middle + 1])):
                low = middle + 1
            else:
                high = middle
        return value(Decimal(_ORDERS[low]))


def _decimal(value: Fraction) -> Decimal:
    return Context(prec=24).divide(value.numerator, value.denominator)
