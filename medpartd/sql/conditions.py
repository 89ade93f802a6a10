"""The comparisons of a query, wherever they stand: WHERE, ON, HAVING, IF or CASE."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from sqlglot import exp
from sqlglot.optimizer.scope import walk_in_scope

from medpartd.sql.lineage import is_period, merged
from medpartd.sql.relations import Relation
from medpartd.sql.trees import sql_excerpt

_OPERATORS: dict[type[exp.Expr], str] = {
    exp.EQ: "=", exp.NEQ: "!=", exp.GT: ">", exp.GTE: ">=", exp.LT: "<", exp.LTE: "<=", exp.In: "=",
    exp.Between: "between", exp.Is: "is", exp.Like: "like", exp.ILike: "like", exp.RegexpLike: "like",
    exp.StartsWith: "like", exp.EndsWith: "like", exp.Contains: "like",
}  # fmt: skip
_MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<="}
_DATE = re.compile(r"\d{4}-\d\d.*")


@dataclass(frozen=True)
class Condition:
    """Two are equal if they test the same columns in the same way against the same constants."""

    columns: frozenset[str]
    operator: str
    values: frozenset[str]
    on_groups: bool  # it tests an aggregate
    is_link: bool = field(compare=False)  # it matches one column with another, as a join does
    node: exp.Expr = field(compare=False)
    dialect: str = field(compare=False)

    @cached_property
    def on_period(self) -> bool:
        dated = self.node.find(exp.Extract, exp.Year) or any(map(_DATE.fullmatch, self.values))
        return bool(dated) or any(map(is_period, self.columns))

    def __str__(self) -> str:
        return sql_excerpt(
            self.node.parent if isinstance(self.node.parent, exp.Not) else self.node, self.dialect
        )


def conditions_in(relation: Relation) -> Iterator[Condition]:
    """Those of one SELECT, leaving out its subqueries."""
    for node in walk_in_scope(relation.node):
        parent = node.parent
        case = parent.parent if isinstance(parent, exp.If) and node is parent.this else None
        if isinstance(case, exp.Case) and case.this:  # CASE year WHEN 2024 THEN ...
            yield _condition("=", [case.this, node], case, relation)
        elif operator := _OPERATORS.get(type(node)):
            yield _condition(operator, list(node.iter_expressions()), node, relation)
        elif isinstance(node, exp.Column) and isinstance(parent, exp.Where | exp.Connector | exp.Not):
            yield _condition("=", [node, exp.true()], node, relation)


def _condition(operator: str, operands: list[exp.Expr], node: exp.Expr, relation: Relation) -> Condition:
    sides = list(map(relation.trace, operands))
    whole = merged(sides)
    is_link = operator == "=" and sum(side.reads_data for side in sides) > 1 and not whole.aggregates
    if operator in _MIRRORED and not sides[0].reads_data:  # 5 < x is x > 5
        operator = _MIRRORED[operator]
    if (isinstance(node.parent, exp.Not) or node.args.get("negate")) and operator != "!=":
        operator = "!=" if operator == "=" else f"not {operator}"
    values = frozenset(
        leaf.sql().lower() if isinstance(leaf, exp.Null | exp.Boolean) else leaf.name
        for operand, side in zip(operands, sides, strict=True)
        if not side.reads_data
        for leaf in operand.find_all(exp.Literal, exp.RawString, exp.Null, exp.Boolean)
    )
    dialect = relation.resolver.dialect
    return Condition(whole.columns, operator, values, bool(whole.aggregates), is_link, node, dialect)
