"""The configured dataset, and what can be learned about it without a query, for free."""

from dataclasses import dataclass
from typing import Any

from google.api_core.exceptions import NotFound
from google.cloud import bigquery

from medpartd.databases.bigquery.errors import PATIENCE, BigQueryFault, explained
from medpartd.databases.protocol import DatabaseUnavailable
from medpartd.settings import Settings

_GOOGLESQL_TYPES = {"INTEGER": "INT64", "FLOAT": "FLOAT64", "BOOLEAN": "BOOL"}


@dataclass(frozen=True)
class RemoteDataset:
    client: bigquery.Client
    settings: Settings

    @property
    def id(self) -> str:
        return f"{self.client.project}.{self.settings.bq_dataset}"

    def table_id(self, short_name: str) -> str:
        return f"{self.id}.{short_name}"

    def find(self) -> bigquery.Dataset | None:
        """None where it does not exist. One in another location than the settings say is refused."""
        try:
            with explained():
                found = self.client.get_dataset(self.id, **PATIENCE)
        except BigQueryFault as fault:
            if fault.reason == "notFound":
                return None
            raise
        if found.location.lower() != self.settings.bq_location.lower():
            raise DatabaseUnavailable(
                f"Wrong location: dataset {self.id} is in {found.location}, not "
                f"{self.settings.bq_location}. Set MEDPARTD_BQ_LOCATION={found.location}."
            )
        return found

    def find_table(self, short_name: str) -> bigquery.Table | None:
        with explained():
            try:
                return self.client.get_table(self.table_id(short_name), **PATIENCE)
            except NotFound:
                return None

    def read_rows(self, short_name: str) -> list[dict[str, Any]]:
        """Every row of a small table; none where the table does not exist."""
        if (table := self.find_table(short_name)) is None:
            return []
        with explained():
            return [dict(row) for row in self.client.list_rows(table, **PATIENCE)]


def googlesql_type(field: bigquery.SchemaField) -> str:
    if field.fields:
        element = f"STRUCT<{', '.join(f'{inner.name} {googlesql_type(inner)}' for inner in field.fields)}>"
    else:
        element = _GOOGLESQL_TYPES.get(field.field_type, field.field_type)
    return f"ARRAY<{element}>" if field.mode == "REPEATED" else element
