"""The whole audit, through the command and through Dagster."""

import json
from pathlib import Path

import dagster as dg
import pytest

from medpartd.audit.report import DEFAULT_CHECKS
from medpartd.defs.audit.definitions import audit_definitions
from medpartd.defs.evaluation.definitions import evaluation_definitions
from medpartd.defs.question_sets import outline
from medpartd.defs.resources import ProjectResource
from medpartd.partd import pack
from medpartd.partd.load import load_files
from medpartd.partd.sample_cache import sample_project
from medpartd.project import BUNDLED, Project
from medpartd_tests.support.cli import medpartd
from medpartd_tests.support.cms_files import write_year

WEAK = "SELECT COUNT(*) FROM partd.provider WHERE prscrbr_ent_cd = 'I'"


def files_under(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


def test_the_shipped_questions_have_no_finding_and_bigquery_is_not_asked(on_sample, monkeypatch):
    monkeypatch.setenv("MEDPARTD_WAREHOUSE", "bigquery")
    monkeypatch.setenv("MEDPARTD_BQ_PROJECT", "some-project")
    done = medpartd("audit", "--json")
    assert (done.status, done.json["findings"]) == (0, [])
    assert "synthetic data on duckdb" in done.json["data"]
    examined = {check["name"]: check["examined"] for check in done.json["checks"]}
    assert examined["weak"] > 120
    assert examined["leak"] == 30
    assert {each["id"] for each in done.json["explained"]} == {"q17", "q21"}
    assert "explained q17" in done.stderr


def test_the_hard_questions_have_no_finding(on_sample):
    done = medpartd("audit", "--questions", str(BUNDLED / "eval/hard.yaml"), "--json")
    assert (done.status, done.json["findings"]) == (0, [])
    assert {check["name"]: check["examined"] for check in done.json["checks"]}["weak"] > 400


def test_a_finding_gives_status_1_and_bad_input_2(on_sample, write_questions):
    done = medpartd("audit", "--questions", write_questions(WEAK), "--json")
    [finding] = done.json["findings"]
    assert (done.status, finding["id"], finding["kind"]) == (1, "a1", "weak")
    assert finding["sql"] == "SELECT COUNT(*) FROM partd.provider"
    missing = medpartd("audit", "--questions", "absent.yaml")
    assert (missing.status, "absent.yaml" in missing.stderr) == (2, True)


def test_an_answer_that_was_right_by_coincidence(on_sample, sample_home, write_questions, check, monkeypatch):
    monkeypatch.setattr(pack, "OTHER_SEEDS", pack.OTHER_SEEDS[:1])
    busiest = "SELECT prscrbr_npi FROM partd.provider WHERE year = 2024 ORDER BY tot_drug_cst DESC LIMIT 1"
    [[npi]] = medpartd("sql", busiest, "--json").json["rows"]
    answers = [
        f"SELECT DISTINCT prscrbr_npi FROM partd.provider WHERE prscrbr_npi = '{npi}'",
        "SELECT MAX_BY(prscrbr_npi, tot_drug_cst) FROM partd.provider WHERE year = 2024",
        "SELECT 'wrong'",
    ]
    lines = [json.dumps({"id": f"a{at}", "sql": sql}) for at, sql in enumerate(answers, 1)]
    Path("answers.jsonl").write_text("\n".join(lines))
    file = write_questions(busiest, busiest, busiest)
    assert (
        medpartd("eval", "--questions", file, "--answers", "answers.jsonl", "--json").json["substantive"] == 2
    )

    before = files_under(sample_home / "synthetic" / "data")
    checked = check("lucky", busiest, busiest, busiest)
    assert (checked.examined, [each.id for each in checked.findings]) == (2, ["a1"])
    assert "Passed in run 1, but fails on 1 of 1" in checked.findings[0].detail
    assert files_under(sample_home / "synthetic" / "data") == before

    assert check("lucky", busiest.replace("2024", "2023")).status == "not_applicable"


def test_the_default_sample_stands_in_for_data_that_is_absent(check):
    project = Project.find()
    dentists = "SELECT SUM(tot_clms) FROM partd.provider WHERE year = 2024 AND prscrbr_type = 'Dentist'"
    assert check("weak", dentists).status == "passed"
    assert [path.name for path in project.home.iterdir()] == ["cache"]

    load_files(project, [write_year(2023)])
    checked = check("weak", dentists, "SELECT SUM(tot_clms) FROM partd.provider WHERE year = 2023")
    first, second = checked.skipped
    assert (first.id, "default sample" in first.detail) == ("a1", True)
    assert (second.detail, checked.findings) == ("Passes without `year = 2023`: only 2023 is loaded.", [])
    assert check("glossary", dentists).status == "passed"
    assert not project.data_folder("synthetic").exists()


def test_a_sample_is_made_once_and_again_if_it_is_damaged():
    home = sample_project(Project.find(), 5, [2023]).home
    before = files_under(home)
    sample_project(Project.find(), 5, [2023])
    assert files_under(home) == before
    next(home.rglob("provider/*.parquet")).write_bytes(b"cut")
    sample_project(Project.find(), 5, [2023])
    assert [path.read_bytes()[:4] for path in home.rglob("provider/*.parquet")] == [b"PAR1"]


@pytest.mark.parametrize("only", [None, "leak"])
def test_the_job_runs_the_checks_and_no_asset(on_sample, write_questions, only):
    questions = outline(Project.find(), write_questions(WEAK))
    key = questions.key("question_set")
    definitions = dg.Definitions.merge(
        evaluation_definitions(questions),
        audit_definitions(questions),
        dg.Definitions(resources={"project": ProjectResource(root=str(Path.cwd()))}),
    )
    job = definitions.resolve_job_def(questions.named("audit"))
    if only:
        job = job.get_subset(asset_check_selection={dg.AssetCheckKey(key, only)})
    result = job.execute_in_process()
    assert not result.get_asset_materialization_events()
    checks = {each.check_name: each for each in result.get_asset_check_evaluations()}
    assert list(checks) == ([only] if only else list(DEFAULT_CHECKS))
    assert checks["leak"].passed
    if not only:
        assert (checks["weak"].passed, checks["weak"].metadata["ids"].value) == (False, ["a1"])
        assert checks["weak"].metadata["findings"].md_str.startswith("- a1: Passes ")
        assert (checks["lucky"].passed, checks["lucky"].severity) == (False, dg.AssetCheckSeverity.WARN)
