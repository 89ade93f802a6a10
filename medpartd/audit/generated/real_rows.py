"""What a table's real rows show of it. Generated rows keep all of that, or nearly every alarm is false."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date, time
from decimal import Decimal
from functools import cache, cached_property
from math import isfinite
from typing import Any

import pyarrow as pa

from medpartd.databases.protocol import Table
from medpartd.sql.names import quoted_name, quoted_table
from medpartd.sql.parsing import parse

Row = dict[str, Any]  # by column name, in lower case
Tables = dict[str, list[Row]]
RunQuery = Callable[[str], pa.Table]

ROWS_READ = 2_000
_ENOUGH_REPEATS = 10  # fewer may bear a rule out by chance
_LONGEST_TEXT = 200
_ISO_DATE = re.compile(r"\d{4}-\d\d-\d\d")


def cells(row: Row, names: Sequence[str]) -> tuple[Any, ...]:
    return tuple(map(row.__getitem__, names))


@dataclass(frozen=True)
class RealColumn:
    values: Sequence[Any]  # each once, without NULL
    filled: int  # how many rows have a value
    has_nulls: bool

    @property
    def repeats(self) -> int:
        return self.filled - len(self.values)

    @cached_property
    def example(self) -> Any:
        """A value of the usual type. SQLite lets a column of numbers hold some text."""
        kinds = [type(each) for each in self.values]
        return self.values[kinds.index(max(dict.fromkeys(kinds), key=kinds.count))] if kinds else None

    @property
    def holds_dates(self) -> bool:
        return isinstance(self.example, date) or bool(_ISO_DATE.match(str(self.example)))

    @property
    def holds_labels(self) -> bool:
        return isinstance(self.example, str) and not self.holds_dates

    @property
    def is_category(self) -> bool:
        """Whether its values repeat so often that there are probably no others."""
        is_flag = all(each in (0, 1) for each in self.values)
        return (is_flag or self.holds_labels) and self.repeats >= max(len(self.values), 2)


class RealRows:
    """The first rows of a table. What holds of the whole table holds of them, so no real rule is missed."""

    def __init__(self, table: Table, run: RunQuery, dialect: str) -> None:
        self.table, self._run, self._dialect = table, run, dialect
        self._written = {each.name.lower(): quoted_name(each.name, dialect) for each in table.columns}
        self._names = names = list(self._written)
        self.rows = self._read("", ROWS_READ)
        self.is_whole = len(self.rows) < ROWS_READ
        self.columns = {name: self._column(name) for name in names}
        # Every question on the table asks these again.
        self.distinct = cache(self._distinct)
        self.is_unique = cache(self._is_unique)
        self.fixes = cache(self._fixes)

    def select(self, names: Sequence[str]) -> str:
        listed = ", ".join(self._written[name] for name in names)
        return f"SELECT {listed} FROM {quoted_table(self.table.name, self._dialect)}"

    def beyond(self, name: str, literal: str) -> list[Row]:
        """A row with this value, from the part of the table that was not read."""
        return [] if self.is_whole else self._read(f" WHERE {self._written[name]} = {literal}", 1)

    def _distinct(self, *names: str) -> tuple[Row, ...]:
        """One row for each combination of these columns' values."""
        return tuple({cells(row, names): row for row in self.rows}.values())

    def _is_unique(self, *names: str) -> bool:
        filled = [each for row in self.rows if None not in (each := cells(row, names))]
        return len(set(filled)) == len(filled)

    def _fixes(self, name: str, other: str) -> bool:
        """Whether one column's value decides another's, as a city does its country."""
        pairs = {(row[name], row[other]) for row in self.rows if row[name] is not None}
        column, varies = self.columns[name], len({second for _, second in pairs}) > 1
        repeats_enough = column.repeats >= min(_ENOUGH_REPEATS, max(len(column.values), 2))
        return varies and len(pairs) == len(column.values) and repeats_enough

    def _read(self, where: str, limit: int) -> list[Row]:
        table = self._run(_limited(self.select(self._names) + where, limit, self._dialect))
        columns = [map(_writable, column.to_pylist()) for column in table.columns]
        return [dict(zip(self._names, row, strict=True)) for row in zip(*columns, strict=True)]

    def _column(self, name: str) -> RealColumn:
        filled = [row[name] for row in self.rows if row[name] is not None]
        return RealColumn(list(dict.fromkeys(filled)), len(filled), len(filled) < len(self.rows))


def _limited(sql: str, limit: int, dialect: str) -> str:
    return parse(f"{sql} LIMIT {limit}", dialect).sql(dialect)  # some dialects write it as TOP


def _writable(value: object) -> object:
    """NULL stands for a value that no plain literal can give, such as an array."""
    if isinstance(value, str):
        return value[:_LONGEST_TEXT].replace("\0", "")
    if isinstance(value, float | Decimal):
        return value if isfinite(value) else None
    return value if isinstance(value, int | date | time) else None
