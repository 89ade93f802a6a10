"""The audit and the diagnosis of a set on a team's own databases, on every engine."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import yaml

from medpartd_tests.databases.live.conftest import mariadb, mysql, on, password, postgres, store  # noqa: F401
from medpartd_tests.support.cli import medpartd

PAID = "SELECT SUM(amount) FROM orders WHERE status = 'C'"


def write(name, content):
    Path(name).write_text(yaml.safe_dump(content))


def evaluate(file, *answers):
    lines = (json.dumps({"id": f"a{at}", "sql": sql}) for at, sql in enumerate(answers, 1))
    Path("answers.jsonl").write_text("\n".join(lines))
    return medpartd("eval", "--questions", file, "--answers", "answers.jsonl", "--json").json


def contents(shop):
    return shop.execute("SELECT * FROM orders") if shop.server else Path(shop.url).read_bytes()


def audit(file):
    document = medpartd("audit", "--questions", file, "--json").json
    return document, lambda kind: [each for each in document["findings"] if each["kind"] == kind]


def test_every_check_speaks_the_engines_dialect(store, write_questions):  # noqa: F811
    values = {"orders.status": ["C", "P"], "day": "2024-01-05", "items": 2}
    write(
        "terms.yaml",
        {"terms": [{"term": "paid", "meaning": "x", "values": values}], "notes": ["orders.totl"]},
    )
    write("examples.yaml", [{"question": "Takings?", "sql": PAID}, {"question": "Why?", "reply": "Unknown."}])
    weak = "SELECT COUNT(DISTINCT id) FROM orders WHERE items < 9"
    file = write_questions(PAID, weak, database=store.url, glossary="terms.yaml", examples="examples.yaml")
    document, found = audit(file)
    absent, misspelt = (each["detail"] for each in found("glossary"))
    assert ("no row of orders has status 'P'" in absent, "no column `totl`" in misspelt) == (True, True)
    assert [each["id"] for each in found("leak")] == ["a1"]
    assert [each["sql"] for each in found("weak")] == ["SELECT COUNT(DISTINCT id) FROM orders"]
    assert [each["sql"] for each in document["explained"]] == [weak.replace("DISTINCT ", "")]


def test_generated_rows_run_on_the_engine_and_leave_it_as_it_was(store, write_questions):  # noqa: F811
    in_january = "SELECT COUNT(*) FROM orders WHERE day BETWEEN '2024-01-01' AND '2024-01-31'"
    buyers = "SELECT name FROM customers WHERE id IN (SELECT customer_id FROM orders WHERE amount >= 20.5)"
    pairs = [
        (PAID, "SELECT SUM(amount) FROM orders WHERE items <> 2"),
        (in_january, "SELECT COUNT(*) FROM orders WHERE day < '2024-02-01'"),
        (in_january, "SELECT COUNT(id) FROM orders o WHERE o.day >= '2024-01-01' AND day < '2024-02-01'"),
        (
            buyers,
            "WITH big AS (SELECT * FROM orders WHERE NOT amount < 20.5) "
            "SELECT customers.name FROM big JOIN customers ON customers.id = big.customer_id; -- joined",
        ),
    ]
    url = store.server.url(store.name, "reader") if store.server else store.url
    file, before = (
        write_questions(*(sql for sql, _ in pairs), database=url),
        contents(store),
    )
    assert evaluate(file, *(sql for _, sql in pairs))["substantive"] == 4
    document, found = audit(file)
    assert [each["id"] for each in found("lucky")] == ["a1", "a2"], found("lucky")[-1]
    assert [each for each in document["skipped"] if each["kind"] == "lucky"] == []
    shown = found("lucky")[1]["counterexample"]
    assert shown["tables"]["orders"]["rows"] == [["2023-12-31"]]
    assert (shown["expected"]["rows"], shown["actual"]["rows"]) == ([[0]], [[1]])
    assert contents(store) == before


@on("postgres")
def test_generated_rows_keep_postgresqls_own_types_and_names(store, write_questions):  # noqa: F811
    store.execute("""
        CREATE SCHEMA crm; CREATE TYPE stage AS ENUM ('won', 'lost', 'open');
        CREATE TABLE crm."Deals" (id UUID PRIMARY KEY, "Stage" stage, at TIMESTAMPTZ, big BOOLEAN,
            tags TEXT[], notes JSONB, took INTERVAL);
        INSERT INTO crm."Deals" SELECT md5(n::TEXT)::UUID, (ARRAY['won', 'lost'])[1 + n % 2]::stage,
            NOW() - n * INTERVAL '1 day', n > 2, '{a}', '{"a": 1}', '1 day'
            FROM generate_series(1, 9) AS n""")
    won = """SELECT COUNT(*) FROM crm."Deals" WHERE "Stage" = 'won' """
    recent = f"{won} AND at > NOW() - INTERVAL '30 days'"
    file = write_questions(recent, won, database=store.url)
    same = (
        """SELECT COUNT(id) FROM (SELECT * FROM crm."Deals") d WHERE "Stage" IN ('won') AND big IS NOT NULL"""
    )
    assert evaluate(file, won, same)["substantive"] == 2
    document, found = audit(file)
    assert [each["id"] for each in found("lucky")] == ["a1"]
    assert [each for each in document["skipped"] if each["kind"] == "lucky"] == []


@on("sqlite", "duckdb", "postgres")
def test_diagnosis_takes_a_table_with_and_without_its_schema_for_one(store, write_questions):  # noqa: F811
    file, schema = write_questions(PAID, database=store.url), "public" if store.server else "main"
    evaluate(file, f"SELECT SUM(amount) FROM {schema}.orders")
    [failure] = medpartd("diagnose", "--questions", file, "--json").json["failures"]
    assert failure["evidence"] == "The answer lacks the expected query's `status = 'C'`."
    assert failure["fix_in"] == "a new file (add `glossary: glossary.yaml` to set.yaml): terms"


@on("duckdb")
def test_several_databases_share_a_glossary_and_examples(store, write_questions):  # noqa: F811
    with closing(sqlite3.connect("zoo.sqlite")) as zoo:
        zoo.executescript(
            "CREATE TABLE pets (kind TEXT, age INT); INSERT INTO pets VALUES ('cat', 3), ('dog', 5)"
        )
    terms = [("paid", {"status": "C"}), ("feline", {"pets.kind": "cat"}), ("fish", {"kind": "cod"})]
    write(
        "terms.yaml", {"terms": [{"term": term, "meaning": "x", "values": values} for term, values in terms]}
    )
    oldest = "SELECT MAX(age) FROM pets"
    write(
        "examples.yaml",
        [{"question": "Oldest?", "sql": oldest}, {"question": "Hm?", "sql": "SELECT x FROM y"}],
    )
    later = {
        "question": "And of dogs?",
        "expected_sql": "SELECT SUM(age) FROM pets WHERE kind = 'Dog' OR age > 4",
    }
    file = write_questions(
        {"database": "shop", "expected_sql": PAID},
        {"database": "zoo", "expected_sql": oldest, "follow_ups": [later]},
        databases={"shop": store.url, "zoo": "zoo.sqlite"},
        glossary="terms.yaml",
        examples="examples.yaml",
    )
    turns = {"id": "a2", "sql": oldest, "follow_ups": [{"sql": oldest}]}
    Path("answers.jsonl").write_text(json.dumps({"id": "a1", "sql": oldest}) + "\n" + json.dumps(turns))
    medpartd("eval", "--questions", file, "--answers", "answers.jsonl")
    _, found = audit(file)
    assert [(each["id"], each["detail"].endswith("'cod', in zoo.")) for each in found("glossary")] == [
        ("fish", True)
    ]
    assert [each["id"] for each in found("leak")] == ["a2", "example 2"]
    assert [each["id"] for each in found("lucky")] == [each["id"] for each in found("weak")] == ["a2 turn 2"]
    assert [each["id"] for each in medpartd("diagnose", "--questions", file, "--json").json["failures"]] == [
        "a1"
    ]
