"""Running the parties as threads of this process, on the in-memory transport."""

import threading
import time
from collections.abc import Sequence
from functools import partial
from typing import Any

from pparm_smc.errors import PeerError
from pparm_smc.net.link_pb2 import Frame
from pparm_smc.net.mailbox import Mailbox
from pparm_smc.net.meter import Meter
from pparm_smc.net.network import Network
from pparm_smc.net.settings import LinkSettings
from pparm_smc.runtime.local.task import Finished, Outcome, Task, TaskListener

_SECONDS_BETWEEN_CHECKS = 0.5


class MemoryHub:
    """Joins the parties of one job."""

    def __init__(self, names: Sequence[str], link: LinkSettings) -> None:
        self._names = names
        self.mailboxes = [Mailbox(names, me, link, remote=False) for me in range(len(names))]
        for mailbox in self.mailboxes:
            mailbox.connect(lambda peer: None)  # there is nothing to dial

    def network(self, me: int) -> Network:
        """Call it on the party's own thread, whose CPU time is the one that is metered."""
        meter = Meter(time.thread_time)
        return Network(self._names, me, self.mailboxes[me], partial(self._post, me), meter)

    def _post(self, sender: int, receiver: int, frame: Frame) -> None:
        self.mailboxes[receiver].put(sender, frame, frame.ByteSize())


def run_threads(
    names: Sequence[str], tasks: Sequence[Task], link: LinkSettings, listener: TaskListener
) -> Outcome[Any]:
    hub = MemoryHub(names, link)
    finished: dict[int, Finished] = {}
    errors: list[BaseException] = []

    def be_party(me: int) -> None:
        net = hub.network(me)
        try:
            finished[me] = tasks[me].perform(net, partial(listener, me))
        except BaseException as error:
            errors.append(error)
            net.abort(error)

    started = time.perf_counter()
    parties = range(len(names))
    threads = [threading.Thread(target=be_party, args=[me], daemon=True) for me in parties]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            while thread.is_alive():
                thread.join(_SECONDS_BETWEEN_CHECKS)
                _break_deadlock(names, hub, [p for p in parties if threads[p].is_alive()])
    except KeyboardInterrupt:
        for name, mailbox in zip(names, hub.mailboxes, strict=True):
            mailbox.fail(PeerError(name, "was interrupted"))
        raise
    if errors:
        raise errors[0]  # the others only followed from it
    return Outcome.of(names, [finished[me] for me in parties], time.perf_counter() - started)


def _break_deadlock(names: Sequence[str], hub: MemoryHub, running: Sequence[int]) -> None:
    """Fail a protocol in which everyone waits, as one with a missing `send` would for ever."""
    waits = [hub.mailboxes[party].waiting for party in running]
    # A second look shows that no message came while the first went round.
    if None in waits or waits != [hub.mailboxes[party].waiting for party in running]:
        return
    for party, wait in zip(running, waits, strict=True):
        if wait is not None:
            problem = f"never sent what {names[party]} waits for: every party is waiting"
            hub.mailboxes[party].fail(PeerError(names[wait[0]], problem))
