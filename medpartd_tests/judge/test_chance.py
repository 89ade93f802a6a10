"""Answers that hold the expected cells and still fail."""

import pytest

RUNNING_TOTAL = "SUM(price) OVER (PARTITION BY city ORDER BY id)"


@pytest.mark.parametrize(
    ("expected", "actual", "cause"),
    [
        ("id, price FROM orders WHERE city <> 'Oslo'", "id, price FROM orders", "filter `city <> 'Oslo'`"),
        ("id, price FROM orders WHERE city <> 'Oslo'", "id, price, city AS c FROM orders", None),
        ("id, price FROM orders WHERE city <> 'Oslo'", "* FROM orders", None),
        ("city, price FROM orders WHERE city <> 'Oslo'", "city, price FROM orders", None),
        ("city, price FROM orders WHERE day > '2025-03-01'", "city, price FROM orders", "lacks the filter"),
        ("SUM(price) FROM orders WHERE city = 'Oslo'", "city, SUM(price) FROM orders GROUP BY 1", None),
        ("MAX(price) FROM orders", "price FROM orders", "lists rows"),
        ("city, MAX(price) FROM orders GROUP BY 1", "* FROM orders", "lists rows"),
        ("MAX(price * 0) FROM orders", "city, price * 0 FROM orders", None),
        ("city, SUM(price) FROM orders GROUP BY 1", f"city, {RUNNING_TOTAL} FROM orders", "several figures"),
        (
            "city, SUM(price) FROM orders GROUP BY 1",
            "city, SUM(price) OVER (PARTITION BY city) FROM orders",
            None,
        ),
        ("MAX(price) FROM orders", "price FROM orders ORDER BY price DESC", None),
        ("COUNT(units) FROM orders", "city, ROW_NUMBER() OVER (ORDER BY id) AS n FROM orders", "lists rows"),
    ],
)
def test_extra_rows_may_not_bury_the_answer(judged, expected, actual, cause):
    queries = f"SELECT {expected}", f"SELECT {actual}"
    verdict = judged(*queries)
    assert (not verdict and cause in verdict.reason) if cause else verdict
    assert judged(*queries, extra_rows="allow")


def test_a_code_fence_is_named(judged):
    assert "code fence" in judged("SELECT 1", "```sql\nSELECT 1;\n```").reason


def test_a_small_count_is_not_picked_out_of_another_tables_counts(engines, judged):
    for connection in engines.values():
        connection.execute("CREATE VIEW IF NOT EXISTS sales AS SELECT city AS town, cents FROM orders")
    expected = "SELECT COUNT(*) FROM orders WHERE city = 'Oslo'"
    assert "lacks the filter" in judged(expected, "SELECT cents, cents / 10 FROM sales").reason
    assert judged(expected, "SELECT town, COUNT(*) FROM sales GROUP BY 1")
    assert judged(
        expected, "SELECT town, COUNT(*), MAX(cents) FROM sales GROUP BY 1 UNION SELECT 'All', 7, 0"
    )
