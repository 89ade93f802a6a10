"""Result cells as strict JSON."""

from __future__ import annotations

import base64
import datetime
import math
from decimal import Decimal
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pyarrow as pa
    from pydantic import JsonValue


def json_rows(table: pa.Table, limit: int | None = None) -> list[list[JsonValue]]:
    """The first `limit` rows as lists, so that columns of one name stay apart."""
    head = table if limit is None else table.slice(0, limit)
    columns = [map(json_cell, column.to_pylist()) for column in head.columns]
    return [list(row) for row in zip(*columns, strict=True)]


def json_cell(value: object) -> JsonValue:
    match value:
        case None | str() | int():
            return value
        case float() if math.isfinite(value):
            return value
        case float():
            return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
        case Decimal():
            return _json_decimal(value)
        case datetime.date() | datetime.time():
            return value.isoformat()
        case bytes():
            return base64.b64encode(value).decode()
        case dict():
            return {str(name): json_cell(field) for name, field in value.items()}
        case list() | tuple():
            return [json_cell(element) for element in value]
    return str(value)


def _json_decimal(value: Decimal) -> JsonValue:
    """A number where JSON's readers keep every digit of it, else text."""
    if value == value.to_integral_value():
        return int(value)
    return float(value) if Decimal(repr(float(value))) == value else f"{value:f}".rstrip("0")
