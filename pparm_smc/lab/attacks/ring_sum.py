"""A party's neighbours on a ring subtract what reached it from what left it."""

import numpy as np

from pparm_smc.crypto.rings import Elements
from pparm_smc.lab.attacks.demonstration import (
    Attempt,
    Coalition,
    CountingExperiment,
    Demonstration,
    Experiment,
)

_VICTIM, _NEIGHBOURS, _ALL_OTHERS = 2, [1, 3], [0, 1, 3, 4]


def what_it_added(coalition: Coalition, victim: int, level: int = 1) -> Elements:
    """All running sums that members got from the victim, less all that they gave it."""
    left, came = (
        np.array(
            [
                running
                for member in coalition.members
                for running in coalition.saw(member, kind, "running sum", level, victim)
            ]
        )
        for kind in ("received", "sent")
    )
    added: Elements = left.sum(axis=0, dtype=left.dtype) - came.sum(axis=0, dtype=came.dtype)
    return added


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
            attempts.append(Attempt.on_counts(job, members, counting.items, counts, counting.truth))

    default = counting.run()
    for members in (_NEIGHBOURS, _ALL_OTHERS):
        counts = strip_masks(Coalition(default.views, members), _VICTIM)
        job, items = f"{default.protocol} (default)", default.found.names
        attempts.append(Attempt.on_counts(job, members, items, counts, counting.truth))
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
