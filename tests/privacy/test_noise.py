"""The sampler draws from the discrete Gaussian. Each check errs with odds below 1e-8."""

import math

import numpy as np
import pytest

from pparm_smc.privacy.noise import MAX_SIGMA, discrete_gaussian


def largest_gap(draws, cumulative):
    """Kolmogorov's distance from a distribution, which is given at every value drawn."""
    values, counts = np.unique(draws, return_counts=True)
    return np.abs(counts.cumsum() / len(draws) - cumulative(values)).max()


def allowed_gap(draws):
    return math.sqrt(math.log(2e9) / (2 * draws))  # Dvoretzky, Kiefer and Wolfowitz


@pytest.mark.parametrize("sigma", [1, 3, 7, 50])
def test_every_value_comes_up_with_its_odds(sigma):
    values = np.arange(-12 * sigma, 12 * sigma + 1)
    odds = np.exp(-(values**2) / (2 * sigma**2))
    odds /= odds.sum()
    draws = discrete_gaussian(np.full(400_000, sigma))
    assert largest_gap(draws, lambda at: odds.cumsum()[at - values[0]]) < allowed_gap(len(draws))
    # The tails are what hides a record, and the distance above is blind to them.
    for far in (2, 3):
        expected = odds[np.abs(values) > far * sigma].sum() * len(draws)
        assert abs((np.abs(draws) > far * sigma).sum() - expected) < 7 * math.sqrt(expected)


@pytest.mark.parametrize("at_once", [100, 100_000])
def test_each_draw_has_its_own_deviation_up_to_the_largest(at_once):
    sigmas = np.resize([10**4, 12_345_677, MAX_SIGMA], 30_000 if at_once == 100 else at_once)
    parts = np.array_split(sigmas, len(sigmas) // at_once)
    scores = np.concatenate([discrete_gaussian(part) for part in parts]) / sigmas
    normal = np.vectorize(lambda x: (1 + math.erf(x / math.sqrt(2))) / 2)
    assert largest_gap(scores, normal) < allowed_gap(len(scores)) + 1e-4


def test_it_agrees_with_opendp():
    dp = pytest.importorskip("opendp.prelude")
    dp.enable_features("contrib")
    space = dp.vector_domain(dp.atom_domain(T=int)), dp.l2_distance(T=int)
    theirs = np.sort(dp.m.make_gaussian(*space, scale=4.0)([0] * 20_000))
    ours = discrete_gaussian(np.full(200_000, 4))
    gap = largest_gap(ours, lambda at: theirs.searchsorted(at, side="right") / len(theirs))
    assert gap < allowed_gap(len(theirs)) + allowed_gap(len(ours))


def test_no_two_calls_draw_alike():
    assert (discrete_gaussian([10**6] * 8) != discrete_gaussian([10**6] * 8)).any()
    assert discrete_gaussian([]).shape == (0,)
