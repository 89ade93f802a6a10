"""Sending a query and the statements around it to PostgreSQL in one round trip.

psycopg's cursors can either stream a result or use a pipeline. Its libpq layer can do both at once.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import psycopg
from psycopg.adapt import Transformer
from psycopg.errors import error_from_result
from psycopg.generators import fetch, send
from psycopg.pq import ConnStatus, ExecStatus
from psycopg.pq.abc import PGresult

from medpartd.databases.live.caps import capped
from medpartd.databases.live.postgres_values import LOADERS
from medpartd.databases.rows import Rows

_ROWS_AT_ONCE = 500
_CANCEL_SECONDS = 5


class Pipeline:
    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._connection, self._pgconn = connection, connection.pgconn
        self._encoding = connection.info.encoding
        cursor = connection.cursor()  # so that a caller's connection keeps its own loaders
        for name, loader in LOADERS.items():
            cursor.adapters.register_loader(name, loader)
        self._values = Transformer(cursor)
        self._streams_chunks = psycopg.capabilities.has_stream_chunked()
        self.is_broken = False

    def run(self, before: Sequence[str], query: str, after: Sequence[str], memory_bytes: int) -> Rows:
        """The server skips the query if a statement before it fails. Those after it run in any case."""
        groups = [[each.encode(self._encoding) for each in group] for group in ([*before, query], after)]
        with self._connection.lock:
            self._pgconn.enter_pipeline_mode()
            try:
                for group in groups:
                    for statement in group:
                        self._pgconn.send_query_params(statement, None)
                    self._pgconn.pipeline_sync()
                self._connection.wait(send(self._pgconn))
                for _ in before:
                    list(self._results())
                names: list[str] = []
                return Rows(names, capped(self._rows(names), memory_bytes))
            except BaseException as error:
                if not getattr(error, "sqlstate", None):  # not the server's, so the query may still run
                    with suppress(psycopg.Error):
                        self._connection.cancel_safe(timeout=_CANCEL_SECONDS)
                raise
            finally:
                self._finish()

    def _rows(self, names: list[str]) -> Iterator[tuple[Any, ...]]:
        """Also fills in the columns' `names`."""
        if self._streams_chunks:
            self._pgconn.set_chunked_rows_mode(_ROWS_AT_ONCE)
        else:
            self._pgconn.set_single_row_mode()
        for number, chunk in enumerate(self._results()):
            if not number:
                names += [(chunk.fname(at) or b"").decode(self._encoding) for at in range(chunk.nfields)]
            self._values.set_pgresult(chunk, set_loaders=not number)
            yield from self._values.load_rows(0, chunk.ntuples, tuple)

    def _results(self) -> Iterator[PGresult]:
        """Of the next statement."""
        while result := self._connection.wait(fetch(self._pgconn)):
            if result.status == ExecStatus.FATAL_ERROR:
                raise error_from_result(result, self._encoding)
            yield result

    def _finish(self) -> None:
        self.is_broken = True
        with suppress(psycopg.Error):  # the connection is gone, which the query's own error tells better
            self._skip_group()
            is_undone = self._skip_group()
            self._pgconn.exit_pipeline_mode()
            self.is_broken = not is_undone

    def _skip_group(self) -> bool:
        """Whether the rest of its statements succeeded."""
        succeeded = True
        while self._pgconn.status == ConnStatus.OK:
            result = self._connection.wait(fetch(self._pgconn))
            if result and result.status == ExecStatus.PIPELINE_SYNC:
                return succeeded
            succeeded &= not (result and result.status == ExecStatus.FATAL_ERROR)
        return False
