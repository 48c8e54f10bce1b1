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

FORMAT = 1

Document = TypeVar("Document")


def read_document(path: Path, kind: type[Document]) -> Document:
    """Read a `.json` file as JSON, and any other as TOML."""
    content = read_bytes(path)
    try:
        text = content.decode("utf-8-sig")
        table = (
            msgspec.json.decode(text, type=dict) if path.suffix == ".json" else tomllib.loads(text)
        )
        check_format(table.pop("format", None))
        return msgspec.convert(table, kind)
    except (ValueError, RecursionError, msgspec.DecodeError) as error:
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


def check_format(stated: object) -> None:
    if isinstance(stated, int) and stated > FORMAT:
        raise ValueError(f"has format {stated}, which needs a newer pparm-smc")
    if stated != FORMAT:
        raise ValueError(f"does not state format = {FORMAT}")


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
