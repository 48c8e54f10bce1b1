"""Submitting a job: lead the handshake, and put the result together from the parties' replies."""

import time
from contextlib import closing
from typing import TYPE_CHECKING, NamedTuple

import msgspec

from pparm_smc.errors import PeerError, PparmError
from pparm_smc.job.spec import Job
from pparm_smc.net.events import Listener, Note
from pparm_smc.net.settings import LinkSettings
from pparm_smc.runtime.service.config.folder import Folder
from pparm_smc.runtime.service.costs import joint_cost
from pparm_smc.runtime.service.handshake import submitter_side
from pparm_smc.runtime.service.proposal import propose
from pparm_smc.runtime.service.streams import ClientStream, ClientStreams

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


def submit_job(folder: Folder, job: Job, link: LinkSettings, listener: Listener) -> EncodedResult:
    """The result comes from the folder's own party. The others send only their public costs."""
    proposal = propose(folder, job, link)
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
    seconds = time.perf_counter() - started
    costs = {party.name: party.cost for party in parties.all if party.cost is not None}
    return _joint_result(parties.own, msgspec.json.encode(joint_cost(seconds, costs, folder.name)))


def _joint_result(own: ClientStream, cost: bytes) -> EncodedResult:
    """The party's result as it wrote it, with everyone's cost in place of its own."""
    try:
        parts = msgspec.json.decode(own.result, type=_Parts)
    except msgspec.DecodeError as error:
        raise PeerError(own.name, "sent a result that is cut short") from error
    text, start = memoryview(own.result), own.result.rindex(parts.cost)
    json = b"".join([text[:start], cost, text[start + len(parts.cost) :]])
    return EncodedResult(json, len(parts.itemsets), len(parts.rules))


def _check_cards(folder: Folder) -> None:
    """TLS does not say why it fails, and a bad key or an expired card would be the cause."""
    from pparm_smc.runtime.service.config.trust import check_dates

    folder.verify()
    for card in folder.roster:
        check_dates(card)
