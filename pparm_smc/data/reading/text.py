"""A text file as rows of cells. Arrow splits lines, and `csv` reads those whose quotes matter."""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from itertools import groupby, islice
from typing import TypeVar

import numpy as np
import pyarrow as pa

from pparm_smc import limits
from pparm_smc.data.names import UNKNOWN, clean
from pparm_smc.data.reading import files
from pparm_smc.data.reading.arrow import (
    Texts,
    compute,
    encoded,
    flags,
    to_numpy,
    to_texts,
)
from pparm_smc.data.reading.table import Block
from pparm_smc.data.source import BLANK, STDIN, Source
from pparm_smc.errors import InputError
from pparm_smc.util.arrays import Integers, offsets_of

Output = TypeVar("Output")

NO_SEPARATOR = "\0"  # no text has it, so a line is one cell
_SAMPLE_LINES = 1000
_THREADS = 2
_SEPARATOR_LINE = re.compile(r'"?sep=([,;|\t])"?[,;\t]*')  # Excel's
_QUOTED = r'"[^"]*"'
# In a file that opens as SPMF's do, every line that starts with one of #%@ is a comment.
# Elsewhere, #tag is an item.
_SPMF = ("@ITEM=", "@CONVERTED_FROM_")
_COMMENT = re.compile(r"^(?:[#%](?:[ \t]|$)|@ITEM=|@CONVERTED_FROM_).*", re.MULTILINE)
_SPMF_COMMENT = re.compile(r"^(?!#empty\s)[#%@].*", re.MULTILINE)
_SPMF_NAME = re.compile(r"@ITEM=(-?\d+)=(.*)")


class TextFile:
    def __init__(self, source: Source, kind: str, *, headed: bool) -> None:
        self.path, self.source = str(source.path), source
        self.name = files.name_of(self.path)
        self.start = (source.skip or 0) + 1  # the first line that counts
        self.comments: list[str] = []
        self._comment: re.Pattern[str] | None = None
        first = next(self._chunks(), (0, ""))[1].partition("\n")[0]
        declared = _SEPARATOR_LINE.fullmatch(first)
        self.start += bool(declared)
        given = source.separator or (declared and declared[1])
        given = given or {".tsv": "\t", ".tab": "\t"}.get(kind)
        if not headed and (given == BLANK if given else kind in (".dat", ".txt")):
            self._comment = _SPMF_COMMENT if first.startswith(_SPMF) else _COMMENT
        self._signs = {} if given else self._signs_of_separators(kind, headed)
        self._headed, self._rarely_repeats = headed, False
        self._shows: dict[str, list[bool]] = {}  # which of the first lines show each separator
        self.separator: str = given or self._find_separator(kind)

    def blocks(self) -> Iterator[Block]:
        """All rows that are not empty."""
        # Once glibc has freed a chunk this large, it stops handing each block's temporaries back
        # to the system, which would take a fifth of the time. The chunk is never touched.
        np.empty(2**25 - 2**16, dtype=np.uint8)
        start, rest = 0, ""
        for line, text, block in _ahead(self._split, self._chunks()):
            if rest:
                line, text, block = self._split(start, rest + text)
            block, start, rest = self._unquote(block, line, text)
            if not self._headed:
                self._check_separator(block, line, text)
            if len(rest) > limits.MAX_LINE_BYTES:
                raise files.too_long(f"{self.name}, line {start}", "; is a quote never closed?")
            yield block.without_empty_rows()
        if rest:
            raise InputError(f"{self.name}, line {start}: a quote is never closed")

    def line(self, number: int) -> str:
        return next(islice(files.lines(self.path, self.source.encoding), number - 1, None))[1]

    def check_header(self, number: int, *, is_certain: bool) -> None:
        """The records suggested the separator, and the header alone must bear it out."""
        line = re.sub(_QUOTED, "_", self.line(number))
        marks = [mark for mark in self._signs if mark != BLANK and mark in line]
        if marks and (own := max(marks, key=line.count)) != self.separator:
            raise self._unclear([own, self.separator], f", line {number}")
        # With another separator, the title could be the header of nearly the same records.
        for mark, lines in self._shows.items() if number > self.start and not is_certain else ():
            if mark not in (self.separator, *marks) and lines.count(False) <= 1 and mark != BLANK:
                raise self._unclear([self.separator, mark])

    def spmf_names(self) -> dict[str, str]:
        """What the `@ITEM=1=name` lines that have been read make of `1`, and of `?1`."""
        names: dict[str, str] = {}
        for match in filter(None, map(_SPMF_NAME.match, self.comments)):
            code, name = match[1], clean(match[2]) or match[1]
            if names.setdefault(code, name) != name:
                raise InputError(f"{self.name}: @ITEM={code} has two names")
        return names | {UNKNOWN + code: UNKNOWN + name for code, name in names.items()}

    def _chunks(self) -> Iterator[tuple[int, str]]:
        """The text from `start` on. Comments are noted, and left as empty lines."""
        self.comments = []
        for line, text in files.chunks(self.path, self.source.encoding):
            if (above := self.start - line) > 0:
                line, text = self.start, "".join(text.split("\n", above)[above:])
            if self._comment and any(mark in text for mark in "#%@"):
                self.comments += self._comment.findall(text)
                text = self._comment.sub("", text)
            if text:
                yield line, text

    def _split(self, line: int, text: str) -> tuple[int, str, Block]:
        """A row for each line, as if there were no quotes."""
        lines = _lines(text)
        if self.separator == BLANK:
            rows = compute("ascii_split_whitespace", compute("ascii_trim_whitespace", lines))
        else:
            rows = compute("split_pattern", lines, pattern=self.separator)
        codes, texts = self._coded(rows.values, text)
        numbers, offsets = np.arange(line, line + len(lines)), to_numpy(rows.offsets)
        return (
            line,
            text,
            Block(f"{self.name}, line", numbers, offsets.astype(np.int64), codes, texts),
        )

    def _coded(self, cells: Texts, text: str) -> tuple[Integers, Texts]:
        """A shuffled long file has a new id on nearly every line, so hashing gains nothing yet."""
        if self._rarely_repeats and '"' not in text:
            return np.arange(len(cells)), cells
        codes, texts = encoded(cells)
        if self.source.item and len(text) >= files.LARGEST_CHUNK // 2:
            self._rarely_repeats = 4 * len(texts) > len(codes)
        return codes, texts

    def _unquote(self, block: Block, line: int, text: str) -> tuple[Block, int, str]:
        """Also gives the start of a last row whose quote is still open, and its text."""
        if '"' not in text:
            return block, 0, ""
        # Most quotes only wrap a cell. Others hide a separator, a quote or the end of a line.
        texts = _replaced(block.texts, r'^ *"([^"]*)" *$', r"\1")
        opens = flags("starts_with", compute("ascii_ltrim", texts, characters=" "), pattern='"')
        block = replace(block, texts=texts)
        if not opens.any():
            return block, 0, ""
        lines, kept = text.split("\n")[:-1], np.ones(len(block), dtype=bool)
        rows: dict[int, list[str]] = {}
        end, rest = 0, ""

        def feed() -> Iterator[str]:
            nonlocal end
            while end < len(lines):
                end += 1
                yield self._tidy(lines[end - 1]) + "\n"
            raise EOFError

        csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.MAX_LINE_BYTES))
        delimiter = "\x1e" if self.separator == NO_SEPARATOR else self.separator
        reader = csv.reader(feed(), delimiter=delimiter, skipinitialspace=True, strict=True)
        for start in np.unique(block.rows[opens.take(block.codes)]).tolist():
            if start < end:
                continue
            end = start
            try:
                rows[line + start] = next(reader)
            except EOFError:
                rest, unfinished = "\n".join([*lines[start:], ""]), line + start
            except csv.Error as error:
                raise self._misquoted(line + start, lines[start]) from error
            kept[start:end] = False
        block = _interleaved(block.take(np.flatnonzero(kept)), rows)
        return block, unfinished if rest else 0, rest

    def _tidy(self, line: str) -> str:
        """`csv` takes no blank after a closing quote, and no tab for a space."""
        if self.separator == BLANK:
            return re.sub(f"({_QUOTED})|\t", lambda match: match[1] or " ", line).strip(" ")
        if '" ' not in line:
            return line
        mark = re.escape(self.separator)
        return re.sub(rf'(?<![^{mark}]) *("(?:[^"]|"")*+") *(?![^{mark}])', r"\1", line)

    def _misquoted(self, number: int, line: str) -> InputError:
        is_list = line.lstrip().startswith(("[", "{"))
        return InputError(
            f"{self.name}, line {number}: a cell starts with a quote and does not end with one. "
            + ("For printed lists, give --split ','" if is_list else "Double a cell's own quotes")
        )

    def _signs_of_separators(self, kind: str, headed: bool) -> dict[str, str]:
        """What shows each separator in a line whose quoted cells are `_`. Earlier ones win."""
        if kind in (".dat", ".txt") and not headed:
            return {"\t": r"\t", BLANK: r"\S +\S"} if kind == ".txt" else {}
        cell = r"(_|\d+)" if self.path == STDIN else "_"
        blanks = r"\S +\S" if kind in (".dat", ".txt") else rf"^ *{cell}( +{cell})+ *$"
        signs = {"\t": r"\t", ";": ";", ",": ",", "|": r"\|", BLANK: blanks}
        if not headed and not self.source.id:  # the line is then one list
            signs.pop(self.source.split or "", None)
        return signs

    def _find_separator(self, kind: str) -> str:
        by_blanks = kind in (".dat", ".txt")
        for _, text in self._chunks():  # baskets may start with many rows of one cell
            sample = re.sub(_QUOTED, "_", text).split("\n", _SAMPLE_LINES)[:-1]
            sample = list(filter(str.strip, sample))
            shows = {
                mark: [bool(found) for found in map(re.compile(sign).search, sample)]
                for mark, sign in self._signs.items()
            }
            self._shows = shows = {mark: lines for mark, lines in shows.items() if any(lines)}
            if by_blanks and not self._headed:
                for mark in ",;":
                    if sum(mark in line for line in sample) > len(sample) / 4:
                        raise self._unclear([mark, BLANK])
            if shows:
                return (_of_columns if self._headed else self._of_baskets)(shows, sample)
            if sample and (self._headed or not self._signs):
                break
        return BLANK if by_blanks and not self._headed else NO_SEPARATOR

    def _of_baskets(self, shows: dict[str, list[bool]], sample: list[str]) -> str:
        lines = zip(*shows.values(), strict=True)
        firsts = Counter(list(shows)[line.index(True)] for line in lines if any(line))
        best = firsts.most_common(1)[0][0]
        rivals = [mark for mark in shows if 5 * sum(shows[mark]) > sum(shows[best])]
        is_padded = len({line.count(best) for line in sample}) == 1 and any(
            line.endswith(best) for line in sample
        )
        if len(rivals) > 1 and not is_padded:
            raise self._unclear(rivals)
        return best

    def _check_separator(self, block: Block, line: int, text: str) -> None:
        """Without a header, each line must by itself give the separator that the file is cut by."""
        others = [mark for mark in self._signs if mark != self.separator and mark in text]
        if not others:
            return
        lines = _replaced(_lines(text), _QUOTED, "_")
        undecided = np.zeros(len(lines), dtype=bool)
        undecided[block.lines - line] = True
        for mark, sign in self._signs.items():
            if mark == self.separator or mark in others:
                shown = undecided & flags("match_substring_regex", lines, pattern=sign)
                if mark != self.separator and shown.any():
                    where = f", line {line + np.argmax(shown)}"
                    raise self._unclear([self.separator, mark], where)
                undecided &= ~shown

    def _unclear(self, marks: list[str], where: str = "") -> InputError:
        names = {"\t": "tab", BLANK: "blank", NO_SEPARATOR: "','"}
        options = " or ".join(f"--separator {names.get(mark, repr(mark))}" for mark in marks)
        return InputError(
            f"{self.name}{where}: it is unclear what separates the cells. Give {options}"
        )


def _of_columns(shows: dict[str, list[bool]], sample: list[str]) -> str:
    """It is in every line from the header on. Decimal commas start a line later."""
    runs = {
        mark: max(len(list(run)) for shown, run in groupby(lines) if shown)
        for mark, lines in shows.items()
    }
    if any(2 * run >= len(sample) for mark, run in runs.items() if mark != BLANK):
        runs.pop(BLANK, None)
    return max(runs, key=runs.__getitem__)


def _lines(text: str) -> Texts:
    return compute("split_pattern", to_texts([text]), pattern="\n").values[:-1]


def _replaced(texts: Texts, pattern: str, replacement: str) -> Texts:
    return compute("replace_substring_regex", texts, pattern=pattern, replacement=replacement)


def _interleaved(block: Block, rows: dict[int, list[str]]) -> Block:
    """With further rows, each put at its line."""
    more = Block.of(block.where, list(rows), list(rows.values()))
    lines = np.concatenate([block.lines, more.lines])
    offsets = offsets_of(np.concatenate([block.lengths, more.lengths]))
    codes = np.concatenate([block.codes, more.codes + len(block.texts)])
    texts = pa.concat_arrays([block.texts, more.texts])
    return Block(block.where, lines, offsets, codes, texts).take(np.argsort(lines))


def _ahead(
    work: Callable[[int, str], Output], chunks: Iterable[tuple[int, str]]
) -> Iterator[Output]:
    """Arrow lets go of the interpreter's lock, so the next chunks are split meanwhile."""
    with ThreadPoolExecutor(_THREADS) as pool:
        started: deque[Future[Output]] = deque()
        for chunk in chunks:
            if len(chunk[1]) < files.LARGEST_CHUNK and not started:
                yield work(*chunk)
                continue
            started.append(pool.submit(work, *chunk))
            if len(started) > _THREADS:
                yield started.popleft().result()
        yield from (future.result() for future in started)
