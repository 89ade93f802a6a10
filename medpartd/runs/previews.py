"""The part of a result that a record keeps."""

from collections.abc import Sequence

from pydantic import JsonValue

from medpartd.assistants.tools import clipped
from medpartd.databases.cells import json_cell
from medpartd.databases.rows import Fetched
from medpartd.judge.results import Result
from medpartd.judge.verdict import Mark
from medpartd.runs.models import Preview

ROWS_OF_A_PASS = 20
CELLS_OF_A_FAILURE = 3000  # enough for diagnosis to add a breakdown up


def preview(fetched: Result | Fetched, marks: Sequence[Mark] = (), *, failed: bool = False) -> Preview:
    result = Result.of(fetched)
    first = max(ROWS_OF_A_PASS, CELLS_OF_A_FAILURE // max(len(result.columns), 1) if failed else 0)
    return with_first_rows(result, first, marks)


def with_first_rows(result: Result, first: int, marks: Sequence[Mark] = ()) -> Preview:
    """And every later row that has a mark."""
    rows = _shown(result.between(0, first))
    later = sorted({row for row, _ in marks if row is not None and row >= first})
    return Preview(
        columns=[column.name for column in result.columns],
        row_count=result.rows,
        rows=rows + [_shown(result.between(at, at + 1))[0] for at in later],
        row_numbers=[*range(len(rows)), *later],
        marks=list(marks),
    )


def _shown(result: Result) -> list[list[JsonValue]]:
    """Read from Arrow where it can be, as `values` drops the names of a struct's fields."""
    columns = (each.values if each.arrow is None else each.arrow.to_pylist() for each in result.columns)
    return [[clipped(json_cell(cell)) for cell in row] for row in zip(*columns, strict=True)]
