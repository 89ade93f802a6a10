"""MySQL and MariaDB."""

import re
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from functools import cached_property, partial
from itertools import groupby
from math import ceil
from typing import Any, Self

from medpartd.databases.live.address import Address
from medpartd.databases.live.caps import capped
from medpartd.databases.live.catalog import Catalog, CatalogBuilder
from medpartd.databases.live.session import CONNECT_SECONDS, Limits, Session, driver, first_line, unavailable
from medpartd.databases.rows import Rows
from medpartd.errors import MedpartdError
from medpartd.sql.errors import GuardRejection, LimitExceeded, QueryError, Untranslatable

_TIMEOUTS = {1969, 3024}
_LIMITS = {1038, 1104, 1114, 1116, 3636}  # on sorting memory, joins, temporary tables and recursion
# Disk, memory, connections, rights, shutdown, locks, a query stopped by someone, and damaged tables or views.
_OUTAGES = {1021, 1030, 1037, 1040, 1041, 1044, 1045, 1053, 1142, 1143, 1203, 1205, 1213, 1226, 1317, 1927}
_OUTAGES |= {1028, 1194, 1195, 1356, 1412, 1449}
_OURS = "WHERE table_schema = DATABASE()"
_NO_SUCH_FUNCTION = 1370  # as it is told to a user who may call no stored function
_READING_RIGHTS = {"USAGE", "SELECT", "SHOW VIEW", "SHOW DATABASES", "SHOW_ROUTINE", "PROCESS"}
_RIGHTS_NAMED = 4
# By default a quotient keeps 4 decimal places and MySQL cuts a GROUP_CONCAT at 1,024 bytes,
# so two right queries could differ, and a wrong one agree.
_WHOLE_VALUES = {"div_precision_increment": 12, "group_concat_max_len": 16 * 1024**2}


class MysqlSession(Session):
    grace_seconds = 2
    _connect: Callable[[], Any] | None = None  # a caller's connection cannot be made again

    @classmethod
    def open(cls, address: Address, limits: Limits) -> Self:
        from sqlalchemy import make_url
        from sqlalchemy.dialects.mysql.pymysql import MySQLDialect_pymysql

        pymysql, url = driver("pymysql", "mysql"), make_url(address.url.text)
        if not url.database:
            raise MedpartdError("The URL must end in the name of a database, as in mysql://user@host/shop.")
        options = {"connect_timeout": CONNECT_SECONDS, **MySQLDialect_pymysql().create_connect_args(url)[1]}
        # With no client flag, the server takes one statement at a time.
        options |= {"autocommit": True, "local_infile": False, "client_flag": 0}
        options["conv"] = pymysql.converters.conversions | {pymysql.FIELD_TYPE.BIT: int.from_bytes}
        options["read_timeout"] = limits.seconds and limits.seconds + CONNECT_SECONDS
        try:
            session = cls(pymysql.connect(**options), limits)
        except (pymysql.Error, TypeError, RuntimeError) as error:
            raise unavailable(error.args[-1]) from None
        session._connect = partial(pymysql.connect, **options)
        with session.explained():
            # The guard reads a backslash in a string as an escape, so the server must too.
            session.ask("SET sql_mode = REPLACE(@@sql_mode, 'NO_BACKSLASH_ESCAPES', '')")
        return session

    def read_catalog(self) -> Catalog:
        builder = CatalogBuilder()
        tables = self.ask(
            f"""SELECT table_schema, table_name, IF(table_type = 'VIEW', '', table_comment), engine
            FROM information_schema.tables {_OURS} AND table_type != 'SEQUENCE'"""
        )
        for schema, name, comment, _ in tables:
            builder.add_table(name, (schema, name), comment, is_default_schema=True)
        for column in self.ask(
            f"""SELECT table_name, column_name, column_type, column_comment FROM information_schema.columns
            {_OURS} AND privileges LIKE '%select%' ORDER BY ordinal_position"""
        ):
            builder.add_column(*column)
        keys = self.ask(
            f"""SELECT table_name, constraint_name, referenced_table_name, column_name, referenced_column_name
            FROM information_schema.key_column_usage
            {_OURS} AND (constraint_name = 'PRIMARY' OR referenced_table_schema = DATABASE())
            ORDER BY 1, 2, ordinal_position"""
        )
        for (name, _, other), pairs in groupby(keys, lambda each: each[:3]):
            *_, columns, references = zip(*pairs, strict=True)
            if other:
                builder.add_foreign_key(name, columns, other, references)
            else:
                builder.add_key(name, columns)
        # Unless it is declared otherwise, a stored function may write.
        functions = self.ask(
            """SELECT LOWER(routine_name) FROM information_schema.routines
            WHERE routine_type = 'FUNCTION' AND sql_data_access NOT IN ('NO SQL', 'READS SQL DATA')"""
        )
        return builder.build(
            ignores_case=bool(self.ask("SELECT @@lower_case_table_names")[0][0]),
            ignores_cte_case=self._is_mariadb,
            unsafe_functions=frozenset(name for (name,) in functions),
            has_snapshots=all(engine in (None, "InnoDB") for *_, engine in tables),
        )

    def could_write(self) -> str | None:
        grants = (
            re.match(r"GRANT (.*?) ON ", re.sub(r" \(.*?\)", "", line)) for (line,) in self.ask("SHOW GRANTS")
        )
        granted = (right.strip() for found in grants if found for right in found[1].split(","))
        rights = [right for right in dict.fromkeys(granted) if right not in _READING_RIGHTS]
        more = " and other rights" if len(rights) > _RIGHTS_NAMED else ""
        return f"the user has {', '.join(rights[:_RIGHTS_NAMED])}{more}" if rights else None

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        self.ask("SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        self.ask("SET timestamp = @@timestamp")  # holds the clock still
        self.ask("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
        try:
            yield
        finally:
            self._undo("ROLLBACK", "SET timestamp = DEFAULT")

    def _check_syntax(self, sql: str) -> None:
        with self.explained(), self._read_only():
            self._prepare(sql)

    def _prepare(self, sql: str) -> None:
        with closing(self._new_cursor()) as cursor:
            cursor.execute("PREPARE medpartd FROM %s", (sql,))

    @contextmanager
    def _read_only(self) -> Iterator[None]:
        """Set before each query, so that none can loosen them for the next."""
        seconds = self.limits.seconds or 0
        settings: dict[str, float] = {"lock_wait_timeout": max(1, int(seconds / 2)), **_WHOLE_VALUES}
        if self._is_mariadb:
            settings |= {"tx_read_only": 1, "max_statement_time": seconds}
        else:
            settings |= {"transaction_read_only": 1, "max_execution_time": ceil(seconds * 1000)}
        is_borrowed = self._connect is None
        before = self.ask(f"SELECT @@{', @@'.join(settings)}")[0] if is_borrowed else ()
        self._set(settings)
        if is_borrowed:
            self.ask("SAVEPOINT medpartd")  # a transaction that is already open stays able to write
        try:
            yield
        finally:
            if is_borrowed:
                with suppress(Exception):  # outside a transaction there is no savepoint
                    self.ask("ROLLBACK TO medpartd")
                self._set(dict(zip(settings, before, strict=True)))

    def _servers_seconds(self) -> float:
        setting = "@@max_statement_time" if self._is_mariadb else "@@max_execution_time / 1000"
        return float(self.ask(f"SELECT {setting}")[0][0])

    def _set(self, settings: Mapping[str, float]) -> None:
        self.ask(f"SET SESSION {', '.join(f'{name} = {value}' for name, value in settings.items())}")

    @cached_property
    def _is_mariadb(self) -> bool:
        return "mariadb" in self.ask("SELECT VERSION()")[0][0].lower()

    def _require_query(self, sql: str) -> None:
        # In that mode the server ends a quoted name where the guard reads an escaped quote.
        if '\\"' in sql and "ANSI_QUOTES" in self.ask("SELECT @@sql_mode")[0][0]:
            raise GuardRejection("A backslash before a double quote is not allowed under ANSI_QUOTES.")
        try:
            # A read-only session allows SET and INTO OUTFILE. Neither is valid as a subquery.
            self._prepare(f"SELECT EXISTS ({sql}\n)")
        except Exception as error:
            if type(explained := self._explain(error)) is not QueryError:
                raise
            self._prepare(sql)  # its own mistake, if it has one, in words that quote only the query
            raise Untranslatable(f"It was not run, as it is not valid as a subquery: {explained}") from None

    def _fetch(self, sql: str) -> Rows:
        self._require_query(sql)
        if self._connect is None:
            return Rows(*super()._fetch(sql))
        cursor = self.connection.cursor(driver("pymysql.cursors", "mysql").SSCursor)
        cursor.execute(sql)
        names = [column[0] for column in cursor.description or ()]
        try:
            return Rows(
                names, capped(cursor.fetchall_unbuffered() if names else (), self.limits.memory_bytes)
            )
        except LimitExceeded:
            self.cancel()  # or closing the cursor would read all the rest
            raise
        finally:
            with suppress(Exception):
                cursor.close()

    def _cancel(self) -> None:
        if self._connect:
            with closing(self._connect()) as other:
                other.query(f"KILL QUERY {self.connection.thread_id()}")

    def _explain(self, error: Exception) -> MedpartdError:
        code, text = error.args[:2] if len(error.args) > 1 else (0, error)
        if code in _TIMEOUTS:
            return self.limits.timed_out
        if not isinstance(code, int) or not code or 2000 <= code < 3000:
            return self._lost(error)
        if code in _OUTAGES:
            return unavailable(text)
        if code == _NO_SUCH_FUNCTION:
            return QueryError(f"There is no such function, or this user may not call it: {first_line(text)}")
        return (LimitExceeded if code in _LIMITS else QueryError)(first_line(text))
