from pathlib import Path

import duckdb
import pyarrow as pa
import pytest
import sqlglot

from medpartd import NotJudged
from medpartd.errors import MedpartdError
from medpartd.judge import ranking
from medpartd.judge.compare import judge
from medpartd.judge.expected import invalid_reason, prepare_expected

TYPES = {
    "state": "STRING",
    "npi": "INT64",
    "year": "INT64",
    "claims": "INT64",
    "cost": "FLOAT64",
    "day": "DATE",
}
ROLES = [line.split("\t") for line in Path(__file__).with_name("roles.tsv").read_text().splitlines()[1:]]


@pytest.fixture(scope="module")
def connection():
    with duckdb.connect(config={"threads": 1}) as connection:
        connection.execute("""
            CREATE TABLE t AS SELECT * REPLACE (cost::DOUBLE AS cost), DATE '2024-01-02' AS day
            FROM (VALUES ('TX', 1, 2022, 30, 9.5), ('FL', 2, 2023, 20, 7.5), ('NY', 3, 2024, 20, 5.5),
                         ('CA', 4, 2024, 20, 3.5), ('WA', 5, 2024, 5, 1.5)
                 ) v(state, npi, year, claims, cost)""")
        yield connection


@pytest.fixture
def queries():
    return []


@pytest.fixture
def prepare(connection, queries):
    def run(sql):
        queries.append(sql)
        return connection.sql(sqlglot.transpile(sql, "bigquery", "duckdb")[0]).to_arrow_table()

    return lambda sql: prepare_expected(
        sql, run, dialect="bigquery", schema={"partd.t": TYPES}, measures=["claims"]
    )


def states(*names):
    return pa.table({"state": list(names)})


@pytest.mark.parametrize(("roles", "rows", "sql"), ROLES)
def test_roles_come_from_the_query(prepare, roles, rows, sql):
    expected = prepare(sql)
    assert "".join("k" if at in expected.keys else "m" for at in range(len(expected.result.columns))) == roles
    assert expected.picks_rows() == (rows == "picked")


@pytest.mark.parametrize(
    ("sql", "count"),
    [
        ("SELECT state FROM t ORDER BY claims DESC, state LIMIT 2", 2),
        ("SELECT state FROM t GROUP BY state ORDER BY SUM(claims) DESC LIMIT 2;", 2),
        ("(SELECT state FROM t ORDER BY -claims LIMIT 2)", 2),
        ("SELECT * EXCEPT (npi, year, claims, cost, day) FROM t ORDER BY claims DESC LIMIT 2", 2),
    ],
)
def test_any_tied_row_may_fill_the_last_place(prepare, queries, sql, count):
    expected = prepare(sql)
    assert (expected.ranked, (expected.result.rows, len(expected.result.columns)), len(queries)) == (
        True,
        (2, 1),
        count,
    )
    for last in ("FL", "NY", "CA"):
        assert judge([expected], states("TX", last)).exact
    assert judge([expected], states("TX", "NY", "CA", "WA")).substantive
    for wrong in [("TX", "WA"), ("FL", "NY"), ("TX", "TX"), ("TX",)]:
        assert not judge([expected], states(*wrong))


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT 'é' AS e, state, SUM(claims) AS n FROM t GROUP BY 1, 2\r\nORDER BY n DESC, 2 LIMIT 2 -- top",
        "SELECT 'é' AS e, state, SUM(claims) FROM t GROUP BY ALL ORDER BY SUM(claims) DESC LIMIT 2",
        "SELECT 'é' AS e, state, claims FROM t UNION ALL SELECT 'é', 'XX', 1 ORDER BY claims DESC LIMIT 2",
    ],
)
def test_one_query_serves_when_the_sort_keys_are_in_the_result(prepare, queries, sql):
    expected = prepare(sql)
    assert queries == [sql.replace("LIMIT 2", "LIMIT 202")]
    assert judge([expected], pa.table({"e": ["é", "É"], "s": ["TX", "NY"], "n": [30, 20]})).exact


def test_a_sort_key_may_be_made_of_aliases(prepare):
    expected = prepare("SELECT state, SUM(claims) AS n FROM t GROUP BY 1 ORDER BY n * 2 DESC LIMIT 2")
    assert judge([expected], pa.table({"s": ["TX", "NY"], "n": [30, 20]}))


def test_sort_keys_that_are_all_keys_all_count(prepare):
    expected = prepare("SELECT state FROM t ORDER BY year DESC, state LIMIT 1")
    assert judge([expected], states("CA"))
    assert not judge([expected], states("NY"))


def test_a_tie_that_outlasts_what_was_read_is_never_guessed(prepare, monkeypatch):
    monkeypatch.setattr(ranking, "LOOK_AHEAD_ROWS", (0, 1))
    expected = prepare("SELECT state, claims FROM t ORDER BY claims DESC, state LIMIT 2")
    assert judge([expected], pa.table({"s": ["TX", "FL"], "n": [30, 20]}))
    assert not judge([expected], pa.table({"s": ["TX", "WA"], "n": [30, 5]}))
    with pytest.raises(NotJudged, match="tie"):
        judge([expected], pa.table({"s": ["TX", "NY"], "n": [30, 20]}))


def test_a_sum_that_is_grouped_by_may_vary_in_its_last_digits(prepare):
    expected = prepare("SELECT total, COUNT(*) FROM (SELECT SUM(cost) AS total FROM t) GROUP BY total")
    assert judge([expected], pa.table({"total": [27.500000000000004], "n": [1]}))
    assert not judge([expected], pa.table({"total": [27.51], "n": [1]}))


def test_a_threshold_allows_no_strangers(prepare):
    answer = pa.table({"state": ["TX", "FL"], "claims": [30, 20]})
    assert judge([prepare("SELECT state, claims FROM t WHERE state = 'TX'")], answer)
    verdict = judge([prepare("SELECT state, claims FROM t WHERE claims > 25")], answer)
    assert not verdict
    assert "('FL', 20)" in verdict.reason
    assert verdict.actual_marks == ((1, None),)


def test_the_verdict_names_the_alternative_that_matched_best(prepare):
    alternatives = [
        prepare("SELECT state FROM t WHERE npi = 1"),
        prepare("SELECT state, npi FROM t WHERE npi = 1"),
    ]
    verdict = judge(alternatives, pa.table({"npi": [1], "state": ["TX"]}))
    assert (verdict.matched, verdict.exact, verdict.columns) == (1, True, (1, 0))
    assert judge(alternatives, states("TX")).matched == 0
    assert judge(alternatives, states("FL")).matched is None


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("SELECT npi FROM t ORDER BY RAND() LIMIT 1", "random"),
        ("SELECT npi FROM t LIMIT 1", "LIMIT without ORDER BY"),
        ("SELECT COUNT(*) FROM (SELECT npi FROM t LIMIT 2)", "LIMIT without ORDER BY"),
        ("SELECT npi FROM t WHERE FALSE", "no rows"),
        ("SELECT SUM(cost), MAX(state) FROM t WHERE FALSE", "only NULLs"),
        ("SELECT 'CURRENT_DATE() LIMIT 1', NULL", None),
        ("SELECT COUNT(*) FROM t WHERE EXISTS (SELECT 1 FROM t LIMIT 1) LIMIT 1", None),
    ],
)
def test_invalid_reason(prepare, sql, cause):
    expected = prepare(sql)
    reason = invalid_reason(expected, dialect="bigquery", empty_ok=False)
    assert cause in reason if cause else reason is None
    excused = invalid_reason(expected, dialect="bigquery", empty_ok=True) is None
    assert excused == (cause in (None, "no rows", "only NULLs"))


def test_a_limit_inside_an_aggregate_needs_an_order_too():
    def reason(sql):
        return invalid_reason(
            prepare_expected(sql, lambda _: states("TX"), dialect="bigquery"), dialect="bigquery"
        )

    assert "LIMIT without ORDER BY" in reason("SELECT ARRAY_AGG(npi LIMIT 2) FROM t")
    assert reason("SELECT ARRAY_AGG(npi IGNORE NULLS ORDER BY cost LIMIT 2) FROM t") is None


def test_errors_of_the_engine_pass_through_even_when_the_query_cannot_be_parsed():
    def refuse(sql):
        raise KeyError(sql)

    with pytest.raises(KeyError):
        prepare_expected("SELECT (", refuse, dialect="bigquery", schema=None, measures=())
    with pytest.raises(MedpartdError, match="cannot be read"):
        prepare_expected("SELECT (", lambda sql: states("TX"), dialect="bigquery", schema=None, measures=())


def test_a_word_that_only_other_dialects_reserve_is_a_name(connection):
    def run(_):
        return connection.sql("SELECT SUM(claims) FROM t").to_arrow_table()

    expected = prepare_expected("SELECT SUM(claims) AS drop FROM t ORDER BY drop", run, dialect="bigquery")
    assert expected.keys == ()


@pytest.mark.parametrize(
    "sql",
    [
        " UNION ALL ".join(["SELECT COUNT(*) AS n FROM t"] * 590),
        "WITH s0 AS (SELECT COUNT(*) AS n FROM t)"
        + "".join(f", s{n + 1} AS (SELECT n FROM s{n})" for n in range(400))
        + " SELECT n FROM s400",
    ],
    ids=["unions", "ctes"],
)
def test_a_long_chain_is_followed_to_its_end(sql):
    assert prepare_expected(sql, lambda _: pa.table({"n": [1]}), dialect="bigquery").keys == ()
