"""Creating tables and filling them. Only load jobs write: they are atomic and free, and need no DML."""

import io
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq
from google.api_core.retry import Retry
from google.cloud import bigquery

from medpartd.databases.bigquery.dataset import RemoteDataset
from medpartd.databases.bigquery.errors import PATIENCE, BigQueryFault, explained, fault_of
from medpartd.databases.bigquery.jobs import finishes, job_labels
from medpartd.databases.bigquery.query import run_query
from medpartd.databases.protocol import Table
from medpartd.errors import MedpartdError

logger = logging.getLogger(__name__)

_YEARS = bigquery.PartitionRange(start=2000, end=2100, interval=1)
_LOAD_SECONDS = 3600
_LOAD_TRIES = 4
_UPLOAD_CHUNK_SECONDS = 900
_DESCRIPTION_LENGTH = 1024
# Loading the same rows again changes nothing, so a load that got no reply (reason "") is tried again too.
_TRANSIENT_REASONS = {
    "",
    "backendError",
    "internalError",
    "rateLimitExceeded",
    "jobBackendError",
    "jobInternalError",
    "jobRateLimitExceeded",
}


def create_missing(remote: RemoteDataset, tables: Sequence[Table]) -> None:
    """Create the dataset, with no default expiration, and the tables that it lacks."""
    if remote.find() is None:
        dataset = bigquery.Dataset(remote.id)
        dataset.location = remote.settings.bq_location
        with explained():
            remote.client.create_dataset(dataset, exists_ok=True, **PATIENCE)
    existing = {table: remote.find_table(table.short_name) for table in tables}
    for table, found in existing.items():
        if found and [field.name for field in found.schema] != [column.name for column in table.columns]:
            raise MedpartdError(
                f"{remote.table_id(table.short_name)} exists with other columns, and a load would overwrite "
                "it. Choose another dataset with MEDPARTD_BQ_DATASET."
            )
    for table in (table for table, found in existing.items() if found is None):
        new = bigquery.Table(remote.table_id(table.short_name))
        new.description = table.description
        _lay_out(new, table)
        with explained():
            remote.client.create_table(new, exists_ok=True, **PATIENCE)


def replace(remote: RemoteDataset, table: Table, parquet: Path, partition: int | None = None) -> datetime:
    """Put a file in the place of one partition, or of an unpartitioned table. Returns when it landed."""
    if (partition is None) != (table.partition_by is None):
        raise ValueError(f"{table.name} cannot be replaced by partition {partition}")
    name = table.short_name if partition is None else f"{table.short_name}${partition}"
    logger.info("Uploading %s to %s", parquet.name, remote.table_id(name))
    with parquet.open("rb") as file:
        return _load(remote, table, name, file, bigquery.WriteDisposition.WRITE_TRUNCATE)


def append(remote: RemoteDataset, table: Table, row: Mapping[str, Any]) -> None:
    _load(remote, table, table.short_name, _parquet(row), bigquery.WriteDisposition.WRITE_APPEND)


def overwrite(remote: RemoteDataset, table: Table, row: Mapping[str, Any]) -> None:
    _load(remote, table, table.short_name, _parquet(row), bigquery.WriteDisposition.WRITE_TRUNCATE)


@dataclass(frozen=True)
class Partition:
    table: str
    id: str | None  # the year; `__NULL__` or `__UNPARTITIONED__` for strays; None without partitioning
    rows: int
    modified: datetime

    @property
    def year(self) -> int | None:
        return int(self.id) if self.id and self.id.isdigit() else None


def partitions(remote: RemoteDataset) -> list[Partition]:
    """BigQuery's own row counts for the whole dataset, for the 10 MiB minimum of a query."""
    sql = (
        "SELECT table_name, partition_id, total_rows, last_modified_time "
        f"FROM `{remote.settings.bq_dataset}`.INFORMATION_SCHEMA.PARTITIONS WHERE total_rows > 0"
    )
    return [Partition(*row.values()) for row in run_query(remote, sql).table.to_pylist()]


def stored_bytes(parquet: Path) -> int:
    """About what BigQuery will count for a file: Arrow's size of its first rows, scaled to all."""
    file = pq.ParquetFile(parquet)
    first = next(file.iter_batches(10_000), None)
    if first is None:
        return 0
    return int(first.nbytes / first.num_rows * file.metadata.num_rows)


def _parquet(row: Mapping[str, Any]) -> IO[bytes]:
    file = io.BytesIO()
    pq.write_table(pa.Table.from_pylist([row]), file)
    return file


def _lay_out(target: bigquery.Table | bigquery.LoadJobConfig, table: Table) -> None:
    target.schema = [
        bigquery.SchemaField(column.name, column.type, description=column.description[:_DESCRIPTION_LENGTH])
        for column in table.columns
    ]
    if table.partition_by:
        target.range_partitioning = bigquery.RangePartitioning(_YEARS, table.partition_by)
    if table.cluster_by:
        target.clustering_fields = list(table.cluster_by)


def _load(remote: RemoteDataset, table: Table, name: str, file: IO[bytes], disposition: str) -> datetime:
    config = bigquery.LoadJobConfig(
        source_format=bigquery.SourceFormat.PARQUET,
        write_disposition=disposition,
        create_disposition=bigquery.CreateDisposition.CREATE_NEVER,
        job_timeout_ms=_LOAD_SECONDS * 1000,
        labels=job_labels(remote),
    )
    _lay_out(config, table)

    def attempt() -> datetime:
        with explained():
            job = remote.client.load_table_from_file(
                file,
                remote.table_id(name),
                rewind=True,
                job_id_prefix="medpartd_",
                job_config=config,
                timeout=_UPLOAD_CHUNK_SECONDS,
            )
        if not finishes(job, _LOAD_SECONDS):
            raise BigQueryFault("timeout", f"the load of {name} did not finish in {_LOAD_SECONDS} s")
        if job.error_result:
            raise fault_of(job.error_result)
        ended: datetime = job.ended
        return ended

    failures = count(1)

    def is_worth_retrying(error: Exception) -> bool:
        transient = isinstance(error, BigQueryFault) and error.reason in _TRANSIENT_REASONS
        return transient and next(failures) < _LOAD_TRIES

    # By tries, not by time: one upload takes longer than any sensible deadline.
    retry: Retry = PATIENCE["retry"].with_predicate(is_worth_retrying).with_timeout(None)
    return retry(attempt)()
