"""`deploy --app` against stand-ins for gcloud, IAP, BigQuery and Claude. The bucket is a folder."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from medpartd.project import Project
from medpartd.suites.question_file import read_questions
from medpartd_tests.databases.bigquery.conftest import server
from medpartd_tests.databases.bigquery.test_store import load_on
from medpartd_tests.support.app import Reader, serving
from medpartd_tests.support.cli import medpartd
from medpartd_tests.support.cms_files import write_year
from medpartd_tests.support.iap import AUDIENCE, Iap
from medpartd_tests.support.messages_server import Reply, answer, text

__all__ = ["server"]

DEPLOY = ("deploy", "--app", "--allow", "group:analysts@example.com")
COUNT = "SELECT COUNT(*) AS prescribers FROM partd.provider"
GCLOUD = f"""#!{sys.executable} -S
import json, os, shutil, sys
words, line = sys.argv[1:], " ".join(sys.argv[1:])
with open(os.environ["GCLOUD_LOG"], "a") as log:
    print(json.dumps(words), file=log)
if line.startswith(os.getenv("GCLOUD_FAILS", "nothing")):
    sys.exit("ERROR: scripted failure")
elif line.startswith("projects describe"):
    print("1234")
elif line.startswith("run services describe"):
    print(os.getenv("APP_URL"))
elif line.startswith("auth list"):
    print("dev@example.com")
elif line.startswith("iam service-accounts sign-jwt"):
    shutil.copy(words[3], words[4])
elif line.startswith("storage rsync gs://test-project-medpartd-app-partd/feedback "):
    shutil.copytree(os.environ["BUCKET"] + "/feedback", words[3], dirs_exist_ok=True)
elif words[2] == "describe" and words[0] != "secrets":
    sys.exit("ERROR: not found")
"""


@pytest.fixture
def calls(server, tmp_path, monkeypatch):
    program, log = tmp_path / "bin/gcloud", tmp_path / "calls.jsonl"
    program.parent.mkdir()
    program.write_text(GCLOUD)
    program.chmod(0o755)
    log.touch()
    for name, value in {"PATH": program.parent, "GCLOUD_LOG": log, "BUCKET": tmp_path / "bucket"}.items():
        monkeypatch.setenv(name, str(value))
    monkeypatch.setattr("medpartd.web.first_question._ADMISSION_DELAYS", (0, 0))
    monkeypatch.setattr("medpartd.web.first_question._POLL_SECONDS", 0.02)
    return lambda: [json.loads(line) for line in log.read_text().splitlines()]


def flags(*arguments):
    commands = medpartd(*DEPLOY, *arguments, "--json").json["commands"]
    (deploy,) = [each for each in commands if each[1:3] == ["run", "deploy"]]
    return dict(word.partition("=")[::2] for word in deploy if word.startswith("--"))


@contextmanager
def deployed(monkeypatch):
    """The app as the image would run it: from the built folder, with the bucket as its home, behind IAP."""
    project = Path(flags()["--source"], "project")
    with Iap() as iap:
        monkeypatch.setenv("APP_URL", iap.url)
        with monkeypatch.context() as image:
            image.setenv("MEDPARTD_HOME", os.environ["BUCKET"])
            image.delenv("MEDPARTD_WAREHOUSE")
            image.delenv("MEDPARTD_BQ_PROJECT")
            app = serving(project, file=project / "eval/questions.yaml", sign_in=iap.sign_in())
            reader = app.__enter__()
        try:
            iap.backend, iap.reader = reader.url, reader
            yield iap
        finally:
            app.__exit__(None, None, None)


def test_a_deploy_ends_with_a_real_question_and_feedback_comes_home(calls, claude, monkeypatch):
    load_on(".", write_year())
    claude.script = lambda request: answer(COUNT)
    with deployed(monkeypatch) as iap:
        verdicts = iter([False])  # the grant takes a while to hold
        iap.admits = lambda claims: next(verdicts, True)
        finished = medpartd(*DEPLOY, "--run", "--yes", "--json")
        assert (finished.status, finished.json["url"]) == (0, iap.url), finished.text
        assert "Not let in yet (403)" in finished.stderr
        assert "It answered with 1 row" in finished.stderr
        iap.reader.headers.update(iap.header())
        iap.reader.mark(iap.reader.ask("How many prescribers?"), "wrong", "Only 2023, please.")
        spent = iap.reader.site.ceiling.committed()
    assert len(claude.requests) == 2
    with deployed(monkeypatch) as iap:
        assert iap.reader.site.ceiling.committed() == spent > 0

    Path("drafts.yaml").write_text(drafted := medpartd("draft", "--hosted").stdout)
    assert "Only 2023, please." in drafted
    assert read_questions(Path("drafts.yaml")).questions[0].expected_sql == COUNT
    with serving(Path.cwd()) as at_home:
        assert "ada@example.com" in at_home.get("/review").text


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(status=401, message="invalid x-api-key"), "refused the key"),
        (answer("SELECT * FROM partd.nothing"), "partd.nothing"),
        (text("Hello."), "had no query"),
    ],
)
def test_an_app_that_starts_but_cannot_answer_fails_the_deploy(calls, claude, monkeypatch, reply, cause):
    load_on(".", write_year())
    claude.script = lambda request: reply
    with deployed(monkeypatch):
        finished = medpartd(*DEPLOY, "--run", "--yes", "--json")
    assert (finished.status, cause in finished.json["failed"]) == (1, True)


def test_an_app_that_anyone_can_reach_fails_the_deploy(calls, monkeypatch):
    with serving(Path.cwd()) as open_to_all:
        monkeypatch.setenv("APP_URL", open_to_all.url)
        assert "without a sign-in" in medpartd(*DEPLOY, "--run", "--yes", "--json").json["failed"]


def test_a_missing_secret_stops_before_the_build(calls, monkeypatch):
    monkeypatch.setenv("GCLOUD_FAILS", "secrets describe")
    assert (
        "gcloud secrets create medpartd-anthropic-key"
        in medpartd(*DEPLOY, "--run", "--yes", "--json").json["failed"]
    )
    assert calls()[-1][:2] == ["secrets", "describe"]


def test_what_is_printed_is_what_runs_and_nothing_runs_unasked(calls, monkeypatch):
    script = medpartd(*DEPLOY).stdout
    assert (medpartd(*DEPLOY, "--run").status, calls()) == (2, [])
    monkeypatch.setenv("GCLOUD_FAILS", "run services describe")
    subprocess.run(["/bin/sh"], input=script, text=True, check=False)
    printed = calls()
    medpartd(*DEPLOY, "--run", "--yes")
    looks = (["iam", "service-accounts", "describe"], ["storage", "buckets", "describe"])
    assert [each for each in calls()[len(printed) :] if each[:3] not in looks] == printed
    assert any(f"--iap-audience={AUDIENCE}," in word for each in printed for word in each)


def test_the_service_is_private_and_its_image_holds_no_secret(calls):
    assert medpartd("init").status == 0
    Path("medpartd.toml").write_text(
        'webhook_url = "http://127.0.0.1:9/hush"\nmax_bytes_billed = "1GiB"\n'
        '[prices."claude-sonnet-5.9"]\ninput = 1\noutput = 2\n'
        '[assistants.other]\ncommand = "agent --key hush"\n'
    )
    given = flags("--max-daily-cost", 3)
    assert {"--iap", "--no-allow-unauthenticated"} <= given.keys()
    assert given["--set-secrets"] == "ANTHROPIC_API_KEY=medpartd-anthropic-key:latest"
    assert "--max-daily-cost=3" in given["--args"].split(",")
    folder = Path(given["--source"], "project")
    files = {each.relative_to(folder).as_posix(): each.read_text() for each in folder.rglob("*.*")}
    assert files.keys() == {
        "medpartd.toml",
        "glossary.yaml",
        "eval/questions.yaml",
        "eval/system.md",
        "eval/examples.yaml",
    }
    assert not any("hush" in text or "dummy-key" in text for text in files.values())
    settings = Project.find(folder).settings
    assert (settings.max_bytes_billed, settings.prices["claude-sonnet-5.9"].output) == (1024**3, 2)


def test_the_image_s_command_starts_from_the_built_folder_alone(calls):
    load_on(".", write_year())
    given = flags()
    folder = Path(given["--source"])
    steps = dict(line.split(" ", 1) for line in (folder / "Dockerfile").read_text().splitlines())
    arguments = given["--args"].replace("0.0.0.0", "127.0.0.1").replace("8080", "0").split(",")
    command = [sys.executable, *json.loads(steps["ENTRYPOINT"])[1:], *arguments, "--json"]
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MEDPARTD_")}
    environment |= {"PYTHONPATH": str(folder), "MEDPARTD_HOME": os.environ["BUCKET"]}
    with subprocess.Popen(command, cwd=folder / "project", env=environment, stdout=subprocess.PIPE) as app:
        try:
            url = json.loads(b"".join(app.stdout.readline() for _ in range(3)))["url"]
            assert Reader(url).get("/").status_code == 401
        finally:
            app.terminate()


def test_on_vertex_ai_there_is_no_key(calls):
    Path("medpartd.toml").write_text('[assistants.v]\nprovider = "vertex"\nmodel = "claude-sonnet-5"\n')
    given, script = flags("--assistant", "v"), medpartd(*DEPLOY, "--assistant", "v").stdout
    assert ("--set-secrets" in given, "--assistant=v" in given["--args"]) == (False, True)
    assert "roles/aiplatform.user" in script
    assert "secretmanager" not in script
    assert Project.find(Path(given["--source"], "project")).settings.assistants["v"].provider == "vertex"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--app"], "who may sign in"),
        (["--app", "--allow", "allUsers"], "not `allUsers`"),
        (["--allow", "user:a@example.com"], "go with --app"),
        ([*DEPLOY[1:], "--assistant", "mine"], "asks Claude"),
        ([*DEPLOY[1:], "--secret", "sk-ant-typed-here"], "not the key itself"),
    ],
)
def test_what_cannot_be_hosted_is_refused(calls, arguments, cause):
    Path("medpartd.toml").write_text('[assistants.mine]\ncommand = "agent"\n')
    refused = medpartd("deploy", *arguments, "--run", "--yes")
    assert (refused.status, cause in refused.stderr, calls()) == (2, True, [])
