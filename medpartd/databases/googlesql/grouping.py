"""What a bound SELECT groups by, and what it may then select."""

from collections.abc import Iterator

from sqlglot import exp

from medpartd.databases.googlesql.aggregates import CLAUSES
from medpartd.databases.googlesql.geography_calls import AGGREGATES
from medpartd.databases.googlesql.scopes import Field, NameScope, without_internal_names
from medpartd.sql.errors import QueryError
from medpartd.sql.parsing import called_name
from medpartd.sql.trees import at_position

GROUPINGS = (exp.Rollup, exp.Cube, exp.GroupingSets, exp.Tuple)


def keys_of_all(selected: list[Field], scope: NameScope) -> list[exp.Expr]:
    """GROUP BY ALL takes the items that read the FROM clause and hold no aggregate or window."""
    tables = _tables_of(scope)
    keys: list[exp.Expr] = []
    for position, each in enumerate(selected, 1):
        value = each.value()
        parts = value.walk(prune=lambda at: isinstance(at, exp.Query))
        folds = any(isinstance(part, exp.Window) or _is_aggregate(part) for part in parts)
        if not folds and any(column.table in tables for column in value.find_all(exp.Column)):
            keys.append(exp.Literal.number(position))
    return keys or [exp.Tuple()]


def check_computed_keys(group: exp.Group, values: list[exp.Expr], scope: NameScope) -> None:
    """With GROUP BY f(x), GoogleSQL lets a query select f(x), but not f(x) + 1 as DuckDB does."""
    keys = [bare(at_position(key, values) or key) for key in _keys_of(group)]
    if all(isinstance(key, exp.Column) for key in keys):
        return
    # A struct's field and a column merged by USING are computed here, but are plain names to GoogleSQL.
    tables, columns = _tables_of(scope), [each.value() for each in scope.columns]
    named = [key for key in keys if key.name == "struct_extract_at" or key in columns]

    def is_settled(part: exp.Expr) -> bool:
        return isinstance(part, exp.Query) or part in named or (_is_aggregate(part) and not _has_over(part))

    for value in values:
        for part in () if bare(value) in keys else value.walk(prune=is_settled):
            if isinstance(part, exp.Column) and part.table in tables and part not in keys:
                raise QueryError(
                    f"The SELECT list uses {without_internal_names(part.name)}, which is neither grouped nor "
                    "aggregated. To compute with an expression that is grouped by, use a subquery."
                )


def bare(value: exp.Expr) -> exp.Expr:
    """Without parentheses, a subquery's included."""
    return value.unnest().unnest()


def _keys_of(group: exp.Expr) -> Iterator[exp.Expr]:
    for key in group.iter_expressions():
        yield from _keys_of(key) if isinstance(key, GROUPINGS) else [key]


def _tables_of(scope: NameScope) -> set[str]:
    return {column.table for each in scope.columns for column in each.value().find_all(exp.Column)}


def _is_aggregate(node: exp.Expr) -> bool:
    return isinstance(node, exp.AggFunc) or called_name(node) in AGGREGATES


def _has_over(function: exp.Expr) -> bool:
    while isinstance(function.parent, CLAUSES) and function.arg_key == "this":
        function = function.parent
    return isinstance(function, exp.Window)
