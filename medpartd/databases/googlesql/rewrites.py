"""Rules that make a bound expression mean in DuckDB what it means in GoogleSQL.

A rule gets a node whose parts are already rewritten, and returns its replacement or None.
Functions named `gs_...` are in macros.sql or, for geography, in embedded/geography.py.
"""

import re
from collections.abc import Callable
from functools import partial, reduce

from sqlglot import exp

from medpartd.databases.googlesql.casts import by_position, casts
from medpartd.databases.googlesql.inference import BITWISE
from medpartd.databases.googlesql.nodes import call, cannot_run, cast, check_same_fields, literal_text
from medpartd.databases.googlesql.safe_calls import SAFE_OPERATORS, safe_calls
from medpartd.databases.googlesql.text import patterns, text
from medpartd.databases.googlesql.types import NUMBERS, ArrayOf, StructOf, type_of
from medpartd.sql.parsing import called_name

# A macro of the function's own name takes these arguments.
_MACROS: dict[type, tuple[str, ...]] = {
    exp.Left: ("this", "expression"),
    exp.Right: ("this", "expression"),
    exp.Repeat: ("this", "times"),
    exp.Pad: ("this", "expression", "fill_pattern"),
    exp.Split: ("this", "expression"),
    exp.Unicode: ("this",),
    exp.ArrayFirst: ("this",),
    exp.ArrayLast: ("this",),
    exp.RangeBucket: ("this", "expression"),
}
# Where a whole number is a value that arithmetic may reach; DuckDB would make it 32 bits wide.
_VALUE_PLACES = (
    *(exp.Add, exp.Sub, exp.Mul, exp.Alias, exp.Array, exp.If, exp.Case, exp.Coalesce, exp.Paren),
    *(exp.PropertyEQ, exp.BitwiseNot, *BITWISE, *SAFE_OPERATORS),
)


def numbers(node: exp.Expr) -> exp.Expr | None:
    kind, parent = type_of(node), node.parent
    if isinstance(node, exp.Literal) and kind == "FLOAT64" and parent:
        beside = parent.parent if isinstance(parent, exp.Neg) and parent.parent else parent
        if "NUMERIC" in (type_of(beside), *map(type_of, beside.iter_expressions())):
            return None
        return exp.Literal(this=node.name if "e" in node.name.lower() else f"{node.name}e0", is_string=False)
    if (
        kind == "INT64"
        and (node.is_int or isinstance(node, exp.HexString))
        and isinstance(parent, _VALUE_PLACES)
    ):
        return cast(node, "INT64")
    if isinstance(node, exp.IntDiv) and kind == "NUMERIC":
        return call("gs_numeric_div", node.this, node.expression)
    if isinstance(node, exp.Lag | exp.Lead) and kind in NUMBERS and type_of(node.this) != kind:
        node.set("this", cast(node.this, kind))
    if isinstance(node, exp.Mul | exp.Div) and kind == "NUMERIC":
        return cast(node, "NUMERIC")
    if isinstance(node, exp.Add | exp.Sub) and kind == "DATE":
        for side in (node.this, node.expression):
            if type_of(side) == "INT64":
                side.replace(cast(side.copy(), "INTEGER"))
    if isinstance(node, BITWISE) and isinstance(node.this, BITWISE) and type(node.this) is not type(node):
        raise cannot_run("different bit operators without parentheses")
    if kind == "INTERVAL" and not isinstance(node, exp.Interval):
        raise cannot_run("arithmetic that gives an INTERVAL")
    return None


def structs(node: exp.Expr) -> exp.Expr | None:
    parts = list(node.iter_expressions())
    if isinstance(node, exp.If | exp.Case | exp.Coalesce) and node.parent:
        chosen = node.parent if node.arg_key == "ifs" else node
        check_same_fields(map(type_of, [chosen, *(part for part in parts if part.arg_key != "this")]))
    elif isinstance(node, exp.Array) and len(parts) > 1 and isinstance(type_of(parts[0]), StructOf):
        node.set("expressions", [parts[0], *map(by_position, parts[1:])])
    elif isinstance(node, exp.Predicate) and isinstance(node.this, exp.Struct):
        for part in parts:
            select = part.this if isinstance(part, exp.Subquery) else None
            if isinstance(select, exp.Select) and isinstance(struct := select.selects[0].this, exp.Struct):
                select.set("expressions", [pair.expression for pair in struct.expressions])
            elif isinstance(part, exp.Struct):
                part.replace(exp.Tuple(expressions=[pair.expression for pair in part.expressions]))
    return None


def arrays(node: exp.Expr) -> exp.Expr | None:
    if isinstance(node, exp.Bracket):
        if not isinstance(type_of(node.this), ArrayOf):
            raise cannot_run("an index into anything but an array")
        function = "gs_safe_element" if node.args.get("safe") else "gs_element"
        return call(function, node.this, node.expressions[0], node.args.get("offset") or 0)
    if isinstance(node, exp.ArrayConcat):
        parts: list[exp.Expr] = list(node.iter_expressions())
        return reduce(partial(call, "gs_array_concat"), parts)
    if isinstance(node, exp.GenerateSeries):
        if type_of(node) != ArrayOf("INT64"):
            raise cannot_run("GENERATE_ARRAY with fractions")
        return call("gs_generate_array", *node.iter_expressions())
    return None


def dates(node: exp.Expr) -> exp.Expr | None:
    if isinstance(node, exp.Extract):
        part = node.name.upper()
        if isinstance(node.this, exp.WeekStart):
            raise cannot_run("EXTRACT with WEEK(weekday)")
        if part == "WEEK":
            return call("gs_extract_week", node.expression)
        if per_second := {"MILLISECOND": 1_000, "MICROSECOND": 1_000_000}.get(part):
            return call("mod", call("date_part", part, node.expression), per_second)
        if part in ("DATE", "DATETIME", "TIME"):
            return cast(cast(node.expression, "DATETIME"), part)
    if isinstance(node, exp.UnixSeconds):
        return call("floor", call("epoch", cast(node.this, "TIMESTAMP")))
    if isinstance(node, exp.TimestampDiff):
        return call("gs_timestamp_diff", node.this, node.expression, node.text("unit"))
    if isinstance(node, exp.TimeToStr | exp.StrToDate | exp.StrToTime | exp.ParseDatetime):
        if node.args.get("zone"):
            raise cannot_run(f"{called_name(node)} with a time zone")
        template = literal_text(node.args["format"], called_name(node) or "")
        if any(element not in "YymdHIMSjbBaApUWVGuw%" for element in re.findall("%(.)", template)):
            raise cannot_run(f"{called_name(node)} with this format")
    return None


def simple_functions(node: exp.Expr) -> exp.Expr | None:
    name = called_name(node)
    if name and type(node) in _MACROS:
        return call(f"gs_{name.lower()}", *map(node.args.get, _MACROS[type(node)]))
    if name in ("ERROR", "IEEE_DIVIDE", "NULLIFZERO", "ZEROIFNULL"):
        return call(f"gs_{name.lower()}", *node.iter_expressions())
    if isinstance(node, exp.Pow | exp.Exp):
        return call("gs_finite", call(node.key, *node.iter_expressions()))
    rounds = isinstance(node, exp.Round | exp.Trunc) and not node.args.get("truncate")
    if rounds and (digits := node.args.get("decimals")):
        return call(f"gs_{node.key}", node.this, digits)
    return None


def text_functions_on_bytes(node: exp.Expr) -> None:
    if type_of(node) == "BYTES" and isinstance(
        node, (exp.Substring, exp.Trim, exp.Reverse, exp.GroupConcat, *_MACROS)
    ):
        raise cannot_run(f"{called_name(node)} on BYTES")


RULES: tuple[Callable[[exp.Expr], exp.Expr | None], ...] = (
    text_functions_on_bytes,
    numbers,
    casts,
    structs,
    arrays,
    text,
    patterns,
    dates,
    simple_functions,
    safe_calls,
)
