"""What Part D supplies to a suite: its data, what the assistant is taught, and help for the audit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from medpartd.databases.protocol import Database
from medpartd.errors import MedpartdError
from medpartd.files import digest
from medpartd.partd import audit_facts
from medpartd.partd.dataset import Dataset, open_dataset
from medpartd.partd.glossary import PartDGlossary
from medpartd.partd.sample import DEFAULT_SEED
from medpartd.partd.tables import DEFAULT_YEARS, TABLES
from medpartd.project import Project, StoreKind
from medpartd.suites.audit_support import AuditSupport, DataSample, RequiredRow, TableFacts
from medpartd.suites.data import DataInfo
from medpartd.suites.instructions import InstructionFiles
from medpartd.suites.questions import QuestionSet
from medpartd.suites.suite import Suite
from medpartd.suites.user_file import Entry

OTHER_SEEDS = (101, 102, 103)


@dataclass(frozen=True)
class PartDData:
    dataset: Dataset

    @property
    def store(self) -> StoreKind:
        return self.dataset.kind

    @property
    def database(self) -> Database:
        return self.dataset.database

    @cached_property
    def info(self) -> DataInfo:
        dataset = self.dataset
        return DataInfo(
            store=dataset.kind,
            warehouse=self.database.name,
            description=dataset.describe(),
            fingerprint=digest(dataset.fingerprint, self.database.declared_version),
            partial=dataset.partial,
            verified_at=dataset.verified_at,
            verification_failures=dataset.verification_failures,
        )

    def require_loaded(self) -> None:
        if not self.dataset.loaded:
            raise MedpartdError(
                "No data is loaded. Run `medpartd load FILES`, or `medpartd demo` for a sample."
            )

    def lacks(self, sql: str) -> str | None:
        return self.dataset.lacks(sql)


@dataclass(frozen=True)
class PartDAuditSupport(AuditSupport):
    project: Project
    dataset: Dataset

    @property
    def is_loaded(self) -> bool:
        return bool(self.dataset.loaded)

    @property
    def years(self) -> Sequence[int]:
        return self.dataset.manifest.years

    def stand_in(self) -> DataSample | None:
        if self.is_loaded and (self.dataset.kind == "synthetic" or not self.dataset.partial):
            return None
        return self._sample("the default sample", DEFAULT_SEED, DEFAULT_YEARS)

    def other_samples(self) -> Sequence[DataSample]:
        years = self.years or DEFAULT_YEARS
        return [self._sample(f"the sample of seed {seed}", seed, years) for seed in OTHER_SEEDS]

    def table_facts(self) -> Mapping[str, TableFacts]:
        return audit_facts.table_facts()

    def required_rows(self, entry: Entry) -> Sequence[RequiredRow]:
        return audit_facts.required_rows(entry)

    def _sample(self, name: str, seed: int, years: Sequence[int]) -> DataSample:
        def make() -> PartDData:
            from medpartd.partd.sample_cache import sample_project

            project = sample_project(self.project, seed, years)
            return PartDData(open_dataset(project, kind="synthetic", declared=self.dataset.declared))

        return DataSample(name, years, make)


def serves(questions: QuestionSet) -> bool:
    """Whether the set declares no tables, or has a query that reads one of Part D's."""
    if not questions.tables:
        return True
    ours = {table.name for table in TABLES} - {table.name for table in questions.tables}
    return any(_reads(sql, ours) for sql in questions.all_queries if "partd" in sql)


def partd_suite(project: Project, questions: QuestionSet, dataset: Dataset) -> Suite:
    files = InstructionFiles(
        rules=project.file("eval/system.md"),
        glossary=project.file("glossary.yaml"),
        examples=project.file("eval/examples.yaml"),
    )
    # CMS's data is public, but a table that the set brings need not be.
    public = not questions.tables if questions.public is None else questions.public
    return Suite(
        project,
        questions,
        PartDData(dataset),
        questions.files.over(files),
        PartDGlossary,
        public,
        PartDAuditSupport(project, dataset),
    )


def _reads(sql: str, tables: set[str]) -> bool:
    from medpartd.sql.errors import QueryError
    from medpartd.sql.guard import table_references
    from medpartd.sql.parsing import parse_query

    try:
        return bool(table_references(parse_query(sql), tables))
    except QueryError:
        return False  # validating the question says what is wrong with it
