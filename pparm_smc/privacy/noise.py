"""Exact discrete Gaussian noise, after Canonne, Kamath and Steinke.

A draw y has odds in proportion to exp(-y^2 / (2 sigma^2)). It is made by rejection from a discrete
Laplace distribution, with coins whose odds are exp(-a / b) for whole a and b. Only integers are
used, since the gaps between floating-point values can give away what the noise should hide.
"""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pparm_smc.crypto.prg import Prg

Whole = NDArray[np.int64]

# From 3 on, a sum of several parties' draws is as private as one draw of their joint variance
# (Kairouz, Liu and Steinke). `queries` charges for what is left of the difference.
MIN_SIGMA = 3
MAX_SIGMA = 2**30  # so that 2 sigma^2 fits in 64 bits


def discrete_gaussian(sigmas: ArrayLike) -> Whole:
    """One draw for each whole `sigma`, from a secret stream that the operating system seeds."""
    sigma = np.asarray(sigmas, np.int64)
    prg, noise, pending = Prg(), np.zeros(sigma.size, np.int64), np.arange(sigma.size)
    while len(pending):
        # About half of all tries succeed. A few draws get several at once, to save passes.
        tried = pending.repeat(4 if len(pending) < 1000 else 1)
        values, accepted = _try(prg, sigma.reshape(-1)[tried])
        drawn, first = np.unique(tried[accepted], return_index=True)
        noise[drawn] = values[accepted][first]
        pending = np.setdiff1d(pending, drawn, assume_unique=True)
    return noise.reshape(sigma.shape)


def _try(prg: Prg, sigma: Whole) -> tuple[Whole, NDArray[np.bool_]]:
    """Draw |y| = low + sigma * high from the Laplace distribution, and accept it or not."""
    low = _below(prg, sigma)
    accepted = _exp_coins(prg, low, sigma)
    high = _geometric(prg, len(sigma))
    negative = _below(prg, np.full(len(sigma), 2)) == 1
    accepted &= ~(negative & (low == 0) & (high == 0))  # or zero would come up twice as often
    # Accept with odds exp(-(|y| - sigma)^2 / (2 sigma^2)). With |y| - sigma = rest + sigma * steps,
    # up to its sign, that is a product of three coins whose numbers all fit in 64 bits.
    rest, steps = np.where(high == 0, sigma - low, low), np.maximum(high - 1, 0)
    for top, bottom in ((rest**2, 2 * sigma**2), (2 * rest * steps + sigma * steps**2, 2 * sigma)):
        left = np.flatnonzero(accepted)
        whole, part = np.divmod(top[left], bottom[left])
        accepted[left] = _exp_coins(prg, part, bottom[left])
        left, whole = left[whole > 0], whole[whole > 0]
        accepted[left] &= _geometric(prg, len(left)) >= whole
    size = low + sigma * high
    return np.where(negative, -size, size), accepted


def _exp_coins(prg: Prg, top: Whole, bottom: Whole) -> NDArray[np.bool_]:
    """True with odds exp(-top / bottom), for top <= bottom.

    Toss coins with the odds x / 1, x / 2, x / 3 and so on until one fails. The odds that an even
    number succeeded are the series of exp(-x).
    """
    even, going, step = np.ones(len(top), np.bool_), np.arange(len(top)), 1
    while len(going):
        going = going[_below(prg, bottom[going]) < top[going]]
        if step > 1:
            going = going[_below(prg, np.full(len(going), step)) == 0]
        even[going] ^= True
        step += 1
    return even


def _geometric(prg: Prg, count: int) -> Whole:
    """How many coins in a row succeed, each with odds 1 / e."""
    successes, going = np.zeros(count, np.int64), np.arange(count)
    while len(going):
        ones = np.ones(len(going), np.int64)
        going = going[_exp_coins(prg, ones, ones)]
        successes[going] += 1
    return successes


def _below(prg: Prg, bounds: Whole) -> Whole:
    """A uniform number below each bound. Draws from the last, partial cycle are made again."""
    words = (prg.array(bounds.shape, np.uint64) >> np.uint64(1)).astype(np.int64)
    values: Whole = words % bounds
    again = np.flatnonzero(words - values > 2**63 - 1 - bounds)
    if len(again):
        values[again] = _below(prg, bounds[again])
    return values
