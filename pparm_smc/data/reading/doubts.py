"""All doubts about what parsed cells mean. Each stops with its cause and how to settle it.

A check may look at any records, since it changes nothing: the data is read as written, or refused.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from decimal import Decimal
from itertools import islice, pairwise, takewhile

import numpy as np

from pparm_smc.data.baskets import Baskets
from pparm_smc.data.names import EMPTY_MARK, TRUTH, UNKNOWN, clean, shown
from pparm_smc.data.reading.arrow import (
    take,
)
from pparm_smc.data.reading.bins import Bins, ambiguous
from pparm_smc.data.reading.sheet import MOST_TITLE_ROWS, Sheet, names_header
from pparm_smc.data.reading.table import Block, Row, Table, Wanted
from pparm_smc.data.source import BLANK, Layout, Source
from pparm_smc.errors import InputError
from pparm_smc.util.arrays import Integers

NO_VALUE = {"NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null", "\\N"}
NO_VALUE |= {"#REF!", "#VALUE!", "#DIV/0!", "#NAME?"}
NO_ITEM = {*NO_VALUE, "None", "NONE"}  # in a table, None is a common answer
NO_ID = {*NO_ITEM, "none", "na", "Null", "?", "-", ".", "unknown", "Unknown", "UNKNOWN"}
# As pandas saves whole numbers in a column with a gap, and as R saves round ones.
WHOLE_FLOAT = re.compile(r"\??-?((0|[1-9]\d*)\.0|\d([.,]\d{1,4})?e\+(0[5-9]|1[0-4]))")

_CUT_CODE = re.compile(r"\d([.,]\d+)?E\+[12]\d")
_NUMBER = re.compile(r"\??[-+]?\d[-\d.,:/ ]*")
_PRINTED_LIST = re.compile(
    r"""(c\(|[\[{(])\s*['"].*|.*['"][\]}]|[\[{][^\]})]*|[\[{].*,.*[\]}]|\[[\d ]+\]""", re.DOTALL
)
_FOOTER = re.compile(
    r"(?i)((grand |sub)?totals?|sum|summe|gesamt(ergebnis)?)\b:?[ \d.,]*(rows|records)?"
    r"|\(\d+ rows?( affected)?\)|```"
    r"|(sources?|notes?|quelle|stand|total):.*|(exported|generated|printed) (on|at|by|from|\d).*"
)
_BINARY = {"0", "1", "0.0", "1.0", "true", "false", "wahr", "falsch", UNKNOWN}
_NOTES = ("# ", "```")
_SAMPLE = 1000
_FEWEST = 4  # records, from which a pattern may be told

_LAYOUTS = (
    "--layout basket (a transaction a row), --layout table (a header, then a record a row), "
    "--layout onehot (a header, then 0/1 cells) or --id COLUMN --item COLUMN (an item a row)"
)
_ONEHOT_OR_TABLE = (
    "Give --layout onehot (an item for each 1) or --layout table (an item for each value, 0 too)"
)


def only_layout(table: Table, source: Source) -> Layout:
    """The layout that the data must have, where no option says it."""
    if table.layout:
        return table.layout
    if isinstance(table, Sheet) and table.lead is not None:
        by_blanks = table.file and table.file.separator == BLANK
        has_header = table.header_row or _has_numbered_columns(table, source)
        if by_blanks or has_header or _vary_throughout(table.head):
            return "basket"
        if source.split and all(row.size == 1 + table.lead for row in table.head):
            return "basket"
    columns = table.item_columns(source)
    kinds = {table.kinds[at] for at in columns} if table.kinds else set()
    if kinds == {"list"} and len(columns) == 1:
        return "basket"
    if kinds == {"truth"} or (
        {"number"} <= kinds <= {"number", "truth"} and not source.named_columns()
    ):
        return "onehot"  # any other number than 0 or 1 is then refused, by name
    if not source.named_columns() or table.lead is not None:
        raise InputError(f"{table.name}: could have several layouts. Give {_LAYOUTS}")
    if "text" in kinds or "list" in kinds:
        return "table"
    values: set[str] = set()
    for block in table.blocks(Wanted(list(columns))):
        block = block.select(list(columns))
        if not kinds and (np.diff(block.columns)[np.diff(block.rows) == 0] == 0).any():
            raise InputError(f"{table.name}: has lists. Give {_LAYOUTS}")
        if values := _values(block, np.unique(block.codes)[:_SAMPLE], source):
            break
    if values - _BINARY or not (values or kinds):
        return "table"
    if kinds:
        return "onehot"
    raise InputError(f"{table.name}: its cells are 0/1 or true/false. {_ONEHOT_OR_TABLE}")


def check_coded_numbers(
    table: Table, source: Source, block: Block, columns: Collection[int]
) -> None:
    """Columns of numbers are one-hot or a table by their values, so each row must agree."""
    if source.layout or source.bins or not table.kinds:
        return
    if {table.kinds[at] for at in columns} <= {"number", "truth"}:
        texts = [text.lower() for text in block.texts.to_pylist()]
        absent = np.array([text in ("", *source.missing) for text in texts], dtype=bool)
        coded = np.array([text not in _BINARY for text in texts], dtype=bool) & ~absent
        rows = np.setdiff1d(block.rows[~absent[block.codes]], block.rows[coded[block.codes]])
        if len(rows):
            raise InputError(f"{block.place(rows[0])}: has only 0 and 1. {_ONEHOT_OR_TABLE}")


def check_head(sheet: Sheet, source: Source) -> None:
    """Before the records are read: is the header one, and is the first column an item?"""
    if sheet.lead is None:
        _check_header(sheet, source)
        return
    if not source.layout:
        only_layout(sheet, source)  # in a table, a first column that counts up is no surprise
    rows = sheet.head
    if rows and all(re.fullmatch(r".* -1 -2|[\d ]+:\d+:[\d ]+", " ".join(r.cells)) for r in rows):
        raise InputError(f"{sheet.name}: holds SPMF's sequences or utilities, not baskets")
    if header := sheet.header_row:
        names = {*header.cells} - {""}
        recurs = header.cells[0] and any(names.intersection(row.cells) for row in rows)
        if recurs or any(
            row.size > header.size or (sheet.lead and not row.cells[0]) for row in rows
        ):
            raise _heading_or_record(sheet, [header])
    elif _has_numbered_columns(sheet, source):
        raise _heading_or_record(sheet, rows[:1])
    if not sheet.lead and not source.no_id:
        _check_first_column(sheet)


def check_ends(sheet: Sheet, source: Source, layout: Layout, records: Baskets) -> None:
    """Are the first records and the last one really records?"""
    settled = source.skip_rows is not None or (
        not sheet.header_row
        and (source.skip is not None or (source.no_header and layout == "basket"))
    )
    if sheet.head and not settled and (odd := _odd_rows(sheet, source, layout, records)):
        raise _heading_or_record(sheet, sheet.head[:odd])
    last = sheet.last
    if (
        last
        and source.skip_footer is None
        and _FOOTER.fullmatch(label := next(filter(None, last.cells), ""))
    ):
        raise InputError(
            f"{_place(sheet, last)}: {shown(label)} could start a row of totals or a footnote. "
            "Give --skip-footer 1 to pass over it, or --skip-footer 0 to read it"
        )


def is_unusual(value: str) -> bool:
    """Whether an id is worth keeping for `check_ids`."""
    return value in NO_ID or "+" in value or value.endswith(".0")


def check_ids(
    table: Table, source: Source, column: int, unusual: Collection[str], ids: Sequence[str]
) -> None:
    if not source.missing and (marks := sorted(NO_ID.intersection(unusual))):
        raise InputError(
            f"{table.locate(marks[0], [column])}: the id {shown(marks[0])} may stand for nobody, "
            f"and would make one record of all its rows. Give --missing {shown(marks[0])} "
            "--drop-missing-ids to leave them out, or --missing '' if it is an id"
        )
    _check_numbers(table, source, [column], sorted(unusual), set(ids) if unusual else ())


def check_values(
    table: Table,
    source: Source,
    layout: Layout,
    columns: Sequence[int],
    values: Collection[str],
    records: Baskets,
) -> None:
    """`values` are the distinct ones of a table's column, or all items of another layout."""
    if layout == "table" and table.item_columns(source)[columns[0]] in source.bins:
        return
    within = bool(source.split)
    marks = [mark for mark in sorted(NO_VALUE if layout == "table" else NO_ITEM) if mark in values]
    if marks and not source.missing:
        raise InputError(
            f"{table.locate(marks[0], columns, within=within)}: {shown(marks[0])} may stand for "
            f"no value. Give --missing {shown(','.join(marks))} to leave it out, or --missing '' "
            "if it is an item"
        )
    _check_numbers(table, source, columns, list(filter(is_unusual, values)), values)
    sample = list(islice((value for value in values if not value.isdigit()), _SAMPLE))
    if source.split is None and sample:
        _check_lists(table, source, layout, columns, sample, len(values), records)
    tags = [value for value in sample if value[0] in "#%@"]
    by_blanks = isinstance(table, Sheet) and table.file and table.file.separator == BLANK
    if tags and by_blanks and source.skip is None and 2 * len(sample) < len(values) + len(tags):
        raise InputError(
            f"{table.locate(tags[0], columns)}: {shown(tags[0])} could start a comment among "
            "numbers. Start a comment with '# ', or give --skip 0 if it is an item"
        )


def check_decimal_mark(table: Table, source: Source, column: int, bins: Bins) -> None:
    if bins.assumed and bins.has_commas and not source.decimal:
        raise InputError(f"{table.locate(bins.assumed, [column])}: {ambiguous(bins.assumed)}")


def as_whole(text: str) -> str:
    return str(int(Decimal(text.replace(",", "."))))


def _check_numbers(
    table: Table, source: Source, columns: Sequence[int], odd: list[str], values: Collection[str]
) -> None:
    for value in odd if source.floats != "text" else ():
        if _CUT_CODE.fullmatch(value):
            raise InputError(
                f"{table.locate(value, columns, within=bool(source.split))}: {shown(value)} looks "
                "like a code whose digits a spreadsheet has cut off. Format its column as text "
                "and save the file again, or give --floats text to take it as written"
            )
        if WHOLE_FLOAT.fullmatch(value) and (whole := as_whole(value.lstrip(UNKNOWN))) in values:
            raise InputError(
                f"{table.locate(value, columns, within=bool(source.split))}: {shown(value)} is "
                f"also written {shown(whole)}. Give --floats whole if they are the same, or "
                "--floats text if they differ"
            )


def _check_lists(
    table: Table,
    source: Source,
    layout: Layout,
    columns: Sequence[int],
    sample: list[str],
    size: int,
    records: Baskets,
) -> None:
    """Whole baskets in single cells would be mined as items, and give no association."""
    found = {",": list(filter(_PRINTED_LIST.fullmatch, sample))}
    if 8 * len(found[","]) <= len(sample):
        marks = ";|,"
        if layout != "table" and not source.separator and np.diff(records.offsets).max() == 1:
            marks += BLANK
        found = {mark: _packed(sample, mark, layout) for mark in marks}
    for mark, cells in found.items():
        if cells and 8 * len(cells) > min(size, _SAMPLE):
            option = "--separator" if mark == BLANK and table.lead is not None else "--split"
            raise InputError(
                f"{table.locate(cells[0], columns)}: {shown(cells[0])} looks like a list of "
                f"items, or a part of one. Give {option} {'blank' if mark == BLANK else repr(mark)}"
                " to take lists apart, brackets and quotes too, or --split '' if it is one item"
            )


def _packed(values: list[str], mark: str, layout: Layout) -> list[str]:
    """The values with this mark, if mostly what follows the mark also starts some value."""
    lists = {value: [part.strip() for part in value.split(mark)] for value in values}
    firsts = {parts[0] for parts in lists.values()} - {""}
    marked = [value for value in values if mark in value]
    if layout == "table":  # or decimal commas would count
        marked = [value for value in marked if not re.fullmatch(r"-?[\d.]+,\d+", value)]
    fitting = sum(
        not firsts.isdisjoint(lists[value][1:]) or all(map(str.isdigit, lists[value]))
        for value in marked
    )
    return marked if len(marked) > 1 and 2 * fitting >= len(marked) else []


def _has_numbered_columns(sheet: Sheet, source: Source) -> bool:
    """pandas numbers the columns from 0, after the name of its index if that has one."""
    rows = sheet.head
    if len(rows) < 2 or source.skip is not None or source.no_header:
        return False
    if rows[0].cells == rows[1].cells or (sheet.file and sheet.file.separator == BLANK):
        return False
    first, size = rows[0].cells, rows[0].size
    names = first[1:] if size > 2 and not first[0].isdigit() else first
    is_even = 1 < len(first) == size and all(row.size == size for row in rows)
    return is_even and names == [str(at) for at in range(len(names))]


def _check_header(sheet: Sheet, source: Source) -> None:
    header, rows = sheet.header_row, sheet.head
    if not header or source.skip is not None:
        return
    if names_header(source):  # but a title may be the name of one column
        if header.filled == 1 and (rivals := sheet.rivals()):
            raise _two_headers(sheet, header, rivals[0])
        return
    if sheet.titles:
        # One wide row is no header yet, and a comment as wide as the header may be the header.
        notes = [row for row in sheet.titles if row.cells[0].startswith("# ")]
        width = max((len(row.cells) for row in sheet.titles if row not in notes), default=0)
        is_alone = width and all(len(row.cells) <= width for row in rows)
        if is_alone or any(row.filled == header.filled for row in notes):
            raise _two_headers(sheet, sheet.titles[0], header)
    if not rows:
        return
    columns = [
        {
            cell
            for row in rows
            for cell in row.cells[at : at + 1]
            if cell and row.cells != header.cells
        }
        for at in range(len(sheet.header))
    ]
    named = [(name, values) for name, values in zip(sheet.header, columns, strict=True) if name]
    if source.layout == "onehot":
        is_record = all(name.lower() in TRUTH for name, _ in named) and len(named) > 2
    else:
        alike = sum(name in values or _are_numbers([name, *values]) for name, values in named)
        counted = [name for name, _ in named] == [str(at) for at in range(len(named))]  # by pandas
        is_record = 2 * alike >= len(named) and not (counted and sheet.header[0] == "")
    if is_record:
        raise InputError(
            f"{_place(sheet, header)}: the header {shown(' '.join(header.cells))} looks like a "
            f"record. Give --no-header if it is one, or --skip {header.line - 1} if it is not"
        )
    # A title as wide as its table shows by an empty row, and then names that never recur.
    later = {cell for row in rows[1:] for cell in row.cells}
    set_apart = rows[0].line > header.end and 2 * len(_gaps(rows)) < len(rows) - 1
    if set_apart and not any(cell in later or _NUMBER.fullmatch(cell) for cell in rows[0].cells):
        raise _two_headers(sheet, header, rows[0])


def _two_headers(sheet: Sheet, one: Row, other: Row) -> InputError:
    return InputError(
        f"{sheet.name}: the header could be line {one.line} or line {other.line}. "
        f"Give --skip {one.line - 1} or --skip {other.line - 1}"
    )


def _check_first_column(sheet: Sheet) -> None:
    rows = sheet.head
    for body in (rows, rows[1:]):  # the second, for a header above them
        found = [re.fullmatch(r"(\D*)(\d{1,18})\D?", row.cells[0]) for row in body]
        if len(body) <= _FEWEST or not all(found) or all(row.filled == 1 for row in body):
            continue
        numbers = [int(match[2]) for match in found if match]
        if len(set(numbers)) > 1 and numbers == [row.filled - 1 for row in body]:
            cause = "gives the number of items in each row"
        elif all(low < high for low, high in pairwise(numbers)):
            cause = "counts up"
        else:
            continue
        header = f" --skip {body[0].line - 1}" * (body is not rows)
        raise InputError(
            f"{_place(sheet, body[0])}: the first column {cause}. Give --id 1{header} if it is "
            "no item, or --no-id if it is"
        )


def _odd_rows(sheet: Sheet, source: Source, layout: Layout, records: Baskets) -> int:
    """How many of the first records are unlike the rest, as a title or a row of units is."""
    rows, gaps = sheet.head, _gaps(sheet.head)
    if sheet.lead is not None and rows and rows[0].cells[0].startswith(_NOTES):
        return len(list(takewhile(lambda row: row.cells[0].startswith(_NOTES), rows)))
    if len(records) <= _FEWEST:
        return 0
    # Words above numbers: in some cell of a basket, or in all of a table's columns of numbers.
    nothing = {"", UNKNOWN, EMPTY_MARK, *source.missing, *NO_ITEM}
    below = _by_column(sheet, rows[3:], nothing)
    numeric = {at for at, cells in below.items() if cells[1:] and _are_numbers(cells)}
    for odd, row in enumerate(rows[:4]):
        above = [cells for at, cells in _by_column(sheet, [row], nothing).items() if at in numeric]
        if not above or any(map(_are_numbers, above)):
            if odd:
                return odd
            break
    # Items that no other record has. A basket of rare items looks the same, so those must be few.
    first = records.take(np.arange(min(len(records) - _FEWEST, MOST_TITLE_ROWS)))
    counts = records.item_counts()
    odd = int(np.argmin([*_are_lone(first, counts), False]))
    if not odd or layout == "onehot":
        return 0
    # A heading has words, and the one of a table has no number.
    cells = [_are_numbers([cell]) for cell in rows[0].cells if cell not in nothing]
    if all(cells) or (any(cells) and sheet.lead is None):
        return 0
    set_apart = gaps[:1] == [odd] and 4 * len(gaps) < len(rows)
    others = int(_are_lone(records, counts).sum()) - odd
    return odd if set_apart or others <= len(records) / 20 else 0


def _are_lone(records: Baskets, counts: Integers) -> np.ndarray:
    """Which records have items, and none that another record has."""
    lone = []
    for _, bounds, items in records.blocks():
        shared = np.append(0, np.cumsum(counts.take(items) > 1))
        lone.append((np.diff(shared[bounds]) == 0) & (np.diff(bounds) > 0))
    return np.concatenate(lone)


def _by_column(sheet: Sheet, rows: list[Row], nothing: set[str]) -> dict[int, list[str]]:
    """The values of each column. Baskets are one column."""
    columns: dict[int, list[str]] = {}
    for row in rows:
        for at, cell in enumerate(row.cells):
            if cell not in nothing:
                columns.setdefault(at if sheet.lead is None else 0, []).append(cell)
    return columns


def _vary_throughout(rows: list[Row]) -> bool:
    """Whether the rows differ in length so that none of them can be a header."""
    if not rows or any(row.cells == [EMPTY_MARK] and row.size == 1 for row in rows):
        return True
    widths = Counter(len(row.cells) for row in rows)
    usual, share = widths.most_common(1)[0]
    if len(widths) == 1 or (usual > 1 and share >= 0.95 * len(rows)):
        return False
    if len({row.size for row in rows}) == 1 and sum("" in row.cells for row in rows) > 1:
        return False  # gaps between cells keep values in their columns
    occurrences = Counter(cell for row in rows for cell in set(row.cells) if cell)
    for at, row in enumerate(rows[:MOST_TITLE_ROWS]):
        body, width = rows[at + 1 :], len(row.cells)
        recurring = sum(occurrences[cell] > 1 for cell in row.cells)
        # Files that were joined end to end repeat their header, whole and seldom.
        repeats = {occurrences[cell] for cell in row.cells if cell}
        if 2 * recurring >= width and not (len(repeats) == 1 and max(repeats) < len(rows) / 20):
            return True  # neither a title nor a header
        fitting = sum(len(other.cells) <= width <= other.size for other in body)
        numbered = body and all(each.size == width + 1 and each.cells[0].isdigit() for each in body)
        if all(len(title.cells) < width for title in rows[:at]) and (
            (2 * fitting > len(body) and width > 1) or numbered
        ):
            return False
    return True


def _heading_or_record(sheet: Sheet, rows: list[Row]) -> InputError:
    lines = " and ".join(dict.fromkeys(str(row.line) for row in (rows[0], rows[-1])))
    lines = lines.replace("and", "to") if len(rows) > 2 else lines
    if sheet.header_row and rows[0] is not sheet.header_row:
        drop, keep = f"--skip-rows {len(rows)}", "--skip-rows 0"
    else:
        drop, keep = f"--skip {rows[-1].end - 1 if sheet.file else rows[-1].line}", "--skip 0"
    return InputError(
        f"{sheet.name}, {'line' if sheet.file else 'row'}{'s' * (len(rows) > 1)} {lines}: "
        f"{shown(' '.join(rows[0].cells).strip())} could be a heading or a record. "
        f"Give {drop} to pass over it, or {keep} to read it"
    )


def _place(sheet: Sheet, row: Row) -> str:
    return f"{sheet.name}, {'line' if sheet.file else 'row'} {row.line}"


def _gaps(rows: list[Row]) -> list[int]:
    """The rows that have an empty one above them."""
    return [at for at, (above, row) in enumerate(pairwise(rows), 1) if row.line > above.end]


def _are_numbers(cells: Collection[str]) -> bool:
    return all(_NUMBER.fullmatch(cell) for cell in cells if cell)


def _values(block: Block, codes: Integers, source: Source) -> set[str]:
    values = set(map(clean, take(block.texts, codes).to_pylist()))
    return {value.lower() for value in values - {"", *source.missing}}
