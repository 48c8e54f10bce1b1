"""What scripts/compose refuses before it starts a container. scripts/test-compose runs the rest."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.fixture
def refusal(tmp_path):
    """Runs a copy of the script, with a `docker` that only knows its version."""
    for folder in ("scripts", "parties"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    for path in (tmp_path / "parties").rglob("*"):
        path.chmod(0o750)
    (tmp_path / "docker").write_text('#!/bin/sh\n[ "$2" = version ]\n')
    (tmp_path / "docker").chmod(0o755)
    (tmp_path / "items.csv").write_text("asthma\n")

    def run(line):
        done = subprocess.run(
            ["scripts/compose", *line.split()],
            cwd=tmp_path,
            env={"PATH": f"{tmp_path}:{os.environ['PATH']}"},
            capture_output=True,
            text=True,
        )
        assert done.returncode == 2, done.stderr
        assert not list(tmp_path.glob("results/*"))
        return done.stderr

    return run


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("--report", "--report needs a file"),
        ("--report=absent/page.html", "absent/page.html: cannot be written"),
        ("--labels absent.csv", "absent.csv: is not a file"),
        ("--catalog items.csv -oitems.csv", "items.csv: is also an input"),
        ("-o parties/north/north.csv", "north.csv: is also an input"),
    ],
)
def test_files_that_will_not_do(refusal, line, message):
    assert message in refusal(line)


def test_data_that_only_its_owner_may_read(refusal, tmp_path):
    (tmp_path / "parties/west/west.csv").chmod(0o600)
    assert "chmod -R g+rX" in refusal("horizontal")
