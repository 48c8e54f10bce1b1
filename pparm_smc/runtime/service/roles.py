"""Who takes part in a served job: its owners, in the order of their names, and then a helper."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pparm_smc.errors import InputError
from pparm_smc.job.spec import Job, default_collusion
from pparm_smc.net.party_pb2 import Description
from pparm_smc.runtime.service.config.folder import PEERS, Folder
from pparm_smc.runtime.service.config.policy import usual_collusion
from pparm_smc.util.options import parse_options


class Roles(NamedTuple):
    """At a submitter, `helper` is the one that a job gets if it has one."""

    owners: list[str]
    helper: str | None = None
    is_subset: bool = False  # whether owners were left out on purpose

    @classmethod
    def choose(cls, folder: Folder, named: str | Sequence[str] | None = None) -> "Roles":
        """All owners whose cards the submitter holds, or else the `named` ones and itself."""
        folder.check_peers()
        if folder.settings.role == "helper":
            raise InputError(f"{folder.name} is a helper, which submits no jobs")
        owners, helpers = folder.with_role("owner"), folder.with_role("helper")
        if named is not None:
            names = set(map(str.strip, named.split(",") if isinstance(named, str) else named))
            if unknown := sorted(names - {*owners, *helpers, folder.name, ""}):
                raise InputError(
                    f"--with names {unknown[0]!r}, and {folder.path / PEERS} has no such owner or "
                    f"helper; it has {', '.join([*owners, *helpers])}"
                )
            owners = [name for name in owners if name in names or name == folder.name]
            helpers = [name for name in helpers if name in names]
        if len(owners) < 2:
            raise InputError(
                f"a job needs two owners or more, and has {', '.join(owners) or 'none'}"
            )
        return cls(owners, helpers[0] if helpers else None, named is not None)

    @classmethod
    def of(cls, description: Description) -> "Roles":
        """Those of a proposal, or all that a folder knows. Analysts never take part."""
        helpers = sorted(name for name, role in description.roles.items() if role == "helper")
        owners = sorted(description.roster.keys() - description.roles.keys())
        return cls(owners, helpers[0] if helpers else None)

    @property
    def names(self) -> list[str]:
        return [*self.owners, *filter(None, [self.helper])]

    def for_job(self, job: Job) -> "Roles":
        return self if job.helper else self._replace(helper=None)

    def with_defaults(self, folder: Folder, typed: dict[str, Any]) -> dict[str, Any]:
        """A job's options, with a helper if it makes an honest majority, and with the collusion
        bound that the other parties' policies will expect.
        """
        given = parse_options(
            Job, {key: typed.get(key) for key in ("helper", "collusion", "protocol")}
        )
        if given.get("helper") and self.helper is None:
            where = "--with" if self.is_subset else folder.path / PEERS
            raise InputError(f"--helper needs a party with that role, and {where} has none")
        owners, known = len(self.owners), len(Roles.of(folder.description()).names)
        if self.helper and ("protocol" not in given or given["protocol"].backend == "shamir"):
            collusion = given.get("collusion", usual_collusion(owners + 1, known))
            given.setdefault("helper", 2 * collusion == owners)
        parties = owners + given.get("helper", 0)
        if (usual := usual_collusion(parties, known)) > default_collusion(parties):
            given.setdefault("collusion", usual)
        return typed | given | {"helper": given.get("helper") or None}
