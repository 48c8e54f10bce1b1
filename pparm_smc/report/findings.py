"""The itemsets and rules that a page embeds: all of them, or the strongest of very many."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pparm_smc.mining.measures import measures
from pparm_smc.mining.rules import Rules
from pparm_smc.results.listing import Listing
from pparm_smc.results.result import Result
from pparm_smc.util.arrays import Indexes, objects, slices

MAX_ROWS = 150_000  # of each table
_GRID_CELLS = 128  # cells along each axis of the plot
_RULES_PER_BLOCK = 2**21


def embedded_findings(result: Result) -> dict[str, Any]:
    """`sets` holds items as indexes into `names`. `listed` and the rules index into `sets`."""
    listing = result.listing
    itemsets, counts, errors = listing.itemsets, listing.itemsets.counts, listing.itemsets.errors
    listed = listing.listed[:MAX_ROWS]
    if counts is not None and len(listing.listed) > MAX_ROWS:
        listed = listing.listed[np.sort(_highest(counts[listing.listed], MAX_ROWS))]
    rules = _chosen_rules(listing)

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
        "transactions": result.transactions,
        "estimated": result.estimated,
    } | {name: needed.searchsorted(indexes).tolist() for name, indexes in columns.items()}


def _chosen_rules(listing: Listing) -> Rules:
    rules = listing.rules
    if len(rules) <= MAX_ROWS or listing.itemsets.counts is None:
        return rules[:MAX_ROWS]
    blocks = slices(len(rules), _RULES_PER_BLOCK)
    contenders = np.concatenate([b.start + _strongest(listing, rules[b]) for b in blocks])
    return rules[contenders[_strongest(listing, rules[contenders])]]


def _strongest(listing: Listing, rules: Rules) -> Indexes:
    """Of too many: the best by each measure, and enough others to keep the plot's outline."""
    if len(rules) <= MAX_ROWS:
        return np.arange(len(rules))
    names = ["support", "confidence", "lift"]
    values = measures(listing.itemsets, rules, listing.transactions, names).values()
    support, confidence, lift = values
    outline = _best_of_each_cell([np.log(support), confidence], lift)
    per_measure = (MAX_ROWS - _GRID_CELLS**2) // len(names)
    best = [_highest(measure, per_measure) for measure in values]
    return np.unique(np.concatenate([outline, *best]))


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
