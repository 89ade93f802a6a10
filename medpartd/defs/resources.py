"""The one resource that every asset takes."""

from pathlib import Path
from typing import ClassVar

import dagster as dg

from medpartd.defs.bigquery import connect
from medpartd.opening import open_suite
from medpartd.partd.dataset import Dataset, open_dataset
from medpartd.project import Project, StoreKind
from medpartd.suites.suite import Suite


class ProjectResource(dg.ConfigurableResource):  # type: ignore[type-arg]
    """The project's files and the data in force, read afresh for each run."""

    root: str
    store: ClassVar[StoreKind | None] = None

    def find(self) -> Project:
        return Project.find(Path(self.root))

    def dataset(self) -> Dataset:
        return open_dataset(self.find(), connect, kind=self.store)

    def suite(self, file: Path) -> Suite:
        return open_suite(self.find(), file, store=self.store, connect=connect)


class SampleResource(ProjectResource):
    """For the demo: the sample on DuckDB, whatever data is in force."""

    store: ClassVar[StoreKind | None] = "synthetic"

    def find(self) -> Project:
        return super().find().embedded
