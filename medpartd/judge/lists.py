"""Cells that an aggregate such as STRING_AGG or ARRAY_AGG filled with many values."""

import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from sqlglot import exp

from medpartd.judge.restated import Restated, with_cells
from medpartd.judge.results import Result
from medpartd.judge.values import canonical, spelled
from medpartd.sql.lineage import Lineage
from medpartd.sql.parsing import parse

_COLLECTORS = (exp.GroupConcat, exp.ArrayAgg, exp.ArrayUniqueAgg, exp.ArrayConcatAgg, exp.JSONArrayAgg)
_BY_NAME = (
    "JSONB_AGG",
    "JSON_ARRAYAGG",
    "JSON_GROUP_ARRAY",
)  # in dialects where sqlglot has no class for them

Separators = Mapping[int, str | None]  # by position; None for an array, which may come as JSON text


def as_members(pair: Restated) -> Restated | None:
    """Each list as its members, sorted unless the expected query gives them an order."""
    expected = pair.expected
    if not (ours := _separators(expected.lineages)) or not (theirs := _separators(pair.answer_lineages())):
        return None
    first_row = expected.result.between(0, 1).columns
    others = (cell for at, column in enumerate(first_row) if at not in ours for cell in column.values)
    keep_order = _sorts_members(parse(expected.sql, expected.dialect)) or any(
        isinstance(cell, list) for cell in others
    )

    def split(result: Result, separators: Separators) -> Result:
        return with_cells(
            result,
            {
                at: [_members(cell, separator, keep_order) for cell in result.columns[at].values]
                for at, separator in separators.items()
            },
        )

    tied = expected.contenders and replace(
        expected.contenders, result=split(expected.contenders.result, ours)
    )
    expected = replace(expected, result=split(expected.result, ours), contenders=tied)
    pair = replace(pair, expected=expected, answer=split(pair.answer, theirs))
    # The expected query itself may give another order on its next run, so that alone is no other form.
    return pair if set(ours.values()) == set(theirs.values()) else pair.as_form("a list written another way")


def _separators(lineages: Sequence[Lineage]) -> Separators:
    found = {}
    for at, lineage in enumerate(lineages):
        calls = [each.node for each in lineage.aggregates if _collects(each.node)]
        if len(calls) == 1:
            separator = _separator(calls[0])
            # With the separator inside a member, as in `name || ',' || rank`, members cannot be told apart.
            if separator is None or (separator and not _is_typed_into(separator, calls[0].this)):
                found[at] = separator
    return found


def _collects(call: exp.Expr) -> bool:
    return isinstance(call, _COLLECTORS) or (
        isinstance(call, exp.Anonymous) and call.name.upper() in _BY_NAME
    )


def _is_typed_into(separator: str, member: exp.Expr) -> bool:
    return any(each.is_string and separator in each.name for each in member.find_all(exp.Literal))


def _separator(call: exp.Expr) -> str | None:
    """Empty where it is not a constant."""
    if isinstance(call, exp.GroupConcat):
        separator = call.args.get("separator") or exp.Literal.string(",")
    elif joined := call.find_ancestor(exp.ArrayToString):
        separator = joined.expression
    else:
        return None
    return str(separator.name) if separator.is_string else ""


def _sorts_members(query: exp.Expr) -> bool:
    """A sorted subquery counts, as that is how older engines order a list. The final ORDER BY does not."""
    for order in query.find_all(exp.Order):
        numbers_rows = isinstance(order.parent, exp.Window) and not any(
            map(_collects, order.parent.this.walk())
        )
        if order is not query.args.get("order") and not numbers_rows:
            return True
    calls = (call.name if isinstance(call, exp.Anonymous) else call.key for call in query.find_all(exp.Func))
    return any("sort" in name.lower() for name in calls)


def _members(cell: Any, separator: str | None, keep_order: bool) -> Any:
    if isinstance(cell, str) and separator:
        cell = cell.split(separator)
    elif isinstance(cell, str) and cell.startswith("["):
        with suppress(ValueError, RecursionError):
            cell = json.loads(cell)
    if not isinstance(cell, list):
        return cell
    members = list(map(_member, cell))
    return members if keep_order else sorted(members, key=lambda each: repr(canonical([each])))


def _member(value: Any) -> Any:
    """In text, `7` stands for the number."""
    if not isinstance(value, str):
        return value
    meant = spelled(value.strip().casefold())
    return value.strip() if meant is None else meant
