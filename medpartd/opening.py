"""From a question file to its suite: the one place that chooses between Part D and a set's own data."""

import logging
import os
from functools import cache, partial
from pathlib import Path

from medpartd.databases.bigquery import client
from medpartd.databases.opening import Connect
from medpartd.project import BUNDLED, DEFAULT_QUESTIONS, Project, StoreKind
from medpartd.runs.history import History, history_of, latest_history
from medpartd.suites.data import DataSource, DeclaredData, LiveData, SeveralData
from medpartd.suites.evals_json import read_set
from medpartd.suites.questions import QuestionSet
from medpartd.suites.suite import Suite

logger = logging.getLogger(__name__)


def open_suite(
    project: Project,
    file: Path | None = None,
    *,
    store: StoreKind | None = None,
    connect: Connect = client.connect,
) -> Suite:
    """`store` chooses between the real and the synthetic Part D data; by default, the one in force."""
    return suite_of(project, read_set(file or project.file(DEFAULT_QUESTIONS)), store=store, connect=connect)


def suite_of(
    project: Project,
    questions: QuestionSet,
    *,
    store: StoreKind | None = None,
    connect: Connect = client.connect,
) -> Suite:
    suite = _on_its_data(project, questions, store, connect)
    if not any(part.files.glossary for part in suite.parts.values()):
        _warn_of_unused_glossary(questions.file.absolute(), bool(questions.databases))
    return suite


def _on_its_data(
    project: Project, questions: QuestionSet, store: StoreKind | None, connect: Connect
) -> Suite:
    if questions.databases:
        first, *others = questions.databases.values()
        files = questions.files if others else first.files.over(questions.files)
        return Suite(project, questions, _live_data(project, questions), files, public=bool(questions.public))
    from medpartd.partd import pack  # here, as a set on a live database needs none of it
    from medpartd.partd.dataset import open_dataset

    if pack.serves(questions):
        dataset = open_dataset(project, connect, kind=store, declared=questions.tables)
        return pack.partd_suite(project, questions, dataset)
    data = DeclaredData(questions.tables, project.settings, connect)
    return Suite(project, questions, data, questions.files, public=bool(questions.public))


def _live_data(project: Project, questions: QuestionSet) -> DataSource:
    from medpartd.databases.live.database import LiveDatabase
    from medpartd.databases.live.pool import Pool
    from medpartd.databases.live.session import Limits

    pool, limits = Pool(), Limits(project.settings.query_timeout, int(project.settings.query_memory))
    parts = {
        name: LiveData(
            each.address, partial(LiveDatabase, each.address, each.tables, each.functions, limits, pool)
        )
        for name, each in questions.databases.items()
    }
    return SeveralData(parts) if len(parts) > 1 else next(iter(parts.values()))


@cache  # once for each set, as the app and the sensors open it again and again
def _warn_of_unused_glossary(file: Path, on_database: bool) -> None:
    glossary = file.with_name("glossary.yaml")
    if not glossary.is_file() and file.parent.name == "eval" and on_database:
        glossary = file.parent.with_name("glossary.yaml")
    if glossary.is_file() and glossary.read_bytes() != (BUNDLED / "glossary.yaml").read_bytes():
        relative = os.path.relpath(glossary, file.parent)
        logger.warning("glossary.yaml is not used: name it in %s with `glossary: %s`.", file.name, relative)


def open_history(project: Project, questions_file: Path | None = None) -> History:
    """The runs of the given question set; by default, of the one that was run last."""
    if questions_file:
        return history_of(open_suite(project, questions_file))
    from medpartd.partd.dataset import open_dataset

    # Sets on their own tables, and a teammate's runs from git, are real whatever is loaded here.
    # Reading records needs no credentials, so BigQuery is not asked which kind it holds.
    kind = open_dataset(project).kind if project.settings.warehouse == "duckdb" else "synthetic"
    folders = {project.runs_folder(kind), project.runs_folder("real")}
    return latest_history(folders) or History(project.runs_folder("real") / "questions")
