import pytest

from pparm_smc.data import baskets
from pparm_smc.data.reading import files
from pparm_smc.data.reading.reader import read
from pparm_smc.data.source import make_source
from pparm_smc.util import arrays

# Options that take every cell as it stands, and so settle all doubts about baskets.
AS_WRITTEN = {
    "skip": 0,
    "skip_footer": 0,
    "no_id": True,
    "missing": "",
    "split": "",
    "floats": "text",
}


@pytest.fixture
def save(tmp_path):
    """Write text or bytes exactly, and give the source of that file."""

    def save(content, name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return make_source(path, **options)

    return save


@pytest.fixture
def rows(save):
    """The baskets in a file with this content, as sorted lists."""
    return lambda *args, **options: list(read(save(*args, **options)))


@pytest.fixture
def tiny_blocks(monkeypatch):
    """Make small inputs cross many block boundaries."""
    monkeypatch.setattr(files, "FIRST_CHUNK", 6)
    monkeypatch.setattr(files, "LARGEST_CHUNK", 24)
    monkeypatch.setattr(baskets, "BLOCK_ITEMS", 4)
    monkeypatch.setattr(arrays, "BLOCK_ITEMS", 4)
