import sqlite3
from contextlib import closing
from functools import partial

import duckdb
import pytest

from medpartd import judge_sql
from medpartd_tests.support.servers import SERVERS, engines_of

ORDERS = """
CREATE TABLE orders (
    id INTEGER, city TEXT, units INTEGER, cents INTEGER, price DOUBLE PRECISION, paid BOOLEAN, day DATE
);
INSERT INTO orders VALUES
    (1, 'Oslo', 5, 30, 10.26, TRUE, '2024-01-15'), (2, 'Oslo', 5, 20, 20.51, TRUE, '2024-02-01'),
    (3, 'Rome', 9, 10, 30.77, FALSE, '2024-02-20'), (4, 'Bern', 2, 5, 41.02, TRUE, '2025-03-03'),
    (5, 'Rome', 7, 5, 51.28, TRUE, '2025-03-09'), (6, 'Riga', NULL, 3, 61.53, FALSE, '2025-07-01'),
    (7, 'Bern', 8, 2, 71.79, TRUE, '2025-07-31');
"""


@pytest.fixture(scope="module")
def engines():
    with closing(sqlite3.connect(":memory:")) as sqlite, duckdb.connect(config={"threads": 1}) as duck:
        sqlite.executescript(ORDERS)
        duck.execute(ORDERS)
        yield {"sqlite": sqlite, "duckdb": duck}


@pytest.fixture(scope="module", params=engines_of("sqlite", "duckdb", "postgres", "mysql"))
def judged_anywhere(request, engines):
    """As `judged`, on the servers too."""
    name = request.param
    if name in engines:
        yield partial(judge_sql, connection=engines[name], dialect=name)
        return
    with SERVERS[name]() as server, closing(server.connect(server.create(ORDERS))) as connection:
        yield partial(judge_sql, connection=connection, dialect=server.dialect)


@pytest.fixture
def on(engines):
    """Judges two queries about `orders` on the engine named first."""
    return lambda dialect, *sql, **options: judge_sql(*sql, engines[dialect], dialect=dialect, **options)


@pytest.fixture(params=["sqlite", "duckdb"])
def judged(request, on):
    return partial(on, request.param)
