"""The store on BigQuery: one dataset, with its manifest and last verification in two small tables.

The manifest table only grows, by a row for each part that lands, so that loads from several machines add up.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

from google.cloud import bigquery

from medpartd.databases.bigquery import expiry
from medpartd.databases.bigquery.database import BigQueryDatabase
from medpartd.databases.bigquery.dataset import RemoteDataset, googlesql_type
from medpartd.databases.bigquery.errors import BigQueryFault
from medpartd.databases.bigquery.loading import (
    Partition,
    append,
    create_missing,
    overwrite,
    partitions,
    replace,
    stored_bytes,
)
from medpartd.databases.bigquery.query import readable_size, run_query
from medpartd.databases.protocol import Column, Database, DeclaredTable, Table
from medpartd.errors import MedpartdError
from medpartd.files import digest, write_text
from medpartd.partd.events import BytesDone, Note, Notify, ignore
from medpartd.partd.manifest import Manifest, Part, Verification, rows_digest
from medpartd.partd.scratch import lend_folder
from medpartd.partd.tables import GEO_DRUG, TABLE_NAMED, TABLES, YEARLY_TABLES
from medpartd.project import Project, StoreKind
from medpartd.settings import Settings

SANDBOX_BYTES = 10 * 1024**3
MANIFEST = Table(
    "medpartd_manifest",
    (
        Column("landed", "TIMESTAMP", "When the load job ended; the latest row for a table and year holds"),
        Column("kind", "STRING", "`real` or `synthetic`"),
        Column("manifest", "STRING", "What was loaded, as JSON"),
    ),
    "What medpartd loaded into this dataset.",
)
VERIFICATION = Table(
    "medpartd_verification",
    (Column("verification", "STRING", "As JSON"),),
    "How medpartd's last verification of this dataset went.",
)
OWN_TABLES = tuple(table.short_name for table in (*TABLES, MANIFEST, VERIFICATION))


@dataclass
class BigQueryStore:
    """Reaches BigQuery only when asked something. `wanted` is the kind of data that it must hold."""

    project: Project
    connect: Callable[[Settings], bigquery.Client]
    wanted: StoreKind | None = None
    warehouse_name: str = "bigquery"

    def __post_init__(self) -> None:
        self._landed: dict[Part, datetime] = {}
        self._notify: Notify = ignore
        self._clear_cache()

    @cached_property
    def remote(self) -> RemoteDataset:
        return RemoteDataset(self.connect(self.project.settings), self.project.settings)

    @cached_property
    def kind(self) -> StoreKind:
        if self.wanted:
            return self.wanted
        entries = self._manifest_rows()
        return entries[-1]["kind"] if entries else "real"

    def holds_data(self) -> bool:
        # The manifest cannot tell: it may have expired together with the data.
        return self.remote.find() is not None or self._local_verification.exists()

    def manifest(self) -> Manifest:
        entries, where = self._manifest_rows(), self.remote.table_id(MANIFEST.name)
        try:
            for entry in entries:
                entry["part"] = Manifest.parse(entry["manifest"], where).parts[0]
        except (ValueError, TypeError, IndexError) as error:
            raise MedpartdError("the manifest is damaged. Delete it, and load again.", file=where) from error
        self._landed |= {entry["part"]: entry["landed"] for entry in entries}
        manifest = Manifest(parts=()).with_parts(entry["part"] for entry in entries)
        if manifest.years and self.wanted not in (None, held := entries[-1]["kind"]):
            raise MedpartdError(
                f"Dataset {self.remote.id} holds {held} data, and the two kinds never mix. Choose another "
                f"dataset for {self.wanted} data, as in MEDPARTD_BQ_DATASET=partd_{self.wanted}."
            )
        return manifest.model_copy(update={"changed_at": entries[-1]["landed"] if entries else None})

    def database(self, manifest: Manifest, declared: Sequence[DeclaredTable]) -> Database:
        self._refuse_unlisted_rows(manifest)
        return BigQueryDatabase(self.remote, TABLES, declared)

    def row_counts(self, table: Table, manifest: Manifest) -> Mapping[int | None, int]:
        counts: Counter[int | None] = Counter()
        for partition in self._partitions(table.short_name):
            counts[partition.year] += partition.rows
        return counts

    def column_types(self, part: Part) -> Mapping[str, str]:
        return {field.name: googlesql_type(field) for field in self._existing(part.table).schema}

    def damage(self, part: Part, *, thorough: bool) -> str | None:
        stored = [partition for partition in self._partitions(part.table) if partition.year == part.year]
        if not stored and self._table(part.table) is None:
            return self._missing(part.table)
        if (rows := sum(partition.rows for partition in stored)) != part.rows:
            return f"BigQuery has {rows:,} rows; {part.rows:,} were loaded"
        if thorough and part not in self._changed:
            self._changed[part] = self._has_changed(part, stored)
        return "it has changed in BigQuery since it was loaded" if thorough and self._changed[part] else None

    def expirations(self, table: Table) -> Sequence[str]:
        return [found.description for found in expiry.table_expirations(self._existing(table.short_name))]

    def default_expirations(self) -> Sequence[str]:
        if (dataset := self.remote.find()) is None:
            raise MedpartdError(f"dataset {self.remote.id} is missing")
        return [found.description for found in expiry.dataset_expirations(dataset)]

    def manifest_expirations(self) -> Sequence[str]:
        return [*self.expirations(MANIFEST), *self.expirations(VERIFICATION)]

    @contextmanager
    def loading(self, notify: Notify) -> Iterator[Path]:
        self._notify = notify
        # Whatever would refuse the load does so before gigabytes are converted.
        self.manifest()
        create_missing(self.remote, (*TABLES, MANIFEST, VERIFICATION))
        self._clear_cache()
        with lend_folder(self.project.home / "bigquery" / ".loading", notify) as scratch:
            yield scratch
        if found := expiry.find_expirations(self.remote, OWN_TABLES):
            notify(Note(f"Warning: {expiry.summary(found)}."))

    def risk_of(self, new_files: Mapping[Part, Path]) -> str | None:
        held = sum(table.num_bytes or 0 for name in OWN_TABLES if (table := self._table(name)))
        size = held + sum(map(stored_bytes, new_files.values()))
        if size <= SANDBOX_BYTES:
            return None
        warning = (
            f"This load brings the data to about {readable_size(size)}. A BigQuery sandbox (a project "
            f"without billing) allows {readable_size(SANDBOX_BYTES)} in its life, and deleting gives none "
            "back: there, load one year."
        )
        if self.default_expirations():  # as every dataset in a sandbox has
            return warning
        self._notify(Note(warning))
        return None

    def commit(self, manifest: Manifest, new_files: Mapping[Part, Path]) -> None:
        """Each part lands whole or not at all."""
        self._refuse_unlisted_rows(self.manifest().with_parts(new_files))  # others may have loaded meanwhile
        done: list[Part] = []
        total = sum(part.file.bytes for part in new_files)
        try:
            # drug_class goes first, so that no year is ever there without its classes.
            for part in sorted(new_files, key=lambda part: part.year or 0):
                self._notify(BytesDone("Uploading", sum(each.file.bytes for each in done), total))
                landed = replace(self.remote, TABLE_NAMED[part.table], new_files[part], part.year)
                document = Manifest(parts=(part,)).model_dump_json()
                append(self.remote, MANIFEST, {"landed": landed, "kind": self.kind, "manifest": document})
                self._landed[part] = landed
                done.append(part)
        except BigQueryFault as fault:
            progress = f"Loaded so far: {', '.join(part.label for part in done)}. " if done else ""
            fault.message += f" {progress}Run the same load again to finish."
            raise
        finally:
            self._clear_cache()

    def verification(self) -> Verification | None:
        """The later of the dataset's and this machine's. Someone who may only read has only the latter."""
        texts = [row["verification"] for row in self.remote.read_rows(VERIFICATION.name)]
        with suppress(OSError):
            texts.append(self._local_verification.read_bytes())
        found = []
        for text in texts:
            with suppress(ValueError, TypeError):
                found.append(Verification.parse(text, self.remote.table_id(VERIFICATION.name)))
        return max(found, key=lambda verification: verification.at, default=None)

    def record(self, verification: Verification) -> None:
        text = verification.model_dump_json()
        write_text(self._local_verification, text)
        try:
            overwrite(self.remote, VERIFICATION, {"verification": text})
        except BigQueryFault as fault:
            if fault.reason not in ("accessDenied", "notFound"):
                raise

    @property
    def _local_verification(self) -> Path:
        return self.project.home / "bigquery" / f"verification-{digest(self.remote.id)}.json"

    def _clear_cache(self) -> None:
        self._tables: dict[str, bigquery.Table | None] = {}
        self._counted: list[Partition] | None = None
        self._changed: dict[Part, bool] = {}

    def _manifest_rows(self) -> list[dict[str, Any]]:
        rows = self.remote.read_rows(MANIFEST.name) if self.remote.find() else []
        return sorted(rows, key=lambda row: row["landed"])

    def _has_changed(self, part: Part, stored: Sequence[Partition]) -> bool:
        if not part.year:
            # Its time tells nothing, as a change of expiration moves it. It is small, and free to list.
            return rows_digest(self.remote.read_rows(part.table)) != part.content
        # Reclustering also moves a partition's time, so a later time is only a reason to look.
        moved = any(partition.modified > self._landed[part] for partition in stored)
        return moved and not self._has_totals_of(part)

    def _has_totals_of(self, part: Part) -> bool:
        national = " AND prscrbr_geo_lvl = 'National'" if part.table == GEO_DRUG.short_name else ""
        sql = (
            "SELECT IFNULL(SUM(tot_clms), 0) AS claims, IFNULL(SUM(tot_drug_cst), 0) AS cost "
            f"FROM `{self.remote.settings.bq_dataset}`.{part.table} WHERE year = {part.year}{national}"
        )
        (found,) = run_query(self.remote, sql).table.to_pylist()
        return found["claims"] == part.claims and math.isclose(found["cost"], part.cost, rel_tol=1e-9)

    def _partitions(self, table: str) -> list[Partition]:
        if self._counted is None:
            self._counted = partitions(self.remote) if self.remote.find() else []
        return [partition for partition in self._counted if partition.table == table]

    def _table(self, name: str) -> bigquery.Table | None:
        if name not in self._tables:
            self._tables[name] = self.remote.find_table(name)
        return self._tables[name]

    def _existing(self, name: str) -> bigquery.Table:
        if (table := self._table(name)) is None:
            raise MedpartdError(self._missing(name))
        return table

    def _missing(self, name: str) -> str:
        return f"table {self.remote.table_id(name)} is missing: it expired, was deleted or was never loaded"

    def _refuse_unlisted_rows(self, manifest: Manifest) -> None:
        """Nothing says whether such rows are real or synthetic, and drug_class would miss their drugs."""
        unlisted = [
            f"{partition.table}${partition.id}"
            for table in YEARLY_TABLES
            for partition in self._partitions(table.short_name)
            if not manifest.find(partition.table, partition.year)
        ]
        if unlisted:
            raise MedpartdError(
                f"Dataset {self.remote.id} has rows that its manifest lacks, in {', '.join(unlisted)}. "
                "Unless a load is under way, load the files of all those together, or delete the partitions."
            )
