"""The Database that runs queries on BigQuery."""

import threading
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property

from google.cloud import bigquery
from sqlglot import exp

from medpartd.databases.bigquery.dataset import RemoteDataset, googlesql_type
from medpartd.databases.bigquery.errors import PATIENCE, BigQueryFault, explained
from medpartd.databases.bigquery.names import map_tables
from medpartd.databases.bigquery.query import dry_run, readable_size, run_query
from medpartd.databases.describing import described
from medpartd.databases.googlesql.hidden_columns import unhide_columns
from medpartd.databases.protocol import Column, DeclaredTable, QueryResult, Table
from medpartd.errors import MedpartdError
from medpartd.files import digest
from medpartd.sql.errors import GuardRejection, LimitExceeded
from medpartd.sql.guard import guard, table_references


class BigQueryDatabase:
    name = "bigquery"
    dialect = "bigquery"
    concurrency = 10  # the connections that the client keeps open

    def __init__(
        self, remote: RemoteDataset, stored: Sequence[Table], declared: Sequence[DeclaredTable] = ()
    ) -> None:
        self.max_bytes_billed = int(remote.settings.max_bytes_billed)
        self._remote = remote
        self._stored = tuple(stored)
        self._declared = tuple(declared)
        self._targets = {table.name: table.name for table in declared} | {
            table.name: f"{remote.settings.bq_dataset}.{table.short_name}" for table in stored
        }
        self._information_schemas = {
            table.name.rpartition(".")[0] for table in declared if table.information_schema
        }
        self._stop = threading.Event()
        self._opened_at = datetime.now(UTC)

    @cached_property
    def tables(self) -> Sequence[Table]:
        return (*self._stored, *(_describe(table, self._metadata[table.name]) for table in self._declared))

    @cached_property
    def declared_version(self) -> str:
        if not self._declared:
            return ""
        return _version(self._metadata)

    def may_have_changed(self) -> bool:
        """A view's rows, and rows that are streamed in, change with no trace in the version."""
        if any(found.table_type != "TABLE" or found.streaming_buffer for found in self._metadata.values()):
            return True
        stored = (self._remote.find_table(table.short_name) for table in self._stored)
        if any(found and found.modified and found.modified > self._opened_at for found in stored):
            return True
        now = {table.name: self._look_up(table) for table in self._declared}
        return _version(now) != _version(self._metadata) or any(
            found.streaming_buffer for found in now.values()
        )

    def warm_up(self) -> None:
        """The service is always ready."""

    def query(self, sql: str, labels: Mapping[str, str] | None = None) -> QueryResult:
        stop = self._stop
        sql = unhide_columns(sql, self._stored)
        tree = guard(sql, self._targets, self._information_schemas)
        sql = map_tables(sql, tree, self._targets)
        plan = dry_run(self._remote, sql)
        if plan.statement_type != "SELECT":
            raise GuardRejection(f"Only reading is allowed: write one SELECT, not {plan.statement_type}.")
        self._check_references(plan, tree)
        estimate = plan.total_bytes_processed or 0
        if estimate > self.max_bytes_billed:
            raise LimitExceeded(self._too_costly(estimate, tree))
        if stop.is_set():
            raise BigQueryFault("stopped", "the run was stopped")
        return run_query(self._remote, sql, labels, estimate=estimate, stop=stop)

    def close(self) -> None:
        running, self._stop = self._stop, threading.Event()
        running.set()

    @cached_property
    def _metadata(self) -> dict[str, bigquery.Table]:
        return {table.name: self._look_up(table) for table in self._declared}

    def _look_up(self, table: DeclaredTable) -> bigquery.Table:
        local = " Its local file is read with MEDPARTD_WAREHOUSE=duckdb." if table.path else ""
        if table.name.count(".") not in (1, 2):
            raise MedpartdError(f"On BigQuery, declare `{table.name}` as project.dataset.table.{local}")
        try:
            with explained():
                return self._remote.client.get_table(table.name, **PATIENCE)
        except BigQueryFault as fault:
            if fault.reason in ("notFound", "project"):
                raise MedpartdError(f"BigQuery has no table `{table.name}`.{local}") from fault
            raise

    def _check_references(self, plan: bigquery.QueryJob, tree: exp.Query) -> None:
        """Check the tables again, as BigQuery itself reads the query, in case the guard missed one."""
        named = {name for _, name in table_references(tree, self._targets)}
        if any(found.table_type != "TABLE" for name, found in self._metadata.items() if name in named):
            return  # a declared view reads whichever tables its owner chose
        allowed = set(self._targets.values())
        for table in plan.referenced_tables:
            full = f"{table.project}.{table.dataset_id}.{table.table_id}"
            names = {full, full.removeprefix(f"{self._remote.client.project}.")}
            schemas = {name.partition(".INFORMATION_SCHEMA")[0] for name in names}
            if not (names & allowed or schemas & self._information_schemas):
                raise GuardRejection(f"The query reads `{full}`, which is not a table that queries may read.")

    def _too_costly(self, estimate: int, tree: exp.Query) -> str:
        named = {name for _, name in table_references(tree, self._targets)}
        partitions = {table.partition_by for table in self.tables if table.name in named} - {None}
        narrow = "".join(f", filter on {column}" for column in sorted(map(str, partitions)))
        return (
            f"The query would read {readable_size(estimate)}, over the cap of "
            f"{readable_size(self.max_bytes_billed)} (MEDPARTD_MAX_BYTES_BILLED). Select fewer columns"
            f"{narrow}, or use a smaller table. LIMIT does not lower the estimate."
        )


def _version(metadata: Mapping[str, bigquery.Table]) -> str:
    return digest([(name, found.modified, found.num_rows) for name, found in metadata.items()])


def _describe(declared: DeclaredTable, found: bigquery.Table) -> Table:
    columns = tuple(
        Column(field.name, googlesql_type(field), field.description or "") for field in found.schema
    )
    partitioning = found.range_partitioning or found.time_partitioning
    table = Table(
        declared.name,
        columns,
        found.description or "",
        partition_by=partitioning.field if partitioning else None,
        cluster_by=tuple(found.clustering_fields or ()),
    )
    return described(table, declared)
