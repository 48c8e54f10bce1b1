"""Catalogs, taxonomies and labels, from files or from Python. Readers load only when needed."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from pparm_smc.errors import InputError

PathLike = str | os.PathLike[str]


def with_lists(options: Mapping[str, Any], encoding: str) -> dict[str, Any]:
    """A job's options, with the contents of its catalog and taxonomy in place of their paths."""
    return {
        **options,
        "catalog": load_catalog(options.get("catalog"), encoding),
        "taxonomy": _load_taxonomy(options.get("taxonomy"), encoding),
    }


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


def _load_taxonomy(taxonomy: Any, encoding: str) -> list[tuple[str, str]] | None:
    """From a path, a mapping from items to a parent or a list of them, or pairs."""
    if taxonomy is None:
        return None
    from pparm_smc.data.names import clean
    from pparm_smc.data.reading.lists import read_taxonomy

    if isinstance(taxonomy, str | os.PathLike):
        return read_taxonomy(os.fspath(taxonomy), encoding)
    if isinstance(taxonomy, Mapping):
        taxonomy = taxonomy.items()
    elif hasattr(taxonomy, "itertuples"):
        taxonomy = taxonomy.itertuples(index=False)
    rows: list[Any] = list(taxonomy) if isinstance(taxonomy, Iterable) else [None]
    if not all(isinstance(row, list | tuple) and len(row) == 2 for row in rows):
        raise InputError(
            "a taxonomy is a path, a mapping from items to parents, or a list of pairs"
        )
    links = (
        (clean(item), clean(parent))
        for item, parents in rows
        for parent in (parents if isinstance(parents, list | tuple | set) else [parents])
    )
    return [link for link in links if all(link)]


def load_labels(labels: PathLike | Mapping[Any, Any] | None, encoding: str) -> dict[str, str]:
    if labels is None:
        return {}
    from pparm_smc.data.names import clean
    from pparm_smc.data.reading.lists import read_labels

    if isinstance(labels, str | os.PathLike):
        return read_labels(os.fspath(labels), encoding)
    return {clean(item): clean(label) for item, label in labels.items()}
