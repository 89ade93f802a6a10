"""Bars, lines and points as Vega-Lite. What a result says goes in as data, never as a field or a formula."""

import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from medpartd.assistants.tools import Chart
from medpartd.phrases import counted, listed
from medpartd.report.charts.data import COLOURS, Datum, Drawing, colours
from medpartd.report.charts.placing import Placing, has_repeats, place_bars, place_points

Spec = dict[str, Any]

_WIDTHS = {"wide": 720, "narrow": 300}  # a drawing that was only scaled down could not be read on a phone
_CHARACTER = 7  # pixels, as are the next two
_LINE = 14
_VALUE_AXIS = 50
_LABEL_LINES = 3
_WEEK = 7 * 24 * 3600 * 1000  # in milliseconds, as Vega counts time
_MOST_CATEGORIES = 200
_COLOUR = {"field": "colour", "type": "nominal", "scale": None}


def plot(chart: Chart, data: list[Datum]) -> Drawing:
    placing = place_bars(data) if chart.kind == "bar" else place_points(data)
    remarks = []
    if missing := len(data) - sum(each.y is not None for _, each in placing.rows):
        remarks.append(f"Not drawn: {counted(missing, 'row')} with a NULL or a value that is not finite.")
    if placing.scale == "categories" and len(placing.labels) > _MOST_CATEGORIES:
        remarks.append(f"Only the first {_MOST_CATEGORIES} of {len(placing.labels):,} labels are drawn.")
        first = [row for row in placing.rows if row[0] < _MOST_CATEGORIES]
        placing = Placing("categories", first, placing.labels[:_MOST_CATEGORIES])
    drawn = [each for _, each in placing.rows if each.y is not None]
    legend = colours(drawn)
    if not drawn:
        return Drawing(remarks=remarks)
    if chart.kind != "scatter" and placing.absent:
        remarks.append(f"The result has no row for {listed(placing.absent, 6)}.")
    if (grey := len({each.series for each in drawn}) - COLOURS) > 0:
        remarks.append(f"The {COLOURS} largest series have colours; the other {grey:,} are grey.")
    if chart.kind != "scatter" and has_repeats(drawn):
        remarks.append(f"Some rows share a value of {chart.x}. Each is drawn by itself; none are added up.")
    marks = list(_marks(placing, legend))
    specs = {screen: _Plot(chart.kind, placing, marks, width).spec() for screen, width in _WIDTHS.items()}
    return Drawing(specs, legend if chart.series else {}, remarks)


def _marks(placing: Placing, legend: dict[str, str]) -> Iterator[Spec]:
    """A NULL or an absent period starts a new stretch of line: to join across it would invent a value."""
    order = {name: at for at, name in enumerate(dict.fromkeys(each.series for _, each in placing.rows))}
    stretch, last_place, last = 0, 0.0, None
    for place, each in sorted(placing.rows, key=lambda row: (order[row[1].series], row[0])):
        gap = placing.scale == "periods" and place - last_place > 1
        stretch += not last or last.series != each.series or last.y is None or gap
        last_place, last = place, each
        yield {
            "place": place,
            "value": each.y,
            "end": max(each.y or 0, 0),
            "text": each.value,
            "tip": each.tip,
            "series": order[each.series],
            "stretch": stretch,
            "colour": f"var(--{legend.get(each.series, 'c0')})",
        }


@dataclass(frozen=True)
class _Plot:
    kind: str
    placing: Placing
    marks: list[Spec]
    width: int

    @property
    def room(self) -> float:
        """For each label, if they stand along the bottom."""
        return (self.width - _VALUE_AXIS) / max(len(self.placing.labels), 1)

    @property
    def labels_fit(self) -> bool:
        return all(_CHARACTER * (len(label) + 1) <= self.room for label in self.placing.labels)

    @property
    def sideways(self) -> bool:
        """No category loses its label: where they do not fit along the bottom, each gets a row."""
        if self.placing.scale != "categories" or self.labels_fit:
            return False
        return self.kind == "bar" or self.room < _LINE - 1 or max(map(len, self.placing.labels)) > 24

    @property
    def grouped(self) -> bool:
        return self.kind == "bar" and len({each["place"] for each in self.marks}) < len(self.marks)

    def spec(self) -> Spec:
        along, across = ("y", "x") if self.sideways else ("x", "y")
        labels = [self._wrapped(each) if self.sideways else [each] for each in self.placing.labels]
        encoding = {along: self._place_channel(), across: self._value_channel()}
        if self.grouped:
            encoding[f"{along}Offset"] = {"field": "series", "type": "ordinal"}
        height: float = 300 if self.width > 400 else 240
        if self.sideways:
            bars = len({each["series"] for each in self.marks}) if self.grouped else 1
            height = len(labels) * (8 + _LINE * max(bars, *map(len, labels)))
        return {
            "width": self.width,
            "height": height,
            "autosize": {"type": "fit-x", "contains": "padding"},
            "params": [{"name": "labels", "value": labels}],
            "data": {"values": self.marks},
            "encoding": encoding,
            "layer": self._layers(),
        }

    def _wrapped(self, label: str) -> list[str]:
        characters = int(0.47 * self.width / _CHARACTER)
        return textwrap.wrap(label, characters, max_lines=_LABEL_LINES, placeholder="…") or [""]

    def _layers(self) -> list[Spec]:
        drawn = [{"filter": "isValid(datum.value)"}]
        tipped = {"color": _COLOUR, "description": {"field": "tip"}}
        if self.kind == "bar":
            bars = {"transform": drawn, "mark": {"type": "bar", "cornerRadius": 2}, "encoding": tipped}
            figures = {
                "mark": {"type": "text", "align": "left", "dx": 5, "aria": False},
                "encoding": {"x": {"field": "end", "type": "quantitative"}, "text": {"field": "text"}},
            }
            return [bars, figures] if self.sideways else [bars]
        size = 50 if len(self.marks) < 100 else 16
        points = {
            "transform": drawn,
            "mark": {"type": "circle", "size": size, "opacity": 0.85},
            "encoding": tipped,
        }
        line = {
            "transform": drawn,
            "mark": {"type": "line", "strokeJoin": "round", "aria": False},
            "encoding": {"color": _COLOUR, "detail": {"field": "stretch"}, "order": {"field": "place"}},
        }
        return [line, points] if self.kind == "line" else [points]

    def _value_channel(self) -> Spec:
        channel = _numbers("value", [each["value"] for each in self.marks if each["value"] is not None])
        if self.kind == "bar":
            channel |= {"scale": {"zero": True}, "stack": None}
        if self.sideways and self.kind == "bar":  # each has its figure beside it, in place of an axis
            beside = _CHARACTER * (1 + max(len(each["text"]) for each in self.marks))
            channel["scale"] |= {"nice": False, "range": [0, {"expr": f"max(width - {beside}, 20)"}]}
            channel["axis"] = None
        elif self.sideways:
            channel["axis"]["orient"] = "top"
        return channel

    def _place_channel(self) -> Spec:
        if self.placing.scale == "numbers":
            return _numbers("place", [each["place"] for each in self.marks])
        if self.placing.scale == "times":
            times = [each["place"] for each in self.marks]
            form = "%Y-%m-%d" if max(times) - min(times) > _WEEK else "%b %d %H:%M"
            ticks = {"tickCount": self.width // 130, "format": form, "grid": False}
            return {
                "field": "place",
                "type": "temporal",
                "scale": {"type": "utc", "padding": 12},
                "axis": ticks,
            }
        axis: Spec = {"labelExpr": "labels[datum.value]", "labelAngle": 0, "labelOverlap": False}
        places = list(range(len(self.placing.labels)))
        if self.sideways:
            centred = f"(1 - length(labels[datum.value])) * {_LINE / 2}"
            axis |= {
                "labelOffset": {"expr": centred},
                "labelLineHeight": _LINE,
                "ticks": False,
                "domain": False,
            }
        elif self.placing.scale == "periods":
            needed = _CHARACTER * (max(map(len, self.placing.labels)) + 1)
            axis["values"] = places[:: int(needed // self.room) + 1]
        elif not self.labels_fit:
            axis["labelAngle"] = -90
        scale: Spec = {"domain": places}
        if self.kind == "bar":
            few = len(places) < 4 and not self.sideways
            scale |= {"paddingInner": 0.25, "paddingOuter": 0.8 if few else 0.1}
        return {"field": "place", "type": "ordinal", "scale": scale, "axis": axis}


def _numbers(field: str, values: Sequence[float]) -> Spec:
    largest = max(map(abs, values))
    axis: Spec = {"tickCount": 5, "format": ",~f" if 1e-4 < largest < 10_000 or not largest else "~g"}
    if 10_000 <= largest < 1e15:
        axis |= {"format": "~s", "labelExpr": "datum.value ? replace(upper(datum.label), 'G', 'B') : '0'"}
    if all(each == int(each) for each in values):
        axis["tickCount"] = min(5, max(values) - min(values) or 1)  # so that no tick is a fraction
    scale = {"zero": min(values) == max(values), "nice": True}
    return {"field": field, "type": "quantitative", "scale": scale, "axis": axis}
