"""The assets as the UI launches them."""

from pathlib import Path

import dagster as dg
import pytest

from medpartd_tests.support.cms_files import write_year
from medpartd_tests.support.messages_server import Reply, answer
from medpartd_tests.support.pipeline import between, failure, logged
from medpartd_tests.support.shop import TOTAL, WRONG, question

pytestmark = pytest.mark.usefixtures("three")

ALL = between("q0", "q2")
BY_QUESTION = ["expected_result", "generated_sql", "judgment"]
GREEN = dict.fromkeys(["q0", "q1", "q2"], "green")
NEW_TERM = "terms:\n  - {term: total, meaning: The sum of the amounts}\n"


def asked(claude):
    questions = sorted(each.question.split()[1].rstrip("?") for each in claude.requests)
    claude.requests.clear()
    return questions


def test_evaluate_logs_every_partition_with_its_evidence(pipeline):
    assert len(logged(pipeline.launch("evaluate", tags=ALL))) == 10
    wrong = pipeline.shown("judgment", "q1")
    assert wrong["verdict"] == "fail"
    for part in ("Question q1?", "SUM(amount)", "100.5", "MAX(amount)", "70", "Fix in:"):
        assert part in wrong["evidence_page"]
    assert pipeline.shown("generated_sql", "q0")["tokens"] > 0
    assert "100.5" in pipeline.shown("expected_result", "q0")["result"]
    assert "2/3" in pipeline.shown("run_report")["report"]
    check = pipeline.checks["judgment.no_wrong_answers"]
    assert (check.passed, check.description) == (False, "1 of 3 wrong: q1")
    assert "partition=q1) | Question q1?" in check.metadata["questions"].value


def test_a_judgment_shows_figures_refusals_and_each_turn(pipeline, shop):
    shop.set_questions(
        question("q0"),
        question("q1", None, expect="clarify", follow_ups={"question": "All", "expected_sql": TOTAL}),
    )
    answers = shop.answers(
        q0={"sql": TOTAL, "text": "100.5, from 4,321 sales."},
        q1={"text": "Which city?", "follow_ups": [{"sql": WRONG}]},
    )
    pipeline.launch("evaluate", answers=answers)
    invented, talked = pipeline.shown("judgment", "q0"), pipeline.shown("judgment", "q1")
    assert (invented["verdict"], invented["unsupported"]) == ("pass", "4,321")
    assert "from **4,321** sales" in invented["evidence_page"]
    assert (talked["expect"], talked["wrong_turn"]) == ("clarify", 2)
    for part in ("To ask what is meant", "Which city?", "**Turn 2, fail:** All", "MAX(amount)"):
        assert part in talked["evidence_page"]
    assert pipeline.shown("run_report")["with_unsupported_figures"] == 1


def test_the_verdict_and_the_report_follow_one_answer_which_cannot_raise_the_headline(pipeline, claude):
    pipeline.launch("evaluate", tags=ALL)
    asked(claude)
    Path("glossary.yaml").write_text(NEW_TERM)
    claude.script = lambda request: answer(TOTAL)
    assert pipeline.launch(assets=["generated_sql"], partition_key="q1").success
    assert asked(claude) == ["q1"]
    assert pipeline.shown("judgment", "q1")["verdict"] == "pass"
    assert pipeline.checks["judgment.no_wrong_answers"].passed
    report = pipeline.shown("run_report")
    assert (report["substantive_accuracy"], "q1 exact" in report["report"]) == (0.6667, True)

    assert ("generated_sql", "q1") not in logged(pipeline.launch("rejudge", tags=ALL))
    assert asked(claude) == []
    assert "the glossary changed after this answer" in pipeline.shown("judgment", "q0")["stale"]
    again = pipeline.shown("judgment", "q1")
    assert (again["verdict"], "stale" in again) == ("pass", False)


def test_one_question_is_asked_again_of_whoever_answered_it_last(pipeline, claude, shop):
    def again(question_id, **settings):
        result = pipeline.launch(assets=["generated_sql"], partition_key=question_id, **settings)
        return pipeline.shown("judgment", question_id)["assistant"] if result.success else failure(result)

    Path("our_bot.py").write_text(f"def answer(question):\n    return {{'sql': {TOTAL!r}}}\n")
    Path("medpartd.toml").write_text('[assistants.bot]\npython = "our_bot:answer"\n')
    pipeline.launch("evaluate", assistants=["bot"])
    shop.evaluate(assistant=lambda question: {"sql": TOTAL}, only="q2")
    assert again("q0").startswith("bot")
    assert "last answered by a function" in again("q2")
    assert claude.requests == []
    assert again("q0", model="claude-sonnet-5").startswith("claude")


def test_the_log_says_who_is_asked_and_ends_with_the_score(pipeline, claude):
    pipeline.launch("evaluate")
    claude.script = lambda request: answer(TOTAL)
    run_id = pipeline.launch("evaluate", max_cost=2).run_id
    assert pipeline.instance.get_run_by_id(run_id).tags["result"].startswith("run 2, 3/3, claude")
    log = pipeline.instance.all_logs(run_id)
    first, *_, last = [each.user_message for each in log if not each.dagster_event and each.level >= 20]
    assert first.startswith("Asking claude")
    assert first.endswith("a ceiling of $2.")
    assert last.startswith("Run 2: Substantive 3/3")
    assert "Against run 1: 1 fixed" in last
    report = pipeline.shown("run_report")
    assert report["change"] in last
    assert "**Fixed:** [q1](/assets/judgment?view=partitions&partition=q1)" in report["report"]


def test_a_run_that_fails_does_not_keep_the_result_that_it_inherited(pipeline):
    run_id = pipeline.launch("evaluate", repeats=0, tags={"result": "run 1, 3/3"}).run_id
    assert pipeline.instance.get_run_by_id(run_id).tags["result"] == "none"


def test_an_answers_file_is_no_consent_to_pay_a_grader(pipeline, claude, shop):
    shop.set_questions(question("a", assertions=["It names the total."]))
    Path("medpartd.toml").write_text('grader = "strict"\n[assistants.strict]\n')
    refused = pipeline.launch(assets=BY_QUESTION, answers=shop.answers(a=TOTAL))
    assert ("Grading these answers costs money" in failure(refused), claude.requests) == (True, [])


def test_materialize_all_does_the_free_work_and_says_how_to_consent(pipeline, claude, capfd):
    first = pipeline.launch(assets=BY_QUESTION, tags=ALL)
    assert (first.success, {asset for asset, _ in logged(first)}) == (True, {"expected_result"})
    assert "To consent, launch the job `evaluate`" in capfd.readouterr().err
    assert asked(claude) == []

    assert pipeline.launch(assets=BY_QUESTION, tags=ALL, spend=True).success
    assert len(asked(claude)) == 3
    again = pipeline.launch(assets=BY_QUESTION, tags=ALL)
    assert {asset for asset, _ in logged(again)} == {"expected_result", "judgment", "run_report"}
    assert (asked(claude), pipeline.colours("generated_sql")) == ([], GREEN)


def test_materialize_all_names_an_invalid_question_and_turns_nothing_red(pipeline, shop):
    shop.set_questions(question("a"), question("b", "SELECT nothing FROM sales"))
    assert pipeline.launch(assets=BY_QUESTION, tags=between("a", "b")).success
    assert [pipeline.colours(asset) for asset in BY_QUESTION] == [{"a": "green"}, {}, {}]
    assert pipeline.checks["expected_result.valid"].description == "Invalid: b"


def test_a_backfill_s_run_of_one_partition_is_no_consent(pipeline, claude):
    assert pipeline.launch(assets=BY_QUESTION, partition_key="q0", tags={"dagster/backfill": "b"}).success
    assert asked(claude) == []


@pytest.mark.parametrize("tag", ["dagster/sensor_name", "dagster/schedule_name", "dagster/auto_materialize"])
def test_no_automation_spends_money(pipeline, claude, tag):
    result = pipeline.launch("evaluate", spend=True, partition_key="q0", tags={tag: "true"})
    assert "only a person" in failure(result)
    assert claude.requests == []


def test_a_refusal_paints_nothing_red(pipeline):
    pipeline.launch("evaluate", tags=ALL)
    assert "`repeats` must be from 1" in failure(pipeline.launch("evaluate", tags=ALL, repeats=0))
    assert "an amount in USD" in failure(pipeline.launch("evaluate", tags=ALL, max_cost="$1"))
    assert [pipeline.colours(asset) for asset in BY_QUESTION] == [GREEN] * 3


def test_the_budget_holds_in_the_ui_too(pipeline, claude):
    assert "budget" in failure(pipeline.launch("evaluate", max_cost=0.001, tags=ALL))
    assert claude.requests == []


@pytest.fixture
def stopped(pipeline, claude, three):
    """A launch under a ceiling of 1 USD that answered only q1."""
    claude.script = lambda request: answer(TOTAL) if "q1" in request.question else Reply(status=400)
    result = pipeline.launch("evaluate", max_cost=1, note="first", tags=ALL | {"dagster/backfill": "first"})
    assert "Incomplete: q0, q2" in failure(result)
    assert "again with `resume: true` to finish" in failure(result)
    assert pipeline.colours("judgment") == {"q0": "red", "q1": "green", "q2": "red"}
    assert not pipeline.checks["judgment.all_judged"].passed
    claude.script = lambda request: answer(TOTAL)
    asked(claude)


@pytest.mark.usefixtures("stopped")
def test_the_failed_partitions_are_resumed_in_parts_under_the_first_ceiling(pipeline, claude, shop):
    for each, expected in (("q0", ["q0"]), ("q2", ["q2"]), ("q1", [])):
        part = pipeline.launch("evaluate", resume=True, partition_key=each, tags={"dagster/backfill": "b"})
        assert (part.success, asked(claude)) == (True, expected)
    pipeline.launch("evaluate", tags=ALL | {"dagster/backfill": "c", "dagster/parent_backfill_id": "first"})
    assert asked(claude) == []
    [record] = shop.history().records
    assert (record.number, record.run.max_cost, pipeline.colours("judgment")) == (1, 1, GREEN)


@pytest.mark.usefixtures("stopped")
def test_a_reexecuted_backfill_goes_on_with_the_settings_that_dagster_drops(pipeline, claude, shop):
    def reexecute(parent, backfill):
        tags = {"dagster/backfill": backfill, "dagster/parent_backfill_id": parent}
        assert pipeline.launch("evaluate", tags=ALL | tags).success
        return asked(claude)

    assert reexecute("first", "second") == ["q0", "q2"]
    assert reexecute("second", "third") == ["q0", "q1", "q2"]  # what succeeded is done anew
    runs = [(each.number, each.run.max_cost, each.run.note) for each in shop.history().records]
    assert runs == [(1, 1, "first"), (2, 1, "first")]


def test_a_launch_from_before_a_question_was_added_is_refused_unpaid(pipeline, claude, shop):
    shown = pipeline.definitions.resolve_job_def("evaluate").tags
    shop.set_count(4)
    assert "Reload" in failure(pipeline.launch("evaluate", tags=ALL | dict(shown)))
    assert asked(claude) == []


def test_the_form_takes_named_assistants_and_some_questions(pipeline, claude, shop):
    Path("other.yaml").write_text(NEW_TERM)
    Path("medpartd.toml").write_text('[assistants.a]\n[assistants.b]\nglossary = "other.yaml"\n')
    assert pipeline.launch("evaluate", assistants=["a", "b"], only=["q0", "q2"]).success
    assert asked(claude) == ["q0", "q0", "q2", "q2"]
    assert {each.run.conditions.assistant.name for each in shop.history().records} == {"a", "b"}
    pipeline.tick("run_sync_sensor")
    assert "stale" not in pipeline.shown("judgment", "q0")


def test_rejudging_a_stopped_run_takes_each_question_s_latest_answer(pipeline, claude):
    pipeline.launch("evaluate", tags=ALL)
    claude.script = lambda request: answer(TOTAL) if "q1" in request.question else Reply(status=400)
    pipeline.launch("evaluate", tags=ALL)
    asked(claude)
    assert pipeline.launch("rejudge").success  # without a partition, as from the Launchpad
    assert (asked(claude), pipeline.colours("judgment")) == ([], GREEN)
    assert pipeline.shown("judgment", "q1")["verdict"] == "pass"


def test_a_set_on_part_d_runs_without_a_partition(pipeline, shop):
    shop.file.write_text("- {id: n, question: How many, expected_sql: SELECT COUNT(*) FROM partd.provider}")
    assert pipeline.launch("load_data", paths=[str(write_year())]).success
    assert logged(pipeline.launch("validate")) == {("expected_result", "n")}


def test_questions_that_lack_their_data_are_told_to_load_it_not_to_resume(pipeline, shop):
    sql = "SELECT COUNT(*) FROM partd.provider WHERE year = 2020"
    shop.file.write_text(f"- {{id: n, question: How many, expected_sql: {sql}}}")
    assert pipeline.launch("load_data", paths=[str(write_year())]).success
    said = failure(pipeline.launch("evaluate"))
    assert ("not loaded for 2020" in said, "Load the data" in said, "resume" in said) == (True, True, False)


def test_executing_a_check_alone_asks_nothing(pipeline, claude):
    pipeline.launch("evaluate", tags=ALL)
    asked(claude)
    check = dg.AssetCheckKey(dg.AssetKey("judgment"), "no_wrong_answers")
    job = pipeline.definitions.resolve_job_def("evaluate")
    alone = job.get_subset(asset_selection=set(), asset_check_selection={check})
    result = alone.execute_in_process(instance=pipeline.instance)
    assert (asked(claude), logged(result)) == ([], set())
    assert "1 of 3 wrong: q1" in [each.description for each in result.get_asset_check_evaluations()]


def test_nothing_automatic_reaches_the_model(pipeline, shop):
    shop.file.unlink()  # the shipped set takes its place, and brings Part D's sensors
    defs = pipeline.definitions
    dg.Definitions.validate_loadable(defs)
    assert not defs.schedules
    assert [(sensor.name, sensor.job_name) for sensor in defs.sensors if sensor.targets] == [
        ("data_verification_sensor", "verify_data")
    ]
    assert all(spec.automation_condition is None for spec in defs.resolve_all_asset_specs())
    assert not defs.resolve_job_def("verify_data").asset_layer.executable_asset_keys
