import pytest

from medpartd import NotJudged
from medpartd.judge.expected import prepare_expected
from medpartd.judge.inner_ties import inner_tie

WRONG = "SELECT 'nowhere' FROM orders"
NUMBERED = "SELECT {} FROM (SELECT {}, ROW_NUMBER() OVER ({}) AS n FROM orders {}) AS t WHERE n = 1"
BY_CITY = "PARTITION BY city ORDER BY units"


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        (NUMBERED.format("id", "id", BY_CITY, ""), "ROW_NUMBER"),
        (NUMBERED.format("*", "*", BY_CITY, ""), "ROW_NUMBER"),
        (NUMBERED.format("SUM(price)", "*", "PARTITION BY city", ""), "ROW_NUMBER"),
        (NUMBERED.format("city", "city", "ORDER BY COUNT(*) DESC", "GROUP BY 1"), "ROW_NUMBER"),
        (NUMBERED.format("id", "o.id", "ORDER BY o.paid", "AS o JOIN orders AS p USING (id)"), "ROW_NUMBER"),
        ("SELECT id, LAG(price) OVER w FROM orders WINDOW w AS (ORDER BY units)", "LAG"),
        ("SELECT SUM(price) FROM (SELECT * FROM orders ORDER BY cents LIMIT 3) AS t", "the subquery"),
        (
            "SELECT id FROM orders WHERE city = "
            "(SELECT city FROM orders GROUP BY 1 ORDER BY COUNT(*) DESC LIMIT 1)",
            "the subquery",
        ),
        (
            "WITH a AS (SELECT id, ROW_NUMBER() OVER (ORDER BY price) AS n "
            "FROM orders ORDER BY cents LIMIT 3) SELECT n FROM a",
            "the subquery",
        ),
        (NUMBERED.format("city, units", "*", BY_CITY, ""), None),
        (NUMBERED.format("id", "id", f"{BY_CITY}, price", ""), None),
        ("SELECT SUM(cents) FROM (SELECT * FROM orders ORDER BY cents LIMIT 3) AS t", None),
        ("SELECT id FROM (SELECT * FROM orders ORDER BY price LIMIT 5) AS t ORDER BY cents LIMIT 1", None),
        ("SELECT id, RANK() OVER (ORDER BY units) FROM orders", None),
    ],
)
def test_a_failure_is_no_verdict_where_an_inner_tie_decides(judged_anywhere, sql, cause):
    assert judged_anywhere(sql, sql)
    if cause:
        with pytest.raises(NotJudged, match=f"depends on how a tie is broken in `?{cause}"):
            judged_anywhere(sql, WRONG)
    else:
        assert not judged_anywhere(sql, WRONG)


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT id FROM orders QUALIFY ROW_NUMBER() OVER ({BY_CITY}) = 1",
        "SELECT DISTINCT ON (city) id FROM orders ORDER BY city, units",
        "SELECT city, ARG_MIN(id, units) FROM orders GROUP BY city",
        "SELECT STRING_AGG(id, ',' ORDER BY city) FROM orders",
    ],
)
def test_duckdb_s_own_forms(on, sql):
    with pytest.raises(NotJudged, match="how a tie is broken"):
        on("duckdb", sql, WRONG)


@pytest.mark.parametrize(
    "call",
    [
        "ARG_MAX(city, id)",
        "ARG_MAX(city, city)",
        "COALESCE(ARG_MAX(id, NULL::INT), 1)",
        "LIST(city ORDER BY id)",
        "LIST(DISTINCT city ORDER BY city)",
    ],
)
def test_an_aggregate_that_no_tie_decides_is_judged(on, call):
    assert not on("duckdb", f"SELECT {call} FROM orders", WRONG)


def test_other_queries_are_not_run_again(engines):
    sql = "SELECT city FROM (SELECT * FROM orders) ORDER BY units LIMIT 2"
    expected = prepare_expected(
        sql, lambda each: engines["duckdb"].sql(each).to_arrow_table(), dialect="duckdb"
    )
    assert inner_tie(expected, pytest.fail, None, ()) is None
