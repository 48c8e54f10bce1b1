"""An is-a hierarchy, in which an item may have several parents. Imports nothing heavy."""

from collections import defaultdict
from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter

from pparm_smc.limits import MAX_ANCESTORS, MAX_ANCESTRY

Ancestry = dict[str, frozenset[str]]


def ancestry(links: Iterable[tuple[str, str]]) -> Ancestry:
    """The ancestors of every name in these pairs of item and parent. Raises `ValueError`."""
    parents: dict[str, list[str]] = defaultdict(list)
    for item, parent in links:
        parents[item].append(parent)
    ancestors: Ancestry = {}
    shared: dict[tuple[str, ...], frozenset[str]] = {}  # siblings have one set between them
    size = 0
    try:
        for name in TopologicalSorter(parents).static_order():
            its = tuple(parents.get(name, ()))
            if its not in shared:
                shared[its] = frozenset(its).union(*(ancestors[parent] for parent in its))
                size += len(shared[its])
            ancestors[name] = shared[its]
            if len(shared[its]) > MAX_ANCESTORS:
                raise ValueError(f"gives {name[:60]!r} more than {MAX_ANCESTORS} ancestors")
            if size > MAX_ANCESTRY:
                raise ValueError(f"has more than {MAX_ANCESTRY:,} ancestors over all its parents")
    except CycleError as error:
        circle = " < ".join(repr(name[:60]) for name in error.args[1][::-1][:6])
        raise ValueError(f"makes an item its own ancestor: {circle}") from None
    return ancestors
