"""Spider's answers on SQLite and defog's on PostgreSQL, end to end. It needs both in ../shared."""

import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from benchmarks.harness import MEDPARTD, Row, Timing, time_command
from benchmarks.slow_link import slow_link
from medpartd_tests.support.public_sets import defog_import, lines, load_defog, spider_import, write_answers
from medpartd_tests.support.servers import Postgres

SHARED = Path(__file__).parents[2] / "shared"
PEER = "a bare loop that compares sets"
_ROUND_TRIP_SECONDS = 0.01
_SPIDER_LOOP = """
import json, sqlite3, sys
links, passed = {}, 0
for pair in map(json.loads, open(f"{sys.argv[1]}/pairs.jsonl")):
    if (name := pair["db_id"]) not in links:
        links[name] = sqlite3.connect(f"file:{sys.argv[1]}/database/{name}.sqlite?mode=ro", uri=True)
        links[name].text_factory = bytes
    try:
        gold, answer = (set(links[name].execute(pair[each])) for each in ("gold_sql", "predicted_sql"))
        passed += gold == answer
    except sqlite3.Error:
        pass
"""
_DEFOG_LOOP = """
import json, os, psycopg, sys
links, passed = {}, 0
for each in map(json.loads, open(f"{sys.argv[1]}/questions.jsonl")):
    if (name := each["db"]) not in links:
        links[name] = psycopg.connect(f"{os.environ['DATABASE_SERVER']}/{name}", autocommit=True)
    results = [set(map(repr, links[name].execute(sql))) for sql in (each["sql"][-1], *each["sql"])]
    passed += results[0] in results[1:]
"""


def rows(folder: Path) -> Iterator[Row]:
    if not (SHARED / "spider").is_dir() or not (SHARED / "defog").is_dir():
        print(f"Skipped: {SHARED} lacks spider or defog.", file=sys.stderr)
        return
    spider, defog = SHARED / "spider", SHARED / "defog"
    answers = {str(each["id"]): each["predicted_sql"] for each in lines(spider / "pairs.jsonl")}
    yield from _rows(
        "Spider on SQLite", folder / "spider", spider_import(spider), answers, (_SPIDER_LOOP, spider), {}
    )
    with Postgres() as server, slow_link(server.port, _ROUND_TRIP_SECONDS) as distant_port:
        variables = load_defog(server, defog)
        answers = {each["id"]: each["sql"][-1] for each in lines(defog / "questions.jsonl")}
        distant = {
            name: url.replace(f":{server.port}", f":{distant_port}") for name, url in variables.items()
        }
        for name, way in {"defog on PostgreSQL": variables, "defog, 10 ms away": distant}.items():
            yield from _rows(name, folder / name, defog_import(defog), answers, (_DEFOG_LOOP, defog), way)


def _rows(
    name: str,
    folder: Path,
    importing: list[object],
    answers: Mapping[str, str],
    loop: tuple[str, Path],
    variables: Mapping[str, str],
) -> Iterator[Row]:
    def best(*command: object) -> Timing:
        timings = (time_command(command, folder, variables, statuses=(0, 1)) for _ in range(3))
        return min(timings, key=lambda timing: timing.seconds)

    folder.mkdir()
    time_command([MEDPARTD, *importing], folder, variables)
    write_answers(folder / "answers.jsonl", answers)
    evaluate = (MEDPARTD, "eval", "--questions", "questions.yaml", "--answers", "answers.jsonl")
    ours, peer = best(*evaluate), best(sys.executable, "-c", *loop)
    start = best(*evaluate, "--only", next(iter(answers)))
    each, later = ((ours.seconds - peer.seconds - less) / len(answers) * 1000 for less in (0, start.seconds))
    work = f"{name}: {each:.1f} ms a question over the loop, or {later:.1f} without a one-question run's time"
    yield Row(work, f"{len(answers)} answers", ours, PEER, peer)
