"""Catalogs, labels and taxonomies, in text files."""

import re
from collections.abc import Iterator
from statistics import mode

from pparm_smc.data.names import check_distinct, check_name, clean, shown
from pparm_smc.data.reading import files
from pparm_smc.errors import InputError

_INDEXED_HEADER = re.compile(r'("")?[,;\t]("[^"]*"|[^,;\t]+)')  # of one column from pandas or R
_INDEX_CELL = re.compile(r'^"?\d+"?[,;\t]')
_QUOTED = re.compile(r'"((?:[^"]|"")*)"')
# A separator that is not in a bin such as [18,65), a row of numbers, or a piece of JSON.
_SEVERAL = re.compile(r'[;\t|]|,(?![-\w.]+\)$)|^\d+( \d+)+$|^[\[{]("|$)|^[\]}]$')


def read_catalog(path: str, encoding: str) -> list[str]:
    """Item names, one a line, in quotes or not: sorted, distinct and clean."""
    if (kind := files.content_type(path)) in (".xlsx", ".parquet", ".json", ".jsonl", ".arff"):
        raise InputError(f"{path}: a catalog is text with one item a line, not {kind}")
    names: set[str] = set()
    indexed, rows, doubtful, example = False, 0, 0, ""
    for line, text in files.lines(path, encoding):
        if line == 1 and (indexed := bool(_INDEXED_HEADER.fullmatch(text))):
            continue
        # A spreadsheet pads its rows with separators.
        name = clean((_INDEX_CELL.sub("", text) if indexed else text).strip().rstrip(",;"))
        if quoted := _QUOTED.fullmatch(name):
            name = clean(quoted[1].replace('""', '"'))
        elif _SEVERAL.search(name):
            doubtful, example = doubtful + 1, example or f"line {line}: {shown(name)}"
        try:
            check_name(name)
        except InputError as error:
            raise type(error)(f"{path}, line {line}: {error}") from None
        rows += bool(name)
        names.add(name)
        check_distinct(len(names) - 1, path)
    if 2 * doubtful > rows:
        raise InputError(
            f"{path}, {example} has a second column, and a --catalog has one item a line. Keep "
            "only the column of items or, if such a line is one name, put it in double quotes"
        )
    if not rows:
        raise InputError(f"{path}: the catalog names no item")
    return sorted(names - {""})


def read_labels(path: str, encoding: str) -> dict[str, str]:
    """Items, their labels, and any further columns. A header labels an item that nobody has."""
    labels: dict[str, str] = {}
    for line, (item, label, *_) in _named_pairs(path, encoding):
        if labels.setdefault(item, label) != label:
            raise InputError(f"{path}, line {line}: {shown(item)} has two labels")
    if not labels:
        raise InputError(f"{path}: has no row of an item and its label")
    return labels


def read_taxonomy(path: str, encoding: str) -> list[tuple[str, str]]:
    """Items and their parents. A header gives a parent to an item that nobody has."""
    links = []
    for line, (item, parent, *more) in _named_pairs(path, encoding):
        if more:
            raise InputError(
                f"{path}, line {line}: has a third column, and a --taxonomy has an item and its "
                "parent. Give each parent a row of its own, with the level above it"
            )
        links.append((item, parent))
    if not links:
        raise InputError(f"{path}: has no row of an item and its parent")
    return links


def _named_pairs(path: str, encoding: str) -> Iterator[tuple[int, list[str]]]:
    """The line and the cells of each row whose first two cells are filled."""
    from pparm_smc.data.reading.rows import open_workbook
    from pparm_smc.data.reading.text import TextFile
    from pparm_smc.data.source import Source

    source, kind = Source(path=path, encoding=encoding), files.content_type(path)
    is_text = kind != ".xlsx"
    sheet = TextFile(source, kind, headed=True).blocks if is_text else open_workbook(source).rows
    rows = [block.row(at) for block in sheet() for at in range(len(block))]
    rows = [row for row in rows if row.filled > 1 or row.cells[:1] == [""]]
    indexed = bool(rows) and rows[0].cells[0] == ""
    usual = mode(row.size for row in rows) if rows else 0
    for row in rows:
        if is_text and len(row.cells) > usual:
            raise InputError(
                f"{path}, line {row.line}: has more cells than the other rows; put a name that "
                "holds the separator in quotes"
            )
        if all([*row.cells[indexed:], "", ""][:2]):
            yield row.line, row.cells[indexed:]
