"""A file, a gzip, the one file in a zip or standard input, as bytes and as lines of text."""

import gzip
import io
import sys
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import IO, Any

from pparm_smc import limits
from pparm_smc.data.source import STDIN, file_type, is_gzip
from pparm_smc.errors import InputError, LimitError

FIRST_CHUNK, LARGEST_CHUNK = 2**16, 2**21  # characters. A look at the first rows stays cheap


def name_of(path: str) -> str:
    return "standard input" if path == STDIN else path


def content_type(path: str) -> str:
    """The extension of the file, or of the one in a zip."""
    if file_type(path) != ".zip":
        return file_type(path)
    with opened(path) as stream:
        return file_type(stream.name)


@contextmanager
def opened(path: str) -> Iterator[IO[bytes]]:
    name = name_of(path)
    if path != STDIN and Path(path).exists() and not Path(path).is_file():
        raise InputError(f"{name}: is not a regular file. Give - to read standard input")
    try:
        with ExitStack() as stack:
            stream: Any = (
                io.BytesIO(_all_of(sys.stdin))
                if path == STDIN
                else stack.enter_context(Path(path).open("rb"))
            )
            if is_gzip(path):
                stream = gzip.GzipFile(fileobj=stream)
            if file_type(path) == ".zip":
                stream = stack.enter_context(_only_file(path, zipfile.ZipFile(stream)))
            yield stream
    except (gzip.BadGzipFile, zipfile.BadZipFile, EOFError, zlib.error) as error:
        kind = "gzip" if is_gzip(path) else "zip"
        raise InputError(f"{name}: is not a whole {kind} file: {error}") from error
    except OSError as error:
        raise InputError(f"{name}: cannot be read: {error.strerror or error}") from error


def check_expansion(path: str, size: int) -> None:
    if size <= limits.EXPANSION_ALLOWANCE or path == STDIN:
        return
    if size > limits.MAX_EXPANSION * Path(path).stat().st_size:
        raise LimitError(
            f"{path}: expands more than {limits.MAX_EXPANSION} times; if that is meant, unpack it "
            "or save it as CSV"
        )


def chunks(path: str, encoding: str) -> Iterator[tuple[int, str]]:
    """Runs of whole lines, each ending in a line feed, with the number of the first."""
    line, size = 1, FIRST_CHUNK
    with opened(path) as stream, io.TextIOWrapper(stream, encoding, "surrogateescape") as file:
        try:
            while text := file.read(size):
                start = text.rfind("\n") + 1
                text += file.readline(limits.MAX_LINE_BYTES + 1)
                check_expansion(path, stream.tell())
                if len(text) - start > limits.MAX_LINE_BYTES + 1:
                    line += text.count("\n", 0, start)
                    raise too_long(f"{name_of(path)}, line {line}")
                if (nul := text.find("\0")) >= 0:
                    raise UnicodeEncodeError(encoding, text, nul, nul + 1, "NUL")
                if not text.isascii():
                    text.encode()  # fails at the first byte that was not decoded
                # Files that were joined end to end have byte-order marks in the middle too.
                yield line, text.replace("\ufeff", "") + "\n" * (text[-1] != "\n")
                line, size = line + text.count("\n"), min(4 * size, LARGEST_CHUNK)
        except UnicodeError as error:
            if isinstance(error, UnicodeEncodeError):
                line += error.object.count("\n", 0, error.start)
            cause = ", as it has a NUL character" * (getattr(error, "reason", "") == "NUL")
            raise InputError(
                f"{name_of(path)}, line {line}: is not {encoding} text{cause}. Name the file's "
                "encoding with --encoding, such as cp1252 (CSV from Excel on Windows) or utf-16 "
                "(its Unicode Text)"
            ) from error


def lines(path: str, encoding: str) -> Iterator[tuple[int, str]]:
    for first, text in chunks(path, encoding):
        yield from enumerate(text.split("\n")[:-1], first)


def too_long(place: str, hint: str = "") -> LimitError:
    return LimitError(f"{place}: is longer than {limits.MAX_LINE_BYTES:,} characters{hint}")


@cache
def _all_of(stream: Any) -> bytes:
    """Kept, since data is read more than once and a pipe cannot be."""
    if stream is None or stream.isatty():
        raise InputError("- reads standard input, and nothing is piped to it")
    return bytes(stream.buffer.read())


def _only_file(path: str, archive: zipfile.ZipFile) -> IO[bytes]:
    files = [
        each
        for each in archive.infolist()
        if not each.is_dir() and not Path(each.filename).name.startswith(".")  # as macOS adds
    ]
    if len(files) != 1:
        raise InputError(f"{path}: holds {len(files)} files. Unpack it, and name the one to read")
    check_expansion(path, files[0].file_size)
    try:
        return archive.open(files[0].filename)
    except (RuntimeError, NotImplementedError) as error:
        raise InputError(f"{path}: cannot be unpacked here: {error}. Unpack it first") from error
