"""Reading a party.toml of format 1, which pparm-smc 0.1.0 wrote."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

# A peer could walk around each of these by editing its own data.
REMOVED_RULES = ("max_jobs", "max_hidden_thresholds", "min_changed_records")


def current_policy(policy: dict[str, Any], audit_log: Path) -> dict[str, Any]:
    """The same choices in today's rules. "auto" keeps vertical jobs only where one has run."""
    policy = {rule: value for rule, value in policy.items() if rule not in REMOVED_RULES}
    if policy.get("partitions") == "auto":
        vertical = ["vertical"] if _has_run_a_vertical_job(audit_log) else []
        policy["partitions"] = ["horizontal", *vertical]
    return policy


def _has_run_a_vertical_job(audit_log: Path) -> bool:
    # A damaged log is reported where its chain is verified.
    with suppress(OSError, ValueError, msgspec.DecodeError), audit_log.open("rb") as lines:
        for line in lines:
            match msgspec.json.decode(line):
                case {"event": "finished", "job": {"partition": "vertical"}}:
                    return True
    return False
