"""How commands find the project's data, questions and runs."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from medpartd.runs.history import History
    from medpartd.suites.suite import Suite


def current_suite(questions_file: Path | None = None) -> Suite:
    from medpartd.opening import open_suite
    from medpartd.project import Project

    return open_suite(Project.find(), questions_file)


def current_data(questions_file: Path | None, database: str | None) -> Suite:
    """A suite of one database, for commands that need no question. A faulty question does not stop them."""
    from medpartd.opening import suite_of
    from medpartd.project import DATABASE_VARIABLE, DEFAULT_QUESTIONS, QUESTIONS_VARIABLE, Project
    from medpartd.suites.evals_json import read_data

    if not questions_file and (callers := os.getenv(QUESTIONS_VARIABLE)):
        questions_file, database = Path(callers), database or os.getenv(DATABASE_VARIABLE)
    project = Project.find()
    questions = read_data(questions_file or project.file(DEFAULT_QUESTIONS))
    return suite_of(project, questions).on(database)


def current_history(questions_file: Path | None = None) -> History:
    from medpartd.opening import open_history
    from medpartd.project import Project

    return open_history(Project.find(), questions_file)
