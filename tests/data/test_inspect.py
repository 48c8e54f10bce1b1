import json

import pytest
from click.testing import CliRunner

import pparm_smc
from pparm_smc.cli import pparm


def test_the_command_tells_how_a_file_was_read(save):
    path = save("Visits\nid;pet\nx;cat\ny;\nx;\x1b[2Jdog\n").path
    found = json.loads(CliRunner().invoke(pparm, ["inspect", path, "--id", "id", "--json"]).stdout)
    assert found == {
        "name": path,
        "layout": "table",
        "separator": ";",
        "header_line": 2,
        "columns": ["pet"],
        "records": 2,
        "empty_records": 1,
        "items": 2,
        "longest_record": 2,
        "commonest": {"pet=\x1b[2Jdog": 1, "pet=cat": 1},
        "first_records": [["pet=\x1b[2Jdog", "pet=cat"], []],
        "first_ids": ["x", "y"],
    }
    text = CliRunner().invoke(pparm, ["inspect", path, "--id", "id"], color=True).stdout
    assert "x  pet=\\x1b[2Jdog, pet=cat" in text and "\x1b" not in text


def test_the_function_takes_objects_and_names_keywords(save):
    found = pparm_smc.inspect([["a", "b"], ["b"]])
    assert (found.layout, found.records, found.commonest) == ("basket", 2, {"b": 2, "a": 1})
    assert pparm_smc.inspect(save("").path).records == 0
    with pytest.raises(pparm_smc.InputError, match="no_header=True"):
        pparm_smc.inspect(save("1,2\n3,4\n").path, layout="table")
