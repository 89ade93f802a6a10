from pathlib import Path

from medpartd.suites.question_file import read_questions
from medpartd_tests.support.cli import medpartd
from medpartd_tests.support.messages_server import answer, call, run_sql, text
from medpartd_tests.support.shop import BY_CITY


def draw(kind, y="total"):
    return call("draw_chart", {"kind": kind, "x": "city", "y": y})


def test_an_answer_a_chart_a_follow_up_and_a_draft(shop, claude):
    sql = f"{BY_CITY}\nORDER BY city"
    replies = [run_sql(sql), draw("bar", "nope"), draw("bar"), answer(sql), draw("line"), text("Redrawn.")]
    claude.script = lambda request: replies.pop(0)
    first = medpartd("ask", "--questions", shop.file, "Sales: by city, as bars", "--yes", "--json").json
    assert (first["sql"], first["rows"], first["sql_rerun"]) == (sql, [["Lima", 70], ["Oslo", 30.5]], True)
    assert claude.requests[2].tool_result["is_error"]
    assert "Lima" in Path(first["chart"]).read_text()

    second = medpartd(
        "ask", "--questions", shop.file, "Make it a line chart", "--continue", "--yes", "--json"
    ).json
    assert (second["sql_rerun"], second["chart"].endswith("line.html")) == (False, True)
    assert claude.requests[-1].prompts == ["Sales: by city, as bars", "Make it a line chart"]

    Path("drafts.yaml").write_text(medpartd("draft").stdout)
    (drafted,) = read_questions(Path("drafts.yaml")).questions
    assert (drafted.question, drafted.expected_sql, bool(drafted.reviewed)) == (
        "Sales: by city, as bars",
        sql,
        False,
    )


def test_terminal_escapes_in_a_reply_stay_text(shop, claude):
    claude.script = lambda request: text("\x1b]0;title\x07 [red]plain")
    printed = medpartd("ask", "--questions", shop.file, "Hello", "--yes").stdout
    assert "\x1b" not in printed
    assert "[red]plain" in printed
