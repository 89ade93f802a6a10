"""Puts stored, declared and in-memory tables into DuckDB, each when a query first reads it."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import duckdb
import pyarrow as pa
from duckdb.sqltypes import DuckDBPyType
from sqlglot import exp

from medpartd.databases.embedded.declared_files import DeclaredFiles, find_files
from medpartd.databases.embedded.geojson import read_geojson
from medpartd.databases.embedded.requests import Catalog
from medpartd.databases.googlesql.scopes import internal_name
from medpartd.databases.googlesql.types import (
    ArrayOf,
    Named,
    StructOf,
    Type,
    declared_type,
    duckdb_name,
    duckdb_type,
)
from medpartd.databases.protocol import DatabaseUnavailable, DeclaredTable
from medpartd.errors import MedpartdError
from medpartd.sql.errors import Untranslatable

_SCALARS = {
    **dict.fromkeys(("tinyint", "smallint", "integer", "bigint", "hugeint"), "INT64"),
    **dict.fromkeys(("utinyint", "usmallint", "uinteger", "ubigint"), "INT64"),
    **dict.fromkeys(("timestamp", "timestamp_s", "timestamp_ms", "timestamp_ns"), "DATETIME"),
    "float": "FLOAT64",
    "double": "FLOAT64",
    "decimal": "NUMERIC",
    "boolean": "BOOL",
    "blob": "BYTES",
    "date": "DATE",
    "time": "TIME",
    "timestamp with time zone": "TIMESTAMP",
    "geometry": "GEOGRAPHY",
}

# A query on a small table takes half the time once the table is in memory. The copy is made when the
# queries so far would have paid for it.
_BYTES_COPIED_FOR_A_READ = 75_000
_FEWEST_READS_TO_COPY = 20
_MEMORY_FOR_A_BYTE_OF_FILE = 500  # so that the copies take a small share of what a query may use


class Relations:
    def __init__(self, connection: duckdb.DuckDBPyConnection, catalog: Catalog) -> None:
        self._db = connection
        self._catalog = catalog
        self._declared = {table.name: table for table in catalog.declared}
        self.stored_tables = list(catalog.stored)
        self._stored = {table.name: table for table in catalog.stored}
        self._opened: dict[str, Sequence[Named]] = {}
        self._reads: Counter[str] = Counter()
        self._reads_to_copy: dict[str, int] = {}
        self._found = {
            table.name: _look_for(Path(catalog.folder, table.path))
            for table in catalog.declared
            if table.path
        }
        self.names = [*self._stored, *self._declared, *catalog.in_memory]
        self.information_schemas = [
            table.name.rpartition(".")[0] for table in catalog.declared if table.information_schema
        ]

    def files(self, name: str) -> list[str]:
        if name in self._declared:
            found = self._found.get(name)
            return [str(path.resolve()) for path in found.paths] if isinstance(found, DeclaredFiles) else []
        return (
            [str(path) for path in self._catalog.stored[self._stored[name]]] if name in self._stored else []
        )

    def open(self, name: str) -> Sequence[Named]:
        """Make a view called `name`, and give its columns."""
        if name not in self._opened:
            if name in self._declared:
                self._opened[name] = self._open_declared(self._declared[name])
            elif name in self._stored:
                self._opened[name] = self._open_stored(name)
            elif name in self._catalog.in_memory:
                self._opened[name] = self._open_arrow(name, self._catalog.in_memory[name])
            else:
                self._opened[name] = self._open_arrow(name, self._information_schema(name))
        self._reads[name] += 1
        if self._reads[name] == self._reads_to_copy.get(name):
            self._copy_into_memory(name)
        return self._opened[name]

    def _copy_into_memory(self, name: str) -> None:
        view, copy = duckdb_name(name), duckdb_name(f"{name} in memory")
        with suppress(duckdb.Error):  # the view stays, and the query that meets the damage reports it
            self._db.execute(f"CREATE TEMP TABLE {copy} AS FROM {view}")
            self._db.execute(f"DROP VIEW {view}; ALTER TABLE {copy} RENAME TO {view}")

    def check_readable(self, name: str, sql: str) -> None:
        """Raise DatabaseUnavailable unless the columns that `sql` mentions can be read to the end."""
        columns = (
            duckdb_name(internal_name(column, at)) for at, (column, _) in enumerate(self._opened[name])
        )
        reads = ", ".join(["count(*)", *(f"max(hash({column}))" for column in columns if column in sql)])
        try:
            self._db.execute(f"SELECT {reads} FROM {duckdb_name(name)}").fetchall()
        except duckdb.Error:
            raise self._damaged(name) from None

    def _damaged(self, name: str) -> DatabaseUnavailable:
        remedy = "check the file" if name in self._declared else "run `medpartd load` again"
        return DatabaseUnavailable(f"A file of the table {name} is missing or damaged: {remedy}.")

    def _open_stored(self, name: str) -> Sequence[Named]:
        defined = self._stored[name].columns
        types = {
            each: declared_type(exp.DataType.build(each, "bigquery")) for each in {c.type for c in defined}
        }
        columns = [(column.name, types[column.type]) for column in defined]
        if files := self.files(name):
            values, source = [duckdb_name(column) for column, _ in columns], _parquet(files)
        else:
            values, source = [f"NULL::{duckdb_type(kind)}" for _, kind in columns], "range(0)"
        try:
            self._create(name, columns, values, source)
            size = sum(Path(file).stat().st_size for file in files)
        except (duckdb.Error, OSError):
            raise self._damaged(name) from None
        if size * _MEMORY_FOR_A_BYTE_OF_FILE <= self._catalog.memory_bytes:
            self._reads_to_copy[name] = max(size // _BYTES_COPIED_FOR_A_READ, _FEWEST_READS_TO_COPY)
        return columns

    def _open_declared(self, table: DeclaredTable) -> Sequence[Named]:
        if table.path is None:
            raise DatabaseUnavailable(
                f"The table {table.name} has no `path`, so it needs BigQuery: "
                "set MEDPARTD_WAREHOUSE=bigquery, or give it the `path` of a Parquet, CSV or GeoJSON file."
            )
        files = self._found[table.name]
        if isinstance(files, MedpartdError):
            raise _unreadable(table.name, files)
        try:
            return self._read(table, files)
        except (MedpartdError, duckdb.Error, pa.ArrowException, OSError, ValueError) as error:
            known = (
                error
                if isinstance(error, MedpartdError)
                else MedpartdError(str(error).partition("\n")[0][:400])
            )
            known.file = known.file or table.path.name
            raise _unreadable(table.name, known, files.root.resolve(), files.root) from None

    def _read(self, table: DeclaredTable, files: DeclaredFiles) -> Sequence[Named]:
        if files.kind == "CSV":
            from medpartd.databases.embedded.csv_table import typed_csv

            with typed_csv(self._db, files, table.columns) as (names, source):
                return self._adopt(table.name, source, names=names, copy=True)
        if typed := [column.name for column in table.columns if column.type or column.format]:
            raise ValueError(
                f"{files.kind} has types of its own, so `{typed[0]}` takes no `type` or `format`"
            )
        if files.kind == "GeoJSON":
            return self._open_arrow(table.name, read_geojson(files.paths), geometry="st_geomfromgeojson")
        partitioned = any(map(files.partition_of, files.paths))
        return self._adopt(
            table.name, _parquet(self.files(table.name), by_name=True, partitioned=partitioned)
        )

    def _open_arrow(self, name: str, rows: pa.Table, geometry: str | None = None) -> Sequence[Named]:
        self._db.register(f"{name} rows", rows.rename_columns([str(at) for at in range(rows.num_columns)]))
        return self._adopt(
            name, duckdb_name(f"{name} rows"), names=rows.column_names, geometry=geometry, copy=bool(geometry)
        )

    def _adopt(
        self,
        name: str,
        source: str,
        *,
        names: Sequence[str] = (),
        geometry: str | None = None,
        copy: bool = False,
    ) -> Sequence[Named]:
        """Give the columns of `source` GoogleSQL's types. `geometry` reads the column of that name."""
        found = self._db.sql(f"FROM {source}")
        columns: list[Named] = []
        values = []
        for shown, column, stored in zip(names or found.columns, found.columns, found.types, strict=True):
            kind = _googlesql_type(stored)
            reader = geometry or ("st_geomfromwkb" if kind == "BYTES" else None)
            if shown == "geometry" and reader:
                column, kind = f"{reader}({duckdb_name(column)})", "GEOGRAPHY"
            else:
                column = duckdb_name(column)
            columns.append((shown, kind))
            values.append(f"{column}::{duckdb_type(kind)}")
        self._create(name, columns, values, source, copy=copy)
        return columns

    def _create(
        self, name: str, columns: Sequence[Named], values: list[str], source: str, *, copy: bool = False
    ) -> None:
        named = (
            f"{values[at]} AS {duckdb_name(internal_name(column, at))}"
            for at, (column, _) in enumerate(columns)
        )
        self._db.execute(
            f"CREATE TEMP {'TABLE' if copy else 'VIEW'} {duckdb_name(name)} "
            f"AS SELECT {', '.join(named)} FROM {source}"
        )

    def _information_schema(self, name: str) -> pa.Table:
        dataset, _, view = name.partition(".INFORMATION_SCHEMA.")
        if view.upper() not in ("TABLES", "COLUMNS"):
            raise Untranslatable(
                f"The embedded warehouse has only TABLES and COLUMNS in INFORMATION_SCHEMA, not {view}."
            )
        project, _, schema = dataset.rpartition(".")
        rows: list[dict[str, object]] = []
        for table in (each for each in self._declared if each.rpartition(".")[0] == dataset):
            where = {"table_catalog": project, "table_schema": schema, "table_name": table.rpartition(".")[2]}
            if view.upper() == "TABLES":
                rows.append({**where, "table_type": "BASE TABLE"})
                continue
            rows += [
                {
                    **where,
                    "column_name": column,
                    "ordinal_position": at,
                    "is_nullable": "YES",
                    "data_type": str(kind),
                }
                for at, (column, kind) in enumerate(self.open(table), 1)
            ]
        return pa.Table.from_pylist(rows)


def _look_for(path: Path) -> DeclaredFiles | MedpartdError:
    """A missing file matters only to the queries that read it."""
    try:
        return find_files(path)
    except MedpartdError as error:
        return error


def _unreadable(table: str, error: MedpartdError, *folders: Path) -> DatabaseUnavailable:
    """Without this machine's folders, as the message may go into a record."""
    reason, file = error.message, str(error.file)
    for folder in folders:
        reason, file = (text.replace(f"{folder}/", "") for text in (reason, file))
    message = f"Cannot read the table {table}: {reason}"
    return DatabaseUnavailable(message, file=file, line=error.line, column=error.column)


def _parquet(files: Sequence[str], *, by_name: bool = False, partitioned: bool = False) -> str:
    # Without union_by_name, a later file's 1.5 is rounded to the first file's integers.
    options = f"union_by_name = {by_name}, hive_partitioning = {partitioned}"
    return f"read_parquet({exp.convert(list(files)).sql('duckdb')}, {options})"


def _googlesql_type(stored: DuckDBPyType) -> Type:
    children = stored.children if stored.id in ("list", "array", "struct", "map") else []
    fields = tuple(
        (name, _googlesql_type(child)) for name, child in children if isinstance(child, DuckDBPyType)
    )
    if stored.id == "struct":
        return StructOf(fields)
    if stored.id in ("list", "array"):
        return ArrayOf(fields[0][1])
    return _SCALARS.get(stored.id, "STRING")
