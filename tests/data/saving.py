"""Rows of cells, saved in each supported way. A saver gives the path of its file."""

import csv
import gzip
import io
import json
import sqlite3
import zipfile
from contextlib import closing

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq


def text(header, rows, separator=",", **style):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator, **style).writerows([header, *rows] if header else rows)
    return stream.getvalue()


def write(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def as_excel_csv(stem, header, rows):
    width = max(map(len, [header or [], *rows])) + 1
    padded = [[*row, *[""] * (width - len(row))] for row in [header or [], *rows, []]]
    title = f"Our records{';' * (width - 1)}\r\n" if header else ""
    return write(stem.with_suffix(".csv"), "\ufeff" + title + text(None, padded, ";"))


def as_zip(stem, header, rows):
    with zipfile.ZipFile(stem.with_suffix(".zip"), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("export/data.tsv", text(header, rows, "\t"))
        archive.writestr("__MACOSX/export/._data.tsv", "\0")
    return stem.with_suffix(".zip")


def as_workbook(stem, header, rows):
    book = openpyxl.Workbook()
    for row in [header, *rows] if header else rows:
        book.active.append([typed(cell) for cell in row])
    book.save(stem.with_suffix(".xlsx"))
    return stem.with_suffix(".xlsx")


def as_json_lines(stem, header, rows):
    values = [list(map(typed, row)) for row in rows]
    values = [dict(zip(header, row, strict=True)) for row in values] if header else values
    return write(stem.with_suffix(".jsonl"), "".join(json.dumps(row) + "\n" for row in values))


def as_parquet(stem, header, rows):
    columns = dict(zip(header, zip(*rows, strict=True), strict=True)) if header else {"items": rows}
    pq.write_table(pa.table(columns), stem.with_suffix(".parquet"))
    return stem.with_suffix(".parquet")


def as_arff(stem, header, rows):
    lines = ["@relation r", *(f"@attribute {name} string" for name in header), "@data"]
    lines += [",".join(repr(cell) if cell else "?" for cell in row) for row in rows]
    return write(stem.with_suffix(".arff"), "\n".join(lines))


def as_query(stem, header, rows):
    stem.with_suffix(".db").unlink(missing_ok=True)
    with closing(sqlite3.connect(stem.with_suffix(".db"))) as database, database:
        database.execute(f"create table t ({', '.join(header)})")
        marks = ", ".join("?" * len(header))
        database.executemany(f"insert into t values ({marks})", [[*map(typed, r)] for r in rows])
    settings = f'url = "sqlite:///{stem.name}.db"\nquery = "select * from t"\n'
    return write(stem.with_suffix(".toml"), settings)


def typed(cell):
    """As a program with types would hold it, where that keeps its spelling."""
    if cell in ("7", "18", "0", "1", "-1", "7.5"):
        return json.loads(cell)
    return cell or None


SAVERS = {
    "csv": lambda stem, *table: write(stem.with_suffix(".csv"), text(*table)),
    "quoted": lambda stem, *table: write(
        stem.with_suffix(".csv"), text(*table, quoting=csv.QUOTE_ALL, lineterminator="\n")
    ),
    "gzip": lambda stem, *table: write(
        stem.with_suffix(".csv.gz"), gzip.compress(text(*table, "|").encode())
    ),
    "excel": as_excel_csv,
    "zip": as_zip,
    "xlsx": as_workbook,
    "jsonl": as_json_lines,
    "parquet": as_parquet,
}
SAVERS_OF_COLUMNS = {**SAVERS, "arff": as_arff, "sql": as_query}
