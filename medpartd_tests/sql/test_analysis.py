import pytest

from medpartd.sql.analysis import analyse
from medpartd.sql.lineage import Role
from medpartd.sql.parsing import parse
from medpartd.sql.relations import Resolver

ONE_RANKING = {
    "bigquery": "SELECT city, SUM(IF(paid, total, 0)) AS t FROM `p.shop.orders` GROUP BY ALL "
    "ORDER BY t DESC LIMIT 3",
    "postgres": 'SELECT "city", SUM(total::numeric) FILTER (WHERE paid) FROM shop.orders GROUP BY 1 '
    "ORDER BY 2 DESC FETCH FIRST 3 ROWS ONLY",
    "tsql": "SELECT TOP 3 [city], SUM(IIF(paid = 1, total, 0)) FROM shop.orders GROUP BY city "
    "ORDER BY SUM(total) DESC",
    "mysql": "WITH Paid AS (SELECT `city` AS c, total AS n FROM shop.orders WHERE paid) "
    "SELECT c, SUM(n) AS n FROM paid GROUP BY c ORDER BY n DESC LIMIT 3",
}


@pytest.mark.parametrize("dialect", ONE_RANKING)
def test_one_question_reads_the_same_in_each_dialect(dialect):
    query = analyse(ONE_RANKING[dialect], dialect)
    assert (query.tables, query.groups, query.measures) == (["shop.orders"], {"city"}, {"total"})
    assert (query.limit, query.descending, query.order.columns) == (3, True, {"total"})
    assert query.functions == {"SUM"}


def test_sql_is_quoted_in_its_own_dialect():
    query = analyse("""SELECT COUNT(*) FROM t WHERE NOT "City" ILIKE 'a%'""", "postgres")
    assert list(map(str, query.conditions)) == ["""`NOT "City" ILIKE 'a%'`"""]


@pytest.mark.parametrize(("test", "is_the_same"), [("5 < n", True), ("5 > n", False), ("5 <= n", False)])
def test_a_comparison_reads_the_same_from_either_side(test, is_the_same):
    ours, theirs = (analyse(f"SELECT a FROM t WHERE {each}", "sqlite") for each in ("n > 5", test))
    assert (ours.filters == theirs.filters) == is_the_same


def test_conditions_and_links_are_followed_through_ctes():
    query = analyse(
        "WITH s AS (SELECT buyer AS b, SUM(total) AS spent FROM orders WHERE year = 2024 GROUP BY 1) "
        "SELECT name FROM buyers JOIN s ON s.b = buyers.id WHERE spent > 100",
        "sqlite",
    )
    assert [(each.columns, each.operator, each.on_groups) for each in query.filters] == [
        ({"total"}, ">", True)
    ]
    assert (query.periods, query.links) == ({"2024"}, {frozenset({"buyer", "id"})})
    assert (query.first_table, query.joined) == ("buyers", {"buyers"})


@pytest.mark.parametrize(
    ("sql", "columns"),
    [
        ("SELECT percentile_cont(0.5) WITHIN GROUP (ORDER BY total) FROM t", {"total"}),
        ("SELECT a FROM t EXCEPT SELECT b FROM u", {"a", "b"}),
        ("SELECT (SELECT MAX(n) FROM u) FROM (SELECT total AS n FROM t) AS s", {"n"}),
        ("SELECT (SELECT n) FROM (SELECT total AS n FROM t) AS s", {"total"}),
        ("SELECT x FROM (SELECT total FROM t) AS s (x)", {"total"}),
        ("SELECT x FROM t, LATERAL (SELECT t.total * 2 AS x) AS s", {"total"}),
        ("WITH RECURSIVE r AS (SELECT id FROM t UNION SELECT id + 1 FROM r) SELECT * FROM r", {"id"}),
    ],
)
def test_a_result_is_traced_to_the_tables_columns(sql, columns):
    assert analyse(sql, "postgres").result.columns == columns


def test_an_alias_does_not_hide_the_column_that_it_is_made_from():
    query = analyse("SELECT SUM(n) AS n, AVG(n), IF(size > 9, 'big', 'small') AS size FROM t", "duckdb")
    assert not any(call.nested for call in query.result.aggregates)
    assert [each.columns for each in query.conditions] == [{"size"}]


def test_a_schema_gives_each_column_its_table_and_role():
    tree = parse("SELECT * FROM Orders JOIN shop.buyers ON buyer = id", "postgres")
    schema = {
        "shop.orders": {"Buyer": "INT", "total": "NUMERIC(9, 2)"},
        "buyers": {"id": "INT", "visits": "INT"},
    }
    columns = Resolver(tree, "postgres", schema, ["visits"]).relation(tree).columns
    assert [(*each.origins, each.role) for _, each in columns] == [
        (("shop.orders", "buyer"), Role.KEY),
        (("shop.orders", "total"), Role.MEASURE),
        (("buyers", "id"), Role.KEY),
        (("buyers", "visits"), Role.MEASURE),
    ]


def test_a_cte_that_is_read_many_times_is_resolved_once():
    steps = ", ".join(f"s{n + 1} AS (SELECT a.x + b.x AS x FROM s{n} a, s{n} b)" for n in range(60))
    query = analyse(f"WITH s0 AS (SELECT x FROM t), {steps} SELECT x FROM s60", "duckdb")
    assert (query.result.columns, query.joined) == ({"x"}, {"t"})


@pytest.mark.parametrize("sql", [None, "", "SELECT (", "DROP TABLE t", "SELECT 1; SELECT 2"])
def test_what_is_no_query_has_no_analysis(sql):
    assert analyse(sql, "postgres") is None
