"""An author's own protocol runs in `mine` and `compare`, and never at a served party."""

import json
import sys

import pytest

from pparm_smc import InputError, RefusedError, blocks, compare, mine
from pparm_smc.job.spec import make_job
from pparm_smc.net.party_pb2 import Description, Proposal
from pparm_smc.runtime.service.proposal import read_proposal
from tests import oracle
from tests.command import pparm
from tests.literature.support import random_rows
from tests.protocols.cases import mine_in_memory
from tests.served.sites import Sites

ROWS = random_rows(40)
MODULE = '''
from pparm_smc import blocks

async def totals(party):
    """Reveals: every total. Assumes: semi-honest parties."""
    session = await party.session()
    return await blocks.mine_by_sums(party, lambda counts, _: blocks.secure_sum(session, counts))
'''


def adding(extra):
    """A function that no process can import, as in a notebook."""

    async def protocol(party):
        session = await party.session()

        async def add(counts, bound):
            return await blocks.secure_sum(session, counts + extra * (len(counts) > 1))

        return await blocks.mine_by_sums(party, add)

    protocol.__name__ = f"plus_{extra}"
    return protocol


def test_a_function_is_metered_and_checked_beside_ours():
    protocols = ["shamir", adding(0), adding(1)]
    rows = compare(ROWS, parties=3, protocol=protocols, min_count=12, max_length=2, repeats=1).rows
    assert [(row.setting.protocol, row.status) for row in rows] == [
        ("shamir", "ok"),
        ("plus_0", "ok"),
        ("plus_1", "wrong"),
    ]
    assert 0 < rows[1].median("bytes") < rows[0].median("bytes")


def test_the_command_loads_one_from_the_current_folder(tmp_path):
    (tmp_path / "my_sum.py").write_text(MODULE)
    (tmp_path / "rows.dat").write_text("".join(" ".join(row or "a") + "\n" for row in ROWS))
    job = ["rows.dat", "--parties=3", "--min-count=12", "--protocol=my_sum:totals"]
    safe_path = {"cwd": tmp_path, "env": {"PYTHONSAFEPATH": "1", "PYTHONPATH": ":".join(sys.path)}}
    result = json.loads(pparm("mine", *job, "--json", **safe_path).stdout)
    found = {tuple(each["items"]): each["count"] for each in result["itemsets"]}
    assert found == oracle.frequent_itemsets([row or "a" for row in ROWS], 12)
    assert result["protocol"] == "my_sum:totals"
    assert any(
        line.endswith("checked. By its docstring: every total") for line in result["revealed"]
    )
    assert "exact" in pparm("compare", *job, "--repeats=1", **safe_path).stdout


async def shamir(party):
    """It must not pass for the built-in one."""


async def forgetful(party):
    """It returns nothing."""


@pytest.mark.parametrize(
    ("protocol", "message"),
    [
        (shamir, "name of a built-in protocol"),
        (len, "async def"),
        (forgetful, "must return"),
        ("no_such_module:mine", "cannot be loaded: ModuleNotFoundError"),
        ("json:missing", "cannot be loaded: AttributeError"),
    ],
)
def test_bad_protocols(protocol, message):
    with pytest.raises(InputError, match=message):
        mine_in_memory(ROWS, parties=3, min_count=12, protocol=protocol)


def test_a_failure_names_the_party_and_the_cause():
    async def broken(party):
        return 1 / 0

    with pytest.raises(Exception, match=r"party party-\d failed: ZeroDivisionError"):
        mine(ROWS, parties=2, min_count=12, protocol=broken)


def test_a_served_party_never_loads_one(tmp_path, monkeypatch):
    (tmp_path / "planted_module.py").write_text(MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    roster = Description(version="1", roster={"a": b"A", "b": b"B", "c": b"C"})
    job = make_job(3, min_count=30).as_json() | {"protocol": "planted_module:totals"}
    proposal = Proposal(id=bytes(16), description=roster, job=json.dumps(job).encode(), timeout=30)
    with pytest.raises(RefusedError, match="never at a served party"):
        read_proposal(proposal, "b", roster)
    sites = Sites(tmp_path).make()
    for protocol in ("planted_module:totals", adding(0)):
        with pytest.raises(InputError, match="never at a served party"):
            sites.submit(protocol=protocol)
    assert "planted_module" not in sys.modules
