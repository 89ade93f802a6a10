import re

import pytest

from medpartd.assistants.answer import Answer, Exchange
from medpartd.assistants.content_blocks import read_message
from medpartd.diagnosis.diagnose import diagnose
from medpartd.report import timeline
from medpartd.report.dashboard import dashboard
from medpartd.report.findings import Findings
from medpartd.report.highlight import highlight
from medpartd.report.markdown import run_page
from medpartd.report.publish import publish
from medpartd.report.pull_request import GatedRun, summary
from medpartd.report.question_labels import short_labels
from medpartd.runs.history import History
from medpartd.runs.models import AssertionResult, Results, Score
from medpartd_tests.report.pages import MARKUP, parse, table_rows
from medpartd_tests.report.records import (
    CLAUDE,
    EXPECTED_SQL,
    REPLAY,
    SYNTHETIC,
    WRONG_SQL,
    add_run,
    add_run_full_of,
    preview,
)
from medpartd_tests.support.shop import BY_CITY
from medpartd_tests.support.shop import question as asking


def report(record):
    return parse(publish(Findings(History(record.folder.parent), record)).read_text(encoding="utf-8"))


def marks(element):
    return [each.attributes["aria-label"] for each in element.all("span", "mark")]


def grid(page):
    return {row.texts("th")[0]: marks(row) for row in page.all("table", "grid")[0].all("tr")[1:]}


def change_judgment(record, question_id, **fields):
    record.save_judgment(record.judgment(question_id).model_copy(update=fields))


def test_the_score_shows_both_metrics_by_level_with_errors_apart(tmp_path):
    page = report(add_run(tmp_path, "E P F X A E", source=REPLAY, data=SYNTHETIC, note="Why I ran it"))
    assert page.texts("p", "figure") == ["4/5 judged", "2/5 judged"]
    levels = page.all("table", "levels")[0]
    assert [row[::2] for row in table_rows(levels)] == [
        ["1/1", "1/1", "1"],
        ["2/2", "0/2", ""],
        ["1/2", "1/2", ""],
    ]
    assert page.texts("div", "tally")[0].startswith("4 passed 1 failed 1 not judged 1 through accept_sql")
    assert page.all("ul", "notices")[0].texts("b") == ["Incomplete.", "Synthetic data.", "Replayed answers."]
    assert page.texts("p", "note") == ["Note Why I ran it"]


def test_two_models_stand_side_by_side(tmp_path):
    add_run(tmp_path, "E F F", source=CLAUDE.model_copy(update={"name": "small"}), seconds=75)
    section = report(add_run(tmp_path, "F E F"))["comparison"]
    assert "changed: model (small → claude-sonnet-5)" in section.text
    assert "1 fixed and 1 broken" in section.text
    assert dict(zip(section.texts("dt"), section.texts("dd"), strict=True)) == {
        "Fixed": "q02",
        "Broke": "q01",
        "Still failing": "q03",
    }
    rows = table_rows(section)
    assert ["1 min 15 s", "20.0 s"] in rows
    assert ["$0.0375", "$0.0375"] in rows


def test_a_failure_has_its_queries_differences_diagnosis_transcript_and_cost(tmp_path):
    record = add_run(tmp_path, "E F")
    page, (failure,) = report(record), diagnose(History(tmp_path), record)
    question = page["question-q02"]
    assert question.all("div", "pair")[0].texts("pre") == [EXPECTED_SQL, WRONG_SQL]
    assert question.texts("mark") == ["20,000", "7"]
    assert failure.evidence.replace("`", "") in question.text
    assert failure.fix_in.replace("`", "") in question.texts("dd")
    assert page["fixes"].texts("a") == ["Aggregation error", "q02"]
    steps = question.all("dl", "transcript")[0]
    assert steps.texts("dt") == ["Asked", "Thinking", "run_sql", "Result", "Assistant"]
    assert "9,460 tokens (120 in, 340 out, 9,000 read from cache, 0 written to it), $0.0125" in question.text
    assert not page["question-q01"].all("mark")


def test_a_pass_through_accept_sql_shows_the_query_that_it_matched(tmp_path):
    question = report(add_run(tmp_path, "A"))["question-q01"]
    assert question.all("div", "pair")[0].texts("pre")[0] == "SELECT 'accepted' AS other"
    assert "through accept_sql" in question.texts("span", "tag")


def test_repeats_show_the_pass_rate_and_the_attempt_that_failed(tmp_path):
    question = report(add_run(tmp_path, "EFE"))["question-q01"]
    assert {"unstable", "2 of 3 passed"} <= set(question.texts("span", "tag"))
    assert marks(question.all("ol")[0]) == ["exact", "fail", "exact"]
    assert question.all("div", "pair")[0].texts("pre")[1] == WRONG_SQL


def test_a_wrong_attempt_is_shown_before_one_that_was_not_judged(tmp_path):
    question = report(add_run(tmp_path, "XFE"))["question-q01"]
    assert question.all("div", "pair")[0].texts("pre")[1] == WRONG_SQL
    assert question.texts("mark") == ["20,000", "7"]
    assert {"not judged", "1 of 2 judged passed"} <= set(question.texts("span", "tag"))


def test_an_incomplete_run_never_looks_worse_than_it_is_and_says_how_to_finish(tmp_path):
    add_run(tmp_path, "E E E " * 3)
    add_run(tmp_path, "E E E " * 3, experiment="both", source=REPLAY)
    record = add_run(tmp_path, "E E X " * 3, experiment="both")
    page, findings = report(record), Findings(History(tmp_path), record)
    assert table_rows(page.all("table", "levels")[0])[2][::2] == ["\N{EN DASH}", "\N{EN DASH}", "3"]
    texts = (
        page.all("main")[0].text,
        run_page(findings),
        summary([GatedRun(findings, findings.comparison, [])]),
        dashboard(History(tmp_path), {}),
    )
    for text in texts:
        assert "6/6 judged" in text
        assert "resume" in text
        assert not re.search(r"6/9|0/3|67%|in both runs", text)
    assert "as they are not judged yet: q03, q06, q09" in page["comparison"].text


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (78858092.9400001, "78,858,092.94"),
        (0.1 + 0.2, "0.3"),
        (123456789012.34001, "123,456,789,012.34"),
        (1.0000001, "1.0000001"),
    ],
)
def test_a_differing_number_has_its_digits_but_no_float_noise(tmp_path, value, text):
    record = add_run(tmp_path, "F")
    change_judgment(record, "q01", actual=preview([["CA", value]], [(0, 1)]))
    assert report(record).texts("mark")[-1] == text


def test_surplus_and_missing_rows_and_a_wrong_order_are_marked(shop):
    twice = f"{BY_CITY} UNION ALL SELECT 'Lima', MIN(amount) FROM sales ORDER BY 2 DESC"
    shop.set_questions(
        asking("more", BY_CITY, extra_rows="forbid"),
        asking("fewer", f"{BY_CITY} ORDER BY city"),
        asking("order", f"{BY_CITY} ORDER BY city", ordered=True),
    )
    answers = {
        "more": twice,
        "fewer": f"{BY_CITY} HAVING city = 'Lima'",
        "order": f"{BY_CITY} ORDER BY 1 DESC",
    }
    page = report(shop.evaluate(answers=shop.answers(**answers)))
    assert "row 3 is surplus" in page["question-more"].text
    assert "row 2 is missing" in page["question-fewer"].text
    assert page["question-order"].texts("mark") == ["Lima", "70", "Oslo", "30.5"]


@pytest.mark.parametrize(
    ("pattern", "first"),
    [
        ("q{}", "q0"),
        ("california_schools_development_{}", "…0"),
        ("california_schools_{}_development_set", "…0…"),
    ],
)
def test_long_ids_are_shortened_to_what_tells_them_apart(pattern, first):
    ids = [pattern.format(at) for at in range(31)]
    assert short_labels(ids)[ids[0]] == first
    mixed = [*ids, *(f"a_{each}_z" for each in ids), *(f"b_{each}_with_a_long_tail" for each in ids)]
    labels = short_labels(mixed).values()
    assert len(set(labels)) == len(mixed)
    assert max(map(len, labels)) <= 16


def test_assertions_show_their_evidence_and_who_graded_them(tmp_path):
    record = add_run(tmp_path, "E")
    assertions = [
        AssertionResult(text="has 33 rows", status="fail", evidence="31 rows"),
        AssertionResult(text="cites a year", status="pass", evidence="It says 2023", model_graded=True),
    ]
    change_judgment(record, "q01", assertions=assertions)
    checks = report(record).all("ul", "checks")[0]
    assert marks(checks) == ["fail", "pass"]
    assert [each.texts("span", "quiet") for each in checks.all("li")] == [["31 rows"], ["It says 2023"]]
    assert [each.texts("span", "tag") for each in checks.all("li")] == [[], ["model-graded"]]


def test_a_difference_deep_in_a_long_result_is_shown(tmp_path):
    record = add_run(tmp_path, "F")
    change_judgment(record, "q01", actual=preview([[f"s{at}", at] for at in range(500)], [(399, None)]))
    answer = report(record).all("div", "result")[1]
    assert answer.all("tbody")[0].texts("th")[-2:] == ["20", "surplus 400"]
    assert answer.texts("mark") == ["s399", "399"]


def test_a_whole_column_can_be_marked(tmp_path):
    record = add_run(tmp_path, "F")
    change_judgment(record, "q01", expected=preview([["CA", 1], ["TX", None]], [(None, 1)]), actual=None)
    assert report(record).texts("mark") == ["claims", "1", "NULL"]


def test_the_history_holds_earlier_runs_of_the_same_kind_only(tmp_path):
    add_run(tmp_path, "F E")
    add_run(tmp_path, "F F", source=REPLAY)
    add_run(tmp_path, "- E")
    record = add_run(tmp_path, "P F E")
    add_run(tmp_path, "E E E")
    page = report(record)
    assert grid(page) == {"Run 3": ["pass", "fail", "exact"], "Run 1": ["fail", "exact"]}
    points = page.all("div", "trend")[0].all("circle", "substantive")
    assert [each.attributes["cy"] for each in points] == ["50.0%", "33.33%"]


def test_a_partial_run_is_no_point_of_the_trend(tmp_path):
    add_run(tmp_path, "E F")
    add_run(tmp_path, "E F")
    page = report(add_run(tmp_path, "- E"))
    assert grid(page) == {"This run": ["exact"], "Run 2": ["fail"], "Run 1": ["fail"]}
    assert len(page.all("circle", "substantive")) == 2


def test_a_bounded_grid_keeps_the_questions_that_moved_or_failed(tmp_path, monkeypatch):
    monkeypatch.setattr(timeline, "GRID_RUNS", 2)
    monkeypatch.setattr(timeline, "GRID_QUESTIONS", 2)
    add_run(tmp_path, "E E E E")
    add_run(tmp_path, "E F E F")
    page = report(add_run(tmp_path, "E F E E"))
    assert grid(page) == {"Run 3": ["fail", "exact"], "Run 2": ["fail", "fail"]}
    assert "2 of 4 questions" in page["history"].text


def test_a_killed_run_has_a_report(tmp_path):
    record = add_run(tmp_path, "E E", finished_at=None, score=Score(), evidence=False)
    record.save(Results(questions=record.results.questions))
    page = report(record)
    assert page.texts("p", "figure") == ["\N{EN DASH} none judged"] * 2
    assert grid(page) == {"This run": ["not judged", "not judged"]}
    assert "has not finished" in page.text


def test_a_programs_odd_output_makes_a_bounded_transcript(tmp_path):
    record = add_run(tmp_path, "E")
    messages = [
        {
            "role": "assistant",
            "content": [7, {"type": "image"}, {"type": "tool_use", "name": "Bash", "input": 1}],
        },
        {"role": "user", "content": [{"type": "tool_result", "content": "x" * 10**6, "is_error": True}]},
        {"role": "assistant", "content": "broken \ud83d pair"},
        {"content": None},
    ]
    exchanges = [
        Exchange(
            prompt="?",
            messages=[read_message(each.get("role"), each["content"]) for each in messages],
            ending="out of turns",
        ),
        Exchange(prompt="And?", text="No."),
    ]
    record.save_answer(Answer(question_id="q01", exchanges=exchanges))
    steps = report(record).all("dl", "transcript")[0]
    assert steps.texts("dt") == ["Asked", "Bash", "Error", "Assistant", "Stopped", "Asked", "Assistant"]
    assert steps.texts("dd")[2].endswith("x… (1,000,000 characters)")


def test_sql_in_a_reply_is_set_apart(tmp_path):
    record = add_run(tmp_path, "E")
    exchange = Exchange(prompt="?", text="So:\n```sql\nSELECT 1\n```\nDone.")
    record.save_answer(Answer(question_id="q01", exchanges=[exchange]))
    steps = report(record).all("dl", "transcript")[0]
    assert (steps.texts("dd"), steps.texts("pre")) == (["?", "So:", "SELECT 1", "Done."], ["SELECT 1"])


def test_markup_stays_text(tmp_path):
    page = report(add_run_full_of(MARKUP, tmp_path))
    assert (len(page.all("script")), page.all("img")) == (1, [])
    for tag in ("pre", "dd", "td", "th", "mark", "span"):
        assert MARKUP in page.texts(tag)
    targets = {f"#{each.attributes.get('id')}" for each in page.all()}
    assert {link.attributes["href"] for link in page.all("a")} <= targets


@pytest.mark.parametrize(
    ("sql", "lines"),
    [
        (
            "SELECT EXTRACT(YEAR FROM d), RANK() OVER (ORDER BY n) FROM t LEFT JOIN u ON t.from = 'a from b'",
            [
                "SELECT EXTRACT(YEAR FROM d), RANK() OVER (ORDER BY n)",
                "FROM t",
                "LEFT JOIN u ON t.from = 'a from b'",
            ],
        ),
        (
            "select n from (select `from` as n from a_table_with_a_long_name) -- where it's from",
            [
                "select n",
                "from (",
                "  select `from` as n",
                "  from a_table_with_a_long_name) -- where it's from",
            ],
        ),
        ("SELECT 1 FROM t", ["SELECT 1 FROM t"]),
        (f"SELECT {'a, ' * 30}b FROM t\n  WHERE 'open", [f"SELECT {'a, ' * 30}b FROM t", "  WHERE 'open"]),
    ],
)
def test_only_a_long_one_line_query_is_broken_into_clauses(sql, lines):
    assert parse(highlight(sql)).raw.splitlines() == lines
