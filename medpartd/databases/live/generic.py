"""Any other database that SQLAlchemy can reach and sqlglot can read."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from math import ceil
from typing import Any, Self

import sqlalchemy
from sqlalchemy.engine.reflection import ObjectKind
from sqlalchemy.exc import ArgumentError, NoSuchModuleError, SQLAlchemyError

from medpartd.databases.live.address import Address, without_passwords
from medpartd.databases.live.catalog import Catalog, CatalogBuilder
from medpartd.databases.live.session import Limits, Session, first_line, unavailable
from medpartd.errors import MedpartdError
from medpartd.sql.errors import QueryError

_PACKAGES = {
    "snowflake": "snowflake-sqlalchemy",
    "redshift": "sqlalchemy-redshift",
    "databricks": "databricks-sqlalchemy",
    "trino": "'trino[sqlalchemy]'",
    "clickhouse": "clickhouse-sqlalchemy",
}
# The engines that can stop a query by themselves, and how they are told to.
_TIMEOUTS = {
    "snowflake": "ALTER SESSION SET STATEMENT_TIMEOUT_IN_SECONDS = {seconds}",
    "redshift": "SET statement_timeout = {seconds}000",
    "databricks": "SET STATEMENT_TIMEOUT = {seconds}",
    "trino": "SET SESSION query_max_run_time = '{seconds}s'",
}
_READ_ONLY = {"redshift": "SET TRANSACTION READ ONLY", "oracle": "SET TRANSACTION READ ONLY"}


class GenericSession(Session):
    _link: sqlalchemy.Connection

    @classmethod
    def open(cls, address: Address, limits: Limits) -> Self:
        backend = address.url.backend
        try:
            engine = sqlalchemy.create_engine(address.url.text, poolclass=sqlalchemy.NullPool)
        except (NoSuchModuleError, ImportError) as error:
            package = _PACKAGES.get(backend) or getattr(error, "name", None)
            advice = f"pip install {package}" if package else f"install SQLAlchemy's dialect for {backend}"
            raise MedpartdError(f"This database needs a driver: {advice}") from None
        except ArgumentError as error:
            raise MedpartdError(
                without_passwords(f"The database's URL is refused: {first_line(error)}")
            ) from None
        try:
            link = engine.connect()
        except Exception as error:  # not every dialect wraps its driver's errors
            raise unavailable(getattr(error, "orig", error)) from None
        session = cls(link.connection.dbapi_connection, limits)
        session._link = link
        if limits.seconds and backend in _TIMEOUTS:
            with suppress(Exception):  # the query is then cancelled from here
                session.ask(_TIMEOUTS[backend].format(seconds=ceil(limits.seconds) + 1))
                session.connection.commit()
        return session

    def read_catalog(self) -> Catalog:
        """Of the connection's default schema."""
        inspector, builder, dialect = sqlalchemy.inspect(self._link), CatalogBuilder(), self._link.dialect
        database = (self._link.engine.url.database or "").partition("/")[0]
        place = tuple(filter(None, (database, inspector.default_schema_name)))

        def stored(name: str) -> str:
            return str(dialect.denormalize_name(name)) if dialect.requires_name_normalize else name

        def optional(read: Any) -> dict[Any, Any]:
            with suppress(NotImplementedError, SQLAlchemyError):
                return dict(read())
            return {}

        comments = optional(inspector.get_multi_table_comment)
        for handle, columns in inspector.get_multi_columns(kind=ObjectKind.ANY).items():
            path, comment = tuple(map(stored, (*place, handle[1]))), comments.get(handle, {}).get("text")
            builder.add_table(handle[1], path, comment, is_default_schema=True)
            for column in columns:
                builder.add_column(
                    handle[1], stored(column["name"]), str(column["type"]), column.get("comment")
                )
        for (_, name), key in optional(inspector.get_multi_pk_constraint).items():
            builder.add_key(name, map(stored, key["constrained_columns"]))
        for (_, name), keys in optional(inspector.get_multi_foreign_keys).items():
            for key in keys:
                ours, theirs = (
                    list(map(stored, key[side])) for side in ("constrained_columns", "referred_columns")
                )
                builder.add_foreign_key(name, ours, key["referred_table"], theirs)
        self._link.rollback()
        return builder.build(ignores_case=not dialect.requires_name_normalize, has_snapshots=False)

    def could_write(self) -> str | None:
        return "the role's rights cannot be read here, and only the guard is sure to stop a write"

    def close(self) -> None:
        with suppress(Exception):
            self._link.close()

    @contextmanager
    def _read_only(self) -> Iterator[None]:
        if statement := _READ_ONLY.get(self._link.dialect.name):
            self.ask(statement)
        try:
            yield
        finally:
            with suppress(Exception):  # an engine without transactions refuses
                self.connection.rollback()

    def _cancel(self) -> None:
        if self._link.dialect.name == "snowflake":
            self.ask(f"SELECT SYSTEM$CANCEL_ALL_QUERIES({self.connection.session_id})")
        else:
            super()._cancel()

    def _explain(self, error: Exception) -> MedpartdError:
        """Drivers do not agree on which class means an outage, so the connection itself is tried."""
        kinds = {kind.__name__ for kind in type(error).__mro__}
        try:
            self._link.dialect.do_ping(self.connection)
        except Exception:
            return self._lost(error)
        if kinds & {"OperationalError", "InterfaceError", "OSError"}:
            return unavailable(error)
        return QueryError(first_line(error))
