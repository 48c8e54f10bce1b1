"""A text file, or its gzip, as blocks of whole lines in UTF-8."""

import codecs
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import numpy as np

from pparm_smc import limits
from pparm_smc.data.source import is_gzip
from pparm_smc.errors import InputError, LimitError

BLOCK_BYTES = 2**18


def text_blocks(path: str, encoding: str) -> Iterator[tuple[int, bytes]]:
    """Yield the number of a block's first line, and the block. Every line ends in a line feed."""
    # Once glibc has freed a chunk this large, it stops handing each block's temporaries back to
    # the system, which would take a fifth of the time. The chunk is never touched.
    np.empty(2**24, dtype=np.uint8)
    line, rest = 1, b""
    try:
        for chunk in _decoded(path, encoding):
            if b"\0" in chunk:
                line += chunk.count(b"\n", 0, chunk.index(b"\0"))
                raise _not_text(path, line, encoding)
            check_line_length(len(rest) + len(chunk.partition(b"\n")[0]), f"{path}, line {line}")
            end = chunk.rfind(b"\n") + 1
            if end:
                block, rest = rest + chunk[:end], chunk[end:]
                yield line, block
                line += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
            else:
                rest += chunk
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(encoding, errors="replace")
        raise _not_text(path, line + len(f"{before}.".splitlines()) - 1, encoding) from error
    except UnicodeError as error:
        raise _not_text(path, line, encoding) from error
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path}: is not a whole gzip file: {error}") from error
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from error
    if rest:
        yield line, rest + b"\n"


def check_line_length(size: int, place: str, hint: str = "") -> None:
    if size > limits.MAX_LINE_BYTES:
        raise LimitError(f"{place}: is longer than {limits.MAX_LINE_BYTES:,} bytes{hint}")


def habits(path: str, encoding: str) -> tuple[str, str]:
    """The file's byte-order mark, if it has one that the encoding does not imply, and line end."""
    with (gzip.open if is_gzip(path) else open)(path, "rt", encoding=encoding, newline="") as file:
        line = file.readline()
    mark = "\ufeff" if line.startswith("\ufeff") else ""
    return mark, "\r\n" if line.endswith("\r\n") else "\n"


def _decoded(path: str, encoding: str) -> Iterator[bytes]:
    if Path(path).exists() and not Path(path).is_file():
        raise InputError(f"{path}: is not a regular file. Save what a pipe gives to a file first")
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(encoding)(), translate=True)
    takes_any_bytes = codecs.lookup(encoding).name.startswith(("cp125", "iso8859"))
    with Path(path).open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if is_gzip(path) else file
        while data := stream.read(BLOCK_BYTES):
            if stream.tell() > max(limits.GZIP_ALLOWANCE, limits.MAX_GZIP_RATIO * file.tell()):
                raise LimitError(
                    f"{path}: expands more than {limits.MAX_GZIP_RATIO} times; "
                    "if that is meant, unpack it first"
                )
            if takes_any_bytes and not data.isascii():
                _refuse_utf8(path, data, encoding)
                takes_any_bytes = False
            # Files that were joined end to end have byte-order marks in the middle too.
            yield decoder.decode(data).replace("\ufeff", "").encode()
        yield decoder.decode(b"", final=True).encode()


def _refuse_utf8(path: str, data: bytes, encoding: str) -> None:
    """One --encoding serves all files of a job, and would garble the names in this one."""
    with suppress(UnicodeError):
        if not codecs.getincrementaldecoder("utf-8")().decode(data).isascii():
            raise InputError(
                f"{path}: is utf-8 text, not {encoding}. Where files differ, drop --encoding and "
                f'give each {encoding} file a .toml source with encoding = "{encoding}"'
            )


def _not_text(path: str, line: int, encoding: str) -> InputError:
    return InputError(
        f"{path}, line {line}: is not {encoding} text. Name the file's encoding with --encoding, "
        "such as cp1252 (CSV from Excel on Windows) or utf-16 (its Unicode Text)"
    )
