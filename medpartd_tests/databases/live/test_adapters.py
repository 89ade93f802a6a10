import datetime
import sys
from contextlib import closing
from decimal import Decimal
from functools import partial
from pathlib import Path

import pytest

from medpartd import judge_sql
from medpartd.databases.cells import json_rows
from medpartd.databases.live.address import Address
from medpartd.databases.live.database import LiveDatabase
from medpartd.databases.live.postgres_values import amount
from medpartd.databases.protocol import DatabaseUnavailable, DeclaredColumn, DeclaredTable, ForeignKey
from medpartd.errors import MedpartdError
from medpartd.sql.errors import GuardRejection, Untranslatable
from medpartd_tests.databases.live.conftest import on, rows
from medpartd_tests.support.servers import PASSWORD


def tables(database):
    return {table.name: table for table in database.tables}


def test_tables_and_keys_are_read(store):
    found = tables(store.open())
    assert list(found) == ["customers", "orders", "salaries"]
    assert [column.name for column in found["customers"].columns] == ["id", "name", "city"]
    assert found["orders"].columns[-1].type.lower() == "date"
    assert (found["orders"].key, found["salaries"].key) == (("id",), ())
    assert found["orders"].foreign_keys == (ForeignKey(("customer_id",), "customers", ("id",)),)


@on("duckdb", "postgres", "mysql")
def test_comments_are_read_and_the_set_may_replace_them(store):
    store.execute(
        "ALTER TABLE orders COMMENT 'Sales', MODIFY status CHAR(1) COMMENT 'A code', "
        "MODIFY day DATE COMMENT 'UTC'"
        if store.dialect == "mysql"
        else "COMMENT ON TABLE orders IS 'Sales'; COMMENT ON COLUMN orders.status IS 'A code'; "
        "COMMENT ON COLUMN orders.day IS 'UTC'"
    )
    declared = DeclaredTable(
        "Orders", measures=("items",), columns=(DeclaredColumn("STATUS", "C is complete"),)
    )
    (orders,) = store.open(declared).tables
    assert (orders.description, orders.foreign_keys) == ("Sales", ())
    assert {each.name: each.description for each in orders.columns if each.description} == {
        "status": "C is complete",
        "day": "UTC",
    }
    assert [each.name for each in orders.columns if each.measure] == ["items"]
    assert len(store.open(declared, "*").tables) == 3


@on("sqlite")
def test_a_misspelt_table_or_column_is_named(store):
    with pytest.raises(MedpartdError, match="did you mean `orders`"):
        tables(store.open("order"))
    with pytest.raises(MedpartdError, match="did you mean `status`"):
        tables(store.open(DeclaredTable("orders", columns=(DeclaredColumn("staus"),))))


def test_queries_run_in_the_engines_own_dialect(store):
    assert rows(store.open(), "SELECT items / 2 FROM orders WHERE id = 1") == [
        (0 if store.dialect in ("sqlite", "postgres") else 0.5,)
    ]


def test_an_empty_result_keeps_its_columns(store):
    assert store.open().query("SELECT id, name AS who FROM customers WHERE id < 0").table.column_names == [
        "id",
        "who",
    ]


@on("postgres")
def test_postgres_schemas_views_and_rights(store):
    store.execute(
        """CREATE SCHEMA sales; CREATE TYPE mood AS ENUM ('up', 'down');
        CREATE TABLE sales."Big Deals" (m mood);
        CREATE MATERIALIZED VIEW totals AS SELECT 1 AS n; REVOKE SELECT ON salaries FROM reader;
        CREATE TABLE log (n int) PARTITION BY RANGE (n); CREATE TABLE log_1 PARTITION OF log DEFAULT"""
    )
    database = store.open()
    assert list(tables(database)) == ["customers", "log", "orders", "salaries", "sales.Big Deals", "totals"]
    assert tables(database)["sales.Big Deals"].columns[0].description == "One of 'up', 'down'."
    with pytest.raises(GuardRejection, match=r'Did you mean sales\."Big Deals"'):
        database.query('SELECT * FROM "Big Deals"')
    assert rows(database, 'SELECT * FROM sales."Big Deals"') == []
    assert list(tables(store.open(url=store.server.url(store.name, "reader")))) == ["customers", "orders"]


@on("postgres")
def test_postgres_types(store):
    cells = {
        "1.50::numeric": 1.5,
        "'NaN'::numeric": "NaN",
        "1e100::numeric": 1e100,
        "'infinity'::date": "9999-12-31",
        "TIMESTAMP '2024-01-01 10:00'": "2024-01-01T10:00:00",
        "INTERVAL '36 hours'": "1 day, 12:00:00",
        "TIMETZ '10:00+02'": "10:00:00+02:00",
        """'{"b": 1, "a": [2, "x"]}'::json""": '{"a": [2, "x"], "b": 1}',
        "ARRAY[1, NULL]": [1, None],
        "'00000000-0000-0000-0000-000000000001'::uuid": "00000000-0000-0000-0000-000000000001",
        "'ab'::bytea": "YWI=",
        "int4range(1, 3)": "[1, 3)",
        "'ab'::char(4)": "ab",
        "12.5::money": 12.5,
        "NULL": None,
    }
    assert json_rows(store.open().query(f"SELECT {', '.join(cells)}").table) == [list(cells.values())]


@on("postgres")
def test_a_value_that_the_driver_cannot_read_is_no_fault_of_the_query(store):
    with pytest.raises(Untranslatable, match="cannot read its result"):
        store.open().query("SELECT DATE '0044-03-15 BC'")


@on("postgres")
@pytest.mark.parametrize("power", [400, 5000])
def test_a_number_past_every_float_is_a_wrong_answer(store, power):
    total = "SELECT ROUND(SUM(amount)){} FROM orders"
    with closing(store.server.connect(store.name)) as connection:
        assert not judge_sql(total.format(""), total.format(f" ^ {power}"), connection, dialect="postgres")


@on("mysql")
def test_mysql_types(store):
    store.execute(
        """SET sql_mode = ''; CREATE TABLE kinds (a BIGINT UNSIGNED, b DECIMAL(65, 30), c DATETIME,
        d TIME, e YEAR,
        f ENUM('x', 'y'), g JSON, h VARBINARY(4), i TEXT, j BIT(1), k DATE);
        INSERT INTO kinds VALUES (18446744073709551615, 1.5, '2024-01-01 10:00', '36:00',
        2024, 'y', '[1]', 'ab',
        'é😀', 1, '0000-00-00')"""
    )
    assert rows(store.open(), "SELECT * FROM kinds") == [
        (
            2**64 - 1,
            Decimal("1.5"),
            datetime.datetime.fromisoformat("2024-01-01 10:00"),
            datetime.timedelta(hours=36),
            2024,
            "y",
            "[1]",
            b"ab",
            "é😀",
            1,
            "0000-00-00",
        )
    ]


@on("mysql")
def test_mysql_cuts_no_quotient_or_list_short(store):
    assert rows(store.open(), "SELECT LENGTH(GROUP_CONCAT(REPEAT(status, 1000))) FROM orders") == [(3002,)]
    share = "SELECT AVG(status = 'C') FROM orders"
    with closing(store.server.connect(store.name)) as connection:
        judged = partial(judge_sql, share, connection=connection, dialect="mysql")
        assert judged("SELECT 100.0 * SUM(status = 'C') / COUNT(*) FROM orders")
        assert not judged("SELECT SUM(status = 'C') / (COUNT(*) - 0.0001) FROM orders")
        cursor = connection.cursor()
        cursor.execute(share)
        assert cursor.fetchone() == (Decimal("0.6667"),)


@on("sqlite")
def test_sqlite_mixed_types_and_broken_text(store):
    found = rows(
        store.open(), "SELECT 1, 1 UNION ALL SELECT 2.5, 'n/a' UNION ALL SELECT NULL, CAST(x'ff' AS TEXT)"
    )
    assert found == [(1.0, "1"), (2.5, "n/a"), (None, "\\xff")]


@on("postgres", "mysql")
def test_a_snapshot_holds_the_data_and_the_clock(store):
    sql = "SELECT COUNT(*), CURRENT_TIMESTAMP(6) FROM orders"

    def twice(query):
        first = query(sql)
        store.execute("DELETE FROM orders")
        with pytest.raises(MedpartdError, match="nope"):
            query("SELECT nope")
        return first, query(sql)

    database = store.open()
    first, second = database.in_snapshot(twice)
    assert first == second
    [(count, later)] = rows(database, sql)
    assert (count, later > first.cells[0][1]) == (0, True)


@on("postgres", "mysql")
def test_rights_to_write_are_found(store):
    assert 0 < len(store.open().could_write()) < 100
    assert store.open(url=store.server.url(store.name, "reader")).could_write() is None


@on("postgres", "mysql")
def test_a_wrong_password_is_an_outage_and_is_not_shown(store, monkeypatch):
    monkeypatch.setenv("DB_PASSWORD", f"not-{PASSWORD}")
    with pytest.raises(DatabaseUnavailable, match=r"(?i)password") as raised:
        tables(store.open())
    assert PASSWORD not in str(raised.value)


@on("postgres", "mysql")
def test_the_library_leaves_a_callers_transaction_as_it_was(store):
    body = {
        "postgres": "LANGUAGE sql AS 'DELETE FROM salaries RETURNING 1'",
        "mysql": "BEGIN DELETE FROM salaries; RETURN 1; END",
    }
    store.execute(f"CREATE FUNCTION emptied() RETURNS int {body[store.dialect]}")
    with closing(store.server.connect(store.name)) as connection:
        cursor = connection.cursor()
        cursor.execute("BEGIN")
        cursor.execute("INSERT INTO salaries VALUES ('Bo', 5)")
        expected = "SELECT COUNT(*) FROM salaries"
        assert judge_sql(expected, "SELECT MAX(id) - 1 FROM orders", connection, dialect=store.dialect)
        for wrong in ("SELECT nope", "SELECT emptied()"):
            assert not judge_sql(expected, wrong, connection, dialect=store.dialect)
        cursor.execute("INSERT INTO salaries VALUES ('Cy', 5)")
        cursor.execute(expected)
        assert cursor.fetchone()[0] == 3
    assert store.execute(expected) == [(1,)]


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("postgresql://me:${UNSET_PASSWORD}@127.0.0.1:9/shop", "variable UNSET_PASSWORD"),
        ("postgresql://me:hunter2@127.0.0.1:9/shop", r"pip install 'medpartd\[postgres\]'"),
        ("mariadb://me:hunter2@127.0.0.1:9/shop", r"pip install 'medpartd\[mysql\]'"),
        ("trino://me:hunter2@127.0.0.1:9/shop", "pip install 'trino"),
        ("nothing://me:hunter2@127.0.0.1:9/shop", "does not know"),
        ("postgresql://me:hunter2@127.0.0.1:port/shop", "must be a URL"),
        ("postgresql://me:x@hunter2@127.0.0.1:9/shop", "%40"),
        ("postgresql:/me:hunter2@127.0.0.1/shop", "must be a URL"),
        ("missing.sqlite", "no such database file"),
        ("sqlite:///missing.sqlite", "no such database file"),
        (__file__, "not a SQLite or DuckDB"),
    ],
)
def test_a_bad_address_gets_its_cause_without_the_password(written, message, monkeypatch):
    for driver in ("psycopg", "pymysql"):
        monkeypatch.setitem(sys.modules, driver, None)
    with pytest.raises(MedpartdError, match=message) as raised:
        tables(LiveDatabase(Address(written, Path.cwd())))
    assert "hunter2" not in str(raised.value)
    assert not list(Path.cwd().iterdir())


def test_money_is_a_number_in_any_locale_with_cents():
    for text in ("$1,234.50", "1.234,50 €", "1\u202f234,50 kr.", "CHF 1'234.50"):
        assert (amount(text), amount(f"-{text}")) == (Decimal("1234.50"), Decimal("-1234.50"))
    assert amount("($0.05)") == Decimal("-0.05")
    assert amount("¥1,234") == "¥1,234"


@on("postgres")
def test_a_day_cut_on_a_server_outside_utc_is_that_date(store):
    import psycopg

    day = "SELECT date_trunc('day', day::timestamptz){} FROM orders"
    with psycopg.connect(Address(store.url, Path.cwd()).url.text) as connection:
        connection.execute("SET timezone = 'Europe/Berlin'")
        assert judge_sql(day.format("::date"), day.format(""), connection, dialect="postgres").substantive
