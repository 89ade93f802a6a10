"""Small readings of a query's tree, which need no names resolved."""

import re
from collections.abc import Iterator, Sequence
from typing import TypeVar

from sqlglot import exp

T = TypeVar("T")

_AGGREGATE_NAME = re.compile(r"(_|array|object)agg$|^jsonb?_group_", re.I)
_EXCERPT_CHARACTERS = 100


def sql_excerpt(node: exp.Expr, dialect: str) -> str:
    """A piece of SQL as a message shows it."""
    text = node.sql(dialect, comments=False)
    return f"`{text[:_EXCERPT_CHARACTERS]}{'…' * (len(text) > _EXCERPT_CHARACTERS)}`"


def conjuncts(condition: exp.Expr | None) -> Iterator[exp.Expr]:
    """The parts of a condition that are joined by AND."""
    while isinstance(condition, exp.Paren):
        condition = condition.this
    if isinstance(condition, exp.And):
        yield from conjuncts(condition.left)
        yield from conjuncts(condition.right)
    elif condition is not None:
        yield condition


def visible_ctes(node: exp.Expr, *, sees_later: bool = False) -> Iterator[exp.Expr]:
    """Those that a table's name may mean here. In some dialects a CTE also sees itself and later ones."""
    while parent := node.parent:
        if isinstance(parent, exp.With):
            yield from parent.expressions[: None if parent.recursive or sees_later else node.index or 0]
        elif not isinstance(node, exp.With) and (clause := parent.args.get("with_")):
            yield from clause.expressions
        node = parent


def is_aggregate(node: exp.Expr) -> bool:
    """Also those that sqlglot knows only by name, such as JSONB_AGG."""
    named = isinstance(node, exp.Anonymous) and _AGGREGATE_NAME.search(node.name)
    return isinstance(node, exp.AggFunc) or bool(named)


def has_aggregate(node: exp.Expr) -> bool:
    """Whether it turns many rows into one. A window's function does not, though its arguments may."""
    for inner in node.walk(prune=lambda inner: isinstance(inner, exp.Query)):
        if is_aggregate(inner):
            owner = inner.parent
            while isinstance(owner, exp.IgnoreNulls | exp.RespectNulls | exp.Filter):
                owner = owner.parent
            if not isinstance(owner, exp.Window):
                return True
    return False


def at_position(key: exp.Expr, items: Sequence[T]) -> T | None:
    """The item that `GROUP BY 2` or `ORDER BY 2` means. None for a key that is no position."""
    return items[int(key.to_py()) - 1] if key.is_int and 0 < int(key.to_py()) <= len(items) else None


def row_limit(query: exp.Expr) -> exp.Expr | None:
    """The number in its LIMIT, TOP or FETCH FIRST."""
    limit = query.args.get("limit")
    return (
        (limit.args.get("count") or limit.args.get("expression") or exp.Literal.number(1)) if limit else None
    )
