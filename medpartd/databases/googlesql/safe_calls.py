"""SAFE.f(...) and the SAFE_ operators, which give NULL where the plain call fails."""

from sqlglot import exp

from medpartd.databases.googlesql.aggregates import function_in
from medpartd.databases.googlesql.nodes import call
from medpartd.databases.googlesql.types import type_of, typed

SAFE_OPERATORS: dict[type, type[exp.Expr]] = {
    exp.SafeAdd: exp.Add,
    exp.SafeSubtract: exp.Sub,
    exp.SafeMultiply: exp.Mul,
    exp.SafeNegate: exp.Neg,
}


def mark_safe_arguments(node: exp.Expr) -> None:
    """Note what a SAFE call is given, before rules bury it in other calls."""
    if isinstance(node, exp.SafeFunc):
        node.meta["aggregate"] = isinstance(function_in(node.this), exp.AggFunc)
        node = node.this
    elif type(node) not in SAFE_OPERATORS:
        return
    for part in node.iter_expressions():
        part.meta["argument"] = not isinstance(part, exp.Literal | exp.RawString | exp.Var | exp.Null)


def safe_calls(node: exp.Expr) -> exp.Expr | None:
    if isinstance(node, exp.SafeFunc):
        return node.this if node.meta.get("aggregate") else _tried(node.this)
    if operator := SAFE_OPERATORS.get(type(node)):
        return _tried(operator(this=node.this, expression=node.args.get("expression")))
    if isinstance(node, exp.SafeDivide):
        return exp.Paren(
            this=exp.Div(this=exp.Paren(this=node.this), expression=call("nullif", node.expression, 0))
        )
    return None


def _tried(function: exp.Expr) -> exp.Expr:
    """The arguments are computed outside TRY, as their errors count and TRY takes no aggregate."""
    arguments = [
        part
        for part in function.walk(prune=lambda at: at is not function and bool(at.meta.get("argument")))
        if part is not function and part.meta.get("argument")
    ]
    if not arguments:
        return exp.Try(this=function)
    row = call("row", *(part.copy() for part in arguments))
    for index, part in enumerate(arguments, 1):
        part.replace(typed(call("struct_extract_at", exp.var("arguments"), index), type_of(part)))
    body = exp.Lambda(this=exp.Try(this=function), expressions=[exp.to_identifier("arguments")], colon=True)
    return call("list_extract", call("list_transform", exp.Array(expressions=[row]), body), 1)
