"""Question sets in the UI, and what reaches it from elsewhere."""

import socket
import sqlite3
from contextlib import closing
from pathlib import Path

import dagster as dg
import pytest
import yaml

from medpartd_tests.support.cli import medpartd
from medpartd_tests.support.cms_files import write_year
from medpartd_tests.support.pipeline import between, failure
from medpartd_tests.support.shop import TOTAL, WRONG, question

pytestmark = pytest.mark.usefixtures("three")

SENSOR = "run_sync_sensor"


def settle(pipeline):
    """All that the sensor reports until it has caught up."""
    made, _ = pipeline.tick(SENSOR)
    pipeline.tick(SENSOR)
    assert pipeline.tick(SENSOR) == (set(), 0)
    return made


def write_set(name, **fields):
    Path(name).write_text(yaml.safe_dump(fields | {"questions": [question("x")]}))


def test_runs_made_elsewhere_are_shown_once(pipeline, shop):
    pipeline.launch("evaluate", tags=between("q0", "q2"))
    assert settle(pipeline) == {("question_set", None)}
    shop.evaluate(answers=shop.answers(q0=WRONG, q1=WRONG, q2=TOTAL))
    shop.evaluate(answers=shop.answers(q0=TOTAL), only="q0")
    assert len(settle(pipeline)) == 7
    verdicts = [pipeline.shown("judgment", each)["verdict"] for each in ("q0", "q1", "q2")]
    assert verdicts == ["pass", "fail", "pass"]
    assert pipeline.checks["judgment.no_wrong_answers"].metadata["ids"].value == ["q1"]


def test_validate_and_audit_at_the_command_line_are_shown_and_outlast_an_evaluation(pipeline, shop):
    shop.set_questions(question("a"), question("b", "SELECT nothing FROM sales"))
    medpartd("validate")
    medpartd("audit")
    settle(pipeline)
    assert pipeline.colours("expected_result") == {"a": "green"}
    assert pipeline.checks["expected_result.valid"].description == "Invalid: b"
    assert pipeline.checks["question_set.weak"].metadata["status"].value == "failed"

    pipeline.launch("evaluate", partition_key="a")
    assert ("question_set", None) not in settle(pipeline)
    shop.set_questions(question("a"), question("b"))
    pipeline.checks.clear()
    assert ("question_set", None) in settle(pipeline)
    assert pipeline.checks["expected_result.valid"].passed
    assert "question_set.weak" not in pipeline.checks


def test_a_faulty_file_fails_that_set_alone_and_keeps_its_verdicts(pipeline, shop):
    Path("eval/other").mkdir()
    write_set("eval/other/questions.yaml", tables={"sales": "../sales.csv"})
    pipeline.launch("evaluate", tags=between("q0", "q2"))
    shop.file.write_text(shop.file.read_text().replace("expected_sql", "expected_sq", 1))
    settle(pipeline)
    for said in (
        pipeline.checks["expected_result.valid"].description,
        failure(pipeline.launch("evaluate", tags=between("q0", "q2"))),
    ):
        assert "questions.yaml, line 2" in said
    assert set(pipeline.colours("judgment").values()) == {"green"}
    assert pipeline.launch("evaluate_other").success
    assert pipeline.shown("other/judgment", "x")["verdict"] == "pass"


def test_a_set_on_a_database_has_its_assets_and_only_a_run_connects(pipeline):
    with closing(sqlite3.connect("eval/shop.sqlite")) as database:
        database.executescript("CREATE TABLE sales (amount REAL); INSERT INTO sales VALUES (1), (2)")
    write_set("eval/file.yaml", database="shop.sqlite")
    with socket.create_server(("127.0.0.1", 0)) as server:
        write_set("eval/server.yaml", database=f"postgresql://eval@127.0.0.1:{server.getsockname()[1]}/shop")
        settle(pipeline)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()
    assert pipeline.shown("server/question_set")["questions"] == 1
    assert pipeline.launch("evaluate_file").success
    assert pipeline.shown("file/judgment", "x")["verdict"] == "pass"


def test_a_set_may_have_any_name(pipeline):
    for name in ("checks", "data", "judgment"):
        write_set(f"eval/{name}.yaml", tables={"sales": "sales.csv"})
    dg.Definitions.validate_loadable(pipeline.definitions)


def test_part_d_is_shown_only_where_it_is_used(pipeline):
    def jobs():
        return {job.name for job in pipeline.definitions.jobs}

    assert jobs() == {"evaluate", "rejudge", "validate", "audit"}
    assert medpartd("load", write_year()).status == 0
    assert jobs() >= {"download_data", "load_data", "verify_data"}
    assert "remove_expiry" not in jobs()  # nothing expires on DuckDB
