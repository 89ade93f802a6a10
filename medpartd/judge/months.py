"""A month that one result gives as a date, and the other as a number, perhaps beside its year."""

from collections.abc import Collection, Hashable
from datetime import datetime

from medpartd.judge.forms import MONTH_NUMBERS, holds_months, start_of_period
from medpartd.judge.restated import Restated, with_cells
from medpartd.judge.results import Result, ResultColumn
from medpartd.judge.values import as_number

_FORM = "a month written another way"


def with_months_alike(pair: Restated) -> Restated | None:
    """The answer, with its month joined or taken apart as the expected one is."""
    ours = [_kind(pair.expected.result.columns[at], pair.expected.forms_at(at)) for at in pair.expected.keys]
    if not {"month", "month number"}.intersection(ours) or not (lineages := pair.answer_lineages()):
        return None
    answer = pair.answer
    theirs = {_kind(column, lineages[at].forms): at for at, column in enumerate(answer.columns)}
    if "month" in ours and "month" not in theirs and {"year", "month number"} <= theirs.keys():
        years, months = (answer.columns[theirs[part]].canonical for part in ("year", "month number"))
        joined = with_cells(answer, {theirs["month number"]: list(map(_joined, years, months))})
        rest = tuple(column for at, column in enumerate(joined.columns) if at != theirs["year"])
        return pair.as_form(_FORM, answer=Result(rest, answer.rows), in_place=False)
    if "month number" in ours and "month" in theirs and "month number" not in theirs:
        cells = answer.columns[theirs["month"]].canonical
        starts = [start_of_period(cell, "month") for cell in cells]
        parts = [
            [getattr(start, part) if start else cell for start, cell in zip(starts, cells, strict=True)]
            for part in ("month", "year")
        ]
        columns = with_cells(answer, {theirs["month"]: parts[0]}).columns
        if "year" in ours or len(set(parts[1])) > 1:
            columns += (ResultColumn("", parts[1]),)
        return pair.as_form(_FORM, answer=Result(columns, answer.rows), in_place=False)
    return None


def _kind(column: ResultColumn, forms: Collection[str]) -> str:
    """By its SQL or, for a stored column, by its cells or its name."""
    if kind := next((each for each in ("month", "month number", "year") if each in forms), None):
        return kind
    if holds_months(column):
        return "month"
    return {"year": "year", "month": "month number"}.get(column.name.lower(), "")


def _joined(year: Hashable, month: Hashable) -> Hashable:
    if year is None and month is None:
        return None
    parts = year.year if isinstance(year, datetime) else year, MONTH_NUMBERS.get(month, month)
    years, months = map(as_number, parts)
    return parts if years is None or months is None else f"{years:g}-{months:02g}"
