"""Result cells as people read them."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple, TypeGuard

from medpartd.judge.values import without_noise
from medpartd.judge.verdict import MAX_MARKS
from medpartd.phrases import listed
from medpartd.runs.models import Preview

FIRST_ROWS = 20
_NUMBERS = (int, float)  # compared exactly, since a bool is an int too
_GROUPED_FROM = 10_000  # so that a column of years has no separators


class Cell(NamedTuple):
    text: str
    number: bool = False
    null: bool = False
    differs: bool = False


class Row(NamedTuple):
    number: int  # from 1, in the whole result
    cells: list[Cell]
    follows_gap: bool
    unmatched: bool  # the other result has no such row


def is_number(value: object) -> TypeGuard[float]:
    return type(value) in _NUMBERS


def cell_text(value: Any, *, grouped: bool = True, precise: bool = False) -> str:
    if value is None:
        return "NULL"
    if isinstance(value, str):
        return value
    if not is_number(value):
        return json.dumps(value, ensure_ascii=False)
    comma = "," if grouped else ""
    if isinstance(value, int):
        return f"{value:{comma}}"
    value = without_noise(value)
    if (precise and value != round(value, 2)) or not 1000 <= abs(value) < 1e15:
        return f"{value:{comma}.{15 if precise else 6}g}"
    return f"{value:{comma}.2f}".removesuffix(".00")


def needs_grouping(column: Sequence[Any]) -> bool:
    return any(abs(value) >= _GROUPED_FROM for value in column if type(value) in _NUMBERS)


def header(preview: Preview) -> list[Cell]:
    return [
        Cell(
            name, any(type(row[at]) in _NUMBERS for row in preview.rows), differs=(None, at) in preview.marks
        )
        for at, name in enumerate(preview.columns)
    ]


def shown_rows(preview: Preview, first: int = FIRST_ROWS) -> list[Row]:
    """The first rows, and every later one that holds a difference."""
    marks = set(preview.marks)
    marked_rows = {row for row, _ in marks}
    grouped = [needs_grouping(column) for column in zip(*preview.rows, strict=True)]
    rows: list[Row] = []
    for position, values in zip(preview.row_numbers, preview.rows, strict=True):
        if position >= first and position not in marked_rows:
            continue
        cells = []
        for at, value in enumerate(values):
            alone = (position, at) in marks
            text = cell_text(value, grouped=grouped[at], precise=alone)
            differs = alone or (position, None) in marks or (None, at) in marks
            cells.append(Cell(text, is_number(value), value is None, differs))
        follows_gap = position != (rows[-1].number if rows else 0)
        rows.append(Row(position + 1, cells, follows_gap, (position, None) in marks))
    return rows


def differences(preview: Preview, unmatched: str) -> str:
    """Where the marks are, in words. `unmatched` is what a row is called that the other result lacks."""
    cells = [(row, column) for row, column in preview.marks if row is not None and column is not None]
    rows = sorted({row for row, column in preview.marks if row is not None and column is None})
    columns = [preview.columns[at] for row, at in preview.marks if row is None and at is not None]
    parts = []
    if cells and preview.row_count * len(preview.columns) > 1:
        names = list(dict.fromkeys(preview.columns[column] for _, column in cells))
        parts.append(f"differs in {_rows(sorted({row for row, _ in cells}))}, under {listed(names, 4)}")
    if columns:
        parts.append(f"see {'column' if len(columns) == 1 else 'columns'} {listed(columns, 4)}")
    if rows:
        parts.append(f"{_rows(rows)} {'is' if len(rows) == 1 else 'are'} {unmatched}")
    if len(preview.marks) >= MAX_MARKS:
        parts.append(f"only the first {MAX_MARKS} differences are marked")
    return "; ".join(parts)


def _rows(positions: list[int]) -> str:
    return f"{'row' if len(positions) == 1 else 'rows'} {listed([str(each + 1) for each in positions], 6)}"
