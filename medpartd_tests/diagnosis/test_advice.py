"""Diagnosis sends each failure to the right file, and never advises accepting a wrong answer."""

from pathlib import Path

import pytest

from medpartd.diagnosis.diagnose import diagnose
from medpartd.project import Project
from medpartd.runs.history import history_of
from medpartd_tests.diagnosis.labelled import judged_run, open_set

ORDERS = """id,year,is_test,amount_cents,seconds
1,2023,false,10050,700
2,2024,false,21075,1300
3,2024,true,99900,90
"""
REVENUE = "SELECT SUM(amount_cents) / 100 FROM shop.orders WHERE NOT is_test"
WITH_TESTS = "SELECT SUM(amount_cents) / 100 FROM shop.orders"


@pytest.fixture
def failure_of():
    Path("orders.csv").write_text(ORDERS)

    def run(*attempts, expected=REVENUE, model="model", **files):
        questions = [{"id": "q", "question": "What is our revenue?", "expected_sql": expected}]
        suite = open_set(Project.find(), "shop", questions, tables={"shop.orders": "orders.csv"}, **files)
        [failure] = diagnose(history_of(suite), judged_run(suite, {"q": attempts}, model))
        return failure

    return run


def test_a_dropped_condition_stays_one_whoever_repeats_it(failure_of):
    first = failure_of(WITH_TESTS)
    assert (first.category, "`NOT is_test`" in first.evidence) == ("missing_glossary_entry", True)
    assert failure_of(WITH_TESTS) == failure_of(WITH_TESTS, WITH_TESTS) == first
    assert failure_of(WITH_TESTS, model="second") == failure_of(WITH_TESTS, model="third") == first


def test_another_reading_is_ambiguous_only_once_another_assistant_shares_it(failure_of):
    other = "SELECT SUM(seconds) FROM shop.orders WHERE NOT is_test"
    assert failure_of(other, other) == failure_of(other) == failure_of(other, model="model with other rules")
    shared = failure_of(other, model="second")
    assert (shared.category, shared.fix_in) == ("question_ambiguity", "the question: reword it")


def test_a_fair_reading_is_offered_for_acceptance_only_if_nothing_else_is_wrong(failure_of):
    assert "accept_sql" in failure_of(f"{REVENUE} AND year = 2024").fix_in
    also_wrong = failure_of(f"{WITH_TESTS} WHERE year = 2024")
    assert ("accept_sql" in also_wrong.fix_in, "lacks `NOT is_test`" in also_wrong.evidence) == (False, True)


@pytest.mark.parametrize(
    ("expected", "answer", "category", "evidence"),
    [
        ("SUM(amount_cents) / 100", "SUM(amount_cents)", "missing_glossary_entry", "amount_cents is stored"),
        ("AVG(seconds / 60)", "AVG(seconds)", "missing_glossary_entry", "60 times"),
        ("SUM(seconds)", "SUM(seconds) / 100", "missing_glossary_entry", "1/100 of"),
        ("SUM(amount_cents)", "SUM(amount_cents) / 1000", "format", "1/1,000 of"),
    ],
)
def test_a_unit_is_no_fault_of_the_question(failure_of, expected, answer, category, evidence):
    failure = failure_of(f"SELECT {answer} FROM shop.orders", expected=f"SELECT {expected} FROM shop.orders")
    assert (failure.category, evidence in failure.evidence) == (category, True)
    assert not failure.fix_in.startswith("the question")


def test_a_mean_of_a_hundred_rows_is_no_other_unit(failure_of):
    Path("orders.csv").write_text("id,seconds\n" + "".join(f"{n},{n}\n" for n in range(100)))
    failure = failure_of(
        "SELECT AVG(seconds) FROM shop.orders", expected="SELECT SUM(seconds) FROM shop.orders"
    )
    assert failure.category == "aggregation_error"


def test_a_wrong_number_in_a_late_column_is_not_overlooked(failure_of):
    wide = f"SELECT {', '.join(f'SUM(seconds + {n}) AS c{n}' for n in range(31))} FROM shop.orders"
    assert "all the expected numbers" not in failure_of(wide.replace("+ 30", "+ 99"), expected=wide).evidence


def test_the_fix_is_in_the_sets_own_files(failure_of):
    assert failure_of(WITH_TESTS).fix_in == "a new file (add `glossary: glossary.yaml` to shop.yaml): terms"
    Path("words.yaml").write_text("terms: [{term: buyer, meaning: Whoever paid.}]")
    assert failure_of(WITH_TESTS, glossary="words.yaml").fix_in == "words.yaml: terms"
    Path("words.yaml").write_text("terms: [{term: test order, meaning: Always leave out is_test.}]")
    taught = failure_of(WITH_TESTS, glossary="words.yaml")
    assert (taught.category, "“test order”" in taught.evidence) == ("glossary_not_followed", True)
    assert taught.fix_in.startswith("words.yaml: sharpen that entry")


def test_an_answer_on_an_accepted_querys_table_is_compared_with_that_query():
    Path("orders.csv").write_text(ORDERS)
    question = {"id": "q", "question": "What is our revenue?", "expected_sql": REVENUE}
    question["accept_sql"] = REVENUE.replace("orders", "ledger")
    tables = {"shop.orders": "orders.csv", "shop.ledger": "orders.csv"}
    suite = open_set(Project.find(), "shop", [question], tables=tables)
    [failure] = diagnose(
        history_of(suite), judged_run(suite, {"q": [WITH_TESTS.replace("orders", "ledger")]})
    )
    assert failure.category == "missing_glossary_entry"
    assert failure.evidence.startswith("Beside accepted alternative 1: The answer lacks")
