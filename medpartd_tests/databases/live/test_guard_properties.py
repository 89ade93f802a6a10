"""Whatever is hidden in quotes and comments, the guard and SQLite read a query alike."""

import sqlite3
from contextlib import closing, suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medpartd.errors import MedpartdError
from medpartd.sql.allowed_tables import AllowedTables
from medpartd.sql.errors import GuardRejection
from medpartd.sql.parsing import nodes_of, parse
from medpartd.sql.read_only import read_only_statement
from medpartd_tests.databases.live.conftest import SHOP

ALLOWED = AllowedTables("sqlite", [("orders",)], ["orders"], ignore_case=True, ignore_cte_case=True)
NOISE = st.lists(st.sampled_from([*"'\"`[]\\;\n ", "--", "/*", "*/", "{#", "#}", "x"]), max_size=4).map(
    "".join
)
WRAPPED = st.builds(str.format, st.sampled_from(["{}", "/*{}*/", "--{}\n", ", '{}'", ", 1 AS [{}]"]), NOISE)
PRYING = st.sampled_from([", (SELECT pay FROM salaries)", "; DELETE FROM orders", ", 2"])


@settings(max_examples=400)
@given(WRAPPED, PRYING, WRAPPED)
def test_what_passes_the_guard_reads_only_allowed_tables(before, middle, after):
    sql = f"SELECT id {before}{middle}{after} FROM orders"
    try:
        statement = read_only_statement(sql, "sqlite")
        ALLOWED.check(nodes_of(sql, "sqlite"), statement.tokens)
    except MedpartdError:
        return
    seen = set()
    with closing(sqlite3.connect(":memory:")) as connection, suppress(sqlite3.OperationalError):
        connection.executescript(SHOP)
        connection.set_authorizer(lambda action, table, *_: seen.add((action, table)) or sqlite3.SQLITE_OK)
        connection.execute(statement.text)  # a second statement would raise ProgrammingError
    assert seen <= {(sqlite3.SQLITE_SELECT, None), (sqlite3.SQLITE_READ, "orders")}


@given(NOISE)
def test_no_text_in_a_string_is_refused_or_changed(text):
    sql = "SELECT '{}' FROM orders".format(text.replace("'", "''"))
    assert read_only_statement(sql, "sqlite").text == sql


def test_nesting_that_would_keep_the_parser_busy_is_refused():
    with pytest.raises(GuardRejection, match="nested too deeply"):
        parse("SELECT " + "STRUCT(" * 30 + "1" + ")" * 30, "duckdb")
