"""An option is defined once, as a field of `Job`, and every interface follows from that."""

import inspect
import json
import pickle
from fractions import Fraction

import pytest

import pparm_smc
from pparm_smc import InputError, compare, mine
from pparm_smc.job.spec import Job, make_job
from pparm_smc.net.settings import LinkSettings
from pparm_smc.util.options import flag, options_of
from tests.command import pparm
from tests.protocols.cases import mine_in_memory

ROWS = [["a", "b"], ["a"], ["b"], ["a", "b"]] * 3
OPTIONS = options_of(Job, LinkSettings)


@pytest.mark.parametrize("command", ["mine", "submit", "compare"])
def test_every_option_is_a_flag_and_a_keyword(command):
    words = pparm(command, "--help").stdout.split()
    assert [name for name in OPTIONS if flag(name) not in words] == []
    assert OPTIONS.keys() <= inspect.signature(getattr(pparm_smc, command)).parameters.keys()


def test_every_option_is_a_detail_of_the_result_and_a_column_of_a_comparison():
    job = {"min_support": "1/4", "max_length": 2, "catalog": ["a", "b", "c"], "collusion": 1}
    wanted = {"min_support": 0.25, "max_length": 2, "catalog_items": 3, "collusion": 1}
    assert mine_in_memory(ROWS, parties=3, **job).details == wanted | {"partition": "horizontal"}
    record = next(compare(ROWS, parties=3, protocol="plain", repeats=1, **job).records())
    assert wanted.items() <= record.items()
    assert options_of(Job).keys() - record.keys() == {"catalog", "taxonomy"}


@pytest.mark.parametrize("support", ["100%", "0.07", Fraction(1, 3)])
def test_a_job_survives_the_wire_exactly(support):
    job = make_job(3, min_support=support, min_confidence=1, catalog=["b", "a", "b"])
    assert isinstance(job.min_support, Fraction) and job.catalog == ("a", "b")
    assert make_job(3, **json.loads(json.dumps(job.as_json()))) == job


@pytest.mark.parametrize(
    ("options", "in_python", "on_the_command_line"),
    [
        ({"min_count": 0}, "min_count must be from 1", "--min-count must be from 1"),
        ({"min_support": 1}, "or min_count=1 for", "or --min-count 1 for"),
        (
            {"min_count": 2, "join": "inner"},
            "join='inner' needs partition='vertical'",
            "--join inner needs --partition vertical",
        ),
        (
            {"min_count": 2, "collusion": 2, "only": "closed"},
            "only='closed' needs supports, and they are hidden: add show_supports=True",
            "add --show-supports",
        ),
        ({"min_count": 2, "bins": "age"}, "`bins` looks like", "--bins looks like"),
    ],
)
def test_errors_name_what_the_caller_typed(options, in_python, on_the_command_line, tmp_path):
    (file := tmp_path / "rows.dat").write_text("a b\n" * 6)
    with pytest.raises(InputError) as caught:
        mine(file, parties=3, **options)
    assert in_python in str(pickle.loads(pickle.dumps(caught.value)))
    assert "--" not in str(caught.value)
    flags = [f"{flag(name)}={value}" for name, value in options.items()]
    assert on_the_command_line in pparm("mine", file, "--parties=3", *flags, status=2).stderr


def test_a_users_text_is_not_taken_for_an_option(tmp_path):
    with pytest.raises(InputError, match="/--min-count: "):
        mine(tmp_path / "--min-count", parties=3, min_count=1)
