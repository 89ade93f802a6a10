"""What one attempt at a question spends: its calls and its queries, within the run's budget."""

from __future__ import annotations

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from copy import copy
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import anyio

from medpartd.assistants.protocol import PaidCall
from medpartd.assistants.usage import Usage
from medpartd.databases.protocol import Database, DatabaseUnavailable, QueryResult
from medpartd.runs.budget import Budget
from medpartd.settings import Settings
from medpartd.sql.errors import QueryError

if TYPE_CHECKING:
    import pyarrow as pa

_SAVE_SECONDS = 1  # between two records of what a call under way has cost


class Shared:
    """What the questions of one experiment share: the database, its slots and the budget."""

    def __init__(
        self,
        database: Database,
        budget: Budget,
        settings: Settings,
        on_wait: Callable[[str], None] = lambda reason: None,
    ) -> None:
        self.database, self.budget, self.settings, self.on_wait = database, budget, settings, on_wait
        self.slots = anyio.CapacityLimiter(database.concurrency)

    def on(self, database: Database) -> Shared:
        """The same slots and budget, for another of the suite's databases."""
        other = copy(self)
        other.database = database
        return other

    def usd(self, bytes_billed: int) -> float:
        return bytes_billed / 1024**4 * self.settings.usd_per_tib


@dataclass(eq=False)
class Account:
    """The `Meter` that an assistant is given."""

    shared: Shared
    labels: Mapping[str, str]
    usage: Usage = field(default_factory=Usage)
    save: Callable[[Usage], None] = lambda usage: None  # so that a killed run forgets no cost
    waited: float = 0
    _deadline: anyio.CancelScope | None = None
    _call: PaidCall | None = None  # under way
    _latest: tuple[str, QueryResult] | None = None

    @property
    def usd_left(self) -> float:
        return self.shared.budget.left

    @property
    def usd_share(self) -> float:
        return self.shared.budget.share

    @contextmanager
    def deadline(self, seconds: float) -> Iterator[None]:
        with anyio.move_on_after(seconds) as self._deadline:
            try:
                yield
            finally:
                self._deadline = None

    @contextmanager
    def waiting(self, reason: str | None = None) -> Iterator[None]:
        self.shared.budget.set_aside(self)  # those it waits for may need the money
        with self.clock_stopped(reason):
            yield

    def usage_if_stopped(self) -> Usage:
        """With the call under way, as it counts should the process be killed now."""
        return self.usage + Usage(unconfirmed_usd=self._call.so_far()) if self._call else self.usage

    @asynccontextmanager
    async def paying_for(self, call: PaidCall) -> AsyncIterator[None]:
        await self._reserve(call.at_most)
        loop, timer, saved, self._call = asyncio.get_running_loop(), None, self.usage, call

        def keep_saving() -> None:
            nonlocal timer, saved
            timer = loop.call_later(_SAVE_SECONDS, save_quietly)
            if (usage := self.usage_if_stopped()) != saved:  # a batch waits for hours
                self.save(usage)
                saved = usage

        def save_quietly() -> None:
            with suppress(OSError):  # a full disk stops the run at the next save that matters
                keep_saving()

        try:
            keep_saving()
            yield
        finally:
            if timer:
                timer.cancel()
            self._call = None
            self._charge(call.usage or Usage(unconfirmed_usd=call.so_far()))
            self.save(self.usage)

    async def query(self, sql: str) -> pa.Table:
        return (await self.run(sql)).table

    async def run(self, sql: str) -> QueryResult:
        """The last result is kept: the judge usually wants the query that the model has just run."""
        if self._latest and self._latest[0] == sql.strip():
            return self._latest[1]
        shared, database = self.shared, self.shared.database
        if at_most := shared.usd(database.max_bytes_billed):
            call = self._call  # a function queries during its call, whose reservation this one replaces
            await self._reserve(lambda: max(at_most, call.at_most() if call else 0))
        with self.clock_stopped():
            await shared.slots.acquire()
        billed = database.max_bytes_billed  # stands if the query is cut short
        try:
            result = await anyio.to_thread.run_sync(database.query, sql, self.labels, abandon_on_cancel=True)
            billed = result.bytes_billed
        except (QueryError, DatabaseUnavailable) as error:
            billed = error.bytes_billed
            raise
        finally:
            shared.slots.release()
            if billed:
                self._charge(Usage(bytes_billed=billed, usd=shared.usd(billed)))
        self._latest = (sql.strip(), result)
        return result

    @contextmanager
    def clock_stopped(self, reason: str | None = None) -> Iterator[None]:
        if reason:
            self.shared.on_wait(reason)
        scope, started = self._deadline or anyio.CancelScope(), time.monotonic()
        due, scope.deadline = scope.deadline, math.inf
        try:
            yield
        finally:
            self.waited += time.monotonic() - started
            scope.deadline = due + time.monotonic() - started

    async def _reserve(self, usd: Callable[[], float]) -> None:
        if usd():
            with self.clock_stopped():
                await self.shared.budget.reserve(self, usd)

    def _charge(self, usage: Usage) -> None:
        self.usage += usage
        self.shared.budget.spent += usage.committed_usd
