import random
import subprocess
import sys

import pytest

from pparm_smc.data.reading.reader import read
from tests.data.saving import text


def test_text_is_read_without_the_slow_imports(save):
    path = save('id,age,pet\n1,30,"a,b"\n2,70,c\n').path
    script = (
        "import sys, pparm_smc;"
        f"found = pparm_smc.inspect({path!r}, id='id', bins='age=50', where='age > 40');"
        "print(found.records, {'pandas', 'pyarrow.compute'} & {*sys.modules})"
    )
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    )
    assert done.stdout == "1 set()\n"


@pytest.mark.parametrize(
    "ids",
    [
        ["7", "07", "007", "70", "0", "00"],
        [f"C{number:08}" for number in range(0, 9000, 97)],
        [f"{number**9:x}" for number in range(999, 1040)],
        ["é", "e", "a b", "x" * 30],
    ],
)
def test_shuffled_lines_join_their_own_ids(ids, save, tiny_blocks):
    rng, expected = random.Random(0), {}
    lines = [(rng.choice(ids), rng.choice("abc")) for _ in range(150)]
    for one, item in lines:
        expected.setdefault(one, set()).add(item)
    found = read(save(text(["id", "item"], lines), id="id", item="item"))
    assert list(zip(found.ids, map(set, found), strict=True)) == list(expected.items())
