"""Answers that hold the expected cells, but whose SQL shows that they do not answer the question."""

from collections.abc import Iterable, Sequence

from sqlglot import exp

from medpartd.judge.expected import Expected
from medpartd.judge.extra_rows import is_one_count
from medpartd.judge.forms import first_copies
from medpartd.judge.results import Result
from medpartd.judge.roles import query_of, reads_table
from medpartd.judge.values import canonical
from medpartd.sql.analysis import Analysis, analyse

_SMALL_COUNT = 100  # a column of other counts often holds one by chance


def why_typed_in(expected: Expected, sql: str) -> str | None:
    """SQL that only the engine can read gets the benefit of the doubt."""
    if not expected.reads_table or not (query := query_of(sql, expected.dialect)) or reads_table(query):
        return None
    return "The answer has the expected result, but reads no table: its values were typed in."


def why_buried(expected: Expected, answer: Result, chosen: Sequence[int | None], sql: str) -> str | None:
    """Why a reader could not find the expected rows among the extra ones, in the `chosen` columns."""
    rows = expected.result.rows
    most = rows + 1  # one more may be a total
    if expected.ranked or answer.rows <= most or (distinct := _distinct_rows(answer, chosen)) <= most:
        return None
    wanted, given = analyse(expected.sql, expected.dialect), analyse(sql, expected.dialect)
    if not (wanted and given):
        return None
    counts = f"The answer has {answer.rows:,} rows where {rows:,} {'is' if rows == 1 else 'are'} expected."
    if lost := _lost_filter(wanted, given, expected.result, answer):
        return f"{counts} It lacks the filter {lost}, and has no column that shows which rows meet it."
    if _only_lists(wanted, given):
        return f"{counts} It lists rows, and leaves the reader to work out the figure."
    keys = [chosen[at] for at in expected.keys]
    only_keys_tell = keys and len(answer.columns) == len(chosen)
    rivals = distinct - _distinct_rows(answer, keys) if only_keys_tell else 0
    if rivals > 1 and _distinct_rows(expected.result, expected.keys) == rows:
        return f"{counts} It gives several figures for one key, and no column says which is meant."
    return None


def _distinct_rows(result: Result, columns: Iterable[int | None]) -> int:
    return len(
        first_copies(Result(tuple(result.columns[at] for at in columns if at is not None), result.rows))
    )


def _lost_filter(wanted: Analysis, given: Analysis, expected: Result, answer: Result) -> str | None:
    """An expected condition on columns that neither result shows, and that the answer never reads."""
    same_tables = set(map(_bare, wanted.tables)) <= set(map(_bare, given.tables))
    if not same_tables and not (is_one_count(expected) and expected.columns[0].largest < _SMALL_COUNT):
        return None  # another table may have the same column under another name
    cells = () if same_tables else (cell for column in answer.columns for cell in column.canonical)
    labels = {cell for cell in cells if isinstance(cell, str)}
    known = {name.name.lower() for name in given.query.find_all(exp.Identifier)}
    known |= {column.name.lower() for column in answer.columns} | wanted.result.columns
    for condition in wanted.conditions:
        filters = condition.node.find_ancestor(exp.Where) and condition.values != {"null"}
        is_shown = not known.isdisjoint(condition.columns) or labels & set(map(canonical, condition.values))
        if filters and condition.columns and not is_shown:
            return str(condition)
    return None


def _bare(table: str) -> str:
    return table.rpartition(".")[2]


def _only_lists(wanted: Analysis, given: Analysis) -> bool:
    """Unsorted rows hold their own highest value, and numbered rows hold every small count."""
    if not wanted.functions or given.functions:
        return False
    if wanted.functions <= {"MIN", "MAX"}:
        return given.descending is None
    return (
        wanted.functions <= {"COUNT", "COUNT DISTINCT"}
        and "rank" in given.result.traits
        and not wanted.groups
    )
