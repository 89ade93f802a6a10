"""The runs of one question set on one store."""

import re
import uuid
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cached_property
from pathlib import Path

from filelock import FileLock

from medpartd.errors import MedpartdError
from medpartd.files import digest, write_text
from medpartd.project import DEFAULT_QUESTIONS, Project
from medpartd.runs.record import Record, warn_once
from medpartd.suites.suite import Suite

NO_RUNS = "There are no runs yet on the data in force. Make one with `medpartd eval`."

# Everything shared by several runs is generated from their records, so git has nothing to clash on.
_GITIGNORE = "EVAL*.md\nreport.html\n.lock\n.*.tmp\n"


def questions_file(project: Project, record: Record) -> Path:
    path = record.run.questions_file
    return project.file(path) if path == DEFAULT_QUESTIONS else project.root / path


def set_name(project: Project, file: Path) -> str:
    """Names the set's folder of records, and prefixes its Dagster assets."""
    path = project.portable(file)
    if plain := re.fullmatch(r"eval/([a-z0-9_]+)\.yaml", path):
        return plain[1]
    return f"{re.sub(r'[^a-z0-9]', '_', file.stem.lower())}_{digest(path)[:6]}"


def new_run_id(now: datetime) -> str:
    return f"{now:%Y%m%d-%H%M%S}-{uuid.uuid4().hex[:4]}"


class History:
    """Reads the folder once; make another to see later runs."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def lock(self) -> FileLock:
        if not (self.folder / ".gitignore").exists():
            write_text(self.folder / ".gitignore", _GITIGNORE)
        return FileLock(self.folder / ".lock")

    @cached_property
    def records(self) -> list[Record]:
        """Oldest first. Where teammates claimed one number, the later run takes the next."""
        records = list(_opened(self.folder.glob("*/run.json")))
        previous = 0
        for record in sorted(
            records, key=lambda each: (each.run.finished_at or each.run.started_at, each.run.id)
        ):
            if record.run.number:
                previous = record.number = max(record.run.number, previous + 1)
        return sorted(records, key=lambda each: (each.run.started_at, each.run.id))

    @cached_property
    def numbered(self) -> list[Record]:
        return sorted((each for each in self.records if each.number), key=lambda each: each.number or 0)

    @property
    def headline(self) -> Record | None:
        """The last complete run. Judging old answers again does not make them the latest."""
        return max(self.numbered, key=lambda each: (each.run.asked_at, each.number), default=None)

    @property
    def next_number(self) -> int:
        return max((each.number or 0 for each in self.numbered), default=0) + 1

    def find(self, reference: str | None = None) -> Record:
        """By number or id; by default the latest run."""
        if not self.records:
            raise MedpartdError(NO_RUNS)
        if reference is None:
            return self.records[-1]
        wanted = re.sub(r"^(run)?[ #]*", "", reference.strip().lower())
        for record in self.records:
            if wanted in (str(record.number), record.run.id):
                return record
        raise MedpartdError(
            f"There is no run `{reference}` of {self.folder.name}; `medpartd runs` lists them."
        )

    def by_id(self, run_id: str | None) -> Record | None:
        return next((each for each in self.records if each.run.id == run_id and each.is_readable), None)

    def previous(self, record: Record) -> Record | None:
        """What reports compare it with: the run that a person chose or it rejudged, else the one before."""
        return next((each for each in self._to_compare_with(record) if each.is_readable), None)

    def listed_previous(self, record: Record) -> Record | None:
        """As `previous`, but it may be a damaged run: a list of runs must not read all their results."""
        return next(self._to_compare_with(record), None)

    def _to_compare_with(self, record: Record) -> Iterator[Record]:
        for chosen in (record.run.against, record.run.rejudged_from):
            yield from (each for each in self.records if each.run.id == chosen)
        yield from sorted(self.earlier(record), key=lambda each: (each.run.asked_at, each.number))[::-1]

    def earlier(self, record: Record) -> list[Record]:
        """The numbered runs of the same assistant before it."""
        run, number = record.run, record.number
        return [
            each
            for each in self.numbered
            if each.run.conditions.continues(run.conditions)
            and each.run.experiment != run.experiment
            and ((each.number or 0) < number if number else each.run.started_at < run.started_at)
        ]

    def made_with(self, record: Record) -> list[Record]:
        """The runs of its experiment, itself included."""
        return [each for each in self.records if each.run.experiment == record.run.experiment]

    def unfinished(self) -> list[Record]:
        """Oldest first, without those that a later whole run of the same assistant has replaced."""
        asked = [each for each in self.records if not each.run.rejudged_from]
        return [
            record
            for at, record in enumerate(asked)
            if not record.run.complete
            and not any(_replaces(later, record) for later in asked[at + 1 :])
            and record.is_readable
        ]


def _replaces(later: Record, record: Record) -> bool:
    same_assistant = later.run.conditions.continues(record.run.conditions)
    return bool(later.number) and same_assistant and later.run.experiment != record.run.experiment


def _opened(files: Iterable[Path]) -> Iterator[Record]:
    for file in files:
        try:
            yield Record(file.parent)
        except MedpartdError as error:
            warn_once(str(error))


def history_of(suite: Suite) -> History:
    project = suite.project
    return History(project.runs_folder(suite.data.store) / set_name(project, suite.questions.file))


def latest_history(folders: Iterable[Path]) -> History | None:
    """The history of the question set that was run last."""
    files = [file for folder in folders for file in folder.glob("*/*/run.json")]
    if not files:
        return None
    second = max(file.parent.name[:15] for file in files)
    newest = [file for file in files if file.parent.name.startswith(second)]
    last = max(_opened(newest), key=lambda each: each.run.started_at, default=None)
    return History((last.folder if last else newest[0].parent).parent)
