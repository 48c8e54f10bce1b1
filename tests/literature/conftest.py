import pytest

from pparm_smc import limits
from tests.literature.support import TOY_KEY_BITS


@pytest.fixture(autouse=True)
def toy_keys(monkeypatch):
    """Parties in this process may use keys that are far too short, and thirty times faster."""
    sizes = [TOY_KEY_BITS, *limits.KEY_BITS]
    monkeypatch.setattr(limits, "KEY_BITS", sizes)
