"""Recording a person's sign-off in the question file, leaving the rest of it as they wrote it."""

from datetime import UTC, datetime
from pathlib import Path

import yaml

from medpartd.errors import MedpartdError
from medpartd.suites.question_file import parse_questions
from medpartd.suites.questions import Question, QuestionSet
from medpartd.suites.yaml_file import YamlFile


def sign_off(seen: QuestionSet, question: Question, date: str | None = None) -> None:
    """The mark ends in a hash of what the person saw, so any later edit clears it."""
    source = YamlFile(seen.file)
    current = parse_questions(source)
    if question not in current.questions or current.version_of(question) != seen.version_of(question):
        raise MedpartdError(f"{question.id} was edited meanwhile; review it again", file=seen.file)
    entry = ("questions", current.questions.index(question))
    mark = f'"{date or datetime.now(UTC).date()} {current.signature(question)}"'
    mapping, id_end = source.nodes[entry], source.nodes[(*entry, "id")].end_mark
    assert isinstance(mapping, yaml.MappingNode)

    if earlier := source.nodes.get((*entry, "reviewed")):
        start, end = earlier.start_mark.index, earlier.end_mark.index
        text = mark if end > start else f" {mark}"
    elif mapping.flow_style:
        start, end, text = id_end.index, id_end.index, f', "reviewed": {mark}'
    else:
        start = end = id_end.index + len(source.lines[id_end.line]) - id_end.column
        indent = " " * mapping.value[0][0].start_mark.column
        text = f"\n{indent}reviewed: {mark}"
    source.replace(start, end, text)


def migrate_sign_offs(path: Path) -> list[str]:
    """Extend each sign-off of format 1, which covers its question alone, to the set's rules of today."""
    questions = parse_questions(YamlFile(path))
    old = [each for each in questions.questions if each.has_format_1_sign_off]
    for question in old:
        sign_off(questions, question, date=(question.reviewed or "").split()[0])
    return [question.id for question in old]
