"""A map of the states, shaded by value."""

import json
from bisect import bisect_right
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any

from medpartd.phrases import listed
from medpartd.report.charts.data import Datum, Drawing
from medpartd.us_states import US_STATES, UsState, find_state

_SHADES = 5
_CREDIT = "Boundaries: U.S. Census Bureau."


def state_map(data: list[Datum]) -> Drawing:
    found = [(find_state(each.x), each) for each in data]
    counts = Counter(state for state, _ in found if state)
    if repeated := [state.name for state, count in counts.items() if count > 1]:
        return Drawing(
            remarks=[f"A map takes one row for each state; there are several for {listed(repeated, 3)}."]
        )
    drawn = {state: each for state, each in found if state and each.y is not None}
    elsewhere = [f"{each.label} ({each.value})" for state, each in found if not state]
    remarks = [f"Not on the map: {listed(elsewhere, 8)}."] if elsewhere else []
    if not drawn:
        return Drawing(remarks=remarks)
    shades, legend = _shades(drawn)
    if len(drawn) < len(US_STATES):
        legend["No value"] = "blank"
    values = [
        {
            "id": state.fips,
            "tip": f"{state.name}: {drawn[state].value if state in drawn else 'no value'}",
            "colour": f"var(--{shades.get(state, 'blank')})",
        }
        for state in US_STATES
    ]
    spec = {
        "width": 720,
        "height": 440,
        "data": {"values": _boundaries(), "format": {"type": "topojson", "feature": "states"}},
        "transform": [
            {"lookup": "id", "from": {"data": {"values": values}, "key": "id", "fields": ["tip", "colour"]}}
        ],
        "projection": {"type": "identity"},  # the boundaries come projected
        "mark": {"type": "geoshape", "stroke": "var(--card)", "strokeWidth": 0.8},
        "encoding": {
            "color": {"field": "colour", "type": "nominal", "scale": None},
            "description": {"field": "tip"},
        },
    }
    return Drawing({"map": spec}, legend, [*remarks, _CREDIT])


def _shades(drawn: dict[UsState, Datum]) -> tuple[dict[UsState, str], dict[str, str]]:
    """About as many states in each shade, since on an even scale California would leave the rest pale."""
    distinct = sorted({each.y or 0 for each in drawn.values()})
    count = min(_SHADES, len(distinct))
    starts = [distinct[len(distinct) * at // count] for at in range(count)]
    names = [f"shade{_SHADES - (count - 1 - at) * (_SHADES - 1) // max(count - 1, 1)}" for at in range(count)]
    ascending = sorted(drawn, key=lambda state: drawn[state].y or 0)
    shades = {state: names[bisect_right(starts, drawn[state].y or 0) - 1] for state in ascending}
    legend = {}
    for name in names:
        values = [drawn[state].value for state, shade in shades.items() if shade == name]
        legend[" to ".join(dict.fromkeys((values[0], values[-1])))] = name
    return shades, legend


@cache
def _boundaries() -> Any:
    return json.loads(Path(__file__).with_name("states-albers-10m.json").read_text(encoding="utf-8"))
