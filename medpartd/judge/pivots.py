"""Figures that one result gives in columns, such as `cost_2023` and `cost_2024`, and the other in rows."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from medpartd.judge.labels import is_positional
from medpartd.judge.restated import Restated
from medpartd.judge.results import FEW_ROWS, Indices, Result, ResultColumn
from medpartd.judge.values import show

_MOST_LABELS = 100
_WORD = re.compile(r"\d+|[^\W\d_]+")


def unpivoted(pair: Restated) -> Restated | None:
    """The wide result as a long one. Its column names give the labels, so swapped columns do not match."""
    expected, answer = pair.expected, pair.answer
    if not 0 < min(expected.result.rows, answer.rows) <= max(expected.result.rows, answer.rows) <= FEW_ROWS:
        return None
    measures = [at for at in range(len(expected.result.columns)) if at not in expected.keys]
    if not measures:
        return None  # the answer's column names alone would pass for the result
    keys = [expected.result.columns[at] for at in expected.keys]
    numeric = [at for at, column in enumerate(answer.columns) if column.is_numeric or column.is_null]
    if pivot := _find(answer, numeric, keys):
        # Its other numeric columns may be for labels that were not asked for, so they count as extra rows do.
        numeric_keys = sum(key.is_numeric for key in keys if key is not pivot.labelled_by)
        strangers = len(set(numeric).intersection(pivot.plain)) - numeric_keys
        if strangers > (0 if expected.picks_rows() or expected.ranked else len(numeric) / 2):
            return None
        return pair.as_form("columns for rows", answer=pivot.long, in_place=False)
    if pivot := _find(expected.result, measures, answer.columns):
        sources = [*pivot.plain, *(group[0] for group in pivot.groups)]
        long = replace(
            expected.with_rows(pivot.rows),
            result=pivot.long,
            keys=(*map(sources.index, expected.keys), len(sources)),
            summed_keys=tuple(map(sources.index, expected.summed_keys)),
            lineages=[expected.lineages[at] for at in sources],
        )
        return pair.as_form("rows for columns", expected=long, in_place=False)
    return None


@dataclass(frozen=True)
class _Pivot:
    wide: Result
    labelled_by: ResultColumn  # of the long result
    labels: Sequence[Hashable]
    groups: Sequence[Sequence[int]]  # for each figure, its column for each label

    @property
    def plain(self) -> list[int]:
        spread = {at for group in self.groups for at in group}
        return [at for at in range(len(self.wide.columns)) if at not in spread]

    @property
    def rows(self) -> Indices:
        """The wide row that each long row comes from."""
        return np.arange(self.wide.rows).repeat(len(self.labels))

    @property
    def long(self) -> Result:
        """The plain columns, then one for each figure, then the labels."""
        columns, rows = self.wide.columns, self.rows
        plain = (columns[at].take(rows) for at in self.plain)
        figures = (
            ResultColumn("", [columns[at].values[row] for row in range(self.wide.rows) for at in group])
            for group in self.groups
        )
        return Result((*plain, *figures, ResultColumn("", [*self.labels] * self.wide.rows)), len(rows))


def _find(wide: Result, candidates: Sequence[int], label_columns: Iterable[ResultColumn]) -> _Pivot | None:
    """Among the `candidates`, columns whose names differ only by the values of one label column."""
    given = {at: wide.columns[at].name for at in candidates}
    names = {at: _words(name) for at, name in given.items() if name.isdecimal() or not is_positional(name)}
    for column in label_columns if len(names) > 1 else ():
        if len(distinct := set(column.canonical)) > _MOST_LABELS:
            continue
        labels = {
            words: each for each in distinct if each is not None and (words := _words(show(each))).strip()
        }
        by_figure: dict[str, dict[Hashable, int]] = defaultdict(dict)
        for at, name in names.items():
            if found := max((words for words in labels if words in name), key=len, default=None):
                by_figure[name.replace(found, " * ", 1)][labels[found]] = at
        widest = max(by_figure.values(), key=len, default={})
        if len(widest) > 1:
            groups = [each for each in by_figure.values() if each.keys() == widest.keys()]
            return _Pivot(wide, column, list(widest), [[each[label] for label in widest] for each in groups])
    return None


def _words(text: str) -> str:
    """With a blank at each end, so that `in` matches whole words only."""
    return " ".join(["", *_WORD.findall(text.casefold()), ""])
