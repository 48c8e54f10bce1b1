import datetime
import shutil
import tomllib
from contextlib import closing
from pathlib import Path

import pytest
from cryptography import x509

from tests.command import pparm
from tests.served.sites import Sites, free_address

FORMAT1 = Path(__file__).parent / "format1"
NAMES = ["north", "south", "west"]
# `pparm party check` warns 30 days before a card expires.
_RENEW_WITHIN = datetime.timedelta(days=31)


@pytest.fixture
def old_sites(tmp_path):
    """Copies of the party folders of format 1, on free addresses and not yet serving."""
    root = shutil.copytree(FORMAT1 / "parties", tmp_path / "parties")
    cards = [tomllib.loads((root / name / f"{name}.card").read_text()) for name in NAMES]
    addresses = {card["address"]: free_address() for card in cards}
    for file in [*root.glob("*/party.toml"), *root.rglob("*.card")]:
        text = file.read_text()
        for old, new in addresses.items():
            text = text.replace(f'"{old}"', f'"{new}"')
        file.write_text(text)
    for name in NAMES:
        (root / name / "party.key").chmod(0o600)  # git does not keep this mode
    with closing(Sites(root)) as sites:
        if not all(map(_is_current, cards)):
            renew_cards(sites)
        yield sites


def renew_cards(sites):
    for name in NAMES:
        pparm("party", "renew", sites[name])
    sites.swap_cards()


def _is_current(card):
    certificate = x509.load_pem_x509_certificate(card["certificate"].encode())
    now = datetime.datetime.now(datetime.UTC)
    return certificate.not_valid_before_utc < now < certificate.not_valid_after_utc - _RENEW_WITHIN
