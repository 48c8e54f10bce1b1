"""What the terminal and the report both say of a result: its question, its limits, and advice."""

from collections import defaultdict
from typing import Any

import numpy as np

from pparm_smc.results.listing import Contents
from pparm_smc.results.ranking import tells_redundancy
from pparm_smc.util.options import flag
from pparm_smc.util.text import list_entry, plural

# Each option of a question, and what a result that was given it cannot answer.
_LEAVES_OUT = {
    "where": "says nothing about other rows",
    "target": "has no rules that predict other items",
    "exclude": "says nothing about what is excluded",
    "contains": "lacks the other patterns, however common",
    "top": "lacks rarer itemsets and their rules, however confident",
    "min_length": "lacks shorter patterns",
    "max_length": "lacks longer patterns",
    "across_parties": "lacks the patterns within one party's items",
    "max_consequent": "lacks rules with longer consequents",
    "min_lift": "lacks rules of a lower lift",
    "non_redundant": "lacks rules that are no more confident than a simpler one",
    "significant": "lacks rules that fail Fisher's test after Bonferroni's correction",
}
_ITEMSET_FILTERS = ("target", "exclude", "contains", "min_length", "across_parties")
_RULE_FILTERS = ("min_lift", "non_redundant", "significant")
_SPELLING = "check the spelling with `pparm inspect`"


def question(result: Contents) -> list[tuple[str, str]]:
    """Each option that narrowed the result, with its value, and what follows for the result."""
    details, effects = result.details, dict(_LEAVES_OUT)
    if details.get("join") == "outer":
        effects["where"] = (
            "has none of a party's items from its rows that fail, though those ids still count "
            "where another party has them; --join inner gives a subgroup"
        )
    asked = [
        (f"{flag(name)} {_value(details[name])}".rstrip(), f"the result {effect}")
        for name, effect in effects.items()
        if details.get(name)
    ]
    if "taxonomy_links" in details:
        effect = "records also have their items' ancestors, and no pattern has an item with its own"
        asked.append(("--taxonomy", effect))
    return asked


def about_estimates(result: Contents) -> list[str]:
    """Why the figures are not exact, and how to read them."""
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


def about_order(result: Contents) -> str:
    best = "shortest" if result.supports_hidden else "strongest"
    first = f"Each item's {best} rule comes first"
    if not tells_redundancy(result):
        return f"{first}. This result lacks the counts that tell which rules are redundant."
    if result.details.get("non_redundant"):
        return f"{first}."
    by = ", as far as estimates can tell" if result.estimated else ""
    return f"{first}, and redundant rules last{by}."


def about_p_values(result: Contents) -> str:
    shown = "P-values are from Fisher's one-sided test, and not corrected for the number of rules."
    if result.listing.tested:
        alpha = _value(result.details["significant"])
        return f"{shown} Every rule here is significant at {alpha} after Bonferroni's correction."
    return f"{shown} Of many rules some look significant by chance; --significant allows for that."


def itemset_advice(result: Contents) -> str | None:
    """Why there are no itemsets, or fewer than were asked for, and what to try."""
    details, filters = result.details, _given(result, _ITEMSET_FILTERS)
    lower = "try a lower --min-support or --min-count"
    if result.privacy is not None:
        lower = "try a larger --epsilon, a --catalog or a lower threshold"
    elif details.get("top") and not _given(result, ("min_support",)) and result.min_count <= 1:
        lower = "ask a wider question"

    if len(result.listing.listed):
        top, found = details.get("top"), np.broadcast_to(result.chosen, len(result.found)).sum()
        if isinstance(top, int) and found < top and not result.lacks_subsets:
            reach = f"with a count of {result.min_count:,} or more"
            return f"--top {top} found only {plural(int(found), 'itemset')} {reach}: {lower}."
        return None
    if details.get("where") and not result.transactions:
        return "No row passes --where: check its values with `pparm inspect`."
    if filters == ["--target"]:
        return f"No target is frequent, or nobody has it: {_SPELLING}, or {lower}."
    if filters:
        spelling = f"{_SPELLING}, " if _given(result, ("target", "contains")) else ""
        passes = f"No frequent itemset passes {' and '.join(filters)}"
        return f"{passes}: {spelling}loosen a filter, or {lower}."
    return f"No item {'is frequent' if result.privacy is None else 'was found'}: {lower}."


def rule_advice(result: Contents) -> str | None:
    """Why there are no rules, though they were asked for, and what to try."""
    if result.found_rules is None or len(result.found_rules):
        return None
    if not len(result.found):
        return "No rule holds, as there are no itemsets."
    more = "a larger --top" if result.details.get("top") else "a lower support"
    if result.found.levels[-1].shape[1] == 1:
        if result.details.get("max_length") == 1:
            more = "a larger --max-length"
        elif result.details.get("top"):
            more = "--min-length 2"
        return f"No rule holds, as every itemset is a single item: try {more}."
    lower = f"try a lower --min-confidence or {more}"
    if filters := " and ".join(_given(result, _RULE_FILTERS)):
        return f"No rule holds and passes {filters}: loosen a filter, or {lower}."
    return f"No rule holds: {lower}."


def items_by_owner(result: Contents) -> dict[str, list[str]]:
    """The shown names of each party's items. An ancestor in a taxonomy may be under several."""
    held = defaultdict(list)
    for name, owners in sorted(result.shown_owners.items()):
        for owner in [owners] if isinstance(owners, str) else owners:
            held[owner].append(name)
    return {party: held[party] for party in result.parties if party in held}


def _given(result: Contents, names: tuple[str, ...]) -> list[str]:
    return [flag(name) for name in names if result.details.get(name)]


def _value(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(list_entry(str(each)) for each in value)
    return "" if value is True else str(value).removesuffix(".0")
