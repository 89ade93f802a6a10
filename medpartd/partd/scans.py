"""The queries of the content checks. Where they are billed, none runs twice on the same data."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

from medpartd.databases.cells import json_rows
from medpartd.databases.protocol import Database
from medpartd.files import digest
from medpartd.partd.manifest import Part
from medpartd.partd.store import Store


class Scans:
    def __init__(self, store: Store, database: Callable[[], Database]) -> None:
        self._store, self._database = store, database
        self.results: dict[str, list[list[Any]]] = {}  # for the next verification
        self.reused = self.bytes_billed = 0

    def rows(self, sql: str, *parts: Part) -> list[list[Any]]:
        """The result of `sql`, which reads only `parts`."""
        billed = self._database().max_bytes_billed
        if not billed or any(self._store.damage(part, thorough=True) for part in parts):
            return self._run(sql)
        key = digest(sql, [part.content for part in parts])
        self.reused += key in self.earlier
        self.results[key] = self.earlier[key] if key in self.earlier else self._run(sql)
        return self.results[key]

    @cached_property
    def earlier(self) -> dict[str, list[list[Any]]]:
        last = self._store.verification()
        return last.scans if last else {}

    def _run(self, sql: str) -> list[list[Any]]:
        result = self._database().query(sql, {"purpose": "verify"})
        self.bytes_billed += result.bytes_billed
        return json_rows(result.table)
