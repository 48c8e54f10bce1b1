"""A comparison as text for a terminal."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, Literal

from pparm_smc.errors import InputError
from pparm_smc.lab.costs.rows import (
    ACCURACY,
    MEASURES,
    Figures,
    Measure,
    Row,
    party_figures,
    phase_figures,
)
from pparm_smc.lab.costs.sweep import AXES, describe, swept
from pparm_smc.report.costs import cost_tables
from pparm_smc.util.text import columns, printable, wrapped

Breakdown = Literal["party", "phase"]


def table(rows: Sequence[Row], about: Mapping[str, Any], by: Breakdown | None) -> str:
    if by not in (None, "party", "phase"):
        raise InputError(f"a table is broken down by party or phase, not {by!r}")
    axes = swept(row.setting for row in rows)
    sections = [
        _head(rows, axes, about),
        _body(rows, axes, by),
        _revealed(rows),
        _warnings(rows, axes),
    ]
    return "\n\n".join("\n".join(section) for section in sections if section)


def _head(rows: Sequence[Row], axes: list[str], about: Mapping[str, Any]) -> list[str]:
    setting, repeats = rows[0].setting, about["repeats"]
    fixed = describe(setting, [a for a in AXES if a not in axes and getattr(setting, a)])
    runs = "One run each" if repeats == 1 else f"Medians of {repeats} runs"
    where = "on served parties, submitted from" if about["served"] else "on"
    lines = wrapped(f"{runs} {where} {about['hardware']}") + wrapped(fixed and f"Fixed: {fixed}")
    if about["served"]:
        lines.append("Protocol time and memory are this party's. The others do not tell theirs.")
    for note in dict.fromkeys(row.note for row in rows if row.status == "ok" and not row.checked):
        lines += wrapped(f"Answers are {note}.")
    if scored := [row for row in rows if row.job and row.values("f1")]:
        tops = [row.job.top for row in scored if row.job and row.job.top]
        wanted = f"top {tops[0]:,}" if tops else "frequent itemsets"
        lines.append(f"F1 and the mean relative error of counts are against the pooled {wanted}.")
    return lines


def _body(rows: Sequence[Row], axes: list[str], by: Breakdown | None) -> list[str]:
    """A row without figures has its reason in their place."""
    measures = ACCURACY | MEASURES if any(row.values("f1") for row in rows) else MEASURES
    headings = [measure.heading for measure in measures.values()]
    grid = [["protocol", *(AXES[axis].heading for axis in axes), *headings, "answer", "reveals"]]
    reasons: dict[int, str] = {}
    for name, group in groupby(rows, lambda row: row.setting.protocol):
        its = list(group)
        alike = len(its) > 1 and not any(row.runs or row.note != its[0].note for row in its)
        for row in its[:1] if alike else its:
            start = [name, *(_cell(its if alike else [row], axis) for axis in axes)]
            if row.status != "ok":
                reasons[len(grid)] = printable(f"{row.status}: {row.note}")
                grid.append([*start, *[""] * (len(measures) + 2)])
                continue
            medians = {measure: row.median(measure) for measure in measures}
            answer = "noisy" if row.setting.epsilon else "exact" if row.checked else "not checked"
            grid.append([*start, *_cells(medians, measures), answer, _reveals(row)])
            for part, figures in _parts(row, by):
                grid.append([f"  {part}", *[""] * len(axes), *_cells(figures, measures), "", ""])
    lines = columns(grid, "<" + ">" * (len(axes) + len(measures)) + "<<")
    width = lines[0].index(headings[0])
    for number, reason in reasons.items():
        lines[number] = lines[number].ljust(width) + reason
    return lines


def _cell(rows: Sequence[Row], axis: str) -> str:
    shown = {AXES[axis].show(getattr(row.setting, axis)) for row in rows}
    return shown.pop() if len(shown) == 1 else "each"


def _cells(figures: Figures, measures: Mapping[str, Measure]) -> list[str]:
    return [
        "-" if (value := figures.get(name)) is None else measure.show(value)
        for name, measure in measures.items()
    ]


def _parts(row: Row, by: Breakdown | None) -> list[tuple[str, Figures]]:
    run = row.typical_run()
    if by == "phase":
        return [(name, phase_figures(stage)) for name, stage in cost_tables(run).stages]
    return [(name, party_figures(party)) for name, party in run["parties"].items() if by]


def _reveals(row: Row) -> str:
    """In a few words, which `_revealed` spells out."""
    assert row.job is not None
    if row.job.epsilon is not None:
        return "noisy counts"
    protocol = row.job.protocol
    names = any(sentence.endswith("united openly") for sentence in row.revealed)
    result = "result without counts" if row.job.hide_supports else "result"
    return ", ".join([result, *(["names"] if names else []), *protocol.opens])


def _revealed(rows: Sequence[Row]) -> list[str]:
    ran = [row for row in rows if row.runs]
    lines = []
    for fact in dict.fromkeys(fact for row in ran for fact in row.revealed):
        telling = [row for row in ran if fact in row.revealed]
        who = ", ".join(dict.fromkeys(_who(row, ran, fact) for row in telling))
        lines += wrapped(f"{fact} ({'all' if len(telling) == len(ran) else who})", "  - ")
    return ["Revealed:", *lines] if lines else []


def _who(row: Row, ran: Sequence[Row], fact: str) -> str:
    """The row's protocol, with as little of its setting as tells it from those without the fact."""
    silent = [_descriptions(other) for other in ran if fact not in other.revealed]
    own = _descriptions(row)
    return next((text for text in own if not any(text in other for other in silent)), own[-1])


def _descriptions(row: Row) -> list[str]:
    name, epsilon = row.setting.protocol, row.setting.epsilon
    kind, parties = "private" if epsilon else "exact", f"with {row.setting.parties} parties"
    budget = f"{name} at {describe(row.setting, ['epsilon'])}" if epsilon else f"exact {name}"
    return [name, f"{kind} {name}", f"{name} {parties}", budget, f"{budget} {parties}"]


def _warnings(rows: Sequence[Row], axes: list[str]) -> list[str]:
    lines = []
    for row in rows:
        where = ", ".join(filter(None, [row.setting.protocol, describe(row.setting, axes)]))
        lines += [line for text in row.warnings for line in wrapped(f"{where}: {text}", "  - ")]
    return ["Warnings:", *lines] if lines else []
