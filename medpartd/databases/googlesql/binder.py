"""Resolves every name by GoogleSQL's rules, and gives every expression its type.

DuckDB's rules differ: it prefers a column to an alias in GROUP BY, HAVING and ORDER BY, and sees aliases
in WHERE. sqlglot's qualifier follows neither engine through UNNEST and PIVOT. The tree that leaves here
has no star, no USING and no name with two meanings.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from sqlglot import exp

from medpartd.databases.googlesql import sources
from medpartd.databases.googlesql.grouping import GROUPINGS, WAS_NAME, bare, check_computed_keys, keys_of_all
from medpartd.databases.googlesql.inference import common_type, expect, infer
from medpartd.databases.googlesql.nodes import cannot_run, check_same_fields
from medpartd.databases.googlesql.scopes import (
    Field,
    NameScope,
    field_of,
    find,
    internal_name,
    require,
    struct_fields,
    struct_of,
)
from medpartd.databases.googlesql.sources import Relation
from medpartd.databases.googlesql.types import Named, type_of, typed
from medpartd.sql.errors import QueryError


@dataclass(frozen=True)
class Binder:
    open_table: Callable[[exp.Table], Relation]
    ctes: Mapping[str, Relation] = field(default_factory=dict)
    numbers: itertools.count[int] = field(default_factory=itertools.count)

    def table(self, node: exp.Table) -> Relation:
        """A WITH clause's name hides a stored table of that name."""
        return (not node.db and self.ctes.get(node.name.lower())) or self.open_table(node)

    def unique(self, name: str) -> str:
        return internal_name(name, next(self.numbers))

    def query(self, node: exp.Expr, outer: NameScope | None = None) -> tuple[exp.Query, list[Named]]:
        """The bound query and its columns."""
        if not isinstance(node, exp.Query):
            raise QueryError("Syntax error: a query was expected inside the parentheses.")
        if not isinstance(node, exp.Select) and any(map(node.args.get, ("order", "limit", "with_"))):
            node = _as_select(node)
        if isinstance(node, exp.Select):
            return node, self._with(node, outer)._select(node, outer)
        if isinstance(node, exp.SetOperation):
            return node, self._combine(node, outer, lambda _: self)
        return self.query(node.this, outer)

    def expression(self, node: exp.Expr, scope: NameScope) -> exp.Expr:
        if isinstance(node, exp.Column) and not node.is_star:
            value = scope.resolve([part.name for part in node.parts])
            value.meta[WAS_NAME] = True
            # An alias stands for a whole expression, whatever operators are around it.
            is_atom = isinstance(value, exp.Column | exp.Struct | exp.Anonymous)
            return value if is_atom else typed(exp.Paren(this=value), type_of(value))
        if isinstance(node, exp.Dot) and isinstance(node.expression, exp.Identifier):
            return field_of(self.expression(node.this, scope), node.expression.name)
        if isinstance(node, exp.Struct | exp.Tuple) and not isinstance(node.parent, exp.Any | exp.All):
            return struct_of([self._struct_field(each, scope) for each in node.expressions])
        if isinstance(node, exp.Query):
            return self._subquery(node, scope)
        if not isinstance(node, exp.DataType):
            for child in list(node.iter_expressions()):
                if (bound := self.expression(child, scope)) is not child:
                    child.replace(bound)
        try:
            return typed(node, infer(node))
        except QueryError:
            for name in filter(None, (part.meta_get("hides_column") for part in node.iter_expressions())):
                raise QueryError(
                    f"In GoogleSQL, {name} here is the table's whole row, not the column of that name: "
                    f"give the table an alias, as in `AS c`, and write c.{name}."
                ) from None
            raise

    def _struct_field(self, node: exp.Expr, scope: NameScope) -> tuple[str, exp.Expr]:
        if isinstance(node, exp.PropertyEQ):
            return node.name, self.expression(node.expression, scope)
        name = "" if isinstance(node.parent, exp.Tuple) else _output_name(node)
        return name, self.expression(node.unalias(), scope)

    def _subquery(self, node: exp.Query, scope: NameScope) -> exp.Expr:
        parent, in_parentheses = node.parent, isinstance(node, exp.Subquery)
        query, columns = self.query(node.copy(), scope)
        if len(columns) > 1 and not isinstance(parent, exp.Exists):
            raise QueryError("A subquery used as a value must select one column, or use SELECT AS STRUCT.")
        return typed(exp.Subquery(this=query) if in_parentheses else query, columns[0][1])

    def _with(self, node: exp.Select, outer: NameScope | None) -> Binder:
        binder = self
        if len({cte.alias.lower() for cte in node.ctes}) < len(node.ctes):
            raise QueryError("Two queries of one WITH clause have the same name.")
        for cte in node.ctes:
            binder = binder._cte(cte, outer, recursive=node.args["with_"].recursive)
        return binder

    def _cte(self, cte: exp.CTE, outer: NameScope | None, *, recursive: bool) -> Binder:
        name, unique, body = cte.alias.lower(), self.unique(cte.alias), cte.this.unnest()

        def knowing(columns: Sequence[Named]) -> Binder:
            return replace(self, ctes={**self.ctes, name: (unique, columns)})

        if recursive and isinstance(body, exp.Union) and not body.args.get("order"):
            columns = self._combine(body, outer, knowing)
        else:
            body, columns = self.query(sources.as_table(body), outer)
        cte.set("this", body)
        cte.set("alias", sources.table_alias(unique))
        return knowing(columns)

    def _combine(
        self, node: exp.SetOperation, outer: NameScope | None, for_right: Callable[[Sequence[Named]], Binder]
    ) -> list[Named]:
        operator = node.key.upper()
        if node.args.get("by_name") or node.side or node.kind:
            raise cannot_run(f"{operator} BY NAME or CORRESPONDING")
        left, ours = self.query(node.this, outer)
        right, theirs = for_right(ours).query(node.expression, outer)
        if len(ours) != len(theirs):
            raise QueryError(f"The queries of a {operator} have {len(ours)} and {len(theirs)} columns.")
        for (_, kind), (_, other) in zip(ours, theirs, strict=True):
            check_same_fields([kind, other])
        for key, side in (("this", left), ("expression", right)):
            node.set(key, exp.Subquery(this=side) if isinstance(node.args[key], exp.Subquery) else side)
        return [
            (name, common_type([kind, other], f"Column {index} of the {operator}", text_literals=True))
            for index, ((name, kind), (_, other)) in enumerate(zip(ours, theirs, strict=True), 1)
        ]

    def _select(self, node: exp.Select, outer: NameScope | None) -> list[Named]:
        scope = NameScope(outer)
        if source := node.args.get("from_"):
            sources.bind_from(self, source, node.args.get("joins") or [], scope)
        scope.later_aliases = frozenset(each.alias.lower() for each in node.expressions)
        selected = [each for item in node.expressions for each in self._select_item(item, scope)]
        if not selected:
            raise QueryError("SELECT * EXCEPT leaves no column.")
        with_aliases = NameScope(scope, selected)
        for clause, visible in (("where", scope), ("having", with_aliases), ("qualify", with_aliases)):
            if condition := node.args.get(clause):
                expect(self.expression(condition, visible).this, "BOOL", clause.upper())
        for window in node.args.get("windows") or []:
            self.expression(window, scope)
        as_struct = node.text("kind").upper() == "STRUCT"
        if group := node.args.get("group"):
            if group.args.pop("all", None):
                group.set("expressions", keys_of_all(selected, scope))
            self._group(group, scope, selected, by_position=not as_struct)
        for ordered in node.args["order"].expressions if node.args.get("order") else []:
            ordered.set("this", self._order_key(ordered.this, node, with_aliases, by_position=not as_struct))
        outputs = [(each.name, each.value()) for each in selected]
        if group:
            check_computed_keys(node, [value for _, value in outputs])
        if as_struct:
            outputs = [("", struct_of(outputs))]
        elif node.args.get("kind"):
            raise cannot_run("SELECT AS VALUE")
        node.set("kind", None)
        node.set("expressions", sources.aliased(outputs))
        return [(name, type_of(value)) for name, value in outputs]

    def _select_item(self, item: exp.Expr, scope: NameScope) -> list[Field]:
        if isinstance(item, exp.Star):
            if not scope.columns:
                raise QueryError("SELECT * needs a FROM clause.")
            return self._star(item, scope.columns, scope)
        if isinstance(item, exp.Column) and item.is_star:
            return self._star(item.this, scope.expand([part.name for part in item.parts[:-1]]), scope)
        if isinstance(item, exp.Dot) and item.is_star:
            return self._star(item.expression, struct_fields(self.expression(item.this, scope)), scope)
        return [Field(_output_name(item), self.expression(item.unalias(), scope))]

    def _star(self, star: exp.Expr, fields: list[Field], scope: NameScope) -> list[Field]:
        dropped = {each.name.lower() for each in star.args.get("except_") or []}
        changed = {each.alias.lower(): each for each in star.args.get("replace") or []}
        for name in sorted((dropped | changed.keys()) - {each.name.lower() for each in fields}):
            require(fields, name, f"Column {name} in EXCEPT or REPLACE does not exist")
        return [
            self._select_item(changed[each.name.lower()], scope)[0] if each.name.lower() in changed else each
            for each in fields
            if each.name.lower() not in dropped
        ]

    def _group(self, node: exp.Expr, scope: NameScope, selected: list[Field], *, by_position: bool) -> None:
        for key in list(node.iter_expressions()):
            if isinstance(key, GROUPINGS):
                self._group(key, scope, selected, by_position=by_position)
            elif position := _position(key.unnest(), selected, "GROUP BY"):
                key.replace(exp.Literal.number(position) if by_position else selected[position - 1].value())
            elif isinstance(key, exp.Literal):
                raise QueryError("GROUP BY takes no literal but a position: name a column or an alias.")
            elif (bound := self.expression(key, scope)) is not key:
                key.replace(bound)

    def _order_key(self, key: exp.Expr, node: exp.Select, scope: NameScope, *, by_position: bool) -> exp.Expr:
        if position := _position(key, scope.columns, "ORDER BY"):
            return exp.Literal.number(position) if by_position else scope.columns[position - 1].value()
        if node.args.get("distinct"):
            kept = [bare(each.value()) for each in scope.columns]
            for part in key.walk(prune=lambda at: isinstance(at, exp.Query)):
                if isinstance(part, exp.AggFunc):
                    raise QueryError("After SELECT DISTINCT, ORDER BY takes no aggregate: use its alias.")
                if isinstance(part, exp.Column) and bare(self.expression(part, scope)) not in kept:
                    raise QueryError(
                        f"After SELECT DISTINCT, ORDER BY sees only what is selected, not {part.name}."
                    )
        bound = self.expression(key, scope)
        return typed(exp.Coalesce(this=bound), type_of(bound)) if isinstance(bound, exp.Literal) else bound


def _position(key: exp.Expr, selected: list[Field], clause: str) -> int | None:
    """The place in the SELECT list that a number or a bare alias stands for."""
    if isinstance(key, exp.Literal) and key.is_int:
        if not 1 <= int(key.name) <= len(selected):
            raise QueryError(f"{clause} {key.name} is past the {len(selected)} selected columns.")
        return int(key.name)
    if isinstance(key, exp.Column) and not key.table and (found := find(selected, key.name)):
        return selected.index(found) + 1
    return None


def _output_name(item: exp.Expr) -> str:
    named = item if isinstance(item, exp.Alias) or not isinstance(item, exp.Paren) else item.unnest()
    return named.output_name if isinstance(named, exp.Alias | exp.Column | exp.Dot) else ""


def _as_select(node: exp.Query) -> exp.Select:
    """A set operation or parentheses with clauses of their own, as a SELECT * with those clauses."""
    clauses = {key: node.args.pop(key, None) for key in ("with_", "order", "limit", "offset")}
    return exp.Select(expressions=[exp.Star()], from_=exp.From(this=exp.Subquery(this=node)), **clauses)
