"""A query's result as it was fetched: a driver's rows, or an Arrow table."""

from __future__ import annotations

import datetime
import json
from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal
from types import NoneType
from typing import TYPE_CHECKING, Any, NamedTuple, Union

if TYPE_CHECKING:
    import pyarrow as pa

_FEW_ROWS = 2_000
_PLAIN = {str, int, float, bool, bytes, Decimal, datetime.date, datetime.datetime, datetime.timedelta}
_DECIMAL_DIGITS = 38  # Arrow holds twice as many, so any mix of such numbers fits one column
_DURATION_DAYS = 10**8  # about the most that Arrow holds


class Rows(NamedTuple):
    names: list[str]
    cells: list[Sequence[Any]]

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.cells), len(self.names)

    @property
    def columns(self) -> list[Sequence[Any]]:
        return list(zip(*self.cells, strict=True)) if self.cells else [()] * len(self.names)


Fetched = Union[Rows, "pa.Table"]


def compact(fetched: Fetched) -> Fetched:
    """Arrow, but for a few rows that it would hold unchanged: converting those loads pandas for nothing."""
    is_few = isinstance(fetched, Rows) and len(fetched.cells) <= _FEW_ROWS
    return fetched if is_few and all(map(_is_plain, fetched.columns)) else as_arrow(fetched)


def as_arrow(fetched: Fetched) -> pa.Table:
    import pyarrow as pa

    if not isinstance(fetched, Rows):
        return fetched
    return pa.Table.from_arrays(list(map(_array, fetched.columns)), names=fetched.names)


def _types_of(cells: Sequence[Any]) -> set[type]:
    return set(map(type, cells)) - {NoneType}


def _is_plain(cells: Sequence[Any]) -> bool:
    types = _types_of(cells)
    filled = (cell for cell in cells if cell is not None)
    if types == {Decimal}:
        return all(cell.is_finite() and len(f"{cell:f}") <= _DECIMAL_DIGITS for cell in filled)
    if types == {datetime.timedelta}:
        return all(abs(cell.days) < _DURATION_DAYS for cell in filled)
    return len(types) <= 1 and types <= _PLAIN


def _array(cells: Sequence[Any]) -> pa.Array:
    """A column of one Arrow type. What has none, such as SQLite's mix of numbers and text, becomes text."""
    import pyarrow as pa

    types = _types_of(cells)
    if types == {datetime.time} and not any(cell and cell.tzinfo for cell in cells):
        return pa.array(cells)
    if len(types) <= 1 and types <= _PLAIN | {list}:
        with suppress(pa.ArrowException, OverflowError, TypeError, ValueError):
            return pa.array(cells)
    if types == {int}:  # past 64 bits
        return _array([None if cell is None else Decimal(cell) for cell in cells])
    if types <= {int, float, Decimal}:  # also NaN, and more digits than Arrow's decimals hold
        return pa.array([None if cell is None else float(cell) for cell in cells], pa.float64())
    return pa.array([_text(cell) for cell in cells], pa.string())


def _text(cell: Any) -> str | None:
    if isinstance(cell, dict | list | tuple):
        return json.dumps(cell, ensure_ascii=False, sort_keys=True, default=str)
    if isinstance(cell, bytes | memoryview):
        return bytes(cell).decode(errors="backslashreplace")
    return None if cell is None else str(cell)
