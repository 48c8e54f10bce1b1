"""The registry of hiding algorithms: what each can hide, how it edits, and its options."""

import difflib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pparm_smc.errors import InputError
from pparm_smc.sanitize.hiding.algorithms import (
    amiri,
    blocking,
    border,
    dsrrc,
    exact,
    genetic,
    oliveira,
    verykios,
    wang,
)
from pparm_smc.sanitize.hiding.guided.plan import guided
from pparm_smc.sanitize.hiding.patterns import Pattern, listed
from pparm_smc.sanitize.hiding.task import HidingTask
from pparm_smc.sanitize.options import HidingOptions
from pparm_smc.util.options import flag, parse_options, take_options

DEFAULT = "guided"


@dataclass(frozen=True)
class Algorithm:
    """One that hides itemsets hides a rule by making its itemset infrequent. `run` gives notes."""

    name: str
    hides: Literal["itemsets", "rules", "both"]
    edit: Literal["deletes", "inserts", "moves", "blocks", "drops rows"]
    summary: str
    run: Callable[[HidingTask], list[str] | None]
    takes: tuple[str, ...] = ()
    single_item_side: Literal["antecedent", "consequent"] | None = None

    def check_fit(self, patterns: Sequence[Pattern], layout: str) -> None:
        itemsets = [pattern for pattern in patterns if not pattern.is_rule]
        if self.hides == "rules" and itemsets:
            raise InputError(
                f"{self.name} lowers confidence, so it hides only rules, not itemsets: "
                f"{listed(itemsets, 2)}. For all rules with an item, write a -> * or * -> a"
            )
        if side := self.single_item_side:
            wide = [pattern for pattern in patterns if len(getattr(pattern, side)) > 1]
            if wide:
                where = "left" if side == "antecedent" else "right"
                raise InputError(
                    f"{self.name} hides only rules with one item on the {where}, unlike "
                    f"{listed(wide, 2)}. mdsrrc takes any rule"
                )
        if layout == "table" and self.edit in ("inserts", "moves"):
            raise InputError(f"{self.name} inserts items, but a table's cell holds one value")


_QUOTA, _TIMED = ("disclosure",), ("time_limit",)

# fmt: off
ALGORITHMS = [
    Algorithm("guided", "both", "deletes", "what least endangers other patterns (the default)",
              guided, _TIMED),
    Algorithm("isl", "rules", "inserts", "the left side, into the shortest rows", wang.isl),
    Algorithm("dsr", "rules", "deletes", "a right item; takes rules by their left side", wang.dsr),
    Algorithm("dcis", "rules", "inserts", "the left side, into rows with neither side", wang.dcis),
    Algorithm("dcds", "rules", "deletes", "a right item; takes rules by their right side",
              wang.dcds),
    Algorithm("dsc", "rules", "deletes", "a right item, from rows ranked in one scan", wang.dsc),
    Algorithm("verykios-1a", "rules", "inserts", "the left side, into rows that have most of it",
              verykios.one_a),
    Algorithm("verykios-1b", "rules", "deletes", "the right item of least impact", verykios.one_b),
    Algorithm("verykios-2a", "rules", "deletes", "the item of least impact, on either side",
              verykios.two_a),
    Algorithm("verykios-2b", "itemsets", "deletes", "the commonest item, from the shortest rows",
              verykios.two_b),
    Algorithm("verykios-2c", "itemsets", "deletes", "each item in turn", verykios.two_c),
    Algorithm("minfia", "itemsets", "deletes", "the rarest item", oliveira.minfia, _QUOTA),
    Algorithm("maxfia", "itemsets", "deletes", "the commonest item", oliveira.maxfia, _QUOTA),
    Algorithm("iga", "itemsets", "deletes", "an item that patterns share", oliveira.iga, _QUOTA),
    Algorithm("swa", "itemsets", "deletes", "the commonest item of each window of rows",
              oliveira.swa, (*_QUOTA, "window")),
    Algorithm("dsrrc", "rules", "deletes", "the right item of the heaviest cluster of rules",
              dsrrc.dsrrc, single_item_side="consequent"),
    Algorithm("adsrrc", "rules", "deletes", "a cluster's right item; ranks rows once, by all",
              dsrrc.adsrrc, single_item_side="consequent"),
    Algorithm("rrlr", "rules", "moves", "the left item, to a row with neither side",
              dsrrc.rrlr, single_item_side="antecedent"),
    Algorithm("mdsrrc", "rules", "deletes", "the item that is on most right sides", dsrrc.mdsrrc),
    Algorithm("aggregate", "itemsets", "drops rows", "with the best ratio of targets to others",
              amiri.aggregate),
    Algorithm("disaggregate", "itemsets", "deletes", "the cell that is best by the same ratio",
              amiri.disaggregate),
    Algorithm("hybrid", "itemsets", "deletes", "the best cell of aggregate's row", amiri.hybrid),
    Algorithm("blocking", "both", "blocks", "cells as unknown, with as many decoys",
              blocking.blocking),
    Algorithm("sun-yu", "itemsets", "deletes", "the cell whose border itemsets weigh least",
              border.sun_yu),
    Algorithm("max-min", "itemsets", "deletes", "the item whose weakest border itemset is best off",
              border.max_min),
    Algorithm("max-min-2", "itemsets", "deletes", "that item, from rows without that itemset",
              border.max_min_2),
    Algorithm("menon", "itemsets", "deletes", "from the fewest rows (exact)", exact.menon, _TIMED),
    Algorithm("inline", "itemsets", "deletes", "the fewest cells that keep the border (exact)",
              exact.inline, _TIMED),
    Algorithm("genetic", "both", "deletes", "the cells that a genetic search finds best",
              genetic.genetic, _TIMED),
]
# fmt: on


def find_algorithm(name: str) -> Algorithm:
    known = {algorithm.name: algorithm for algorithm in ALGORITHMS}
    wanted = name.strip().lower()
    if wanted not in known:
        nearest = difflib.get_close_matches(wanted, known)
        hint = f"the nearest: {', '.join(nearest)}; " if nearest else ""
        raise InputError(f"no algorithm is called {name[:40]!r} ({hint}see pparm hide --list)")
    return known[wanted]


def take_hiding_options(algorithms: Sequence[Algorithm], typed: dict[str, Any]) -> HidingOptions:
    """Remove these from a function's keywords. One that no chosen algorithm takes is an error."""
    given = parse_options(HidingOptions, take_options(HidingOptions, typed))
    for name in given:
        takers = [each.name for each in ALGORITHMS if name in each.takes]
        if takers and not any(name in each.takes for each in algorithms):
            raise InputError(f"{flag(name)} applies only to {', '.join(takers)}")
    return HidingOptions(**given)
