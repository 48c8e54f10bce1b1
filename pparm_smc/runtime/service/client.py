"""Submitting a job: lead the handshake, and put the result together from the parties' replies."""

import time
from contextlib import closing
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from pparm_smc.errors import PeerError, PparmError
from pparm_smc.job.spec import Job
from pparm_smc.net.events import Listener, Note
from pparm_smc.net.settings import LinkSettings
from pparm_smc.runtime.service.budget import joint_balance
from pparm_smc.runtime.service.config.folder import Folder
from pparm_smc.runtime.service.costs import joint_cost
from pparm_smc.runtime.service.handshake import submitter_side
from pparm_smc.runtime.service.proposal import propose
from pparm_smc.runtime.service.streams import ClientStreams

if TYPE_CHECKING:
    from pparm_smc.results.result import Result


class EncodedResult(NamedTuple):
    """A result as JSON, and how many itemsets and rules it lists."""

    json: bytes
    itemsets: int
    rules: int

    def result(self) -> "Result":
        from pparm_smc.results.result import Result

        return Result.from_json(self.json, "the party's reply")


class _Parts(msgspec.Struct):
    itemsets: list[msgspec.Raw]
    rules: list[msgspec.Raw]
    cost: msgspec.Raw
    privacy: msgspec.Raw


def submit_job(
    folder: Folder, job: Job, link: LinkSettings, listener: Listener, purpose: str = ""
) -> EncodedResult:
    """The result comes from the folder's own party. The others send only their public costs."""
    proposal = propose(folder, job, link, purpose)
    started = time.perf_counter()
    with closing(ClientStreams(folder, link, listener)) as parties:
        try:
            submitter_side(parties, proposal)
        except PparmError as error:
            cause = parties.cancel(error)
            if parties.own.cost is None:
                _check_cards(folder)
                raise cause from None
            # The protocol had ended at every party, so the result is whole.
            parties.report(Note(f"the cost is incomplete, as {cause}"))
    return _joint_result(parties, time.perf_counter() - started)


def _joint_result(parties: ClientStreams, seconds: float) -> EncodedResult:
    """The own party's result as it wrote it, with everyone's cost and budget added."""
    json, owner = parties.own.result, parties.own.name
    try:
        parts = msgspec.json.decode(json, type=_Parts)
    except msgspec.DecodeError as error:
        raise PeerError(owner, "sent a result that is cut short") from error
    costs = {party.name: party.cost for party in parties.all if party.cost is not None}
    changes = [(parts.cost, joint_cost(seconds, costs, owner))]
    if privacy := msgspec.json.decode(parts.privacy):
        changes.append((parts.privacy, privacy | {"budget": joint_balance(parties.balances())}))
    # Each part has bare quotes in it, so no item's name can be mistaken for it.
    places = sorted((json.rindex(old), len(old), msgspec.json.encode(new)) for old, new in changes)
    text, end, pieces = memoryview(json), 0, list[bytes | memoryview]()
    for start, length, new in places:
        pieces += [text[end:start], new]
        end = start + length
    return EncodedResult(b"".join([*pieces, text[end:]]), len(parts.itemsets), len(parts.rules))


def _check_cards(folder: Folder) -> None:
    """TLS does not say why it fails, and a bad key or an expired card would be the cause."""
    from pparm_smc.runtime.service.config.trust import check_dates

    folder.verify()
    for card in folder.roster:
        check_dates(card)
