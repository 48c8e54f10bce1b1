"""A result as pandas frames, in mlxtend's columns."""

from copy import deepcopy
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pparm_smc.errors import require
from pparm_smc.mining.itemsets import Itemsets
from pparm_smc.mining.measures import MEASURES
from pparm_smc.results.listing import Contents
from pparm_smc.util.arrays import Indexes, objects

if TYPE_CHECKING:
    import pandas as pd


def itemsets_frame(result: Contents) -> "pd.DataFrame":
    """`support` as a share of the transactions, or NaN when hidden, and `itemsets`."""
    itemsets, listed = result.listing.itemsets, result.listing.listed
    counts = np.full(len(listed), np.nan) if itemsets.counts is None else itemsets.counts[listed]
    support = counts / result.transactions
    return _frame(result, {"support": support, "itemsets": _sets(itemsets, listed)}, listed)


def rules_frame(result: Contents) -> "pd.DataFrame":
    """`antecedents`, `consequents` and every measure."""
    itemsets, rules = result.listing.itemsets, result.listing.rules
    sides = _sets(itemsets, np.concatenate([rules.antecedent, rules.consequent]))
    columns = {"antecedents": sides[: len(rules)], "consequents": sides[len(rules) :]}
    values = result.listing.measures(rules, MEASURES)
    return _frame(result, {**columns, **values}, rules.whole)


def _sets(itemsets: Itemsets, indexes: Indexes) -> NDArray[np.object_]:
    singles = objects([frozenset([name]) for name in itemsets.names])
    return itemsets.combine(indexes, np.bitwise_or, singles)


def _frame(result: Contents, columns: dict[str, NDArray[Any]], counted: Indexes) -> "pd.DataFrame":
    """Noisy counts follow mlxtend's columns, as `count` and its standard deviation `error`."""
    counts, errors = result.listing.itemsets.counts, result.listing.itemsets.errors
    if counts is not None and errors is not None:
        columns = columns | {"count": counts[counted], "error": errors[counted]}
    frame: pd.DataFrame = require("pandas", "frames").DataFrame(columns, copy=False)
    frame.attrs.update(transactions=result.transactions, estimated=result.estimated)
    if result.privacy is not None:
        frame.attrs["privacy"] = deepcopy(result.privacy)
    return frame
