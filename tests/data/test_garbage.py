"""Whatever a file holds, it is read or refused with an InputError, and can be written back."""

from contextlib import suppress

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pparm_smc.data.reading.reader import read
from pparm_smc.data.writing.writer import rewrite
from pparm_smc.errors import InputError

PIECES = [*'ab01,,,;\t \n\n\n"?#é\xa0\r', '"a"', "NA", "#empty", "@ITEM=1=", "a,b\n", "1.234", "V1"]
# Options, a text that they must read and write back, and its baskets.
CASES = [
    ({}, "a,b,c\nb\nb,c\nc\n", [["a", "b", "c"], ["b"], ["b", "c"], ["c"]]),
    ({"layout": "basket"}, "a,b\nb\n", [["a", "b"], ["b"]]),
    ({"layout": "table"}, "a,b\n0,1\n", [["a=0", "b=1"]]),
    ({"layout": "table", "skip": 1}, "title\na,b\n0,1\n", [["a=0", "b=1"]]),
    ({"layout": "onehot", "separator": "blank"}, "a b\n1 1\n0 1\n", [["a", "b"], ["b"]]),
    ({"id": "a"}, "a,b\n1,x\n2,y\n", [["b=x"], ["b=y"]]),
    ({"id": "a", "item": "b"}, "a,b\n1,x\n1,y\n", [["x", "y"]]),
    ({"bins": "b=1", "missing": "?"}, "a,b\nx,2\n?,0\n", [["a=x", "b=[1,inf)"], ["b=[-inf,1)"]]),
]


@pytest.mark.parametrize(("options", "clean", "expected"), CASES)
def test_any_text_gives_well_formed_baskets_or_a_message(save, tmp_path, options, clean, expected):
    written = []

    @settings(max_examples=50)
    @given(
        st.sampled_from(["", "a,b\n", '"a" "b"\n']),
        st.lists(st.sampled_from(PIECES), max_size=14),
        st.sampled_from(["data.csv", "data.txt"]),
    )
    @example("", [clean], "data.csv")
    def check(head, body, name):
        source = save(head + "".join(body), name, **options)
        with suppress(InputError):
            baskets = read(source)
            assert baskets.names == sorted(set(baskets.names) - {""})
            assert all(row == sorted(set(row)) for row in baskets)
            assert baskets.ids is None or len(set(baskets.ids)) == len(baskets)
            edited, path = baskets.select(baskets.names[1:]), tmp_path / f"new-{name}"
            path.unlink(missing_ok=True)
            rewrite(source, edited, path)
            assert path.exists()
            written.append(list(baskets))

    check()
    # Refusing everything would pass the rest. The example comes first.
    assert written[:1] == [expected]
    assert len(written) > 1
