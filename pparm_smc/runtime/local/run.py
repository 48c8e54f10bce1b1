"""Running any protocol on this machine, with one call."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal

from pparm_smc.errors import InputError
from pparm_smc.limits import MAX_PARTIES
from pparm_smc.net.settings import LinkSettings
from pparm_smc.runtime.local.launcher import Launcher
from pparm_smc.runtime.local.memory import check_memory
from pparm_smc.runtime.local.task import Outcome, Output, PartyFunction, Task, TaskListener
from pparm_smc.util.options import keywords
from pparm_smc.util.portable import Portable

Transport = Literal["grpc", "memory"]
Runner = Callable[[Sequence[Task], TaskListener], Outcome[Any]]


@keywords()
def run(
    protocol: PartyFunction[Output],
    inputs: Sequence[Any],
    *,
    transport: Transport = "memory",
    names: Sequence[str] | None = None,
    record: bool = False,
    timeout: str | float | None = None,
    latency: str | float | None = None,
    bandwidth: str | None = None,
    listener: TaskListener = lambda party, event: None,
) -> Outcome[Output]:
    """Run `await protocol(net, inputs[p])` as each party p.

    With `transport="grpc"` each party is a process, and with "memory" a thread. With `record`,
    the outcome has each party's view, secrets and all.
    """
    names = numbered_names(len(inputs)) if names is None else names
    if not 2 <= len(inputs) == len(set(names)) == len(names) <= MAX_PARTIES:
        raise InputError(f"give 2 to {MAX_PARTIES} inputs, and a different name for each")
    link = LinkSettings.parse(timeout=timeout, latency=latency, bandwidth=bandwidth)
    with local_parties(names, link, transport) as run_tasks:
        portable = Portable(protocol)
        return run_tasks([Task(portable, its_input, record) for its_input in inputs], listener)


@contextmanager
def local_parties(
    names: Sequence[str],
    link: LinkSettings,
    transport: Transport,
    preload: Sequence[str] = (),
    collusion: int | None = None,
) -> Iterator[Runner]:
    """Start the parties at once. The block gives them their tasks when it has them."""
    if transport == "grpc":
        check_memory(len(names), collusion or 1)
        with Launcher(names, link, preload) as launcher:
            yield launcher.run
    elif transport == "memory":
        from pparm_smc.runtime.local.threads import run_threads

        yield lambda tasks, listener: run_threads(names, tasks, link, listener)
    else:
        raise InputError(f"the transport is 'grpc' or 'memory', not {transport!r}")


def numbered_names(parties: int) -> list[str]:
    return [f"party-{number}" for number in range(1, parties + 1)]
