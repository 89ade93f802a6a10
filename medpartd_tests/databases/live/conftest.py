import gc
import sqlite3
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import duckdb
import pytest

from medpartd.databases.live.address import Address, passwords_in_use
from medpartd.databases.live.database import LiveDatabase
from medpartd.databases.live.session import Limits
from medpartd.databases.protocol import DeclaredTable
from medpartd_tests.support.servers import PASSWORD, Mariadb, Mysql, Postgres, Server, engines_of

SHOP = """
CREATE TABLE customers (id INTEGER PRIMARY KEY, name VARCHAR(20), city VARCHAR(20));
CREATE TABLE orders (
    id INTEGER PRIMARY KEY, customer_id INTEGER, status CHAR(1), items INTEGER, amount DECIMAL(8, 2),
    day DATE, FOREIGN KEY (customer_id) REFERENCES customers (id));
CREATE TABLE salaries (name VARCHAR(20), pay INTEGER);
INSERT INTO customers VALUES (1, 'Ada', 'Oslo'), (2, 'Bo', 'Lima'), (3, 'Cy', 'Oslo');
INSERT INTO orders VALUES (1, 1, 'C', 1, 10.5, '2024-01-05'), (2, 1, 'X', 2, 20, '2024-02-10'),
    (3, 2, 'C', 4, 70, '2024-02-11');
INSERT INTO salaries VALUES ('Ada', 100);
"""


@dataclass
class Store:
    """The shop, on one engine."""

    dialect: str
    url: str
    execute: Callable[[str], list]
    server: Server | None = None
    name: str = ""
    opened: list = field(default_factory=list)

    @property
    def is_mariadb(self):
        return type(self.server) is Mariadb

    def open(self, *tables, url=None, functions=(), **limits):
        declared = [each if isinstance(each, DeclaredTable) else DeclaredTable(each) for each in tables]
        self.opened.append(
            LiveDatabase(Address(url or self.url, Path.cwd()), declared, functions, Limits(**limits))
        )
        return self.opened[-1]


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def mariadb():
    with Mariadb() as server:
        yield server


@pytest.fixture(scope="session")
def mysql():
    with Mysql() as server:
        yield server


@pytest.fixture(autouse=True)
def hang_up(request):
    """A command's connections end with its process. Run in this one, they would fill the server."""
    yield
    if request.node.get_closest_marker("server"):
        gc.collect()


@pytest.fixture(autouse=True)
def password(monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", PASSWORD)
    yield
    passwords_in_use.clear()


@pytest.fixture(params=engines_of("sqlite", "duckdb", "postgres", "mysql"))
def store(request, tmp_path):
    dialect, file = request.param, tmp_path / f"shop.{request.param}"

    def on_file(script):
        with closing(sqlite3.connect(file) if dialect == "sqlite" else duckdb.connect(file)) as connection:
            several = dialect == "sqlite" and not script.startswith("SELECT")
            return (connection.executescript if several else connection.execute)(script).fetchall()

    if dialect in ("sqlite", "duckdb"):
        on_file(SHOP)
        made = Store(dialect, str(file), on_file)
    else:
        server = request.getfixturevalue(request.param)
        name = server.create(SHOP)
        made = Store(
            server.dialect, server.url(name), lambda script: server.execute(script, name), server, name
        )
    yield made
    for database in made.opened:
        database.close()


def on(*dialects):
    """Runs a test on the shop of only these dialects."""
    return pytest.mark.parametrize("store", engines_of(*dialects), indirect=True)


def rows(database, sql):
    table = database.query(sql).table
    return list(zip(*(column.to_pylist() for column in table.columns), strict=True))
