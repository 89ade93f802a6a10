"""Assertions about the rows that an answer returned."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

import numpy as np

from medpartd.judge.assertions.kinds import (
    AnswerUnderTest,
    Area,
    AssertionVerdict,
    Contains,
    NotEmpty,
    RowCount,
    Scalar,
    Sum,
)
from medpartd.judge.keys import KeyColumn
from medpartd.judge.margins import Margin
from medpartd.judge.results import ABSENT, LARGEST, Result, ResultColumn
from medpartd.judge.values import FLOAT_NOISE, as_number, show, without_noise
from medpartd.judge.verdict import NotJudged
from medpartd.phrases import counted
from medpartd.sql.errors import GuardRejection, QueryError, Untranslatable


def check_result(
    assertion: NotEmpty | RowCount | Sum | Scalar | Contains | Area, answer: AnswerUnderTest
) -> AssertionVerdict:
    if answer.table is None:
        return AssertionVerdict(
            False,
            "There is no result: " + ("the SQL did not run." if answer.sql else "the answer has no SQL."),
        )
    result = Result.of(answer.table)
    rows = f"The result has {counted(result.rows, 'row')}"
    match assertion:
        case NotEmpty():
            only_nulls = result.rows > 0 and all(column.is_null for column in result.columns)
            return AssertionVerdict(
                result.rows > 0 and not only_nulls, rows + (", with only NULLs." if only_nulls else ".")
            )
        case RowCount(value=value, min=least, max=most):
            within = (least or 0) <= result.rows and (most is None or result.rows <= most)
            return AssertionVerdict(within and value in (None, result.rows), f"{rows}.")
        case Scalar():
            return _scalar(assertion, answer)
        case _ if result.rows == 0:
            return AssertionVerdict(False, f"{rows}.")
        case Sum():
            return _sum(assertion, result)
        case Contains():
            return _contains(assertion, result)
        case Area():
            return _area(assertion, result)


def _columns(result: Result, name: str | None) -> Sequence[ResultColumn]:
    """The column of that name. An answer names its columns freely, so without one, any may be meant."""
    return [
        column for column in result.columns if name and column.name.lower() == name.lower()
    ] or result.columns


def _is_near(measured: float, value: float, tolerance: float) -> bool:
    low, high = Margin(max(tolerance, FLOAT_NOISE)).around(np.array([value]))
    return bool(low[0] <= measured <= high[0])


def _against(measured: float, value: float, unit: str = "") -> str:
    gap = f" ({(measured - value) / abs(value):+.2%})" if value and measured != value else ""
    return f"{without_noise(measured):,.15g}{unit}, against {value:,.15g}{unit}{gap}"


def _nearest(
    columns: Sequence[ResultColumn], measure: Callable[[ResultColumn], float | None], value: float
) -> tuple[ResultColumn, float] | None:
    measured = [(column, amount) for column in columns if (amount := measure(column)) is not None]
    return min(measured, key=lambda pair: abs(pair[1] - value), default=None)


def _total(column: ResultColumn) -> float | None:
    numbers = column.numbers[column.numbers != np.inf]
    if not len(numbers) or not (np.abs(numbers) < LARGEST / len(numbers)).all():
        return None
    return math.fsum(numbers)


def _sum(assertion: Sum, result: Result) -> AssertionVerdict:
    columns = _columns(result, assertion.column)
    if (nearest := _nearest(columns, _total, assertion.value)) is None:
        return AssertionVerdict(False, f"There are no numbers to add up in {_names(columns)}.")
    column, total = nearest
    told = f"Over {counted(result.rows, 'row')}, column {show(column.name)} "
    told += f"sums to {_against(total, assertion.value)}."
    if assertion.column and column.name.lower() != assertion.column.lower():
        told += f" It is the nearest, since no column is named {show(assertion.column)}."
    return AssertionVerdict(_is_near(total, assertion.value, assertion.tolerance), told)


def _scalar(assertion: Scalar, answer: AnswerUnderTest) -> AssertionVerdict:
    import sqlglot

    try:
        sqlglot.parse(assertion.sql, "bigquery")
        result = Result.of(answer.query_answer(assertion.sql))
    except (sqlglot.errors.SqlglotError, GuardRejection, Untranslatable) as error:
        raise NotJudged(f"The assertion's own query cannot run: {str(error).splitlines()[0]}") from error
    except QueryError as error:
        return AssertionVerdict(False, f"The query does not run on the answer's columns: {error}")
    if len(result.columns) != 1 or result.rows > 1:
        shape = f"{counted(result.rows, 'row')} of {counted(len(result.columns), 'column')}"
        if len(result.columns) != 1:
            raise NotJudged(f"The assertion's query must give one value, but gives {shape}.")
        return AssertionVerdict(False, f"The query gives {shape}, not one value.")
    cell = result.columns[0].cell(0) if result.rows else None
    if (measured := as_number(cell)) is None:
        return AssertionVerdict(
            False, f"The query gives {show(cell) if result.rows else 'no row'}, not a number."
        )
    passed = _is_near(measured, assertion.value, assertion.tolerance)
    return AssertionVerdict(passed, f"The query gives {_against(measured, assertion.value)}.")


def _contains(assertion: Contains, result: Result) -> AssertionVerdict:
    columns = _columns(result, assertion.column)
    # A question file gives every value as text, booleans included.
    truths = [{"true": True, "false": False}.get(str(value).lower(), value) for value in assertion.values]
    found = np.zeros(len(truths), np.bool_)
    for column in columns:
        is_flag = column.arrow is not None and column.arrow.type == "bool"
        found |= (
            KeyColumn(column, {}).find(ResultColumn("", truths if is_flag else assertion.values)) != ABSENT
        )
    missing = [show(value) for value, present in zip(assertion.values, found, strict=True) if not present]
    where = f"{counted(result.rows, 'row')} of {_names(columns)}"
    if missing:
        return AssertionVerdict(
            False, f"Found {found.sum()} of {len(found)} in {where}. Missing: {', '.join(missing)}."
        )
    return AssertionVerdict(True, f"Found {', '.join(map(show, assertion.values))} in {where}.")


def _area(assertion: Area, result: Result) -> AssertionVerdict:
    try:
        from medpartd.judge.assertions.geometry import BadGeometry, square_kilometres
    except ModuleNotFoundError as error:
        raise NotJudged("An area assertion needs the geo extra: pip install shapely pyproj.") from error

    columns, faults = _columns(result, assertion.column), []

    def measure(column: ResultColumn) -> float | None:
        try:
            return square_kilometres(column.values)
        except BadGeometry as fault:
            faults.append(f"Column {show(column.name)} {fault}.")
            return None

    if (nearest := _nearest(columns, measure, assertion.km2)) is None:
        return AssertionVerdict(
            False, " ".join(faults) or f"There is no geometry (WKT, WKB or GeoJSON) in {_names(columns)}."
        )
    column, area = nearest
    told = _against(float(f"{area:.6g}"), assertion.km2, " km²")
    return AssertionVerdict(
        _is_near(area, assertion.km2, assertion.tolerance),
        f"Over {counted(result.rows, 'row')}, column {show(column.name)} covers {told}.",
    )


def _names(columns: Sequence[ResultColumn]) -> str:
    return ", ".join(show(column.name) for column in columns[:8]) + ", …" * (len(columns) > 8)
