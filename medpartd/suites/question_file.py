"""From a YAML file to its question set."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

from medpartd.errors import MedpartdError
from medpartd.suites.data_entries import DeclaresData, Teaches
from medpartd.suites.questions import Question, QuestionSet, Tolerance
from medpartd.suites.user_file import OneOrMany, Text, read_text, suggestion
from medpartd.suites.yaml_file import YamlFile

MAX_QUESTIONS = 5_000
_QUESTIONS_BLOCK = re.compile(r"^questions:.*(\n(?!\w+:).*)*", re.M)  # up to the next top-level field


class _QuestionFile(DeclaresData, Teaches):
    questions: list[Question]
    equivalents: OneOrMany[Text] = ()
    tolerance: Tolerance = None
    public: bool | None = None
    empty_ok: bool = False  # for each question that does not say

    def with_defaults(self, question: Question) -> Question:
        inherits = self.empty_ok and question.queries and "empty_ok" not in question.model_fields_set
        return question.model_copy(update={"empty_ok": True}) if inherits else question


def check_ids(source: YamlFile, listed_in: str, ids: Sequence[str]) -> None:
    if not ids:
        raise MedpartdError("the file holds no questions", file=source.path)
    if len(ids) > MAX_QUESTIONS:
        raise MedpartdError(f"{len(ids):,} questions; the limit is {MAX_QUESTIONS:,}", file=source.path)
    first_seen: dict[str, int] = {}
    for position, question_id in enumerate(ids):
        if (first := first_seen.setdefault(question_id, position)) != position:
            message = (
                f"duplicate id `{question_id}`, first used on line {source.line_of((listed_in, first, 'id'))}"
            )
            raise MedpartdError(message, file=source.path, line=source.line_of((listed_in, position, "id")))


def parse_questions(source: YamlFile) -> QuestionSet:
    parsed = source.parse(_QuestionFile, list_field="questions")
    check_ids(source, "questions", [question.id for question in parsed.questions])
    _check_database_names(source, parsed.questions, list(parsed.databases))
    return _question_set(source.path, parsed)


def defaults_of(source: YamlFile) -> Callable[[Question], Question]:
    """Gives a question as it would be read from this file."""
    return source.parse(_QuestionFile, list_field="questions").with_defaults


def read_without_questions(path: Path) -> QuestionSet:
    """The set's data and what it teaches, whatever state its questions are in."""
    text = read_text(path)
    if re.match(r"(\s*(#.*|---)\n)*\s*- ", text):  # a bare list of questions
        text = "questions:"
    rest, found = _QUESTIONS_BLOCK.subn(lambda block: "questions: []" + "\n" * block[0].count("\n"), text)
    return _question_set(
        path, YamlFile(path, rest if found else f"{rest}\nquestions: []").parse(_QuestionFile)
    )


def _question_set(path: Path, parsed: _QuestionFile) -> QuestionSet:
    folder = path.parent
    return QuestionSet(
        path,
        tuple(map(parsed.with_defaults, parsed.questions)),
        parsed.declared_tables(folder),
        parsed.equivalents,
        parsed.files(folder),
        parsed.public,
        tolerance=parsed.tolerance or 0,
        databases=parsed.declared_databases(folder),
    )


def _check_database_names(source: YamlFile, questions: Sequence[Question], names: Sequence[str]) -> None:
    for position, question in enumerate(questions):
        if question.database in names or (not question.database and len(names) < 2):
            continue
        if not names:
            message = "a question's `database` names one of the set's `databases`, and there are none"
        else:
            advice = suggestion(question.database, names) or f": {', '.join(names[:30])}"
            message = f"question {question.id} needs a `database` that is one of the set's{advice}"
        raise MedpartdError(
            message, file=source.path, line=source.line_of(("questions", position, "database"))
        )


def read_questions(path: Path) -> QuestionSet:
    return parse_questions(YamlFile(path))
