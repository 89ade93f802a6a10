"""Checks and rewrites of aggregate and window calls, which keep their OVER, FILTER and IGNORE NULLS."""

from typing import Any

from sqlglot import exp

from medpartd.databases.googlesql.nodes import call, cannot_run
from medpartd.databases.googlesql.types import type_of
from medpartd.sql.errors import QueryError
from medpartd.sql.parsing import called_name

CLAUSES = (exp.Window, exp.Filter, exp.IgnoreNulls, exp.RespectNulls)
_RANKS = ("CUME_DIST", "DENSE_RANK", "LAG", "LEAD", "NTILE", "PERCENT_RANK", "RANK")
_PICKS = ("FIRST_VALUE", "LAST_VALUE", "NTH_VALUE")
_PERCENTILES = ("PERCENTILE_CONT", "PERCENTILE_DISC")
_NEED_OVER = (*_RANKS, *_PICKS, *_PERCENTILES, "ROW_NUMBER")


def function_in(whole: exp.Expr) -> exp.Expr:
    while isinstance(whole, CLAUSES):
        whole = whole.this
    return whole


def check_call(whole: exp.Expr) -> None:
    """Refuse what DuckDB would run and GoogleSQL would not."""
    function = function_in(whole)
    name = called_name(function)
    if isinstance(whole, exp.Window):
        _check_window(whole, function)
    elif name in _NEED_OVER:
        raise QueryError(f"{name} needs an OVER clause.")
    elif isinstance(function, exp.AggFunc):
        inside = function.walk(prune=lambda at: isinstance(at, exp.Query))
        if any(isinstance(at, exp.AggFunc) and at is not function for at in inside):
            raise QueryError(
                "Aggregations of aggregations are not allowed. In HAVING, QUALIFY and ORDER BY an alias "
                "hides the column of the same name, so write the alias alone there."
            )
    if isinstance(function, exp.Count | exp.Max | exp.Min):
        first = function.this
        if not first or function.expressions or (isinstance(first, exp.Distinct) and first.expressions[1:]):
            raise QueryError(f"{name} takes one argument.")


def _check_window(window: exp.Window, function: exp.Expr) -> None:
    name, clauses = called_name(function), _clauses_of(window)
    if name in (*_RANKS, *_PICKS) and "order" not in clauses:
        raise QueryError(f"{name} needs ORDER BY in its OVER clause.")
    if "order" in clauses and (name in _PERCENTILES or isinstance(function.this, exp.Distinct)):
        what = name if name in _PERCENTILES else f"{name}(DISTINCT ...)"
        raise QueryError(f"{what} takes no ORDER BY in its OVER clause.")
    if "spec" in clauses and name in _NEED_OVER and name not in _PICKS:
        raise QueryError(f"{name} takes no ROWS or RANGE in its OVER clause.")
    if any(type_of(key) == "FLOAT64" for key in clauses.get("partition_by", ())):
        raise QueryError("A window cannot be partitioned by FLOAT64: CAST it to NUMERIC or STRING.")
    offset = function.args.get("offset")
    if name in ("LAG", "LEAD") and offset and offset.is_int and offset.to_py() < 0:
        raise QueryError(f"The offset of {name} must not be negative.")


def _clauses_of(window: exp.Window) -> dict[str, Any]:
    """Its own clauses, and those of the named windows that it builds on."""
    select = window.parent_select
    named = {each.name.lower(): each for each in (select and select.args.get("windows")) or ()}
    clauses: dict[str, Any] = {}
    link: exp.Window | None = window
    while link:
        clauses |= {key: value for key, value in link.args.items() if value}
        link = named.pop(link.alias.lower(), None)
    return clauses


def rewrite_call(whole: exp.Expr) -> exp.Expr:
    """`whole` is a function with the clauses around it."""
    whole = _without_default_null_handling(whole)
    function = function_in(whole)

    def instead(other: exp.Expr) -> exp.Expr:
        if whole is function:
            return other
        changed = whole.copy()
        function_in(changed).replace(other)
        return changed

    if isinstance(function, exp.CountIf):
        return instead(exp.Count(this=_when_true(function.this)))
    if isinstance(function, exp.ApproxDistinct):
        # DuckDB's estimate is off by far more than BigQuery's, and than the judge's tolerance.
        return instead(exp.Count(this=exp.Distinct(expressions=[function.this])))
    if isinstance(function, exp.Corr):
        pairs = call("regr_count", function.this.copy(), function.expression.copy())
        correlation = call("corr", function.this, function.expression)
        return call("gs_nan_as_null_for_one_pair", instead(correlation), instead(pairs))
    if isinstance(function, exp.ApproxQuantiles):
        return instead(_exact_quantiles(function))
    if isinstance(function, exp.ApproxTopK):
        nulls = exp.Count(this=_when_true(exp.Paren(this=function.this.copy()).is_(exp.null())))
        counts = call("histogram", function.this)
        return call("gs_top_count", instead(counts), instead(nulls), function.expression)
    if isinstance(function, exp.GroupConcat) and isinstance(limit := function.this, exp.Limit):
        separator = function.args.get("separator") or ","
        return call("gs_join_first", instead(call("list", limit.this)), limit.expression, separator)
    if isinstance(function, exp.ArrayAgg) and isinstance(limit := function.this, exp.Limit):
        return call("list_slice", instead(exp.ArrayAgg(this=limit.this)), 1, limit.expression)
    if isinstance(function.this, exp.Limit | exp.HavingMax) and not isinstance(function, exp.AnyValue):
        raise cannot_run(f"{called_name(function)} with LIMIT or HAVING")
    if isinstance(function, exp.ArgMax | exp.ArgMin):
        name = "arg_max_null" if isinstance(function, exp.ArgMax) else "arg_min_null"
        return instead(call(name, function.this, function.expression))
    return whole


def _without_default_null_handling(whole: exp.Expr) -> exp.Expr:
    """sqlglot refuses these clauses on an aggregate even where they change nothing."""
    function = function_in(whole)
    clause = None if function is whole else function.parent
    quantile = isinstance(function, exp.PercentileCont | exp.PercentileDisc | exp.ApproxQuantiles)
    if quantile and isinstance(clause, exp.RespectNulls):
        raise cannot_run(f"{called_name(function)} with RESPECT NULLS")
    if isinstance(clause, exp.RespectNulls) or (quantile and isinstance(clause, exp.IgnoreNulls)):
        if clause is whole:
            return function.copy()
        clause.replace(function)
    return whole


def _when_true(condition: exp.Expr) -> exp.Expr:
    if isinstance(condition, exp.Distinct):
        return exp.Distinct(expressions=[_when_true(condition.expressions[0])])
    return exp.Case(ifs=[exp.If(this=condition, true=exp.true())])


def _exact_quantiles(function: exp.Expr) -> exp.Expr:
    """Exact, so that the same data always gets the same verdict."""
    value, count = function.this, function.args.get("expression")
    if isinstance(value, exp.Distinct):
        value, count = exp.Distinct(expressions=value.expressions[:1]), count or value.expressions[-1]
    if not (count and count.is_int and 0 < int(count.to_py()) <= 100_000):
        raise cannot_run("APPROX_QUANTILES without a literal number from 1 to 100,000")
    parts = int(count.to_py())
    # Rounded down, since a fraction a hair too large would pick the next value.
    fractions = [exp.Literal.number(f"{index * 10**12 // parts}e-12") for index in range(parts + 1)]
    return call("quantile_disc", value, exp.Array(expressions=fractions))
