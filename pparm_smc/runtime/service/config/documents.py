"""The files of a party's folder. Each states its format, so that a later release can open it."""

import hashlib
import os
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from pparm_smc.errors import InputError
from pparm_smc.util.files import read_bytes

Document = TypeVar("Document")


class NewerFormatError(ValueError):
    """The file is sound, but a later release wrote it."""


def read_toml(path: Path, newest: int) -> dict[str, Any]:
    """A file of any format up to `newest`."""
    content = read_bytes(path)
    try:
        table = tomllib.loads(content.decode("utf-8-sig"))
        check_format(table.get("format"), newest)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from error
    return table


def checked(path: Path, table: dict[str, Any], kind: type[Document]) -> Document:
    try:
        return msgspec.convert(table, kind)
    except msgspec.ValidationError as error:
        raise InputError(f"{path}: {str(error).replace('$.', '')}") from error


def flush_folder(path: Path) -> None:
    """Until then, a power cut can take back a file that was made or replaced in it."""
    try:
        folder = os.open(path, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from error


def check_format(stated: object, newest: int) -> None:
    if isinstance(stated, int) and stated > newest:
        raise NewerFormatError(f"has format {stated}, which needs a newer pparm-smc")
    if stated not in range(1, newest + 1):
        raise ValueError(f"does not state format = {newest}")


def digest_of(value: object) -> str:
    return hashlib.sha256(msgspec.json.encode(value, order="sorted")).hexdigest()


def toml_value(value: Any) -> str:
    """TOML writes strings, numbers and booleans as JSON does."""
    if isinstance(value, Mapping):
        pairs = (f"{toml_value(key)} = {toml_value(each)}" for key, each in value.items())
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(toml_value, value))}]"
    return msgspec.json.encode(value).decode()
