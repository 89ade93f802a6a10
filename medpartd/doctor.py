"""A free trial of all that a run depends on: the questions, their data and the assistants."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

import anyio

from medpartd.assistants.model import NoKey
from medpartd.assistants.named import built_in, named
from medpartd.assistants.protocol import NotTried
from medpartd.databases.bigquery.access import try_dataset, try_jobs
from medpartd.databases.bigquery.client import connect
from medpartd.databases.bigquery.dataset import RemoteDataset
from medpartd.databases.bigquery.expiry import find_expirations, summary
from medpartd.databases.live.database import LiveDatabase
from medpartd.errors import MedpartdError
from medpartd.opening import suite_of
from medpartd.partd import pack
from medpartd.partd.bigquery_store import OWN_TABLES
from medpartd.partd.dataset import open_dataset
from medpartd.project import DEFAULT_QUESTIONS, Project
from medpartd.settings import AssistantSettings
from medpartd.suites.evals_json import read_data
from medpartd.suites.questions import QuestionSet
from medpartd.suites.suite import Suite


@dataclass(frozen=True)
class Trial:
    name: str
    status: Literal["ok", "note", "failed"]
    detail: str


def trials(project: Project, questions_file: Path | None) -> Iterator[Trial]:
    try:
        questions = read_data(questions_file or project.file(DEFAULT_QUESTIONS))
    except MedpartdError as error:
        yield Trial("questions", "failed", str(error))
    else:
        if questions.databases:
            for suite in suite_of(project, questions).parts.values():
                yield from _database_trials(suite)
        else:
            yield from _warehouse_trials(project, questions)
    yield from _assistant_trials(project)


def _database_trials(suite: Suite) -> Iterator[Trial]:
    yield (reached := _attempt(suite.database_name or "database", lambda: suite.data.info.description))
    if reached.status == "ok" and isinstance(suite.database, LiveDatabase):
        if suite.database.address.has_secret_written_out:
            advice = "it is written out in the question file, which goes into git: use ${DB_PASSWORD}"
            yield Trial("password", "note", advice)
        if rights := suite.database.could_write():
            yield Trial("rights", "note", f"{rights}; a role that may only read is safer")
        else:
            yield Trial("rights", "ok", "it may only read")
        suite.close()


def _warehouse_trials(project: Project, questions: QuestionSet) -> Iterator[Trial]:
    reachable = True
    if project.settings.warehouse == "bigquery":
        for trial in _bigquery_trials(project):
            yield trial
            reachable &= trial.status != "failed" or trial.name == "expiry"
    if reachable:
        yield _data_trial(project, questions)


def _bigquery_trials(project: Project) -> Iterator[Trial]:
    """Stops at the first failure, which the rest would only repeat."""
    try:
        remote = RemoteDataset(connect(project.settings), project.settings)
    except MedpartdError as error:
        yield Trial("bigquery", "failed", str(error))
        return

    def try_expiry() -> str:
        if found := find_expirations(remote, OWN_TABLES):
            raise MedpartdError(summary(found))
        return "nothing is set to expire"

    steps = {
        "bigquery": lambda: try_jobs(remote),
        "dataset": lambda: try_dataset(remote, OWN_TABLES),
        "expiry": try_expiry,
    }
    for name, step in steps.items():
        yield (trial := _attempt(name, step))
        if trial.status == "failed":
            return


def _data_trial(project: Project, questions: QuestionSet) -> Trial:
    try:
        if not pack.serves(questions):
            with closing(suite_of(project, questions)) as suite:
                _ = suite.database.tables  # reads them
                return Trial("data", "ok", suite.data.info.description)
        data = open_dataset(project, connect)
        if not data.loaded:
            return Trial("data", "note", "none is loaded yet: run `medpartd load`")
        return Trial("data", "ok", data.describe())
    except MedpartdError as error:
        return Trial("data", "failed", str(error))


def _assistant_trials(project: Project) -> Iterator[Trial]:
    def try_named(name: str) -> str:
        return anyio.run(named(name, project).check)

    yield _attempt("model", lambda: anyio.run(built_in(project.settings, AssistantSettings()).check), NoKey)
    for name in project.settings.assistants:
        yield _attempt(name, partial(try_named, name), harmless=NotTried)


def _attempt(name: str, step: Callable[[], str], harmless: type[Exception] | None = None) -> Trial:
    try:
        return Trial(name, "ok", step())
    except MedpartdError as error:
        return Trial(name, "note" if harmless and isinstance(error, harmless) else "failed", str(error))
