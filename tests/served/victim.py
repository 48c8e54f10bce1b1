"""`pparm`, with a fault. The file `fault` in the party's folder says what happens, and where.

It holds an action ("kill", "term", "freeze" or "dawdle") and a place: an order that the party is
about to wait for, a phase of the protocol, "data" or "publish". The fault strikes once.
"""

import os
import signal
import sys
import time
from pathlib import Path

from pparm_smc.cli import main
from pparm_smc.net.meter import Meter
from pparm_smc.runtime.service.served_job import ServedJob
from pparm_smc.runtime.service.state.data import DataCache
from pparm_smc.runtime.service.streams import ServerStream

SIGNALS = {"kill": signal.SIGKILL, "term": signal.SIGTERM, "freeze": signal.SIGSTOP}
ORDERS = ("propose", "consent", "reserve", "connect", "start")


def reach(place):
    fault = Path(sys.argv[-1], "fault")
    action, where, *seconds = fault.read_text().split() if fault.exists() else (None, None)
    if where != place:
        return
    fault.unlink()
    if action == "dawdle":
        time.sleep(float(seconds[0]))
    else:
        os.kill(os.getpid(), SIGNALS[action])
        time.sleep(0.5)  # until the signal has had its effect


def before(owner, method, place):
    original = getattr(owner, method)

    def hooked(self, *arguments):
        reach(place(self, *arguments))
        return original(self, *arguments)

    setattr(owner, method, hooked)


if __name__ == "__main__":
    before(ServerStream, "expect", lambda stream, kind: kind)
    before(DataCache, "open", lambda *arguments: "data")
    before(Meter, "enter", lambda meter, phase, level: f"{phase}{level or ''}")
    before(ServedJob, "store_result", lambda *arguments: "publish")
    main()
