"""A run as the files of the Agent Skills eval format."""

import json
from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from medpartd.assistants.answer import Answer
from medpartd.assistants.content_blocks import as_blocks
from medpartd.assistants.tools import clipped
from medpartd.errors import MedpartdError
from medpartd.files import file_name, write_text
from medpartd.report.skill_benchmark import BASELINE, assertion_counts, read_benchmark
from medpartd.report.skill_benchmark import Variant as Variant
from medpartd.runs.documents import read_model
from medpartd.runs.models import AssertionResult, Judgment
from medpartd.runs.record import Record
from medpartd.runs.scores import not_reached
from medpartd.suites.questions import Question

_WRITTEN = ".medpartd-written.json"


class _Written(BaseModel):
    files: set[str] = set()


class SkillOutput:
    """`<out>/<case>/`, with `without_skill/` for the baseline and `repeat-<n>/` for further attempts."""

    def __init__(self, folder: Path, case_ids: Sequence[str]) -> None:
        self.folder = folder.resolve()
        listing = self.folder / _WRITTEN
        self._written = read_model(listing, _Written).files if listing.exists() else set()
        for case_id in case_ids:
            self._inside(file_name(case_id))

    def clean(self) -> None:
        """Remove all that this tool wrote."""
        self._remove(list(self._written))

    def write_run(
        self, record: Record, questions: Sequence[Question], variant: Variant, *, baseline: bool
    ) -> None:
        cases = {file_name(question.id): question for question in questions}
        # An earlier run may have had more repeats.
        parts = {name: name.split("/") for name in self._written}
        self._remove(
            [
                name
                for name, (case, *below) in parts.items()
                if case in cases and (BASELINE in below) == baseline
            ]
        )
        try:
            for (case, question), attempt in product(cases.items(), range(1, record.run.repeats + 1)):
                folder = Path(case, BASELINE if baseline else "", f"repeat-{attempt}" if attempt > 1 else "")
                answer = record.answer(question.id, attempt) or Answer(question_id=question.id)
                files = _case_files(question, answer, record.judgment(question.id, attempt), variant)
                for name, text in files.items():
                    self._write((folder / name).as_posix(), text)
        finally:
            self._save_listing()

    def write_benchmark(self, skill_name: str) -> dict[str, Any]:
        benchmark = read_benchmark(self.folder, skill_name)
        self._write("benchmark.json", _json(benchmark))
        self._save_listing()
        return benchmark

    def _inside(self, name: str) -> Path:
        path = self.folder / name
        if not path.resolve().is_relative_to(self.folder):
            raise MedpartdError(f"this leads outside {self.folder}", file=path)
        return path

    def _remove(self, names: Sequence[str]) -> None:
        """With the folders that this leaves empty."""
        for name in names:
            self._inside(name).unlink(missing_ok=True)
            self._written.remove(name)
            with suppress(OSError):
                for parent in Path(name).parents[:-1]:
                    (self.folder / parent).rmdir()
        self._save_listing()

    def _write(self, name: str, text: str) -> None:
        write_text(self._inside(name), text)
        self._written.add(name)

    def _save_listing(self) -> None:
        write_text(self.folder / _WRITTEN, _json({"files": sorted(self._written)}))


def _case_files(
    question: Question, answer: Answer, judgment: Judgment | None, variant: Variant
) -> dict[str, str]:
    reason = (judgment.outcome if judgment else not_reached(question.id, answer.attempt)).reason
    texts = [each if isinstance(each, str) else each.text for each in question.assertions]
    unchecked = [AssertionResult(text=text, status="error", evidence=reason) for text in texts]
    results = judgment.assertions if judgment and judgment.assertions else unchecked
    statuses = [each.status for each in results]
    summary = assertion_counts(statuses.count("pass"), statuses.count("fail"), statuses.count("error"))
    graded = [{"passed": each.status == "pass", **each.model_dump()} for each in results]
    timing = {"total_tokens": answer.usage.tokens, "duration_ms": round(answer.seconds * 1000)}
    messages: list[dict[str, Any]] = []
    events: list[dict[str, Any]] = []
    for exchange in answer.exchanges:
        said = [{"role": "user", "content": exchange.prompt}, *map(as_blocks, exchange.messages)]
        messages += map(_without_bulk, said)
        events += [{"type": message["role"], "message": message} for message in said]
        events.append({"type": "result", "is_error": not exchange.finished, "result": exchange.text})
    return {
        "output.md": (answer.exchanges[0].text if answer.answered else reason) + "\n",
        "grading.json": _json(
            {"id": question.id, "variant": variant, "assertion_results": graded, "summary": summary}
        ),
        "timing.json": _json(timing),
        "model_messages.json": _json(messages),
        "events.ndjson": "".join(json.dumps(event) + "\n" for event in events),
    }


def _without_bulk(message: dict[str, Any]) -> dict[str, Any]:
    if not isinstance(message["content"], list):
        return message
    slim = [
        {
            name: clipped(value) if name == "content" else value
            for name, value in block.items()
            if name != "signature"
        }
        for block in message["content"]
        if isinstance(block, dict)
    ]
    return message | {"content": slim}


def _json(document: object) -> str:
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"
