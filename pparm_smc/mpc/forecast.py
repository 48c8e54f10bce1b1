"""Telling users beforehand what a large step will cost, and how to cut that."""

from collections.abc import Sequence

from pparm_smc.mpc.backends.honest_majority import HonestMajorityGates
from pparm_smc.mpc.session import Session
from pparm_smc.net.events import Note
from pparm_smc.net.network import Network

FEWER_CANDIDATES = ("a higher threshold", "--max-length")

_SECONDS_WORTH_A_NOTE = 10
_BYTES_WORTH_A_NOTE = 10**9


def forecast(
    net: Network, work: str, seconds: float, sent: float = 0, remedies: Sequence[str] = ()
) -> None:
    """Call it before the work, with estimates from public values. `sent` is all parties' bytes.

    One party speaks for all, and only of a long wait or of much traffic.
    """
    if net.me != 0 or (seconds < _SECONDS_WORTH_A_NOTE and sent < _BYTES_WORTH_A_NOTE):
        return
    level = net.meter.current.level
    where = "" if level is None else f"level {level}: "
    traffic = f" and send {_bytes_in_words(sent)}" if sent else ""
    advice = f"; to cut that, give {' or '.join(remedies)}" if remedies else ""
    text = f"{where}{work} will take about {_time_in_words(seconds)}{traffic}{advice}"
    net.report(Note(text, is_public=True))


def cheaper_trust(session: Session) -> list[str]:
    """The option, if any, that gives a job the fastest protocols, for more trust in its parties."""
    if session.net.size == 2:
        return ["--helper"]
    if session.collusion > 1:
        return ["--collusion 1"]
    return [] if isinstance(session.gates, HonestMajorityGates) else ["--protocol shamir"]


def _time_in_words(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{max(seconds, 2):.0f} seconds"


def _bytes_in_words(sent: float) -> str:
    return f"{sent / 1e9:,.1f} GB" if sent >= 1e9 else f"{max(sent / 1e6, 1):.0f} MB"
