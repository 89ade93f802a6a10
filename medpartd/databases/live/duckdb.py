"""A DuckDB file, queried in DuckDB's own SQL."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self

import duckdb
import pyarrow as pa

from medpartd.databases.live.address import Address
from medpartd.databases.live.caps import check_size
from medpartd.databases.live.catalog import Catalog, CatalogBuilder
from medpartd.databases.live.session import Limits, Session, first_line, unavailable
from medpartd.errors import MedpartdError
from medpartd.sql.errors import GuardRejection, LimitExceeded, QueryError

_OURS = "WHERE database_name = current_database()"
_OUTAGES = (duckdb.IOException, duckdb.FatalException, duckdb.InternalException, duckdb.ConnectionException)


class DuckdbSession(Session):
    @classmethod
    def open(cls, address: Address, limits: Limits) -> Self:
        assert address.file
        name, file = (
            str(each).replace("'", "''") for each in (address.file.stem.replace('"', ""), address.file)
        )
        # An instance of its own, so that these settings neither meet nor bind the caller's connections.
        connection = duckdb.connect(config={"autoinstall_known_extensions": False, "temp_directory": ""})
        name = f"{name}_db" if name in ("main", "memory", "system", "temp") else name
        try:
            connection.execute(
                f"""ATTACH '{file}' AS "{name}" (READ_ONLY); USE "{name}"; DETACH memory;
                SET memory_limit = '{limits.memory_bytes}B'; SET python_enable_replacements = false;
                SET enable_external_access = false; SET lock_configuration = true"""
            )
        except duckdb.Error as error:
            raise unavailable(error) from None
        return cls(connection, limits)

    def ask(self, sql: str) -> list[Any]:
        return list(self.connection.execute(sql).fetchall())  # its cursor() would be another connection

    def read_catalog(self) -> Catalog:
        builder = CatalogBuilder()
        for database, schema, name, comment in self.ask(
            f"""SELECT database_name, schema_name, table_name, comment FROM duckdb_tables() {_OURS} UNION ALL
            SELECT database_name, schema_name, view_name, comment FROM duckdb_views() {_OURS}
            AND NOT internal"""
        ):
            builder.add_table(
                (schema, name), (database, schema, name), comment, is_default_schema=schema == "main"
            )
        for schema, name, *column in self.ask(
            f"""SELECT schema_name, table_name, column_name, data_type, comment FROM duckdb_columns() {_OURS}
            ORDER BY column_index"""
        ):
            builder.add_column((schema, name), *column)
        for schema, name, kind, columns, other, references in self.ask(
            f"""SELECT schema_name, table_name, constraint_type, constraint_column_names, referenced_table,
            referenced_column_names FROM duckdb_constraints() {_OURS}"""
        ):
            if kind == "PRIMARY KEY":
                builder.add_key((schema, name), columns)
            elif kind == "FOREIGN KEY":
                builder.add_foreign_key((schema, name), columns, (schema, other), references)
        return builder.build(ignores_case=True)

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """A transaction also holds the clock still."""
        self.connection.begin()
        try:
            yield
        finally:
            with suppress(duckdb.Error):
                self.connection.rollback()

    def _fetch(self, sql: str) -> pa.Table:
        statements = self.connection.extract_statements(sql)
        if any(each.query for each in statements[:-1]):  # PIVOT makes several, which have no text
            raise GuardRejection("It has more than one statement.")
        batches, rows, size = [], 0, 0
        with self.connection.sql(sql).to_arrow_reader(50_000) as reader:
            for batch in reader:
                batches.append(batch)
                rows, size = rows + batch.num_rows, size + batch.nbytes
                check_size(rows, size, self.limits.memory_bytes)
            return pa.Table.from_batches(batches, reader.schema)

    def _explain(self, error: Exception) -> MedpartdError:
        # An error past the first batch comes through Arrow, with only its text to tell by.
        message = first_line(error)
        if isinstance(error, duckdb.OutOfMemoryException) or message.startswith("Out of Memory"):
            return LimitExceeded(
                f"It needs more than {self.limits.memory_bytes / 1024**2:,.0f} MiB of memory."
            )
        if isinstance(error, duckdb.InterruptException) or message.upper().startswith("INTERRUPT"):
            return unavailable("the query was stopped")
        if isinstance(error, duckdb.PermissionException):
            return unavailable(f"it may not read other files, even through a view. {message}")
        return self._lost(error) if isinstance(error, _OUTAGES) else QueryError(message)
