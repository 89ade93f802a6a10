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
WAS_NAME = "was_name"  # marks what an alias, a field or a column of USING was replaced by


def keys_of_all(selected: list[Field], scope: NameScope) -> list[exp.Expr]:
    """GROUP BY ALL takes the items that read the FROM clause and hold no aggregate or window."""
    tables = {column.table for each in scope.columns for column in each.value().find_all(exp.Column)}
    keys: list[exp.Expr] = []
    for position, each in enumerate(selected, 1):
        value = each.value()
        parts = value.walk(prune=lambda at: isinstance(at, exp.Query))
        folds = any(isinstance(part, exp.Window) or _is_aggregate(part) for part in parts)
        if not folds and any(column.table in tables for column in value.find_all(exp.Column)):
            keys.append(exp.Literal.number(position))
    return keys or [exp.Tuple()]


def check_computed_keys(select: exp.Select, values: list[exp.Expr]) -> None:
    """With GROUP BY f(x), GoogleSQL allows f(x) and its alias, but not f(x) + 1 as DuckDB does."""
    keys = [bare(at_position(key, values) or key) for key in _keys_of(select.args["group"])]
    if not (computed := [key for key in keys if not isinstance(key, exp.Column)]):
        return
    order = select.args.get("order")
    conditions = filter(None, map(select.args.get, ("having", "qualify")))
    for whole in (*values, *conditions, *(each.this for each in (order.expressions if order else ()))):
        if bare(whole) in keys:
            continue
        for part in whole.walk(prune=_is_settled):
            if part in computed and not _is_settled(part):
                for column in (each for each in part.find_all(exp.Column) if each not in keys):
                    raise QueryError(
                        f"Column {without_internal_names(column.name)} is neither grouped nor aggregated. An "
                        "expression of GROUP BY cannot be part of another: use its alias, or a subquery."
                    )


def bare(value: exp.Expr) -> exp.Expr:
    """Without parentheses, a subquery's included."""
    return value.unnest().unnest()


def _keys_of(group: exp.Expr) -> Iterator[exp.Expr]:
    for key in group.iter_expressions():
        yield from _keys_of(key) if isinstance(key, GROUPINGS) else [key]


def _is_aggregate(node: exp.Expr) -> bool:
    return isinstance(node, exp.AggFunc) or called_name(node) in AGGREGATES


def _is_settled(node: exp.Expr) -> bool:
    """Whether it has one value in a group whatever is inside it, or was written as a plain name."""
    is_folded = _is_aggregate(node) and not _has_over(node)
    return is_folded or isinstance(node, exp.Query) or bool(node.meta_get(WAS_NAME))


def _has_over(function: exp.Expr) -> bool:
    while isinstance(function.parent, CLAUSES) and function.arg_key == "this":
        function = function.parent
    return isinstance(function, exp.Window)
