"""Run by `make test-bigquery`."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from google.cloud import bigquery

from medpartd.databases.bigquery.client import connect
from medpartd.databases.cells import json_rows
from medpartd.partd.dataset import open_dataset
from medpartd.partd.load import load_files
from medpartd.partd.sample.write import write_sample
from medpartd.partd.tables import TABLES
from medpartd.project import Project
from medpartd.settings import Settings
from medpartd.suites.question_file import read_questions
from medpartd_tests.databases.bigquery.conftest import point_at, remote_dataset
from medpartd_tests.support.bigquery_emulator import emulating, zetasql_objections
from medpartd_tests.support.bigquery_server import DAY_MS, PROJECT
from medpartd_tests.support.cli import medpartd
from medpartd_tests.support.cms_files import write_year
from medpartd_tests.support.paths import REPO

pytestmark = pytest.mark.emulator

QUESTIONS = read_questions(REPO / "eval/questions.yaml").questions
OVERTURE, AREAS = REPO / "eval/overture", "`bigquery-public-data.overture_maps.division_area`"
# A made-up row in the table's layout, with the area of Paris.
ONE_AREA = """
    SELECT STRUCT('Paris' AS `primary`) AS names, 'FR' AS country, 'county' AS subtype, 'land' AS class,
      STRUCT(2.2 AS xmin, 2.344 AS xmax, 48.8 AS ymin, 48.89 AS ymax) AS bbox,
      ST_GEOGFROMTEXT('POLYGON((2.2 48.8, 2.344 48.8, 2.344 48.89, 2.2 48.89, 2.2 48.8))') AS geometry
"""


@pytest.fixture(scope="module")
def embedded(tmp_path_factory):
    """The sample on DuckDB, and in the emulator's dataset `sample`, loaded from another folder."""
    folder = tmp_path_factory.mktemp("emulator")
    project = Project(folder, Settings())
    load_files(project, write_sample(folder / "csv"))
    with emulating(folder, PROJECT) as url, pytest.MonkeyPatch.context() as patch:
        point_at(url, patch)
        patch.setenv("MEDPARTD_BQ_DATASET", "sample")
        patch.chdir(tmp_path_factory.mktemp("loader"))
        loaded = medpartd("load", folder / "csv")
        assert loaded.status == 0, loaded.text
        yield open_dataset(project, connect).database


@pytest.fixture(scope="module")
def emulated(embedded, tmp_path_factory):
    return open_dataset(Project.find(tmp_path_factory.mktemp("teammate")), connect).database


@pytest.mark.parametrize("question", QUESTIONS, ids=lambda question: question.id)
def test_an_expected_query_gives_duckdbs_result(embedded, emulated, question):
    def rows(warehouse):
        found = json_rows(warehouse.query(question.expected_sql).table)
        return sorted(
            found, key=lambda row: [f"{cell:.6g}" if type(cell) is float else str(cell) for cell in row]
        )

    assert (expected := rows(embedded))
    assert rows(emulated) == [
        [pytest.approx(cell, rel=1e-9) if type(cell) is float else cell for cell in row] for row in expected
    ]


@pytest.mark.usefixtures("embedded")
def test_a_teammate_with_no_files_verifies_and_gets_the_same_verdicts():
    assert medpartd("verify").status == 0
    run = medpartd("eval", "--answers", REPO / "eval/answers/mistakes.jsonl", "--json").json
    assert (run["complete"], run["substantive"], run["total"]) == (True, 20, 30)


@pytest.mark.usefixtures("embedded")
def test_a_sixty_day_default_is_inherited_caught_and_removed(monkeypatch):
    monkeypatch.setenv("MEDPARTD_BQ_DATASET", "expiring")
    remote = remote_dataset(bq_dataset="expiring")
    dataset = bigquery.Dataset(remote.id)
    dataset.default_table_expiration_ms = 60 * DAY_MS
    remote.client.create_dataset(dataset)
    assert medpartd("load", write_year()).status == 0
    assert all(remote.find_table(table.short_name).expires for table in TABLES)

    caught = medpartd("verify", "--json")
    failed = {check["name"]: check["findings"] for check in caught.json["checks"] if check["passed"] is False}
    assert (caught.status, len(failed)) == (1, 7)
    assert all("59 days left" in failed[f"{table.short_name}.no_expiry"][0] for table in TABLES)

    assert medpartd("remove-expiry", "--yes").status == 0
    assert not any(remote.find_table(table.short_name).expires for table in TABLES)
    assert medpartd("verify").status == 0


@pytest.mark.usefixtures("embedded")
def test_the_overture_example_runs_on_a_declared_table_and_its_information_schema():
    client = remote_dataset().client
    client.create_dataset("bigquery-public-data.overture_maps")
    client.query(f"CREATE TABLE {AREAS} AS {ONE_AREA}").result()
    questions = "--questions", OVERTURE / "questions.yaml", "--json"
    run = medpartd("eval", "--answers", OVERTURE / "answers.jsonl", "--only", "paris", *questions)
    assert [question["status"] for question in run.json["questions"]] == ["pass"]
    sql = "SELECT column_name FROM `bigquery-public-data.overture_maps.INFORMATION_SCHEMA.COLUMNS`"
    assert ["geometry"] in medpartd("sql", sql, *questions).json["rows"]
    assert medpartd("sql", sql).status == 2


def queries_in(node, is_sql=False):
    if isinstance(node, dict):
        for key, value in node.items():
            yield from queries_in(value, str(key).endswith("sql") or key == "equivalents")
    elif isinstance(node, list):
        for item in node:
            yield from queries_in(item, is_sql)
    elif is_sql and "SELECT" in str(node):
        yield node.replace(AREAS, f"({ONE_AREA})")


@pytest.mark.usefixtures("embedded")
def test_every_shipped_query_is_valid_googlesql():
    documents = [
        yaml.safe_load(file.read_text()) for file in (REPO / "glossary.yaml", *REPO.glob("eval/*.yaml"))
    ]
    files = REPO / "eval/answers/replayed.jsonl", *OVERTURE.glob("*.jsonl")
    answers = [line for file in files for line in file.read_text().splitlines()]
    documents += [json.loads(line) for line in answers]
    shipped = list(queries_in(documents))
    assert {question.expected_sql.strip() for question in QUESTIONS} < {sql.strip() for sql in shipped}
    medpartd("verify")
    jobs = remote_dataset().client.list_jobs()
    checks = [
        job.query.replace("`sample`", "partd")
        for job in jobs
        if job.labels.items() >= {("purpose", "verify"), ("dataset", "sample")}
    ]
    assert checks
    invalid = "SELECT MEDIAN(tot_clms) FROM partd.provider"
    assert list(zetasql_objections(TABLES, [*shipped, *checks, invalid])) == [invalid]


@pytest.mark.usefixtures("embedded")
def test_the_images_install_and_entry_steps_work_in_a_new_environment(tmp_path):
    words = [word for command in medpartd("deploy", "--json").json["commands"] for word in command]
    flags = dict(word.split("=", 1) for word in words if word.startswith(("--source=", "--set-env-vars=")))
    folder = Path(flags["--source"])
    steps = dict(line.split(" ", 1) for line in (folder / "Dockerfile").read_text().splitlines())
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "image"], check=True)
    programs = str(tmp_path / "image" / "bin")
    install = {**os.environ, "PATH": programs, "PIP_QUIET": "1"}
    subprocess.run(shlex.split(steps["RUN"]), cwd=folder, env=install, check=True)

    variables = dict(pair.split("=") for pair in (*steps["ENV"].split(), *flags["--set-env-vars"].split(",")))
    variables |= {name: os.environ[name] for name in ("BIGQUERY_EMULATOR_HOST", "NO_GCE_CHECK")}
    variables |= {"PATH": programs, "HOME": "/nonexistent", "MEDPARTD_HOME": str(tmp_path / "home")}
    entry = subprocess.run(
        json.loads(steps["ENTRYPOINT"]), cwd=folder, env=variables, capture_output=True, text=True
    )
    assert entry.returncode == 0, entry.stdout + entry.stderr
    assert "synthetic data on bigquery" in entry.stdout
