"""Sources that are queries, on SQLite and on a PostgreSQL that these tests start."""

import os
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

import pparm_smc
from pparm_smc.data.reading.reader import read
from pparm_smc.data.source import make_source
from pparm_smc.errors import InputError

pytest.importorskip("sqlalchemy")

PASSWORD = "opensesame"
SALES = """
    create table sales (basket integer, sku text, price numeric(8, 3));
    insert into sales values (1, 'ale', 7), (1, 'nuts', 1.234), (2, 'ale', 7), (3, null, null);
"""


@pytest.fixture(scope="module")
def postgresql():
    """The url of a server that listens only on a socket in a folder of its own."""
    psycopg = pytest.importorskip("psycopg")
    found = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")), shutil.which("initdb")]
    if not found[0]:
        pytest.skip("PostgreSQL is not installed")
    programs = Path(found[0]).resolve().parent
    user = "nobody" if os.geteuid() == 0 else None  # it will not run as root
    with tempfile.TemporaryDirectory() as folder:  # a socket's path must be short

        def run(program, *arguments):
            command = [programs / program, "--pgdata", "data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(PASSWORD)
        for path in (folder, f"{folder}/password") if user else ():
            shutil.chown(path, user)
        run("initdb", "-U", "shop", "-A", "scram-sha-256", "--pwfile=password", "-E", "utf8", "-N")
        run("pg_ctl", "start", "--log=log", f"--options=-c listen_addresses= -k {folder}")
        try:
            url = f"postgresql://shop:{PASSWORD}@/postgres?host={folder}"
            with psycopg.connect(url) as link:
                link.execute(SALES)
            yield url
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


@pytest.fixture
def sqlite(tmp_path):
    with closing(sqlite3.connect(tmp_path / "the shop.db")) as database:
        database.executescript(SALES)
    return "sqlite:///the shop.db"


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def query(tmp_path):
    def query(url, text, name="shop.toml"):
        (tmp_path / name).write_text(f'url = "{url}"\nquery = """{text}"""\n')
        return tmp_path / name

    return query


def test_a_query_is_read_like_a_table(url, query):
    path = query(url, "select * from sales where coalesce(sku, ':x') not like 'z%' order by basket")
    baskets = read(make_source(path, id="basket", item="sku"))
    assert (baskets.ids, list(baskets)) == (["1", "2", "3"], [["ale", "nuts"], ["ale"], []])
    assert read(make_source(path, columns="price")).names == ["price=1.234", "price=7"]
    assert read(make_source(path, id="basket", columns="price", bins="price=2")).names == [
        "price=[-inf,2)",
        "price=[2,inf)",
    ]


def test_each_party_runs_its_own_query(url, query):
    paths = [query(url, f"select * from sales where basket = {n}", f"s{n}.toml") for n in (1, 2, 3)]
    result = pparm_smc.mine(paths, id="basket", item="sku", min_count=2)
    assert (result.transactions, result.found.as_dict()) == (3, {("ale",): 2})


def test_a_query_changes_nothing(url, query):
    with pytest.raises(InputError, match="failed"):
        read(make_source(query(url, "delete from sales returning sku"), layout="table"))
    assert len(read(make_source(query(url, "select * from sales"), layout="table"))) == 4


def test_a_faulty_query_gets_the_database_s_own_words(url, query):
    with pytest.raises(InputError, match=r"the query 'select \* from sails': failed: .*sails"):
        read(make_source(query(url, "select * from sails"), layout="table"))


def test_arrays_are_baskets(postgresql, query):
    path = query(postgresql, "select array_agg(sku) from sales group by basket order by basket")
    assert list(read(make_source(path, layout="basket"))) == [["ale", "nuts"], ["ale"], []]


def test_a_mistyped_file_is_not_made(query, tmp_path):
    with pytest.raises(InputError, match="unable to open"):
        read(make_source(query("sqlite:///none.db", "select 1"), layout="table"))
    assert not (tmp_path / "none.db").exists()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("shop:", "nobody:"),
        ("/postgres?", f"/{PASSWORD}?"),
        ("postgresql:", "unknown:"),
        ("://", ":"),
        (":open", ":x@open"),
        ("?host", "?no_such_option=1&host"),
    ],
)
def test_no_message_shows_the_password(postgresql, query, old, new):
    source = make_source(query(postgresql.replace(old, new), "select 1"), layout="table")
    with pytest.raises(InputError) as refusal:
        read(source)
    assert PASSWORD not in f"{refusal.value} {source!r} {refusal.value.__cause__}"
