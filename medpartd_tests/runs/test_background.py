import sqlite3
import threading
import time
from functools import partial

import anyio
import pytest
import yaml

from medpartd.databases.live.database import LiveDatabase
from medpartd.opening import open_suite
from medpartd.project import Project
from medpartd.runs.background import each_at_once
from medpartd.runs.validation import Validator, validate

each_when_idle = partial(each_at_once, when_idle=True)


def most_at_once(wait, count, limit):
    running, counts = set(), []

    async def work(item):
        running.add(item)
        counts.append(len(running))
        await wait(running)
        running.remove(item)

    anyio.run(each_when_idle, work, range(count), limit)
    assert len(counts) == count
    return max(counts)


def test_work_that_waits_overlaps_up_to_the_limit():
    is_full = threading.Event()

    async def until_full(running):
        while not is_full.is_set():
            await anyio.sleep(0.05)
            if len(running) >= 10:
                is_full.set()

    assert most_at_once(until_full, 30, limit=10) == 10


def test_work_that_keeps_the_process_busy_goes_in_turn(monkeypatch):
    monkeypatch.setattr(time, "process_time", time.monotonic)  # busy, however the machine is loaded

    async def a_few_steps(running):
        for _ in range(3):
            await anyio.lowlevel.checkpoint()

    assert most_at_once(a_few_steps, 30, limit=10) == 1


def test_a_busy_process_still_starts_others_beside_slow_work(monkeypatch):
    monkeypatch.setattr(time, "process_time", time.monotonic)
    is_joined = threading.Event()

    async def until_joined(running):
        if len(running) > 1:
            is_joined.set()
        await anyio.to_thread.run_sync(is_joined.wait, 30)

    assert most_at_once(until_joined, 2, limit=2) == 2


def test_the_first_error_ends_the_rest_and_is_raised_as_it_was():
    async def work(item):
        if item == 3:
            raise KeyError(item)
        await anyio.sleep_forever()

    with pytest.raises(KeyError):
        anyio.run(each_when_idle, work, range(100), 10)


def test_queries_begun_ahead_end_with_the_run(tmp_path):
    endless = "WITH RECURSIVE up(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM up) SELECT MAX(n) FROM up"
    suite, before = on_sqlite(tmp_path, [endless] * 9), set(threading.enumerate())

    with Validator(suite).working_ahead(suite.questions.questions):
        begun = set(threading.enumerate()) - before

    assert begun
    for thread in begun:
        thread.join(20)  # the queries' own limit is 60 s
        assert not thread.is_alive()


def on_sqlite(folder, queries):
    sqlite3.connect(folder / "shop.sqlite").executescript("CREATE TABLE t (n)").connection.close()
    questions = [
        {"id": f"q{at}", "question": f"{at}?", "expected_sql": sql} for at, sql in enumerate(queries)
    ]
    (folder / "questions.yaml").write_text(
        yaml.safe_dump({"database": "shop.sqlite", "questions": questions})
    )
    return open_suite(Project.find(folder), folder / "questions.yaml")


def test_in_a_batch_each_question_runs_once_and_keeps_its_own_problem(tmp_path, monkeypatch):
    queries = [f"SELECT {at}" if at % 7 else f"SELECT nope{at}" for at in range(60)]
    suite, ran, query = on_sqlite(tmp_path, queries), [], LiveDatabase.query
    monkeypatch.setattr(LiveDatabase, "query", lambda self, sql: ran.append(sql) or query(self, sql))

    found = validate(suite, suite.questions.questions, max_cost=0)

    assert sorted(ran) == sorted(queries)
    for at, each in enumerate(found):
        assert each.expected.rows == [[at]] if at % 7 else f"nope{at}" in each.problem


def test_slow_questions_are_not_batched_behind_one_another(tmp_path, monkeypatch):
    suite, query = on_sqlite(tmp_path, [f"SELECT {at + 1}" for at in range(8)]), LiveDatabase.query
    four_at_once = threading.Barrier(4, timeout=20)
    monkeypatch.setattr(LiveDatabase, "query", lambda self, sql: (four_at_once.wait(), query(self, sql))[1])

    assert [each.problem for each in validate(suite, suite.questions.questions, max_cost=0)] == [None] * 8
