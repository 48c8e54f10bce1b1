import pytest

from pparm_smc.errors import InputError, LimitError
from pparm_smc.sanitize.hiding import patterns
from pparm_smc.sanitize.hiding.patterns import Pattern, read_patterns

NAMES = sorted(["a", "b", "c", "whole milk", "x,y", "p->q", "*", '5" disc', "# 1", "é", "sex=f"])


@pytest.mark.parametrize(
    ("line", "pattern"),
    [
        ("b,a, a", Pattern((), ("a", "b"))),
        ("a, b,,,", Pattern((), ("a", "b"))),
        ("  whole milk ,b->c ", Pattern(("b", "whole milk"), ("c",))),
        ("a,->,c", Pattern(("a",), ("c",))),
        ('"x,y", "p->q" -> "*"', Pattern(("p->q", "x,y"), ("*",))),
        ('5" disc', Pattern((), ('5" disc',))),
        ('"5"" disc"', Pattern((), ('5" disc',))),
        ("a -> *", Pattern(("a",), (), wildcard=True)),
        ("* -> a, b", Pattern((), ("a", "b"), wildcard=True)),
        ("# 1, a", Pattern((), ("# 1", "a"))),
        ("e\u0301", Pattern((), ("é",))),
    ],
)
def test_a_line_reads_as_its_pattern_and_prints_as_one(line, pattern):
    assert read_patterns([line], NAMES, "utf-8") == [pattern]
    assert read_patterns([str(pattern)], NAMES, "utf-8") == [pattern]


def test_a_file_as_editors_save_it(tmp_path):
    path = tmp_path / "sensitive.txt"
    path.write_bytes(b"\xef\xbb\xbf# to hide\r\na, b\r\n\r\n,,\r\nb, a\r\na -> c")
    assert list(map(str, read_patterns(path, NAMES, "utf-8"))) == ["a, b", "a -> c"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a, hole milk", "no item 'hole milk'; the nearest names are: whole milk"),
        ("WHOLE MILK", "the nearest names are: whole milk"),
        ("f", "the nearest names are: sex=f"),
        ("zzz\x1b[2J", r"no item 'zzz\\x1b\[2J'; its items include"),
        ("a b", "put commas between items"),
        ("a; whole milk", "put commas between items"),
        ("a => b", "put commas between items and -> in a rule"),
        ('"a, b -> c"', "put commas between items"),
        ("a -> b -> c", "more than one ->"),
        ("a ->", "needs an item"),
        ("a, b -> a", "'a' is on both sides"),
        ("* -> *", "stands alone on one side"),
        ("a, * -> b", "stands alone on one side"),
        ("a, *", "stands for one side of a rule"),
        ('"a, b', "must be closed"),
    ],
)
def test_a_bad_line_is_named(tmp_path, line, message):
    path = tmp_path / "sensitive.txt"
    path.write_text(f"a\n\n{line}\n")
    with pytest.raises(InputError, match=rf"sensitive\.txt, line 3: .*{message}"):
        read_patterns(path, NAMES, "utf-8")


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "cannot be read"), (b"\n", "lists no pattern"), (b"\xff\xfea", "is not utf-8")],
)
def test_a_bad_file_is_named(tmp_path, content, message):
    if content:
        (tmp_path / "s.txt").write_bytes(content)
    with pytest.raises(InputError, match=rf"s\.txt.*: {message}"):
        read_patterns(tmp_path / "s.txt", NAMES, "utf-8")


def test_too_many_patterns_are_refused(monkeypatch):
    monkeypatch.setattr(patterns, "MAX_PATTERNS", 2)
    with pytest.raises(LimitError, match="3 sensitive patterns"):
        read_patterns([["a"], ["b"], ["c"]], NAMES, "utf-8")
