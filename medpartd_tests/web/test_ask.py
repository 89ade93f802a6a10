import csv
import io
import sqlite3
import sys
from contextlib import closing
from decimal import Decimal

import pyarrow as pa
import pytest
import yaml

from medpartd.databases.embedded.database import EmbeddedDatabase
from medpartd.runs.question_log import read_events
from medpartd.suites.question_file import read_questions
from medpartd.web.prose import prose
from medpartd.web.spreadsheet import csv_chunks
from medpartd_tests.support.app import hidden_fields, serving, until, words
from medpartd_tests.support.cli import medpartd
from medpartd_tests.support.messages_server import Reply, answer, call, run_sql, text
from medpartd_tests.support.shop import TOTAL, question
from medpartd_tests.web.conftest import SORTED, shopkeeper


@pytest.fixture
def queries(monkeypatch):
    ran, query = [], EmbeddedDatabase.query
    monkeypatch.setattr(
        EmbeddedDatabase, "query", lambda self, sql, *rest: ran.append(sql) or query(self, sql, *rest)
    )
    return ran


def test_an_answer_has_its_words_chart_table_sql_and_cost(reader):
    asked = reader.ask("Sales by city, as a chart")
    page = reader.get(asked["chat"])
    assert "<figure" in page.text
    for part in ("Here it is.", "Lima 70", "Oslo 30.5", "GROUP BY city", f"${asked['usage']['usd']:.4f}"):
        assert part in words(page)
    assert words(page).count("GROUP BY") == 1
    saved = reader.get(f"{asked['address']}/result.csv").content.decode("utf-8-sig")
    assert list(csv.reader(io.StringIO(saved))) == [["city", "total"], ["Lima", "70.0"], ["Oslo", "30.5"]]


def test_another_chart_and_a_reload_run_no_sql_even_after_a_restart(shop, claude, queries):
    claude.script = shopkeeper
    with serving(shop.root) as reader:
        first = reader.ask("Sales by city")
    with serving(shop.root) as reader:
        second = reader.ask("Make it a line chart", first["chat"])
        assert "no query ran" in words(reader.get(second["address"]))
        assert "<figure" not in reader.get(first["address"]).text
        assert "<figure" in reader.get(f"{first['address']}?chart=bar").text
    assert (second["chart"]["kind"], queries) == ("line", [SORTED])
    assert claude.requests[-1].prompts == ["Sales by city", "Make it a line chart"]
    events = [(each["id"], each["follow_up"], each["sql_rerun"]) for each in read_events(reader.site.project)]
    assert events == [(first["id"], False, True), (second["id"], True, False)]


def test_an_assistant_without_the_chart_tool_is_not_asked_to_redraw(shop, queries):
    prompts = []
    with serving(shop.root, lambda question: prompts.append(question) or SORTED) as reader:
        first = reader.ask("Sales by city")
        second = reader.ask("make it a line chart", first["chat"])
        assert "Cost not reported" in words(reader.get(first["address"]))
    assert (second["chart"]["kind"], prompts, queries) == ("line", ["Sales by city"], [SORTED])


BY_STATE = "SELECT IF(city = 'Oslo', 'CA', 'TX') AS state, COUNT(*) AS total FROM sales GROUP BY 1"


def test_a_result_by_state_has_a_map_for_a_button_and_for_any_assistant(shop):
    with serving(shop.root, lambda question: BY_STATE if "state" in question else SORTED) as reader:
        states, cities = reader.ask("Sales by state"), reader.ask("Sales by city")
        assert "California: " in reader.get(f"{states['address']}?chart=map").text
        assert "chart=map" not in reader.get(cities["address"]).text
        assert reader.ask("Put it on a map", states["chat"])["chart"]["kind"] == "map"
        assert "A map needs" in words(reader.get(reader.ask("Make it a map", cities["chat"])["address"]))


@pytest.mark.parametrize(("sql", "x", "drawn"), [(BY_STATE, "state", True), (SORTED, "city", False)])
def test_the_model_can_draw_a_map_but_only_of_states(reader, claude, sql, x, drawn):
    turns = [run_sql(sql), call("draw_chart", {"kind": "map", "x": x, "y": "total"}), answer(sql)]
    claude.script = lambda request: turns[request.turn]
    assert ("U.S. Census Bureau" in reader.get(reader.ask("Map the sales")["address"]).text) == drawn


def test_a_named_program_answers(shop):
    (shop.root / "agent.py").write_text(f"print({TOTAL!r})")
    (shop.root / "medpartd.toml").write_text(f"[assistants.mine]\ncommand = '{sys.executable} agent.py'\n")
    with serving(shop.root, "mine") as reader:
        assert "total 100.5" in words(reader.get(reader.ask("Sales?")["chat"]))


def test_asking_again_sees_new_data(reader, shop):
    first = reader.ask("Sales by city")
    (shop.root / "eval/sales.csv").write_text("city,amount\nRome,5\nBern,6\n")
    second = reader.ask("And now, as a chart?", first["chat"])
    assert "Lima" in words(reader.get(first["address"]))
    assert "Lima" not in words(reader.get(second["address"]))


def test_conversations_are_separate_and_can_be_deleted(reader, claude):
    one, two = reader.ask("First?"), reader.ask("Second?")
    assert claude.requests[-1].prompts == ["Second?"]
    assert "Second? First?" in words(reader.get("/"))
    reader.post(f"{one['chat']}/delete")
    assert (reader.get(one["chat"]).status_code, reader.get(two["chat"]).status_code) == (404, 200)
    assert medpartd("ask", "--continue", "More?", "--yes").status == 2  # the terminal has its own


def test_progress_a_second_click_and_stopping(reader, claude):
    chat = reader.begin("Sales, slowly")
    until(lambda: len(claude.requests) == 2)
    assert "Running a query Reading the result" in words(reader.get(chat))
    assert reader.begin("Sales, slowly") == chat
    refused = reader.post(chat, {"question": "Something else"})
    assert "still being answered" in words(refused)
    assert ">Something else</textarea>" in refused.text
    reader.post(f"{chat}/stop")
    stopped = reader.answer_in(chat)
    assert "Stopped before there was an answer" in words(reader.get(chat))
    cost = stopped["usage"]["usd"] + stopped["usage"]["unconfirmed_usd"]
    assert reader.site.ceiling.committed() == pytest.approx(cost)
    assert reader.ask("Sales by city", chat)["answered"]
    assert claude.requests[-1].prompts == ["Sales by city"]


def test_a_question_cut_off_by_the_app_stopping_can_be_tried_again(shop, claude):
    claude.script = shopkeeper
    with serving(shop.root) as reader:
        chat = reader.begin("Sales, slowly")
        until(lambda: len(claude.requests) == 2)
    with serving(shop.root) as reader:
        assert "Try again" in words(reader.get(chat))


def test_a_refused_key_and_sql_that_does_not_run(reader, claude):
    claude.script = lambda request: Reply(status=401, message="invalid x-api-key")
    assert "refused the key" in words(reader.get(reader.ask("Sales?")["chat"]))
    claude.script = lambda request: answer("SELECT nope FROM sales")
    assert "query did not run" in words(reader.get(reader.ask("Sales?")["chat"]))


def test_a_figure_that_no_result_bears_out_is_named(reader, claude):
    claude.script = lambda request: text(f"We sold 100.5, which is 8,765 more.\n```sql\n{TOTAL}\n```")
    page = words(reader.get(reader.ask("Sales?")["chat"]))
    assert "No result of this conversation bears out 8,765 ." in page
    assert medpartd("ask", "Sales?", "--yes", "--json").json["unsupported"] == ["8,765"]


def test_with_several_databases_a_conversation_keeps_to_the_one_chosen(shop):
    for name, amount in (("north", 11), ("south", 22)):
        with closing(sqlite3.connect(shop.root / f"eval/{name}.sqlite")) as database:
            database.execute(f"CREATE TABLE sales AS SELECT {amount} AS amount, 1 AS only_{name}")
    questions = [question(name, database=name) for name in ("north", "south")]
    databases = {"north": "north.sqlite", "south": "south.sqlite"}
    shop.file.write_text(yaml.safe_dump({"databases": databases, "questions": questions}))
    with serving(shop.root, lambda question: TOTAL) as reader:
        assert "Question south?" not in words(reader.get("/"))
        assert "Question south?" in words(reader.get("/?database=south"))
        assert "only_south" in words(reader.get("/data?database=south"))
        asked = reader.ask("And again?", reader.ask("Sales?", database="south")["chat"])
        assert "total 22" in words(reader.get(asked["address"]))

        reader.mark(asked, "right")
        path, form = (
            f"/review/feedback/{asked['id']}",
            {"id": "new", "level": 1, "question": "Q?", "sql": TOTAL},
        )
        ran = reader.post(path, form | {"action": "run"})
        assert "total 1 22" in words(ran)
        reader.post(path, form | hidden_fields(ran) | {"action": "sign", "set": "eval/questions.yaml"})
    assert read_questions(shop.file).questions[-1].database == "south"


def test_a_refusal_is_shown_as_one(reader):
    page = words(reader.get(reader.ask("What is the weather?")["chat"]))
    assert "The data cannot answer this The tables hold sales, and no weather." in page


@pytest.mark.parametrize(("typed", "problem"), [(" \n", "is empty"), ("x" * 10_001, "longer than")])
def test_a_question_that_cannot_be_asked_costs_nothing(reader, claude, typed, problem):
    assert problem in words(reader.post("/chats", {"question": typed}))
    assert not claude.requests


def test_text_from_people_models_and_cells_stays_text(reader, claude):
    claude.script = lambda request: text(
        "<i id=x>hi</i> ![a](http://127.0.0.1:9/a.png) [b](http://127.0.0.1:9/)\n"
        "```sql\nSELECT '<i id=x>' AS cell, amount FROM sales\n```"
    )
    asked = reader.ask("<i id=x>?")
    reader.mark(asked, "wrong", '"><i id=x>')
    for path in (
        "/",
        f"{asked['chat']}?of={asked['id']}&chart=bar",
        "/review",
        f"/review/feedback/{asked['id']}",
    ):
        page = reader.get(path)
        assert page.ok
        assert "&lt;i id=x&gt;" in page.text
        assert not any(each in page.text for each in ("<i id=x>", "<img", 'href="http'))


def test_a_markdown_table_needs_no_inline_style():
    assert '<td class="n">1</td>' in prose("|a|\n|--:|\n|1|")


def test_a_spreadsheet_runs_nothing_and_keeps_every_digit():
    exact = Decimal("-1.123456789012345678901")
    table = pa.table({"=h": ["=1+1", " @x", "007", None], "n": [-1, 2, 3, None], "d": [exact] * 4})
    lines = "".join(csv_chunks(table)).splitlines()
    assert lines[:4] == [
        '\ufeff"\'=h","n","d"',
        f'"\'=1+1",-1,{exact}',
        f'"\' @x",2,{exact}',
        f'"007",3,{exact}',
    ]


def test_a_long_result_is_cut_on_the_page_and_whole_in_the_download(shop):
    sql = "SELECT n, n * 2 AS twice FROM UNNEST(GENERATE_ARRAY(1, 12000)) AS n"
    with serving(shop.root, lambda question: sql) as reader:
        asked = reader.ask("Count")
        assert "100 of 12,000 rows" in words(reader.get(asked["chat"]))
        assert len(reader.get(f"{asked['address']}/result.csv").text.splitlines()) == 12_001


def test_the_examples_and_the_data_page_follow_the_files(reader, shop):
    assert "Question a?" in words(reader.get("/"))
    assert "sales 2 columns city string" in words(reader.get("/data"))
    shop.set_questions({"id": "b", "question": "A new one?", "expected_sql": TOTAL})
    assert "A new one?" in words(reader.get("/"))
    shop.file.write_text("questions: [")
    assert "not valid YAML" in words(reader.get("/"))


def test_the_data_page_has_the_glossary_that_the_assistant_is_given(shop, claude):
    (shop.root / "own.yaml").write_text("notes: [Oslo includes its suburbs.]")
    (shop.root / "medpartd.toml").write_text('[assistants.own]\nglossary = "own.yaml"\n')
    with serving(shop.root, "own") as reader:
        assert "Oslo includes its suburbs." in words(reader.get("/data"))


def test_without_a_key_it_says_how_to_set_one_and_replays_the_demo(tmp_path, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    with serving(tmp_path) as reader:
        assert "No data is loaded" in words(reader.get("/"))
        assert (
            medpartd("sample", "sample", "--prescribers", 300).status
            == medpartd("load", "sample").status
            == 0
        )
        first = read_questions(reader.site.suite.questions.file).questions[0].question
        assert "ANTHROPIC_API_KEY" in words(reader.get("/"))
        assert first in words(reader.get("/"))
        replayed = reader.ask(first)
        assert (replayed["result"]["row_count"], replayed["usage"]["usd"]) == (10, 0)
        assert "Replayed A recorded query" in words(reader.get(replayed["chat"]))
        assert "only the example questions" in reader.ask("Anything else?", replayed["chat"])["problem"]
        assert "medpartd init" in words(reader.get("/review"))
