"""A project on a library's loans, which nothing was tuned to: a database, questions and every assistant."""

import csv
import json
import random
import sqlite3
from contextlib import closing
from datetime import date, timedelta

from benchmarks.harness import MEDPARTD, time_command

_LOANS = 5000
_JOINED = "loans l JOIN books b ON b.id = l.book_id JOIN members m ON m.id = l.member_id"
# Each has its number in a condition, so no two questions share a query.
_KINDS = {
    "How many loans": "SELECT COUNT(*) AS loans FROM loans l WHERE {}",
    "What is each genre's mean fine on loans": f"SELECT b.genre, AVG(l.fine) FROM {_JOINED} "
    "WHERE {} GROUP BY 1",
    "Which 5 towns paid the most in fines on loans": f"SELECT m.town, SUM(l.fine) FROM {_JOINED} WHERE {{}} "
    "GROUP BY 1 ORDER BY 2 DESC LIMIT 5",
    "What are the running fines by month on loans": "WITH months AS (SELECT SUBSTR(l.day, 1, 7) AS month, "
    "SUM(l.fine) AS fines FROM loans l WHERE {} GROUP BY 1) "
    "SELECT month, SUM(fines) OVER (ORDER BY month) FROM months",
    "Which titles have no late ones among the loans": "SELECT title FROM books WHERE id NOT IN "
    "(SELECT l.book_id FROM loans l WHERE l.days > 28 AND {})",
}
_AGENT = """\
import json, sys
REPLIES = json.load(open("replies.json"))
def answer(question):
    return REPLIES[question]
if __name__ == "__main__":
    print(answer(sys.argv[-1]))
"""
_ASSISTANTS = """
[assistants.model]
model = "claude-haiku-4-5"
[assistants.service]
url = "{service}"
[assistants.function]
python = "agent:answer"
[assistants.program]
command = "{python} -S agent.py"
"""
OPEN_QUESTION = "What are each member's fines?"


def write_project(folder, count, service, python):
    """Gives the SQL with which every assistant answers each question. A fifth of it is wrong."""
    _write_database(folder / "lending.sqlite")
    time_command([MEDPARTD, "init", "--database", "lending.sqlite"], folder)
    questions, replies = [], {}
    for number in range(count):
        words, sql = list(_KINDS.items())[number % len(_KINDS)]
        question, expected = f"{words} after no. {number}?", sql.format(f"l.id > {number}")
        questions.append({"id": f"q{number}", "question": question, "expected_sql": expected})
        replies[question] = sql.format(f"{number} < l.id" + (" AND l.days > 30" if number % 25 < 5 else ""))
    _write_set(folder / "eval/questions.yaml", questions)
    answers = [{"id": each["id"], "sql": replies[each["question"]]} for each in questions]
    _write_lines(folder / "answers.jsonl", answers)
    worse = [each | {"sql": "SELECT 1 FROM books"} if n % 7 == 6 else each for n, each in enumerate(answers)]
    _write_lines(folder / "worse.jsonl", worse)
    with (folder / "sheet.csv").open("w", newline="") as file:
        csv.writer(file).writerows([questions[0], *(each.values() for each in questions)])
    _write_conversations(folder, questions)

    replies[OPEN_QUESTION] = f"SELECT m.name, SUM(l.fine) FROM {_JOINED} WHERE m.id < {count} GROUP BY 1"
    (folder / "replies.json").write_text(json.dumps(replies))
    (folder / "agent.py").write_text(_AGENT)
    with (folder / "medpartd.toml").open("a") as file:
        file.write(_ASSISTANTS.format(service=service, python=python))
    return replies


def write_many_tables(file, count):
    columns = ", ".join(f"field_{number} TEXT" for number in range(20))
    with closing(sqlite3.connect(file)) as link, link:
        for number in range(count):
            link.execute(f"CREATE TABLE t{number} (id INTEGER PRIMARY KEY, up REFERENCES t0, {columns})")


def _write_database(file):
    draw = random.Random(11)
    days = [str(date(2021, 1, 1) + timedelta(each)) for each in range(1000)]
    tables = {
        "books (id INTEGER PRIMARY KEY, title TEXT, genre TEXT)": [
            (each, f"Book {each}", f"Genre {draw.randrange(12)}") for each in range(900)
        ],
        "members (id INTEGER PRIMARY KEY, name TEXT, town TEXT)": [
            (each, f"Member {each}", f"Town {draw.randrange(40)}") for each in range(400)
        ],
        "loans (id INTEGER PRIMARY KEY, book_id INTEGER REFERENCES books, "
        "member_id INTEGER REFERENCES members, day TEXT, days INTEGER, fine REAL)": [
            (each, *map(draw.randrange, (900, 400)), draw.choice(days), draw.randrange(45), draw.random() * 9)
            for each in range(_LOANS)
        ],
    }
    with closing(sqlite3.connect(file)) as link, link:
        for table, rows in tables.items():
            link.execute(f"CREATE TABLE {table}")
            link.executemany(f"INSERT INTO {table.split()[0]} VALUES ({','.join('?' * len(rows[0]))})", rows)


def _write_conversations(folder, questions):
    """Each is to be declined, and then has two turns with figures in their text."""
    talks, answers = [], []
    for number, each in enumerate(questions):
        counting = f"SELECT COUNT(*) FROM loans WHERE id >= {number}"
        turns = [{"question": f"How many loans from no. {number} on?", "expected_sql": counting}, each.copy()]
        talks.append(
            {"id": turns[1].pop("id"), "question": f"Is member {number} happy?", "expect": "decline"}
        )
        talks[-1]["follow_ups"] = turns
        texts = [f"There are {_LOANS - number:,}.", "It is about 4.5 a loan, or 12% more than 1,250."]
        later = [{"sql": turn["expected_sql"], "text": text} for turn, text in zip(turns, texts, strict=True)]
        answers.append({"id": each["id"], "text": "The data cannot tell.", "follow_ups": later})
    _write_set(folder / "eval/talks.yaml", talks)
    _write_lines(folder / "talks.jsonl", answers)


def _write_set(file, questions):
    entries = "".join(f"  - {json.dumps(each)}\n" for each in questions)
    file.write_text(
        f"database: ../lending.sqlite\nglossary: ../glossary.yaml\nrules: system.md\nquestions:\n{entries}"
    )


def _write_lines(file, entries):
    file.write_text("\n".join(map(json.dumps, entries)))
