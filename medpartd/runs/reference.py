"""What a question's answers are judged against, and whether the question is valid at all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from importlib.metadata import version
from threading import Lock

import pyarrow as pa

from medpartd.databases.rows import Fetched, as_arrow
from medpartd.errors import MedpartdError
from medpartd.files import digest, replacing
from medpartd.judge.compare import has_same_rows, judge
from medpartd.judge.expected import Expected, invalid_reason, prepare_expected
from medpartd.judge.inner_ties import inner_tie
from medpartd.judge.results import Result
from medpartd.judge.terms import Terms
from medpartd.judge.verdict import NotJudged, Verdict
from medpartd.sql.clock import reads_clock
from medpartd.sql.errors import QueryError
from medpartd.suites.questions import Question
from medpartd.suites.suite import Suite

RunQuery = Callable[[str], Fetched]


class InvalidQuestion(MedpartdError):
    pass


@dataclass(frozen=True)
class Reference:
    alternatives: Sequence[Expected]
    terms: Terms
    follow_ups: Sequence["Reference"] = ()
    renew: Callable[[RunQuery], "Reference"] = field(kw_only=True)  # runs its queries again, past the cache

    def judge(self, actual: Result | Fetched, sql: str | None = None) -> Verdict:
        """`sql` is the query that gave `actual`. Raises NotJudged."""
        return judge(self.alternatives, actual, self.terms, sql)

    @property
    def reads_clock(self) -> bool:
        return any(reads_clock(each.sql) for each in self.alternatives)

    def is_same_as(self, other: "Reference") -> bool:
        pairs = zip(self.alternatives, other.alternatives, strict=True)
        return all(has_same_rows(ours, theirs.result) for ours, theirs in pairs)


class References:
    """Results are cached on disk for as long as the query, the data and the engine stay the same."""

    def __init__(self, suite: Suite) -> None:
        database = suite.database
        engine = (database.name, *_versions())
        self._cache = suite.project.home / "cache" / digest(suite.data.info.fingerprint, engine)
        self._data = suite.data
        self._questions = suite.questions
        self._equivalents: list[tuple[object, object]] | None = None
        self._equivalents_sql = suite.equivalents
        self._equivalents_lock = Lock()
        self._dialect = database.dialect
        columns = {table.name: table.columns for table in database.tables}
        self._schema = {name: {column.name: column.type for column in each} for name, each in columns.items()}
        self._measures = {column.name for each in columns.values() for column in each if column.measure}

    def of(self, question: Question, query: RunQuery) -> Reference:
        """Raises InvalidQuestion. Safe to call from several threads."""
        references = []
        for number, turn in enumerate(question.turns, start=1):
            try:
                references.append(self._of_turn(turn, partial(self._cached, query)))
            except InvalidQuestion as error:
                raise InvalidQuestion(f"turn {number}: {error}") if number > 1 else error from None
        return replace(references[0], follow_ups=references[1:])

    def _of_turn(self, question: Question, query: RunQuery) -> Reference:
        alternatives = []
        for position, sql in enumerate(question.queries):
            name = f"accept_sql {position}" if position else "expected_sql"
            try:
                expected = prepare_expected(
                    sql, query, dialect=self._dialect, schema=self._schema, measures=self._measures
                )
            except (QueryError, NotJudged) as error:
                raise InvalidQuestion(f"{name} does not run: {error}") from None
            if not question.empty_ok and (gap := self._data.lacks(sql)) and _found_nothing(expected):
                raise InvalidQuestion(f"{name} finds nothing, as {gap}.")
            if reason := self._why_invalid(question, expected, query):
                raise InvalidQuestion(f"{name}: {reason}")
            alternatives.append(expected)
        terms = self._questions.terms_of(question, self._pairs(query) if alternatives else ())
        return Reference(alternatives, terms, renew=partial(self._of_turn, question))

    def _why_invalid(self, question: Question, expected: Expected, query: RunQuery) -> str | None:
        if question.ordered is True and not expected.order:
            return "It has no ORDER BY, which `ordered: true` needs."
        reason = invalid_reason(
            expected,
            dialect=self._dialect,
            empty_ok=question.empty_ok,
            count_rows=lambda sql: Result.of(query(sql)).rows,
        )
        return reason or inner_tie(expected, lambda sql: Result.of(query(sql)), self._schema, self._measures)

    def _pairs(self, query: RunQuery) -> list[tuple[object, object]]:
        with self._equivalents_lock:
            if self._equivalents is None:
                pairs: list[tuple[object, object]] = []
                for sql in self._equivalents_sql:
                    try:
                        table = as_arrow(query(sql))
                    except QueryError as error:
                        raise InvalidQuestion(
                            f"the set's `equivalents` query does not run: {error}"
                        ) from None
                    if table.num_columns != 2:
                        raise InvalidQuestion("the set's `equivalents` query must give two columns")
                    pairs.extend(zip(*(column.to_pylist() for column in table.columns), strict=True))
                self._equivalents = pairs
            return self._equivalents

    def _cached(self, query: RunQuery, sql: str) -> Fetched:
        file = self._cache / f"{digest(sql)}.arrow"
        try:
            return pa.ipc.open_file(file.read_bytes()).read_all()
        except (FileNotFoundError, pa.ArrowInvalid):
            fetched = query(sql)
        if not (self._data.database.may_have_changed() or reads_clock(sql)):
            table = as_arrow(fetched)
            with replacing(file) as scratch, pa.ipc.new_file(str(scratch), table.schema) as writer:
                writer.write_table(table)
        return fetched


@cache
def _versions() -> tuple[str, ...]:
    return tuple(map(version, ("medpartd", "duckdb", "sqlglot")))


def _found_nothing(expected: Expected) -> bool:
    """No rows, or a measure that is 0 or NULL throughout, which any query that finds nothing would match."""
    columns = enumerate(expected.result.columns)
    measures = (column.values for at, column in columns if at not in expected.keys or None in column.values)
    return not expected.result.rows or not all(map(any, measures))
