"""The guard, the read-only session and the time limit, each without the others."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pytest
import yaml

from medpartd.databases.live.address import Address
from medpartd.databases.live.engines import engine_at
from medpartd.databases.live.session import Limits, Session
from medpartd.databases.protocol import DatabaseUnavailable
from medpartd.errors import MedpartdError
from medpartd.sql.errors import GuardRejection, LimitExceeded, QueryError, Untranslatable
from medpartd_tests.databases.live.conftest import on, rows

QUERIES = yaml.safe_load(Path(__file__).with_name("queries.yaml").read_text())
NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 900) "
ENDLESS = NUMBERS + "SELECT MAX(a.i + b.i + c.i + d.i) FROM n a, n b, n c, n d"
WRITERS = {
    "postgres": "CREATE SEQUENCE numbers; "
    "CREATE FUNCTION emptied() RETURNS int LANGUAGE sql AS 'DELETE FROM orders RETURNING 1'",
    "mysql": "CREATE FUNCTION emptied() RETURNS int BEGIN DELETE FROM orders; RETURN 1; END",
}


def cases(kind, store):
    file = (store.server.folder if store.server else Path.cwd()) / "written"
    if kind == "writing" and store.dialect in WRITERS:
        store.execute("CREATE SEQUENCE numbers; " * store.is_mariadb + WRITERS[store.dialect])
    queries = QUERIES[kind]["all"] + QUERIES[kind][store.dialect]
    queries += QUERIES[kind].get("mariadb", []) if store.is_mariadb else []
    return [sql.replace("FILE'", f"{file}'") for sql in queries], file


def outcome(run, sql):
    try:
        run(sql)
    except MedpartdError as error:
        return error
    return None


def unguarded(store, **limits):
    address = Address(store.url, Path.cwd())
    return closing(engine_at(address).session.open(address, Limits(**limits)))


def until(condition):
    due = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < due
        time.sleep(0.02)


def test_no_ordinary_query_is_refused(store):
    database = store.open("customers", "orders")
    assert {
        sql: error for sql in cases("ordinary", store)[0] if (error := outcome(database.query, sql))
    } == {}


@pytest.mark.parametrize("kind", ["writing", "prying"])
def test_the_guard_alone_holds(store, kind, monkeypatch):
    queries, sent = cases(kind, store)[0], []
    database = store.open("customers", "orders")
    run = Session.run
    monkeypatch.setattr(Session, "run", lambda self, sql: sent.append(sql) or run(self, "SELECT 1"))
    assert [sql for sql in queries if not isinstance(outcome(database.query, sql), GuardRejection)] == []
    assert sent == []


def test_the_session_alone_holds(store):
    queries, file = cases("writing", store)
    before = store.execute("SELECT * FROM orders")
    with unguarded(store) as session:
        assert [sql for sql in queries if not outcome(session.run, sql)] == []
        assert session.run("SELECT 1")
    assert store.execute("SELECT * FROM orders") == before
    assert not file.exists()


def test_the_time_limit_stops_a_query_and_the_next_one_runs(store):
    database = store.open(seconds=0.3)
    with pytest.raises(LimitExceeded, match=r"0\.3 s"):
        database.query(ENDLESS)
    assert rows(database, "SELECT COUNT(*) FROM orders") == [(3,)]


@on("postgres", "mysql")
def test_a_stricter_time_limit_of_the_role_is_kept(store):
    limit, undo = {
        "postgres": ("ALTER ROLE reader SET statement_timeout = 300", "ALTER ROLE reader RESET ALL"),
        "mariadb": [f"ALTER USER reader@'127.0.0.1' WITH MAX_STATEMENT_TIME {each}" for each in (0.3, 0)],
        "mysql": [f"SET GLOBAL max_execution_time = {each}" for each in (300, 0)],
    }["mariadb" if store.is_mariadb else store.dialect]
    store.execute(limit)
    try:
        with pytest.raises(LimitExceeded, match=r"0\.3 s"):
            store.open(url=store.server.url(store.name, "reader"), seconds=5).query(ENDLESS)
    finally:
        store.execute(undo)


@on("postgres", "mysql")
def test_the_server_alone_keeps_the_time_limit(store, monkeypatch):
    monkeypatch.setattr(Session, "cancel", lambda self: None)
    with unguarded(store, seconds=0.3) as session, pytest.raises(LimitExceeded):
        session.run(ENDLESS)
    assert not store.server.running()


def test_closing_stops_a_running_query(store):
    database = store.open()
    rows(database, "SELECT 1")
    with ThreadPoolExecutor() as threads:
        running = threads.submit(database.query, ENDLESS)
        until(store.server.running) if store.server else time.sleep(0.3)
        database.close()
        with pytest.raises(DatabaseUnavailable):
            running.result(20)
    assert not (store.server and store.server.running())
    assert rows(database, "SELECT 1") == [(1,)]


@pytest.mark.parametrize("cap", ["rows", "memory"])
def test_a_huge_result_is_cut_off_while_it_streams(store, cap, monkeypatch):
    if cap == "rows":
        monkeypatch.setattr("medpartd.databases.live.caps.MAX_RESULT_ROWS", 1000)
    database = store.open(seconds=30, memory_bytes=40 * 1024**2)
    with pytest.raises(LimitExceeded, match="1,000 rows" if cap == "rows" else "40 MiB"):
        database.query(NUMBERS + f"SELECT a.i, '{'x' * 500}' FROM n a, n b, n c")
    assert rows(database, "SELECT 1") == [(1,)]


@on("postgres", "mysql")
def test_connections_are_few_and_a_dropped_one_is_made_again(store):
    database = store.open()
    ask, drop = {
        "postgres": ("SELECT pg_backend_pid()", "SELECT pg_terminate_backend({}, 5000)"),
        "mysql": ("SELECT CONNECTION_ID()", "KILL {}"),
    }[store.dialect]
    with ThreadPoolExecutor(16) as threads:
        used = set(
            threads.map(lambda _: database._using_session(lambda each: each.ask(ask)[0][0]), range(64))
        )
    assert len(used) <= 4
    for each in used:
        store.execute(drop.format(each))
    assert rows(database, "SELECT 1") == [(1,)]


@on("postgres", "mysql")
def test_waiting_for_a_lock_is_no_fault_of_the_query(store):
    database = store.open(seconds=2)
    rows(database, "SELECT 1")
    with closing(store.server.connect(store.name)) as other:
        other.cursor().execute(
            "BEGIN; LOCK orders" if store.dialect == "postgres" else "LOCK TABLES orders WRITE"
        )
        with pytest.raises(DatabaseUnavailable, match=r"(?i)lock"):
            database.query("SELECT * FROM orders")


@on("postgres", "mysql")
def test_a_function_that_may_write_needs_listing(store):
    body = "LANGUAGE sql AS 'SELECT n * 2'" if store.dialect == "postgres" else "RETURN n * 2"
    store.execute(f"CREATE FUNCTION twice(n int) RETURNS int {body}")
    with pytest.raises(GuardRejection, match="`functions`"):
        store.open().query("SELECT twice(2)")
    assert rows(store.open(functions=["Twice"]), "SELECT twice(2)") == [(4,)]


def test_a_mistake_gets_the_engines_own_words(store):
    database = store.open()
    for sql, words in (
        ("SELECT nope FROM orders", "nope"),
        ("SELECT id FROM orders WHERE (", "(?i)syntax|incomplete"),
    ):
        with pytest.raises(QueryError, match=words) as raised:
            database.query(sql)
        assert raised.value.kind == "query"


@on("mysql")
def test_mysql_blames_a_query_only_for_its_own_mistakes(store):
    database = store.open(url=store.server.url(store.name, "reader"))
    with pytest.raises(QueryError, match="near 'select FROM orders' "):
        database.query("SELECT id AS select FROM orders")
    with pytest.raises(QueryError, match=r"no such function|does not exist"):
        database.query("SELECT DATE_PART('year', day) FROM orders")
    with pytest.raises(Untranslatable, match="SQL_CALC_FOUND_ROWS"):
        database.query("SELECT SQL_CALC_FOUND_ROWS id FROM orders")


@on("mysql")
def test_ansi_quotes_hide_no_table_from_the_guard(store):
    sql = 'SELECT 1 AS "a\\", (SELECT pay FROM salaries) AS b -- "'
    assert rows(store.open("orders"), sql) == [(1,)]
    store.execute("SET GLOBAL sql_mode = 'ANSI'")
    try:
        with pytest.raises(GuardRejection, match="ANSI_QUOTES"):
            store.open("orders").query(sql)
    finally:
        store.execute("SET GLOBAL sql_mode = DEFAULT")
