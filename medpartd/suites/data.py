"""The data that a suite's questions are asked of."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import ClassVar, Protocol

from pydantic import BaseModel, Field

from medpartd.databases.live.address import Address
from medpartd.databases.opening import Connect, open_declared
from medpartd.databases.protocol import Database, DeclaredTable
from medpartd.errors import MedpartdError
from medpartd.files import digest
from medpartd.phrases import counted, listed
from medpartd.project import StoreKind
from medpartd.settings import Settings
from medpartd.sql.names import dialect_title


class DataInfo(BaseModel):
    """What a run records of its data."""

    store: StoreKind
    warehouse: str
    description: str
    fingerprint: str
    read_as: dict[str, str] = Field(default_factory=dict)  # each column's declared type and format
    partial: tuple[str, ...] = ()  # why it falls short of the published totals
    has_checks: bool = True  # whether `verify` applies to it
    verified_at: datetime | None = None
    verification_failures: tuple[str, ...] = ()

    @property
    def is_full_and_real(self) -> bool:
        return self.store == "real" and not self.partial


class DataSource(Protocol):
    @property
    def store(self) -> StoreKind:
        """Runs on synthetic data have a history of their own."""

    @property
    def database(self) -> Database: ...

    @property
    def info(self) -> DataInfo: ...

    def require_loaded(self) -> None:
        """Refuse, with the way to load it, if there is no data to query."""

    def lacks(self, sql: str) -> str | None:
        """What the query reads that is not loaded: why it may find nothing."""


class _OwnData:
    store: ClassVar[StoreKind] = "real"

    def require_loaded(self) -> None:
        """What is missing is refused when the tables are read."""

    def lacks(self, sql: str) -> None:
        return None


@dataclass(frozen=True)
class DeclaredData(_OwnData):
    """The tables that a question set declares."""

    tables: Sequence[DeclaredTable]
    settings: Settings
    connect: Connect

    @cached_property
    def database(self) -> Database:
        return open_declared(self.tables, self.settings, self.connect)

    @cached_property
    def info(self) -> DataInfo:
        names = ", ".join(table.name for table in self.tables)
        return DataInfo(
            store=self.store,
            has_checks=False,
            warehouse=self.database.name,
            description=f"the question set's own tables on {self.database.name}: {names}",
            fingerprint=digest(self.database.declared_version),
            read_as={column: said for table in self.tables for column, said in table.read_as.items()},
        )


@dataclass(frozen=True)
class LiveData(_OwnData):
    """A server or a database file that a question set names."""

    address: Address
    open: Callable[[], Database]

    @cached_property
    def database(self) -> Database:
        return self.open()

    @cached_property
    def info(self) -> DataInfo:
        database = self.database
        tables = counted(len(database.tables), "table")
        return DataInfo(
            store=self.store,
            has_checks=False,
            warehouse=database.name,
            description=f"{self.address.name} on {dialect_title(database.dialect)}, {tables}",
            fingerprint=digest(database.declared_version),
        )


@dataclass(frozen=True)
class SeveralData(_OwnData):
    """The data of a set whose questions each name their database."""

    parts: Mapping[str, DataSource]

    @property
    def database(self) -> Database:
        raise MedpartdError(
            f"The set has several databases: choose one with --database ({', '.join(self.parts)})."
        )

    @cached_property
    def info(self) -> DataInfo:
        self._read_tables()
        infos = {name: data.info for name, data in self.parts.items()}
        names = listed(list(infos), 8)
        return DataInfo(
            store=self.store,
            has_checks=False,
            warehouse=", ".join(sorted({info.warehouse for info in infos.values()})),
            description=f"{len(infos):,} databases: {names}",
            fingerprint=digest({name: info.fingerprint for name, info in infos.items()}),
        )

    def _read_tables(self) -> None:
        """Several at once, but the first alone, so that a wrong password is tried only once."""
        first, *others = (data.database for data in self.parts.values())
        _ = first.tables
        with ThreadPoolExecutor(first.concurrency) as threads:
            list(threads.map(lambda database: database.tables, others))
