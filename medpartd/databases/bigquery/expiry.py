"""Finding and removing the expirations by which BigQuery deletes data."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from google.cloud import bigquery

from medpartd.databases.bigquery.dataset import RemoteDataset
from medpartd.databases.bigquery.errors import PATIENCE, explained
from medpartd.phrases import counted


@dataclass(frozen=True)
class Expiration:
    table: str | None  # None for a default of the dataset
    description: str
    expires: datetime | None = None
    days_left: int | None = None


def dataset_expirations(dataset: bigquery.Dataset) -> list[Expiration]:
    defaults = {
        "tables": dataset.default_table_expiration_ms,
        "partitions": dataset.default_partition_expiration_ms,
    }
    return [
        Expiration(None, f"dataset {dataset.dataset_id} makes new {what} expire after {_days(ms)}")
        for what, ms in defaults.items()
        if ms
    ]


def table_expirations(table: bigquery.Table) -> list[Expiration]:
    name, found = table.table_id, []
    if expires := table.expires:
        left = max((expires - datetime.now(UTC)).days, 0)
        when = f"{expires:%Y-%m-%d %H:%M} UTC, {counted(left, 'day')} left"
        found.append(Expiration(name, f"{name} expires on {when}", expires, left))
    if ms := _partition_lifetime(table):
        found.append(Expiration(name, f"partitions of {name} expire after {_days(ms)}"))
    return found


def find_expirations(remote: RemoteDataset, tables: Sequence[str]) -> list[Expiration]:
    """Those of the dataset and of `tables`. Other tables in the dataset are their owners' business."""
    if (dataset := remote.find()) is None:
        return []
    existing = filter(None, map(remote.find_table, tables))
    return dataset_expirations(dataset) + [found for table in existing for found in table_expirations(table)]


def summary(expirations: Sequence[Expiration]) -> str:
    soonest = min(expirations, key=lambda found: found.expires or datetime.max.replace(tzinfo=UTC))
    more = f" (and {len(expirations) - 1} more)" if expirations[1:] else ""
    return f"{soonest.description}{more}; run `medpartd remove-expiry`"


def remove_expirations(remote: RemoteDataset, expirations: Sequence[Expiration]) -> None:
    # Tables first: they hold the data, and changing the dataset takes a permission that editors lack.
    for name in dict.fromkeys(found.table for found in expirations if found.table):
        if (table := remote.find_table(name)) is None:
            continue
        table.expires, fields = None, ["expires"]
        if _partition_lifetime(table):
            table.time_partitioning.expiration_ms = None
            fields.append("time_partitioning")
        with explained():
            remote.client.update_table(table, fields, **PATIENCE)
    if any(found.table is None for found in expirations):
        dataset = bigquery.Dataset(remote.id)
        dataset.default_table_expiration_ms = dataset.default_partition_expiration_ms = None
        with explained():
            remote.client.update_dataset(
                dataset, ["default_table_expiration_ms", "default_partition_expiration_ms"], **PATIENCE
            )


def _partition_lifetime(table: bigquery.Table) -> int | None:
    return table.time_partitioning.expiration_ms if table.time_partitioning else None


def _days(milliseconds: int) -> str:
    return f"{timedelta(milliseconds=milliseconds) / timedelta(days=1):.4g} days"
