"""Lists, months in two columns and pivots: the same fact passes, and a near miss does not."""

import pytest

from medpartd.judge.compare import has_same_rows
from medpartd.judge.expected import prepare_expected
from medpartd_tests.judge.test_rules import grade

BY_CITY = "SELECT city, {} FROM orders GROUP BY city"
IDS = "STRING_AGG(id, ',')"
DOWN = "STRING_AGG(id, ',' ORDER BY id DESC)"


@pytest.mark.parametrize(
    ("expected", "actual", "wanted"),
    [
        (IDS, DOWN, "exact"),
        ("LIST(price)", "ARRAY_AGG(price ORDER BY id DESC)", "exact"),
        ("ARRAY_TO_STRING(LIST(id), ',')", DOWN, "exact"),
        ("STRING_AGG(DISTINCT day, '; ')", "STRING_AGG(day, ' | ' ORDER BY id DESC)", "form"),
        (IDS, "LIST(id ORDER BY id DESC)", "form"),
        (f"{IDS}, LIST(cents), SUM(price)", f"SUM(price), LIST(cents ORDER BY -id), {DOWN}", "exact"),
        (DOWN, "STRING_AGG(id, ', ' ORDER BY id DESC)", "form"),
        (DOWN, "STRING_AGG(id, ', ' ORDER BY id)", "fail"),
        ("LIST_SORT(LIST(id))", "LIST(id ORDER BY id DESC)", "fail"),
        ("LIST(cents), LIST(id ORDER BY id)", "LIST(cents), LIST(id ORDER BY id DESC)", "fail"),
        ("LIST(cents), [MIN(id), MAX(id)]", "LIST(cents), LIST_RESIZE(LIST(id ORDER BY -id), 2, 6)", "fail"),
        (IDS, f"{IDS} FILTER (id > 1)", "fail"),
        ("LIST(units)", "LIST(DISTINCT units)", "fail"),
        (IDS, "STRING_AGG(IF(id < 4, 4 - id, id), ',')", "fail"),
        ("STRING_AGG(id || ',' || cents, ',')", "STRING_AGG(cents || ',' || id, ',')", "fail"),
        ("STRING_AGG(id, '')", "STRING_AGG(id, '' ORDER BY id DESC)", "fail"),
    ],
)
def test_a_list_has_an_order_only_where_the_expected_query_gives_one(on, expected, actual, wanted):
    assert grade(on("duckdb", BY_CITY.format(expected), BY_CITY.format(actual))) == wanted


def test_the_reason_names_a_list_with_other_members(on):
    verdict = on("duckdb", BY_CITY.format(IDS), BY_CITY.format(DOWN.replace("(id", "(IF(id = 6, 9, id)")))
    assert "('Riga') should be [6]" in verdict.reason
    assert len(verdict.expected_marks) == 1


def test_two_runs_are_the_same_whatever_the_order_inside_a_list(engines):
    def run(sql):
        return engines["duckdb"].sql(sql).to_arrow_table()

    expected = prepare_expected(BY_CITY.format(IDS), run, dialect="duckdb")
    assert has_same_rows(expected, run(BY_CITY.format(DOWN)))
    assert not has_same_rows(expected, run(BY_CITY.format(f"{DOWN} FILTER (id > 1)")))


def test_no_rows_on_either_side(on):
    queries = BY_CITY.format(IDS), f"{BY_CITY.format(IDS)} HAVING FALSE"
    assert not on("duckdb", *queries)
    assert not on("duckdb", *reversed(queries))


def test_a_sorted_subquery_orders_a_list(on):
    ids = "SELECT {} FROM (SELECT id FROM orders {})"
    for call in ("GROUP_CONCAT(id)", "JSON_GROUP_ARRAY(id)"):
        down = ids.format(call, "ORDER BY id DESC")
        assert on("sqlite", ids.format(call, ""), down).exact
        assert not on("sqlite", ids.format(call, "ORDER BY id"), down)


def test_a_list_from_an_aggregate_that_sqlglot_knows_only_by_name(on):
    ids = "SELECT JSON_GROUP_ARRAY(id) FROM (SELECT id FROM orders {})"
    assert on("duckdb", ids.format(""), ids.format("ORDER BY id DESC")).exact
    assert not on("duckdb", ids.format(""), ids.format("WHERE id > 1"))


def test_lists_in_rows_that_tie_at_the_cut(on):
    top = BY_CITY.format(IDS) + " ORDER BY COUNT(*) DESC LIMIT 1"
    for city, passes in (("Oslo", True), ("Rome", True), ("Riga", False)):
        assert bool(on("duckdb", top, f"{BY_CITY.format(DOWN)} HAVING city = '{city}'")) == passes


def test_a_list_on_any_engine(judged_anywhere):
    call = {
        "postgres": "STRING_AGG(city, ',')",
        "duckdb": "STRING_AGG(city, ',')",
    }.get(judged_anywhere.keywords["dialect"], "GROUP_CONCAT(city)")
    expected = f"SELECT {call} FROM orders"
    assert judged_anywhere(
        expected, f"SELECT {call} FROM (SELECT * FROM orders ORDER BY city LIMIT 9) t"
    ).exact
    assert not judged_anywhere(expected, f"SELECT {call} FROM (SELECT DISTINCT city FROM orders) t")


@pytest.mark.parametrize(
    ("expected", "actual", "wanted"),
    [
        ("DATE_TRUNC('month', day)", "YEAR(day), MONTH(day)", "form"),
        ("STRFTIME(day, '%Y-%m')", "MONTHNAME(day), STRFTIME(day, '%Y')", "form"),
        ("YEAR(day), MONTH(day)", "DATE_TRUNC('month', day)", "form"),
        ("MONTH(day)", "STRFTIME(day, '%Y-%m')", "form"),
        ("DATE_TRUNC('month', day)", "MONTH(day)", "fail"),
        ("DATE_TRUNC('month', day)", "YEAR(day - 366), MONTH(day)", "fail"),
        ("DATE_TRUNC('month', day)", "YEAR(day), QUARTER(day)", "fail"),
        ("YEAR(day), MONTH(day)", "DATE_TRUNC('month', day + 31)", "fail"),
        ("YEAR(day), MONTH(day)", "DATE_TRUNC('month', day - 366)", "fail"),
    ],
)
def test_a_month_may_be_one_column_or_two(on, expected, actual, wanted):
    query = "SELECT {}, SUM(price) FROM orders GROUP BY ALL"
    assert grade(on("duckdb", query.format(expected), query.format(actual))) == wanted


def test_a_count_is_no_month(on):
    busiest = "SELECT {} FROM orders WHERE MONTH(day) = 2 GROUP BY ALL"
    assert not on("duckdb", busiest.format("DATE_TRUNC('month', day)"), busiest.format("YEAR(day), COUNT(*)"))


def in_year(year, name, figure="price"):
    return f"SUM({figure}) FILTER (YEAR(day) = {year}) AS {name}"


YEARS = "YEAR(day), SUM(price)"


@pytest.mark.parametrize(
    ("long", "wide", "passes"),
    [
        (YEARS, [in_year(2024, "y2024"), in_year(2025, "y2025")], True),
        (YEARS, [in_year(2025, '"2025"'), in_year(2024, '"2024"')], True),
        (f"paid, {YEARS}", ["paid", in_year(2024, "cost_2024"), in_year(2025, "cost_2025")], True),
        (
            f"{YEARS}, SUM(cents)",
            [in_year(year, f"{each}_{year}", each) for year in (2024, 2025) for each in ("price", "cents")],
            True,
        ),
        (YEARS, [in_year(2024, "y2025"), in_year(2025, "y2024")], False),
        (YEARS, [in_year(2024, "before"), in_year(2025, "after")], False),
        (YEARS, [in_year(2024, "y2024"), in_year(2025, "y2025", "cents")], False),
        (YEARS, [in_year(2024, "y2024"), in_year(2025, "y20250")], False),
        ("YEAR(day) - 2024, SUM(price)", [in_year(2024, "f0_"), in_year(2025, "f1_")], False),
    ],
)
def test_a_pivot_passes_by_its_column_names(on, long, wide, passes):
    queries = [f"SELECT {each} FROM orders GROUP BY ALL" for each in (long, ", ".join(wide))]
    for expected, actual in (queries, reversed(queries)):
        assert grade(on("duckdb", expected, actual)) == ("form" if passes else "fail")


def test_a_pivot_is_held_to_the_other_rules(on):
    cities = "SELECT city, SUM(price) FROM orders GROUP BY 1"
    wide = "SELECT * FROM (PIVOT (SELECT city, price FROM orders {}) ON city USING SUM(price))"
    assert on("duckdb", cities, wide.format(""))
    one_city = "SELECT Riga FROM (PIVOT orders ON city USING SUM(price) GROUP BY city) WHERE Riga IS NOT NULL"
    assert on("duckdb", "SELECT SUM(price) FROM orders WHERE city = 'Riga'", one_city)
    assert not on("duckdb", cities, wide.format("WHERE city <> 'Riga'"))
    assert not on("duckdb", f"{cities} HAVING SUM(price) > 50", wide.format(""))
    assert not on("duckdb", f"{cities} ORDER BY 2 DESC", wide.format(""), question="Highest first.")
    assert not on("duckdb", f"{cities} ORDER BY 2 DESC LIMIT 2", wide.format(""))
    assert not on("duckdb", "SELECT DISTINCT city FROM orders", wide.format(""))
    typed = on("duckdb", f"SELECT {YEARS} FROM orders GROUP BY 1", "SELECT 61.54 AS y2024, 225.62 AS y2025")
    assert "typed in" in typed.reason
    change = f"SELECT {in_year(2024, 'y2024')}, {in_year(2025, 'y2025')}, y2025 - y2024 AS rise FROM orders"
    assert not on("duckdb", change, f"SELECT {YEARS} FROM orders GROUP BY 1")
