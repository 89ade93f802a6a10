"""The Database that runs queries as they are written, on a server or a database file."""

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property, partial
from threading import Lock
from typing import TypeVar

import xxhash

from medpartd.databases.live.address import Address
from medpartd.databases.live.catalog import Catalog
from medpartd.databases.live.engines import engine_at
from medpartd.databases.live.pool import MOST_IN_USE, Pool
from medpartd.databases.live.session import ConnectionLost, Limits, Session, unavailable
from medpartd.databases.protocol import DeclaredTable, QueryResult, Table
from medpartd.databases.rows import Fetched, compact
from medpartd.errors import MedpartdError
from medpartd.files import digest
from medpartd.sql.allowed_tables import AllowedTables
from medpartd.sql.errors import GuardRejection, QueryError, Untranslatable
from medpartd.sql.parsing import nodes_of
from medpartd.sql.read_only import read_only_statement

T = TypeVar("T")
_REMEMBERED_QUERIES = 500


class LiveDatabase:
    max_bytes_billed = 0
    concurrency = MOST_IN_USE

    def __init__(
        self,
        address: Address,
        declared: Sequence[DeclaredTable] = (),
        functions: Collection[str] = (),
        limits: Limits | None = None,
        pool: Pool | None = None,
    ) -> None:
        """`functions` are the database's own that may be called, though it says that they may write."""
        self.address, self._declared = address, declared
        self._functions = {name.lower().rpartition(".")[2] for name in functions}
        self.dialect, session = engine_at(address)
        self.name = self.dialect
        self._guarded: dict[str, str] = {}
        self._known: Catalog | None = None
        self._reading = Lock()
        self._pool = pool or Pool()
        self._session = partial(
            self._pool.session, address, partial(session.open, address, limits or Limits())
        )

    @property
    def tables(self) -> Sequence[Table]:
        return self._catalog.tables

    @cached_property
    def declared_version(self) -> str:
        """A server cannot tell the version of its rows, so there it is that of the tables' columns."""
        if not (file := self.address.file):
            return digest(
                [(table.name, [(each.name, each.type) for each in table.columns]) for table in self.tables]
            )
        contents = xxhash.xxh3_64()
        for part in (file, file.with_name(f"{file.name}-wal"), file.with_name(f"{file.name}.wal")):
            if part.is_file():
                with part.open("rb") as stream:
                    while block := stream.read(1024**2):
                        contents.update(block)
        return contents.hexdigest()

    @property
    def has_snapshots(self) -> bool:
        return self._catalog.has_snapshots

    def may_have_changed(self) -> bool:
        """Others write to it, and even in an unchanged file a view may read the clock."""
        return True

    def warm_up(self) -> None:
        """Connections are made as they are needed."""

    def query(self, sql: str, labels: Mapping[str, str] | None = None) -> QueryResult:
        _ = self._catalog  # read before a connection is held, as it needs one too
        return QueryResult(self._using_session(lambda session: self._run(session, sql)))

    def in_snapshot(self, work: Callable[[Callable[[str], Fetched]], T]) -> T:
        _ = self._catalog

        def inside(session: Session) -> T:
            with ExitStack() as held:
                with session.explained():
                    held.enter_context(session.snapshot())
                return work(partial(self._run, session))

        return self._using_session(inside)

    def could_write(self) -> str | None:
        with self._session() as session, session.explained():
            return session.could_write()

    def close(self) -> None:
        self._pool.close()

    def _using_session(self, work: Callable[[Session], T]) -> T:
        """Servers drop idle connections, so one that turns out to be dead gets a second try."""
        try:
            with self._session() as session:
                return work(session)
        except ConnectionLost:
            with self._session() as session:
                return work(session)

    def _run(self, session: Session, sql: str) -> Fetched:
        if (text := self._guarded.get(sql)) is None:
            if len(self._guarded) > _REMEMBERED_QUERIES:
                self._guarded.clear()
            text = self._guarded[sql] = self._guard(session, sql)
        return compact(session.run(text))

    def _guard(self, session: Session, sql: str) -> str:
        """The text to send."""
        statement = read_only_statement(sql, self.dialect, self._unsafe_functions, self._column_names)
        try:
            nodes = nodes_of(sql, self.dialect)
        except GuardRejection:
            raise
        except MedpartdError as error:
            session.check_syntax(statement.text)
            raise Untranslatable(f"The guard cannot check this query, so it was not run. {error}") from None
        self._allowed.check(nodes, statement.tokens)
        return statement.text

    @property
    def _catalog(self) -> Catalog:
        """No `cached_property`: before Python 3.12, its lock makes all databases take turns."""
        with self._reading:
            self._known = self._known or self._read_catalog()
            return self._known

    def _read_catalog(self) -> Catalog:
        def read(session: Session) -> Catalog:
            with session.explained():
                return session.read_catalog()

        try:
            catalog = self._using_session(read)
        except QueryError as error:
            raise unavailable(f"its tables cannot be listed. {error}") from None
        if not catalog.tables:
            raise MedpartdError(f"The database {self.address.name} has no table that this role may read.")
        return catalog.narrowed(self._declared)

    @cached_property
    def _allowed(self) -> AllowedTables:
        catalog = self._catalog
        paths = (path for each in catalog.paths.values() for path in each)
        return AllowedTables(
            self.dialect,
            paths,
            list(catalog.paths),
            ignore_case=catalog.ignores_case,
            ignore_cte_case=catalog.ignores_cte_case,
        )

    @cached_property
    def _unsafe_functions(self) -> frozenset[str]:
        return self._catalog.unsafe_functions - self._functions

    @cached_property
    def _column_names(self) -> set[str]:
        return {column.name.lower() for table in self.tables for column in table.columns}
