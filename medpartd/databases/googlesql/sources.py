"""Binds a FROM clause: tables, subqueries, UNNEST, joins, PIVOT and UNPIVOT."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Protocol

from sqlglot import exp

from medpartd.databases.googlesql.inference import common_type, expect
from medpartd.databases.googlesql.nodes import call, cannot_run
from medpartd.databases.googlesql.scopes import (
    Field,
    NameScope,
    internal_name,
    relation_fields,
    require,
    struct_fields,
)
from medpartd.databases.googlesql.types import ArrayOf, Named, StructOf, element_of, type_of, typed
from medpartd.sql.errors import QueryError

# A table's name in DuckDB, and its columns.
Relation = tuple[str, Sequence[Named]]


class SourceBinder(Protocol):
    """What a FROM clause needs of the binder, since it holds subqueries and conditions of its own."""

    def table(self, node: exp.Table) -> Relation: ...

    def unique(self, name: str) -> str: ...

    def query(self, node: exp.Expr, outer: NameScope | None) -> tuple[exp.Query, list[Named]]: ...

    def expression(self, node: exp.Expr, scope: NameScope) -> exp.Expr: ...


def table_alias(name: str) -> exp.TableAlias:
    return exp.TableAlias(this=exp.to_identifier(name, quoted=True))


def aliased(outputs: Sequence[tuple[str, exp.Expr]]) -> list[exp.Expr]:
    return [
        exp.Alias(this=value, alias=exp.to_identifier(internal_name(name, index), quoted=True))
        for index, (name, value) in enumerate(outputs)
    ]


def as_table(query: exp.Expr) -> exp.Expr:
    """Read as a table, the fields of SELECT AS STRUCT are columns."""
    if isinstance(query, exp.Select) and query.text("kind").upper() == "STRUCT":
        query.set("kind", None)
    return query


def bind_from(binder: SourceBinder, first: exp.Expr, joins: Sequence[exp.Join], scope: NameScope) -> None:
    """Bind `first.this` and its joins in place, and put what they offer into `scope`."""
    scope.columns = _source(binder, first, scope)
    for join in joins:
        if join.kind == "CROSS" and (join.args.get("on") or join.args.get("using")):
            raise QueryError("CROSS JOIN takes no ON or USING: write JOIN.")
        using = [name.name for name in join.args.get("using") or []]
        right = _source(binder, join, scope)
        if using:
            scope.columns = _join_using(join, using, scope.columns, right)
            continue
        scope.columns = [*scope.columns, *right]
        if condition := join.args.get("on"):
            join.set("on", expect(binder.expression(condition, scope), "BOOL", "ON"))
        elif join.kind != "CROSS":
            join.set("on", exp.true())


def _join_using(join: exp.Join, names: list[str], left: list[Field], right: list[Field]) -> list[Field]:
    merged, conditions, used = [], [], []
    for name in names:
        problem = f"Column {name} of USING is not on both sides of the join"
        ours, theirs = require(left, name, problem), require(right, name, problem)
        kind = common_type([type_of(ours.value()), type_of(theirs.value())], f"USING ({name})")
        either = typed(exp.Coalesce(this=ours.value(), expressions=[theirs.value()]), kind)
        merged.append({"FULL": Field(ours.name, either), "RIGHT": theirs}.get(join.side, ours))
        conditions.append(exp.EQ(this=ours.value(), expression=theirs.value()))
        used += [ours, theirs]
    join.set("using", None)
    join.set("on", exp.and_(*conditions, copy=False))
    return merged + [each for each in (*left, *right) if each not in used]


def _source(binder: SourceBinder, holder: exp.Expr, scope: NameScope) -> list[Field]:
    node = holder.this
    if node.args.get("sample") or node.args.get("version"):
        raise cannot_run("TABLESAMPLE or FOR SYSTEM_TIME")
    if isinstance(node, exp.Unnest):
        return _unnest(binder, holder, scope)
    if isinstance(node, exp.Subquery) and _holds_joins(node):
        inner = NameScope(scope.parent)
        joins = node.this.args.pop("joins", None) or []
        bind_from(binder, node, joins, inner)
        node.this.set("joins", joins)
        scope.tables |= inner.tables
        return inner.columns
    name = node.alias or (node.name.rpartition(".")[2] if isinstance(node, exp.Table) else "")
    bound: exp.Expr
    if isinstance(node, exp.Table):
        stored, columns = binder.table(node)
        bound = exp.Table(this=exp.to_identifier(stored, quoted=True))
    else:
        query, columns = binder.query(as_table(node.this), scope.parent)
        bound = exp.Subquery(this=query)
    for pivot in node.args.get("pivots") or []:
        inner = NameScope(scope.parent)
        inner.columns = _add_to_scope(binder, bound, name, columns, inner)
        outputs, select = (_unpivot if pivot.unpivot else _pivot)(binder, pivot, inner)
        select.set("from_", exp.From(this=bound))
        select.set("expressions", aliased(outputs))
        name, bound, columns = pivot.alias, exp.Subquery(this=select), [(n, type_of(v)) for n, v in outputs]
    holder.set("this", bound)
    return _add_to_scope(binder, bound, name, columns, scope)


def _holds_joins(node: exp.Subquery) -> bool:
    inner = node.this
    return not isinstance(inner, exp.Select) and (
        not isinstance(inner, exp.Query) or bool(inner.args.get("joins"))
    )


def _add_to_scope(
    binder: SourceBinder, bound: exp.Expr, name: str, columns: Sequence[Named], scope: NameScope
) -> list[Field]:
    unique = binder.unique(name)
    bound.set("alias", table_alias(unique))
    fields = relation_fields(unique, columns)
    if name.lower() in scope.tables:
        raise QueryError(f"The table alias {name} is used twice in one FROM clause.")
    if name:
        scope.tables[name.lower()] = fields
    return fields


def _unnest(binder: SourceBinder, holder: exp.Expr, scope: NameScope) -> list[Field]:
    node = holder.this
    array = binder.expression(node.expressions[0], scope)
    if not isinstance(type_of(array), ArrayOf | None) and type_of(array) != "NULL":
        raise QueryError(f"UNNEST needs an array, not {type_of(array)}.")
    name = next(iter(node.alias_column_names), "")
    outputs = [(name, typed(call("unnest", array), element_of(type_of(array))))]
    if offset := node.args.get("offset"):
        outputs.append((offset.name, typed(call("unnest", call("gs_offsets", array.copy())), "INT64")))
    bound = exp.Subquery(this=exp.Select(expressions=aliased(outputs)))
    holder.set("this", bound)
    element, *rest = _add_to_scope(binder, bound, "", [(n, type_of(value)) for n, value in outputs], scope)
    scope.hidden.append(element)
    is_struct = isinstance(type_of(element.value()), StructOf)
    return [*(struct_fields(element.value()) if is_struct else [element]), *rest]


Reshaped = tuple[list[tuple[str, exp.Expr]], exp.Select]


def _pivot(binder: SourceBinder, pivot: exp.Pivot, scope: NameScope) -> Reshaped:
    """One filtered aggregate per value, grouped by the columns that PIVOT does not mention."""
    choice = pivot.fields[0]
    mentioned = {
        c.name.lower() for part in (choice.this, *pivot.expressions) for c in part.find_all(exp.Column)
    }
    outputs = [(each.name, each.value()) for each in scope.columns if each.name.lower() not in mentioned]
    keys = [value.copy() for _, value in outputs]
    for value in choice.expressions:
        literal = value.unalias()
        label = value.alias or (literal.name if literal.is_string else literal.sql().replace("-", "minus_"))
        for aggregate in pivot.expressions:
            chosen = exp.NullSafeEQ(this=choice.this.copy(), expression=literal.copy())
            filtered = exp.Filter(this=aggregate.unalias().copy(), expression=exp.Where(this=chosen))
            prefixed = aggregate.alias or (label.isdigit() and literal.is_number)
            name = f"{aggregate.alias}_{label}" if prefixed else label
            outputs.append((name, binder.expression(filtered, scope)))
    return outputs, exp.Select(group=exp.Group(expressions=keys) if keys else None)


def _unpivot(binder: SourceBinder, pivot: exp.Pivot, scope: NameScope) -> Reshaped:
    """A lateral UNNEST of the chosen columns beside their labels."""
    choice = pivot.fields[0]
    if isinstance(pivot.expressions[0], exp.Tuple):
        raise cannot_run("UNPIVOT into several value columns")
    names = [each.unalias().name for each in choice.expressions]
    chosen = [require(scope.columns, name, f"Unrecognized name: {name}") for name in names]
    labels = [
        label
        if isinstance(label := each.args.get("alias"), exp.Literal)
        else exp.Literal.string(each.output_name)
        for each in choice.expressions
    ]
    values = [each.value() for each in chosen]
    columns: list[Named] = [
        (pivot.expressions[0].name, common_type([type_of(each) for each in values], "UNPIVOT")),
        (choice.this.name, "STRING" if labels[0].is_string else "INT64"),
    ]
    lists = [call("unnest", exp.Array(expressions=each)) for each in (values, labels)]
    lateral = exp.Subquery(
        this=exp.Select(expressions=aliased([(c[0], v) for c, v in zip(columns, lists, strict=True)]))
    )
    value, label = _add_to_scope(binder, lateral, "", columns, scope)
    select = exp.Select(joins=[exp.Join(this=lateral, kind="CROSS")])
    if not pivot.args.get("include_nulls"):
        select.set("where", exp.Where(this=value.value().is_(exp.null()).not_()))
    kept = [each for each in scope.columns if each not in chosen]
    return [(each.name, each.value()) for each in (*kept, value, label)], select
