"""PostgreSQL."""

from __future__ import annotations

import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from math import ceil, inf
from typing import TYPE_CHECKING, Self

from medpartd.databases.live.address import Address
from medpartd.databases.live.catalog import Catalog, CatalogBuilder
from medpartd.databases.live.session import CONNECT_SECONDS, Limits, Session, driver, first_line, unavailable
from medpartd.databases.rows import Rows
from medpartd.errors import MedpartdError
from medpartd.sql.errors import LimitExceeded, QueryError, Untranslatable

if TYPE_CHECKING:
    from medpartd.databases.live.postgres_pipeline import Pipeline

# SQLSTATE classes that say nothing of the query: connection, transaction, rights, resources, shutdown, disk.
_OUTAGES = ("08", "28", "3D", "40", "42501", "53", "55", "57", "58", "72", "F0", "HV", "XX001", "XX002")
_RELATIONS = """
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND NOT c.relispartition
      AND n.nspname !~ '^(pg_|information_schema$)' AND has_schema_privilege(n.oid, 'USAGE')
      AND NOT EXISTS (
        SELECT FROM pg_depend WHERE classid = 'pg_class'::regclass AND objid = c.oid AND deptype = 'e')"""
_TABLES = f"""
    SELECT c.oid, current_database(), n.nspname, c.relname, obj_description(c.oid, 'pg_class'),
        pg_table_is_visible(c.oid) {_RELATIONS}"""
_COLUMNS = f"""
    SELECT attrelid, attname, format_type(atttypid, atttypmod), col_description(attrelid, attnum),
        (SELECT string_agg(quote_literal(enumlabel), ', ' ORDER BY enumsortorder) FROM pg_enum
         WHERE enumtypid = atttypid)
    FROM pg_attribute
    WHERE attrelid IN (SELECT c.oid {_RELATIONS}) AND attnum > 0 AND NOT attisdropped
      AND has_column_privilege(attrelid, attnum, 'SELECT')
    ORDER BY attrelid, attnum"""
_NAMES_OF = """ARRAY(SELECT attname::text FROM unnest({}) WITH ORDINALITY k(number, place)
    JOIN pg_attribute ON attrelid = {} AND attnum = number ORDER BY place)"""
_KEYS = f"""
    SELECT conrelid, {_NAMES_OF.format("conkey", "conrelid")},
        confrelid, {_NAMES_OF.format("confkey", "confrelid")}
    FROM pg_constraint WHERE contype IN ('p', 'f') ORDER BY conkey, conname"""
# Only a volatile function can write. These few are volatile because their value varies.
_VOLATILE_FUNCTIONS = """
    SELECT lower(proname) FROM pg_proc WHERE provolatile = 'v'
    EXCEPT SELECT unnest('{random,random_normal,clock_timestamp,timeofday,gen_random_uuid,uuidv4,uuidv7,
        array_shuffle,array_sample,system,bernoulli}'::text[])"""
_RIGHTS = f"""
    SELECT current_user, (SELECT rolsuper FROM pg_roles WHERE rolname = current_user),
        (SELECT count(*) {_RELATIONS} AND has_table_privilege(c.oid, 'INSERT, UPDATE, DELETE, TRUNCATE'))"""


class PostgresSession(Session):
    grace_seconds = 2
    _deadline = inf

    @classmethod
    def open(cls, address: Address, limits: Limits) -> Self:
        psycopg, url = driver("psycopg", "postgres"), address.url
        if not psycopg.capabilities.has_pipeline():
            raise MedpartdError("This database needs libpq 14 or later: pip install 'medpartd[postgres]'")
        options = {
            "connect_timeout": CONNECT_SECONDS,
            "application_name": "medpartd",
            "client_encoding": "utf8",
            "keepalives_idle": 10,
            "keepalives_interval": 5,
            "keepalives_count": 3,
            "tcp_user_timeout": 30_000,
            "host": url.host,
            "port": url.port,
            "user": url.user,
            "password": url.password,
            "dbname": url.database,
            **url.options,
        }
        try:
            connection = psycopg.connect(autocommit=True, prepare_threshold=None, **options)
        except psycopg.Error as error:
            raise unavailable(error) from None
        return cls(connection, limits)

    def read_catalog(self) -> Catalog:
        builder = CatalogBuilder()
        for oid, *path, comment, is_visible in self.ask(_TABLES):
            builder.add_table(oid, tuple(path), comment, is_default_schema=is_visible)
        for oid, name, kind, comment, labels in self.ask(_COLUMNS):
            builder.add_column(
                oid, name, kind, " ".join(filter(None, (comment, labels and f"One of {labels}.")))
            )
        for oid, columns, other, references in self.ask(_KEYS):
            if other:
                builder.add_foreign_key(oid, columns, other, references)
            else:
                builder.add_key(oid, columns)
        return builder.build(unsafe_functions=frozenset(name for (name,) in self.ask(_VOLATILE_FUNCTIONS)))

    def could_write(self) -> str | None:
        [(role, is_superuser, tables)] = self.ask(_RIGHTS)
        if is_superuser:
            return f"the role {role} is a superuser"
        return f"the role {role} may change {tables} of the tables" if tables else None

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        """A transaction also holds the clock still."""
        self.ask("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; SELECT 1")
        try:
            yield
        finally:
            self._undo("ROLLBACK")

    def _check_syntax(self, sql: str) -> None:
        with self.explained(), self._transaction():
            # In binary, the server takes only one statement.
            self.connection.execute(f"EXPLAIN {sql}", binary=True)

    def _begin_and_end(self) -> tuple[list[str], list[str]]:
        """Every setting is rolled back, so neither a caller nor a pooler's next client meets one."""
        status = getattr(getattr(self.connection, "info", None), "transaction_status", 0)
        is_idle = getattr(self.connection, "autocommit", False) is True and not status
        milliseconds = ceil((self.limits.seconds or 0) * 1000)
        self._deadline = time.monotonic() + (self.limits.seconds or inf)
        settings = [
            "SET LOCAL transaction_read_only = on",
            f"SET LOCAL statement_timeout = {milliseconds}",
            f"SET LOCAL lock_timeout = {ceil(milliseconds / 2)}",
            "SET LOCAL standard_conforming_strings = on",
        ]
        if is_idle:
            return ["BEGIN", *settings], ["ROLLBACK"]
        return ["SAVEPOINT medpartd", *settings], ["ROLLBACK TO medpartd", "RELEASE medpartd"]

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        begin, end = map("; ".join, self._begin_and_end())
        self.ask(begin)
        try:
            yield
        finally:
            self._undo(end)

    @cached_property
    def _pipeline(self) -> Pipeline | None:
        """None for a caller's psycopg2 or pg8000, and for a psycopg that cannot begin one."""
        pgconn = getattr(self.connection, "pgconn", None)
        if (
            not (pgconn and driver("psycopg", "postgres").capabilities.has_pipeline())
            or pgconn.pipeline_status
        ):
            return None
        from medpartd.databases.live.postgres_pipeline import Pipeline

        return Pipeline(self.connection)

    def _servers_seconds(self) -> float:
        return float(
            self.ask("SELECT extract(epoch FROM current_setting('statement_timeout')::interval)")[0][0]
        )

    def _fetch(self, sql: str) -> Rows:
        # In parentheses only a query is valid, so no COPY, SET or COMMIT can run.
        query = f"({sql}\n)"
        if not (pipeline := self._pipeline):
            with self._transaction():
                return Rows(*super()._fetch(query))
        begin, end = self._begin_and_end()
        try:
            return pipeline.run(begin, query, end, self.limits.memory_bytes)
        finally:
            self.is_broken |= pipeline.is_broken

    def _cancel(self) -> None:
        getattr(self.connection, "cancel_safe", self.connection.cancel)()

    def _explain(self, error: Exception) -> MedpartdError:
        code = getattr(error, "sqlstate", None) or getattr(error, "pgcode", None) or ""
        details = getattr(error, "diag", None)
        parts = (getattr(details, "message_primary", None) or error, getattr(details, "message_hint", None))
        message = ". ".join(first_line(part) for part in parts if part)
        # A cancel has the same code as a timeout, and the message is in the server's language.
        if code == "57014" and time.monotonic() >= self._deadline:
            return self.limits.timed_out
        if code.startswith("54") or code == "53400":
            return LimitExceeded(message)
        if getattr(self.connection, "closed", False) or self.is_broken:
            return self._lost(error)
        if not code and (hasattr(error, "sqlstate") or isinstance(error, NotImplementedError)):
            return Untranslatable(f"The query ran, but the driver cannot read its result: {message}")
        return unavailable(message) if code.startswith(_OUTAGES) else QueryError(message)
