"""The `sh` and `python` blocks of each page run as written, in order, in an empty folder."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
INTERPRETERS = {"sh": ["bash", "-e", "-o", "pipefail", "-c"], "python": [sys.executable, "-c"]}


RELEASED = "bb359f5"
PORT = re.compile(r"--address 127\.0\.0\.1:(\d+)")


def blocks(page):
    text = page if isinstance(page, str) else page.read_text()
    return re.findall(r"^```(sh|python)\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, tmp_path):
    run_examples(page, tmp_path)


@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_the_released_examples_still_run(page, tmp_path):
    command = ["git", "show", f"{RELEASED}:{page.relative_to(ROOT)}"]
    released = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    if blocks(released) == blocks(page)[: len(blocks(released))]:
        pytest.skip("today's page starts with the same examples, or the history is not here")
    # Tests run side by side, so today's examples must not take the ports of the released ones.
    assert not set(PORT.findall(released)) & set(PORT.findall(page.read_text()))
    run_examples(upgraded(released), tmp_path)


def upgraded(script):
    """After the one step that the changelog asks of scripts that were written for the release."""
    (step,) = re.findall(
        r"^(sed .*) script\.sh$", (ROOT / "CHANGELOG.md").read_text(), re.MULTILINE
    )
    return subprocess.check_output(shlex.split(step), input=script, text=True)


def run_examples(page, tmp_path):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    programs = []
    for language, code in blocks(page):
        # Python blocks that follow each other are one program.
        if language == "python" and programs and programs[-1][0] == "python":
            code = programs.pop()[1] + code
        programs.append((language, code))
    for language, code in programs:
        command = [*INTERPRETERS[language], code]
        done = subprocess.run(
            command, cwd=tmp_path, env=environment, capture_output=True, text=True
        )
        assert done.returncode == 0, f"{code}\n{done.stderr}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https?:|#)([^)#]+)[^)]*\)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []
