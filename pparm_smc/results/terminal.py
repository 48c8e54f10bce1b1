"""A result as text for a terminal."""

from typing import Any

import numpy as np

from pparm_smc.mining.itemsets import Counts
from pparm_smc.mining.measures import measures
from pparm_smc.results.listing import Contents
from pparm_smc.util.arrays import Indexes
from pparm_smc.util.text import byte_size, list_entry, printable, wrapped

_OVERLAPS_SHOWN = 7


def summary(result: Contents) -> str:
    """What was found, in one line."""
    kind = f"{result.only or 'frequent'} itemset"
    found = _plural(len(result.listing.listed), kind)
    if result.found_rules is not None:
        found += f" and {_plural(len(result.found_rules), 'rule')}"
    transactions = _plural(result.transactions, "transaction")
    if result.privacy is not None:
        return f"{found} in ~{transactions} (private, estimated)"
    return f"{found} in {transactions}{' (estimated)' if result.estimated else ''}"


def about_estimates(result: Contents) -> list[str]:
    """Why the figures are not exact, and how to read them. The report says the same."""
    if (privacy := result.privacy) is not None:
        error = privacy["transactions_error"]
        return [
            f"This result is differentially private, at epsilon {privacy['epsilon']:g} and delta "
            f"{privacy['delta']:g}, for {privacy['unit']}.",
            "Counts and measures are noisy estimates, marked with ~. An error is one standard "
            f"deviation; that of the number of transactions is {error:,.1f}.",
        ]
    if result.estimated:
        return ["Counts and measures are estimates from randomised data, marked with ~."]
    return []


def overlaps_in_words(overlaps: list[dict[str, Any]]) -> str:
    """The first few of a vertical result's `overlaps`."""
    groups = [f"{each['records']:,} at {', '.join(each['parties'])}" for each in overlaps]
    more = ["and so on"] if len(groups) > _OVERLAPS_SHOWN else []
    return "; ".join(groups[:_OVERLAPS_SHOWN] + more)


def table(result: Contents, limit: int | None) -> str:
    """The commonest itemsets and the strongest rules, then what was revealed and the cost.

    Warnings come last, where they stay on the screen.
    """
    settings = f"Minimum count {result.min_count:,}"
    if "top" in result.details:
        settings += f" for the top {result.details['top']}"
    if result.min_confidence is not None:
        settings += f", minimum confidence {float(result.min_confidence * 100):g}%"
    settings += f"; protocol {result.protocol}; parties {', '.join(result.parties)}"
    head = [summary(result), *wrapped(settings)]
    if overlaps := result.details.get("overlaps"):
        head += wrapped(f"Ids by who has them: {overlaps_in_words(overlaps)}")
    head += [line for sentence in about_estimates(result) for line in wrapped(sentence)]
    warnings = [line for text in result.warnings for line in wrapped(text, "Warning: ")]
    if warnings:
        head.append("Read the warning at the end before you use these figures.")
    if result.supports_hidden:
        head.append("Supports are hidden, so there are no counts or measures.")
    if not len(result.found) and result.privacy is not None:
        head.append("No item was found: try a larger --epsilon, a --catalog or a lower threshold.")
    elif not len(result.found):
        head.append("No item is frequent: try a lower --min-support or --min-count.")
    elif result.found_rules is not None and not len(result.found_rules):
        head.append("No rule holds: try a lower --min-confidence or support.")
    tail = [line for fact in result.revealed for line in wrapped(fact, "  - ")]
    tail = (["Revealed:", *tail] if tail else []) + _cost(result.cost)
    sections = [head, _itemsets(result, limit), _rules(result, limit), tail, warnings]
    return "\n\n".join("\n".join(section) for section in sections if section)


def _itemsets(result: Contents, limit: int | None) -> list[str]:
    listing, counts = result.listing, result.listing.itemsets.counts
    if counts is None:
        indexes = listing.listed[:limit]
        columns = {}
    else:
        indexes = listing.listed[_best([counts[listing.listed]], limit)]
        columns = {
            **_counts(result, counts, indexes),
            "support": _formatted(result, counts[indexes] / result.transactions, ".2%"),
        }
    columns["itemset"] = _names(result, indexes)
    return _aligned(columns) + _left_out(len(listing.listed) - len(indexes), "itemset")


def _rules(result: Contents, limit: int | None) -> list[str]:
    itemsets, rules = result.listing.itemsets, result.listing.rules
    if itemsets.counts is None:
        rules = rules[:limit]
        columns = {}
    else:
        values = measures(itemsets, rules, result.transactions, ["confidence", "lift"])
        best = _best(list(values.values()), limit)
        rules = rules[best]
        columns = {
            **_counts(result, itemsets.counts, rules.whole),
            "confidence": _formatted(result, values["confidence"][best], ".1%"),
            "lift": _formatted(result, values["lift"][best], ".2f"),
        }
    sides = zip(_names(result, rules.antecedent), _names(result, rules.consequent), strict=True)
    columns["rule"] = [f"{left} -> {right}" for left, right in sides]
    return _aligned(columns) + _left_out(len(result.listing.rules) - len(rules), "rule")


def _best(keys: list[Any], limit: int | None) -> Indexes:
    """The positions of the highest values of the first key, with ties broken by the next."""
    contenders = np.arange(len(keys[0]))
    if limit and limit < len(contenders):
        contenders = (keys[0] >= np.partition(keys[0], -limit)[-limit]).nonzero()[0]
    return contenders[np.lexsort([-key[contenders] for key in reversed(keys)])[:limit]]


def _names(result: Contents, indexes: Indexes) -> list[str]:
    return result.listing.speller(lambda name: printable(list_entry(name)), ", ")(indexes)


def _counts(result: Contents, counts: Counts, indexes: Indexes) -> dict[str, list[str]]:
    columns = {"count": _formatted(result, counts[indexes], ",")}
    if (errors := result.listing.itemsets.errors) is not None:
        columns["error"] = [f"±{error:,.1f}" for error in errors[indexes].tolist()]
    return columns


def _formatted(result: Contents, values: Any, style: str) -> list[str]:
    mark = "~" if result.estimated else ""
    return [mark + format(value, style) for value in values.tolist()]


def _aligned(columns: dict[str, list[str]]) -> list[str]:
    """Numbers to the right, then the names, which need no padding however wide they print."""
    *numbers, names = ([title, *cells] for title, cells in columns.items())
    widths = [max(map(len, column)) for column in numbers]
    padded = [[cell.rjust(w) for cell in cells] for cells, w in zip(numbers, widths, strict=True)]
    return ["  ".join(row) for row in zip(*padded, names, strict=True)] if len(names) > 1 else []


def _left_out(count: int, kind: str) -> list[str]:
    more = _plural(count, f"more {kind}")
    return [f"... and {more}: -o FILE.csv, -o FILE.json or --json gives all"] if count else []


def _cost(cost: dict[str, Any]) -> list[str]:
    parts = []
    if cost.get("seconds") is not None:
        parts.append(f"{cost['seconds']:.2f} s")
    if cost.get("bytes") is not None:
        parts.append(f"{byte_size(cost['bytes'])} sent")
    if cost.get("rounds") is not None:
        parts.append(_plural(cost["rounds"], "round"))
    return [f"Cost: {', '.join(parts)}"] if parts else []


def _plural(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
