"""What the expected query says about its result: which columns are measures, and how its rows were chosen."""

from functools import cache

from sqlglot import exp
from sqlglot.errors import SqlglotError
from sqlglot.optimizer.scope import find_all_in_scope

from medpartd.errors import MedpartdError
from medpartd.judge.results import ResultColumn
from medpartd.sql.lineage import Lineage, Role, merged
from medpartd.sql.parsing import parse
from medpartd.sql.relations import Relation, Resolver
from medpartd.sql.trees import has_aggregate, visible_ctes

# The table columns that one row stands for. Empty where the rows are a table's own.
Grain = frozenset[str]

_INEQUALITIES = (exp.GT, exp.GTE, exp.LT, exp.LTE, exp.Between)
_COMPARISONS = (*_INEQUALITIES, exp.EQ, exp.NEQ, exp.In)


def query_of(sql: str, dialect: str) -> exp.Expr | None:
    """None for SQL that only the engine can read."""
    try:
        query = parse(sql, dialect)
    except MedpartdError:
        return None
    return query if isinstance(query, exp.Query | exp.Values) else None


def relation_of(sql: str, dialect: str) -> Relation | None:
    query = query_of(sql, dialect)
    try:
        return Resolver(query, dialect).relation(query) if query else None
    except (SqlglotError, RecursionError, ValueError):
        return None


def is_measure(lineage: Lineage, column: ResultColumn) -> bool:
    if not column.is_numeric:
        return False
    if lineage.role is Role.COPIED:
        was_integer = "cast" in lineage.traits and (column.numbers == column.numbers.round()).all()
        return not (column.is_integer or was_integer)
    return lineage.role is Role.MEASURE


def lineages_of_result(query: Relation, names: list[str]) -> list[Lineage]:
    """One for each column of the result, whose `names` the engine gave."""
    if query.in_order and len(query.columns) == len(names):
        return [lineage for _, lineage in query.columns]
    unnamed = [lineage for name, lineage in query.columns if not name]
    found = [query.named(name.lower()) if name else None for name in names]
    if found.count(None) == len(unnamed):
        return [lineage or unnamed.pop(0) for lineage in found]
    for at, name in enumerate(names):
        if not found[at] and (query.unlisted or name.isidentifier()):
            found[at] = query.resolver.unknown("", name.lower(), query.unlisted)
    return [lineage or merged(unnamed) for lineage in found]


def picks_rows(query: Relation) -> bool:
    """Whether a threshold or a rank decides which rows are in the result."""

    @cache
    def grain_and_picks(relation: Relation) -> tuple[Grain, set[Grain]]:
        """The grain of its rows, and the grain at which each threshold or rank picks them."""
        node = relation.node
        optional = [source.relation for source in relation.sources if source.optional]
        required = relation.parts + [source.relation for source in relation.sources if not source.optional]
        grain = Grain().union(*(grain_and_picks(each)[0] for each in required + optional))
        picks = {pick for each in required for pick in grain_and_picks(each)[1]}

        def read(*clauses: exp.Expr | None) -> None:
            for clause in filter(None, clauses):
                for part in find_all_in_scope(clause, exp.Query, *_COMPARISONS):
                    if isinstance(part, exp.Query):
                        picks.update(grain_and_picks(relation.resolver.relation(part))[1])
                    elif _is_threshold(part, relation):
                        picks.add(grain)

        if isinstance(node, exp.Select):
            inner_joins = (join for join in node.args.get("joins") or () if not join.side)
            read(node.args.get("where"), *(join.args.get("on") for join in inner_joins))
            if relation.groups or any(map(has_aggregate, node.expressions)):
                # A filter on finer rows changes the numbers of a group, and does not pick among groups.
                grain = merged(map(relation.trace, relation.groups)).columns
                picks = {pick for pick in picks if pick and pick <= grain}
            read(node.args.get("having"), node.args.get("qualify"))
        return grain, picks | {grain} if node.args.get("limit") else picks

    for relation in query.resolver.resolved:  # in order, so that a long UNION needs no deep recursion
        grain_and_picks(relation)
    return bool(grain_and_picks(query)[1])


def reads_table(query: exp.Expr) -> bool:
    """A CTE that nothing reads does not count, nor does a generated series."""
    seen, waiting = set(), [query]
    while waiting:
        for node in waiting.pop().walk(prune=lambda node: isinstance(node, exp.With)):
            if not isinstance(node, exp.Table) or isinstance(node.this, exp.GenerateSeries):
                continue
            name, ctes = node.name.lower(), () if node.db else visible_ctes(node)
            cte = next((each for each in ctes if each.alias.lower() == name), None)
            if cte is None and name != "dual":
                return True
            if cte and id(cte) not in seen:
                seen.add(id(cte))
                waiting.append(cte.this)
    return False


def _is_threshold(node: exp.Expr, relation: Relation) -> bool:
    sides = list(map(relation.trace, node.iter_expressions()))
    whole = merged(sides)
    if "rank" in whole.traits:
        return True
    if "period" in whole.traits or any(side.is_string for side in node.iter_expressions()):
        return False
    if isinstance(node, _INEQUALITIES) or whole.role is Role.MEASURE:
        return True
    # A column against its own MAX picks rows. A join on a name that MAX only carried along does not.
    own_extreme = "extreme" in whole.traits and all(side.columns & sides[0].columns for side in sides)
    return own_extreme or (isinstance(node, exp.EQ) and node.find(exp.Max, exp.Min) is not None)
