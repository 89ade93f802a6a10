"""The embedded warehouse against ZetaSQL's recorded answers."""

import re

import pyarrow as pa
import pytest

from medpartd.databases.cells import json_rows
from medpartd.databases.embedded.engine import Engine
from medpartd.databases.embedded.requests import Catalog
from medpartd.sql.errors import QueryError, Untranslatable
from medpartd.sql.functions import EMBEDDED
from medpartd_tests.databases.record_reference import TABLES, cases, recorded

REFERENCE = recorded()
# Valid cases that the warehouse refuses, by words of its message.
REFUSED = {
    "1 | 2 & 4": "bit operators",
    "IEEE_DIVIDE(0, 0) > 1": "IEEE_DIVIDE",
    "AS BIGNUMERIC": "BIGNUMERIC",
    "STRING FORMAT": "CAST with FORMAT",
    "INSTR('abcb', 'b', -1)": "INSTR",
    "INSTR('abcb', 'b', 1, 2)": "INSTR",
    "REGEXP_EXTRACT('ab', CONCAT": "REGEXP_EXTRACT",
    "FORMAT('%t'": "FORMAT with %t",
    "FARM_FINGERPRINT": "FARM_FINGERPRINT",
    "IFERROR": "IFERROR",
    "0.5 RESPECT NULLS": "PERCENTILE_CONT",
    "BY NAME": "BY NAME",
    "GENERATE_ARRAY(0, 1, 0.5)": "GENERATE_ARRAY",
    "FORMAT_DATE('%Q'": "FORMAT_DATE",
    "FORMAT_DATE('%e'": "FORMAT_DATE",
    "FORMAT_TIMESTAMP('%H'": "time zone",
    "- DATE '2023-01-01'": "INTERVAL",
    "SELECT STRUCT(2 AS b)": "structs",
    "STRUCT(1 AS a, 2 AS a)": "two fields",
    "STRUCT(3 AS b, 4 AS a)": "structs",
}
# What ZetaSQL lacks or does otherwise than BigQuery. These values are worked out from the test tables.
BIGQUERY_ONLY = {
    "SELECT APPROX_COUNT_DISTINCT(x) FROM UNNEST(GENERATE_ARRAY(1, 500)) x": [500],
    "SELECT APPROX_QUANTILES(id, 2), APPROX_QUANTILES(id IGNORE NULLS, 100)[OFFSET(90)] FROM t": [
        [1, 3, 5],
        5,
    ],
    "SELECT APPROX_TOP_COUNT(code, 2), APPROX_TOP_COUNT(year, 9)[OFFSET(2)].value FROM t": [
        [{"value": "12", "count": 2}, {"value": "01", "count": 1}],
        2022,
    ],
    "SELECT APPROX_TOP_COUNT(NULLIF(year, 2022) + n, 1) FROM t": [[{"value": None, "count": 2}]],
    "SELECT APPROX_TOP_COUNT(n, 1) FROM t WHERE FALSE": [None],
    "SELECT APPROX_QUANTILES(DISTINCT year, 2) FROM t": [[2022, 2023, 2024]],
    "SELECT MAX_BY(drug, n), MIN_BY(id, cost), MAX_BY(drug, cost) FROM t": ["Eliquis", 4, None],
    "SELECT COUNTIF(CONTAINS_SUBSTR(drug, 'OZEM')), CAST('1' AS INT), CAST(2.5 AS INTEGER) FROM t": [2, 1, 3],
    "SELECT id FROM t WHERE n != 0 AND id / n > 0.1": [5],
}


@pytest.fixture(scope="module")
def engine(tmp_path_factory):
    tables = {
        name: pa.table(list(map(list, zip(*table["rows"], strict=True))), names=list(table["columns"]))
        for name, table in TABLES.items()
    }
    return Engine(Catalog(in_memory=tables), tmp_path_factory.mktemp("spill"))


def comparable(value, *, exact_types):
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return [comparable(part, exact_types=exact_types) for part in parts]
    if isinstance(value, float) or (type(value) is int and not exact_types):
        return float(f"{value:.12g}") + 0.0
    return value


@pytest.mark.parametrize("sql", cases())
def test_answers_as_zetasql_does(engine, sql):
    reference = REFERENCE[sql]
    refusal = "Pipe" if sql.startswith("FROM") else next((v for k, v in REFUSED.items() if k in sql), None)
    if "error" in reference:
        with pytest.raises(QueryError) as raised:
            engine.run(sql)
        assert not isinstance(raised.value, Untranslatable)
        assert not re.search(r"gs_|#\d|<<", str(raised.value))
    elif refusal:
        with pytest.raises(Untranslatable, match=refusal):
            engine.run(sql)
    else:
        arrange = list if re.search(r"ORDER BY (?:[^()]|\([^()]*\))*$", sql) else sorted
        ours, theirs = (
            arrange(repr(comparable(row, exact_types="NUMERIC" not in sql)) for row in rows)
            for rows in (json_rows(engine.run(sql)), reference["rows"])
        )
        assert ours == theirs


@pytest.mark.parametrize(("sql", "row"), BIGQUERY_ONLY.items())
def test_bigquery_only(engine, sql, row):
    assert json_rows(engine.run(sql)) == [row]


def test_every_function_that_runs_has_a_case_with_an_answer():
    answered = [sql for sql, case in REFERENCE.items() if "rows" in case]
    assert EMBEDDED - set(re.findall(r"(\w+)\(", " ".join([*answered, *BIGQUERY_ONLY]))) == set()


def test_results_have_bigquerys_names_and_types(engine):
    result = engine.run(
        "SELECT Year, year, SUM(n), 1 AS One, 1.5, NULL, COUNTIF(n > 1) AS c FROM t GROUP BY 1"
    )
    assert result.column_names == ["Year", "year", "f0_", "One", "f1_", "f2_", "c"]
    assert result.schema.types == [*[pa.int64()] * 4, pa.float64(), pa.int64(), pa.int64()]


@pytest.mark.parametrize("call", ["GREATEST({}, 1)", "CAST(CAST({} AS STRING) AS FLOAT64)"])
def test_calls_that_repeat_their_argument_run_or_are_refused_by_name(engine, call):
    def nested(depth):
        return call.format(nested(depth - 1)) if depth else "cost"

    assert json_rows(engine.run(f"SELECT {nested(3)} FROM t WHERE id = 1")) == [[2.5]]
    with pytest.raises(Untranslatable, match="nested this deeply"):
        engine.run(f"SELECT {nested(15)} FROM t")


@pytest.mark.parametrize("condition", ["n = NULL", "NULL != n"])
def test_a_comparison_with_null_is_refused_as_by_bigquery(engine, condition):
    with pytest.raises(QueryError, match="use IS NULL"):
        engine.run(f"SELECT id FROM t WHERE {condition}")


def test_a_misspelt_column_gets_a_suggestion(engine):
    with pytest.raises(QueryError, match=r"Unrecognized name: costs\. Did you mean cost\?"):
        engine.run("SELECT costs FROM t")


def test_a_table_that_hides_its_column_says_so(engine):
    with pytest.raises(QueryError, match=r"whole row.*write c\.name"):
        engine.run("SELECT code FROM u AS name WHERE name = 'Florida'")


@pytest.mark.parametrize("name", ["anti", "semi", "glob"])
def test_another_dialects_keyword_is_a_name(engine, name):
    sql = f"WITH {name} AS (SELECT 1 AS {name}) SELECT {name}.{name} FROM {name} ORDER BY {name}"
    assert engine.run(sql).to_pylist() == [{name: 1}]
