"""Writing the question file. Nothing is written unless every question is sound."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from medpartd.errors import MedpartdError
from medpartd.files import write_text
from medpartd.suites.database_scaffold import NO_QUESTIONS_YET
from medpartd.suites.editing import add_questions
from medpartd.suites.importing.fields import in_reading_order, match_fields, question_fields
from medpartd.suites.importing.locations import locate
from medpartd.suites.importing.records import Record, read_records
from medpartd.suites.question_file import MAX_QUESTIONS, parse_questions, read_without_questions
from medpartd.suites.questions import Question
from medpartd.suites.user_file import validated
from medpartd.suites.writing import as_yaml
from medpartd.suites.yaml_file import YamlFile


@dataclass(frozen=True)
class Imported:
    questions: int
    databases: dict[str, str]  # as the question file has them
    fields: dict[str, list[str]]  # for each field of a question, where it came from
    left_out: list[str]
    added: bool  # to a set that was there


def import_questions(
    source: Path,
    out: Path,
    *,
    databases: str | None = None,
    sheet: str | None = None,
    expect: str | None = None,
    empty_ok: bool | None = None,
) -> Imported:
    """`expect` is for the questions without SQL, and `empty_ok` holds by default for Spider and BIRD."""
    if out.suffix not in (".yaml", ".yml"):
        raise MedpartdError("--out must end in .yaml", file=out)
    records = read_records(source, sheet)
    matched = match_fields([record.values for record in records])
    names = list(dict.fromkeys(name for record in records for name in record.values))
    _require_fields(matched, names, source, needs_sql=not expect)
    questions = []
    for number, record in enumerate(records, start=1):
        fields = {"id": f"q{number:0{len(str(len(records)))}}"} | question_fields(record.values, matched)
        if not {"expected_sql", "expect", "assertions"}.intersection(fields):
            fields["expect"] = expect
        questions.append(_checked(fields, record, source))
    if all(re.fullmatch(r"\d+\.0", each["id"]) for each in questions):  # as pandas may write whole numbers
        questions = [each | {"id": each["id"].removesuffix(".0")} for each in questions]
    _require_distinct_ids(questions, records, source)
    named = _database_names(questions, records, source)
    # A published benchmark counts an empty result as right. In a team's own query it is more often a slip.
    empty_ok = "db_id" in names if empty_ok is None else empty_ok
    if added := out.exists():
        located = _databases_of(out, named, locate(named, databases, source, out) if databases else {})
        _add(out, [each | {"empty_ok": True} if empty_ok else each for each in _on(located, questions)])
    else:
        located = locate(named, databases, source, out)
        head = f"# Imported from {source.name!r}.\n{_head(located, empty_ok)}"
        write_text(out, f"{head}\n{_questions_block(_on(located, questions))}")
    used = {name for spellings in matched.values() for name in spellings}
    return Imported(len(questions), located, matched, [name for name in names if name not in used], added)


def _require_fields(
    matched: Mapping[str, object], names: list[str], source: Path, *, needs_sql: bool
) -> None:
    found = ", ".join(f"`{name[:40]}`" for name in names[:20]) or "none"
    if "question" not in matched:
        raise MedpartdError(f"no field is called `question` (found: {found}). Rename one.", file=source)
    if needs_sql and not {"expected_sql", "expect", "assertions"}.intersection(matched):
        raise MedpartdError(
            f"no field is called `sql` (found: {found}). Rename one; or, if the database cannot answer "
            "these questions, pass --expect decline.",
            file=source,
        )


def _checked(fields: dict[str, Any], record: Record, source: Path) -> dict[str, Any]:
    """As the question file will be read."""
    if "question" not in fields:
        raise MedpartdError("the question is blank. Fill it in, or delete it.", file=source, line=record.line)
    if fields.get("expect", "") is None:
        message = "the SQL is blank. Fill it in; or, if the database cannot answer, pass --expect decline."
        raise MedpartdError(message, file=source, line=record.line)
    question = validated(Question, fields, source, lambda location: record.line)
    return in_reading_order(question.model_dump(mode="json", exclude_unset=True))


def _require_distinct_ids(questions: list[dict[str, Any]], records: Sequence[Record], source: Path) -> None:
    first: dict[str, Record] = {}
    for question, record in zip(questions, records, strict=True):
        if (earlier := first.setdefault(question["id"], record)) is not record:
            message = f"duplicate id `{question['id']}`, first used on line {earlier.line}"
            raise MedpartdError(message, file=source, line=record.line)


def _database_names(questions: list[dict[str, Any]], records: Sequence[Record], source: Path) -> list[str]:
    names = [question.get("database", "") for question in questions]
    if "" in names and any(names):
        message = "this question names no database, though others do"
        raise MedpartdError(message, file=source, line=records[names.index("")].line)
    return sorted(set(names))


def _on(located: Mapping[str, str], questions: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A question names its database only where there are several."""
    if len(located) > 1:
        return questions
    return [{name: value for name, value in each.items() if name != "database"} for each in questions]


def _head(located: dict[str, str], empty_ok: bool) -> str:
    if len(located) > 1:
        head = as_yaml({"databases": located})
    elif located:
        head = as_yaml({"database": next(iter(located.values()))})
    else:
        head = "# database: postgresql://user:${DB_PASSWORD}@host/name\n"
    return head + "empty_ok: true  # an expected query may find nothing\n" * empty_ok


def _questions_block(questions: list[dict[str, Any]]) -> str:
    entries = (as_yaml({"questions": [each]}).removeprefix("questions:\n") for each in questions)
    return "questions:\n" + "\n".join(entries)


def _databases_of(out: Path, named: Sequence[str], given: Mapping[str, str]) -> dict[str, str]:
    """Those of the set that is there, which must be the ones that the new questions ask about."""
    own = {name: each.address.written for name, each in read_without_questions(out).databases.items()}
    fits = set(named) <= (set(own) or {""}) or len(own) == len(named) == 1
    if not fits or not set(given.values()) <= set(own.values()):
        raise MedpartdError("this set is on other data than the questions. Choose another --out.", file=out)
    return own


def _add(out: Path, questions: list[dict[str, Any]]) -> None:
    source = YamlFile(out)
    if empty := NO_QUESTIONS_YET.search(source.text):
        source.replace(*empty.span(), _questions_block(questions))
    elif len(parse_questions(source).questions) + len(questions) > MAX_QUESTIONS:
        raise MedpartdError(f"it would pass the limit of {MAX_QUESTIONS:,} questions", file=out)
    else:
        add_questions(out, *map(Question.model_validate, questions))
