"""What a writer may have worked out from a result, the likeliest first.

Any two of a hundred cells give some ratio near any percentage. So the rows that the text speaks of beside
the figure come first, and `check.py` stops trusting the stages once they would fit a made-up figure too.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, pairwise, permutations

import numpy as np

from medpartd.judge.figures.grids import Grid, Numbers
from medpartd.judge.figures.reading import Figure, Kind
from medpartd.judge.figures.wording import Calculation

Derived = Iterator[tuple[Calculation, float]]

LIKELY_STAGES = 5  # in these, a calculation that the sentence names is trusted outright
_MANY = 60  # rows of one result, for running totals and pairs
_FEW = 6


@dataclass(frozen=True)
class Mention:
    """A place where the text speaks of some rows, or states a value that is borne out."""

    start: int
    grid: Grid | None = None
    rows: tuple[int, ...] = ()
    values: tuple[float, ...] = ()
    kind: Kind = "amount"  # a mention of another kind than amount serves only figures of that kind


def stages(figure: Figure, grids: Sequence[Grid], nearest: Sequence[Mention]) -> Iterator[Derived]:
    """Ever wider choices of values. `nearest` are the text's mentions, from the figure outwards."""
    kind = figure.kind
    yield _from_mentions(kind, nearest[:2])
    yield (each for grid in grids[:1] for each in _of_the_whole(kind, grid))
    yield _from_mentions(kind, nearest[:3])
    yield _from_mentions(kind, [replace(each, grid=None) for each in nearest if each.values][:2])
    yield (each for grid in grids for each in _of_rates(kind, grid, nearest[:3]))
    yield (each for grid in grids[1:] for each in _of_the_whole(kind, grid))
    yield _from_mentions(kind, nearest[:_FEW])
    yield (each for grid in grids for each in _of_runs_and_groups(kind, grid))
    yield _from_mentions(kind, nearest[: 3 * _FEW])
    yield (each for grid in grids for each in _of_any_rows(kind, grid))
    yield _across(kind, grids)


def counts(grid: Grid, thresholds: Iterable[float]) -> Iterator[float]:
    """Of rows with one label, of labels, and of rows on each side of a threshold."""
    for group in grid.groups:
        yield len(group)
        yield from map(len, group.values())
    for column in grid.to_combine:
        yield from (np.isnan(column).sum(), (~np.isnan(column)).sum(), (column == 0).sum())
        for limit in (0, *thresholds):
            yield from ((column > limit).sum(), (column >= limit).sum(), (column < limit).sum())


def _total(column: Numbers, rows: Sequence[int] | None = None) -> float:
    return float(np.nansum(column if rows is None else column[list(rows)]))


def _divided(calculation: Calculation, kind: Kind, part: float, whole: float) -> Derived:
    is_own_share = calculation == "sum" and kind == "percent" and part == whole  # 100%, whatever the cells
    if whole and not is_own_share:
        yield calculation, part / whole * (100 if kind == "percent" else 1)


def _compared(kind: Kind, one: float, other: float) -> Derived:
    """Two values of one measure."""
    small, large = sorted((abs(one), abs(other)))
    gap = abs(one - other)
    if kind == "amount":
        yield "gap", gap
        yield "sum", one + other
    elif kind == "times":
        yield from _divided("gap", kind, large, small)
    else:
        yield from _divided("rise", kind, gap, small)
        yield from _divided("fall", kind, gap, large)
        yield from _divided("sum", kind, small, large)
        if large <= 100:  # they may be rates, which differ by points
            points = 100 if large <= 1 else 1
            yield "gap", gap * points
            yield "sum", (one + other) * points


def _related(kind: Kind, one: float, other: float) -> Derived:
    """Two values that may be of different measures, such as a cost and a count."""
    yield from _compared(kind, one, other)
    for part, rest in ((one, other), (other, one)):
        if kind == "amount":
            yield from _divided("rate", kind, part, rest)
        elif kind == "percent":
            yield from _divided("sum", kind, part, part + rest)
    if kind == "amount":
        yield "sum", one * other


def _of_part(kind: Kind, column: Numbers, rows: Sequence[int]) -> Derived:
    """Some rows together, beside the rest of their column."""
    part, total = _total(column, rows), _total(column)
    if kind == "times":
        yield from _divided("gap", kind, part, total - part)
        yield from _divided("gap", kind, part / len(rows), total / len(column))
        return
    for each in (part, total - part):
        yield from _divided("sum", kind, each, 1 if kind == "amount" else total)
        if kind == "percent" and total <= 101:
            yield "sum", each * (100 if total <= 1.01 else 1)


def _within_its_groups(grid: Grid, column: Numbers, row: int) -> Derived:
    """A row's share of those with the same label, such as a drug's share of one year."""
    for group in grid.groups:
        for rows in group.values() if len(group) <= _MANY else ():
            if len(rows) > 1 and row in rows:
                yield from _divided("sum", "percent", column[row], _total(column, rows))


def _of_row(kind: Kind, cells: Sequence[float]) -> Derived:
    for one, other in combinations(cells, 2):
        yield from _related(kind, one, other)
    if kind == "amount":
        yield "sum", sum(cells)
    elif kind == "percent":
        for cell in cells:
            yield from _divided("sum", kind, cell, sum(cells))
            if 0 <= cell <= 100:
                yield "sum", (1 - cell) * 100 if cell <= 1 else 100 - cell


def _of_ends(kind: Kind, column: Numbers, first: int, last: int) -> Derived:
    """The change between two rows: in all, and for each row between them."""
    steps, start, end = abs(last - first), float(column[first]), float(column[last])
    yield from _compared(kind, start, end)
    if steps > 1 and kind == "amount":
        yield "gap", (end - start) / steps
    elif steps > 1 and kind == "percent" and start > 0 and end > 0:
        yield "gap", ((end / start) ** (1 / steps) - 1) * 100


def _from_mentions(kind: Kind, mentions: Sequence[Mention]) -> Derived:
    values = list(dict.fromkeys(value for each in mentions for value in each.values))[: 4 * _FEW]
    for one, other in combinations(values, 2):
        yield from _related(kind, one, other)
    if kind == "amount":
        yield "sum", sum(each.values[0] for each in mentions if each.values)
    for grid in dict.fromkeys(each.grid for each in mentions if each.grid):
        parts = list(dict.fromkeys(each.rows for each in mentions if each.grid is grid))
        and_together = [*parts, tuple(sorted({row for part in parts for row in part}))]
        for column in grid.to_combine:
            for one, other in combinations((_total(column, part) for part in parts), 2):
                yield from _compared(kind, one, other)
            for row in {row for part in parts if len(part) <= _FEW and kind == "percent" for row in part}:
                yield from _within_its_groups(grid, column, row)
            for part in and_together:
                yield from _of_part(kind, column, part)
                if 1 < len(part) <= _FEW:
                    for first, last in (*pairwise(part), (part[0], part[-1])):
                        yield from _of_ends(kind, column, first, last)
        for part in and_together:
            yield from _of_row(kind, [_total(column, part) for column in grid.to_combine])


def _of_the_whole(kind: Kind, grid: Grid) -> Derived:
    yield from _of_row(kind, [_total(column) for column in grid.to_combine])
    for column in grid.to_combine:
        if len(known := column[~np.isnan(column)]) < 2:
            continue
        for middle in (float(known.mean()), float(np.median(known))):
            if kind == "amount" or (kind == "percent" and middle <= 100):
                yield "rate", middle * (100 if kind == "percent" and middle <= 1 else 1)
        for count in (len(known), 1, 2, min(3, len(known))):
            yield from _of_part(kind, known, range(count))
        yield from _compared(kind, known[0], known[1])
        yield from _compared(kind, known.max(), known.min())
        yield from _of_ends(kind, known, 0, len(known) - 1)


def _of_rates(kind: Kind, grid: Grid, mentions: Sequence[Mention]) -> Derived:
    """How one measure by another differs between rows, as in "the cost per claim rose 7%"."""
    named = sorted({row for each in mentions if each.grid is grid for row in each.rows})[:3]
    for above, below in permutations(grid.to_combine[:4], 2) if grid.rows > 1 else ():
        # A percentage is the same for a rate and for its inverse.
        if kind == "amount" or np.nansum(above) >= np.nansum(below):
            rates = above / below
            for first, last in {(0, len(rates) - 1), *combinations(named, 2)}:
                compared = _compared(kind, rates[first], rates[last])
                yield from (("rate gap", value) for calculation, value in compared if calculation != "sum")
                if kind == "percent":
                    yield "rate gap", 100 * (1 / rates[first] - 1 / rates[last])


def _of_runs_and_groups(kind: Kind, grid: Grid) -> Derived:
    groups = [rows for group in grid.groups if len(group) <= _MANY for rows in group.values()]
    for column in grid.to_combine:
        for count in range(1, min(len(column), _MANY) + 1):
            yield from _of_part(kind, column, range(count))
        for rows in groups:
            yield from _of_part(kind, column, rows)
        for one, other in pairwise(column[:_MANY]):
            yield from _compared(kind, one, other)


def _of_any_rows(kind: Kind, grid: Grid) -> Derived:
    for column in grid.to_combine:
        for one, other in combinations(column[:_MANY].tolist(), 2):
            yield from _compared(kind, one, other)
        if kind == "amount":
            running = [0, *np.nancumsum(column[:_MANY]).tolist()]
            yield from (("sum", later - earlier) for earlier, later in combinations(running, 2))
    for row in range(min(grid.rows, _MANY) if grid.measures else 0):
        yield from _of_row(kind, [float(column[row]) for column in grid.to_combine])


def _across(kind: Kind, grids: Sequence[Grid]) -> Derived:
    """The first cells and the totals of different results, as when a follow-up compares with the last."""
    heads = [
        [value for column in grid.to_combine for value in (*column[:2].tolist(), _total(column))]
        + sorted(grid.others)[: 0 if grid.measures else _FEW]
        for grid in grids[: 2 * _FEW]
    ]
    for ours, theirs in combinations(heads, 2):
        for one in ours:
            for other in theirs:
                yield from _related(kind, one, other)
