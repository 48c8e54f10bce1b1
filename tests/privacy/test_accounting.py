"""The budget, against opendp and against the Gaussian mechanism's exact guarantee."""

import math
from fractions import Fraction

import pytest

from pparm_smc import RunError
from pparm_smc.privacy.accounting import Accountant, Budget, gaussian_cost, sigma_for

GUARANTEES = [("0.01", "1e-15"), ("0.5", "1e-6"), ("1", "1e-6"), ("4", "1e-5"), ("30", "0.01")]
every_guarantee = pytest.mark.parametrize(
    ("epsilon", "delta"), [tuple(map(Fraction, pair)) for pair in GUARANTEES]
)


def gaussian_in_opendp(sigma):
    dp = pytest.importorskip("opendp.prelude")
    dp.enable_features("contrib")
    space = dp.vector_domain(dp.atom_domain(T=float, nan=False)), dp.l2_distance(T=float)
    return dp, dp.m.make_gaussian(*space, scale=float(sigma))


@every_guarantee
def test_opendp_finds_the_same_epsilon(epsilon, delta):
    budget = Budget.of(epsilon, delta)
    dp, gaussian = gaussian_in_opendp(math.sqrt(1 / (2 * budget.rho)))
    theirs = dp.c.make_zCDP_to_approxDP(gaussian).map(1.0).epsilon(float(delta - budget.failure))
    assert 0.999 * epsilon < theirs <= epsilon
    assert 0.9999 * epsilon < budget.epsilon(delta) <= epsilon


@every_guarantee
def test_a_gaussian_of_that_rho_keeps_the_guarantee(epsilon, delta):
    # Theorem 8 of Balle and Wang gives its exact delta.
    budget = Budget.of(epsilon, delta)
    shift = math.sqrt(2 * budget.rho)

    def tail(x):
        return math.erfc(x / math.sqrt(2)) / 2

    exact = tail(epsilon / shift - shift / 2) - math.exp(epsilon) * tail(
        epsilon / shift + shift / 2
    )
    assert delta / 50 < exact + budget.failure <= delta


@pytest.mark.parametrize(("moved", "sigma"), [(1, 3), (3, 50), (1024, 7000)])
def test_a_sum_costs_what_opendp_says(moved, sigma):
    cost = gaussian_cost(moved**2, sigma**2)
    assert cost >= Fraction(moved**2, 2 * sigma**2)
    assert float(cost) == pytest.approx(gaussian_in_opendp(sigma)[1].map(float(moved)))


def test_the_least_deviation_for_a_cost():
    rho = Fraction(1, 1000)
    sigma = sigma_for(3, rho)
    assert gaussian_cost(3, sigma**2) < rho <= gaussian_cost(3, (sigma - 1) ** 2)


@pytest.mark.parametrize(
    "excess", [Budget(Fraction(1, 10**30)), Budget(failure=Fraction(1, 10**30))]
)
def test_not_a_bit_more_than_the_budget_is_paid(excess):
    accountant = Accountant(Budget.of(Fraction(1), Fraction(1, 10**6)))
    accountant.pay(accountant.budget)
    with pytest.raises(RunError, match="more than its privacy budget"):
        accountant.pay(excess)
