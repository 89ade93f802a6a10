"""The Dagster UI in a real browser, under a real daemon. The tests share one, and run in this order."""

import json
import os
import re
import signal
import sys
import threading
import time
from contextlib import chdir
from pathlib import Path

import pytest

from medpartd.defs.instance import dagster_home
from medpartd.opening import open_history
from medpartd.project import BUNDLED, Project
from medpartd.suites.question_file import read_questions
from medpartd_tests.support.cli import medpartd
from medpartd_tests.support.cms_files import stored_path, write_year
from medpartd_tests.support.cms_site import Site
from medpartd_tests.support.messages_server import MessagesServer, answer
from medpartd_tests.support.ui import serving

# Dagster, run in this process, meets the event loop that Playwright keeps running.
pytestmark = [pytest.mark.browser, pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")]

QUESTIONS = {each.question: each for each in read_questions(BUNDLED / "eval/questions.yaml").questions}
IDS = [each.id for each in QUESTIONS.values()]
GOOD = "SUCCEEDED"


@pytest.fixture(scope="module")
def model():
    with MessagesServer() as server:
        yield server


@pytest.fixture(scope="module")
def site():
    with Site() as served:
        served.publish(2024)
        yield served


@pytest.fixture(scope="module")
def served(tmp_path_factory, model, site):
    root = tmp_path_factory.mktemp("project")
    with chdir(root):
        assert medpartd("init").status == medpartd("demo").status == 0
    urls = {"ANTHROPIC_BASE_URL": model.url, "MEDPARTD_CATALOG_URL": f"{site.url}/data.json"}
    with serving(root, urls | {"MEDPARTD_WEBHOOK_URL": site.url}) as ui:
        yield ui


@pytest.fixture
def ui(served, model, page, monkeypatch):
    monkeypatch.chdir(served.root)
    page.set_default_timeout(60_000)
    model.requests.clear()
    model.script = answering()
    return served


def answering(wrong=()):
    def script(request):
        question = QUESTIONS[request.question]
        return answer("SELECT 1" if question.id in wrong else question.expected_sql)

    return script


def plain_question(question):
    return {"id": question.id, "question": question.question, "expected_sql": "SELECT 1 FROM partd.state"}


def asked(model):
    return sorted(QUESTIONS[each.question].id for each in model.requests)


def last_record():
    return open_history(Project.find()).find()


def open_launchpad(page, ui, job):
    page.goto(f"{ui.url}/locations/medpartd/jobs/{job}")
    page.get_by_role("button", name="Materialize all").click(modifiers=["Shift"])
    editor = page.get_by_role("dialog").locator(".CodeMirror").first
    editor.get_by_text("ops").first.wait_for()
    return editor


def launch_from_form(page, ui, job, **changes):
    """Edits lines that the form already shows."""
    editor, before = open_launchpad(page, ui, job), len(ui.runs())
    text = editor.evaluate("element => element.CodeMirror.getValue()")
    for name, value in changes.items():
        text, count = re.subn(rf"\b{name}:.*", f"{name}: {json.dumps(value)}", text)
        assert count == 1, text
    editor.evaluate("(element, text) => element.CodeMirror.setValue(text)", text)
    page.wait_for_timeout(1000)  # the form keeps an edit after a moment
    page.get_by_role("dialog").get_by_role("button", name="Materialize").click()
    page.get_by_role("button", name="Confirm").click()  # that no one partition is meant
    return before


def launch_from_dialog(page, ui, path, partitions=None):
    before = len(ui.runs())
    page.goto(ui.url + path)
    page.get_by_role("button", name="Materialize").first.click()
    dialog = page.get_by_role("dialog")
    if partitions == "All":
        dialog.get_by_role("button", name="All", exact=True).click()
    elif partitions:
        dialog.get_by_text("Select a partition").click()
        for partition in partitions:
            page.get_by_text(partition, exact=True).filter(visible=True).last.click()
        dialog.get_by_text("Launch runs").click()  # closes the list
    with page.expect_response(lambda response: "op=LaunchP" in response.url):
        dialog.get_by_role("button", name="Launch").click()
    return before


def test_healthy_looks_healthy_and_every_set_is_there(page, ui):
    assert medpartd("audit").status == 0
    ui.eventually(lambda: set(ui.checks("question_set").values()) == {GOOD})
    ui.eventually(lambda: set(ui.checks("partd/state").values()) == {GOOD})
    for asset in ("partd/drug_class", "run_report"):
        assert ui.asset(asset, "staleStatus") == {"staleStatus": "FRESH"}
    assert "london-boroughs" in ui.asset("overture/judgment", "partitionKeys")["partitionKeys"]
    page.goto(f"{ui.url}/locations/medpartd/asset-groups/data")
    page.get_by_text("Passed").first.wait_for()
    assert page.get_by_text("Unsynced").count() == 0


def test_a_terminated_launch_is_reexecuted_from_where_it_stopped(page, ui, model):
    script, released = answering(wrong=["q07"]), threading.Event()

    def only_half(request):
        if QUESTIONS[request.question].id not in IDS[:15]:
            released.wait(300)
        return script(request)

    model.script = only_half
    before = launch_from_form(page, ui, "evaluate", max_cost=4.0)
    ui.eventually(lambda: sum(each.judged for each in last_record().questions.values()) == 15)
    page.goto(f"{ui.url}/runs/{ui.runs()[-1]['id']}")
    page.get_by_role("button", name="Terminate").click()
    page.get_by_role("dialog").get_by_role("button", name="Terminate").click()
    assert ui.ended(before) == ["CANCELED"]
    page.get_by_text("Stopped, with 15 of 30 answers judged").wait_for()
    released.set()
    model.requests.clear()

    page.reload()
    page.get_by_role("button", name="Re-execute all").click()
    assert ui.ended(before + 1) == ["SUCCESS"]
    assert asked(model) == IDS[15:]
    assert (last_record().run.max_cost, last_record().run.score.substantive) == (4, 29)
    assert set(ui.checks("question_set").values()) == {GOOD}


def test_a_wrong_answer_shows_at_a_glance_and_has_one_page(page, ui):
    ui.eventually(lambda: ui.checks("judgment") == {"no_wrong_answers": "FAILED", "all_judged": GOOD})
    page.goto(f"{ui.url}/assets/judgment?view=checks&checkDetail=no_wrong_answers")
    page.get_by_text("1 of 30 wrong: q07").first.wait_for()
    page.goto(f"{ui.url}/assets/judgment?view=partitions&partition=q07")
    page.get_by_text("Show Markdown").first.click()
    evidence = page.get_by_role("dialog")
    for part in ("q07:", "Fix in:", "Expected", "Answer", "SELECT 1"):
        evidence.get_by_text(part).first.wait_for()
    assert evidence.get_by_role("table").count() == 2


def test_the_verdict_follows_one_answer_and_older_ones_are_called_stale(page, ui, model):
    glossary = Path("glossary.yaml")
    glossary.write_text(glossary.read_text().replace("refills included", "with refills"))
    assert ui.ended(launch_from_dialog(page, ui, "/assets/generated_sql", ["q07"])) == ["SUCCESS"]
    assert asked(model) == ["q07"]
    assert ui.checks("judgment")["no_wrong_answers"] == GOOD
    # The sensor marks the other answers, and an open partition page does not refresh.
    latest = 'assetMaterializations(partitions: ["q01"], limit: 1) { description }'
    ui.eventually(lambda: "Stale" in str(ui.asset("judgment", latest)), seconds=60)
    page.goto(f"{ui.url}/assets/judgment?view=partitions&partition=q01")
    page.get_by_text("the glossary changed after this answer").first.wait_for()


def test_a_launch_that_splits_has_one_consent_and_one_record(page, ui, model):
    chosen = ["q01", "q03", "q05", "q06"]
    before = launch_from_dialog(page, ui, "/locations/medpartd/asset-groups/evaluation", chosen)
    assert set(ui.ended(before, 3)) == {"SUCCESS"}
    assert (asked(model), ui.partitions("generated_sql")) == ([], (30, 0))

    before = launch_from_dialog(page, ui, "/locations/medpartd/jobs/evaluate", chosen)
    assert medpartd("verify").status == 0  # the command line, while the UI is at work
    ui.eventually(lambda: sum(each["jobName"] == "evaluate" for each in ui.runs()[before:]) == 3)
    assert set(ui.ended(before, 3)) == {"SUCCESS"}
    assert (asked(model), last_record().run.score.total) == (chosen, 4)
    # Without this tag, a run cannot tell that the UI's list of questions is out of date.
    tags = "query ($id: ID!) { runOrError(runId: $id) { ... on Run { tags { key } } } }"
    assert {"key": "medpartd/question_ids"} in ui.ask(tags, id=ui.runs()[-1]["id"])["tags"]


def test_an_edit_reaches_the_ui_unasked_and_a_fault_stays_in_its_set(ui):
    file = Path("eval/questions.yaml")
    text = file.read_text()
    file.write_text(text + "\n  - {id: q31, question: 'One?', expected_sql: SELECT 1}\n")
    ui.eventually(lambda: "q31" in ui.asset("judgment", "partitionKeys").get("partitionKeys", ()))
    file.write_text(text + "\n  - {id: q31, question: 'One?'}\n")
    ui.eventually(lambda: "questions.yaml, line" in str(ui.asset("question_set", "description")))
    ui.eventually(lambda: ui.checks("expected_result") == {"valid": "FAILED"})
    assert ui.partitions("judgment") == (30, 0)
    before = len(ui.runs())
    ui.launch("load_data", {"ops": {"partd_tables": {"config": {"paths": ["nowhere"]}}}})
    assert ui.ended(before) == ["FAILURE"]
    assert ui.partitions("partd/provider") == (3, 0)
    file.write_text(text)
    ui.eventually(lambda: ui.asset("judgment", "partitionKeys").get("partitionKeys") == IDS)


def test_real_files_load_from_the_form_and_take_the_samples_place(page, ui):
    assert ui.ended(launch_from_form(page, ui, "load_data", paths=[str(write_year())])) == ["SUCCESS"]
    assert ui.partitions("partd/provider") == (1, 0)
    ui.eventually(lambda: ui.partitions("judgment") == (0, 0))


def test_a_deleted_file_turns_the_checks_red_and_tells_the_webhook(ui, site):
    ui.eventually(lambda: ui.checks("partd/provider_drug")["stored_files"] == GOOD)
    stored_path().rename("away")
    ui.eventually(lambda: ui.checks("partd/provider_drug")["stored_files"] == "FAILED")
    assert "is missing" in site.posts[-1]["text"]
    Path("away").rename(stored_path())


def test_materialize_all_on_the_whole_graph_does_all_that_is_free(page, ui, model):
    before = launch_from_dialog(page, ui, "/asset-groups")
    ui.eventually(lambda: ui.partitions("partd/provider") == (2, 0))
    ui.eventually(lambda: ui.partitions("expected_result")[0])
    assert set(ui.ended(before)) == {"SUCCESS"}
    log = Path(".medpartd/dagster/ui.log").read_text()
    assert "To consent, launch the job `evaluate`" in log
    assert (asked(model), ui.partitions("generated_sql")) == ([], (0, 0))
    assert len(Path("ui.out").read_text().splitlines()) == 2


def test_ctrl_c_stops_a_run_from_spending(ui, model):
    # With only 2023 and 2024 loaded, most questions are invalid and would not be asked.
    Path("eval/questions.yaml").write_text(json.dumps([plain_question(each) for each in QUESTIONS.values()]))
    script, released = answering(), threading.Event()
    model.script = lambda request: released.wait(300) and script(request)
    ui.launch("evaluate", {})
    ui.eventually(lambda: model.requests)
    os.killpg(ui.process.pid, signal.SIGINT)  # as a terminal sends it
    assert ui.process.wait(120) == 0
    begun = len(model.requests)
    released.set()
    time.sleep(3)  # a run that lived on would now send its next requests
    assert len(model.requests) == begun
    assert "Terminated `evaluate`" in Path("ui.out").read_text()


def test_dg_dev_serves_the_checkout(tmp_path):
    for name in ("pyproject.toml", "glossary.yaml", "eval", "medpartd"):
        (tmp_path / name).symlink_to(BUNDLED / name)
    home = {"DAGSTER_HOME": str(dagster_home(Project.find()))}
    with serving(tmp_path, home, [Path(sys.executable).with_name("dg"), "dev", "--host", "127.0.0.1"]) as ui:
        assert ui.asset("judgment", "partitionKeys") == {"partitionKeys": IDS}
