"""A query's result, as columns held in Arrow or, where their types are mixed, in lists."""

from __future__ import annotations

import sys
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from types import NoneType
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from medpartd.databases.rows import Fetched, Rows
from medpartd.judge.values import PLAIN_NUMBER, as_number, canonical

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

# Up to here, Python is quicker than loading Arrow's kernels (and pandas, which they import).
FEW_ROWS = 2_000
ABSENT = -1  # in place of a row, a label or a group
LARGEST = sys.float_info.max
_MOST_PLACES = 8  # rounding to more than these changes a number by less than the judge ignores


class ResultColumn:
    def __init__(self, name: str, cells: pa.ChunkedArray | Sequence[Any]) -> None:
        self.name = name
        self._cells = cells
        self.arrow: pa.ChunkedArray | None = None
        if isinstance(cells, pa.ChunkedArray):
            cells = cells.cast(cells.type.value_type) if pa.types.is_dictionary(cells.type) else cells
            self.arrow = cells.cast(pa.large_string()) if cells.type == pa.string_view() else cells

    @classmethod
    def of_numbers(cls, numbers: Floats) -> ResultColumn:
        """A column that is only ever read through `numbers`."""
        column = cls("", range(len(numbers)))
        column.numbers = numbers
        return column

    def __len__(self) -> int:
        return len(self._cells)

    def between(self, start: int, stop: int) -> ResultColumn:
        return ResultColumn(self.name, self._cells[start:stop])

    def take(self, rows: Indices) -> ResultColumn:
        if self.arrow is not None and len(self) > FEW_ROWS:
            return ResultColumn(self.name, self.arrow.take(rows))
        return ResultColumn(self.name, [self.values[row] for row in rows.tolist()])

    def cell(self, row: int) -> Any:
        return self.values[row] if len(self) <= FEW_ROWS else self.between(row, row + 1).values[0]

    def same_as(self, other: ResultColumn) -> bool:
        if self.arrow is None or other.arrow is None:
            return self._types == other._types and self.canonical == other.canonical
        if self.arrow.type == other.arrow.type == pa.float64():  # Arrow's NaN equals nothing
            return bool(self.numbers[0] == other.numbers[0] and (self.numbers == other.numbers).all())
        return bool(self.arrow.equals(other.arrow))

    @cached_property
    def values(self) -> Sequence[Any]:
        if self.arrow is None:
            return self._cells
        return [value for chunk in self.arrow.chunks for value in _python_values(chunk)]

    @cached_property
    def _types(self) -> set[type]:
        return set(map(type, self.values))

    @cached_property
    def canonical(self) -> Sequence[Hashable]:
        return self.values if self._types <= {int, NoneType} else list(map(canonical, self.values))

    @cached_property
    def is_numeric(self) -> bool:
        if self.arrow is not None:
            kind = self.arrow.type
            return bool(pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind))
        types = self._types - {NoneType}
        return (
            bool(types)
            and bool not in types
            and all(issubclass(kind, int | float | Decimal) for kind in types)
        )

    @cached_property
    def is_integer(self) -> bool:
        """By type, not by value: a float that happens to be whole is still a quantity."""
        if self.arrow is not None:
            kind = self.arrow.type
            return bool(pa.types.is_integer(kind) or (pa.types.is_decimal(kind) and kind.scale == 0))
        return float not in self._types and all(
            isinstance(value, int) or (hasattr(value, "as_tuple") and value.as_tuple().exponent == 0)
            for value in self.values
            if value is not None
        )

    @property
    def is_text(self) -> bool:
        return self.arrow is not None and self.arrow.type in (pa.string(), pa.large_string())

    @property
    def is_null(self) -> bool:
        head = self.between(0, 1).canonical
        return all(value is None for value in head) and all(value is None for value in self.canonical)

    @cached_property
    def numbers(self) -> Floats:
        """Every cell as a float, so that a match is always `low <= number <= high`.

        NULL is +inf, an infinity is the largest float of its sign, and what is no number is NaN.
        """
        if self.arrow is None or len(self) <= FEW_ROWS:
            plain = self._types <= {int, float, NoneType}
            return _with_nulls_placed(np.array(self.values, np.float64)) if plain else _as_floats(self.values)
        if pa.types.is_decimal(self.arrow.type):
            floats = self.arrow.cast(pa.string()).cast(pa.float64())  # the direct cast rounds badly
        elif self.is_numeric:
            floats = self.arrow.cast(pa.float64(), safe=False)
        elif self.is_text:
            return _text_as_floats(self.arrow)
        else:
            return np.where(self.arrow.is_null().to_numpy(), np.inf, np.nan)
        return _with_nulls_placed(floats.to_numpy())

    @cached_property
    def sorted_numbers(self) -> Floats:
        return np.sort(self.numbers)

    @cached_property
    def _finite(self) -> Floats:
        finite = np.abs(self.numbers) < LARGEST
        return self.numbers if finite.all() else self.numbers[finite]

    @cached_property
    def largest(self) -> float:
        """By size, whatever its sign."""
        return float(np.abs(self._finite).max(initial=0))

    @cached_property
    def is_whole(self) -> bool:
        """By value, not by type."""
        if len(self) and float(self.numbers[0]) % 1 > 0:
            return False
        return bool((self._finite == np.rint(self._finite)).all())

    @cached_property
    def places(self) -> int | None:
        """The fewest decimal places that write all of its numbers. None if they do not look rounded."""
        if self.is_whole:
            return 0
        single = self.arrow is not None and self.arrow.type == pa.float32()
        noise = 1e-7 if single else 1e-15
        first = float(self.numbers[0])
        if abs(first - round(first, _MOST_PLACES)) > noise * abs(first):
            return None
        numbers = self._finite[self._finite != np.rint(self._finite)]
        for places in range(_MOST_PLACES + 1):
            numbers = numbers[np.abs(numbers - numbers.round(places)) > noise * np.abs(numbers)]
            if not len(numbers):
                return places
        return None


def _with_nulls_placed(numbers: Floats) -> Floats:
    return (
        numbers
        if np.isfinite(numbers).all()
        else np.where(np.isnan(numbers), np.inf, numbers.clip(-LARGEST, LARGEST))
    )


def _as_floats(values: Sequence[Any]) -> Floats:
    def place(value: Any) -> float:
        if type(value) in (int, float) and -LARGEST < value < LARGEST:
            return float(value)
        number = as_number(value)
        if number is None:
            return np.inf if canonical(value) is None else np.nan
        return max(-LARGEST, min(number, LARGEST))

    return np.array([place(value) for value in values], dtype=np.float64)


def _plain_numbers(texts: pa.ChunkedArray) -> pa.ChunkedArray:
    """Which texts spell a number."""
    import pyarrow.compute as pc

    return pc.match_substring_regex(pc.utf8_trim_whitespace(texts), f"^{PLAIN_NUMBER}$").fill_null(False)


def _text_as_floats(texts: pa.ChunkedArray) -> Floats:
    import pyarrow.compute as pc

    plain = _plain_numbers(texts)
    numbers: Floats = np.where(texts.is_null().to_numpy(), np.inf, np.nan)
    spelled = pc.utf8_trim_whitespace(texts.filter(plain)).cast(pa.float64()).to_numpy()
    numbers[plain.to_numpy()] = np.nan_to_num(spelled)
    return numbers


def _python_values(array: pa.Array) -> list[Any]:
    """Structs become tuples, since their fields' names may repeat and do not count."""
    kind = array.type
    if pa.types.is_struct(kind):
        fields = zip(*map(_python_values, array.flatten()), strict=True)
        return [
            row if valid else None for row, valid in zip(fields, array.is_valid().to_pylist(), strict=False)
        ]
    if pa.types.is_map(kind):
        return [None if entries is None else sorted(entries, key=repr) for entries in array.to_pylist()]
    if (pa.types.is_list(kind) or pa.types.is_large_list(kind)) and pa.types.is_nested(kind.value_type):
        return [_python_values(items.values) if items.is_valid else None for items in array]
    try:
        return array.to_pylist()  # type: ignore[no-any-return]
    except OverflowError:  # a date that Python cannot hold, such as DuckDB's `infinity`
        return array.cast(pa.string()).to_pylist()  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Result:
    columns: tuple[ResultColumn, ...]
    rows: int

    @classmethod
    def of(cls, fetched: Result | Fetched) -> Result:
        if isinstance(fetched, Result):
            return fetched
        names = fetched.names if isinstance(fetched, Rows) else fetched.column_names
        return cls(tuple(map(ResultColumn, names, fetched.columns)), fetched.shape[0])

    def between(self, start: int, stop: int) -> Result:
        stop = min(stop, self.rows)
        start = min(start, stop)
        if stop - start == self.rows:
            return self
        return Result(tuple(column.between(start, stop) for column in self.columns), stop - start)
