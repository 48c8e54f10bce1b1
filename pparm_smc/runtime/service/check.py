"""Looking over a party's folder, its data and its peers, and saying what is wrong in words."""

import datetime
import errno
import socket
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from pparm_smc.errors import InputError, PeerError, PparmError
from pparm_smc.job.registry import PROTOCOLS
from pparm_smc.net.grpc.identity import Card
from pparm_smc.runtime.service.config.cards import split_address, spoken_fingerprint
from pparm_smc.runtime.service.config.folder import SETTINGS, Folder
from pparm_smc.runtime.service.config.trust import check_dates, expiry
from pparm_smc.runtime.service.probe import describe, own_card
from pparm_smc.runtime.service.proposal import roster_difference, version_difference
from pparm_smc.runtime.service.state.audit import last_start, verify
from pparm_smc.runtime.service.state.data import Data
from pparm_smc.runtime.service.state.ledger import Ledger

_NOTICE_OF_EXPIRY = datetime.timedelta(days=30)


class Finding(NamedTuple):
    """A problem keeps jobs from running; a warning does not, or not yet."""

    level: Literal["ok", "warning", "problem"]
    subject: str
    text: str


class _WarningError(PparmError):
    pass


def check_party(path: Path) -> Iterator[Finding]:
    """It changes nothing, so it is safe beside a running party."""
    try:
        folder = Folder.open(path)
    except PparmError as error:
        yield Finding("problem", "folder", str(error))
        return
    yield _finding("policy", partial(_policy, folder))
    yield _finding("data", partial(_data, folder))
    yield _finding("audit log", partial(_audit, folder))
    for card in folder.roster:
        yield _finding(f"card of {card.name}", partial(_card, card))
    yield _finding("service", partial(_service, folder))
    peers = [card for card in folder.roster if card.name != folder.name]
    if not peers:
        yield _finding("peers", folder.check_peers)
    with ThreadPoolExecutor(len(folder.roster)) as pool:
        yield from pool.map(lambda card: _finding(card.name, partial(_peer, folder, card)), peers)


def _finding(subject: str, look: Callable[[], str | None]) -> Finding:
    try:
        return Finding("ok", subject, look() or "")
    except _WarningError as error:
        return Finding("warning", subject, str(error))
    except PeerError as error:
        return Finding("problem", subject, error.problem)
    except (PparmError, OSError) as error:
        return Finding("problem", subject, str(error))


def _policy(folder: Folder) -> str:
    policy = folder.settings.policy
    for rule, known in (("submitters", folder.names), ("protocols", list(PROTOCOLS))):
        listed = getattr(policy, rule)
        if isinstance(listed, list) and (unknown := sorted(set(listed) - set(known))):
            raise _WarningError(f"{rule} names {', '.join(unknown)}; there are {', '.join(known)}")
    return f"{policy.partitions_in_words()}; a minimum count of at least {policy.min_count:,}"


def _data(folder: Folder) -> str:
    policy = folder.settings.policy
    ledger = Ledger(folder.state, folder.name, policy)
    need_ids = "vertical" in policy.possible_partitions()
    try:
        with Data(folder.source, ledger.key).open(need_ids=need_ids) as (baskets, snapshot):
            spent = ledger.jobs_spent(ledger.version_of(snapshot))
    except PeerError as error:
        raise InputError(
            f"{folder.source.path}: fewer than {policy.min_changed_records:,} records differ from "
            "an earlier job's data, so min_changed_records refuses every job. Put that data back, "
            "or wait for more changes"
        ) from error
    text = (
        f"{len(baskets):,} records of {len(baskets.names):,} items; {spent:,} of "
        f"{policy.max_jobs:,} distinct jobs used"
    )
    if spent >= policy.max_jobs:
        raise _WarningError(f"{text}, so only repeats will run")
    return text


def _audit(folder: Folder) -> str:
    entries, head = verify(folder.state)
    return f"intact up to entry {entries:,}, whose hash is {head}" if entries else "no entries yet"


def _card(card: Card) -> str:
    check_dates(card)
    text = f"valid until {expiry(card):%Y-%m-%d}, fingerprint {spoken_fingerprint(card)}"
    if expiry(card) < datetime.datetime.now(datetime.UTC) + _NOTICE_OF_EXPIRY:
        raise _WarningError(f"expires soon, so {card.name} should run `pparm party renew`: {text}")
    return text


def _service(folder: Folder) -> str:
    bind = folder.settings.bind
    host, port = split_address(bind)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise InputError(f"cannot listen on {bind}: {error.strerror}") from error
    else:
        raise _WarningError(f"is not running, and {bind} is free; start `pparm party serve`")
    try:
        running = describe(folder, own_card(folder))
    except PeerError as error:
        raise InputError(
            f"{bind} is busy: another program has the port, or this party has not been restarted "
            "since its card was renewed"
        ) from error
    if running != folder.description():
        raise InputError("runs with other cards or another version than are here now; restart it")
    if last_start(folder.state).get("settings") != folder.settings.digest():
        raise InputError(
            f"still runs with the policy and data of an earlier {SETTINGS}; restart it"
        )
    return f"runs on {bind}"


def _peer(folder: Folder, card: Card) -> str:
    its, mine = describe(folder, card), folder.description()
    for differ in (version_difference, roster_difference):
        if difference := differ(its, mine, folder.name):
            raise PeerError(card.name, difference)
    return f"answers at {card.address}, with the same cards and version"
