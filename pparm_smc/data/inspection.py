"""How data is read, for a user to check before any job."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from pparm_smc.data.source import BLANK, Layout, Source, is_path, make_source
from pparm_smc.errors import InputError
from pparm_smc.util.conditions import Condition, RowFilter
from pparm_smc.util.options import keywords
from pparm_smc.util.text import columns, list_entry

_SHOWN = 5
_COMMONEST = 10
_LINE_ITEMS = 20


@dataclass(frozen=True)
class Inspection:
    """`separator` and `header_line` are None where the data has none. Items count once a record."""

    name: str
    layout: Layout | Literal["parts"]
    separator: str | None
    header_line: int | None
    columns: list[str]
    records: int
    empty_records: int
    items: int
    longest_record: int
    commonest: dict[str, int]
    first_records: list[list[str]]
    first_ids: list[str] | None

    def as_json(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        facts = {
            "Data": self.name,
            "Layout": self.layout,
            "Separator": {"\t": "tab", BLANK: "blank"}.get(self.separator or "", self.separator),
            "Header": self.header_line and f"line {self.header_line}",
            "Columns": _listed(self.columns),
            "Records": f"{self.records:,}, of which {self.empty_records:,} have no item",
            "Items": f"{self.items:,} distinct, and at most {self.longest_record:,} in a record",
        }
        labels = self.first_ids or [str(number) for number in range(1, _SHOWN + 1)]
        first = zip(labels, map(_listed, self.first_records), strict=False)
        common = [(f"{count:,}", item) for item, count in self.commonest.items()]
        lines = columns([(key, str(value)) for key, value in facts.items() if value], "<<")
        for title, rows in {"First records": list(first), "Commonest items": common}.items():
            if rows:
                lines += ["", title, *columns([("", *row) for row in rows], "<><")]
        return "\n".join(lines)


@keywords(Source)
def inspect(data: Any, *, where: str | Sequence[str] | None = None, **options: Any) -> Inspection:
    """Read one party's data as `mine` would, and tell how it was read.

    `data` is a path, an iterable of baskets, a mapping from ids to baskets, or a DataFrame.
    `where` is a condition on its rows, or a list of them.
    """
    import numpy as np

    from pparm_smc.data.reading import reader
    from pparm_smc.data.reading.sheet import Sheet
    from pparm_smc.data.reading.text import NO_SEPARATOR

    source = make_source(data if is_path(data) else None, **options)
    data = None if is_path(data) else data
    try:
        typed = where if isinstance(where, list | tuple) else [] if where is None else [where]
        wanted = RowFilter(tuple(map(Condition.parse, typed)))
    except ValueError as error:
        raise InputError(f"--where {error}") from error
    if not source.parts and (data is None or reader.is_table(data, source)):
        table = reader.open_table(source, data)
        name, layout = table.name, reader.layout_of(table, source)
        baskets = reader.read_table(table, source, layout, where=wanted)
    else:
        table, layout, baskets = None, "basket", reader.read(source, data, where=wanted)
        name = ", ".join(part.path or "a query" for part in source.parts) or "the data"
    sheet = table if isinstance(table, Sheet) else None
    separator = sheet.file.separator if sheet and sheet.file else None
    counts, lengths = baskets.item_counts(), np.diff(baskets.offsets)
    common = np.argsort(-counts, kind="stable")[:_COMMONEST].tolist()
    first = baskets.take(np.arange(min(_SHOWN, len(baskets))))
    return Inspection(
        name=name,
        layout="parts" if source.parts else layout,
        separator=None if separator == NO_SEPARATOR else separator,
        header_line=sheet.header_row.line if sheet and sheet.header_row else None,
        columns=list(table.item_columns(source).values()) if table and table.header else [],
        records=len(baskets),
        empty_records=int(np.count_nonzero(lengths == 0)),
        items=int(np.count_nonzero(counts)),
        longest_record=int(lengths.max(initial=0)),
        commonest={baskets.names[at]: int(counts[at]) for at in common if counts[at]},
        first_records=list(first),
        first_ids=first.ids,
    )


def _listed(names: list[str]) -> str:
    more = f" and {len(names) - _LINE_ITEMS:,} more" if names[_LINE_ITEMS:] else ""
    return ", ".join(map(list_entry, names[:_LINE_ITEMS])) + more
