"""`import medpartd`, and that its callers agree."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import medpartd
from medpartd_tests.support import cli
from medpartd_tests.support.messages_server import text, two_turns
from medpartd_tests.support.paths import shared
from medpartd_tests.support.shop import TOTAL, WRONG, question


def test_a_function_is_evaluated_and_compared(shop):
    shop.set_count(2)
    before = medpartd.evaluate("eval/questions.yaml", assistant=lambda asked: WRONG, max_cost=1)
    run = medpartd.evaluate(assistant=lambda asked: {"sql": TOTAL if "q0" in asked else WRONG, "usd": 0.01})
    assert (run.total, run.substantive, run.exact, run.complete) == (2, 1, 1, True)
    assert run.to_pandas()[["id", "status", "usage_usd"]].values.tolist() == [
        ["q0", "pass", 0.01],
        ["q1", "fail", 0.01],
    ]
    assert medpartd.compare(before, run).fixed == medpartd.compare(1, 2).fixed == ["q0"]
    assert medpartd.ask("How much?", assistant=lambda asked: f"So:\n```sql\n{TOTAL}\n```").sql == TOTAL


@pytest.mark.parametrize(
    "reply",
    [
        f"```postgresql\n{TOTAL}\n```",
        f"```sql\n{TOTAL}\n```\nI checked it with:\n```sql\n{WRONG}\n```",
        TOTAL,
    ],
)
def test_one_reply_gets_one_verdict_from_every_kind_of_assistant(shop, claude, reply):
    claude.script = lambda request: text(reply)
    Path("reply.txt").write_text(reply)
    sources = [{}, {"command": "sh -c 'cat reply.txt'"}, {"assistant": lambda asked: reply}]
    assert [medpartd.evaluate(**source).exact for source in sources] == [1, 1, 1]


def test_a_set_on_its_own_tables_never_meets_part_d(shop):
    manifest = shop.root / ".medpartd/real/data/manifest.json"
    manifest.parent.mkdir(parents=True)
    manifest.write_text("damaged")
    shop.set_questions(question("a", f"-- not from partd.provider\n{TOTAL} WHERE city != 'partd.provider'"))
    assert medpartd.evaluate(answers=shop.answers(a=TOTAL)).exact == 1
    assert "partd" not in shop.suite().prompt
    shop.set_questions(question("a", "SELECT COUNT(*) FROM partd.provider"))
    with pytest.raises(medpartd.MedpartdError, match="manifest"):
        medpartd.evaluate(answers=shop.answers(a=TOTAL))


def test_a_command_never_imports_dagster_and_logs_when_asked(shop):
    code = "import sys; sys.modules['dagster'] = None; from medpartd.cli.app import main; main()"
    arguments = ["eval", "--answers", shop.answers(a=TOTAL), "--verbose"]
    done = subprocess.run(
        [sys.executable, "-c", code, *arguments], capture_output=True, text=True, check=True
    )
    assert "a, attempt 1: pass" in done.stderr


def test_the_real_extract_gets_the_same_verdicts_from_every_caller(claude):
    from medpartd.defs.wiring import project_definitions
    from medpartd.opening import open_history
    from medpartd.project import Project
    from medpartd.suites.question_file import read_questions

    cli.medpartd("init")
    assert cli.medpartd("load", shared("cms/extract-2023")).status == 0
    questions = read_questions(Path("eval/questions.yaml"))
    lines = map(json.loads, Path("eval/answers/mistakes.jsonl").read_text().splitlines())
    sql = {each["id"]: each["sql"] for each in lines}
    sql |= {f"q{number:02}": "SELECT 1" for number in range(1, 31, 2)}
    claude.script = two_turns({each.question: sql[each.id] for each in questions.questions})
    cli.medpartd("eval", "--yes")
    medpartd.evaluate()
    defs = project_definitions(Project.find())
    defs.resolve_job_def("evaluate").execute_in_process(raise_on_error=False)
    first, *others = (
        [(each.id, each.status, each.exact, each.reason) for each in record.results.outcomes]
        for record in open_history(Project.find()).records
    )
    assert others == [first, first]
    assert {"pass", "fail"} <= {status for _, status, _, _ in first}


def test_a_folders_own_questions_serve_without_a_glossary(shop):
    Path("glossary.yaml").unlink()
    assert medpartd.evaluate(answers=shop.answers(a=TOTAL)).exact == 1


def test_without_a_key_the_named_assistants_are_offered(shop, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    Path("medpartd.toml").write_text('[assistants.bot]\nurl = "http://127.0.0.1:9/ask"\n')
    assert "--assistant bot" in cli.medpartd("eval").stderr
