"""Data that changes during a run, and queries that read the clock."""

import itertools
import sqlite3
import threading
from contextlib import closing
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

import medpartd
from medpartd.databases.embedded.database import EmbeddedDatabase
from medpartd.sql.clock import with_clock_at
from medpartd_tests.databases.live.conftest import on, rows
from medpartd_tests.support.shop import question, statuses

TOTAL, SAME_TOTAL = "SELECT SUM(items) FROM orders", "SELECT SUM(o.items) FROM orders o"
NOON = datetime(2024, 3, 1, 12, 30, tzinfo=UTC)


def evaluated(data, expected, answer):
    """The text of each question is its id."""
    questions = [question(id, sql, question=id, tolerance=0) for id, sql in expected.items()]
    Path("set.yaml").write_text(yaml.safe_dump(data | {"questions": questions}))
    return medpartd.evaluate("set.yaml", assistant=answer).record


def export(*items):
    pq.write_table(pa.table({"items": items}), "next.parquet")
    Path("next.parquet").replace("orders.parquet")


@on("sqlite", "postgres", "mysql")
def test_a_right_answer_passes_though_rows_change_while_it_is_written(store):
    one_at_a_time = threading.Lock()

    def answer(id):
        with one_at_a_time:
            store.execute("UPDATE orders SET items = items * 2")
        return SAME_TOTAL if id == "right" else "SELECT MAX(items) FROM orders"

    record = evaluated({"database": store.url}, {"right": TOTAL, "wrong": TOTAL}, answer)
    assert statuses(record) == {"right": "pass", "wrong": "fail"}


@on("postgres", "mysql")
def test_right_answers_pass_under_constant_writes(store):
    done = threading.Event()

    def write():
        with closing(store.server.connect(store.name)) as connection:
            while not done.wait(0.001):
                connection.cursor().execute("UPDATE orders SET items = items + 1")

    writer = threading.Thread(target=write)
    writer.start()
    try:
        record = evaluated(
            {"database": store.url}, {f"q{n}": TOTAL for n in range(10)}, lambda id: SAME_TOTAL
        )
    finally:
        done.set()
        writer.join()
    assert set(statuses(record).values()) == {"pass"}


def test_a_file_that_is_exported_again_fails_no_right_answer_and_spoils_no_cache():
    export(1, 2)
    data = {"tables": {"orders": "orders.parquet"}}
    assert statuses(evaluated(data, {"a": TOTAL}, lambda id: export(5, 6, 7) or SAME_TOTAL)) == {"a": "pass"}
    export(1, 2)
    assert statuses(evaluated(data, {"a": TOTAL}, lambda id: SAME_TOTAL)) == {"a": "pass"}


def test_a_csv_file_that_is_added_to_a_folder_fails_no_right_answer():
    Path("orders").mkdir()
    Path("orders/1.csv").write_text("items\n1\n")

    def answer(id):
        Path("orders/2.csv").write_text("items\n5\n")
        return SAME_TOTAL if id == "right" else "SELECT MAX(items) FROM orders"

    record = evaluated({"tables": {"orders": "orders"}}, {"right": TOTAL, "wrong": TOTAL}, answer)
    assert statuses(record) == {"right": "pass", "wrong": "fail"}


def test_a_file_that_never_holds_still_is_not_judged(monkeypatch):
    export(1)
    query, counter = EmbeddedDatabase.query, itertools.count(2)
    monkeypatch.setattr(
        EmbeddedDatabase, "query", lambda *arguments: export(next(counter)) or query(*arguments)
    )
    record = evaluated({"tables": {"orders": "orders.parquet"}}, {"a": TOTAL}, lambda id: SAME_TOTAL)
    assert [(each.status, each.cause) for each in record.results.outcomes] == [("error", "outage")]


def test_both_queries_read_one_clock(store):
    now = {
        "sqlite": "strftime('%H:%M:%f', 'now')",
        "mysql": "CAST(NOW(6) AS CHAR)",
    }.get(store.dialect, "CAST(now() AS TEXT)")
    sql = f"SELECT 'at ' || {now}" if store.dialect != "mysql" else f"SELECT CONCAT('at ', {now})"
    answers = {
        "right": f"{sql} AS t FROM orders o WHERE o.id = 1",
        "wrong": f"{sql} FROM orders WHERE id = 9",
    }
    record = evaluated(
        {"database": store.url}, dict.fromkeys(answers, f"{sql} FROM orders WHERE id = 1"), answers.get
    )
    assert statuses(record) == {"right": "pass", "wrong": "fail"}


def test_googlesql_reads_one_clock_and_is_not_cached():
    export(1)
    sql = "SELECT CONCAT('at ', CAST(CURRENT_TIMESTAMP() AS STRING)) FROM orders"
    record = evaluated({"tables": {"orders": "orders.parquet"}}, {"a": sql}, lambda id: f"{sql} AS o")
    assert statuses(record) == {"a": "pass"}
    assert not list(Path(".medpartd").glob("cache/*/*.arrow"))


@pytest.mark.parametrize(
    ("sql", "value"),
    [
        ("date('now', '-1 day')", "2024-02-29"),
        ('strftime("%H", "NOW")', "12"),
        ("datetime()", "2024-03-01 12:30:00"),
        ("CURRENT_DATE || ' ' || current_time", "2024-03-01 12:30:00"),
        ("upper('now') || 'current_date'", "NOWcurrent_date"),
    ],
)
def test_sqlites_clock_is_stopped(sql, value):
    with closing(sqlite3.connect(":memory:")) as connection:
        assert connection.execute(with_clock_at(NOON, f"SELECT {sql}", "sqlite")).fetchall() == [(value,)]


def test_googlesqls_clock_is_stopped():
    clocks = "CURRENT_DATE, CURRENT_DATE('Pacific/Auckland'), CURRENT_DATETIME(), CURRENT_TIMESTAMP()"
    [found] = rows(EmbeddedDatabase({}), with_clock_at(NOON, f"SELECT {clocks}", "bigquery"))
    assert list(map(str, found)) == ["2024-03-01", "2024-03-02", "2024-03-01 12:30:00", str(NOON)]


@on("sqlite")
def test_evaluating_a_file_leaves_no_connection_open(store, monkeypatch):
    opened, connect = [], sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *a, **k: opened.append(connect(*a, **k)) or opened[-1])
    evaluated({"database": store.url}, {"total": TOTAL}, lambda question: SAME_TOTAL)
    assert opened
    for connection in opened:
        with pytest.raises(sqlite3.ProgrammingError, match="closed"):
            connection.execute("SELECT 1")
