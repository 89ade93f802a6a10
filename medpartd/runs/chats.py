"""People's conversations with an assistant, as stored. Each has a folder, so no two share a file."""

import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import pyarrow as pa
from pydantic import BaseModel, Field

from medpartd.assistants.answer import Answer
from medpartd.assistants.tools import MAX_CHART_ROWS, Chart
from medpartd.assistants.usage import Usage
from medpartd.errors import MedpartdError
from medpartd.files import file_name, replacing
from medpartd.runs.documents import read_model, write_model
from medpartd.runs.history import set_name
from medpartd.suites.questions import Refusal
from medpartd.suites.suite import Suite


class StoredResult(BaseModel):
    """A query's rows are kept, so that showing them again, or as another chart, runs no SQL."""

    sql: str
    file: str
    row_count: int


class Asked(BaseModel):
    """One question of a chat, and what came of it."""

    id: str = Field(default_factory=lambda: uuid.uuid4().hex[:8])  # also of its event and its feedback
    question: str
    time: datetime = Field(default_factory=lambda: datetime.now(UTC))
    assistant: str = ""
    replayed: bool = False
    data: str = ""
    synthetic: bool = False
    answered: bool = False
    problem: str | None = None  # why there is no answer
    text: str = ""
    sql: str | None = None
    ran_sql: bool = False
    declined: Refusal | None = None
    result: StoredResult | None = None
    unsupported: list[str] = Field(default_factory=list)  # figures of the text that no result bears out
    sql_error: str | None = None
    chart: Chart | None = None
    charted: StoredResult | None = None
    usage: Usage = Field(default_factory=Usage)
    seconds: float = 0

    @property
    def shown(self) -> StoredResult | None:
        """A reply that only redraws has no result of its own."""
        return self.result or self.charted

    @property
    def shown_sql(self) -> str | None:
        return self.sql or (self.charted.sql if self.charted else None)


class Chat(BaseModel):
    id: str = Field(default_factory=lambda: f"{datetime.now(UTC):%Y%m%d%H%M%S%f}-{uuid.uuid4().hex[:4]}")
    database: str = ""
    asked: list[Asked] = Field(default_factory=list)

    def find(self, asked_id: str) -> Asked | None:
        return next((each for each in self.asked if each.id == asked_id), None)

    def before(self, asked: Asked) -> list[Asked]:
        return self.asked[: self.asked.index(asked)]

    def reuses_a_result(self, asked: Asked) -> bool:
        earlier = self.before(asked)
        return bool(asked.shown) and any(asked.shown in (each.result, each.charted) for each in earlier)


@dataclass(frozen=True)
class Chats:
    """One person's chats about one question set's data."""

    folder: Path

    @classmethod
    def of(cls, suite: Suite, person: str) -> "Chats":
        asked = suite.project.home / suite.data.store / "asked"
        return cls(asked / set_name(suite.project, suite.questions.file) / file_name(person))

    def newest_first(self) -> Iterator[Chat]:
        names = (each.name for each in self.folder.glob("*"))
        return filter(None, map(self.find, sorted(names, reverse=True)))

    def find(self, chat_id: str) -> Chat | None:
        if re.fullmatch(r"\d{20}-[0-9a-f]{4}", chat_id):
            with suppress(MedpartdError):
                return read_model(self.folder / chat_id / "chat.json", Chat)
        return None

    def save(self, chat: Chat) -> None:
        write_model(self.folder / chat.id / "chat.json", chat, durable=True)

    def delete(self, chat: Chat) -> None:
        shutil.rmtree(self.folder / chat.id)

    def transcript(self, chat: Chat) -> Answer:
        """What the assistant is reminded of: the exchanges that finished."""
        file = self.folder / chat.id / "transcript.json"
        earlier = read_model(file, Answer).exchanges if file.exists() else []
        return Answer(question_id="ask", exchanges=[each for each in earlier if each.finished])

    def save_transcript(self, chat: Chat, answer: Answer) -> None:
        write_model(self.folder / chat.id / "transcript.json", answer)

    def save_result(self, chat: Chat, sql: str, table: pa.Table) -> StoredResult:
        result = StoredResult(sql=sql, file=f"{uuid.uuid4().hex[:8]}.arrow", row_count=table.num_rows)
        options = pa.ipc.IpcWriteOptions(compression="zstd")
        with (
            replacing(self.folder / chat.id / result.file) as scratch,
            pa.ipc.new_stream(str(scratch), table.schema, options=options) as writer,
        ):
            writer.write_table(table, MAX_CHART_ROWS)
        return result

    def table(self, chat: Chat, result: StoredResult, limit: int | None = None) -> pa.Table:
        """With a limit, the rest of a large result is not read."""
        with pa.OSFile(str(self.folder / chat.id / result.file)) as file:
            reader, batches, rows = pa.ipc.open_stream(file), [], 0
            for batch in reader:
                batches.append(batch)
                rows += batch.num_rows
                if limit is not None and rows >= limit:
                    break
            return pa.Table.from_batches(batches, reader.schema).slice(0, limit)
