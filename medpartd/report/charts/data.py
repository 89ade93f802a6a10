"""A result's rows as the marks of a chart. Each row is one mark: nothing is summed or sampled."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pydantic import JsonValue

from medpartd.assistants.tools import Chart
from medpartd.errors import MedpartdError
from medpartd.report.cells import cell_text

COLOURS = 8
_LARGEST = 1e300  # past it, the length of an axis overflows


class Datum(NamedTuple):
    x: str | None
    y: float | None
    series: str
    value: str  # y, in words
    name: str  # the row's other text, which says whose point this is

    @property
    def label(self) -> str:
        return "NULL" if self.x is None else self.x

    @property
    def tip(self) -> str:
        return f"{', '.join(filter(None, (self.name, self.series, self.label)))}: {self.value}"


@dataclass(frozen=True)
class Drawing:
    specs: dict[str, dict[str, Any]] = field(default_factory=dict)  # Vega-Lite, for each size of screen
    legend: dict[str, str] = field(default_factory=dict)  # the name of each label's colour in figure.css
    remarks: list[str] = field(default_factory=list)


def read(chart: Chart, columns: list[str], rows: list[list[JsonValue]]) -> list[Datum]:
    for name in filter(None, (chart.x, chart.y, chart.series)):
        if name not in columns:
            raise MedpartdError(f"The chart needs `{name}`, but the result has {', '.join(columns)}.")
    x, y = columns.index(chart.x), columns.index(chart.y)
    series = columns.index(chart.series) if chart.series else None
    others = [at for at in range(len(columns)) if at not in (x, y, series)]
    return [
        Datum(
            None if row[x] in (None, "NaN", "Infinity", "-Infinity") else _label(row[x]),
            value := number(row[y]),
            "" if series is None else _label(row[series]),
            cell_text(value if isinstance(row[y], str) and value is not None else row[y]),
            ", ".join(cell for at in others if isinstance(cell := row[at], str)),
        )
        for row in rows
    ]


def number(cell: Any) -> float | None:
    """None for what cannot be drawn. A decimal with many digits arrives as text, and so does NaN."""
    try:
        value = float(cell)
    except (TypeError, ValueError, OverflowError):
        return None
    return value if abs(value) < _LARGEST else None


def colours(data: Sequence[Datum]) -> dict[str, str]:
    """For the largest series. The rest share grey, since more colours than these cannot be told apart."""
    sizes: dict[str, float] = defaultdict(float)
    for each in data:
        sizes[each.series] += abs(each.y or 0)
    largest = set(sorted(sizes, key=sizes.__getitem__, reverse=True)[:COLOURS])
    return {name: f"c{at}" for at, name in enumerate((name for name in sizes if name in largest), 1)}


def _label(cell: JsonValue) -> str:
    return cell_text(cell, grouped=False, precise=True)
