"""Runs an answer beside the expected query on generated rows, and finds the few rows on which they part."""

from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cache, partial
from typing import Literal

import pyarrow as pa

from medpartd.audit.data import AnswerKey
from medpartd.audit.generated.generator import Generator
from medpartd.audit.generated.reading import Reading
from medpartd.audit.generated.real_rows import Row, RunQuery, Tables
from medpartd.audit.generated.stand_ins import Redirected, stand_in
from medpartd.audit.lucky_passes import Counterexample
from medpartd.databases.cells import json_cell
from medpartd.judge.compare import has_same_rows
from medpartd.judge.expected import Expected
from medpartd.judge.inner_ties import inner_tie
from medpartd.judge.results import Result
from medpartd.judge.verdict import NotJudged
from medpartd.runs.models import Preview
from medpartd.runs.previews import preview
from medpartd.sql.clock import reads_clock
from medpartd.sql.errors import QueryError

_DATABASES = 5
_DATABASES_IF_SPLIT = 12
_MOST_MADE = 24  # some decide nothing
_MOST_TRIES_TO_SHRINK = 80

Outcome = Literal["agree", "part", "undecided"]


@dataclass
class Tally:
    agreeing: int = 0
    parting: list[Tables] = field(default_factory=list)

    @property
    def decided(self) -> int:
        return self.agreeing + len(self.parting)

    @property
    def is_settled(self) -> bool:
        """Three of five that agree settle it. A split needs more, or chance would decide."""
        if not self.parting:
            return 2 * self.agreeing > _DATABASES
        return self.decided >= (_DATABASES_IF_SPLIT if self.agreeing else _DATABASES)

    @property
    def is_luck(self) -> bool:
        return len(self.parting) >= max(self.agreeing, 2)


class Trial:
    """Raises QueryError if the real rows cannot be read."""

    def __init__(self, key: AnswerKey, answer: str) -> None:
        self._key, self._answer, self._data = key, answer, key.data
        self._queries = [each.sql for each in key.alternatives]
        reading = Reading.of(self._queries, [answer], key.data.schema, key.data.dialect)
        today = datetime.now(UTC).date() if any(map(reads_clock, [*self._queries, answer])) else None
        self._generator = Generator(reading, key.data.real_rows, key.data.dialect, today)
        self._redirected = cache(partial(Redirected, schema=key.data.schema, dialect=key.data.dialect))

    def tally(self) -> Tally:
        tally = Tally()
        for seed in range(_MOST_MADE):
            tables = self._generator.tables(seed)
            outcome = self._outcome(tables)
            tally.agreeing += outcome == "agree"
            tally.parting += [tables] * (outcome == "part")
            if tally.is_settled or (seed == _DATABASES_IF_SPLIT and not tally.decided):
                break
        return tally

    def counterexample(self, tables: Tables) -> tuple[Counterexample, str]:
        """The fewest rows that are found to show it, and the judge's reason on them."""
        tables = self._shrunk(tables)
        run = self._runner(tables)
        verdict = self._key_on(run).judge(run(self._answer))
        shown = {table: self._preview(table, tables[table]) for table in self._generator.columns}
        expected, actual = preview(run(self._queries[0])), preview(run(self._answer))
        return Counterexample(tables=shown, expected=expected, actual=actual), verdict.reason

    def _outcome(self, tables: Tables) -> Outcome:
        run = self._runner(tables)
        try:
            ours, theirs = _rows(run(self._queries[0])), _rows(run(self._answer))
            if not any(map(any, ours)) and not any(map(any, theirs)):
                return "undecided"  # any two queries agree on finding nothing
            if ours == theirs or self._passes(run) or self._passes(lambda sql: _without_repeats(run(sql))):
                return "agree"
            return "undecided" if self._a_tie_decides(run) or self._storage_decides(tables, run) else "part"
        except (QueryError, NotJudged):  # such as a division by zero that the real data does not have
            return "undecided"

    def _runner(self, tables: Tables) -> RunQuery:
        stand_ins = {
            table: stand_in(self._data.real_rows(table), names, tables[table], self._data.dialect)
            for table, names in self._generator.columns.items()
        }
        return cache(lambda sql: self._data.query(self._redirected(sql).on(stand_ins)))

    def _key_on(self, run: RunQuery) -> AnswerKey:
        return replace(self._key, alternatives=[self._data.expected(sql, run) for sql in self._queries])

    def _passes(self, run: RunQuery) -> bool:
        return bool(self._key_on(run).pass_of(run(self._answer)))

    def _a_tie_decides(self, run: RunQuery) -> bool:
        def has_tie(result: Expected) -> bool:
            at_the_cut = result.contenders and result.contenders.ties
            return bool(
                at_the_cut or inner_tie(result, lambda sql: Result.of(run(sql)), self._data.schema, ())
            )

        return any(has_tie(self._data.expected(sql, run)) for sql in (*self._queries, self._answer))

    def _storage_decides(self, tables: Tables, run: RunQuery) -> bool:
        """Whether it matters in which order the rows are stored, as for a LIMIT with no ORDER BY."""
        backwards = self._runner({table: rows[::-1] for table, rows in tables.items()})
        expected = self._data.expected(self._queries[0], run)
        return not has_same_rows(expected, backwards(expected.sql)) or self._passes(backwards)

    def _shrunk(self, tables: Tables) -> Tables:
        """Takes rows away, many at a time and then fewer, for as long as the queries still part."""
        tries = 0
        for step in (8, 4, 2, 1):
            for table in self._generator.columns:
                at = 0
                while at < len(rows := tables[table]) and tries < _MOST_TRIES_TO_SHRINK:
                    fewer = self._generator.links.without_orphans(
                        tables | {table: rows[:at] + rows[at + step :]}
                    )
                    if all(fewer[each] for each in self._generator.columns):
                        tries += 1
                        if self._outcome(fewer) == "part":
                            tables = fewer
                            continue
                    at += step
        return tables

    def _preview(self, table: str, rows: list[Row]) -> Preview:
        used = self._generator.columns[table]
        names = [each.name for each in self._data.real_rows(table).table.columns if each.name.lower() in used]
        cells = [[json_cell(row[name.lower()]) for name in names] for row in rows]
        return Preview(columns=names, row_count=len(rows), rows=cells, row_numbers=list(range(len(rows))))


def _rows(table: pa.Table) -> list[tuple[object, ...]]:
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))


def _without_repeats(table: pa.Table) -> pa.Table:
    first: dict[str, int] = {}
    for at, row in enumerate(_rows(table)):
        first.setdefault(repr(row), at)
    return table if len(first) == table.num_rows else table.take(list(first.values()))
