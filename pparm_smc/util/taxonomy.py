"""An is-a hierarchy, in which an item may have several parents. Imports nothing heavy."""

from collections import defaultdict
from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter

from pparm_smc.limits import MAX_ANCESTORS

Ancestry = dict[str, frozenset[str]]


def ancestry(links: Iterable[tuple[str, str]]) -> Ancestry:
    """The ancestors of every name in these pairs of item and parent. Raises `ValueError`."""
    parents: dict[str, list[str]] = defaultdict(list)
    for item, parent in links:
        parents[item].append(parent)
    ancestors: Ancestry = {}
    try:
        for name in TopologicalSorter(parents).static_order():
            its = parents.get(name, ())
            ancestors[name] = frozenset(its).union(*(ancestors[parent] for parent in its))
            if len(ancestors[name]) > MAX_ANCESTORS:
                raise ValueError(f"gives {name[:60]!r} more than {MAX_ANCESTORS} ancestors")
    except CycleError as error:
        circle = " < ".join(repr(name[:60]) for name in error.args[1][::-1][:6])
        raise ValueError(f"makes an item its own ancestor: {circle}") from None
    return ancestors
