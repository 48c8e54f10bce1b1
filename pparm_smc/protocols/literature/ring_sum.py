"""`ring-sum`: the secure sum of Clifton, Kantarcioglu, Vaidya, Lin and Zhu (2002)."""

from functools import partial

from pparm_smc.crypto.prg import Prg
from pparm_smc.crypto.rings import Elements, Ring, WordRing
from pparm_smc.mining.itemsets import Counts
from pparm_smc.net.network import Network
from pparm_smc.protocols.literature.announcements import announce_counts
from pparm_smc.protocols.literature.horizontal import mine_by_sums
from pparm_smc.protocols.party import Findings, Party


async def mine(party: Party) -> Findings:
    """Reveals: every candidate's total. Assumes, and rounds a level: as `ring_sum`."""
    return await mine_by_sums(party, partial(ring_sum, party.net, paths=party.job.paths or 1))


async def ring_sum(net: Network, mine: Counts, bound: int, paths: int = 1) -> Counts:
    """The first party masks its counts, each adds its own in turn, and the first unmasks.

    With several `paths`, each party splits its counts into a random share for each ring.

    Reveals: the totals, which are at most `bound`.
    Assumes: semi-honest parties; private channels; that not all of a party's 2 * paths neighbours
    collude, as what left it minus what reached it is its input. Rounds: n + 1.
    """
    words, prg = WordRing(bound), Prg()
    shares = [words.random(prg, mine.shape) for _ in range(paths - 1)]
    shares.append(words.combine([1] + [-1] * len(shares), [words.reduce(mine), *shares]))
    net.kept("shares", shares)

    # In the order of our place on each ring, so that no two parties wait for each other.
    routes = sorted(disjoint_rings(net.size, paths), key=lambda route: route.index(net.me))
    if net.me != 0:
        for route, share in zip(routes, shares, strict=True):
            await _pass_on(net, words, route, share)
        return await announce_counts(net, 0, None, len(mine), bound)

    masks = net.kept("masks", [words.random(prg, mine.shape) for _ in routes])
    for route, share, mask in zip(routes, shares, masks, strict=True):
        net.send(route[1], "running sum", words.sum([share, mask]))
    back = [
        await net.receive(route[-1], "running sum", words.dtype, mine.shape) for route in routes
    ]
    totals = words.subtract(words.sum(back), words.sum(masks))
    return await announce_counts(net, 0, totals, len(mine), bound)


def disjoint_rings(parties: int, paths: int) -> list[list[int]]:
    """Orders of the parties, each from party 0, in which no two are neighbours twice.

    This is Walecki's construction: a zigzag across a circle of the other parties, turned by one
    step for each ring. The circle is numbered so that the first ring is 0, 1, 2 and so on.
    """
    circle = parties - 1
    zigzag = [(step + 1) // 2 * (1 if step % 2 else -1) % circle for step in range(circle)]
    party_at = {place: party for party, place in enumerate(zigzag, start=1)}
    return [[0, *(party_at[(place + turn) % circle] for place in zigzag)] for turn in range(paths)]


async def _pass_on(net: Network, words: Ring, route: list[int], share: Elements) -> None:
    place = route.index(net.me)
    running = await net.receive(route[place - 1], "running sum", words.dtype, share.shape)
    net.send(route[(place + 1) % len(route)], "running sum", words.sum([running, share]))
