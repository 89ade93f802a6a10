"""How long each page of the app takes to open, with 200 runs, conversations and marks stored.

Each time is that of the first request for the page after a start, so no cache of ours helps it.
"""

import json
import os
import subprocess
from contextlib import contextmanager

from benchmarks.harness import MEDPARTD, Row, Timing, copy_run, time_call, time_command
from medpartd.opening import open_suite
from medpartd.project import Project
from medpartd.runs.chats import Asked, Chat, Chats
from medpartd.runs.feedback import Feedback, Inbox
from medpartd.runs.history import history_of
from medpartd.web.protection import LOCAL_PERSON
from medpartd_tests.support.app import Reader

STORED = 200
GOAL_SECONDS = 0.3


def rows(folder):
    for arguments in (["init"], ["demo"], ["eval", "--answers", "eval/answers/mistakes.jsonl"]):
        time_command([MEDPARTD, *arguments], folder)
    suite = open_suite(Project.find(folder))
    copy_run(history_of(suite).find(), STORED)
    history_of(suite).find(str(STORED - 1)).report_file.unlink()
    for number in range(STORED):
        asked = Asked(question=f"Question {number}?", answered=True, sql="SELECT 1")
        Chats.of(suite, LOCAL_PERSON).save(chat := Chat(asked=[asked]))
        feedback = Feedback.on(suite, chat, asked, mark="wrong", comment="No.", person=LOCAL_PERSON)
        Inbox.of(suite.project).save(feedback)
    pages = {
        "Ask": "/",
        "The data": "/data",
        "Review": "/review",
        "one mark": f"/review/feedback/{feedback.id}",
        "one question": "/review/question?question=q01",
        "Runs": "/runs",
        "two runs compared": f"/runs/compare?before=1&after={STORED}",
        "a report": f"/runs/{STORED}",
        "a report not yet written, with 10 failures": f"/runs/{STORED - 1}",
    }
    with served(
        folder, {"ANTHROPIC_API_KEY": "dummy-key", "ANTHROPIC_BASE_URL": "http://127.0.0.1:9"}
    ) as reader:
        for name, path in pages.items():
            taken = time_call(lambda path=path: reader.get(path).raise_for_status(), repeats=1)
            yield Row(f"The app: {name}", f"{STORED} stored runs", taken, "the goal", Timing(GOAL_SECONDS))


@contextmanager
def served(folder, env):
    environment = os.environ | env
    command = [MEDPARTD, "serve", "--port", "0", "--json"]
    with subprocess.Popen(
        command, cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        try:
            reader = Reader(json.loads("".join(server.stdout.readline() for _ in range(3)))["url"])
            reader.get("/static/icon.svg")  # waits until it takes requests
            yield reader
        finally:
            server.terminate()
