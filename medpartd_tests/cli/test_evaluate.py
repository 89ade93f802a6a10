import json
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from medpartd_tests.support.cli import medpartd
from medpartd_tests.support.messages_server import Reply, answer, run_sql, two_turns
from medpartd_tests.support.paths import shared
from medpartd_tests.support.shop import TOTAL, WRONG, question


def test_a_run_its_gates_and_the_commands_that_read_it(shop):
    shop.set_count(3)
    first = medpartd("eval", "--answers", shop.answers(q0=TOTAL, q1=TOTAL, q2=WRONG), "--json")
    assert first.status == 0
    assert [first.json[name] for name in ("run", "complete", "total", "substantive", "exact")] == [
        1,
        True,
        3,
        2,
        2,
    ]
    assert Path(first.json["report"]).read_text().lower().startswith("<!doctype html")
    assert "replayed" in first.stderr

    worse = shop.answers(q0=TOTAL, q1=WRONG, q2=WRONG)
    gated = medpartd("eval", "--answers", worse, "--fail-on-regression", "--note", "[bold]why")
    assert (gated.status, "Broke: q1" in gated.stdout) == (1, True)
    assert medpartd("rejudge", "1", "--fail-under", "0.7").status == 1
    compared = medpartd("compare", "1", "2", "--json").json
    assert [compared[name] for name in ("fixed", "broke", "still_failing", "significant")] == [
        [],
        ["q1"],
        ["q2"],
        False,
    ]
    assert "[bold]why" in medpartd("runs").stdout
    assert medpartd("report", "2", "--json").json["substantive"] == 1
    assert {"EVAL.md", "EVAL_run1.md", "EVAL_run3.md"} <= {
        each.name for each in shop.history().folder.iterdir()
    }
    assert medpartd("compare", "1", "9").status == 2


def test_only_a_person_spends_money(shop, claude, monkeypatch):
    refused = medpartd("eval")
    assert refused.status == 2
    assert all(word in refused.text for word in ("questions.yaml", "claude-sonnet-5", "at most $5", "--yes"))
    assert medpartd("eval", "--command", sys.executable).status == 2
    assert medpartd("ask", "How much?").status == 2
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    keyless = medpartd("eval", "--yes", "--json")
    assert keyless.status == 2
    assert all(word in keyless.json["error"] for word in ("ANTHROPIC_API_KEY", "--answers"))
    assert claude.requests == []


def test_a_subset_gets_no_number_and_a_bad_key_one_line(shop, claude):
    shop.set_questions(question("a"), question("b", level=2), question("c"), question("d"))
    claude.script = lambda request: answer(TOTAL)
    result = medpartd("eval", "--only", "d, b,a", "--level", "1", "--yes", "--json").json
    assert (result["run"], [each["id"] for each in result["questions"]]) == (None, ["a", "d"])
    claude.script = lambda request: Reply(status=401, message="invalid x-api-key")
    stopped = medpartd("eval", "--yes")
    assert (stopped.status, len(stopped.stderr.splitlines())) == (2, 1)


def test_a_full_disk_is_one_line(shop, monkeypatch):
    monkeypatch.setattr("medpartd.runs.recording._LEAST_FREE_MB", 10**12)
    refused = medpartd("eval", "--answers", shop.answers(a=TOTAL))
    assert (refused.status, "the disk is full" in refused.stderr) == (2, True)


def test_validate_names_each_invalid_question(shop):
    shop.set_questions(question("good"), question("bad", "SELECT city FROM sales LIMIT 1"))
    result = medpartd("validate", "--json")
    assert result.status == 1
    assert [(each["id"], each["valid"]) for each in result.json["questions"]] == [
        ("good", True),
        ("bad", False),
    ]
    assert "ORDER BY" in result.json["questions"][1]["reason"]


def judged_so_far(shop):
    return sum(
        each.status != "error" for record in shop.history().records for each in record.questions.values()
    )


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_resumes_without_paying_twice(shop, claude, stop):
    shop.set_count(3)

    def hangs_on_the_second_turn_of_q1(request):
        hangs = request.turn and "q1" in request.question
        return answer(TOTAL, fault="pings" if hangs else None) if request.turn else run_sql(TOTAL)

    claude.script = hangs_on_the_second_turn_of_q1
    command = [sys.executable, "-m", "medpartd", "eval", "--yes"]
    process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    while judged_so_far(shop) < 2 or len(claude.requests) < 6:
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.05)
    process.send_signal(stop)
    printed, _ = process.communicate(timeout=60)
    assert "Traceback" not in printed
    assert stop == signal.SIGKILL or (process.returncode, "--resume" in printed) == (1, True)

    claude.requests.clear()
    claude.script = lambda request: answer(TOTAL)
    resumed = medpartd("eval", "--resume", "--yes", "--json").json
    assert (resumed["run"], resumed["substantive"]) == (1, 3)
    assert [(each.question, each.turn) for each in claude.requests] == [("Question q1?", 1)]
    assert resumed["usage"]["unconfirmed_usd"] > 0


def test_review_needs_a_person_and_shows_in_the_score(shop, monkeypatch):
    assert medpartd("review", "a").status == 2
    monkeypatch.setattr("medpartd.cli.questions.has_terminal", lambda: True)
    monkeypatch.setattr("typer.confirm", lambda *arguments, **options: True)
    shown = medpartd("review").stdout
    assert all(part in shown for part in ("Question a?", "SUM(amount)", "100.5", "1 of 1"))
    assert shop.evaluate(answers=shop.answers(a=TOTAL)).run.score.reviewed == 1


def test_the_demo_leaves_real_data_alone(tmp_path):
    from medpartd.partd.tables import CSV_HEADERS

    header = CSV_HEADERS["provider_drug"]
    row = "9000000018,Oak,Al,Reno,NV,32,Dentist,Claim-Specialty,Amoxil,Amoxicillin,12,12,90,9.5,,*,,,,,*,"
    Path("real_DY23.csv").write_text(f"{','.join(header)}\n{row}\n")
    assert medpartd("load", "real_DY23.csv").status == 0
    demo = medpartd("demo", "--json")
    assert (demo.status, demo.json["complete"], demo.json["total"], demo.json["store"]) == (
        0,
        True,
        30,
        "synthetic",
    )
    assert "replayed" in demo.stderr
    assert medpartd("sql", "SELECT SUM(tot_clms) FROM partd.provider_drug", "--json").json["rows"] == [[12]]
    assert medpartd("runs", "--json").json["runs"] == []
    reasons = {each["id"]: each["reason"] for each in medpartd("validate", "--json").json["questions"]}
    assert "partd.provider_drug is not loaded for 2024" in reasons["q04"]  # a count of 0 would test nothing
    assert "partd.geo_drug is not loaded" in reasons["q01"]


def test_the_demo_pays_no_grader(claude):
    medpartd("init")
    file = Path("eval/questions.yaml")
    file.write_text(re.sub(r"( *)- id: q01\n", r"\g<0>\1  assertions: [It is polite.]\n", file.read_text()))
    Path("medpartd.toml").write_text('grader = "strict"\n[assistants.strict]\n')
    assert "It is polite." in file.read_text()
    assert (medpartd("demo").status, claude.requests) == (0, [])


def test_the_mistakes_fail_and_a_glossary_edit_is_noticed(claude):
    from medpartd.partd.load import load_files
    from medpartd.partd.sample.write import write_sample
    from medpartd.project import Project

    medpartd("init")
    load_files(Project.find(), write_sample(Path("sample")))
    result = medpartd("eval", "--answers", "eval/answers/mistakes.jsonl", "--json").json
    failed = [each["id"] for each in result["questions"] if each["status"] != "pass"]
    assert failed == ["q01", "q04", "q05", "q06", "q07", "q15", "q21", "q22", "q24", "q26"]

    assert medpartd("eval", "--max-cost", "0", "--limit", "1", "--yes").status == 1
    Path("glossary.yaml").write_text("terms: []")
    refused = medpartd("eval", "--resume", "--yes")
    assert (refused.status, "glossary" in refused.stderr, claude.requests) == (2, True, [])


STATIN = "SELECT c.gnrc_name_norm FROM partd.drug_class AS c WHERE c.drug_class = '{}'"
IN_CLASS = f"SELECT SUM({{}}) FROM partd.provider_drug WHERE gnrc_name_norm IN ({STATIN})"
EXTRACT_VALUES = {
    "SELECT SUM(tot_clms) FROM partd.provider": [208_515_418],
    "SELECT SUM(tot_clms) FROM partd.provider_drug": [19_920_737],
    "SELECT COUNT(DISTINCT prscrbr_npi) FROM partd.provider_drug WHERE gnrc_name_norm = 'SEMAGLUTIDE'": [
        4949
    ],
    IN_CLASS.format("tot_drug_cst", "STATIN"): [33_329_488],
    IN_CLASS.format("tot_clms", "SGLT2"): [910_609],
    IN_CLASS.format("tot_clms", "PPI"): [135_150],
    "SELECT COUNTIF(prscrbr_state_fips = '06'), COUNTIF(tot_benes IS NULL) FROM partd.provider": [1626, 192],
    "SELECT prscrbr_npi, opioid_tot_clms FROM partd.provider WHERE prscrbr_state_abrvtn = 'FL' "
    "AND prscrbr_type = 'Internal Medicine' ORDER BY 2 DESC LIMIT 1": ["9000105838", 3988],
}


def test_the_real_extract_from_its_files_to_a_judged_run(claude):
    assert medpartd("load", shared("cms/extract-2023")).status == 0
    for sql, row in EXTRACT_VALUES.items():
        assert medpartd("sql", sql, "--json").json["rows"] == [row]
    questions = [question(f"x{number}", sql) for number, sql in enumerate(EXTRACT_VALUES)]
    Path("extract.yaml").write_text(json.dumps(questions))
    literals = [f"SELECT {json.dumps(row)[1:-1]} FROM partd.state LIMIT 1" for row in EXTRACT_VALUES.values()]
    literals[2] = "SELECT 6210 FROM partd.state LIMIT 1"  # semaglutide's rows, not its prescribers
    lines = [
        json.dumps({"id": each["id"], "sql": sql}) for each, sql in zip(questions, literals, strict=True)
    ]
    Path("answers.jsonl").write_text("\n".join(lines))
    replayed = medpartd("eval", "--questions", "extract.yaml", "--answers", "answers.jsonl", "--json").json
    assert [each["id"] for each in replayed["questions"] if not each["exact"]] == ["x2"]
    claude.script = two_turns({each["question"]: each["expected_sql"] for each in questions})
    asked = medpartd("eval", "--questions", "extract.yaml", "--yes", "--json").json
    assert (asked["store"], asked["exact"], asked["run"]) == ("real", 8, 2)
