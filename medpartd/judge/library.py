"""The judge for anyone's tests: on two tables, or on two queries and a connection."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pyarrow as pa

from medpartd.errors import MedpartdError
from medpartd.judge.compare import judge
from medpartd.judge.expected import Expected, read_expected
from medpartd.judge.order import RowOrder
from medpartd.judge.results import FEW_ROWS, Result, ResultColumn
from medpartd.judge.terms import Ordered, Terms
from medpartd.judge.verdict import NotJudged, Verdict
from medpartd.sql.errors import QueryError, Untranslatable

Equivalents = Mapping[Any, Any] | Iterable[tuple[object, object]]


def compare_results(
    expected: Any,
    actual: Any,
    *,
    keys: Collection[str | int] = (),
    ranked: bool = False,
    ordered: bool = False,
    tolerance: float = 0,
    extra_rows: str = "auto",
    equivalents: Equivalents = (),
) -> Verdict:
    """Judge the table `actual` against the table `expected`. Each is from pandas or Arrow.

    `keys` names the numeric columns of `expected` that identify a row, such as years and ids: these must be
    equal, while other numbers may be rounded or differ by `tolerance`. `ranked` says that `expected` is a top
    N, whose rows must be the first of `actual`. `ordered` fails an answer whose rows are in another order.
    `equivalents` are pairs of values that mean the same.
    """
    terms = Terms(
        tolerance=tolerance, extra_rows=extra_rows, ordered=ordered, equivalents=_pairs(equivalents)
    )
    result = _result_of(expected, "expected")
    named = {at for key in _several(keys) for at in _positions(key, result)}
    all_keys = tuple(at for at, column in enumerate(result.columns) if at in named or not column.is_numeric)
    measures = [at for at in range(len(result.columns)) if at not in all_keys]
    order = RowOrder.of_table(result, measures) if ranked or ordered is True else None
    return judge([Expected("", result, all_keys, ranked, order=order)], _result_of(actual, "actual"), terms)


def judge_sql(
    expected_sql: str,
    actual_sql: str,
    connection: Any,
    *,
    dialect: str,
    question: str = "",
    ordered: Ordered = "auto",
    timeout: float | None = 60,
    measures: Collection[str] = (),
    accept_sql: str | Sequence[str] = (),
    tolerance: float = 0,
    extra_rows: str = "auto",
    equivalents: Equivalents = (),
    schema: Mapping[str, Mapping[str, str]] | None = None,
) -> Verdict:
    """Run both queries on a DB-API connection, and judge the result of `actual_sql`.

    `dialect` is sqlglot's name for the connection's SQL. The words of `question` say whether an order was
    asked for, unless `ordered` does. `timeout` is in seconds, for each query. `measures` names the integer
    columns that are quantities. An answer that does not run in time, or is not one read-only query, fails.
    An expected query that does not run raises MedpartdError.
    """
    from medpartd.judge.connection import ReadOnlyConnection
    from medpartd.judge.inner_ties import inner_tie
    from medpartd.judge.stability import why_unstable
    from medpartd.sql.parsing import parse

    terms = Terms(
        question or "", tolerance, extra_rows=extra_rows, ordered=ordered, equivalents=_pairs(equivalents)
    )
    if timeout is not None and not (isinstance(timeout, int | float) and timeout > 0):
        raise MedpartdError(f"timeout is a number of seconds above 0, or None, not {timeout!r}.")
    database, quantities = ReadOnlyConnection(connection, dialect, timeout), _several(measures)
    alternatives: list[Expected] = []
    schemas = []
    for sql in [expected_sql, *_several(accept_sql)]:
        try:
            database.require_query(sql)
            schemas.append(database.schema_for(parse(sql, dialect)) if schema is None else schema)
            expected = read_expected(sql, database.run, dialect, schemas[-1], quantities)
        except QueryError as error:
            raise MedpartdError(f"{_named(len(alternatives))} did not run: {error}") from error
        if ordered is True and not expected.order:
            raise MedpartdError(f"{_named(len(alternatives))} has no ORDER BY, which ordered=True needs.")
        alternatives.append(expected)
    try:
        actual = database.run(actual_sql)
    except Untranslatable as error:
        raise NotJudged(f"Not judged: {error}") from error
    except QueryError as error:
        return Verdict(False, False, f"The answer did not run: {error}")
    verdict = judge(alternatives, actual, terms, actual_sql)
    # Where chance decides the expected result, a pass has matched one outcome. A failure may match another.
    for number, expected in enumerate(() if verdict else alternatives):
        cause = why_unstable(expected.sql, dialect, lambda sql: database.run(sql).rows)
        if cause := cause or inner_tie(expected, database.run, schemas[number], quantities):
            raise NotJudged(f"Not judged: {_named(number).lower()} is invalid. {cause}")
    return verdict


def _named(alternative: int) -> str:
    return f"Accepted alternative {alternative}" if alternative else "The expected query"


def _several(items: Any) -> list[Any]:
    return [items] if isinstance(items, str) else list(items)


def _pairs(equivalents: Equivalents) -> list[tuple[object, object]]:
    return list(equivalents.items() if isinstance(equivalents, Mapping) else equivalents)


def _positions(key: str | int, result: Result) -> list[int]:
    """Every column of that name; failing that, the column at that position."""
    names = [column.name for column in result.columns]
    if named := [at for at, name in enumerate(names) if name == str(key)]:
        return named
    if isinstance(key, int) and 0 <= key < len(names):
        return [key]
    if not names:
        return []
    raise MedpartdError(
        f"The key {key!r} is not a column of the expected table, which has: {', '.join(names)}."
    )


def _result_of(table: Any, which: str) -> Result:
    if isinstance(table, pa.Table):
        return Result.of(table)
    if hasattr(table, "iloc"):
        return _from_pandas(table.to_frame() if table.ndim == 1 else table)
    if hasattr(table, "__arrow_c_stream__"):
        return Result.of(pa.table(table))
    raise MedpartdError(f"`{which}` must be a pandas or Arrow table, not {type(table).__name__}.")


def _from_pandas(frame: Any) -> Result:
    """An index holds columns, unless it is unnamed and only numbers the rows."""
    index = (frame.index.get_level_values(at) for at in range(frame.index.nlevels))
    levels = [
        ("" if level.name is None else level.name, level)
        for level in index
        if level.name is not None or (len(level) and level.inferred_type != "integer")
    ]
    return Result(tuple(_column(str(name), cells) for name, cells in [*levels, *frame.items()]), len(frame))


def _column(name: str, cells: Any) -> ResultColumn:
    import pandas as pd

    if isinstance(cells.dtype, pd.PeriodDtype):
        return ResultColumn(name, [None if cell is pd.NaT else str(cell) for cell in cells])
    plain = isinstance(cells.dtype, np.dtype) and cells.dtype.kind in "iufb"
    if plain and len(cells) <= FEW_ROWS:
        return ResultColumn(name, cells.tolist())
    with suppress(pa.ArrowException, UnicodeError):
        if plain:
            return ResultColumn(name, pa.chunked_array([pa.array(cells.values)]))
        if cells.dtype != object:
            array = pa.array(cells)
            if not isinstance(array.type, pa.BaseExtensionType):
                return ResultColumn(name, pa.chunked_array([array]) if isinstance(array, pa.Array) else array)
        # Other objects stay as they are: Arrow would turn timestamps among dates into dates.
        elif len(cells) > FEW_ROWS and any(isinstance(cell, str) for cell in cells.values[:FEW_ROWS]):
            return ResultColumn(
                name, pa.chunked_array([pa.array(cells.values, pa.large_string(), from_pandas=True)])
            )
    values = zip(cells.tolist(), pd.isna(cells.values).tolist(), strict=True)
    return ResultColumn(name, [None if absent else _unboxed(value) for value, absent in values])


def _unboxed(value: Any) -> Any:
    return value.tolist() if type(value).__module__ == "numpy" else value
