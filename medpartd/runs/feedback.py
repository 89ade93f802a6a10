"""What readers said of answers. Each remark is one self-contained file, to be copied from a hosted app."""

import re
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field

from medpartd.errors import MedpartdError
from medpartd.files import write_text
from medpartd.project import Project
from medpartd.runs.chats import Asked, Chat
from medpartd.runs.documents import read_model, write_model
from medpartd.suites.questions import Refusal
from medpartd.suites.suite import Suite

Mark = Literal["right", "wrong"]
MAX_COMMENT_CHARACTERS = 2000


class Feedback(BaseModel):
    id: str  # of the question that was asked
    mark: Mark
    comment: str = ""
    person: str
    time: datetime = Field(default_factory=lambda: datetime.now(UTC))
    questions_file: str
    database: str = ""
    earlier_questions: list[str] = Field(default_factory=list)  # what a follow-up follows
    question: str
    text: str = ""
    sql: str | None = None
    declined: Refusal | None = None
    assistant: str = ""

    @classmethod
    def on(
        cls, suite: Suite, chat: Chat, asked: Asked, *, mark: Mark, comment: str, person: str
    ) -> "Feedback":
        return cls(
            **asked.model_dump(include={"id", "question", "text", "declined", "assistant"}),
            sql=asked.shown_sql,
            earlier_questions=[each.question for each in chat.before(asked) if each.answered],
            questions_file=suite.project.portable(suite.questions.file),
            database=chat.database,
            mark=mark,
            comment=comment,
            person=person,
        )

    @property
    def right_refusal(self) -> Refusal | None:
        return self.declined if self.mark == "right" else None


@dataclass(frozen=True)
class Inbox:
    folder: Path

    @classmethod
    def of(cls, project: Project) -> "Inbox":
        return cls(project.home / "feedback")

    def save(self, feedback: Feedback) -> None:
        write_model(self.folder / f"{feedback.id}.json", feedback, durable=True)

    def find(self, feedback_id: str) -> Feedback | None:
        if re.fullmatch(r"[0-9a-f]{8}", feedback_id):
            with suppress(MedpartdError):
                return read_model(self.folder / f"{feedback_id}.json", Feedback)
        return None

    def waiting(self) -> list[Feedback]:
        """Those that nobody has dealt with: the wrong answers first, then the newest."""
        names = {file.name for file in self.folder.glob("*")}
        stored = filter(None, (self.find(name.removesuffix(".json")) for name in names))
        waiting = (each for each in stored if _outcome_file(each) not in names)
        return sorted(waiting, key=lambda each: (each.mark == "wrong", each.time), reverse=True)

    def close(self, feedback: Feedback, outcome: str) -> None:
        write_text(self.folder / _outcome_file(feedback), outcome)

    def reopen(self, feedback: Feedback) -> None:
        (self.folder / _outcome_file(feedback)).unlink(missing_ok=True)

    def outcome(self, feedback: Feedback) -> str | None:
        file = self.folder / _outcome_file(feedback)
        return file.read_text(encoding="utf-8") if file.exists() else None


def _outcome_file(feedback: Feedback) -> str:
    """The file that marks it as dealt with. Its name has the time, so a changed remark waits again."""
    return f"{feedback.id}.{feedback.time:%Y%m%d%H%M%S%f}.closed"
