import pytest
import sqlglot

from medpartd.audit.variants import variants_of


def changed(sql, mistake, years=(2022, 2023, 2024), dialect="bigquery"):
    tree = sqlglot.parse_one(sql, dialect)
    before = tree.sql()
    variants = [each.sql for each in variants_of(tree, dialect, years) if each.mistake == mistake]
    assert tree.sql() == before
    return variants


@pytest.mark.parametrize(
    ("condition", "others"),
    [
        ("year = 2023", ["year = 2022", "year = 2024"]),
        ("a.year = 2024 OR b.year = 2024", ["a.year = 2023 OR b.year = 2023"]),
        ("year IN (2022, 2024)", ["year IN (2023, 2024)", "year IN (2022, 2023)"]),
        ("year >= 2023", ["year >= 2024"]),
        ("2023 >= year", ["2022 >= year"]),
        ("year BETWEEN 2022 AND 2024", ["year BETWEEN 2023 AND 2024", "year BETWEEN 2022 AND 2023"]),
        ("day < '2024-03-01'", ["day < '2023-03-01'"]),
        ("CASE year WHEN 2022 THEN TRUE END", ["CASE year WHEN 2023 THEN TRUE END"]),
        ("claims > 2023", []),
    ],
)
def test_another_year(condition, others):
    query = "SELECT x FROM t WHERE "
    assert sorted(changed(query + condition, "year")) == sorted(query + each for each in others)


def test_a_neighbouring_year_serves_where_the_datas_are_unknown():
    assert changed("SELECT x FROM t WHERE yr > 1999", "year", ()) == ["SELECT x FROM t WHERE yr > 2000"]


@pytest.mark.parametrize(
    ("sql", "mistake", "variants"),
    [
        (
            "SELECT x FROM t WHERE (a AND (b OR c)) HAVING d",
            "filter",
            [
                "SELECT x FROM t WHERE b OR c HAVING d",
                "SELECT x FROM t WHERE a HAVING d",
                "SELECT x FROM t WHERE (a AND (b OR c))",
            ],
        ),
        (
            "SELECT x FROM t JOIN u ON t.id = u.id AND t.year = u.year",
            "filter",
            ["SELECT x FROM t JOIN u ON t.id = u.id"],
        ),
        ("SELECT year FROM t JOIN u USING (id, year)", "filter", ["SELECT t.year FROM t JOIN u USING (id)"]),
        ("SELECT x FROM t, u WHERE t.id = u.id", "filter", []),
        ("SELECT COUNT(DISTINCT x) FROM t", "distinct", ["SELECT COUNT(x) FROM t"]),
        ("SELECT DISTINCT x FROM t", "distinct", ["SELECT x FROM t"]),
        ("SELECT 1 UNION DISTINCT SELECT 2", "distinct", ["SELECT 1 UNION ALL SELECT 2"]),
        (
            "SELECT AVG(x), MAX(y) FROM t",
            "aggregate",
            ["SELECT SUM(x), MAX(y) FROM t", "SELECT AVG(x), MIN(y) FROM t"],
        ),
        (
            "SELECT SUM(w * x) / SUM(w) FROM t",
            "aggregate",
            [
                "SELECT AVG(w * x) / SUM(w) FROM t",
                "SELECT SUM(w * x) / AVG(w) FROM t",
                "SELECT AVG(x) FROM t",
            ],
        ),
        (
            "SELECT x FROM t ORDER BY x DESC, y LIMIT 3",
            "order",
            ["SELECT x FROM t ORDER BY x ASC, y LIMIT 3"],
        ),
    ],
)
def test_other_mistakes(sql, mistake, variants):
    assert sorted(changed(sql, mistake)) == sorted(variants)


@pytest.mark.parametrize(("dialect", "name"), [("postgres", '"X"'), ("mysql", "`X`"), ("duckdb", '"X"')])
def test_a_variant_is_written_in_the_databases_dialect(dialect, name):
    query = f"SELECT x FROM t ORDER BY {name} {{}} LIMIT 1"
    for order, opposite in (("DESC", "ASC"), ("ASC", "DESC")):
        assert changed(query.format(order), "order", dialect=dialect) == [query.format(opposite)]


def test_the_filter_that_ends_a_recursion_is_kept():
    up = "WITH RECURSIVE up AS (SELECT 1 AS n UNION ALL SELECT n + 1 FROM up WHERE n < 9)"
    assert changed(f"{up} SELECT n FROM up WHERE n > 3", "filter") == [f"{up} SELECT n FROM up"]
