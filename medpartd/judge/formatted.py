"""Numbers that an answer dresses up as text, such as `$1,200` or `7.5%`."""

import re
from collections.abc import Sequence
from decimal import Decimal

from medpartd.judge.restated import Restated
from medpartd.judge.results import Result, ResultColumn

_FORMATTED = re.compile(r"(-?)[$€£]? ?(-?(?:[1-9]\d{0,2}(?:,\d{3})+|[1-9]\d*|0)(?:\.\d+)?) ?(%?)")


def without_formatting(pair: Restated) -> Restated | None:
    """The answer with numbers in their place; `7.5%` is 0.075. None if that cannot help."""
    expected, answer = pair.expected, pair.answer
    if len(expected.keys) == len(expected.result.columns):
        return None
    keys = [expected.result.columns[at] for at in expected.keys]
    columns = tuple(_as_numbers(column, keys) for column in answer.columns)
    if columns == answer.columns:
        return None
    return pair.as_form("formatted numbers", answer=Result(columns, answer.rows))


def _as_numbers(column: ResultColumn, keys: Sequence[ResultColumn]) -> ResultColumn:
    """Only where all its cells are numbers and some are formatted. A key such as `5%` stays."""
    if column.is_numeric or not all(map(_may_be_number, column.between(0, 1).canonical)):
        return column
    cells = column.canonical
    if not all(map(_may_be_number, cells)) or not any(set(str(cell)) & set("$€£,%") for cell in cells):
        return column
    if any(set(key.canonical).intersection(cells) - {None} for key in keys):
        return column
    return ResultColumn(column.name, list(map(_number, cells)))


def _may_be_number(cell: object) -> bool:
    return cell is None or (isinstance(cell, str) and bool(_FORMATTED.fullmatch(cell)))


def _number(cell: object) -> Decimal | None:
    if not (found := _FORMATTED.fullmatch(str(cell))):
        return None
    minus, digits, percent = found.groups()
    return Decimal(digits.replace(",", "")) / (-1 if minus else 1) / (100 if percent else 1)
