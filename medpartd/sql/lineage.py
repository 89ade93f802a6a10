"""What goes into an expression, followed back to the tables' columns."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import IntEnum
from functools import lru_cache
from typing import Literal, NamedTuple

from sqlglot import exp

from medpartd.sql.forms import Forms, forms_of, is_hundred, places_of
from medpartd.sql.trees import is_aggregate, sql_excerpt


class Role(IntEnum):
    """What a value is for. Where several meet in one column, the highest decides."""

    NULL = 0
    KEY = 1  # it identifies a row
    COPIED = 2  # from a column of unknown type, so only its cells can tell
    MEASURE = 3


Trait = Literal[
    "period",  # a date, or a part of one
    "rank",
    "extreme",  # a MIN or MAX
    "cast",  # so its type no longer tells what was copied
    "summed",  # computed over many rows, so its last digits may vary from run to run
]


@dataclass(frozen=True)
class Aggregate:
    """One call of an aggregate function. Two are equal if they compute the same from the same columns."""

    function: str
    columns: frozenset[str]
    arithmetic: frozenset[str]  # done on each row first
    nested: bool  # over values that were aggregated already
    node: exp.Expr = field(compare=False)
    dialect: str = field(compare=False)

    def __str__(self) -> str:
        return sql_excerpt(self.node, self.dialect)


class Lineage(NamedTuple):
    """A test, as in IF, CASE or FILTER, only chooses among values, so its columns are left out."""

    role: Role = Role.NULL
    traits: frozenset[Trait] = frozenset()
    origins: frozenset[tuple[str, str]] = frozenset()  # (table, column); no table where that is not known
    aggregates: frozenset[Aggregate] = frozenset()
    arithmetic: frozenset[str] = frozenset()  # between columns, not with a constant
    forms: Forms = frozenset()
    rounded_to: frozenset[int] = frozenset()  # decimal places

    @property
    def columns(self) -> frozenset[str]:
        return frozenset(column for _, column in self.origins)

    @property
    def reads_data(self) -> bool:
        return bool(self.origins or self.aggregates)


_RANKS = (exp.RowNumber, exp.Rank, exp.DenseRank, exp.Ntile)
_DATE_PARTS = (
    *(exp.Extract, exp.Year, exp.Quarter, exp.Month, exp.Week, exp.WeekOfYear, exp.Day, exp.DayOfWeek),
    *(exp.DayOfWeekIso, exp.DayOfMonth, exp.DayOfYear, exp.Hour, exp.Minute, exp.Second, exp.TimeToStr),
    *(exp.Date, exp.DateTrunc, exp.TimestampTrunc, exp.DateAdd, exp.DateSub, exp.DateFromParts),
)
_DATE_PART_NAMES = {"date_part", "datepart", "strftime", "isoyear", "isodow", "yearweek", "weekday"}
_WRAPPERS = (exp.Alias, exp.Paren, exp.Window, exp.Filter, exp.WithinGroup, exp.IgnoreNulls, exp.RespectNulls)
# sqlglot counts these as aggregates, but they only pick a value or number the rows.
_PICKERS = (exp.AnyValue, exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue, exp.Rank, exp.DenseRank)
# These give back one of their first argument's values, or the same value in another form.
_LIKE_FIRST_ARGUMENT = (
    *(*_PICKERS, exp.NthValue, exp.ArgMax, exp.ArgMin, exp.First, exp.Last, exp.Mode, exp.HavingMax),
    *(exp.Min, exp.Max, exp.Cast, exp.Neg, exp.Nullif, exp.Collate, exp.Ordered),
    *(exp.ArrayAgg, exp.Bracket, exp.Order, exp.Limit, exp.Explode),
    *(exp.Substring, exp.Left, exp.Right, exp.Trim, exp.Replace, exp.RegexpExtract, exp.Split, exp.SplitPart),
)
_LIKE_ANY_ARGUMENT = (
    *(exp.Case, exp.If, exp.Coalesce, exp.Greatest, exp.Least, exp.Array, exp.Distinct, exp.GenerateSeries),
)
_NO_QUANTITY = (exp.Predicate, exp.Boolean, exp.Not, exp.Connector, exp.Grouping, exp.Struct)
_ARITHMETIC: dict[type[exp.Expr], str] = {
    exp.Div: "/", exp.SafeDivide: "/", exp.Sub: "-", exp.Neg: "-", exp.Mul: "*", exp.Add: "+",
}  # fmt: skip
_FUNCTION_FAMILIES: dict[type[exp.Expr], str] = {
    exp.CountIf: "COUNT", exp.ApproxDistinct: "COUNT DISTINCT", exp.PercentileCont: "MEDIAN",
    exp.PercentileDisc: "MEDIAN", exp.ApproxQuantiles: "MEDIAN",
}  # fmt: skip
_PERIOD_NAME = re.compile(r"(^|_)(year|yr|quarter|month|date)($|_)")
_QUANTITY_TYPE = re.compile(r"float|double|real|money|\(\d+, ?[1-9]")
_KEY_TYPE = re.compile(r"int|string|char|text|bool|date|time")


def is_period(column: str) -> bool:
    return bool(_PERIOD_NAME.search(column))


@lru_cache(maxsize=4_096)
def of_column(table: str, name: str, sql_type: str, *, declared_measure: bool) -> Lineage:
    """The lineage of a table's own column. `sql_type` is in lower case, and empty if it is not known."""
    origins = frozenset([(table, name)])
    nested = sql_type.startswith(("struct", "map", "record"))
    if declared_measure or (not nested and _QUANTITY_TYPE.search(sql_type)):
        return Lineage(Role.MEASURE, origins=origins)
    role = Role.KEY if not nested and _KEY_TYPE.search(sql_type) else Role.COPIED
    dated = is_period(name) or sql_type.startswith(("date", "time"))
    forms: Forms = frozenset(["condition"] if sql_type.startswith("bool") else [])
    return Lineage(role, frozenset(["period"] if dated else []), origins, forms=forms)


def merged(lineages: Iterable[Lineage]) -> Lineage:
    """The lineage of a value that may come from any of these."""
    parts = list(lineages) or [Lineage()]
    if len(parts) == 1:
        return parts[0]
    roles, *sets = zip(*parts, strict=True)
    return Lineage(max(roles), *(frozenset().union(*each) for each in sets))


def lineage_of(node: exp.Expr, trace: Callable[[exp.Expr], Lineage], dialect: str) -> Lineage:
    """Of any expression but a column or a subquery. `trace` gives the lineage of each of its operands."""
    if isinstance(node, _WRAPPERS):
        return trace(node.this)
    if isinstance(node, exp.Null):
        return Lineage()
    if isinstance(node, exp.Literal):
        forms: Forms = frozenset(["hundredfold"] if is_hundred(node) else [])
        return Lineage(Role.KEY if node.is_string or node.is_int else Role.MEASURE, forms=forms)
    parts = list(map(trace, _operands(node)))
    whole = merged(parts)
    aggregates, arithmetic = whole.aggregates, whole.arithmetic
    if is_aggregate(node) and not isinstance(node, _PICKERS):
        aggregates |= {_aggregate(node, whole, dialect)}
    elif isinstance(node, exp.Coalesce) and whole.origins and not aggregates:
        arithmetic |= {"fill"}
    elif type(node) in _ARITHMETIC and all(part.reads_data for part in parts):
        arithmetic |= {_ARITHMETIC[type(node)]}
    role, traits = _role_and_traits(node, parts, whole)
    return Lineage(role, traits, whole.origins, aggregates, arithmetic, *_forms(node, parts, whole))


def _forms(node: exp.Expr, parts: list[Lineage], whole: Lineage) -> tuple[Forms, frozenset[int]]:
    """Its forms, and the places that it is rounded to."""
    if isinstance(node, _LIKE_FIRST_ARGUMENT) and parts:
        forms, places = parts[0].forms, parts[0].rounded_to
    elif isinstance(node, _LIKE_ANY_ARGUMENT):
        forms, places = whole.forms, whole.rounded_to
    else:
        forms = forms_of(node, [part.forms for part in parts], of_constants=not whole.reads_data)
        by_hundred = isinstance(node, exp.Mul) and any(map(is_hundred, node.iter_expressions()))
        places = frozenset(each - 2 for each in whole.rounded_to if by_hundred)
    own = None if "count" in forms else places_of(node)
    return forms, places if own is None else places | {own}


def _operands(node: exp.Expr) -> list[exp.Expr]:
    """The values that it is computed from, the first argument first."""
    first = node.args.get("this")
    rest = [each for each in node.iter_expressions() if each is not first]
    if isinstance(node.parent, exp.WithinGroup) and node.arg_key == "this":
        rest.append(node.parent.expression)
    is_test = isinstance(node, exp.If | exp.Case | exp.CountIf)
    return [first, *rest] if isinstance(first, exp.Expr) and not is_test else rest


def _role_and_traits(node: exp.Expr, parts: list[Lineage], whole: Lineage) -> tuple[Role, frozenset[Trait]]:
    if isinstance(node, _RANKS):
        return Role.KEY, frozenset(["rank"])
    if isinstance(node, _LIKE_FIRST_ARGUMENT) and parts:
        role, traits = parts[0].role, parts[0].traits
        if isinstance(node, exp.Min | exp.Max):
            return role, traits | {"extreme"}
        return role, traits | {"cast"} if isinstance(node, exp.Cast) else traits
    if isinstance(node, _LIKE_ANY_ARGUMENT):
        return whole.role, whole.traits
    if isinstance(node, exp.Add | exp.Sub):
        sides = zip((node.left, node.right), parts, strict=False)
        varying = [part for side, part in sides if not side.unnest().is_number] or [whole]
        if len(varying) == 1:  # a constant offset, as in `year + 1`
            return varying[0].role, varying[0].traits
    if _is_date_part(node):
        return Role.KEY, frozenset(["period"])
    if isinstance(node, _NO_QUANTITY):
        return Role.KEY, frozenset()
    traits = whole.traits - {"period", "rank"}
    return Role.MEASURE, traits | {"summed"} if isinstance(node, exp.AggFunc) else traits


def _is_date_part(node: exp.Expr) -> bool:
    if isinstance(node, exp.Extract) and node.name.lower() == "epoch":
        return not node.expression.find(exp.Sub, exp.AggFunc)  # the seconds in an interval are a quantity
    named = isinstance(node, exp.Anonymous) and node.name.lower() in _DATE_PART_NAMES
    return named or isinstance(node, _DATE_PARTS)


def _aggregate(call: exp.Expr, argument: Lineage, dialect: str) -> Aggregate:
    name = call.sql_name() if isinstance(call, exp.AggFunc) else call.name.upper()
    function = _FUNCTION_FAMILIES.get(type(call), name)
    if function == "SUM" and not argument.reads_data:
        function = "COUNT"  # as in SUM(IF(test, 1, 0))
    if isinstance(call.this, exp.Distinct):
        function += " DISTINCT"
    return Aggregate(
        function, argument.columns, argument.arithmetic, bool(argument.aggregates), call, dialect
    )
