"""A local party's process. Its arguments are the parties' pipes, and modules to import.

The first party loads the libraries and forks one for each further pipe, before any has used gRPC
or seen data.
"""

import datetime
import gc
import importlib
import os
import signal
import socket
import sys
import threading
import traceback
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any, NoReturn

from pparm_smc.errors import PparmError, RunError
from pparm_smc.net.grpc.certificates import new_identity
from pparm_smc.net.grpc.channels import start_server
from pparm_smc.net.grpc.identity import Card
from pparm_smc.net.grpc.transport import GrpcTransport
from pparm_smc.net.settings import LinkSettings
from pparm_smc.runtime.local.pipe import Pipe

_JOB = b"local"  # the certificates are made for this one job
_LIFETIME = datetime.timedelta(days=30)
_LOOPBACK = "127.0.0.1"


def main() -> NoReturn:
    descriptors, *preload = sys.argv[1:]
    for module in preload:
        importlib.import_module(module)
    new_identity(_LIFETIME)  # the first one loads much, which each party would do again
    gc.freeze()  # so that collecting garbage does not copy the shared pages
    gc.enable()
    first, *rest = map(int, descriptors.split(","))
    siblings = []
    while rest:
        descriptor = rest.pop(0)
        if (sibling := os.fork()) == 0:
            for other in (first, *rest):
                os.close(other)
            _be_party(Pipe(socket.socket(fileno=descriptor)), [])
        siblings.append(sibling)
        os.close(descriptor)
    _be_party(Pipe(socket.socket(fileno=first)), siblings)


def _be_party(pipe: Pipe, siblings: Sequence[int]) -> NoReturn:
    name = "?"
    try:
        me, names, link = pipe.receive()
        name = names[me]
        _take_part(pipe, siblings, me, names, link)
    except Exception as error:
        with suppress(OSError):
            pipe.send("failed", _for_launcher(name, error))
    finally:
        _leave_on_hangup(pipe, siblings)


def _take_part(
    pipe: Pipe, siblings: Sequence[int], me: int, names: Sequence[str], link: LinkSettings
) -> None:
    identity = new_identity(_LIFETIME)
    certificates = _swap(pipe, identity.certificate)
    transport = GrpcTransport(identity, local=True)
    server, port = start_server(
        identity, certificates, f"{_LOOPBACK}:0", [transport.service], link.timeout
    )
    roster = [Card(name, "", pem) for name, pem in zip(names, certificates, strict=True)]
    with transport.expect(_JOB, roster, me, link) as mailbox:
        # Telling our port also says that we are ready to be called.
        addresses = [f"{_LOOPBACK}:{its_port}" for its_port in _swap(pipe, port)]
        roster = list(map(Card, names, addresses, certificates))
        with transport.connect(_JOB, roster, me, link, mailbox) as net:
            (task,) = pipe.receive()
            # Whatever the protocol is doing, leave the moment that the launcher hangs up.
            threading.Thread(target=_leave_on_hangup, args=(pipe, siblings)).start()
            try:
                pipe.send("finished", task.perform(net, partial(pipe.send, "event")))
            except Exception as error:
                # The launcher hears first, so that it knows the cause from its effects.
                pipe.send("failed", _for_launcher(names[me], error))
                net.abort(error)
    server.wait_for_termination()


def _swap(pipe: Pipe, mine: Any) -> Any:
    """Tell the launcher a value, and learn everyone's."""
    pipe.send("mine", mine)
    return pipe.receive()[0]


def _for_launcher(name: str, error: Exception) -> PparmError:
    if isinstance(error, PparmError):
        return error
    if isinstance(error, MemoryError):
        return RunError(f"party {name} ran out of memory")
    failure = RunError(f"party {name} failed: {type(error).__name__}: {error}")
    failure.add_note("".join(traceback.format_exception(error)))
    return failure


def _leave_on_hangup(pipe: Pipe, siblings: Sequence[int]) -> NoReturn:
    with suppress(OSError):
        while pipe.end.recv(2**16):
            pass
    with suppress(OSError):
        sys.stdout.flush()
    for sibling in siblings:
        with suppress(ProcessLookupError):
            os.kill(sibling, signal.SIGKILL)
    for sibling in siblings:
        with suppress(ChildProcessError):
            os.waitpid(sibling, 0)
    os._exit(0)
