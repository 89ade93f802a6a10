"""The Agent Skills eval format, read as a question set."""

from pathlib import Path

from pydantic import ConfigDict

from medpartd.errors import MedpartdError
from medpartd.suites.data_entries import DeclaresData
from medpartd.suites.question_file import check_ids, parse_questions, read_without_questions
from medpartd.suites.questions import Assertion, Question, QuestionId, QuestionSet
from medpartd.suites.skills import attachment, is_inside
from medpartd.suites.user_file import Entry, OneOrMany, Text, read_text
from medpartd.suites.yaml_file import YamlFile


class _Case(Entry):
    id: QuestionId
    name: str | None = None
    prompt: Text
    expected_output: str | None = None
    files: OneOrMany[Path] = ()
    assertions: OneOrMany[Assertion] = ()
    expectations: OneOrMany[Assertion] = ()  # another name for assertions, used by some skill authors


class _EvalsFile(DeclaresData):
    model_config = ConfigDict(extra="ignore")

    skill_name: Text
    evals: list[_Case]


def read_set(path: Path) -> QuestionSet:
    """A question file or an evals.json."""
    source = YamlFile(path)
    if isinstance(source.value, dict) and source.value.keys() & {"evals", "skill_name"}:
        return _parse_evals(source)
    return parse_questions(source)


def read_data(path: Path) -> QuestionSet:
    """For work that needs no question, so that a half-written one is no obstacle."""
    try:
        return read_set(path)
    except MedpartdError:
        if path.suffix == ".json" or not read_text(path).strip():
            raise
        return read_without_questions(path)


def _parse_evals(source: YamlFile) -> QuestionSet:
    parsed = source.parse(_EvalsFile)
    check_ids(source, "evals", [case.id for case in parsed.evals])
    questions = tuple(_question(case, source, position) for position, case in enumerate(parsed.evals))
    if parsed.databases:
        raise MedpartdError("an evals.json takes one `database`, not `databases`", file=source.path)
    tables, databases = (
        parsed.declared_tables(source.path.parent),
        parsed.declared_databases(source.path.parent),
    )
    return QuestionSet(source.path, questions, tables, skill_name=parsed.skill_name, databases=databases)


def _question(case: _Case, source: YamlFile, position: int) -> Question:
    def refuse(message: str) -> MedpartdError:
        return MedpartdError(
            f"case {case.id}: {message}", file=source.path, line=source.line_of(("evals", position))
        )

    assertions = (*case.assertions, *case.expectations)
    if not assertions and not (case.expected_output or "").strip():
        raise refuse("needs `assertions` or an `expected_output` to be judged by")
    # By convention the file is <skill>/evals/evals.json, and paths start at the skill.
    folder = source.path.resolve().parent
    root = folder.parent if folder.name == "evals" else folder
    attachments = []
    for name in case.files:
        file = next((at / name for at in (root, folder) if (at / name).is_file()), None)
        if file is None or not is_inside(file, root):
            raise refuse(f"`{name}` is not a file inside {root}")
        attachments.append(attachment(name.as_posix(), file))
    return Question(
        id=case.id,
        question="\n\n".join([case.prompt, *attachments]),
        assertions=assertions or (f"The answer matches this description: {case.expected_output}",),
    )
