"""The shipped questions, glossary, examples and mistakes, run on the synthetic sample."""

import contextlib
import csv
from collections import Counter

import pyarrow as pa
import pytest
import sqlglot
from sqlglot import exp

from medpartd.judge.assertions import AnswerUnderTest, check
from medpartd.judge.expected import invalid_reason, prepare_expected
from medpartd.partd.drug_classes import CLASS_NAMES
from medpartd.partd.glossary import PartDGlossary
from medpartd.partd.load import load_files
from medpartd.partd.local_store import LocalStore
from medpartd.partd.sample.write import write_sample
from medpartd.partd.tables import TABLE_NAMED, TABLES
from medpartd.project import Project
from medpartd.settings import Settings
from medpartd.suites.glossary import read_glossary
from medpartd.suites.question_file import read_questions
from medpartd_tests.support.cli import medpartd
from medpartd_tests.support.paths import REPO, shared

SET = read_questions(REPO / "eval/questions.yaml")
HARD = read_questions(REPO / "eval/hard.yaml")
TURNS = [turn for each in (SET, HARD) for turn in each.turns]
GLOSSARY = read_glossary(REPO / "glossary.yaml", PartDGlossary)
SCHEMA = {table.short_name: {column.name: column.type for column in table.columns} for table in TABLES}
MEASURES = {column.name for table in TABLES for column in table.columns if column.measure}


class Sample:
    def __init__(self, folder, questions, **options):
        project = Project(folder, Settings())
        load_files(project, write_sample(folder / "files", **options))
        store = LocalStore(project, "synthetic")
        self.database = store.database(store.manifest(), ())
        self.expected = {
            question.id: [
                prepare_expected(sql, self.run, dialect="bigquery", schema=SCHEMA, measures=MEASURES)
                for sql in question.queries
            ]
            for question in questions.turns
        }

    def run(self, sql):
        return self.database.query(sql).table

    def invalid(self):
        return {
            question_id: reason
            for question_id, alternatives in self.expected.items()
            for expected in alternatives
            if (reason := invalid_reason(expected, dialect="bigquery"))
        }

    def close(self):
        self.database.close()


def test_the_set_has_its_ids_levels_and_tables():
    assert SET.ids == [f"q{number:02}" for number in range(1, 31)]
    assert {entry.drug_class for entry in GLOSSARY.drug_classes} == set(CLASS_NAMES)
    assert Counter(question.level for question in SET.questions) == {1: 8, 2: 12, 3: 10}
    trees = [sqlglot.parse_one(question.expected_sql, "bigquery") for question in SET.questions]
    assert {table.name for tree in trees for table in tree.find_all(exp.Table)} == set(TABLE_NAMED)


def test_the_hard_set_has_its_kinds_of_question():
    assert HARD.ids == [f"h{number:02}" for number in range(1, 61)]
    assert Counter(each.expect for each in HARD.questions) == {None: 48, "decline": 8, "clarify": 4}
    for each in HARD.questions:
        assert {"decline", "clarify"} & set(each.tags) == {each.expect} - {None}
        assert ("conversation" in each.tags) == bool(each.follow_ups and not each.expect)
    assert sum("conversation" in each.tags for each in HARD.questions) == 10
    assert all(turn.queries or turn.expect for turn in HARD.turns)


@pytest.mark.parametrize(("questions", "prescribers"), [(SET, 300), (HARD, 1500)], ids=["default", "hard"])
def test_every_question_is_valid_on_a_small_sample_with_another_seed(tmp_path, questions, prescribers):
    with contextlib.closing(Sample(tmp_path, questions, prescribers=prescribers, seed=7)) as small:
        assert small.invalid() == {}


@pytest.fixture(scope="module")
def default_sample(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("default"), Settings())
    load_files(project, write_sample(project.root / "files"))
    return project.home


@pytest.mark.parametrize("name", ["questions", "hard"])
def test_the_published_scores_are_those_of_the_shipped_answers(default_sample, monkeypatch, name):
    monkeypatch.setenv("MEDPARTD_HOME", str(default_sample))
    questions = REPO / f"eval/{name}.yaml"
    level_3 = {each.id for each in read_questions(questions).questions if each.level == 3}
    overall, of_level_3 = [], []
    for glossary in ("without", "with"):
        answers = REPO / f"eval/answers/{name}-{glossary}-glossary.jsonl"
        run = medpartd("eval", "--questions", str(questions), "--answers", str(answers), "--json").json
        passed = {each["id"] for each in run["questions"] if each["status"] == "pass"}
        overall.append(f"{len(passed)}/{len(run['questions'])}")
        of_level_3.append(f"{len(passed & level_3)}/{len(level_3)}")
    page = (REPO / "docs/data.md").read_text(encoding="utf-8")
    assert f"| `{name}.yaml` | {' | '.join(overall)} |" in page
    assert f"| of which level 3 | {' | '.join(of_level_3)} |" in page


def test_the_glossarys_brands_and_specialties_are_in_real_data():
    folder = shared("cms/extract-2023")
    with next(folder.glob("*_NPIBN.csv")).open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    drugs = {(row["Brnd_Name"].upper(), row["Gnrc_Name"].upper()) for row in rows}
    assert {(entry.brand, entry.generic) for entry in GLOSSARY.brands} <= drugs
    specialties = {name for entry in GLOSSARY.specialties for name in entry.values}
    assert specialties <= {row["Prscrbr_Type"] for row in rows}


def test_the_questions_name_only_what_real_data_holds():
    folder = shared("cms/extract-2023")
    with next(folder.glob("*_NPIBN.csv")).open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    held = {
        "brnd_name_norm": {row["Brnd_Name"].upper() for row in rows},
        "gnrc_name_norm": {row["Gnrc_Name"].upper() for row in rows},
        "prscrbr_type": {row["Prscrbr_Type"] for row in rows},
    }
    named = {
        (test.this.name, value.name)
        for turn in TURNS
        for sql in turn.queries
        for test in sqlglot.parse_one(sql, "bigquery").find_all(exp.EQ, exp.In)
        for value in (test.expression, *test.expressions)
        if test.this.name in held and isinstance(value, exp.Literal)
    }
    assert {column for column, _ in named} == set(held)
    assert [(column, value) for column, value in named if value not in held[column]] == []


def test_every_query_runs_on_real_rows(tmp_path):
    """The extract has one year and no geo_drug, so many queries find nothing there."""
    project = Project(tmp_path, Settings())
    load_files(project, [shared("cms/extract-2023")])
    store = LocalStore(project, "real")
    with contextlib.closing(store.database(store.manifest(), ())) as database:
        results = {
            turn.id: database.query(sql.replace("2024", "2023")).table.to_pylist()
            for turn in TURNS
            for sql in turn.queries
        }
    assert results["q04"] == [{"prescribers": 4949}]
    assert results["q16"][0] == {"prscrbr_npi": "9000105838", "opioid_tot_clms": 3988}
    assert len(results["h11"]) == 4


def test_known_facts_are_the_published_totals():
    with shared("cms/totals.csv").open(encoding="utf-8") as file:
        totals = {int(row["year"]): row for row in csv.DictReader(file)}
    published = {
        "q02": float(totals[2024]["claims"]),
        "q05": float(totals[2023]["drug_cost"]),
        "q08": float(totals[2022]["drug_cost"]) / float(totals[2022]["fills_30day"]),
    }
    asserted = {question.id: fact.value for question in SET.questions for fact in question.assertions}
    assert asserted == pytest.approx(published, rel=1e-5)


@pytest.mark.parametrize(("factor", "holds"), [(0.989, True), (1.01, True), (0.97, False), (2, False)])
def test_known_facts_allow_what_the_judge_allows_under_any_column_name(factor, holds):
    facts = [(question, fact) for question in SET.questions for fact in question.assertions]
    assert facts
    for question, fact in facts:
        assert fact.only_on_full_data
        assert question.extra_rows == "forbid"  # an extra row would be added into the sum
        answer = pa.table({"year": [2024], "f0_": [fact.value * factor]})
        assert check(fact, AnswerUnderTest("SELECT", answer, None, None)).passed == holds
