"""A result as text: its first rows to fit a terminal, or all of them with one row a line."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pparm_smc.results import sentences
from pparm_smc.results.listing import Contents
from pparm_smc.results.ranking import ranked_itemsets, ranked_rules
from pparm_smc.util.arrays import Indexes, objects
from pparm_smc.util.text import byte_size, columns, list_entry, plural, printable, wrapped

_OVERLAPS_SHOWN = 7
_ITEMS_OF_AN_OWNER = 3
_PARAGRAPH_WIDTH = 100
_LEAST_P_VALUE = 1e-300  # near the least float, it loses its digits and then becomes 0
_STYLES = {
    "count": "~{:,}",
    "error": "±{:,.1f}",
    "support": "~{:.2%}",
    "confidence": "~{:.1%}",
    "lift": "~{:.2f}",
    "p_value": "{:.1e}",
}

Numbers = dict[str, NDArray[Any]]


class _Table(NamedTuple):
    """`numbers` and `names` give the cells of some of the `rows`, of which there are `total`."""

    kind: str
    total: int
    rows: Indexes
    numbers: Callable[[Indexes], Numbers]
    names: Callable[[Indexes], list[str]]


def summary(result: Contents) -> str:
    """What was found, in one line."""
    kind = f"{result.only or 'frequent'} itemset"
    found = plural(len(result.listing.listed), kind)
    if result.found_rules is not None:
        found += f" and {plural(len(result.found_rules), 'rule')}"
    transactions = plural(result.transactions, "transaction")
    if result.privacy is not None:
        return f"{found} in ~{transactions} (private, estimated)"
    return f"{found} in {transactions}{' (estimated)' if result.estimated else ''}"


def overlaps_in_words(overlaps: list[dict[str, Any]]) -> str:
    """The first few of a vertical result's `overlaps`."""
    groups = [f"{each['records']:,} at {', '.join(each['parties'])}" for each in overlaps]
    more = ["and so on"] if len(groups) > _OVERLAPS_SHOWN else []
    return "; ".join(groups[:_OVERLAPS_SHOWN] + more)


def table(result: Contents, limit: int | None, width: int | None) -> Iterator[str]:
    """The commonest itemsets and the leading rules, then what was revealed and the cost.

    It comes in blocks of whole lines. Warnings are last, where they stay on the screen.
    """

    def paragraphs(texts: Iterable[str], indent: str = "") -> list[str]:
        room = min(width or _PARAGRAPH_WIDTH, _PARAGRAPH_WIDTH)
        return [line for text in texts for line in wrapped(text, indent, width=room)]

    def bullets(title: str, texts: list[str]) -> list[str]:
        return [title, *paragraphs(texts, "  - ")] if texts else []

    asked = [f"{option}: {effect}" for option, effect in sentences.question(result)]
    head = [*paragraphs(_job(result)), *bullets("Question:", asked), *paragraphs(_notes(result))]
    yield "\n".join(head)
    for listed in (_itemsets(result, limit), _rules(result, limit)):
        if len(listed.rows):
            yield ""
            yield from _rows(result, listed, width)
        if left_out := listed.total - len(listed.rows):
            more = f"... and {plural(left_out, f'more {listed.kind}')}"
            yield from paragraphs([f"{more}: -o FILE.csv, -o FILE.json or --json gives all"])
    tail = bullets("Revealed:", result.revealed) + paragraphs(_cost(result.cost))
    for section in filter(None, [tail, paragraphs(result.warnings, "Warning: ")]):
        yield "\n".join(["", *section])


def write(result: Contents, stream: BinaryIO, encoding: str = "utf-8") -> None:
    """Every row, a block at a time."""
    for block in table(result, None, None):
        stream.write(f"{block}\n".encode(encoding, "backslashreplace"))


def advice(result: Contents) -> list[str]:
    """What to try where a result has less than was asked for."""
    about_rules = sentences.rule_advice(result) if len(result.found) else None
    return list(filter(None, [sentences.itemset_advice(result), about_rules]))


def _job(result: Contents) -> Iterator[str]:
    yield summary(result)
    settings = f"Minimum count {result.min_count:,}"
    if "top" in result.details:
        settings += f" for the top {result.details['top']}"
    if result.min_confidence is not None:
        settings += f", minimum confidence {float(result.min_confidence * 100):g}%"
    yield f"{settings}; protocol {result.protocol}; parties {', '.join(result.parties)}"
    if overlaps := result.details.get("overlaps"):
        yield f"Ids by who has them: {overlaps_in_words(overlaps)}"
    for owner, items in sentences.items_by_owner(result).items():
        named = ", ".join(map(list_entry, items[:_ITEMS_OF_AN_OWNER]))
        more = len(items[_ITEMS_OF_AN_OWNER:])
        yield f"Items of {owner}: {named}{f' and {more:,} more' if more else ''}"


def _notes(result: Contents) -> Iterator[str]:
    yield from sentences.about_estimates(result)
    if result.warnings:
        yield "Read the warning at the end before you use these figures."
    if result.supports_hidden:
        yield "Supports are hidden, so there are no counts or measures."
    if len(result.rules) > 1:
        yield sentences.about_order(result)
    if result.rules and result.listing.tested:
        yield sentences.about_p_values(result)
    yield from advice(result)


def _itemsets(result: Contents, limit: int | None) -> _Table:
    def numbers(indexes: Indexes) -> Numbers:
        counts = _counts(result, indexes)
        return counts and counts | {"support": counts["count"] / result.transactions}

    rows = ranked_itemsets(result.listing, limit)
    return _Table("itemset", len(result.itemsets), rows, numbers, _speller(result))


def _rules(result: Contents, limit: int | None) -> _Table:
    listing, spell = result.listing, _speller(result)

    def numbers(positions: Indexes) -> Numbers:
        rules = listing.rules[positions]
        counts = _counts(result, rules.whole)
        return counts and counts | listing.measures(rules, ["confidence", "lift"])

    def names(positions: Indexes) -> list[str]:
        rules = listing.rules[positions]
        sides = zip(spell(rules.antecedent), spell(rules.consequent), strict=True)
        return list(map(" -> ".join, sides))

    return _Table("rule", len(listing.rules), ranked_rules(result, limit), numbers, names)


def _speller(result: Contents) -> Callable[[Indexes], list[str]]:
    return result.listing.speller(lambda name: printable(list_entry(name)), ", ")


def _counts(result: Contents, indexes: Indexes) -> Numbers:
    known = {"count": result.listing.itemsets.counts, "error": result.listing.itemsets.errors}
    return {title: values[indexes] for title, values in known.items() if values is not None}


def _rows(result: Contents, listed: _Table, width: int | None) -> Iterator[str]:
    """Numbers to the right, then the names, which need no padding however wide they print."""
    blocks = [listed.rows[block] for block in result.listing.blocks(len(listed.rows))]

    def formatted(title: str, values: NDArray[Any], room: int = 0) -> list[str]:
        distinct, which = np.unique(values, return_inverse=True)
        texts = objects([_figure(result, title, value).rjust(room) for value in distinct.tolist()])
        return list(texts.take(which).tolist())

    # A first pass finds each column's width, which its least or its greatest number sets.
    rooms: dict[str, int] = {}
    for rows in blocks:
        for title, values in listed.numbers(rows).items():
            ends = formatted(title, np.array([values.min(), values.max()]))
            least = len("1.0e-100" if title == "p_value" else title)
            rooms[title] = max(rooms.get(title, least), *map(len, ends))

    def cells(rows: Indexes) -> Iterator[tuple[str, ...]]:
        numbers = [formatted(*each, rooms[each[0]]) for each in listed.numbers(rows).items()]
        return zip(*numbers, listed.names(rows), strict=True)

    heading = (*(title.rjust(room) for title, room in rooms.items()), listed.kind)
    if width:
        yield from columns([heading, *cells(listed.rows)], ">" * len(rooms) + "<", width)
    else:
        yield "  ".join(heading)
        yield from ("\n".join(map("  ".join, cells(rows))) for rows in blocks)


def _figure(result: Contents, title: str, value: float) -> str:
    if title == "p_value" and value < _LEAST_P_VALUE:
        return f"<{_LEAST_P_VALUE}"
    return _STYLES[title].format(value).removeprefix("" if result.estimated else "~")


def _cost(cost: dict[str, Any]) -> list[str]:
    parts = []
    if cost.get("seconds") is not None:
        parts.append(f"{cost['seconds']:.2f} s")
    if cost.get("bytes") is not None:
        parts.append(f"{byte_size(cost['bytes'])} sent")
    if cost.get("rounds") is not None:
        parts.append(plural(cost["rounds"], "round"))
    return [f"Cost: {', '.join(parts)}"] if parts else []
