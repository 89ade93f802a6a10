"""The same fact in another form: what else may stand for an expected column, or for a list."""

from __future__ import annotations

import re
from collections.abc import Hashable, Iterator
from datetime import MAXYEAR, date, datetime, time, timedelta
from typing import Any

import numpy as np

from medpartd.judge.expected import Expected
from medpartd.judge.groups import RowGroups
from medpartd.judge.keys import KeyColumn
from medpartd.judge.restated import Restated
from medpartd.judge.results import FEW_ROWS, Indices, Result, ResultColumn
from medpartd.judge.values import Synonyms, canonical, spelled

_EARLIEST_ZONE = timedelta(hours=14)
_MONTH_START = re.compile(r"\d{4}-(0[1-9]|1[0-2])(-01([ T]00:00:00.{0,6})?)?")
_TRUTH_WORDS: Synonyms = {"yes": 1, "true": 1, "no": 0, "false": 0}
_MONTHS = "january february march april may june july august september october november december"
_TWO_DIGITS: Synonyms = {text: number for number in range(60) for text in (str(number), f"{number:02}")}
MONTH_NUMBERS: Synonyms = {
    **_TWO_DIGITS,
    **{word: at + 1 for at, name in enumerate(_MONTHS.split()) for word in (name, name[:3])},
}
_NULL_LABELS = {
    spelling
    for word in ("unknown", "none", "null", "n/a", "missing", "unspecified", "not set", "unassigned")
    for spelling in (word, f"({word})")
}


def other_scale(expected: Expected, at: int, column: ResultColumn) -> float:
    """100 for a share, 0.01 for a percentage, and 1 for any other measure."""
    forms = expected.forms_at(at)
    if "quotient" not in forms:
        return 1
    if "hundredfold" in forms:
        return 0.01 if column.largest <= 100 else 1
    return 100 if column.largest <= 1 else 1


def scale_form(scale: float) -> str:
    return "a percentage for a share" if scale > 1 else "a share for a percentage"


def other_spellings(
    expected: Expected, at: int, column: ResultColumn, answer: Result
) -> tuple[Synonyms, str]:
    """The values that may stand for a key's own, and what a reason calls that form."""
    forms = expected.forms_at(at)
    if "month" in forms or "year" in forms or holds_months(column):
        unit = "year" if "year" in forms and "month" not in forms else "month"
        spellings = _local_days(*answer.columns)
        for cell in set(column.canonical):
            spellings |= _spellings_of_period(cell, unit)
        return spellings, f"a {unit} written another way"
    if "month number" in forms:
        return MONTH_NUMBERS, "a month written another way"
    if "two digits" in forms:
        return _TWO_DIGITS, "a part of a date written another way"
    if not column.is_numeric or "condition" in forms:
        own = _first_value(column)
        if isinstance(spelled(own) if isinstance(own, str) else own, datetime):
            return _local_days(column, *answer.columns), "a day as its midnight in the database's time zone"
        if isinstance(own, bool) or ("condition" in forms and own in (0, 1)):
            if any(_first_value(other) in _TRUTH_WORDS for other in answer.columns):
                return _TRUTH_WORDS, "words for a boolean"
        elif own in _TRUTH_WORDS and any(isinstance(_first_value(other), bool) for other in answer.columns):
            return _TRUTH_WORDS, "a boolean for words"
    if expected.sql and 1 < len(column) <= FEW_ROWS and None in column.canonical:
        return dict.fromkeys(_NULL_LABELS.difference(column.canonical)), "a label for NULL"
    return {}, ""


def _first_value(column: ResultColumn) -> Hashable:
    return next((cell for cell in map(canonical, _cells(column)) if cell is not None), None)


def _cells(column: ResultColumn) -> Iterator[Any]:
    """Without NULLs. The first comes before the rest are converted, as it often settles the matter."""
    return (cell for part in (column.between(0, 1), column) for cell in part.values if cell is not None)


def holds_months(column: ResultColumn) -> bool:
    """For a stored column, whose SQL cannot show it. One date alone may be a month's first by chance."""
    starts = (isinstance(cell, date | str) and _MONTH_START.fullmatch(str(cell)) for cell in _cells(column))
    return all(starts) and len(set(_cells(column))) > 1


def _local_days(*columns: ResultColumn) -> dict[Hashable, Hashable]:
    """Each cell's day, in the columns that hold only midnights of a zone other than UTC."""
    return {
        canonical(cell): cell.replace(tzinfo=None)
        for column in columns
        if all(
            isinstance(cell, datetime) and cell.tzinfo and cell.time() == time() for cell in _cells(column)
        )
        for cell in _cells(column)
        if cell.utcoffset()
    }


def start_of_period(cell: Hashable, unit: str) -> datetime | None:
    """The first moment of the month or year that the cell stands for."""
    text = str(int(cell)) if isinstance(cell, int | float) and 0 < cell < 10_000 else cell
    start = spelled(f"{text}-01-01"[:10] if len(text) < 10 else text) if isinstance(text, str) else cell
    if not isinstance(start, datetime) or start.year == MAXYEAR:
        return None
    local = start + _EARLIEST_ZONE  # a cut made in another time zone lies some hours off in UTC
    if local.day > 2 or (unit == "year" and local.month > 1):
        return None
    return datetime.combine(local.replace(day=1), time())


def _spellings_of_period(cell: Hashable, unit: str) -> dict[Hashable, Hashable]:
    """Each way to write the month or year, mapped to its first moment."""
    if not (start := start_of_period(cell, unit)):
        return {}
    short = [f"{start:%Y-%m}"] if unit == "month" else [start.year, str(start.year)]
    return dict.fromkeys([cell, *short], start)


def without_repeats(pair: Restated) -> Restated | None:
    """Each row of a list once, for an answer that is shorter and repeats no row. None if that cannot help.

    An answer with other repeats was made from other rows, though they may hold the same values.
    """
    expected, result, answer = pair.expected, pair.expected.result, pair.answer
    if len(expected.keys) < len(result.columns) or expected.summed_keys or not 0 < answer.rows < result.rows:
        return None
    rows = first_copies(result)
    if len(rows) == result.rows or len(first_copies(answer)) < answer.rows:
        return None
    return pair.as_form(
        "a list without its repeats",
        expected=expected.with_rows(rows),
        in_place=False,
        allows_extra_rows=not expected.ranked,  # rows that fill a ranking up again are beyond its cut
    )


def first_copies(result: Result) -> Indices:
    """The rows that repeat no earlier one."""
    groups = RowGroups.whole(result.rows, 0)
    for column in result.columns:
        key = KeyColumn(column, {})
        groups = groups.split(key.labels, groups.actual, key.count)
    return np.sort(np.unique(groups.expected, return_index=True)[1])
