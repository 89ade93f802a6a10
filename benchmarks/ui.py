"""From pressing Launch in the Dagster UI to the end of the run, for 30 questions answered at once."""

import time
from pathlib import Path
from statistics import median

from benchmarks.harness import MEDPARTD, Row, Timing, time_command
from medpartd.project import BUNDLED
from medpartd.suites.question_file import read_questions
from medpartd_tests.support.messages_server import MessagesServer, two_turns
from medpartd_tests.support.ui import serving

LAUNCHES = 5


def until_the_end(ui, launch):
    before, start = len(ui.runs()), time.perf_counter()
    launch()
    assert ui.ended(before, pause=0.2) == ["SUCCESS"]
    return time.perf_counter() - start


def rows(folder: Path):
    questions = read_questions(BUNDLED / "eval/questions.yaml")
    right = {each.question: each.expected_sql for each in questions.questions}
    time_command([MEDPARTD, "demo"], folder)
    with MessagesServer(two_turns(right)) as server:
        env = {"ANTHROPIC_BASE_URL": server.url, "ANTHROPIC_API_KEY": "dummy-key"}
        with serving(folder, env) as ui:
            ui.eventually(
                lambda: ui.asset("question_set", "assetMaterializations { timestamp }").popitem()[1]
            )
            ways = {
                "the Launchpad": lambda: ui.launch("evaluate", {}),
                "the partition dialog": lambda: ui.backfill("evaluate", questions.ids, {}),
            }
            for way, launch in ways.items():
                seconds = []
                for number in range(LAUNCHES):
                    # Dagster looks for backfills every 30 s, so launches are spread over that round.
                    time.sleep(10 if way == "the Launchpad" else (-time.time() + number * 30 / LAUNCHES) % 30)
                    seconds.append(until_the_end(ui, launch))
                size = f"30 instant questions; median of {LAUNCHES}"
                yield Row(f"`evaluate` from {way}, to the end", size, Timing(median(seconds)))
