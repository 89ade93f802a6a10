"""Expected queries whose result depends on how a tie is broken inside them.

The query is run twice more, with its ties broken one way and then the other. Queries with no inner
order cost nothing.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress

from sqlglot import Dialect, exp

from medpartd.judge.compare import has_same_rows
from medpartd.judge.expected import Expected, read_expected
from medpartd.judge.ranking import is_ranking
from medpartd.judge.results import Result
from medpartd.judge.verdict import NotJudged
from medpartd.sql.errors import QueryError
from medpartd.sql.parsing import nodes_of
from medpartd.sql.relations import Relation, Resolver, Schema
from medpartd.sql.trees import has_aggregate, sql_excerpt

_BY_POSITION = (exp.RowNumber, exp.Ntile, exp.Lag, exp.Lead, exp.FirstValue, exp.LastValue, exp.NthValue)


def inner_tie(
    expected: Expected, run: Callable[[str], Result], schema: Schema | None, measures: Collection[str]
) -> str | None:
    """The cause, where the result depends on such a tie. None if it does not, or that cannot be shown."""
    nodes = nodes_of(expected.sql, expected.dialect)
    query, places = nodes[0], _tie_places(nodes)
    if not places:
        return None
    schema = _with_columns(query, expected.dialect, schema or {}, run)
    breaker = _TieBreaker(query, expected, schema)

    def differs(chosen: Sequence[int]) -> bool:
        """Only the places that are chosen have their ties broken the other way."""
        try:
            one = read_expected(breaker.sql(()), run, expected.dialect, schema, measures)
            return not has_same_rows(one, run(breaker.sql(chosen)))
        except (QueryError, NotJudged):  # as when a column's type has no order
            return False

    every = range(len(places))
    if not differs(every):
        return None
    cause = places[next((at for at in every[:-1] if differs([at])), -1)]
    if isinstance(cause, exp.Select):
        where = f"the subquery with {sql_excerpt(cause.args['order'], expected.dialect)}"
    else:
        where = sql_excerpt(cause, expected.dialect)
    return (
        f"Its result depends on how a tie is broken in {where}. "
        "Keep all tied rows, as RANK does, or add a sort key that the question names."
    )


def _tie_places(nodes: Sequence[exp.Expr]) -> list[exp.Expr]:
    """`nodes` are a whole query's, with its root first."""

    def may_hide_a_tie(node: exp.Expr) -> bool:
        if isinstance(node, exp.Window):
            call = node.this.this if isinstance(node.this, exp.IgnoreNulls | exp.RespectNulls) else node.this
            return isinstance(call, _BY_POSITION) and any(
                map(node.args.get, ("order", "partition_by", "alias"))
            )
        if isinstance(node, exp.Select):
            return _keeps_first_of_each(node) or (node is not nodes[0] and is_ranking(node))
        return isinstance(node, exp.AggFunc) and (_picks_by_extreme(node) or bool(_own_order(node)))

    return list(filter(may_hide_a_tie, nodes))


def _picks_by_extreme(node: exp.Expr) -> bool:
    is_plain = not node.args.get("count") and not isinstance(node.parent, exp.Window | exp.Filter)
    return isinstance(node, exp.ArgMax | exp.ArgMin) and is_plain


def _own_order(call: exp.Expr) -> exp.Order | None:
    """The ORDER BY inside an aggregate. With DISTINCT it sorts the values themselves, so nothing ties."""
    inner = call.this.this if isinstance(call.this, exp.Limit) else call.this
    may_tie = isinstance(inner, exp.Order) and inner.this and not isinstance(inner.this, exp.Distinct)
    return inner if may_tie else None


def _keeps_first_of_each(select: exp.Select) -> bool:
    distinct = select.args.get("distinct")
    return bool(distinct and distinct.args.get("on") and select.args.get("order"))


def _with_columns(query: exp.Expr, dialect: str, schema: Schema, run: Callable[[str], Result]) -> Schema:
    """The schema, and the names of the columns of the query's tables that it lacks."""
    resolver = Resolver(query, dialect, schema)
    tables = dict(schema)
    for node in query.find_all(exp.Table):
        relation = resolver.relation(node)
        if (
            relation.node is node
            and relation.table
            and not relation.complete
            and relation.table not in tables
        ):
            bare = exp.Table(
                **{part: each.copy() for part in ("this", "db", "catalog") if (each := node.args.get(part))}
            )
            with suppress(QueryError):
                columns = run(exp.select("*").from_(bare).limit(0).sql(dialect)).columns
                tables[relation.table] = {column.name: "" for column in columns}
    return tables


class _TieBreaker:
    """Writes the query with more sort keys: the columns that can reach its result."""

    def __init__(self, query: exp.Expr, expected: Expected, schema: Schema) -> None:
        self._query, self._dialect = query.copy(), expected.dialect
        shown = (exp.to_identifier(column.name, quoted=True) for column in expected.result.columns)
        written = (name for name in query.find_all(exp.Identifier) if _names_a_column(name))
        self._names: Mapping[str, exp.Identifier] = {name.name.lower(): name for name in (*shown, *written)}
        self._nulls_are_large = Dialect.get_or_raise(self._dialect).NULL_ORDERING == "nulls_are_large"
        resolver = Resolver(self._query, self._dialect, schema)
        places = _tie_places(list(self._query.walk()))
        keys = [self._keys(place, resolver) for place in places]  # all read before the query changes
        self._added = [list(self._add(*each)) for each in zip(places, keys, strict=True)]

    def sql(self, reversed_at: Collection[int]) -> str:
        for at, added in enumerate(self._added):
            descending = at in reversed_at
            for key in added:
                key.set("desc", descending)
                key.set("nulls_first", descending == self._nulls_are_large)  # so that NULLs turn round too
        return self._query.sql(self._dialect, comments=False)

    def _add(self, place: exp.Expr, keys: Sequence[exp.Expr]) -> Iterator[exp.Ordered]:
        if keys:
            order = _order_to_extend(place, self._dialect)
            for key in keys:
                order.append("expressions", ordered := exp.Ordered(this=key.copy()))
                yield ordered

    def _keys(self, place: exp.Expr, resolver: Resolver) -> list[exp.Expr]:
        if isinstance(place, exp.AggFunc):
            if order := _own_order(place):
                return [order.this.copy()]
            # Rows whose key is NULL take no part in ARG_MAX, so they must not differ.
            return [exp.case().when(exp.paren(place.expression).is_(exp.null()).not_(), place.this)]
        if isinstance(place, exp.Select) and not place.is_star:
            return [exp.Literal.number(at + 1) for at in range(len(place.expressions))]
        select = place if isinstance(place, exp.Select) else place.parent_select
        if select is None:
            return []
        relation = resolver.relation(select)
        if relation.groups or any(map(has_aggregate, select.expressions)):
            return relation.groups
        return list(self._columns_of_sources(relation))

    def _columns_of_sources(self, relation: Relation) -> Iterator[exp.Expr]:
        for source in relation.sources:
            table = self._source_name(relation, source.alias)
            for name in dict.fromkeys(name for name, _ in source.relation.columns):
                if name and name in self._names:
                    yield exp.Column(this=self._names[name].copy(), table=table and table.copy())

    def _source_name(self, relation: Relation, alias: str) -> exp.Identifier | None:
        """As the query writes it. A lone source needs none."""
        if len(relation.sources) == 1:
            return None
        names = (name for name in relation.node.find_all(exp.Identifier) if name.name.lower() == alias)
        return next((name for name in names if isinstance(name.parent, exp.Table | exp.TableAlias)), None)


def _names_a_column(name: exp.Identifier) -> bool:
    return (isinstance(name.parent, exp.Column) and name.arg_key == "this") or name.arg_key == "using"


def _order_to_extend(place: exp.Expr, dialect: str) -> exp.Order:
    if isinstance(place, exp.AggFunc):
        return _own_order(place) or _as_sorted_list(place, dialect)
    if isinstance(place, exp.Window):
        _spell_out(place)
    order: exp.Order = place.args.get("order") or exp.Order(expressions=[])
    place.set("order", order)
    return order


def _as_sorted_list(call: exp.Expr, dialect: str) -> exp.Order:
    """ARG_MAX takes no further sort key, so the first member of a sorted list is put in its place."""
    by_key = exp.Ordered(this=call.expression, desc=isinstance(call, exp.ArgMax), nulls_first=False)
    order = exp.Order(this=call.this, expressions=[by_key])
    first = Dialect.get_or_raise(dialect).INDEX_OFFSET
    call.replace(
        exp.Bracket(this=exp.ArrayAgg(this=order), expressions=[exp.Literal.number(first)], offset=first)
    )
    return order


def _spell_out(window: exp.Window) -> None:
    """Copies in the clauses of the named window that it uses, which other calls may share."""
    name, select = window.args.get("alias"), window.parent_select
    for named in (select.args.get("windows") or ()) if name and select else ():
        if named.name.lower() == window.alias.lower():
            window.set("alias", None)
            for clause, value in named.copy().args.items():
                if clause != "this" and value and not window.args.get(clause):
                    window.set(clause, value)
            return
