"""The store on this machine: Parquet files, and a manifest that names the current ones.

A file is named after its hash and never rewritten. A load adds files and then replaces the manifest in one
rename, so a reader sees all of a load or none of it, and needs no lock.
"""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from medpartd.databases.protocol import Database, DeclaredTable, Table
from medpartd.errors import MedpartdError
from medpartd.files import write_text
from medpartd.partd.events import Notify
from medpartd.partd.manifest import Manifest, Part, Verification, sha256_of
from medpartd.partd.scratch import lend_folder
from medpartd.partd.tables import TABLES
from medpartd.project import Project, StoreKind

# A replaced file stays this long, for evaluations that began before the load.
_GRACE_SECONDS = 24 * 3600
_ALWAYS_HASHED_BYTES = 8 * 2**20
_GOOGLESQL_TYPES = {
    "string": "STRING",
    "large_string": "STRING",
    "int64": "INT64",
    "double": "FLOAT64",
    "bool": "BOOL",
}


@dataclass(frozen=True)
class LocalStore:
    project: Project
    kind: StoreKind
    warehouse_name: str = "duckdb"

    @property
    def folder(self) -> Path:
        return self.project.data_folder(self.kind)

    def path(self, part: Part) -> Path:
        return self.folder / part.table / f"{part.year or 'all'}-{part.file.sha256[:16]}.parquet"

    def holds_data(self) -> bool:
        try:
            return bool(self.manifest().years)
        except MedpartdError:
            return True  # damaged data must be reported, not passed over

    def manifest(self) -> Manifest:
        # Files first: a load writes a manifest before its first file.
        if not self._files() and not self._manifest_path.exists():
            return Manifest(parts=())
        try:
            return Manifest.parse(self._manifest_path.read_bytes(), self._manifest_path)
        except (OSError, ValueError) as error:
            raise MedpartdError(
                f"the manifest is missing or damaged. Restore it, or delete {self.folder} and load again.",
                file=self._manifest_path,
            ) from error

    def database(self, manifest: Manifest, declared: Sequence[DeclaredTable]) -> Database:
        from medpartd.databases.embedded.database import EmbeddedDatabase

        files = {table: [self.path(part) for part in manifest.of(table.short_name)] for table in TABLES}
        settings = self.project.settings
        return EmbeddedDatabase(
            files, declared, timeout=settings.query_timeout, memory_bytes=settings.query_memory
        )

    def row_counts(self, table: Table, manifest: Manifest) -> Mapping[int | None, int]:
        return {part.year: self._footer(part).num_rows for part in manifest.of(table.short_name)}

    def column_types(self, part: Part) -> Mapping[str, str]:
        schema = self._footer(part).schema.to_arrow_schema()
        return {field.name: _GOOGLESQL_TYPES.get(str(field.type), str(field.type)) for field in schema}

    def damage(self, part: Part, *, thorough: bool) -> str | None:
        path = self.path(part)
        try:
            stat = path.stat()
            untouched = stat.st_mtime_ns == part.file.modified_ns
            trusted = untouched and not thorough and stat.st_size > _ALWAYS_HASHED_BYTES
            if stat.st_size == part.file.bytes and (trusted or sha256_of(path) == part.file.sha256):
                return None
        except FileNotFoundError:
            return f"{path} is missing"
        except OSError as error:
            return f"{path} is unreadable ({error.strerror})"
        return f"{path} has changed since it was loaded"

    def expirations(self, table: Table) -> None:
        return None

    def default_expirations(self) -> None:
        return None

    def manifest_expirations(self) -> None:
        return None

    @contextmanager
    def loading(self, notify: Notify) -> Iterator[Path]:
        with lend_folder(self.folder / ".loading", notify) as scratch:
            self._delete_replaced_files()
            yield scratch

    def risk_of(self, new_files: Mapping[Part, Path]) -> None:
        return None

    def commit(self, manifest: Manifest, new_files: Mapping[Part, Path]) -> None:
        before = self.manifest()
        if not self._manifest_path.exists():
            self._write(before)
        for part, path in new_files.items():
            with path.open("r+b") as file:
                os.fsync(file.fileno())
            self.path(part).parent.mkdir(exist_ok=True)
            path.replace(self.path(part))
        for path in {*map(self.path, before.parts)} - {*map(self.path, manifest.parts)}:
            with suppress(OSError):
                os.utime(path)  # _GRACE_SECONDS count from now
        self._write(manifest)

    def verification(self) -> Verification | None:
        try:
            return Verification.parse(self._verification_path.read_bytes(), self._verification_path)
        except (OSError, ValueError):
            return None

    def record(self, verification: Verification) -> None:
        write_text(self._verification_path, verification.model_dump_json(indent=1))

    @property
    def _manifest_path(self) -> Path:
        return self.folder / "manifest.json"

    @property
    def _verification_path(self) -> Path:
        return self.folder / "verification.json"

    def _write(self, manifest: Manifest) -> None:
        write_text(self._manifest_path, manifest.model_dump_json(indent=1), durable=True)

    def _files(self) -> list[Path]:
        return [path for table in TABLES for path in (self.folder / table.short_name).glob("*.parquet")]

    def _delete_replaced_files(self) -> None:
        for path in set(self._files()) - {*map(self.path, self.manifest().parts)}:
            with suppress(OSError):
                if time.time() - path.stat().st_mtime > _GRACE_SECONDS:
                    path.unlink()

    def _footer(self, part: Part) -> Any:
        import pyarrow.parquet as pq

        try:
            return pq.read_metadata(self.path(part))
        except (OSError, ValueError) as error:
            fault = "unreadable" if self.path(part).exists() else "missing"
            raise MedpartdError(f"{part.label}: {self.path(part)} is {fault}") from error
