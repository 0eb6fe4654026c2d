"""SQLite, and a real PostgreSQL server on the loopback address."""

import os
import pickle
import socket
import sqlite3
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import pytest

import brierly
from benchmarks import postgres
from brierly import InputError
from brierly.sources import Reading, database, servers
from tests.alike import assert_alike
from tests.commands import run

TABLE = """
CREATE TABLE forecasts (q text, p numeric, y integer);
INSERT INTO forecasts VALUES ('a', 0.9, 1), ('b', 0.2, 0), ('c', 1, 1), ('d', 0.5, NULL);
"""
ALL, BRIER = "SELECT * FROM forecasts", 0.05 / 3
SECRETS = (postgres.PASSWORD, quote(postgres.PASSWORD, safe=""), "made-up", "for/tests")


@pytest.fixture
def file(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "my #1.db")) as connection:
        connection.executescript(TABLE)
    return path


@pytest.fixture(scope="module")
def url():
    if not postgres.programs():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
    with postgres.local_postgres() as url:
        postgres.execute(url, TABLE + "CREATE SEQUENCE counter;")
        yield url


@pytest.fixture(params=["file", "url", "sqlalchemy"])
def source(request):
    if request.param == "sqlalchemy":
        file = request.getfixturevalue("file")
        return f"sqlite+pysqlite:///{file.rename(file.with_name('plain.db'))}"
    return request.getfixturevalue(request.param)


def brier(source, **options):
    return brierly.score(source, **options).results[0].brier.value


@pytest.mark.parametrize("query", [ALL, f"-- all\n{ALL} WHERE q NOT LIKE '%:x'; -- done\n"])
def test_a_query(source, query):
    result = brierly.score(source, query=query)
    assert result.results[0].brier.value == pytest.approx(BRIER)
    assert result.rows.excluded == {"missing_outcome": 1}


def test_outcomes_from_a_database(source, write):
    forecasts = write("q,p / a,0.9 / b,0.2 / c,1")
    found = brier(forecasts, truth=source, on="q", query="SELECT q, y FROM forecasts")
    assert found == pytest.approx(BRIER)


def test_a_file_with_one_table_needs_no_query(file):
    assert brier(file) == pytest.approx(BRIER)
    query = "SELECT value AS p, 1 AS y FROM json_each('[0.5]')"
    assert brier(file, query=query) == 0.25


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM forecasts",
        "DROP TABLE forecasts",
        "WITH gone AS (DELETE FROM forecasts RETURNING *) SELECT * FROM gone",
        "WITH one AS (SELECT 1) DELETE FROM forecasts RETURNING *",
        "SELECT 1; COMMIT; DELETE FROM forecasts",
        "SELECT nextval('counter')",
        "VACUUM INTO 'copy.db'",
        "ATTACH 'copy.db' AS other",
        "SELECT nothing FROM forecasts",
        f"{ALL} WHERE p > 1",
    ],
)
def test_a_query_that_writes_or_fails(source, query, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError) as refusal:
        brierly.score(source, query=query)
    assert refusal.value.option == "query"
    assert brier(source, query=ALL) == pytest.approx(BRIER)
    assert not (tmp_path / "copy.db").exists()


def test_a_long_result_waits_on_disk(file, monkeypatch):
    expected = brierly.score(file, query=ALL).to_dict()
    monkeypatch.setattr(database, "MOST_BYTES_HELD", 0)
    monkeypatch.setattr(servers, "_BATCH_ROWS", 3)
    for batch_rows in (None, 2):
        found = brierly.score(file, query=ALL, batch_rows=batch_rows)
        assert_alike(found.to_dict()["results"], expected["results"], 1e-9)
        assert found.table("excluded")["row"].to_list() == [4]
    opened = database.open_database(file, ALL, Reading())
    sent = pickle.dumps(list(opened.parts(2))[-1])
    opened.folder.cleanup()
    assert pickle.loads(sent).read(["q"]).frame["q"].to_list()[-1] == "d"


def test_the_types_of_postgresql(url):
    query = """
        SELECT p, y = 1 AS y, gen_random_uuid() AS id, now() AS at, interval '1 day' AS lead,
            jsonb_build_object('p', p) AS r, ARRAY[1 - p, p] AS z, y AS class
        FROM forecasts"""
    assert brier(url, query=query, id="id", time="at") == pytest.approx(BRIER)
    assert brier(url, query=query, prob="r.p") == pytest.approx(BRIER)
    assert brier(url, query=query, prob="z", outcome="class") == pytest.approx(2 * BRIER)


def test_a_query_that_fails_late_gives_no_result(url):
    query = "SELECT 0.5::float8 AS p, sign(1 / (90000 - g)) AS y FROM generate_series(1, 99000) g"
    with pytest.raises(InputError, match="division by zero"):
        brierly.score(url, query=query)


@pytest.mark.parametrize("form", ["encoded", "as typed", "parameter"])
def test_the_password_appears_nowhere(url, form, write, tmp_path):
    if form == "as typed":
        url = url.replace(SECRETS[1], SECRETS[0])
    if form == "parameter":
        url = url.replace(f":{SECRETS[1]}", "") + f"?password={SECRETS[1]}"
    forecasts, plan = write("q,p / a,0.9"), tmp_path / "plan.toml"
    joined = [forecasts, "--truth", url, "--on", "q", "--query", "SELECT q, y FROM forecasts"]
    ran = [
        run("score", url, "--query", ALL, "--json"),
        run("score", *joined, "--json"),
        run("plan", url, "--query", ALL, "--to", plan),
        run("plan", *joined, "--to", tmp_path / "other.toml"),
        run("score", url),
        run("score", url, "--query", "SELECT nothing"),
        run("score", url, "--query", ALL, "--prob", "nothing"),
        run("score", url.replace("postgres?", "x?") + "x", "--query", ALL),
        run("score", url.replace("tester", "nobody"), "--query", ALL),
        run("score", url.replace("postgresql", "nosuch"), "--query", ALL),
        run("score", url, forecasts),
        run("audit", forecasts, "--training", url, "--id", "q", "--outcome", "p > 0"),
    ]
    assert [one.status for one in ran] == [0, 0, 0] + [2] * 9, [one.err for one in ran]
    said = plan.read_text() + "".join(one.out + one.err for one in ran)
    assert [secret for secret in SECRETS if secret in said] == []


def test_a_server_that_does_not_answer(monkeypatch):
    monkeypatch.setattr(servers, "SECONDS_TO_ANSWER", 1)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"postgresql://me:made-up@127.0.0.1:{silent.getsockname()[1]}/db"
        ran = run("score", url, "--query", ALL)
    assert ran.status == 2 and "Cannot connect" in ran.err and "made-up" not in ran.err


@pytest.mark.parametrize(
    "source", [Path("postgresql://me:made-up@127.0.0.1/db"), "user=me password = 'a made-up'"]
)
def test_a_mistaken_address_shows_no_password(source):
    with pytest.raises(InputError) as refusal:
        brierly.score(source)
    assert "made-up" not in str(refusal.value)
