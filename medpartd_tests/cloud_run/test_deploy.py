import json
import subprocess
import sys
from pathlib import Path

import pytest

from medpartd_tests.support.cli import medpartd

# From the synopses at cloud.google.com/sdk/gcloud/reference: required flags, and optional ones.
_SCHEDULER = {"--location", "--schedule", "--uri"}, {"--http-method", "--oauth-service-account-email"}
_JOB = {
    "--source",
    "--region",
    "--service-account",
    "--set-env-vars",
    "--memory",
    "--max-retries",
    "--task-timeout",
}
REFERENCE = {
    "services enable": (set(), set()),
    "iam service-accounts create": (set(), set()),
    "iam service-accounts describe": (set(), set()),
    "projects add-iam-policy-binding": ({"--member", "--role"}, {"--condition"}),
    "projects describe": (set(), {"--format"}),
    "run jobs deploy": (set(), _JOB),
    "run jobs add-iam-policy-binding": ({"--member", "--role"}, {"--region"}),
    "run jobs execute": (set(), {"--region", "--wait"}),
    "scheduler jobs describe": (set(), {"--location"}),
    "scheduler jobs create http": _SCHEDULER,
    "scheduler jobs update http": _SCHEDULER,
}
STAND_IN = f"""#!{sys.executable} -S
import json, os, sys
with open("calls.jsonl", "a") as log:
    print(json.dumps(sys.argv[1:]), file=log)
if sys.argv[1:3] == ["projects", "describe"]:
    print("1234", flush=True)
    sys.exit(print("Updates are available.", file=sys.stderr))
tries = open("calls.jsonl").read().count("jobUser")
if "--role=roles/bigquery.jobUser" in sys.argv and tries <= int(os.getenv("UNKNOWN_FOR", 0)):
    sys.exit("ERROR: Service account does not exist")
if any(word in sys.argv for word in os.environ["GCLOUD_FAILS"].split()):
    sys.exit("ERROR: scripted failure")
"""


@pytest.fixture
def gcloud(tmp_path, monkeypatch):
    """Puts a stand-in alone on PATH, and gives the commands that it has received."""
    program = tmp_path / "bin" / "gcloud"
    program.parent.mkdir()
    program.write_text(STAND_IN)
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent))
    monkeypatch.setenv("GCLOUD_FAILS", "describe")
    monkeypatch.setenv("MEDPARTD_WAREHOUSE", "bigquery")
    monkeypatch.setenv("MEDPARTD_BQ_PROJECT", "acme-data")
    log = tmp_path / "calls.jsonl"
    return lambda: [json.loads(line) for line in log.read_text().splitlines()] if log.exists() else []


def names(calls):
    found = []
    for call in calls:
        [name] = [name for name in REFERENCE if " ".join(call).startswith(f"{name} ")]
        required, optional = REFERENCE[name]
        flags = {word.partition("=")[0] for word in call if word.startswith("--")}
        assert required | {"--project"} <= flags <= required | optional | {"--project", "--quiet"}
        found.append(name)
    return found


def test_without_consent_nothing_is_run(gcloud):
    assert medpartd("deploy").status == 0
    assert medpartd("deploy", "--run").status == 2
    assert gcloud() == []


def test_what_is_printed_is_what_runs_and_it_ends_by_running_the_job(gcloud):
    subprocess.run(["/bin/sh", "-e"], input=medpartd("deploy").stdout, text=True, check=True)
    printed = gcloud()
    Path("calls.jsonl").unlink()
    assert medpartd("deploy", "--run", "--yes").status == 0
    assert [call for call in gcloud() if call[2] != "describe"] == printed
    builder = [
        "--member=serviceAccount:1234-compute@developer.gserviceaccount.com",
        "--role=roles/run.builder",
    ]
    assert builder in [call[3:5] for call in printed]
    assert names(gcloud())[-1] == "run jobs execute"
    assert "--wait" in gcloud()[-1]


@pytest.mark.parametrize(("unknown_for", "status"), [(2, 0), (3, 1)])
def test_a_grant_waits_for_iam_to_see_the_new_account(gcloud, monkeypatch, unknown_for, status):
    monkeypatch.setattr("medpartd.cloud_run.steps._GRANT_DELAYS", (0, 0))
    monkeypatch.setenv("UNKNOWN_FOR", str(unknown_for))
    assert medpartd("deploy", "--run", "--yes").status == status
    assert sum("--role=roles/bigquery.jobUser" in call for call in gcloud()) == 3


def test_a_second_deploy_updates_what_exists(gcloud, monkeypatch):
    monkeypatch.setenv("GCLOUD_FAILS", "create")
    assert medpartd("deploy", "--run", "--yes").status == 0
    assert "scheduler jobs update http" in names(gcloud())


@pytest.mark.parametrize(("word", "message"), [("deploy", "Stopped at: Build"), ("execute", "did not pass")])
def test_a_failed_step_stops_the_rest(gcloud, monkeypatch, word, message):
    monkeypatch.setenv("GCLOUD_FAILS", word)
    finished = medpartd("deploy", "--run", "--yes", "--json")
    assert (finished.status, gcloud()[-1][2]) == (1, word)
    assert message in finished.stderr
    assert "scripted failure" in finished.stderr
    assert finished.json["failed"]


@pytest.mark.usefixtures("gcloud")
def test_the_job_is_private_reads_one_dataset_and_gets_no_secret(monkeypatch):
    monkeypatch.setenv("MEDPARTD_BQ_LOCATION", "EU")
    monkeypatch.setenv("MEDPARTD_BQ_DATASET", "Part_D")
    monkeypatch.setenv("MEDPARTD_WEBHOOK_URL", "http://127.0.0.1:9/secret")
    words = [word for command in medpartd("deploy", "--json").json["commands"] for word in command]
    account = "--member=serviceAccount:medpartd-verify@acme-data.iam.gserviceaccount.com"
    assert {word for word in words if word.startswith("--member") and "-compute@" not in word} == {account}
    assert "datasets/Part_D/" in words[words.index("--role=roles/bigquery.dataViewer") + 1]
    assert {"--region=europe-west1", "medpartd-verify-part-d"} <= set(words)
    assert "secret" not in " ".join(words)
    [folder] = [Path(word.removeprefix("--source=")) for word in words if word.startswith("--source")]
    assert {path.name for path in folder.iterdir()} == {"Dockerfile", "requirements.txt", "medpartd"}


@pytest.mark.usefixtures("gcloud")
def test_an_account_in_a_project_with_a_domain_has_a_valid_address(monkeypatch):
    monkeypatch.setenv("MEDPARTD_BQ_PROJECT", "example.com:shop")
    assert "medpartd-verify@shop.example.com.iam.gserviceaccount.com" in medpartd("deploy").stdout


def test_a_missing_gcloud_or_project_is_named(gcloud, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "gcloud is not on PATH" in medpartd("deploy", "--run", "--yes").stderr
    monkeypatch.delenv("MEDPARTD_BQ_PROJECT")
    assert "MEDPARTD_BQ_PROJECT" in medpartd("deploy").stderr
