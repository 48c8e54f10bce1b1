"""Two neighbours recover a party's counts from a secure sum on a ring.

In the sum of Clifton, Kantarcioglu, Vaidya, Lin and Zhu (2002), a masked running total goes round
the parties, and each adds its counts. The victim's neighbours subtract what reached it from what
left it, so the mask cancels. With several rings, the victim has other neighbours on each. The
default protocol has a mask for each pair of parties, and a coalition can remove only its own.
"""

from functools import reduce
from itertools import chain

import numpy as np

from pparm_smc.crypto.rings import Elements
from pparm_smc.lab.attacks.demonstration import (
    Coalition,
    CountingExperiment,
    Demonstration,
    Experiment,
)
from pparm_smc.net.view import Kind

_VICTIM, _NEIGHBOURS, _ALL_OTHERS = 2, [1, 3], [0, 1, 3, 4]


def what_it_added(coalition: Coalition, victim: int, level: int = 1) -> Elements:
    """All running sums that members got from the victim, less all that they gave it."""

    def total(kind: Kind) -> Elements:
        seen = (coalition.saw(p, kind, "running sum", level, victim) for p in coalition.members)
        sums: Elements = reduce(np.add, chain.from_iterable(seen))  # wraps round, as the ring does
        return sums

    return total("received") - total("sent")


def strip_masks(coalition: Coalition, victim: int) -> Elements:
    """The victim's part of the frequent items' totals, less the masks shared with members."""
    (masked,) = coalition.saw(coalition.members[0], "received", "counts", 1, victim)
    for member in coalition.members:
        masks = coalition.saw(member, "kept", "mask", 1)  # one for each other party, in order
        # Of each pair, the first adds the mask and the second subtracts it.
        masked = masked - masks[victim] if victim < member else masked + masks[victim - 1]
    counts: Elements = masked
    return counts


def demonstrate(experiment: Experiment) -> Demonstration:
    counting, attempts = CountingExperiment(experiment, _VICTIM), []
    for paths, coalitions in ((1, [_NEIGHBOURS]), (2, [_NEIGHBOURS, _ALL_OTHERS])):
        views = counting.run(protocol="ring-sum", paths=paths).views
        job = "ring-sum" if paths == 1 else f"ring-sum --paths {paths}"
        for members in coalitions:
            counts = what_it_added(Coalition(views, members), _VICTIM)
            attempts.append(counting.score(job, members, counts))

    default = counting.run()
    for members in (_NEIGHBOURS, _ALL_OTHERS):
        counts = strip_masks(Coalition(default.views, members), _VICTIM)
        job, items = f"{default.protocol} (default)", default.found.names
        attempts.append(counting.score(job, members, counts, items))
    return Demonstration(
        "Five parties add their counts of each item. Bob and Dave stand on either side of Carol. "
        "They take what left her, and subtract what they know went into it: on a ring, the "
        "running sum that she was given; in the default protocol, the masks that she shares with "
        "them.",
        "counts",
        counting.truth,
        attempts,
        "On one ring a single mask covers everyone, so it cancels between neighbours. The default "
        "protocol has a mask for each pair, and adds up only the frequent items. No protocol that "
        "shows totals can stop all four others: they subtract their own counts.",
    )
