"""A coalition of t + 1 parties rebuilds a party's Shamir-shared counts, and one of t cannot.

In the second protocol of Chahar et al. (2017), each count is the value at 0 of a random polynomial
of degree t, and every party gets one point of it. The coalition interpolates its points. In the
default protocol the victim splits each count into t + 1 addends, and the coalition adds those that
it holds. Either way, the outcome is the count if the coalition is large enough, and noise if not.
"""

import numpy as np

from pparm_smc.crypto import shamir
from pparm_smc.crypto.prg import SEED_BYTES, Prg, derive
from pparm_smc.crypto.rings import Elements, PrimeField, WordRing
from pparm_smc.lab.attacks.demonstration import (
    Coalition,
    CountingExperiment,
    Demonstration,
    Experiment,
)

_VICTIM, _COLLUSION = 4, 2


def interpolate_shares(coalition: Coalition, victim: int, level: int = 1) -> Elements:
    """The value at 0 of the lowest polynomial through the members' shares."""
    (transactions,) = coalition.saw(coalition.members[0], "opened", "transactions", None)
    shares = {
        member + 1: coalition.saw(member, "received", "shares", level, victim)[0]
        for member in coalition.members
    }
    return shamir.interpolate(PrimeField(transactions), shares)


def pool_shares(coalition: Coalition, victim: int, collusion: int) -> Elements:
    """Add the shares of the victim's item counts that members hold. Party 0 must be one.

    A party beyond the first t + 1 sends one share to party 0. The others come from seeds.
    """
    (total,) = coalition.saw(0, "received", "masked share", 1, victim)
    words = WordRing(np.iinfo(total.dtype).max)
    for member in coalition.members:
        if 0 < member <= collusion:
            (seeds,) = coalition.saw(member, "received", "seeds", None, victim)
            stream = Prg(derive(seeds[:SEED_BYTES].tobytes(), "gather"))
            total = words.sum([total, words.random(stream, total.shape)])
    counts: Elements = total
    return counts


def demonstrate(experiment: Experiment) -> Demonstration:
    counting, attempts = CountingExperiment(experiment, _VICTIM), []
    coalitions = [range(_COLLUSION + 1), range(_COLLUSION)]

    views = counting.run(protocol="shamir-sum").views
    for members in coalitions:
        counts = interpolate_shares(Coalition(views, members), _VICTIM)
        attempts.append(counting.score("shamir-sum", members, counts))

    default = counting.run()
    for members in coalitions:
        counts = pool_shares(Coalition(default.views, members), _VICTIM, _COLLUSION)
        attempts.append(counting.score(f"{default.protocol} (default)", members, counts))
    return Demonstration(
        "Five parties withstand t = 2 of them. Erin hides each count at 0 on a random parabola, "
        "and gives every party one point. A coalition draws the lowest curve through its points. "
        "In the default protocol she splits each count into three addends, and the coalition adds "
        "those that it holds.",
        "counts",
        counting.truth,
        attempts,
        "Three points fix a parabola. Through two points there is exactly one for each possible "
        "count, so two parties learn nothing. The default protocol has the same bound: choose "
        "--collusion for the largest coalition that you fear.",
    )
