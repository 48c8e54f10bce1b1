"""Cutting a result down to what a question asks. A job and `pparm show` both end here.

A filtered result lists the wanted itemsets, and keeps their subsets beside them, since rules are
made from those. So it can be cut again, and give rules at any confidence.
"""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from pparm_smc.errors import InputError
from pparm_smc.job.question import Question
from pparm_smc.mining import pruning
from pparm_smc.mining.constraints import Constraints
from pparm_smc.mining.itemsets import Counts, Mask
from pparm_smc.mining.rules import Rules, confident_rules, reach_confidence
from pparm_smc.results.json_format import as_fraction
from pparm_smc.results.listing import Contents
from pparm_smc.util.options import flag, options_of, parse_options

Filtered = TypeVar("Filtered", bound=Contents)

_ABOUT_ITEMSETS = ("target", "exclude", "contains", "min_length", "max_length", "across_parties")
# What can still be asked of closed or maximal itemsets and their rules.
_WITHOUT_SUBSETS = {
    *("min_confidence", "min_lift", "max_consequent"),
    *("contains", "min_length", "across_parties", "match"),
}


def answered(result: Filtered, question: Question) -> Filtered:
    """The part of `result` that the question asks for. It must hold all of that."""
    found, counts = result.found, result.found.counts
    constraints = Constraints(question, found.names, result.owners)
    wanted = constraints.wanted(found)
    min_count = max(result.min_count, question.count_for(result.transactions))
    if counts is not None:
        min_count = max(min_count, kth_largest(counts[wanted], question.top))
        wanted &= counts >= min_count
    rules = _rules(result, question, constraints, wanted)

    if result.lacks_subsets:
        wanted &= result.chosen
    elif not wanted.all():
        kept = found.with_subsets(wanted)
        found, wanted = found.take(kept), wanted[kept]
        rules = None if rules is None else rules.reindexed(kept.cumsum() - 1)
    return replace(
        result,
        found=found,
        found_rules=rules,
        chosen=wanted,
        min_count=min_count,
        min_confidence=question.min_confidence,
        owners={name: result.owners[name] for name in found.names if name in result.owners},
    )


def kth_largest(counts: Counts, top: int | None) -> int:
    """The count that `top` cuts at, or 0 if it leaves all in."""
    return int(np.partition(counts, -top)[-top]) if top and top <= len(counts) else 0


def _rules(
    result: Contents, question: Question, constraints: Constraints, wholes: Mask
) -> Rules | None:
    if question.min_confidence is None:
        return None
    found, total, shape = result.found, result.transactions, constraints.rule_shape(wholes)
    if result.supports_hidden or result.lacks_subsets:
        assert result.found_rules is not None
        rules = result.found_rules[shape.allows(found, result.found_rules)]
        if not result.supports_hidden:
            rules = rules[
                reach_confidence(found, question.min_confidence)(rules.whole, rules.antecedent)
            ]
    else:
        rules = confident_rules(found, question.min_confidence, shape)
    # The test comes first, as it corrects for every rule that the counts could have let through.
    if question.significant is not None and not result.lacks_subsets:
        rules = rules[pruning.significant(found, rules, total, question.significant)]
    if question.min_lift is not None:
        rules = rules[pruning.reach_lift(found, rules, total, question.min_lift)]
    if question.non_redundant and not result.lacks_subsets:
        rules = rules[~pruning.redundant(found, rules)]
    return rules


def recut(result: Filtered, **typed: Any) -> Filtered:
    """A stored result under further options of `Question`. What it was asked before still holds."""
    given = parse_options(Question, typed).items()
    asked = {name: value for name, value in given if value is not None and value is not False}
    if not asked:
        return result
    before = _stored_question(result)
    changes = dict(asked)
    if asked.keys() & {"min_support", "min_count"}:
        Question(**asked).check()
        changes = {"min_support": None, "min_count": None} | changes
    if asked.keys() & {*_ABOUT_ITEMSETS, "min_support", "min_count"}:
        changes.setdefault("top", None)  # what is left would be fewer than K
    changes["exclude"] = tuple(sorted({*asked.get("exclude", ()), *(before.exclude or ())})) or None
    question = replace(before, **changes)
    question.check_question(hidden=result.supports_hidden, estimated=result.estimated)
    _check_answerable(result, before, Question(**asked))

    answer = answered(result, question)
    was_cut = before.top and result.min_count > question.count_for(result.transactions)
    if was_cut and np.count_nonzero(answer.chosen) < asked.get("top", 0):
        _refuse(f"holds only the top {before.top:,}, which leave fewer than {asked['top']:,}")
    return replace(answer, details=details_of(result.details | question.summary()))


def details_of(summary: dict[str, Any]) -> dict[str, Any]:
    """What applies, less what a result has under a name of its own."""
    said = {*Contents.__dataclass_fields__, "hide_supports", "epsilon", "delta"}
    return {key: value for key, value in summary.items() if value is not None and key not in said}


def _stored_question(result: Contents) -> Question:
    stored = {name: result.details.get(name) for name in options_of(Question)}
    exact = {name: as_fraction(value) for name, value in stored.items() if isinstance(value, float)}
    try:
        question = Question(**parse_options(Question, stored | exact))
    except InputError as error:
        raise InputError(f"the result's own options are not valid: {error}") from error
    # A share of a noisy N was turned into a count once, and that count stands.
    is_consistent = question.count_for(result.transactions) <= result.min_count
    support = question.min_support if is_consistent else None
    return replace(question, min_support=support, min_confidence=result.min_confidence)


def _check_answerable(result: Contents, before: Question, asked: Question) -> None:
    """Refuse what needs patterns or counts that the result lacks."""
    given = [name for name, value in vars(asked).items() if value is not None]
    least = asked.count_for(result.transactions) if asked.min_support or asked.min_count else None
    if least is not None and least < result.min_count:
        _refuse(f"has a minimum count of {result.min_count:,}, and lacks what has only {least:,}")
    if least is not None and least > result.min_count and result.supports_hidden:
        _refuse("has hidden supports, so it cannot be cut at another threshold")
    if before.max_length and (asked.max_length or 0) > before.max_length:
        _refuse(f"lacks itemsets of more than {before.max_length} items")
    if before.min_length and (asked.min_length or before.min_length) < before.min_length:
        _refuse(f"lacks itemsets of fewer than {before.min_length} items")
    if before.contains and not set(asked.contains or ()) <= set(before.contains):
        _refuse(f"holds only patterns with {' or '.join(before.contains)}")
    if before.target and asked.target not in (None, before.target):
        _refuse(
            f"holds only patterns for {', '.join(before.target)}, of which --contains picks some"
        )
    if asked.exclude and "taxonomy_links" in result.details:
        _refuse("has ancestors whose counts include those of their items, so none can be excluded")
    if asked.across_parties and result.found.names and not result.owners:
        _refuse("does not name the owners of its items, as a vertical job's does")
    if result.lacks_subsets:
        allowed = _WITHOUT_SUBSETS | (
            {"min_support", "min_count"} if result.only == "closed" else set()
        )
        for name in sorted(set(given) - allowed):
            _refuse(f"lists only its {result.only} itemsets, and {flag(name)} needs the others")
    if result.supports_hidden or result.lacks_subsets:
        _check_stored_rules(result, before, asked)


def _check_stored_rules(result: Contents, before: Question, asked: Question) -> None:
    """Where rules cannot be made afresh, only fewer of the stored ones can be asked for."""
    why = "has hidden supports" if result.supports_hidden else f"lists only {result.only} itemsets"
    stored = before.min_confidence
    if asked.min_confidence not in (None, stored):
        assert asked.min_confidence is not None
        if stored is None:
            _refuse(f"{why} and no rules, so none can be made")
        elif result.supports_hidden or asked.min_confidence < stored:
            _refuse(f"{why}, so its rules are those of the confidence {float(stored):g}")
    if asked.min_lift is not None and asked.min_lift < (before.min_lift or 0):
        _refuse(f"{why}, and lacks the rules of a lower lift")
    if before.max_consequent and (asked.max_consequent or 0) > before.max_consequent:
        _refuse(f"{why}, and lacks the rules with longer consequents")


def _refuse(reason: str) -> None:
    raise InputError(f"this result {reason}. Run the job again to ask that")
