"""Catalogs and labels, from files or from Python. The readers load only where there is one."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

PathLike = str | os.PathLike[str]


def load_catalog(catalog: PathLike | Iterable[object] | None, encoding: str) -> list[str] | None:
    if catalog is None:
        return None
    from pparm_smc.data.names import clean
    from pparm_smc.data.reading.reader import read_catalog

    if isinstance(catalog, str | os.PathLike):
        return read_catalog(catalog, encoding)
    return [name for name in map(clean, catalog) if name]


def load_labels(labels: PathLike | Mapping[Any, Any] | None, encoding: str) -> dict[str, str]:
    if labels is None:
        return {}
    from pparm_smc.data.names import clean
    from pparm_smc.data.reading.reader import read_labels

    if isinstance(labels, str | os.PathLike):
        return read_labels(labels, encoding)
    return {clean(item): clean(label) for item, label in labels.items()}
