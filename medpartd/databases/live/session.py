"""One connection, on which a query can only read, and only for so long.

This class serves any DB-API connection. A subclass adds what its engine offers.
"""

import math
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from importlib import import_module
from types import ModuleType
from typing import Any, ClassVar, Self

from medpartd.databases.live.address import Address, without_passwords
from medpartd.databases.live.caps import capped
from medpartd.databases.live.catalog import Catalog
from medpartd.databases.live.watchdog import calling_after
from medpartd.databases.protocol import DatabaseUnavailable
from medpartd.databases.rows import Fetched, Rows
from medpartd.errors import MedpartdError
from medpartd.sql.errors import LimitExceeded, QueryError

CONNECT_SECONDS = 10


class ConnectionLost(DatabaseUnavailable):
    pass


@dataclass(frozen=True)
class Limits:
    seconds: float | None = 60
    memory_bytes: int = 4 * 1024**3

    @property
    def timed_out(self) -> LimitExceeded:
        return LimitExceeded(f"It ran for more than the time limit of {self.seconds:g} s, and was stopped.")


class Session:
    # How long past the limit the engine gets to stop a query by itself, before it is cancelled from here.
    grace_seconds: ClassVar[float] = 0

    def __init__(self, connection: Any, limits: Limits) -> None:
        """`connection` may be a caller's own: `run` leaves it as it was."""
        self.connection, self.limits = connection, limits
        self.is_broken = False
        self.is_stopped = False  # by a person, so nothing is tried again
        self._cursor: Any = None
        self._knows_servers_limit = False

    @classmethod
    def open(cls, address: Address, limits: Limits) -> Self:
        """A connection of our own, read-only for good where the engine can do that."""
        raise NotImplementedError

    def read_catalog(self) -> Catalog:
        raise NotImplementedError

    def could_write(self) -> str | None:
        """What the role may do besides reading, for `doctor`."""
        return None

    def snapshot(self) -> AbstractContextManager[None]:
        """The queries inside see the same data."""
        return nullcontext()

    def check_syntax(self, sql: str) -> None:
        """Raise the engine's own complaint about `sql`, if it has one, without running it."""
        self._adopt_servers_limit()
        self._check_syntax(sql)

    def run(self, sql: str) -> Fetched:
        if self.is_stopped:
            raise unavailable("the query was stopped")
        self._adopt_servers_limit()
        overdue = []

        def give_up() -> None:
            overdue.append(True)
            self.cancel()

        seconds = self.limits.seconds + self.grace_seconds if self.limits.seconds else math.inf
        try:
            with self.explained(), self._read_only(), calling_after(seconds, give_up):
                return self._fetch(sql)
        except MedpartdError as error:
            if overdue and not self.is_broken:
                raise self.limits.timed_out from error
            raise
        finally:
            self.is_broken |= bool(overdue)  # a late cancel must not meet the next query

    def stop(self) -> None:
        """For good: it runs nothing more."""
        self.is_stopped = True
        self.cancel()

    def cancel(self) -> None:
        """From any thread: stop the running query, on the server too."""
        with suppress(Exception):
            self._cancel()

    def close(self) -> None:
        with suppress(Exception):
            self.connection.close()

    def ask(self, sql: str) -> list[Any]:
        """For our own statements, which need neither guard nor caps."""
        with closing(self._new_cursor()) as cursor:
            cursor.execute(sql)
            rows = cursor.fetchall() if cursor.description else []
        return [tuple(row.values()) if isinstance(row, Mapping) else row for row in rows]

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turns a driver's error into one that says whose fault it is."""
        try:
            yield
        except MedpartdError:
            raise
        except Exception as error:  # each driver has its own classes, with no common base
            raise self._explain(error) from None

    def _adopt_servers_limit(self) -> None:
        """A stricter time limit that the server's owner set for this role is kept."""
        if not self._knows_servers_limit:
            with self.explained():
                limits = filter(None, (self.limits.seconds, self._servers_seconds()))
            self.limits = replace(self.limits, seconds=min(limits, default=None))
            self._knows_servers_limit = True

    def _check_syntax(self, sql: str) -> None:
        self.run(f"EXPLAIN {sql}")

    def _servers_seconds(self) -> float:
        """0 where it has no limit."""
        return 0

    def _undo(self, *statements: str) -> None:
        try:
            for statement in statements:
                self.ask(statement)
        except Exception:  # the connection is gone, which the query's own error tells better
            self.is_broken = True

    def _read_only(self) -> AbstractContextManager[None]:
        return nullcontext()

    def _fetch(self, sql: str) -> Fetched:
        with closing(self._new_cursor()) as self._cursor:
            self._cursor.execute(sql)
            cells = capped(self._stream(self._cursor), self.limits.memory_bytes)
            return Rows([str(column[0]) for column in self._cursor.description or ()], cells)

    def _new_cursor(self) -> Any:
        return self.connection.cursor()

    def _stream(self, cursor: Any) -> Iterable[Any]:
        while cursor.description and (rows := cursor.fetchmany(100)):
            yield from rows

    def _cancel(self) -> None:
        for holder, method in (
            (self._cursor, "cancel"),
            (self.connection, "cancel"),
            (self.connection, "interrupt"),
        ):
            if hasattr(holder, method):
                getattr(holder, method)()
                return

    def _explain(self, error: Exception) -> MedpartdError:
        return QueryError(first_line(error))

    def _lost(self, error: Exception) -> DatabaseUnavailable:
        self.is_broken = True
        return unavailable(error) if self.is_stopped else ConnectionLost(unavailable(error).message)


def first_line(error: object) -> str:
    return " ".join(str(error).strip().partition("\n\n")[0].split())[:400] or type(error).__name__


def unavailable(error: object) -> DatabaseUnavailable:
    return DatabaseUnavailable(without_passwords(f"The database is not available: {first_line(error)}"))


def driver(module: str, extra: str) -> ModuleType:
    try:
        return import_module(module)
    except ImportError:
        raise MedpartdError(f"This database needs a driver: pip install 'medpartd[{extra}]'") from None
