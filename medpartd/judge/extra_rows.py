"""What an answer with more rows than expected must meet, so that a reader can still tell the answer."""

import re
from dataclasses import dataclass

from medpartd.judge.expected import Expected
from medpartd.judge.results import Result

_ID_NAME = re.compile(r"(^|[_. ])(id|Id|ID)$|[a-z](Id|ID)$")


@dataclass(frozen=True)
class RowRules:
    rows: int  # how many of the answer's first rows count
    max_strangers: int | None = None  # a stranger is an answer row whose keys no expected row has
    precise: bool = False  # no rounding and no tolerance
    barred: tuple[int, ...] = ()  # answer columns that may not be used
    why: str = ""  # the reason to give an answer that fails only by these rules


def auto_rules(expected: Expected, actual: Result) -> RowRules:
    rows = expected.result.rows
    if expected.ranked:
        return RowRules(rows, why="The expected rows of a ranking must come first")
    if not expected.keys:
        why = "With no key to say which row is meant, a number must agree to one part in a million"
        ids = _id_columns(actual) if is_one_count(expected.result) else ()
        why += ", and an id is no quantity" if ids else ""
        return RowRules(actual.rows, precise=True, barred=ids, why=why)
    if expected.picks_rows() or len(expected.keys) == len(expected.result.columns):
        return RowRules(actual.rows, 0, why="The question asks which rows qualify, so a filter is missing")
    return RowRules(actual.rows, rows, why=f"That is more than the {rows:,} expected")


def is_one_count(result: Result) -> bool:
    """Such a result needs care, because a list of ids holds most small counts by chance."""
    return (
        result.rows == len(result.columns) == 1 and result.columns[0].is_integer and not _id_columns(result)
    )


def _id_columns(result: Result) -> tuple[int, ...]:
    return tuple(at for at, column in enumerate(result.columns) if _ID_NAME.search(column.name))
