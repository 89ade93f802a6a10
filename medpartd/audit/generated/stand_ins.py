"""Generated rows as CTEs that stand in for the tables. The query stays a read, so it runs on any engine."""

from collections.abc import Mapping, Sequence
from datetime import date, datetime, time
from decimal import Decimal
from functools import lru_cache
from typing import Any

from sqlglot import Dialect, TokenType, exp

from medpartd.audit.generated.reading import table_references
from medpartd.audit.generated.real_rows import RealRows, Row
from medpartd.sql.parsing import parse
from medpartd.sql.relations import Resolver, Schema


def stand_in(real: RealRows, names: Sequence[str], rows: Sequence[Row], dialect: str) -> str:
    """Its first part reads no row of the real table, but gives each column its type and collation."""
    typed = f"{real.select(names)} WHERE 1 = 0"
    listed = [", ".join(literal(row[name], dialect) for name in names) for row in rows]
    if dialect != "sqlite" or not rows:
        return " UNION ALL SELECT ".join([typed, *listed])
    # VALUES is quicker for the guard to parse, but other engines would type its cells by themselves.
    # Without a LIMIT, SQLite may move a condition into the parts, whose cells have no type.
    return f"{typed} UNION ALL SELECT * FROM (VALUES ({'), ('.join(listed)})) LIMIT -1"


@lru_cache(maxsize=8_192, typed=True)
def literal(value: Any, dialect: str) -> str:
    if isinstance(value, datetime):
        kind = (
            "TIMESTAMPTZ" if value.tzinfo else "DATETIME" if dialect in ("bigquery", "mysql") else "TIMESTAMP"
        )
        return exp.cast(exp.Literal.string(value.isoformat(" ")), kind).sql(dialect)
    if isinstance(value, date | time):
        return exp.cast(exp.Literal.string(value.isoformat()), type(value).__name__).sql(dialect)
    if isinstance(value, Decimal):
        return f"NUMERIC '{value:f}'" if dialect == "bigquery" else f"{value:f}"
    return exp.convert(value).sql(dialect)


class Redirected:
    """A query with its tables' names cut out. The rest keeps its text, which rewriting could change."""

    def __init__(self, sql: str, schema: Schema, dialect: str) -> None:
        query = parse(sql, dialect)
        references = list(table_references(Resolver(query, dialect, schema), query))
        tables = dict.fromkeys(each.table for _, each in references)
        self._names = {table: f"generated_rows_{at}" for at, table in enumerate(tables)}
        for node, relation in sorted(references, key=lambda each: -each[0].this.meta["start"]):
            start, end = node.parts[0].meta["start"], node.this.meta["end"] + 1
            alias = "" if node.alias else f" AS {node.this.sql(dialect)}"
            sql = f"{sql[:start]}{self._names[relation.table]}{alias}{sql[end:]}"
        tokens = Dialect.get_or_raise(dialect).tokenize(sql)
        opening = [each for each in tokens[:2] if each.token_type in (TokenType.WITH, TokenType.RECURSIVE)]
        if tokens[0].token_type == TokenType.WITH:
            self._head, self._tail = sql[: opening[-1].end + 1], f", {sql[opening[-1].end + 1 :]}"
        else:
            self._head, self._tail = "WITH", f" {sql}"
        self._sql = sql

    def on(self, stand_ins: Mapping[str, str]) -> str:
        ctes = ", ".join(f"{name} AS ({stand_ins[table]})" for table, name in self._names.items())
        return f"{self._head} {ctes}{self._tail}" if ctes else self._sql
