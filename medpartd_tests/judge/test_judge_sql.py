import json
import sqlite3
from contextlib import closing

import duckdb
import pytest

from medpartd import judge_sql
from medpartd.databases.live import caps
from medpartd.errors import MedpartdError
from medpartd.judge.verdict import NotJudged
from medpartd_tests.support.paths import shared


@pytest.fixture(params=["sqlite", "duckdb"])
def database(request):
    connection = (
        sqlite3.connect(":memory:") if request.param == "sqlite" else duckdb.connect(config={"threads": 1})
    )
    connection.execute("CREATE TEMP TABLE t (year INTEGER, claims INTEGER, cost DOUBLE)")
    connection.execute("INSERT INTO t VALUES (2022, 1000, 500.2), (2024, 2000, 900.2)")
    with closing(connection):
        yield (
            connection,
            lambda *sql, **options: judge_sql(*sql, connection, dialect=request.param, **options),
        )


def test_copied_integers_are_keys_unless_declared(database):
    _, judge = database
    assert not judge("SELECT year, cost FROM t", "SELECT 4046 - year, cost FROM t")
    assert not judge("SELECT claims FROM t", "SELECT claims + 1 FROM t", tolerance=0.01)
    assert judge("SELECT claims FROM t", "SELECT claims + 1 FROM t", measures=["CLAIMS"], tolerance=0.01)
    assert judge("SELECT SUM(claims), MAX(cost) FROM t", "SELECT SUM(claims) + 1, 900 FROM t", tolerance=0.01)


@pytest.mark.parametrize(
    "picked",
    [
        "t JOIN (SELECT MAX(claims) AS most FROM t) AS m ON claims = most",
        "t WHERE claims IN (SELECT MAX(claims) FROM t)",
        "t GROUP BY year, cost HAVING SUM(claims) <> 1000",
    ],
)
def test_a_dropped_threshold_fails(database, picked):
    assert "a filter is missing" in database[1](f"SELECT year, cost FROM {picked}", "SELECT * FROM t").reason


def test_a_cast_keeps_the_role(database):
    _, judge = database
    assert not judge("SELECT CAST(year AS DOUBLE) FROM t", "SELECT year + 1 FROM t")
    assert judge("SELECT CAST(cost AS INTEGER) FROM t", "SELECT cost FROM t")


def test_accepted_alternatives(database):
    _, judge = database
    verdict = judge("SELECT 1", "SELECT 2", accept_sql="SELECT 2")
    assert (verdict.matched, verdict.reason) == (1, "Matches accepted alternative 1.")


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ("SELECT nope FROM t", "nope"),
        ("SELEC 1 FROM t", "syntax error"),
        ("SELECT 'a", "quote"),
        (" -- none", "no SQL"),
    ],
)
def test_an_answer_that_does_not_run_fails(database, answer, message):
    _, judge = database
    verdict = judge("SELECT 1", answer)
    assert not verdict
    assert message in verdict.reason


def test_an_expected_query_that_does_not_run_raises(database):
    with pytest.raises(MedpartdError, match=r"expected query did not run: .*nope"):
        database[1]("SELECT nope FROM t", "SELECT 1")


@pytest.mark.parametrize(
    "answer",
    [
        "DELETE FROM t RETURNING 1",
        "DROP TABLE t",
        "SELECT 1; DELETE FROM t",
        "WITH a AS (SELECT 1) DELETE FROM t",
        "WITH a AS (SELECT 1) REPLACE INTO t VALUES (1, 1, 1)",
        "WITH a AS (UPDATE t SET year = 1 RETURNING 1) SELECT * FROM a",
        "EXPLAIN ANALYZE DELETE FROM t",
        "ROLLBACK",
        "PRAGMA query_only = 1",
        "SELECT nextval('s')",
    ],
)
def test_an_answer_cannot_change_the_database(database, answer):
    connection, judge = database
    assert not judge("SELECT 1", answer)
    connection.execute("INSERT INTO t VALUES (0, 0, 0)")
    assert connection.execute("SELECT COUNT(*), SUM(year) FROM t").fetchall() == [(3, 4046)]


def test_words_that_only_look_like_writes_run(database):
    assert database[1]("SELECT 'b'", "SELECT replace('a', 'a', 'b') AS \"delete\", '; DROP' -- INTO\n;")


def test_an_endless_answer_fails(database, monkeypatch):
    monkeypatch.setattr(caps, "MAX_RESULT_ROWS", 100)
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 500) SELECT i FROM n"
    assert "more than 100 rows" in database[1]("SELECT 1", endless).reason


def test_a_query_that_never_ends_is_stopped(database):
    _, judge = database
    endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT 1 - i FROM n) SELECT COUNT(*) FROM n"
    verdict = judge("SELECT 1", endless, timeout=0.2)
    assert (verdict.substantive, "0.2" in verdict.reason) == (False, True)
    with pytest.raises(MedpartdError, match="expected query did not run"):
        judge(endless, "SELECT 1", timeout=0.2)
    assert judge("SELECT COUNT(*) FROM t", "SELECT COUNT(year) FROM t", timeout=0.2)
    with pytest.raises(MedpartdError, match="above 0"):
        judge("SELECT 1", "SELECT 1", timeout=0)


def test_sqlite_mixed_types_and_broken_text():
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.row_factory = sqlite3.Row
        connection.execute("CREATE TABLE t (x)").execute(
            "INSERT INTO t VALUES (1), ('n/a'), (2.5), (CAST(x'ff' AS TEXT))"
        )
        assert judge_sql(
            "SELECT x FROM t", "SELECT CAST(x AS TEXT) FROM t", connection, dialect="sqlite"
        ).exact
        assert not judge_sql("SELECT x FROM t", "SELECT x + 0 FROM t", connection, dialect="sqlite")
        assert (connection.text_factory, connection.row_factory) == (str, sqlite3.Row)


def test_spider():
    only_ours, only_theirs = [], []
    for pair in map(json.loads, shared("spider/pairs.jsonl").read_text().splitlines()):
        path = shared(f"spider/database/{pair['db_id']}.sqlite")
        with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as connection:
            queries = pair["gold_sql"], pair["predicted_sql"]
            verdict = judge_sql(*queries, connection, dialect="sqlite", question=pair["question"])
        assert ("did not run" in verdict.reason) == (pair["spider_match"] is None), pair["id"]
        if verdict.substantive != bool(pair["spider_match"]):
            (only_ours if verdict else only_theirs).append(pair["id"])
    assert (len(only_ours), only_theirs) == (31, [414, 580])  # docs/judging.md says what these are


def test_shared_cases():
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.execute(shared("judge/shop.sql").read_text())
        for case in map(json.loads, shared("judge/sql_cases.jsonl").read_text().splitlines()):
            queries = case["expected_sql"], case["actual_sql"]
            verdict = judge_sql(*queries, connection, dialect="duckdb", question=case["question"])
            wanted = case["substantive"], case["exact"], case.get("weak", False)
            assert (verdict.substantive, verdict.exact, verdict.weak) == wanted, case["why"]


def test_a_failure_against_rows_cut_off_by_chance_is_no_verdict(judged):
    with pytest.raises(NotJudged, match="LIMIT without ORDER BY"):
        judged("SELECT id FROM orders LIMIT 1", "SELECT id FROM orders WHERE id = 7")
    assert not judged("SELECT id FROM orders WHERE id = 1 LIMIT 1", "SELECT id FROM orders WHERE id = 7")
