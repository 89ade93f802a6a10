"""The default warehouse: DuckDB over Parquet files, in worker processes."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from medpartd.databases.embedded.declared_files import DeclaredFiles, find_files
from medpartd.databases.embedded.requests import Catalog, Describe, RunQuery
from medpartd.databases.embedded.workers import Workers, start_idle
from medpartd.databases.protocol import DeclaredTable, QueryResult, Table
from medpartd.errors import MedpartdError
from medpartd.files import digest
from medpartd.sheets.file import File


class EmbeddedDatabase:
    name = "duckdb"
    dialect = "bigquery"
    max_bytes_billed = 0

    def __init__(
        self,
        files: Mapping[Table, Sequence[Path]],
        declared: Sequence[DeclaredTable] = (),
        *,
        timeout: float = 60,
        memory_bytes: int = 4 * 1024**3,
    ) -> None:
        # DuckDB uses every core for one query; a few at once only keep a slow one from blocking the rest.
        self.concurrency = 2 if (os.cpu_count() or 1) < 8 else 4
        self._catalog = Catalog(
            stored={table: [path.resolve() for path in paths] for table, paths in files.items()},
            declared=tuple(declared),
            memory_bytes=int(memory_bytes),
        )
        self._workers = Workers(self.concurrency, timeout)
        self._opened_on = self._stamps()

    @cached_property
    def tables(self) -> Sequence[Table]:
        if not self._catalog.declared:
            return tuple(self._catalog.stored)
        described: Sequence[Table] = self._workers.ask(Describe(self._catalog))
        return described

    @cached_property
    def declared_version(self) -> str:
        if not self._catalog.declared:
            return ""
        return digest([_version(table) for table in self._catalog.declared])

    def may_have_changed(self) -> bool:
        return self._stamps() != self._opened_on

    def warm_up(self) -> None:
        """One core is left to this process. The other workers start when they are needed."""
        start_idle(min(self.concurrency, (os.cpu_count() or 1) - 1 or 1))

    def query(self, sql: str, labels: Mapping[str, str] | None = None) -> QueryResult:
        catalog = self._catalog
        if (stamps := self._stamps()) != self._opened_on:
            # Under a new id every worker reads the files again, so that none answers from the old ones.
            catalog = replace(catalog, id=digest(catalog.id, stamps))
        return QueryResult(self._workers.ask(RunQuery(catalog, sql)))

    def close(self) -> None:
        self._workers.stop_running()

    def _stamps(self) -> list[tuple[Path, str]]:
        paths = (path for table in self._catalog.declared if (files := _files(table)) for path in files.paths)
        return [(path, File(path).stamp()) for path in paths]


def _files(table: DeclaredTable) -> DeclaredFiles | None:
    try:
        return find_files(table.path.absolute()) if table.path else None
    except MedpartdError:
        return None  # refused when the table is read


def _version(table: DeclaredTable) -> list[object]:
    """The same bytes, read in another format, are other data."""
    files = _files(table)
    return [table.name, files and files.contents_hash(), *sorted(table.read_as.items())]
