"""The rules that read the expected SQL: rounding, other forms and typed-in figures."""

from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pyarrow as pa
import pytest

from medpartd.judge.compare import judge
from medpartd.judge.expected import prepare_expected

SHARE = "SUM(CASE WHEN paid THEN 1 ELSE 0 END) * 1.0 / COUNT(*)"


def grade(verdict):
    return "exact" if verdict.exact else "form" if verdict.other_form else "pass" if verdict else "fail"


def select(*items):
    return (f"SELECT {item} FROM orders" for item in items)


@pytest.mark.parametrize(
    ("expected", "actual", "wanted"),
    [
        ("ROUND(AVG(price), 1)", "AVG(price)", "exact"),
        ("ROUND(AVG(price), 2)", "ROUND(AVG(price))", "exact"),
        ("ROUND(AVG(price), 1)", "AVG(price) + 0.2", "fail"),
        ("ROUND(COUNT(*) * 6.0, 2)", "COUNT(*) * 6 + 0.2", "fail"),
        ("SUM(units)", "SUM(units) + 0.2", "fail"),
        (f"ROUND({SHARE}, 1)", SHARE, "fail"),
        (f"ROUND({SHARE}, 3) * 100", f"100 * {SHARE}", "exact"),
        (SHARE, f"100 * {SHARE}", "form"),
        (SHARE, f"ROUND(100 * {SHARE}, 1)", "form"),
        (f"ROUND(100.0 * {SHARE}, 1)", SHARE, "form"),
        ("AVG(CASE WHEN paid THEN 1.0 ELSE 0 END)", f"100 * {SHARE}", "form"),
        ("AVG(CAST(units > 4 AS INTEGER))", "100 * AVG(CAST(units > 4 AS INTEGER))", "form"),
        (f"{SHARE}, 1 - {SHARE}", f"100 - 100 * {SHARE}, {SHARE}", "form"),
        (SHARE, f"{SHARE} / 100", "fail"),
        (f"100 * {SHARE} / COUNT(*) / 20", f"10000 * {SHARE} / COUNT(*) / 20", "fail"),
        ("SUM(cents) / 100.0", "SUM(cents)", "fail"),
        ("SUM(price) / SUM(units)", "100 * SUM(price) / SUM(units)", "fail"),
        ("SUM(price) / SUM(units)", "SUM(price) / SUM(units) / 100", "fail"),
        ("id, units > 6", "id, CASE WHEN units > 6 THEN 'Yes' WHEN units <= 6 THEN 'no' END", "form"),
        ("id, paid", "id, CASE WHEN paid THEN 'true' ELSE 'false' END", "form"),
        ("id, paid", "id, CASE WHEN paid THEN 'no' ELSE 'yes' END", "fail"),
        ("MIN(id)", "CASE WHEN COUNT(*) > 0 THEN 'yes' END", "fail"),
        ("NULLIF(city, 'Riga'), id", "REPLACE(city, 'Riga', 'Unknown'), id", "form"),
        ("NULLIF(city, 'Riga'), id", "REPLACE(city, 'Riga', 'Oslo'), id", "fail"),
        ("city", "DISTINCT city", "form"),
        ("city", "DISTINCT city, paid", "form"),
        ("city", "CASE id WHEN 1 THEN 'Riga' ELSE city END", "fail"),
        ("city", "MIN(city)", "fail"),
        ("units * 1.5", "DISTINCT units * 1.5", "fail"),
    ],
)
def test_on_any_engine(judged, expected, actual, wanted):
    assert grade(judged(*select(expected, actual))) == wanted


@pytest.mark.parametrize(
    ("dialect", "expected", "actual", "wanted"),
    [
        ("duckdb", "date_trunc('month', day)::DATE", "strftime(day, '%Y-%m')", "form"),
        ("duckdb", "strftime(day, '%Y-%m')", "date_trunc('month', day)", "form"),
        ("duckdb", "date_trunc('year', day)", "year(day)", "form"),
        ("duckdb", "date_trunc('year', day)", "strftime(day, '%Y')", "form"),
        ("duckdb", "year(day)", "date_trunc('year', day)", "form"),
        ("duckdb", "year(day)", "strftime(day, '%Y')", "exact"),
        ("duckdb", "date_trunc('month', day)", "year(day)", "fail"),
        ("duckdb", "date_trunc('month', day)", "day", "fail"),
        ("duckdb", "day", "strftime(day, '%Y-%m')", "fail"),
        ("duckdb", "CASE WHEN paid THEN 'Yes' ELSE 'No' END", "paid", "form"),
        ("duckdb", "(price / 3)::DECIMAL(9, 1)", "price / 3", "exact"),
        ("duckdb", "month(day)", "strftime(day, '%m')", "form"),
        ("duckdb", "EXTRACT(MONTH FROM day)", "monthname(day)", "form"),
        ("duckdb", "monthname(day)", "date_part('month', day)", "form"),
        ("duckdb", "date_part('month', day)", "strftime(day, '%b')", "form"),
        ("duckdb", "month(day)", "monthname(day + 31)", "fail"),
        ("duckdb", "cents", "printf('%02d', cents)", "fail"),
        ("sqlite", "strftime('%m', day)", "CAST(strftime('%m', day) AS INT)", "form"),
        ("sqlite", "CAST(strftime('%d', day) AS INT)", "strftime('%d', day)", "form"),
        ("sqlite", "date(day, 'start of month')", "strftime('%Y-%m', day)", "form"),
        ("sqlite", "strftime('%Y-01-01', day)", "CAST(strftime('%Y', day) AS INT)", "form"),
    ],
)
def test_dates_and_types(on, dialect, expected, actual, wanted):
    assert grade(on(dialect, *select(f"id, {expected}", f"id, {actual}"))) == wanted


@pytest.mark.parametrize("zone", ["Pacific/Kiritimati", "America/Los_Angeles"])
def test_a_month_may_be_cut_in_another_time_zone(zone):
    start = datetime(2025, 8, 1, tzinfo=ZoneInfo(zone)).astimezone(UTC)
    sql = "SELECT date_trunc('month', day) FROM orders"
    expected = prepare_expected(sql, lambda _: pa.table({"month": [start]}), dialect="postgres")
    assert judge([expected], pa.table({"month": ["2025-08"]}))
    assert not judge([expected], pa.table({"month": ["2025-07"]}))


def test_a_form_is_followed_through_a_cte_and_named(judged):
    expected = f"WITH s AS (SELECT city, {SHARE} AS x FROM orders GROUP BY city) SELECT * FROM s"
    verdict = judged(expected, f"SELECT city, 100 * {SHARE} FROM orders GROUP BY city")
    assert verdict.reason == "Matches the expected result in another form (a percentage for a share)."


def test_a_ranking_without_its_repeats_may_not_be_filled_up(judged):
    expected = "SELECT city FROM orders ORDER BY id LIMIT 3"
    assert judged(expected, "SELECT DISTINCT city FROM orders WHERE id <= 3")
    assert not judged(expected, "SELECT city FROM orders GROUP BY city ORDER BY MIN(id) LIMIT 3")


@pytest.mark.parametrize(
    ("answer", "typed_in"),
    [
        ("SELECT 7", True),
        ("VALUES (7)", True),
        ("SELECT (SELECT 3 + 4)", True),
        ("WITH orders(n) AS (VALUES (7)) SELECT n FROM orders", True),
        ("WITH unread AS (SELECT * FROM orders) SELECT 7", True),
        (
            "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 7) "
            "SELECT MAX(i) FROM n",
            True,
        ),
        ("SELECT (SELECT COUNT(*) FROM orders)", False),
        ("SELECT COUNT(*) FROM ((SELECT 1 AS z) a CROSS JOIN orders)", False),
        ("SELECT 7 WHERE EXISTS (SELECT 1 FROM orders)", False),
        ("WITH a(n) AS (SELECT COUNT(*) FROM orders) SELECT (SELECT n FROM a)", False),
        ("SELECT SUM(n) FROM (SELECT 0 AS n UNION ALL SELECT 1 FROM orders) AS parts", False),
    ],
)
def test_a_figure_that_is_typed_in_fails(judged, answer, typed_in):
    verdict = judged("SELECT COUNT(*) FROM orders", answer)
    assert (not verdict, "typed in" in verdict.reason) == (typed_in, typed_in)
    assert judged("SELECT 7", answer)


def by_cells(expected, actual):
    prepared = prepare_expected("SELECT a FROM t", lambda _: pa.table({"a": expected}), dialect="postgres")
    return grade(judge([prepared], pa.table({"a": actual})))


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Europe/London", "America/Los_Angeles"])
def test_a_day_is_its_midnight_on_a_server_in_any_time_zone(zone):
    days = [date(2025, 1, 5), None, date(2025, 8, 6)]
    midnights = [day and datetime.combine(day, time(), ZoneInfo(zone)) for day in days]
    assert by_cells(days, midnights) == by_cells(midnights, days) == "form"
    assert by_cells([day and str(day) for day in days], midnights) == "form"
    assert by_cells(midnights, midnights) == "exact"
    for shift in (timedelta(days=1), timedelta(days=-1), timedelta(hours=3)):
        assert by_cells(days, [each and each + shift for each in midnights]) == "fail"


def test_a_stored_column_of_months_may_be_written_another_way():
    starts, texts = [date(2025, 7, 1), date(2025, 8, 1)], ["2025-07", "2025-08"]
    assert by_cells(starts, texts) == by_cells(texts, starts) == "form"
    assert (
        by_cells(starts, [datetime.combine(day, time(), ZoneInfo("Asia/Tokyo")) for day in starts]) == "form"
    )
    assert by_cells(starts, ["2025-07", "2025-09"]) == "fail"
    assert by_cells(starts[:1], texts[:1]) == "fail"
    assert by_cells([starts[0], date(2025, 8, 2)], texts) == "fail"
