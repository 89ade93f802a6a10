"""A caller's DB-API connection, behind the guard and the adapters that a run uses. It is left as it was."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from sqlglot import Dialect, exp

from medpartd.databases.live.engines import borrowed
from medpartd.databases.live.session import Limits
from medpartd.errors import MedpartdError
from medpartd.judge.results import Result
from medpartd.sql.errors import QueryError
from medpartd.sql.read_only import read_only_statement


class ReadOnlyConnection:
    def __init__(self, connection: Any, dialect: str, timeout: float | None = None) -> None:
        try:
            Dialect.get_or_raise(dialect)
        except ValueError as error:
            raise MedpartdError(str(error)) from error
        self._dialect = dialect
        self._engine, self._session = borrowed(connection, Limits(timeout))

    def require_query(self, sql: str) -> None:
        read_only_statement(sql or "", self._dialect)

    def run(self, sql: str) -> Result:
        return Result.of(self._session.run(read_only_statement(sql or "", self._dialect).text))

    def schema_for(self, query: exp.Expr) -> dict[str, dict[str, str]]:
        """The types of the query's tables, from the engines that give them for free."""
        schema: dict[str, dict[str, str]] = {}
        if self._engine not in ("sqlite", "duckdb"):
            return schema
        if self._engine == "duckdb" and not query.find(exp.Cast):
            return schema  # the result's own types tell all
        ctes = {cte.alias.lower() for cte in query.find_all(exp.CTE)}
        for name in {table.name for table in query.find_all(exp.Table) if table.name and not table.db}:
            if name.lower() not in ctes:
                with suppress(QueryError), self._session.explained():
                    literal = exp.Literal.string(name).sql(self._engine)
                    schema[name] = dict(
                        self._session.ask(f"SELECT name, type FROM pragma_table_info({literal})")
                    )
        return schema
