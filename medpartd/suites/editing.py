"""Changing a question file in place. Its comments and layout stay, and so does an edit made meanwhile."""

import json
import re
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from medpartd.errors import MedpartdError
from medpartd.suites.question_file import defaults_of, parse_questions
from medpartd.suites.questions import Question, QuestionSet
from medpartd.suites.writing import as_yaml
from medpartd.suites.yaml_file import YamlFile


class EditedMeanwhile(MedpartdError):
    pass


def tidy_sql(sql: str) -> str:
    """With the line ends of a file, whatever a browser sent."""
    return re.sub(r"\r\n?", "\n", sql).strip()


def question_yaml(fields: Mapping[str, Any]) -> str:
    """One entry of the list of questions."""
    sql = fields.get("expected_sql")
    return as_yaml([{**fields, "expected_sql": tidy_sql(sql)} if sql else dict(fields)])


def add_questions(file: Path, *added: Question) -> None:
    """Adds all of them, or none."""
    source = YamlFile(file)
    before = parse_questions(source).questions
    if taken := sorted({each.id for each in before} & {each.id for each in added}):
        raise MedpartdError(f"There is a question with the id `{taken[0]}` already.")
    entries = [_fields(each) for each in added]
    first = source.nodes[("questions", 0)].start_mark
    listed = source.nodes[("questions",)]
    assert isinstance(listed, yaml.SequenceNode)
    if listed.flow_style:
        at = listed.value[-1].end_mark.index
        own_line = not source.lines[first.line][: first.column].strip()
        gap = "\n" + " " * first.column if own_line else " "
        text = "".join(f",{gap}{json.dumps(each, ensure_ascii=False)}" for each in entries)
    else:
        # The list's own mark is at its anchor, if it has one, so the dash is looked up.
        dash = next(line for line in source.lines[first.line :: -1] if line.lstrip().startswith("-"))
        indent = len(dash) - len(dash.lstrip())
        at = _end_of_entries(source.text[: listed.end_mark.index], indent)
        last = source.nodes[("questions", len(before) - 1)].start_mark.line
        spaced = len(before) > 1 and not source.lines[last - 1].strip()
        blocks = (textwrap.indent(question_yaml(each), " " * indent).rstrip("\n") for each in entries)
        text = "".join("\n" * (1 + spaced) + block for block in blocks)
    _replace_checked(source, at, at, text, (*before, *map(defaults_of(source), added)))


def _fields(question: Question) -> dict[str, Any]:
    fields = question.model_dump(mode="json", exclude_unset=True)
    return {name: fields[name] for name in ("id", "level", "database") if name in fields} | fields


def correct_sql(seen: QuestionSet, question: Question, sql: str) -> Question:
    source = YamlFile(seen.file)
    before = list(parse_questions(source).questions)
    if question not in before:
        raise EditedMeanwhile(f"{question.id} was edited meanwhile; review it again", file=seen.file)
    position, sql = before.index(question), tidy_sql(sql)
    entry, node = (
        source.nodes[("questions", position)],
        source.nodes.get(("questions", position, "expected_sql")),
    )
    assert isinstance(entry, yaml.MappingNode)
    if not isinstance(node, yaml.ScalarNode):
        raise _only_by_hand(source, entry.start_mark.line + 1)
    start = node.start_mark.index
    end = start + len(source.text[start : node.end_mark.index].rstrip())
    if entry.flow_style:
        text = json.dumps(sql, ensure_ascii=False)
    else:
        indent = " " * (entry.value[0][0].start_mark.column + 2)
        if node.style in ("|", ">"):
            header, _, body = source.text[start:end].partition("\n")
            comment, indent = "".join(re.findall(r"\s+#.*", header)), re.findall(r"(?m)^( *)\S", body)[0]
        else:
            comment = source.text[end:].partition("\n")[0]
            end += len(comment)
        text = f"|{comment}\n{textwrap.indent(sql, indent)}"
    before[position] = question.model_copy(update={"expected_sql": sql})
    _replace_checked(source, start, end, text, tuple(before))
    return before[position]


def entry_text(questions: QuestionSet, question: Question) -> str:
    """The question as its file has it."""
    source = YamlFile(questions.file)
    node = source.nodes[("questions", parse_questions(source).ids.index(question.id))]
    text = " " * node.start_mark.column + source.text[node.start_mark.index : node.end_mark.index]
    return textwrap.dedent(text[: _end_of_entries(text, node.start_mark.column - 1)])


def _end_of_entries(text: str, indent: int) -> int:
    """Before the blank lines and the outer comments at the end, which belong to whatever follows."""
    lines = text.split("\n")
    while re.fullmatch(rf"\s*| {{0,{max(indent, 0)}}}#.*", lines[-1]):
        lines.pop()
    return len("\n".join(lines))


def _replace_checked(source: YamlFile, start: int, end: int, text: str, wanted: tuple[Question, ...]) -> None:
    """Tried in memory first: with anchors and merges, a change in one place can reach others."""
    try:
        edited = YamlFile(source.path, source.text[:start] + text + source.text[end:])
        as_wanted = parse_questions(edited).questions == wanted
    except MedpartdError:
        as_wanted = False
    if not (as_wanted and _besides_questions(edited) == _besides_questions(source)):
        raise _only_by_hand(source, source.text.count("\n", 0, start) + 1)
    if YamlFile(source.path).text != source.text:
        raise EditedMeanwhile("the file was edited just now; try again", file=source.path)
    source.replace(start, end, text)


def _besides_questions(source: YamlFile) -> dict[str, Any]:
    return {name: value for name, value in (source.value or {}).items() if name != "questions"}


def _only_by_hand(source: YamlFile, line: int) -> MedpartdError:
    message = "this cannot be changed here without changing something else; edit the file itself"
    return MedpartdError(message, file=source.path, line=line)
