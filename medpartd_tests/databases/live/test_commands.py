"""The commands on a set with its own database, as a team would use them."""

import io
import json
import signal
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock
from urllib.parse import quote

import pytest
import yaml

import medpartd as library
from medpartd.cli import hook
from medpartd.errors import MedpartdError
from medpartd_tests.databases.live.conftest import SHOP, on
from medpartd_tests.databases.live.test_safety import ENDLESS, until
from medpartd_tests.support import messages_server as replies
from medpartd_tests.support.cli import medpartd
from medpartd_tests.support.servers import PASSWORD
from medpartd_tests.support.shop import question

REVENUE = "SELECT SUM(amount) FROM orders WHERE status = 'C'"
QUESTIONS = Path("eval/questions.yaml")


def start(store, *questions, **fields):
    started = medpartd("init", "--database", store.url)
    assert started.status == 0, started.text
    edit(**fields, **({"questions": list(questions)} if questions else {}))
    return started


def edit(**fields):
    QUESTIONS.write_text(yaml.safe_dump(yaml.safe_load(QUESTIONS.read_text()) | fields, sort_keys=False))


def judged(**sql_by_id):
    lines = (json.dumps({"id": id, "sql": sql}) for id, sql in sql_by_id.items())
    Path("answers.jsonl").write_text("\n".join(lines))
    finished = medpartd("eval", "--answers", "answers.jsonl", "--json")
    assert finished.stdout, finished.text
    return {each["id"]: each["status"] for each in finished.json["questions"]}


def all_text(folder):
    return "".join(file.read_text(errors="replace") for file in Path(folder).rglob("*") if file.is_file())


def test_init_starts_a_project_that_works_at_once(store, monkeypatch):
    assert "3 tables" in start(store).text
    assert medpartd("init", "--database", store.url).status == 0
    assert medpartd("validate").status == 0
    assert judged(first="SELECT COUNT(id) FROM customers") == {"first": "pass"}
    assert list(Path("eval/runs").rglob("run.json"))
    monkeypatch.chdir("eval")
    assert medpartd("sql", "SELECT MAX(items) FROM orders", "--json").json["rows"] == [[4]]
    prompt = medpartd("prompt").stdout
    assert "Foreign key: customer_id refers to customers (id)" in prompt
    assert store.dialect in prompt.lower()
    assert "GoogleSQL" not in prompt


@on("sqlite")
def test_init_changes_nothing_when_it_cannot_start(store):
    assert medpartd("init", "--database", "missing.sqlite").status == 2
    assert not Path("glossary.yaml").exists()
    medpartd("init")
    refused = medpartd("init", "--database", store.url)
    assert (refused.status, "database: ../shop.sqlite" in refused.text) == (2, True)


@on("postgres", "mysql")
def test_a_password_that_is_written_out_is_stored_nowhere(store, monkeypatch):
    monkeypatch.delenv("DB_PASSWORD")
    encoded = quote(PASSWORD, safe="")
    said = medpartd("init", "--database", store.url.replace("${DB_PASSWORD}", encoded)).text
    assert "export DB_PASSWORD" in said
    assert "DB_PASSWORD, which is not set" in medpartd("validate").text
    monkeypatch.setenv("DB_PASSWORD", PASSWORD)
    assert judged(first="SELECT nope") == {"first": "fail"}
    said += "".join(medpartd(*each).text for each in (["prompt"], ["--verbose", "validate"], ["doctor"]))
    assert PASSWORD not in said + all_text(".")
    assert encoded not in said + all_text(".")


@on("postgres")
def test_a_password_that_an_assistant_echoes_reaches_no_record(store, monkeypatch):
    start(store)
    monkeypatch.delenv("DB_PASSWORD")
    monkeypatch.setenv("LOGIN", PASSWORD)  # a name that does not look like a secret's
    edit(database=store.url.replace("DB_PASSWORD", "LOGIN"), public=True)
    run = library.evaluate(
        assistant=lambda text: {"sql": "SELECT COUNT(*) FROM customers", "text": f"I used {PASSWORD}"}
    )
    assert run.substantive == 1
    assert "I used [" in all_text(".")
    assert PASSWORD not in all_text(".")


@on("sqlite")
def test_sql_works_while_a_question_is_half_written(store):
    medpartd("init", "--database", store.url)
    header = QUESTIONS.read_text()
    for unfinished in ("  - id: next\n", "  - id: next\n    question: 'What: \n    expected_sql: [\n"):
        QUESTIONS.write_text(header + unfinished)
        assert medpartd("sql", "SELECT COUNT(*) FROM orders", "--json").json["rows"] == [[3]]
        assert medpartd("validate").status == 2
    QUESTIONS.write_text("")
    assert "no questions" in medpartd("sql", "SELECT 1").text


@on("postgres")
def test_an_integer_division_is_judged_as_the_server_does_it(store):
    start(
        store, question("share", "SELECT COUNT(*) FILTER (WHERE status = 'C') * 1.0 / COUNT(*) FROM orders")
    )
    assert judged(share="SELECT COUNT(*) FILTER (WHERE status = 'C') / COUNT(*) FROM orders") == {
        "share": "fail"
    }


@on("sqlite")
def test_each_question_has_its_own_database_and_prompt(store):
    import sqlite3
    from contextlib import closing

    with closing(sqlite3.connect("other.sqlite")) as other:
        other.executescript(SHOP + "DELETE FROM orders WHERE id = 3; CREATE TABLE extra (n INTEGER)")
    Path("other.yaml").write_text("notes: Amounts are in yen.")
    databases = {"shop": store.url, "other": {"url": "other.sqlite", "glossary": "other.yaml"}}
    questions = [question(name, REVENUE, database=name) for name in databases]
    Path("set.yaml").write_text(yaml.safe_dump({"databases": databases, "questions": questions}))
    run = library.evaluate("set.yaml", assistant=lambda text: "SELECT SUM(amount) FROM orders WHERE id = 1")
    assert {id: each.status for id, each in run.record.questions.items()} == {"shop": "fail", "other": "pass"}
    assert ["yen" in run.record.context_of(name).prompt for name in databases] == [False, True]
    assert "--database" in medpartd("sql", "--questions", "set.yaml", "SELECT 1").text
    assert (
        medpartd("sql", "--questions", "set.yaml", "--database", "other", "SELECT * FROM extra").status == 0
    )
    assert "did you mean `other`" in medpartd("prompt", "--questions", "set.yaml", "--database", "othr").text
    program = f"""import subprocess
assert "extra" in subprocess.check_output([{sys.executable!r}, "-m", "medpartd", "prompt"], text=True)
print("SELECT MIN(amount) FROM orders")"""
    Path("agent.py").write_text(program)
    assert library.evaluate("set.yaml", command=f"{sys.executable} agent.py", only="other").substantive == 1
    for command in ("validate", "diagnose", "audit"):
        assert medpartd(command, "--questions", "set.yaml").status in (0, 1), command


@on("sqlite")
def test_a_database_may_have_equivalents_of_its_own(store):
    databases = {
        "a": {"url": store.url, "equivalents": "SELECT name, city FROM customers WHERE id = 2"},
        "b": store.url,
    }
    questions = [
        question(name, "SELECT name FROM customers WHERE id = 2", database=name) for name in databases
    ]
    Path("set.yaml").write_text(yaml.safe_dump({"databases": databases, "questions": questions}))
    run = library.evaluate("set.yaml", assistant=lambda text: "SELECT city FROM customers WHERE id = 2")
    assert [each.status for each in run.record.questions.values()] == ["pass", "fail"]


@on("sqlite")
def test_a_limit_without_order_is_invalid_only_if_it_cuts_rows_off(store):
    sql = "SELECT name FROM customers WHERE city = '{}' LIMIT 1"
    answers = {city: sql.format(city) for city in ("Lima", "Oslo")}
    start(store, *(question(*each) for each in answers.items()))
    assert judged(**answers) == {"Lima": "pass", "Oslo": "error"}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"database": "a.sqlite", "databases": {"a": "a.sqlite"}}, "not both"),
        ({"databases": {"a": "a.sqlite", "b": "b.sqlite"}}, "needs a `database`"),
        ({"database": "a.sqlite", "tables": {"orders": "orders.csv"}}, "takes no `path`"),
        ({"databases": {"a": "a.sqlite"}, "tables": ["orders"]}, "each has its own"),
    ],
)
def test_a_set_that_contradicts_itself_is_refused(fields, message):
    Path("set.yaml").write_text(yaml.safe_dump(fields | {"questions": [question("a")]}))
    refused = medpartd("validate", "--questions", "set.yaml")
    assert (refused.status, message in refused.text) == (2, True), refused.text


@on("sqlite")
def test_the_prompt_teaches_notes_and_examples_of_every_kind(store):
    start(store)
    Path("glossary.yaml").write_text("notes:\n  - The year starts in April.\n")
    examples = [
        {"question": "Who is rich?", "reply": "The tables do not say."},
        {"question": "Cities?", "sql": "SELECT 1", "follow_ups": [{"question": "Sorted", "sql": "SELECT 2"}]},
    ]
    Path("eval/examples.yaml").write_text(yaml.safe_dump(examples))
    Path("eval/system.md").write_text("Be brief.")
    prompt = medpartd("prompt").stdout
    assert prompt.startswith("Be brief.\n\nThe database speaks SQLite.")
    assert "# Notes\n- The year starts in April." in prompt
    assert "Question: Who is rich?\nReply: The tables do not say.\n" in prompt
    assert "Follow-up: Sorted\n```sql\nSELECT 2\n```" in prompt
    assert medpartd("audit", "--json").json
    edit(glossary=None)
    assert "`glossary: ../glossary.yaml`" in medpartd("validate").text


@on("sqlite")
def test_with_500_tables_the_assistant_looks_them_up(store, claude):
    columns = ", ".join(f"column_{number} TEXT" for number in range(20))
    tables = (f"CREATE TABLE warehouse_{number} ({columns});" for number in range(497))
    store.execute(f"BEGIN; {''.join(tables)} COMMIT")
    start(store, question("revenue", REVENUE))
    assert len(medpartd("prompt").stdout) < 10_000
    assert "## customers" in medpartd("prompt", "--tables", "Which city?").stdout
    claude.script = lambda request: (
        replies.answer(REVENUE) if request.turn else replies.call("look_up_tables", {"search": "orders"})
    )
    run = library.evaluate()
    assert run.substantive == 1
    assert "amount DECIMAL(8, 2)" in json.dumps(claude.requests[-1].tool_result)
    assert medpartd("ask", "What is our revenue?", "--yes", "--json").json["rows"] == [[80.5]]


@on("sqlite")
def test_the_hook_checks_a_glossary_of_any_name(store, monkeypatch):
    start(store, glossary="words.yaml")
    Path("eval/words.yaml").write_text("terms: [{term: paid, meaning: Complete., columns: orders.staus}]")
    monkeypatch.setattr(
        sys, "stdin", io.StringIO(json.dumps({"tool_input": {"file_path": "eval/words.yaml"}}))
    )
    with pytest.raises(MedpartdError, match="staus"):
        hook.check()


@on("postgres", "mysql")
def test_doctor_says_when_the_role_could_write(store):
    start(store)

    def checks():
        return {each["name"]: each["status"] for each in medpartd("doctor", "--json").json["checks"]}

    assert (checks()["database"], checks()["rights"]) == ("ok", "note")
    edit(database=store.server.url(store.name, "reader"))
    assert checks()["rights"] == "ok"
    assert "password" not in checks()
    edit(database=store.url.replace("${DB_PASSWORD}", quote(PASSWORD, safe="")))
    assert checks()["password"] == "note"
    edit(database=store.server.url("missing"))
    assert checks()["database"] == "failed"


@on("postgres", "mysql")
def test_an_outage_is_an_error_and_the_run_can_be_resumed(store):
    start(store, question("revenue", REVENUE))
    outages = [store.server.stop]

    def answer(text):
        while outages:
            outages.pop()()
        return "SELECT SUM(amount) FROM orders WHERE status != 'X'"

    try:
        (outcome,) = library.evaluate(assistant=answer).record.results.outcomes
    finally:
        store.server.start()
    assert (outcome.status, outcome.cause) == ("error", "outage")
    assert library.evaluate(assistant=answer, resume=True).substantive == 1


@on("postgres", "mysql")
@pytest.mark.parametrize("command", [["sql", ENDLESS], ["validate"]], ids=["sql", "validate"])
def test_ctrl_c_stops_the_query_on_the_server(store, command):
    start(store, question("slow", ENDLESS))
    with subprocess.Popen([sys.executable, "-m", "medpartd", *command], stderr=subprocess.PIPE) as process:
        until(lambda: any(sql.lstrip("(").startswith("WITH RECURSIVE") for (sql,) in store.server.running()))
        process.send_signal(signal.SIGINT)
        assert b"Traceback" not in process.communicate(timeout=20)[1]
    until(lambda: not store.server.running())


@on("postgres")
def test_the_loop(store):
    """The steps of docs/loop.md."""
    by_city = "SELECT city, SUM(amount) FROM orders JOIN customers c ON c.id = customer_id GROUP BY city"
    start(store, question("revenue", REVENUE, question="What is our revenue?"), question("cities", by_city))
    everything = "SELECT SUM(amount) FROM orders"
    assert judged(revenue=everything, cities=by_city) == {"revenue": "fail", "cities": "pass"}
    diagnosed = medpartd("diagnose")
    assert "revenue" in diagnosed.stdout
    assert "status" in diagnosed.stdout
    assert medpartd("sql", "SELECT DISTINCT status FROM orders ORDER BY 1", "--json").json["rows"] == [
        ["C"],
        ["X"],
    ]
    entry = {"term": "revenue", "meaning": "Of complete orders.", "values": {"orders.status": "Complete"}}
    Path("glossary.yaml").write_text(yaml.safe_dump({"terms": [entry]}))
    assert "Complete" in medpartd("audit").stdout
    Path("glossary.yaml").write_text(yaml.safe_dump({"terms": [entry | {"values": {"orders.status": "C"}}]}))
    assert "Of complete orders." in medpartd("prompt").stdout
    assert "Complete" not in medpartd("audit").stdout
    questions = yaml.safe_load(QUESTIONS.read_text())["questions"]
    edit(questions=[questions[0] | {"accept_sql": everything}, questions[1]])
    assert medpartd("validate").status == 0
    assert "Fixed: revenue" in medpartd("rejudge").stdout
    assert "needs a terminal" in medpartd("review").text


@on("postgres")
def test_a_wrong_password_is_tried_once_for_all_databases(store, monkeypatch):
    import psycopg

    names = ["a", "b", "c"]
    questions = [question(name, REVENUE, database=name) for name in names]
    Path("set.yaml").write_text(
        yaml.safe_dump({"databases": dict.fromkeys(names, store.url), "questions": questions})
    )
    monkeypatch.setenv("DB_PASSWORD", "wrong")
    monkeypatch.setattr(psycopg, "connect", connect := Mock(wraps=psycopg.connect))
    assert "password" in medpartd("validate", "--questions", "set.yaml").text
    assert connect.call_count == 1


@on("sqlite", "postgres")
def test_judging_small_results_loads_neither_pandas_nor_sqlalchemy(store):
    sql = "SELECT day, status, amount / 3.0, NULL FROM orders"
    Path("set.yaml").write_text(yaml.safe_dump({"database": store.url, "questions": [question("q", sql)]}))
    Path("answers.jsonl").write_text(json.dumps({"id": "q", "sql": f"{sql} ORDER BY day DESC"}))
    code = (
        "import medpartd, sys; print(medpartd.evaluate('set.yaml', answers='answers.jsonl').substantive, "
        "*{'pandas', 'sqlalchemy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "1.0\n"
