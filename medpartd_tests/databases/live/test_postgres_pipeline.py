"""A query and its safeguards travel together. However it ends, the connection is left as it was."""

import itertools
import os
import signal
import sys
import threading
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from medpartd.databases.live import postgres_pipeline
from medpartd.databases.live.address import Address
from medpartd.databases.live.postgres import PostgresSession
from medpartd.databases.live.session import Limits
from medpartd.errors import MedpartdError
from medpartd.sql.errors import LimitExceeded, QueryError, Untranslatable
from medpartd_tests.databases.live.conftest import on
from medpartd_tests.databases.live.test_safety import ENDLESS, NUMBERS, until

pytestmark = on("postgres")


@pytest.fixture(params=["idle", "in a transaction"])
def session(store, request):
    """On a caller's connection, whose state must outlast the test."""

    def state():
        asked = "SELECT current_setting('statement_timeout'), current_setting('transaction_read_only')"
        return connection.execute(asked).fetchall(), connection.execute("TABLE salaries").fetchall()

    url = Address(store.url, Path.cwd()).url.text
    with closing(
        psycopg.connect(url, autocommit=request.param == "idle", application_name="medpartd")
    ) as connection:
        connection.execute("INSERT INTO salaries VALUES ('Bo', 5)")
        before = state(), connection.info.transaction_status
        made = PostgresSession(connection, Limits(30, 1024**2))
        yield made
        assert (state(), connection.info.transaction_status) == before
        assert made.run("SELECT 1").cells == [(1,)]


def test_all_is_sent_before_any_reply_is_read(session, tmp_path):
    session.run("SELECT 1")
    with (tmp_path / "trace").open("w") as trace:
        session.connection.pgconn.trace(trace.fileno())
        session.connection.pgconn.set_trace_flags(psycopg.pq.Trace.SUPPRESS_TIMESTAMPS)
        session.run("SELECT 2")
        session.connection.pgconn.untrace()
    senders = [line[0] for line in (tmp_path / "trace").read_text().splitlines() if line[1:2] == "\t"]
    assert set(senders) == {"F", "B"}  # frontend and backend
    assert "BF" not in "".join(senders)


@pytest.mark.parametrize("count", [0, 1, 500, 1201])
def test_every_row_and_name_arrives(session, count):
    result = session.run(f'SELECT n AS "größe", n % 2 AS b FROM generate_series(1, {count}) n')
    assert result == (["größe", "b"], [(n, n % 2) for n in range(1, count + 1)])


def test_a_long_query_is_sent_whole(session):
    assert session.run(f"SELECT length('{'x' * 5_000_000}')").cells == [(5_000_000,)]


@pytest.mark.parametrize(
    ("sql", "error"),
    [
        ("SELECT nope", QueryError),
        ("SELECT 1 / (1000 - n) FROM generate_series(1, 2000) n", QueryError),
        ("SELECT 1); SELECT (1", QueryError),
        ("SELECT DATE '0044-03-15 BC'", Untranslatable),
        ("SELECT repeat('x', 2000000)", LimitExceeded),
        (NUMBERS + "SELECT a.i FROM n a, n b, n c", LimitExceeded),
    ],
)
def test_a_query_that_fails_is_undone(session, sql, error):
    with pytest.raises(error):
        session.run(sql)


def test_a_setting_that_a_query_changes_is_undone(session):
    assert session.run("SELECT set_config('statement_timeout', '123', false)").cells == [("123ms",)]


def test_ctrl_c_cancels_on_the_server(session, store):
    def interrupt():
        until(store.server.running)
        os.kill(os.getpid(), signal.SIGINT)

    session.run("SELECT 1")
    threading.Thread(target=interrupt).start()
    with pytest.raises(KeyboardInterrupt):
        session.run(ENDLESS)
    assert not store.server.running()


def test_ctrl_c_at_any_step_leaves_the_connection_as_it_was(session):
    def run_interrupted(calls):
        """As Ctrl-C does, after that many calls have returned."""

        def count(frame, event, argument):
            is_ours = frame.f_code.co_filename == postgres_pipeline.__file__
            if is_ours and event in ("return", "c_return") and next(returned) == calls:
                raise KeyboardInterrupt

        returned = itertools.count()
        sys.setprofile(count)
        try:
            return session.run("SELECT generate_series(1, 3)")
        except KeyboardInterrupt:
            return None
        finally:
            sys.setprofile(None)

    session.run("SELECT 1")
    status = session.connection.info.transaction_status
    for calls in itertools.count():
        if run_interrupted(calls):
            break
        assert session.connection.info.transaction_status == status
        assert session.connection.execute("SHOW transaction_read_only").fetchall() == [("off",)]
    assert calls > 20


def test_no_query_runs_where_a_safeguard_fails(session, store, monkeypatch):
    store.execute("CREATE SEQUENCE numbers")
    with monkeypatch.context() as patch:
        begin, end = session._begin_and_end()
        patch.setattr(session, "_begin_and_end", lambda: ([begin[0], "SET LOCAL nope = on"], end))
        with pytest.raises(MedpartdError, match="nope"):
            session.run("SELECT nextval('numbers')")
    assert store.execute("SELECT is_called FROM numbers") == [(False,)]
