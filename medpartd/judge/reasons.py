"""Says in words, and in marks for a report, how a wrong answer differs."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from medpartd.judge.keys import KeyColumn
from medpartd.judge.measures import MeasureColumn
from medpartd.judge.nearest import nearest_columns, nearest_rows, unpaired_rows
from medpartd.judge.pairs import ColumnChoice, ColumnPairs
from medpartd.judge.results import ABSENT, Indices, ResultColumn
from medpartd.judge.rows import required_rows
from medpartd.judge.values import as_number, show
from medpartd.judge.verdict import MAX_MARKS, Mark, Verdict
from medpartd.phrases import counted

if TYPE_CHECKING:
    from medpartd.judge.ranking import Tie

_SHOWN_CELLS = 5


def name_of(column: ResultColumn, position: int) -> str:
    return show(column.name) if column.name else str(position + 1)


def describe_row(columns: Sequence[ResultColumn], row: int) -> str:
    cells = [show(column.cell(row)) for column in columns[:_SHOWN_CELLS]]
    return f"({', '.join(cells + ['…'] * (len(columns) > _SHOWN_CELLS))})"


def explain(pairs: ColumnPairs, ties: Sequence[Tie]) -> Verdict:
    """The failed verdict of an answer that lacks some expected row or column. Both have rows."""
    choice = nearest_columns(pairs)
    pairing = nearest_rows(pairs, choice, ties)
    wanted = required_rows(len(pairing), ties) | (pairing != ABSENT)
    for tie in ties:
        idle = tie.start + np.flatnonzero(~wanted[tie.start : tie.stop])
        wanted[idle[: max(0, tie.places - int(wanted[tie.start : tie.stop].sum()))]] = True
    rows = np.flatnonzero(pairing != ABSENT)
    wrong = {
        column: rows[~pairs.agreement(column, candidate, rows, pairing[rows])]
        for column, candidate in sorted(choice.items())
    }
    cells = sorted((row, column) for column, bad in wrong.items() for row in bad[:MAX_MARKS].tolist())
    lost_columns = [column for column in range(len(pairs.expected)) if column not in choice]
    lost_rows = np.flatnonzero(wanted & (pairing == ABSENT))
    spare_rows = np.flatnonzero(unpaired_rows(pairing, pairs.actual.rows)) if len(lost_rows) else rows[:0]

    has_keys = any(isinstance(own, KeyColumn) for own in pairs.expected)
    sentences = [_lost_columns(pairs, lost_columns)] if lost_columns else []
    only_counted = (
        bool(cells) and len(rows) >= MAX_MARKS and len(lost_rows) <= len(spare_rows) and not has_keys
    )
    if len(lost_rows) and not only_counted:
        sentences.append(_lost_rows(pairs, choice, lost_rows, spare_rows, int(wanted.sum())))
    if cells:
        row, column = cells[0]
        sentences.append(_wrong_cell(pairs, row, column, int(pairing[row]), choice[column]))
        if (others := sum(map(len, wrong.values())) - 1) > 0:
            sentences.append(
                f"{counted(others, 'other cell')} also {'differs' if others == 1 else 'differ'}."
            )
    if len(lost_rows) and only_counted:
        sentences.append(f"No match was found for {counted(len(lost_rows), 'other row')} either.")
    expected_marks: list[Mark] = [(None, column) for column in lost_columns]
    expected_marks += [*((row, None) for row in lost_rows[:MAX_MARKS].tolist()), *cells]
    actual_marks: list[Mark] = [(int(pairing[row]), choice[column]) for row, column in cells]
    actual_marks += [(row, None) for row in spare_rows[:MAX_MARKS].tolist()]
    return Verdict(
        False,
        False,
        " ".join(sentences) or "No choice of the answer's columns gives every expected row a row of its own.",
        expected_marks=tuple(expected_marks[:MAX_MARKS]),
        actual_marks=tuple(actual_marks[:MAX_MARKS]),
        columns=tuple(map(choice.get, range(len(pairs.expected)))),
    )


def _lost_columns(pairs: ColumnPairs, lost: list[int]) -> str:
    column = pairs.expected[lost[0]].column
    others = f", nor for {counted(len(lost) - 1, 'other')}" if len(lost) > 1 else ""
    return (
        f"The answer has no column for {name_of(column, lost[0])} (such as {show(column.cell(0))}){others}."
    )


def _lost_rows(pairs: ColumnPairs, choice: ColumnChoice, lost: Indices, spare: Indices, rows: int) -> str:
    row = describe_row([own.column for own in pairs.expected], int(lost[0]))
    sentence = f"The answer lacks the row {row}"
    wanted, found = _copies(pairs, choice, int(lost[0]))
    if 0 < found < wanted:
        sentence = f"The answer has the row {row} {_times(found)}, but it is expected {_times(wanted)}"
        return sentence + (
            f"; {len(lost):,} of the {rows:,} expected rows are missing." if len(lost) > 1 else "."
        )
    if len(lost) > 1:
        sentence += f" and {len(lost) - 1:,} more of the {rows:,} expected"
    if len(spare) and choice:
        theirs = [pairs.actual.columns[choice[column]] for column in sorted(choice)]
        sentence += f"; it has {describe_row(theirs, int(spare[0]))} instead"
    return f"{sentence}."


def _copies(pairs: ColumnPairs, choice: ColumnChoice, row: int) -> tuple[int, int]:
    """How often this expected row is in the expected result, and in the answer."""
    if len(choice) < len(pairs.expected):
        return 1, 0
    ours, theirs = np.arange(len(pairs.expected[0].column)), np.arange(pairs.actual.rows)
    for column, candidate in choice.items():
        theirs = theirs[pairs.agreement(column, candidate, np.full(len(theirs), row), theirs)]
        own = pairs.expected[column]
        cells = own.numbers if isinstance(own, MeasureColumn) else own.labels
        ours = ours[cells[ours] == cells[row]]
    return len(ours), len(theirs)


def _times(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")


def _wrong_cell(pairs: ColumnPairs, row: int, column: int, partner: int, candidate: int) -> str:
    own, theirs = pairs.expected[column], pairs.actual.columns[candidate]
    keys = [other.column for other in pairs.expected if isinstance(other, KeyColumn) and other is not own]
    where = f" for {describe_row(keys, row)}" if keys else f" in row {row + 1}" * (len(own.column) > 1)
    wanted, found = own.column.cell(row), theirs.cell(partner)
    sentence = f"Column {name_of(own.column, column)}{where} should be {show(wanted)}, but "
    sentence += (
        "the answer" if theirs.name == own.column.name else f"the answer's {name_of(theirs, candidate)}"
    )
    sentence += f" has {show(found)}"
    top, bottom = as_number(found), as_number(wanted)
    if isinstance(own, MeasureColumn) and top is not None and bottom and math.isfinite(top / bottom):
        ratio = top / bottom
        sentence += f" (ratio {ratio:.{4 if abs(ratio - 1) > 1e-3 else 10}g})"
    return f"{sentence}."
