"""A result as the figure check sees it: columns of numbers, and the labels of its rows."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from medpartd.judge.figures.reading import numbers_in
from medpartd.judge.results import ResultColumn

Numbers = NDArray[np.float64]

MAX_ROWS = 2000
MAX_COLUMNS_TO_COMBINE = 12
_NAMES_A_KEY = re.compile(r"(?:^|_)(?:id|npi|zip|code)$|^(?:year|yr|month|quarter|rank|rnk)$", re.I)


@dataclass(eq=False)
class Grid:
    rows: int = 0
    names: list[str] = field(default_factory=list)
    measures: list[Numbers] = field(default_factory=list)  # NaN for NULL
    groups: list[dict[str, list[int]]] = field(default_factory=list)  # for each other column, rows by label
    others: set[float] = field(default_factory=set)  # the numbers inside labels and names

    @property
    def to_combine(self) -> list[Numbers]:
        return self.measures[:MAX_COLUMNS_TO_COMBINE]

    @cached_property
    def cells(self) -> Numbers:
        """The measures, one column after another."""
        return np.concatenate([np.empty(0), *self.measures])

    @classmethod
    def of(cls, table: pa.Table) -> "Grid":
        grid = cls(table.num_rows, table.column_names, others=numbers_in(" ".join(table.column_names)))
        for name, column in zip(table.column_names, table.slice(0, MAX_ROWS).columns, strict=True):
            is_key = table.num_columns > 1 and _NAMES_A_KEY.search(name)
            if ResultColumn(name, column).is_numeric and not is_key:
                values = column.cast(pa.float64(), safe=False).to_numpy()
                grid.measures.append(np.where(np.isfinite(values), values, np.nan))
            else:
                grid._add_labels(column.to_pylist())
        return grid

    @classmethod
    def of_text(cls, text: str) -> "Grid":
        """The output of a tool whose form is not known."""
        return cls(others=numbers_in(text))

    def _add_labels(self, cells: Iterable[object]) -> None:
        rows = defaultdict(list)
        for row, cell in enumerate(cells):
            rows[str(cell)[:1000].casefold()].append(row)
        self.groups.append(dict(rows))
        self.others |= numbers_in(" ".join(rows))
