"""The itemsets and rules that a page embeds: all of them, or the strongest of very many."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pparm_smc.mining.measures import measures
from pparm_smc.mining.pruning import p_values
from pparm_smc.mining.rules import Rules
from pparm_smc.results import ranking
from pparm_smc.results.listing import Listing
from pparm_smc.results.result import Result
from pparm_smc.util.arrays import Indexes, objects, slices

MAX_ROWS = 150_000  # of each table
_MEASURES = ("support", "confidence", "lift")
_GRID_CELLS = 128  # cells along each axis of the plot
_RULES_PER_BLOCK = 2**21


def embedded_findings(result: Result) -> dict[str, Any]:
    """`sets` holds items as indexes into `names`. `listed` and the rules index into `sets`.

    Rules are in the order in which they are first shown.
    """
    listing = result.listing
    itemsets, counts, errors = listing.itemsets, listing.itemsets.counts, listing.itemsets.errors
    listed = np.sort(ranking.ranked_itemsets(listing, MAX_ROWS))
    rules, owners = _chosen_rules(result), result.shown_owners
    is_exact = counts is not None and not result.estimated
    tested = p_values(itemsets, rules, result.transactions).tolist() if is_exact else None
    redundant = ranking.redundant(result, rules)

    columns = {
        "listed": listed,
        "whole": rules.whole,
        "antecedent": rules.antecedent,
        "consequent": rules.consequent,
    }
    needed = np.unique(np.concatenate(list(columns.values())))
    singles = objects([(item,) for item in range(len(itemsets.names))])
    return {
        "names": itemsets.names,
        "sets": itemsets.combine(needed, np.add, singles).tolist(),
        "counts": None if counts is None else counts[needed].tolist(),
        "errors": None if errors is None else np.nan_to_num(errors[needed]).round(1).tolist(),
        "owners": [_as_list(owners.get(name, [])) for name in itemsets.names] if owners else None,
        "pValues": tested and [float(f"{value:.6g}") for value in tested],
        "redundant": redundant.astype(int).tolist() if redundant.any() else None,
        "privacy": result.privacy and {name: result.privacy[name] for name in ("epsilon", "delta")},
        "transactions": result.transactions,
        "estimated": result.estimated,
    } | {name: needed.searchsorted(indexes).tolist() for name, indexes in columns.items()}


def _as_list(owners: str | list[str]) -> list[str]:
    return [owners] if isinstance(owners, str) else owners


def _chosen_rules(result: Result) -> Rules:
    """Of too many: the first in rank, the best by each measure, and the plot's outline."""
    listing, rules = result.listing, result.listing.rules
    if len(rules) <= MAX_ROWS or result.supports_hidden:
        return rules[ranking.ranked_rules(result, MAX_ROWS)]
    each = (MAX_ROWS - _GRID_CELLS**2) // (len(_MEASURES) + 1)
    first = ranking.ranked_rules(result, each)
    blocks = slices(len(rules), _RULES_PER_BLOCK)
    best = np.concatenate([b.start + _extremes(listing, rules[b], each) for b in blocks])
    others = np.setdiff1d(best[_extremes(listing, rules[best], each)], first)
    others = ranking.strongest(listing, others, None)
    others = others[ranking.redundant(result, rules[others]).argsort(kind="stable")]
    return rules[np.concatenate([first, others])]


def _extremes(listing: Listing, rules: Rules, each: int) -> Indexes:
    if len(rules) <= each:
        return np.arange(len(rules))
    values = measures(listing.itemsets, rules, listing.transactions, _MEASURES).values()
    support, confidence, lift = values
    outline = _best_of_each_cell([np.log(support), confidence], lift)
    return np.unique(np.concatenate([outline, *(_highest(measure, each) for measure in values)]))


def _highest(values: NDArray[Any], count: int) -> Indexes:
    """Where the `count` highest values are. Ties go to the earliest, which are the shortest."""
    least = np.partition(values, -count)[-count]
    above = np.flatnonzero(values > least)
    return np.concatenate([above, np.flatnonzero(values == least)[: count - len(above)]])


def _best_of_each_cell(axes: Sequence[NDArray[np.float64]], merit: NDArray[np.float64]) -> Indexes:
    cell = np.zeros(len(merit), np.int32)
    for values in axes:
        scale = (_GRID_CELLS - 1) / (np.ptp(values) or 1)
        cell = cell * _GRID_CELLS + ((values - values.min()) * scale).astype(np.int32)
    best = np.zeros(_GRID_CELLS ** len(axes))
    np.maximum.at(best, cell, merit)
    winners = np.flatnonzero(merit == best[cell])
    return winners[np.unique(cell[winners], return_index=True)[1]]
