"""Catalogs and labels, from files or from Python. The readers load only where there is one."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from pparm_smc.errors import InputError

PathLike = str | os.PathLike[str]


def load_catalog(catalog: PathLike | Iterable[object] | None, encoding: str) -> list[str] | None:
    if catalog is None:
        return None
    from pparm_smc.data.names import clean
    from pparm_smc.data.reading.lists import read_catalog

    if isinstance(catalog, str | os.PathLike):
        return read_catalog(os.fspath(catalog), encoding)
    is_flat = isinstance(catalog, Iterable) and getattr(catalog, "ndim", 1) == 1
    items = list(catalog) if is_flat else [[]]
    if any(isinstance(item, Iterable) and not isinstance(item, str | bytes) for item in items):
        raise InputError("a catalog is a path, or a flat list of items")
    return [name for name in map(clean, items) if name]


def load_labels(labels: PathLike | Mapping[Any, Any] | None, encoding: str) -> dict[str, str]:
    if labels is None:
        return {}
    from pparm_smc.data.names import clean
    from pparm_smc.data.reading.lists import read_labels

    if isinstance(labels, str | os.PathLike):
        return read_labels(os.fspath(labels), encoding)
    return {clean(item): clean(label) for item, label in labels.items()}
