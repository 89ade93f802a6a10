"""Agreement with model-written labels. Each case is run and judged on the default synthetic sample."""

import json

import pytest

from medpartd.partd.load import load_files
from medpartd.partd.sample.write import write_sample
from medpartd.project import BUNDLED, Project
from medpartd.suites.evals_json import read_set
from medpartd_tests.diagnosis.labelled import diagnose_cases, read_cases

# The lines whose label the rules do not give. docs/loop.md reports these figures.
DISAGREEMENTS = {"development": {77}, "held_out": set(), "reserve": {29}}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project.find(tmp_path_factory.mktemp("labelled"))
    write_sample(project.root / "sample")
    load_files(project, [project.root / "sample"])
    return project


@pytest.mark.parametrize("name", DISAGREEMENTS)
def test_categories_agree_with_the_labels(project, name):
    cases = read_cases(name)
    outcomes, failures = diagnose_cases(project, name, cases)
    assert {key: each.reason for key, each in outcomes.items() if each.status != "fail"} == {}
    # The labels do not say whether the glossary has the term already.
    given = {
        key: each.category.replace("glossary_not_followed", "missing_glossary_entry")
        for key, each in failures.items()
    }
    missed = {key: failures[key] for key, case in cases.items() if given[key] != case["label"]}
    assert missed.keys() == {f"{name}_{line}" for line in DISAGREEMENTS[name]}, missed


def test_the_shipped_mistakes(project):
    lines = (BUNDLED / "eval/answers/mistakes.jsonl").read_text(encoding="utf-8").splitlines()
    answers = {line["id"]: line["sql"] for line in map(json.loads, lines)}
    cases = {
        each.id: {"question": each.question, "expected_sql": each.queries[0], "sql": answers[each.id]}
        for each in read_set(BUNDLED / "eval/questions.yaml").questions
    }
    _, failures = diagnose_cases(project, "shipped", cases)
    wanted = {
        "q01": "aggregation_error",
        "q04": "aggregation_error",
        "q05": "aggregation_error",
        "q06": "guard_rejection",
        "q07": "wrong_table",
        "q15": "aggregation_error",
        "q21": "question_ambiguity",
        "q22": "format",
        "q24": "glossary_not_followed",
        "q26": "glossary_not_followed",
    }
    assert {key: failures[key].category for key in wanted} == wanted
    assert (failures["q15"].same_shape, failures["q21"].same_shape) == (["q18"], ["q17", "q27"])
    assert "add up to the 3 expected" in failures["q22"].evidence
    assert "The glossary already covers “rural”" in failures["q24"].evidence
    assert failures["q07"].fix_in == "glossary.yaml: table_hints"


def test_the_evidence_spells_out_a_cutoff_of_the_answers_own(project):
    [question] = read_set(BUNDLED / "eval/questions.yaml").select(["q29"])
    sql = """SELECT SUM(n) FROM (
        SELECT opioid_tot_clms AS n, CUME_DIST() OVER (ORDER BY opioid_tot_clms) AS place
        FROM partd.provider WHERE year = 2023 AND opioid_tot_clms > 10) WHERE place > 0.75"""
    case = {"question": question.question, "expected_sql": question.expected_sql, "sql": sql}
    failure = diagnose_cases(project, "cutoff", {"q29": case})[1]["q29"]
    assert failure.category == "glossary_not_followed"
    for part in ("`place > 0.75`", "`place` is `CUME_DIST() OVER", "lacks `opioid_prscrbr_rate >= 20`"):
        assert part in failure.evidence
