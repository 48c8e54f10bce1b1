"""Where a setting runs: on parties started for it, or on served ones."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from pparm_smc.lab.costs.sweep import Setting
from pparm_smc.lab.holdings import Holdings
from pparm_smc.mining.result import Result
from pparm_smc.net.settings import LinkSettings
from pparm_smc.party.local_job import run_job
from pparm_smc.protocols.job import Job


class Local:
    """A process for each party, over gRPC and TLS on loopback, new for every run."""

    def __init__(self, holdings: Holdings) -> None:
        self._holdings = holdings
        self.names = holdings.names

    def prepare(self, setting: Setting, job: Job, link: LinkSettings) -> Callable[[], Result]:
        parts = self._holdings.parts(setting.parties, setting.rows)
        return partial(run_job, job, self.names(setting.parties), parts.copy, link, _ignore)


class Served:
    """The party of a folder, and all whose cards it holds. Their policies decide what runs."""

    def __init__(self, folder: Path, holdings: Holdings | None):
        from pparm_smc.party.served.folder import Folder

        party = Folder.open(folder)
        party.check_peers()
        self.roster = list(party.names)
        self._folder, self._holdings = folder, holdings

    def names(self, parties: int) -> list[str]:
        """Whose each data set is: by its file's name, or else in the order of the roster."""
        own = self._holdings.names(parties) if self._holdings else []
        return own if set(own) == set(self.roster) else self.roster

    def prepare(self, setting: Setting, job: Job, link: LinkSettings) -> Callable[[], Result]:
        return partial(_submit, self._folder, job, link)


def _submit(folder: Path, job: Job, link: LinkSettings) -> Result:
    from pparm_smc.party.served.folder import Folder
    from pparm_smc.party.served.submission import submit_job

    return submit_job(Folder.read(folder), job, link, _ignore).result()


def _ignore(*event: object) -> None:
    """Progress would be repeated for every run."""
