import pytest

SHARE = "AVG(CASE WHEN paid THEN 1.0 ELSE 0 END)"


@pytest.mark.parametrize(
    ("expected", "actual", "passes"),
    [
        ("SUM(price)", "printf('$%.2f', SUM(price))", True),
        ("SUM(price)", "printf('-$%.2f', SUM(price))", False),
        ("SUM(price)", "printf('$%.2f', SUM(price) + 0.02)", False),
        ("'5%', SUM(price)", "'5%', printf('$%.2f', SUM(price))", True),
        ("SUM(cents * 100)", "printf('%,d', CAST(SUM(cents * 100) AS INT))", True),
        (SHARE, f"printf('%.1f%%', 100 * {SHARE})", True),
        (f"100 * {SHARE}", f"printf('%.1f%%', 100 * {SHARE})", True),
        (SHARE, f"printf('%.2f%%', {SHARE})", False),
    ],
)
def test_a_formatted_number_is_another_form(judged, expected, actual, passes):
    verdict = judged(f"SELECT {expected} FROM orders", f"SELECT {actual} FROM orders")
    assert (verdict.substantive, verdict.other_form, verdict.exact) == (passes, passes, False)
