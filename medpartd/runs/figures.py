"""The figure check on a conversation: its results, its tools' outputs and what was asked."""

import json
from collections.abc import Sequence

import pyarrow as pa

from medpartd.assistants.answer import Exchange
from medpartd.judge.figures.check import FigureCheck, Grounds, check_figures
from medpartd.judge.figures.grids import Grid


def check_last_reply(exchanges: Sequence[Exchange], results: Sequence[pa.Table], prompt: str) -> FigureCheck:
    """`results` are those of the conversation's final queries, in order, as far as they are at hand."""
    uses = [use for exchange in exchanges for use in exchange.tool_uses() if not use.failed]
    grids = [*map(Grid.of, reversed(results)), *(read_output(use.result) for use in reversed(uses))]
    queries = [*(each.sql for each in exchanges), *(use.sql for use in uses)]
    asked = "\n".join(each.prompt for each in exchanges)
    return check_figures(exchanges[-1].text, Grounds(grids, asked, "\n".join(filter(None, queries)), prompt))


def read_output(text: str) -> Grid:
    """What `run_sql` gave is read as a table."""
    try:
        shown = json.loads(text)
        columns = [pa.array(column) for column in zip(*shown["first_rows"], strict=True)]
        grid = Grid.of(pa.table(columns, names=shown["columns"]))
        grid.others.add(float(shown["row_count"]))
    except (ValueError, TypeError, KeyError, OverflowError, RecursionError, pa.ArrowException):
        return Grid.of_text(text)
    return grid
