"""Sending a query and the statements around it to PostgreSQL in one round trip.

psycopg's cursors can either stream a result or use a pipeline. Its libpq layer can do both at once.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import psycopg
from psycopg import waiting
from psycopg.abc import PQGen
from psycopg.adapt import Transformer
from psycopg.errors import error_from_result
from psycopg.generators import fetch, send
from psycopg.pq import ExecStatus, TransactionStatus
from psycopg.pq.abc import PGresult

from medpartd.databases.live.caps import capped
from medpartd.databases.live.postgres_values import LOADERS
from medpartd.databases.rows import Rows

T = TypeVar("T")
_Step = Callable[[], None]

_ROWS_AT_ONCE = 500
_CANCEL_SECONDS = 5
_INTERRUPT_SECONDS = 0.1  # how often a wait looks for Ctrl-C


class Pipeline:
    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._connection, self._pgconn = connection, connection.pgconn
        self._encoding = connection.info.encoding
        cursor = connection.cursor()  # so that a caller's connection keeps its own loaders
        for name, loader in LOADERS.items():
            cursor.adapters.register_loader(name, loader)
        self._values = Transformer(cursor)
        self._streams_chunks = psycopg.capabilities.has_stream_chunked()

    @property
    def is_broken(self) -> bool:
        """Whether the connection is gone, or the last query could not be undone."""
        return self._pgconn.transaction_status not in (TransactionStatus.IDLE, TransactionStatus.INTRANS)

    def run(self, before: Sequence[str], query: str, after: Sequence[str], memory_bytes: int) -> Rows:
        """The server skips the query if a statement before it fails. Those after it run in any case."""
        unsent = iter([self._pgconn.enter_pipeline_mode, *self._group([*before, query]), *self._group(after)])
        with self._connection.lock:
            try:
                self._send(unsent)
                for _ in before:
                    list(self._results())
                names: list[str] = []
                cells = capped(self._rows(names), memory_bytes)
                self._finish()
            except BaseException as error:
                # Ctrl-C can come at any step. Going on from that step leaves no transaction half begun.
                with suppress(psycopg.Error):
                    self._send(unsent)
                    if not getattr(error, "sqlstate", None):  # not the server's, so the query may still run
                        self._connection.cancel_safe(timeout=_CANCEL_SECONDS)
                self._finish()
                raise
        return Rows(names, cells)

    def _group(self, statements: Sequence[str]) -> list[_Step]:
        """An error skips the rest of its group."""
        texts = (each.encode(self._encoding) for each in statements)
        return [
            *(partial(self._pgconn.send_query_params, each, None) for each in texts),
            self._pgconn.pipeline_sync,
        ]

    def _send(self, steps: Iterator[_Step]) -> None:
        for step in steps:
            step()
        self._wait(send(self._pgconn))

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
        while result := self._wait(fetch(self._pgconn)):
            if result.status == ExecStatus.FATAL_ERROR:
                raise error_from_result(result, self._encoding)
            yield result

    def _finish(self) -> None:
        with suppress(psycopg.Error):  # the connection is gone, which the query's own error tells better
            while self._pgconn.transaction_status == TransactionStatus.ACTIVE:
                self._wait(fetch(self._pgconn))
            self._pgconn.exit_pipeline_mode()

    def _wait(self, exchange: PQGen[T]) -> T:
        """The connection's own `wait` may close it on Ctrl-C, and so lose a caller's transaction."""
        return waiting.wait(exchange, self._pgconn.socket, interval=_INTERRUPT_SECONDS)
