"""Records with the ancestors of their items, as in Srikant and Agrawal's generalised rules."""

from collections.abc import Mapping, Sequence

import numpy as np

from pparm_smc.data.baskets import Baskets
from pparm_smc.data.matching import as_listed, regrouped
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
    added = sizes[baskets.items]
    items = members[ranges(offsets_of(sizes)[baskets.items], added)]
    rows = Baskets(names, offsets_of(added)[baskets.offsets], items, baskets.ids, baskets.header)
    return regrouped(rows, np.arange(len(baskets)), len(baskets), items)
