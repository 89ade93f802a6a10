"""Judging where the data or the clock moves: the expected queries and the answer are run at one moment."""

from dataclasses import dataclass
from datetime import UTC, datetime

import anyio

from medpartd.databases.protocol import DatabaseUnavailable, QueryResult, Transactional
from medpartd.databases.rows import Fetched
from medpartd.runs.account import Account
from medpartd.runs.reference import Reference, RunQuery
from medpartd.sql.clock import with_clock_at
from medpartd.sql.errors import QueryError

_TRIES = 3


@dataclass(frozen=True)
class Moment:
    reference: Reference
    result: QueryResult | QueryError  # of the answer

    async def run(self, sql: str) -> QueryResult:
        if isinstance(self.result, QueryError):
            raise self.result
        return self.result


async def at_one_moment(reference: Reference, sql: str, account: Account) -> Moment:
    database, now = account.shared.database, datetime.now(UTC)

    def both(run: RunQuery) -> Moment:
        def query(sql: str) -> Fetched:
            return run(with_clock_at(now, sql, database.dialect))

        renewed = reference.renew(query)
        try:
            return Moment(renewed, QueryResult(query(sql)))
        except QueryError as error:
            return Moment(renewed, error)

    if isinstance(database, Transactional) and database.has_snapshots:
        async with account.shared.slots:
            return await anyio.to_thread.run_sync(database.in_snapshot, both, abandon_on_cancel=True)

    def between_equal_results(query: RunQuery) -> Moment:
        """Without snapshots, the expected result must be the same before and after the answer."""
        for _ in range(_TRIES):
            moment = both(query)
            if not database.may_have_changed():
                return moment
            after = reference.renew(lambda sql: query(with_clock_at(now, sql, database.dialect)))
            if moment.reference.is_same_as(after):
                return moment
        raise DatabaseUnavailable("the expected result keeps changing, and this database has no snapshots.")

    # A limiter of its own: each of these threads waits for another, which runs its query.
    return await anyio.to_thread.run_sync(
        between_equal_results,
        lambda sql: anyio.from_thread.run(account.query, sql),
        limiter=anyio.CapacityLimiter(1),
    )
