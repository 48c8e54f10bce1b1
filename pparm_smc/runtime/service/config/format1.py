"""A party.toml of format 1, which pparm-smc 0.1.0 wrote.

Every command reads such a file as it is, through `current_policy`. `serve` also rewrites it, so
that the file says what the party does. Nothing depends on that, so a read-only file works too.
"""

import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from pparm_smc.errors import InputError
from pparm_smc.runtime.service.config.documents import flush_folder, toml_value
from pparm_smc.runtime.service.config.policy import Policy, explanation
from pparm_smc.util.files import atomic_write, read_bytes

_REMOVED_RULES = ("max_jobs", "max_hidden_thresholds", "min_changed_records")
_NEW_RULES = ("exact", "max_epsilon", "max_delta")
_WHY_REMOVED = "another party could get around it by editing its own data"


def current_policy(policy: dict[str, Any], audit_log: Path) -> dict[str, Any]:
    """The same choices in today's rules. "auto" keeps vertical jobs only where one has run."""
    policy = {rule: value for rule, value in policy.items() if rule not in _REMOVED_RULES}
    if policy.get("partitions") == "auto":
        vertical = ["vertical"] if _has_run_a_vertical_job(audit_log) else []
        policy["partitions"] = ["horizontal", *vertical]
    return policy


def changes_in_words(table: dict[str, Any], policy: Policy) -> list[str]:
    """How the `policy` that was read from the file differs from what the file says."""
    old, changes = table.get("policy", {}), []
    if "exact" not in old:
        changes.append('exact jobs wait for approval, unless you set exact = "allow"')
    if old.get("partitions") == "auto":
        changes.append(f'partitions = "auto" stands for {toml_value(policy.partitions)}')
    if removed := [f"{rule} = {old[rule]}" for rule in _REMOVED_RULES if rule in old]:
        changes.append(f"these rules no longer exist: {', '.join(removed)}")
    return changes


def rewrite(path: Path, policy: Policy, new_format: int) -> None:
    """Replace the file, but only by one that reads back as it should."""
    from tomlkit.exceptions import TOMLKitError

    text = read_bytes(path).decode("utf-8-sig")
    with suppress(tomllib.TOMLDecodeError, TOMLKitError):
        before = tomllib.loads(text)
        rules = [*before.get("policy", {}), *_NEW_RULES]
        wanted = {rule: getattr(policy, rule) for rule in rules if rule not in _REMOVED_RULES}
        edited = _edited(text, wanted, new_format)
        if tomllib.loads(edited) == before | {"format": new_format, "policy": wanted}:
            with atomic_write(path) as stream:
                stream.write(edited.encode())
            return flush_folder(path.resolve().parent)
    raise InputError(f"{path}: cannot be rewritten as it is laid out")


def _edited(text: str, wanted: dict[str, Any], new_format: int) -> str:
    """Every comment stays, and a removed rule becomes one."""
    import tomlkit
    from tomlkit.items import InlineTable

    document: Any = tomlkit.parse(text.replace("\r\n", "\n"))
    document["format"] = new_format
    if isinstance(inline := document.get("policy"), InlineTable):  # it cannot hold comments
        del document["policy"]
        document["policy"] = inline.unwrap()
        if inline.trivia.comment:
            document["policy"].comment(inline.trivia.comment)
    elif "policy" not in document:
        document["policy"] = {}
    rules = document["policy"]
    # tomlkit cannot put a comment above or in place of a key, but it writes the indent as it is.
    for rule in rules.keys() & _REMOVED_RULES:
        rules[rule].trivia.indent = f"# No longer a rule, as {_WHY_REMOVED}:\n# "
    if rules.get("partitions") == "auto":
        rules["partitions"] = wanted["partitions"]
        rules["partitions"].trivia.indent = '# This was "auto", which no longer exists.\n'
    for rule in _NEW_RULES:
        if rule not in rules:
            rules[rule] = wanted[rule]
            rules[rule].trivia.indent = "".join(f"{line}\n" for line in explanation(rule))
    edited: str = tomlkit.dumps(document)
    return edited.replace("\n", "\r\n") if "\r\n" in text else edited


def _has_run_a_vertical_job(audit_log: Path) -> bool:
    # A damaged log is reported where its chain is verified.
    with suppress(OSError, ValueError, msgspec.DecodeError), audit_log.open("rb") as lines:
        for line in lines:
            match msgspec.json.decode(line):
                case {"event": "finished", "job": {"partition": "vertical"}}:
                    return True
    return False
