"""Records with the ancestors of their items, as in Srikant and Agrawal's generalised rules."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from pparm_smc.data.baskets import Baskets
from pparm_smc.data.builder import Builder, tidy
from pparm_smc.data.matching import as_listed
from pparm_smc.util.arrays import offsets_of, ranges
from pparm_smc.util.taxonomy import Ancestry


def ancestors_of(names: Sequence[str], ancestry: Ancestry, *, loosely: bool) -> Ancestry:
    """Those of the names that have any. They are spelled as the taxonomy spells them."""
    spellings = as_listed(names, list(ancestry)) if loosely and ancestry else {}
    found = {name: ancestry.get(spellings.get(name, name)) for name in names}
    return {name: its for name, its in found.items() if its}


def extended(ancestors: Mapping[str, frozenset[str]], baskets: Baskets) -> Baskets:
    """Give each record the ancestors of its items."""
    lineages = [[name, *ancestors.get(name, ())] for name in baskets.names]
    names = sorted({name for lineage in lineages for name in lineage})
    code = {name: number for number, name in enumerate(names)}
    members = np.array([code[name] for lineage in lineages for name in lineage], np.int32)
    sizes = np.array(list(map(len, lineages)), np.int64)
    starts, builder = offsets_of(sizes), Builder()
    for _, bounds, items in baskets.blocks():
        # Siblings share ancestors, so each block drops its repeats before the next is made.
        added = sizes[items]
        codes = members[ranges(starts[items], added)]
        block = tidy(Baskets(names, offsets_of(added)[bounds], codes))
        builder.add(np.diff(block.offsets), block.items)
    return replace(builder.loose(names), ids=baskets.ids, header=baskets.header)
