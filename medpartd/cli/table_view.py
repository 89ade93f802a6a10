"""Tables for the terminal."""

from __future__ import annotations

import json
from collections.abc import Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.cells import cell_len
from rich.table import Table

from medpartd.cli.output import Output, plain
from medpartd.databases.cells import json_rows
from medpartd.phrases import counted

if TYPE_CHECKING:
    import pyarrow as pa

_SHOWN_ROWS = 50
_SHOWN_CHARACTERS = 120


def print_table(output: Output, header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for name in header:
        table.add_column(plain(name), overflow="fold")
    for row in rows:
        table.add_row(*map(plain, row))
    output.console.print(table)


def print_result(output: Output, table: pa.Table) -> None:
    """Show the first rows, and say how many are left out."""
    rows = json_rows(table, _SHOWN_ROWS)
    names = [_shown(name) for name in table.column_names]
    texts = [[_shown(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(names, *texts, strict=True)]
    if not rows or sum(min(width, 24) + 3 for width in widths) <= output.console.width:
        grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for index, name in enumerate(names):
            numeric = any(type(row[index]) in (int, float) for row in rows)
            grid.add_column(name, justify="right" if numeric else "left", overflow="fold", no_wrap=numeric)
        for line in texts:
            grid.add_row(*line)
        output.console.print(grid if rows else ", ".join(names))
    else:
        _print_records(output, names, texts)
    count = counted(len(table), "row")
    left_out = len(table) - len(rows)
    output.say(f"{count}; {left_out:,} not shown (--json has all)" if left_out else count, style="dim")


def _print_records(output: Output, names: list[str], rows: list[list[str]]) -> None:
    """A line a cell, for results with more columns than fit side by side."""
    width = max(map(len, names))
    for number, row in enumerate(rows, 1):
        output.say(f"Row {number}", style="bold")
        output.say("\n".join(f"  {name:<{width}}  {cell}" for name, cell in zip(names, row, strict=True)))


def _shown(cell: object) -> str:
    if cell is None:
        return "NULL"
    if isinstance(cell, float):
        return f"{cell:.15g}"  # past 15 digits, a sum of floats shows only its rounding
    text = cell if isinstance(cell, str) else json.dumps(cell, ensure_ascii=False)
    if len(text) > _SHOWN_CHARACTERS:
        text = f"{text[:_SHOWN_CHARACTERS]}… ({len(text):,} characters)"
    return plain(text).replace("\n", "\\n")
