"""Queries whose result can change while the data and the time stay the same."""

from collections.abc import Callable

from sqlglot import exp

from medpartd.sql.errors import QueryError
from medpartd.sql.parsing import nodes_of
from medpartd.sql.trees import has_aggregate, row_limit

_RANDOM = (exp.Rand, exp.Randn, exp.Uuid, exp.TableSample)


def why_unstable(sql: str, dialect: str, count_rows: Callable[[str], int] | None = None) -> str | None:
    """With `count_rows`, an outermost LIMIT that cuts nothing off is let be."""

    def name(node: exp.Expr) -> str:
        return node.sql(dialect).strip()

    nodes = nodes_of(sql, dialect)
    for node in nodes:
        if isinstance(node, _RANDOM):
            return f"It uses random numbers ({name(node)}), so its result changes from run to run."
        if isinstance(node, exp.Query) and node.args.get("limit") and not _limit_is_determined(node):
            if node is nodes[0] and count_rows and _cuts_nothing(node, dialect, count_rows):
                continue
            return "It has LIMIT without ORDER BY, so which rows it returns is left to chance."
        if isinstance(node, exp.Limit) and node.this and not isinstance(node.this, exp.Order):
            return (
                "It has LIMIT without ORDER BY in an aggregate, so which values it keeps is left to chance."
            )
    return None


def _limit_is_determined(query: exp.Query) -> bool:
    inner = query.unnest()
    if query.args.get("order") or inner.args.get("order") or isinstance(query.parent, exp.Exists):
        return True
    one_row = isinstance(inner, exp.Select) and not inner.args.get("group")
    return one_row and any(map(has_aggregate, inner.expressions))


def _cuts_nothing(query: exp.Query, dialect: str, count_rows: Callable[[str], int]) -> bool:
    limit = row_limit(query)
    if query.args.get("offset") or not (limit and limit.is_int):
        return False
    most = int(limit.name)
    try:
        return count_rows(query.limit(most + 1).sql(dialect)) <= most
    except QueryError:
        return False
