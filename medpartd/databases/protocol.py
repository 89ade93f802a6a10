"""What the rest of the product knows about a database."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeVar, runtime_checkable

from medpartd.databases.rows import Fetched, as_arrow
from medpartd.errors import MedpartdError

if TYPE_CHECKING:
    import pyarrow as pa

MAX_RESULT_ROWS = 1_000_000

T = TypeVar("T")


@dataclass(frozen=True)
class Column:
    name: str
    type: str  # as the database's dialect writes it
    description: str = ""
    measure: bool = False  # a quantity, judged within a tolerance; other integers identify a row


@dataclass(frozen=True)
class ForeignKey:
    columns: tuple[str, ...]
    table: str
    references: tuple[str, ...]  # that table's columns, in the same order


@dataclass(frozen=True)
class Table:
    name: str  # as queries write it, such as `partd.provider`
    columns: tuple[Column, ...]
    description: str = ""
    key: tuple[str, ...] = ()
    partition_by: str | None = None
    cluster_by: tuple[str, ...] = ()
    foreign_keys: tuple[ForeignKey, ...] = ()

    @property
    def short_name(self) -> str:
        return self.name.rpartition(".")[2]


@dataclass(frozen=True)
class DeclaredColumn:
    """What a question set says of a column. `type` and `format` say how to read it from a file."""

    name: str
    description: str = ""
    type: str | None = None
    format: str | None = None


@dataclass(frozen=True)
class DeclaredTable:
    """A table that a question set brings: `path` serves it on DuckDB, `name` on BigQuery."""

    name: str
    path: Path | None = None
    description: str = ""
    measures: tuple[str, ...] = ()
    information_schema: bool = False
    columns: tuple[DeclaredColumn, ...] = ()

    @property
    def read_as(self) -> dict[str, str]:
        """The declared types and formats, which decide what the values of a file are."""
        said = {each.name: " ".join(filter(None, (each.type, each.format))) for each in self.columns}
        return {f"{self.name}.{column}": reading for column, reading in said.items() if reading}


@dataclass(frozen=True)
class QueryResult:
    fetched: Fetched
    bytes_billed: int = 0

    @cached_property
    def table(self) -> pa.Table:
        return as_arrow(self.fetched)


class DatabaseUnavailable(MedpartdError):
    """An outage, or missing credentials, permission or quota: never the query's fault."""

    bytes_billed: int = 0  # a job is billed even if its result is lost on the way


class Database(Protocol):
    """Safe to call from several threads."""

    @property
    def name(self) -> str:
        """Of the engine, such as `duckdb`."""

    @property
    def dialect(self) -> str:
        """sqlglot's name for the SQL that it takes."""

    @property
    def tables(self) -> Sequence[Table]:
        """Every table that queries may read, declared ones included."""

    @property
    def declared_version(self) -> str:
        """Changes whenever the contents of a declared table do; empty when there is none."""

    @property
    def max_bytes_billed(self) -> int:
        """The most that one query can bill; 0 where queries are free."""

    @property
    def concurrency(self) -> int:
        """How many queries are worth running at once."""

    def may_have_changed(self) -> bool:
        """Whether a query could now give another result than it did at `declared_version`."""

    def warm_up(self) -> None:
        """Begin getting ready for many queries, without waiting."""

    def query(self, sql: str, labels: Mapping[str, str] | None = None) -> QueryResult:
        """Guard and run one query, and return its whole result."""

    def close(self) -> None:
        """Stop the queries that are still running."""


@runtime_checkable
class Transactional(Protocol):
    """A database that may be able to hold its data still for several queries."""

    @property
    def has_snapshots(self) -> bool: ...

    def in_snapshot(self, work: Callable[[Callable[[str], Fetched]], T]) -> T:
        """Call `work` with a function that runs guarded queries, all in one transaction."""
