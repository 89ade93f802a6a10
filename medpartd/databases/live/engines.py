"""Which engine an address leads to. A driver is imported only when its database is named."""

from importlib import import_module
from typing import Any, NamedTuple

from sqlglot import Dialect

from medpartd.databases.live.address import Address
from medpartd.databases.live.session import Limits, Session
from medpartd.errors import MedpartdError

# Where SQLAlchemy's name for an engine is not sqlglot's.
_DIALECTS = {"postgresql": "postgres", "mariadb": "mysql", "mssql": "tsql", "awsathena": "athena"}
_OWN_ADAPTERS = ("postgres", "mysql", "sqlite", "duckdb")
_DRIVERS = {
    **dict.fromkeys(("psycopg", "psycopg2", "pg8000"), "postgres"),
    **dict.fromkeys(("pymysql", "MySQLdb", "mysql", "mariadb"), "mysql"),
    "sqlite3": "sqlite",
    "duckdb": "duckdb",
}


class Engine(NamedTuple):
    dialect: str
    session: type[Session]


def session_type(dialect: str) -> type[Session]:
    name = dialect if dialect in _OWN_ADAPTERS else "generic"
    found: type[Session] = getattr(import_module(f"medpartd.databases.live.{name}"), f"{name.title()}Session")
    return found


def borrowed(connection: Any, limits: Limits) -> tuple[str, Session]:
    """The engine behind a caller's connection, or "" if it is not known, and a session on it."""
    connection = getattr(connection, "dbapi_connection", connection)  # SQLAlchemy's pool wraps the driver's
    packages = (kind.__module__.partition(".")[0].strip("_") for kind in type(connection).__mro__)
    dialect = next(filter(None, map(_DRIVERS.get, packages)), "")
    return dialect, (session_type(dialect) if dialect else Session)(connection, limits)


def engine_at(address: Address) -> Engine:
    dialect = _dialect_of_file(address) if address.file else _dialect_of_server(address)
    return Engine(dialect, session_type(dialect))


def _dialect_of_file(address: Address) -> str:
    assert address.file
    if not address.file.is_file():
        raise MedpartdError("no such database file", file=address.file)
    with address.file.open("rb") as file:
        start = file.read(16)
    if start == b"SQLite format 3\0":
        return "sqlite"
    if start[8:12] == b"DUCK":
        return "duckdb"
    raise MedpartdError("not a SQLite or DuckDB database; list other files under `tables`", file=address.file)


def _dialect_of_server(address: Address) -> str:
    backend = address.url.backend
    if backend == "bigquery":
        raise MedpartdError(
            "For BigQuery, list the `tables` and set MEDPARTD_WAREHOUSE=bigquery: that caps the cost."
        )
    if backend in ("sqlite", "duckdb"):
        raise MedpartdError(f"Give the path of the file, as in `database: shop.{backend}`.")
    dialect = _DIALECTS.get(backend, backend)
    if Dialect.get(dialect) is None:
        raise MedpartdError(
            f"sqlglot does not know the SQL of `{backend}`, so its queries cannot be checked."
        )
    return dialect
