"""Wrong variants of a query: each makes one of the mistakes that models make."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import Literal

from sqlglot import Dialect, exp

from medpartd.audit.trees import twin
from medpartd.sql.trees import conjuncts, sql_excerpt

Mistake = Literal["year", "filter", "distinct", "aggregate", "order"]

_YEAR = re.compile(r"(19|20)\d\d")
_DATE = re.compile(r"(19|20)\d\d-\d\d.*")
_YEAR_NAME = re.compile(r"year|(^|[\W_])yr", re.IGNORECASE)
_SWAPS: dict[type[exp.Expr], type[exp.AggFunc]] = {
    exp.Sum: exp.Avg,
    exp.Avg: exp.Sum,
    exp.Min: exp.Max,
    exp.Max: exp.Min,
}


@dataclass(frozen=True)
class Variant:
    mistake: Mistake
    change: str  # completes "Passes …"
    sql: str
    node: exp.Expr  # what was changed, in the original tree


@dataclass(frozen=True)
class _Mutation:
    """A variant, before it is written out in a dialect."""

    mistake: Mistake
    change: str  # any `{}` stands for the SQL of `shown`, or else of `node`
    tree: exp.Expr
    node: exp.Expr
    shown: exp.Expr | None = None

    def written_in(self, dialect: str) -> Variant:
        change = self.change
        if "{}" in change:
            change = change.format(sql_excerpt(self.shown or self.node, dialect))
        return Variant(self.mistake, change, self.tree.sql(dialect, comments=False, copy=False), self.node)


def variants_of(query: exp.Expr, dialect: str, years: Collection[int] = ()) -> list[Variant]:
    """`years` are those that the data holds, if they are known."""
    mutations = (
        *_other_years(query, years),
        *_dropped_filters(query),
        *_joins_without_year(query),
        *_dropped_distincts(query),
        *_other_aggregates(query),
        *_unweighted_averages(query),
        *_reversed_orders(query, dialect),
    )
    variants = (mutation.written_in(dialect) for mutation in mutations if not _may_never_end(mutation))
    return list({variant.sql: variant for variant in variants}.values())


def _may_never_end(mutation: _Mutation) -> bool:
    """A filter in a recursive CTE may be what stops it: without it, it runs to the time limit."""
    cte = mutation.node.find_ancestor(exp.CTE)
    if not (cte and mutation.mistake == "filter" and isinstance(cte.this, exp.Union)):
        return False
    return cte.alias.lower() in (table.name.lower() for table in cte.this.right.find_all(exp.Table))


def year_literals(query: exp.Expr) -> list[exp.Literal]:
    """Dates, and numbers that are compared with a year. The 2000 of `claims > 2000` is not a year."""
    return [
        literal
        for literal in query.find_all(exp.Literal)
        if _DATE.fullmatch(literal.name)
        or (_YEAR.fullmatch(literal.name) and _is_compared_with_a_year(literal))
    ]


def _is_compared_with_a_year(literal: exp.Literal) -> bool:
    test = literal.parent
    if isinstance(test, exp.If) and literal is test.this and test.parent:  # CASE year WHEN 2024
        return bool(test.parent.this and _YEAR_NAME.search(test.parent.this.sql(comments=False)))
    return isinstance(test, exp.Predicate) and bool(_YEAR_NAME.search(test.sql(comments=False)))


def _other_years(query: exp.Expr, loaded: Collection[int]) -> Iterator[_Mutation]:
    named = {int(literal.name[:4]): literal for literal in year_literals(query)}
    for year, literal in named.items():
        for step in _directions(literal):
            beyond = [each for each in loaded if (each - year) * step > 0 and each not in named]
            other = min(beyond, key=lambda each: abs(each - year), default=year + step)
            if other in named or (set(loaded) - {year} and not beyond):
                continue
            changed = query.copy()
            for each in year_literals(changed):
                each.set("this", re.sub(f"^{year}", str(other), each.name))
            yield _Mutation("year", f"with {other} for {year}", changed, literal)


def _directions(literal: exp.Expr) -> tuple[int, ...]:
    """The directions in which to move a year. A range only narrows: a wider one may hold the same rows."""
    test = literal.find_ancestor(exp.Predicate)
    if isinstance(test, exp.Between):
        return (1,) if any(each is literal for each in test.args["low"].walk()) else (-1,)
    if isinstance(test, exp.GT | exp.GTE | exp.LT | exp.LTE):
        on_right = any(each is literal for each in test.right.walk())
        return (1,) if isinstance(test, exp.GT | exp.GTE) == on_right else (-1,)
    return (-1, 1)


def _tree_replacing(node: exp.Expr, new: exp.Expr | None) -> exp.Expr:
    """A copy of the node's whole tree, with `new` in its place."""
    copy = twin(node)
    root = copy.root()
    copy.replace(new)
    return root


def _tree_setting(node: exp.Expr, **arguments: object) -> exp.Expr:
    """A copy of the node's whole tree, with these arguments set on the node."""
    copy = twin(node)
    for name, value in arguments.items():
        copy.set(name, value)
    return copy.root()


def _dropped_filters(query: exp.Expr) -> Iterator[_Mutation]:
    for clause in query.find_all(exp.Where, exp.Having, exp.Qualify, exp.Join):
        whole = clause.args.get("on") if isinstance(clause, exp.Join) else clause.this
        conditions = list(conjuncts(whole))
        for condition in conditions:
            rest = [each for each in conditions if each is not condition]
            if _is_a_join_key(condition) or (isinstance(clause, exp.Join) and not rest):
                continue
            tree = (
                _tree_replacing(whole, exp.and_(*rest)) if whole and rest else _tree_replacing(clause, None)
            )
            yield _Mutation("filter", "without {}", tree, condition)


def _is_a_join_key(condition: exp.Expr) -> bool:
    """Models do not forget a join's key, and a cross join is slow. A year is no key: they do forget that."""
    sides = list(condition.iter_expressions()) if isinstance(condition, exp.EQ) else []
    return (
        bool(sides)
        and all(isinstance(side, exp.Column) for side in sides)
        and sides[0].text("table") != sides[1].text("table")
        and not _YEAR_NAME.search(sides[0].name)
    )


def _joins_without_year(query: exp.Expr) -> Iterator[_Mutation]:
    for join in query.find_all(exp.Join):
        names = join.args.get("using") or []
        for name in names:
            if len(names) > 1 and _YEAR_NAME.search(name.name):
                yield _without_using(join, name)


def _without_using(join: exp.Join, name: exp.Expr) -> _Mutation:
    copy = twin(name)
    root, select = copy.root(), copy.parent_select
    copy.pop()
    assert select
    # Without USING the bare name is ambiguous, so it is given to the first table.
    first = select.args["from_"].this.alias_or_name
    for column in select.find_all(exp.Column):
        if column.parent_select is select and not column.table and column.name.lower() == name.name.lower():
            column.set("table", exp.to_identifier(first))
    return _Mutation("filter", "without joining on {}", root, name)


def _dropped_distincts(query: exp.Expr) -> Iterator[_Mutation]:
    for distinct in query.find_all(exp.Distinct):
        holder = distinct.parent
        if isinstance(holder, exp.Select):
            tree = _tree_replacing(distinct, None)
            yield _Mutation("distinct", "without the DISTINCT of SELECT DISTINCT", tree, distinct)
        elif isinstance(holder, exp.AggFunc) and len(distinct.expressions) == 1:
            tree = _tree_replacing(distinct, distinct.expressions[0].copy())
            yield _Mutation("distinct", "without the DISTINCT of {}", tree, distinct, holder)
    for union in query.find_all(exp.Union):
        if union.args.get("distinct"):
            tree = _tree_setting(union, distinct=False)
            yield _Mutation("distinct", "with UNION ALL for UNION DISTINCT", tree, union)


def _other_aggregates(query: exp.Expr) -> Iterator[_Mutation]:
    for call in query.find_all(exp.AggFunc):
        if kind := _SWAPS.get(type(call)):
            tree = _tree_replacing(call, kind(this=call.this.copy()))
            yield _Mutation("aggregate", f"with {kind.sql_name()} for {{}}", tree, call)


def _unweighted_averages(query: exp.Expr) -> Iterator[_Mutation]:
    for ratio in query.find_all(exp.Div, exp.SafeDivide):
        above, below = ratio.this.unnest(), ratio.expression.unnest()
        if isinstance(above, exp.Sum) and isinstance(below, exp.Sum):
            product, weight = above.this.unnest(), below.this.unnest()
            factors = [each.unnest() for each in product.iter_expressions()]
            if isinstance(product, exp.Mul) and weight in factors:
                simple = exp.Avg(this=factors[1 - factors.index(weight)].copy())
            else:
                simple = exp.Avg(this=exp.SafeDivide(this=product.copy(), expression=weight.copy()))
            tree = _tree_replacing(ratio, simple)
            yield _Mutation("aggregate", "with the simple average {}", tree, ratio, simple)


def _reversed_orders(query: exp.Expr, dialect: str) -> Iterator[_Mutation]:
    """NULLs go where the dialect puts them by default, as they would in a model's query."""
    nulls = Dialect.get_or_raise(dialect).NULL_ORDERING
    for order in query.find_all(exp.Order):
        first = order.expressions[0]
        descending = not first.args.get("desc")
        nulls_first = nulls == ("nulls_are_large" if descending else "nulls_are_small")
        tree = _tree_setting(first, desc=descending, nulls_first=nulls_first)
        yield _Mutation("order", "with the order of {} reversed", tree, first, first.this)
