"""The stages from a guarded GoogleSQL tree to DuckDB's SQL: bind, rewrite, write."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass

from sqlglot import ErrorLevel, exp
from sqlglot.errors import UnsupportedError

from medpartd.databases.googlesql import aggregates
from medpartd.databases.googlesql.binder import Binder
from medpartd.databases.googlesql.geography_calls import rewrite_geography
from medpartd.databases.googlesql.inference import COMPARISONS
from medpartd.databases.googlesql.macros import check_growth
from medpartd.databases.googlesql.nodes import call, cannot_run, cast
from medpartd.databases.googlesql.rewrites import RULES
from medpartd.databases.googlesql.safe_calls import mark_safe_arguments
from medpartd.databases.googlesql.scopes import internal_name
from medpartd.databases.googlesql.sources import Relation
from medpartd.databases.googlesql.types import NUMBERS, Named, holds, type_of, typed
from medpartd.sql.functions import EMBEDDED
from medpartd.sql.parsing import called_name

_RESULT_TYPES = ("INT64", "FLOAT64", "NUMERIC", "DATE", "DATETIME", "TIMESTAMP")
_ORDERING = (*COMPARISONS, exp.Between, exp.Order, exp.Max, exp.Min, exp.Greatest, exp.Least)


@dataclass(frozen=True)
class Translation:
    sql: str
    names: list[str]  # of the result's columns
    helpers: set[str]  # the `gs_...` functions that it calls


def translate(tree: exp.Query, open_table: Callable[[exp.Table], Relation], max_rows: int) -> Translation:
    """Changes `tree` in place, so it cannot be used again."""
    bound, columns = Binder(open_table).query(tree)
    duck = _as_result(_rewrite(bound), columns, max_rows)
    check_growth(duck)
    calls = [node for node in duck.find_all(exp.Anonymous) if node.name.startswith("gs_")]
    for node in calls:
        if node.name == "gs_ieee_divide" and duck.find(*_ORDERING):
            node.set("this", "gs_ieee_divide_compared")
    try:
        sql = duck.sql("duckdb", copy=False, unsupported_level=ErrorLevel.IMMEDIATE)
    except UnsupportedError as error:
        raise cannot_run(f"part of this query ({error})") from None
    unnamed = itertools.count()
    names = [name or f"f{next(unnamed)}_" for name, _ in columns]
    return Translation(sql, names, {node.name for node in calls})


def _as_result(query: exp.Expr, columns: list[Named], max_rows: int) -> exp.Expr:
    """Columns in the types that BigQuery's client gives. DuckDB keeps a subquery's order."""
    values = []
    for index, (name, kind) in enumerate(columns):
        value: exp.Expr = exp.column(internal_name(name, index), quoted=True)
        if kind == "GEOGRAPHY":
            value = call("gs_st_astext", value)
        elif holds(kind, "GEOGRAPHY"):
            raise cannot_run("a query that returns a GEOGRAPHY inside an array or struct: use ST_ASTEXT")
        elif kind in (*NUMBERS, "NULL"):
            value = cast(value, "INT64" if kind == "NULL" else kind)
        values.append(exp.Alias(this=value, alias=exp.to_identifier(f"c{index}")))
    limit = exp.Limit(expression=exp.Literal.number(max_rows))
    return exp.Select(expressions=values, from_=exp.From(this=exp.Subquery(this=query)), limit=limit)


def _rewrite(node: exp.Expr) -> exp.Expr:
    if isinstance(node, exp.Column | exp.DataType | exp.Identifier):
        return node
    name, kind = called_name(node), type_of(node)
    if name and name not in EMBEDDED and not name.startswith("ST_"):
        raise cannot_run(name)
    is_whole = not (isinstance(node.parent, aggregates.CLAUSES) and node.arg_key == "this")
    is_call = is_whole and called_name(aggregates.function_in(node)) is not None
    if is_call:
        aggregates.check_call(node)
    mark_safe_arguments(node)
    for child in list(node.iter_expressions()):
        # A rule may move the child into a new node, so note its place first.
        key, index, is_argument = child.arg_key, child.index, child.meta_get("argument")
        if (changed := _rewrite(child)) is not child and key:
            changed.meta["argument"] = is_argument
            node.set(key, changed, index)
    result = next(filter(None, (rule(node) for rule in RULES)), node)
    if is_call:
        result = aggregates.rewrite_call(rewrite_geography(result))
        if kind in _RESULT_TYPES:  # DuckDB's own result is often narrower, wider or of another kind
            result = cast(result, kind)
    return typed(result, kind)
