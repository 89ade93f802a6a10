"""From a question that someone asked to an entry of a question file, for a person to confirm."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from medpartd.errors import MedpartdError
from medpartd.project import Project
from medpartd.runs.feedback import Feedback, Inbox
from medpartd.runs.question_log import events_file, read_events
from medpartd.suites.editing import question_yaml
from medpartd.suites.questions import Refusal


class Draft(NamedTuple):
    fields: dict[str, Any]
    text: str  # as YAML, after comments that say what to check


def draft_question(project: Project, event_id: str | None) -> Draft:
    """By default, of the last question that began a conversation."""
    if feedback := Inbox.of(project).find(event_id or ""):
        return _of_feedback(feedback)
    events = [
        event
        for event in read_events(project)
        if (event["id"] == event_id if event_id else _began_a_conversation(event))
    ]
    if not events:
        raise MedpartdError("no such question is logged; `medpartd ask` logs one", file=events_file(project))
    event = events[-1]
    return _draft(event["id"], event["question"], event.get("database", ""), event["sql"])


def draft_feedback(project: Project) -> list[Draft]:
    """Of each marked reply that nobody has dealt with, if it has SQL or was right to decline."""
    return [_of_feedback(each) for each in Inbox.of(project).waiting() if each.sql or each.right_refusal]


def _began_a_conversation(event: dict[str, Any]) -> bool:
    return bool(event["run"] == "ask" and not event["follow_up"] and event.get("answered", True))


def _of_feedback(feedback: Feedback) -> Draft:
    remarks = [
        f"A reader marked this answer {feedback.mark}{': ' if feedback.comment else '.'}{feedback.comment}"
    ]
    remarks += [f"It followed: {each}" for each in feedback.earlier_questions]
    return _draft(
        feedback.id, feedback.question, feedback.database, feedback.sql, feedback.right_refusal, remarks
    )


def _draft(
    event_id: str,
    question: str,
    database: str,
    sql: str | None,
    expect: Refusal | None = None,
    remarks: Sequence[str] = (),
) -> Draft:
    if not (sql or expect):
        raise MedpartdError(f"The answer to “{question}” held no SQL, so there is nothing to draft.")
    fields: dict[str, Any] = {"id": f"draft-{event_id}", "level": 1, "question": question}
    fields |= {"expect": expect} if expect else {"expected_sql": sql}
    fields |= {"database": database} if database else {}
    doubted = "the refusal" if expect else "the SQL"
    check = f"Model-written and unconfirmed: check {doubted}, then run `medpartd review {fields['id']}`."
    comments = "".join(f"# {_one_line(each)}\n" for each in (check, *remarks))
    return Draft(fields, comments + question_yaml(fields))


def _one_line(text: str) -> str:
    """A line break in a reader's comment would end the YAML comment."""
    return re.sub(" +", " ", "".join(each if each.isprintable() else " " for each in text))
