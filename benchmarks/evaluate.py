"""Whole `eval` commands against one loopback server, beside Inspect AI doing the same tool loop."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from benchmarks.harness import MEDPARTD, Row, Timing, time_command
from medpartd.opening import open_suite
from medpartd.project import BUNDLED, Project
from medpartd.suites.question_file import read_questions
from medpartd_tests.support.messages_server import MessagesServer, two_turns

INSPECT = BUNDLED / ".venv-inspect"
INSPECT_NEEDS = ("inspect-ai>=0.3.299,<0.4", "anthropic>=2.25,<3", "duckdb>=2.0,<2.1", "sqlglot>=30,<31")


def write_questions(file, count):
    """The shipped questions over and over, each with SQL text of its own, so that no cache serves two."""
    shipped = read_questions(BUNDLED / "eval/questions.yaml").questions
    questions = [
        {
            "id": f"q{number}",
            "question": f"{each.question} ({number})",
            "expected_sql": f"-- {number}\n{each.expected_sql}",
        }
        for number in range(count)
        for each in [shipped[number % len(shipped)]]
    ]
    file.write_text(json.dumps(questions))
    return questions


def without_thinking(script):
    """Inspect makes one more request for each thinking block, to count its tokens."""

    def reply(request):
        scripted = script(request)
        return replace(scripted, content=[each for each in scripted.content if each["type"] != "thinking"])

    return reply


def install_inspect():
    if not (INSPECT / "bin/inspect").exists():
        subprocess.run([sys.executable, "-m", "venv", INSPECT], check=True)
        subprocess.run([INSPECT / "bin/pip", "install", "--quiet", *INSPECT_NEEDS], check=True)


def rows(folder):
    install_inspect()
    time_command([MEDPARTD, "demo"], folder)
    project = Project.find(folder)
    suite = open_suite(project)
    data = project.data_folder("synthetic")
    tables = {
        table.name: [str(file) for file in (data / table.short_name).glob("*.parquet")]
        for table in suite.database.tables
    }
    shutil.copy(Path(__file__).with_name("inspect_task.py"), folder)
    for count, delay in ((30, 0), (300, 0), (30, 7)):
        file = folder / f"questions{count}.json"
        questions = write_questions(file, count)
        setup = folder / "setup.json"
        setup.write_text(json.dumps({"prompt": suite.prompt, "tables": tables, "questions": questions}))
        sql = {each["question"]: each["expected_sql"] for each in questions}
        timing = {"first_byte": 1, "duration": delay - 1} if delay else {}
        ours = [MEDPARTD, "eval", "--questions", file, "--yes", "--max-cost", "50", "--fail-under", "1"]
        peer = [INSPECT / "bin/inspect", "eval", "inspect_task.py", "--model", "anthropic/claude-sonnet-5"]
        peer += ["--max-connections", "64", "--max-tokens", "4096", "--display", "none"]
        floor = [sys.executable, Path(__file__).with_name("sdk_only.py")]
        with MessagesServer(without_thinking(two_turns(sql, **timing))) as server:
            env = {
                "ANTHROPIC_BASE_URL": server.url,
                "ANTHROPIC_API_KEY": "dummy-key",
                "BENCH_SETUP": str(setup),
            }
            best = {}
            for _ in range(1 if delay else 3):
                for name, command in (("ours", ours), ("peer", peer), ("floor", floor)):
                    shutil.rmtree(project.home / "cache", ignore_errors=True)  # the peer has no such cache
                    server.requests.clear()
                    taken = time_command(command, folder, env)
                    assert len(server.requests) == 2 * count, f"{name} made {len(server.requests)} requests"
                    best[name] = min(best.get(name, taken), taken, key=lambda each: each.seconds)
        size = f"{count} questions, two {delay} s turns" if delay else f"{count} questions, no delay"
        yield Row("`eval`", size, best["ours"], "Inspect AI", best["peer"])
        yield Row("`eval`", size, best["ours"], "the SDK's requests alone", best["floor"])
        if delay:
            yield Row("`eval`", size, best["ours"], "asking in turn (computed)", Timing(count * 2 * delay))
