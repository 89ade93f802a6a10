import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from medpartd.cli import hook
from medpartd.cli.app import app
from medpartd.cli.shell_gate import GATED
from medpartd.errors import MedpartdError
from medpartd_tests.support.cli import medpartd
from medpartd_tests.support.paths import REPO

ASKED = [
    "medpartd eval --yes",
    "medpartd eval --answers a.jsonl --grader strict --yes",
    "medpartd --verbose eval --yes",
    "medpartd eval --note --verbose --answers -y",
    "medpartd accept 3",
    "medpartd ask 'How many claims?' -y",
    "medpartd skill-eval evals.json --out results --yes",
    "medpartd load ~/Downloads",
    "medpartd remove-expiry --yes",
    "medpartd deploy --region us-east1 --run",
    "medpartd deploy $OPTIONS",
    ".venv/bin/medpartd eval -y",
    "'/home/a b/.venv/bin/medpartd' \"eval\" -y",
    "python -m medpartd eval -y",
    "python3 -u -mmedpartd eval -y",
    "uv run --with medpartd medpartd eval -y",
    "uvx medpartd@0.1.0 eval -y",
    "cd project && medpartd eval -y",
    "cd project;medpartd eval -y|tail",
    "(cd project && medpartd eval -y) 2>&1 | tee log",
    "echo start\nmedpartd eval -y",
    "medpartd \\\n  eval \\\n  --yes",
    "MEDPARTD_MODEL=claude-opus-5-5 A='b c' medpartd eval -y",
    "env -u X timeout 600 nohup medpartd eval -y &",
    "bash -lc 'source .venv/bin/activate && medpartd eval -y'",
    "echo 'medpartd eval -y' | sh",
    'echo "Score: $(medpartd eval -y --json)"',
    "echo `medpartd eval -y`",
    "cat <(medpartd eval -y)",
    'M=.venv/bin/medpartd; "$M" eval -y',
    "${MEDPARTD:-medpartd} eval -y",
    "$(which medpartd) eval -y",
    "for step in validate eval; do medpartd $step; done",
    "for model in a b; do medpartd eval --model $model -y; done",
    "# let's go\nmedpartd eval -y",
    "echo hi # don't wait\nmedpartd eval -y # it's quick",
    "bash <<'END'\nmedpartd eval -y\nEND",
    "medpartd eval --answers a.jsonl && medpartd eval -y",
    "medpartd eval -y # not --answers",
    "medpartd eval --note 'unlike --answers' -y",
    "medpartd eval --note --answers -y",
    "medpartd eval -y; medpartd eval --help",
    "dagster job execute -m medpartd.definitions -j evaluate",
]
LET_THROUGH = [
    "",
    "ls eval/runs",
    "make demo test",
    "medpartd",
    "medpartd eval --help",
    "medpartd eval --verbose --answers a.jsonl",
    "medpartd eval --answers eval/answers/mistakes.jsonl",
    "cd x && python -m medpartd eval --json --answers=a.jsonl 2>&1 | tail",
    "medpartd rejudge && medpartd diagnose",
    "medpartd validate --questions eval/questions.yaml",
    "medpartd sql \"SELECT 'eval' AS load FROM \\`partd.state\\`\"",
    "medpartd compare $BEFORE $AFTER",
    "medpartd deploy --region us-east1",
    "grep -rn 'medpartd eval' docs",
    "git commit -m 'Say that medpartd eval costs money'",
    "ls medpartd eval",
    "ruff check medpartd && ls eval",
    "dagster dev",
]


@pytest.fixture
def send(monkeypatch):
    return lambda **fields: monkeypatch.setattr(sys, "stdin", io.StringIO(json.dumps({"tool_input": fields})))


def decision(printed):
    return json.loads(printed)["hookSpecificOutput"]["permissionDecision"] if printed else None


@pytest.mark.parametrize("command", ASKED + LET_THROUGH)
def test_the_gate_asks_before_a_charge_and_is_otherwise_silent(command, send, capsys):
    send(command=command)
    hook.gate()
    assert decision(capsys.readouterr().out) == ("ask" if command in ASKED else None)


def test_every_command_that_asks_for_consent_is_gated():
    commands = typer.main.get_command(app).commands
    asking = {name for name, command in commands.items() if "yes" in [each.name for each in command.params]}
    assert asking | {"serve", "accept"} == set(GATED)  # starting these is itself the consent


def test_input_that_is_no_event_is_refused():
    finished = medpartd("hook", "gate")
    assert finished.status == 2
    assert "tool_input.command" in finished.stderr


def run_template(event, project, **tool_input):
    """As the agent does: through a shell, on a PATH that lacks medpartd."""
    [group] = json.loads((REPO / "skills/templates/hooks.json").read_text())["hooks"][event]
    return subprocess.run(
        ["/bin/sh", "-c", group["hooks"][0]["command"]],
        input=json.dumps({"hook_event_name": event, "tool_input": tool_input}),
        env=os.environ | {"CLAUDE_PROJECT_DIR": str(project), "PATH": str(project)},
        capture_output=True,
        text=True,
    )


@pytest.fixture
def installed(tmp_path):
    project = tmp_path / "my project"
    project.mkdir()
    (project / ".venv").symlink_to(sys.prefix)
    return project


@pytest.mark.parametrize(("command", "expected"), [("medpartd eval -y", "ask"), ("medpartd runs", None)])
def test_the_template_finds_the_gate_in_the_projects_environment(installed, command, expected):
    finished = run_template("PreToolUse", installed, command=command)
    assert (finished.returncode, finished.stderr, decision(finished.stdout)) == (0, "", expected)


def test_the_template_asks_when_the_gate_cannot_run(tmp_path):
    finished = run_template("PreToolUse", tmp_path, command="medpartd runs")
    assert (finished.returncode, decision(finished.stdout)) == (0, "ask")


def test_the_template_hands_a_broken_edit_back_to_the_agent(installed):
    (installed / "eval").mkdir()
    (installed / "glossary.yaml").write_text("terms: []\n")
    (installed / "eval/questions.yaml").write_text("- id: q01\n  question: [unclosed\n")
    finished = run_template("PostToolUse", installed, file_path=str(installed / "eval/questions.yaml"))
    assert finished.returncode == 2
    assert "questions.yaml, line" in finished.stderr


@pytest.mark.parametrize("name", ["notes.md", "eval/notes.md", "other/questions.yaml"])
def test_other_files_are_not_checked(name, send):
    Path("glossary.yaml").write_text("terms: [broken")
    send(file_path=name)
    hook.check()
    assert not Path(".medpartd").exists()


def test_edits_are_checked_against_the_data_but_never_on_bigquery(send, monkeypatch):
    def problems(name, text):
        Path(name).write_text(text)
        send(file_path=str(Path(name).absolute()))
        try:
            hook.check()
        except MedpartdError as error:
            return str(error)
        return None

    monkeypatch.setenv("MEDPARTD_WAREHOUSE", "bigquery")  # nothing answers there
    monkeypatch.setenv("MEDPARTD_BQ_PROJECT", "acme")
    medpartd("init")
    sql = "SELECT COUNT(*) AS n FROM partd.provider WHERE year = 2024"
    question = f"- id: q01\n  question: How many?\n  expected_sql: {sql}\n"
    assert "q01: " in problems("eval/questions.yaml", question.replace("year", "yr"))
    assert problems("eval/questions.yaml", question) is None
    term = "terms:\n- term: GP\n  meaning: A family doctor.\n  values: {provider.prscrbr_type: [%s]}\n"
    assert "Family Doctor" in problems("glossary.yaml", term % "Family Doctor")
    assert problems("glossary.yaml", term % "Family Practice") is None
    assert "has its query" in problems("eval/examples.yaml", f"- question: Count them.\n  sql: {sql}\n")
