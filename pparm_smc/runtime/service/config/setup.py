"""Making a party's folder, and renewing its card."""

import datetime
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import msgspec

from pparm_smc.data.source import STDIN, Source
from pparm_smc.errors import InputError
from pparm_smc.limits import MAX_CARD_DAYS
from pparm_smc.net.grpc.certificates import new_identity
from pparm_smc.net.grpc.identity import Card
from pparm_smc.runtime.service.config.cards import split_address, write_card
from pparm_smc.runtime.service.config.documents import toml_value
from pparm_smc.runtime.service.config.folder import (
    KEY,
    PEERS,
    SETTINGS,
    SETTINGS_FORMAT,
    Settings,
    card_path,
    is_loopback,
    read_settings,
)
from pparm_smc.runtime.service.config.policy import Policy, explanation
from pparm_smc.runtime.service.config.trust import read_key
from pparm_smc.util.files import atomic_write


def create_party(
    path: Path,
    name: str,
    address: str,
    source: Source,
    *,
    bind: str | None,
    policy: Policy,
    days: int,
    check_data: Callable[[], object] = lambda: None,
) -> Card:
    """Write a key, party.toml, the public card and an empty peers/. Nothing is overwritten.

    `check_data` may be slow, so it is the last check before anything is written.
    """
    host, port = split_address(address)
    settings = Settings(
        name=name,
        address=address,
        bind=bind or (address if is_loopback(host) else f"0.0.0.0:{port}"),
        data=_data_table(path, source),
        policy=policy,
    )
    settings.check()
    _check_days(days)
    for file in (path / KEY, path / SETTINGS, card_path(path, name)):
        if os.path.lexists(file):
            raise InputError(
                f"{file}: exists, and is never overwritten. Name another folder, or use "
                "`pparm party renew` for a new card"
            )
    check_data()
    try:
        (path / PEERS).mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be made: {error.strerror}") from error
    card = _issue(path, settings, days)
    # A database's address may hold a password.
    with atomic_write(path / SETTINGS, 0o600 if source.url else 0o666) as stream:
        stream.write(_settings_text(settings).encode())
    return card


def renew_card(path: Path, days: int) -> Card:
    """Write a new card with party.toml's name and address. Where the key is gone, make one."""
    _check_days(days)
    card = _issue(path, read_settings(path), days)
    if (copy := card_path(path / PEERS, card.name)).exists():
        write_card(copy, card)
    return card


def _check_days(days: int) -> None:
    if days not in range(1, MAX_CARD_DAYS + 1):
        raise InputError(f"--days must be from 1 to {MAX_CARD_DAYS:,}, not {days!r}")


def _issue(path: Path, settings: Settings, days: int) -> Card:
    file = path / KEY
    key = read_key(file) if file.exists() else None
    identity = new_identity(datetime.timedelta(days=days), key)
    if key is None:
        try:
            with open(file, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as stream:
                stream.write(identity.key)
        except OSError as error:
            raise InputError(f"{file}: cannot be written: {error.strerror}") from error
    card = Card(settings.name, settings.address, identity.certificate)
    write_card(card_path(path, settings.name), card)
    return card


def _data_table(path: Path, source: Source) -> dict[str, Any]:
    """Data inside the folder gets a relative path, so that the folder can be moved."""
    defaults, options = msgspec.structs.asdict(Source()), msgspec.structs.asdict(source)
    if source.path == STDIN:
        raise InputError("a served party reads its data for each job, so it needs a file, not -")
    if source.path:
        file = Path(source.path).absolute()
        if not file.exists():
            raise InputError(f"{source.path}: does not exist")
        if file.is_relative_to(path.absolute()):
            file = file.relative_to(path.absolute())
        options["path"] = str(file)
    options["parts"] = tuple(_data_table(path, part) for part in source.parts)
    return {key: value for key, value in options.items() if value != defaults[key]}


def _settings_text(settings: Settings) -> str:
    lines = [
        "# A pparm party. `pparm party serve` reads this file and peers/ when it starts.",
        f"format = {SETTINGS_FORMAT}",
        "",
        "# The card holds these two. After a change, run `pparm party renew`.",
        f"name = {toml_value(settings.name)}",
        f"address = {toml_value(settings.address)}  # what the others dial",
        "",
        f"bind = {toml_value(settings.bind)}  # where this party listens",
        "",
        "# The keys of a .toml source, such as layout, id and bins. The path is relative to this",
        "# file. The data is read again whenever its file has changed.",
        "[data]",
        *(f"{key} = {toml_value(value)}" for key, value in settings.data.items()),
        "",
        "# A job runs only if the policy of every party allows it.",
        "[policy]",
    ]
    for rule, value in msgspec.structs.asdict(settings.policy).items():
        lines += [*explanation(rule), f"{rule} = {toml_value(value)}"]
    return "\n".join([*lines, ""])
