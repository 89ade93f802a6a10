"""An expected result, with all that its query tells the judge."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain
from typing import TYPE_CHECKING

from medpartd.databases.rows import Fetched
from medpartd.errors import MedpartdError
from medpartd.judge.results import Indices, Result
from medpartd.judge.values import canonical, is_number

if TYPE_CHECKING:
    from medpartd.judge.order import RowOrder
    from medpartd.judge.ranking import Contenders
    from medpartd.sql.lineage import Lineage


@dataclass(frozen=True)
class Expected:
    sql: str
    result: Result
    keys: tuple[int, ...]  # the positions of all key columns, numeric or not
    ranked: bool = False
    # Whether the query picks its rows by a threshold or rank. Few answers need that worked out.
    picks_rows: Callable[[], bool] = lambda: False
    contenders: Contenders | None = None
    summed_keys: tuple[int, ...] = ()  # keys that are sums of floats, whose last digits vary
    order: RowOrder | None = None  # of the contenders, where there are any; None without ORDER BY
    lineages: Sequence[Lineage] = ()  # of its columns, as far as there is SQL to tell them
    dialect: str = ""
    reads_table: bool = False

    @property
    def skipped(self) -> int:
        """How many contenders come before the result's own rows, by a tie at the OFFSET."""
        return self.contenders.skipped if self.contenders else 0

    def forms_at(self, column: int) -> Collection[str]:
        return self.lineages[column].forms if column < len(self.lineages) else ()

    def rounded_to(self, column: int) -> int | None:
        """The decimal places, where the query rounds."""
        return min(self.lineages[column].rounded_to, default=None) if column < len(self.lineages) else None

    def with_rows(self, rows: Indices) -> Expected:
        """Only these of its own rows, so without those that tie across a cut."""
        result = Result(tuple(column.take(rows) for column in self.result.columns), len(rows))
        order = self.order and replace(
            self.order, keys=tuple(key.take(self.skipped + rows) for key in self.order.keys)
        )
        return replace(self, result=result, contenders=None, order=order)

    @cached_property
    def weak(self) -> bool:
        """Whether it has no rows, or only NULLs and zeros: what many wrong queries give too."""
        columns = self.result.columns
        first_row = (canonical(column.cell(0)) for column in columns if len(column))
        cells = chain(first_row, (cell for column in columns for cell in column.canonical))
        return all(cell is None or (is_number(cell) and cell == 0) for cell in cells)


def prepare_expected(
    sql: str,
    run: Callable[[str], Fetched],
    *,
    dialect: str,
    schema: Mapping[str, Mapping[str, str]] | None = None,
    measures: Collection[str] = (),
) -> Expected:
    """Run an expected query. A ranking is read a little past its LIMIT, to find the rows that tie."""
    return read_expected(sql, lambda query: Result.of(run(query)), dialect, schema, measures)


def read_expected(
    sql: str,
    run: Callable[[str], Result],
    dialect: str,
    schema: Mapping[str, Mapping[str, str]] | None,
    measures: Collection[str],
) -> Expected:
    from sqlglot import exp

    from medpartd.judge.ranking import Ranking, is_ranking
    from medpartd.judge.roles import is_measure, lineages_of_result, picks_rows, reads_table
    from medpartd.judge.sorting import SortKeys
    from medpartd.sql.parsing import parse
    from medpartd.sql.relations import Relation, Resolver

    try:
        query = parse(sql, dialect)
    except MedpartdError:
        run(sql)  # the engine's own complaint is the more useful one
        raise

    def resolved() -> Relation:
        """Anew for each use, as a relation is filled in lazily and so cannot be shared by threads."""
        return Resolver(query, dialect, schema, measures).relation(query)

    relation = resolved()
    sort_keys = ranking = None
    if isinstance(query, exp.Query) and query.args.get("order"):
        sort_keys = SortKeys(query, dialect, relation)
        ranking = Ranking.of(sql, query, dialect, sort_keys)
    longer = None
    if ranking and ranking.keeps_text:
        longer = ranking.read(run)
        result = longer.between(0, ranking.stop)
    else:
        result = run(sql)
        if ranking and result.rows and (ranking.offset or result.rows == ranking.stop):
            longer = ranking.read(run)
    lineages = lineages_of_result(relation, [column.name for column in result.columns])
    keys = tuple(at for at, column in enumerate(result.columns) if not is_measure(lineages[at], column))
    contenders, order = ranking.around_cuts(longer, run, lineages) if ranking and longer else (None, None)
    if sort_keys and not order:
        order = sort_keys.read_order(result, run, lineages)
    return Expected(
        sql,
        result,
        keys,
        ranked=is_ranking(query),
        picks_rows=cache(lambda: picks_rows(resolved())),
        contenders=contenders,
        summed_keys=tuple(
            at
            for at in keys
            if "summed" in lineages[at].traits
            and result.columns[at].is_numeric
            and not result.columns[at].is_integer
        ),
        order=order,
        lineages=lineages,
        dialect=dialect,
        reads_table=reads_table(query),
    )


def invalid_reason(
    expected: Expected,
    *,
    dialect: str,
    empty_ok: bool = False,
    count_rows: Callable[[str], int] | None = None,
) -> str | None:
    """Why this expected result cannot be trusted to judge answers, or None."""
    from medpartd.judge.stability import why_unstable

    if reason := why_unstable(expected.sql, dialect, count_rows):
        return reason
    if empty_ok:
        return None
    if expected.result.rows == 0:
        return "It returns no rows. If that is the right answer, set empty_ok."
    if all(column.is_null for column in expected.result.columns):
        return "It returns only NULLs. If that is the right answer, set empty_ok."
    return None
