"""`medpartd hook`: a coding agent calls it, as skills/templates/hooks.json says, with an event on stdin."""

from __future__ import annotations

import json
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from medpartd.cli.shell_gate import reason_to_ask
from medpartd.errors import MedpartdError

if TYPE_CHECKING:
    from medpartd.audit.report import CheckName
    from medpartd.project import Project

commands = typer.Typer()
hooks = typer.Typer(help="For a coding agent's hooks.")
commands.add_typer(hooks, name="hook", hidden=True)


@hooks.command()
def gate() -> None:
    """Before a shell command: have the person confirm one that spends money or replaces data."""
    if reason := reason_to_ask(_tool_input("command")):
        decision = {
            "hookEventName": "PreToolUse",
            "permissionDecision": "ask",
            "permissionDecisionReason": reason,
        }
        print(json.dumps({"hookSpecificOutput": decision}))


@hooks.command()
def check() -> None:
    """After an edit: check the glossary, rules, examples or questions. Exit status 2 tells the agent."""
    from medpartd.project import Project

    file = Path(_tool_input("file_path")).resolve()
    if file.suffix not in (".yaml", ".yml", ".md"):
        return
    project = Project.find(file.parent)
    name = file.relative_to(project.root).as_posix()
    is_set = name.startswith("eval/") and file.name == "questions.yaml"
    role = None if is_set else _taught_files(project).get(file)
    if not (is_set or role):
        return

    from medpartd.audit.audit import run_audit
    from medpartd.opening import open_suite

    suite = open_suite(project.embedded, file if is_set else None)
    checks: list[CheckName] = ["leak"]
    if role == "glossary":
        checks.append("glossary")
    elif is_set:
        checks.append("valid")
    problems = [
        f"{each.id}: {each.detail}" for _, result in run_audit(suite, checks) for each in result.findings
    ]
    if problems:
        raise MedpartdError("\n".join([f"After the edit to {name}:", *problems]))


def _taught_files(project: Project) -> dict[Path, str]:
    """The glossaries, rules and examples of the project's questions, each with which of these it is."""
    from medpartd.project import DEFAULT_QUESTIONS
    from medpartd.suites.question_file import read_without_questions

    usual = {"glossary": "glossary.yaml", "examples": "eval/examples.yaml", "rules": "eval/system.md"}
    found = {project.root / name: role for role, name in usual.items()}
    with suppress(MedpartdError):  # a fault of the question file is reported when that is edited
        questions = read_without_questions(project.file(DEFAULT_QUESTIONS))
        for files in (questions.files, *(each.files for each in questions.databases.values())):
            found |= {file.resolve(): role for role, file in files.named.items()}
    return found


def _tool_input(field: str) -> str:
    try:
        return str(json.load(sys.stdin)["tool_input"][field])
    except (ValueError, KeyError, TypeError):
        raise MedpartdError(f"Expected a hook's JSON event, with tool_input.{field}, on stdin.") from None
