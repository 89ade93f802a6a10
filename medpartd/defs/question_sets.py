"""The project's question sets, as far as the definitions need them. Nothing here opens a database."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import dagster as dg

from medpartd.errors import MedpartdError
from medpartd.files import write_text
from medpartd.partd import pack
from medpartd.project import DEFAULT_QUESTIONS, Project
from medpartd.report.markup import escape
from medpartd.runs.history import questions_file, set_name
from medpartd.runs.record import Record
from medpartd.suites.evals_json import read_set

# By its text, so that a set whose YAML is broken is still found. Glossaries and examples have neither key.
_HAS_QUESTIONS = re.compile(rb"^questions\s*:|\bexpected_sql\W*:", re.MULTILINE)


@dataclass(frozen=True)
class SetOutline:
    file: Path
    name: str | None  # the default set has none
    ids: list[str]
    reads_partd: bool
    fault: str | None = None

    def key(self, asset: str) -> dg.AssetKey:
        return dg.AssetKey([self.name, asset] if self.name else asset)

    def link(self, question_id: str, asset: str = "judgment") -> str:
        """In Markdown, to the question's partition."""
        page = f"/assets/{self.key(asset).to_user_string()}?view=partitions&partition="
        return f"[{escape(question_id)}]({page}{quote(question_id, safe='')})"

    def named(self, thing: str) -> str:
        """The name of its job, step or group."""
        return f"{thing}_{self.name}" if self.name else thing


def question_files(project: Project) -> list[Path]:
    """The default set, those in the project's top folder or under eval/, and any other that has been run."""
    root, runs = project.root, [project.runs_folder(store) for store in ("real", "synthetic")]
    written = [*root.glob("*.y*ml"), *root.glob("eval/**/*.y*ml")]
    files = [project.file(DEFAULT_QUESTIONS)]
    files += [file for file in sorted(written) if file.is_file() and _HAS_QUESTIONS.search(file.read_bytes())]
    for history in sorted(folder for each in runs for folder in each.glob("*/")):
        with suppress(MedpartdError):
            if latest := max(history.glob("*/run.json"), default=None):
                files.append(questions_file(project, Record(latest.parent)))
    return list({set_name(project, file): file for file in files if file.is_file()}.values())


def outline(project: Project, file: Path) -> SetOutline:
    """A faulty file keeps the partitions that it last had, so that its verdicts stay in view."""
    memory, fault = project.home / "cache" / "outlines" / f"{set_name(project, file)}.json", None
    kept = json.loads(memory.read_bytes()) if memory.exists() else {"ids": ["unread"], "reads_partd": True}
    try:
        questions = read_set(file)
    except MedpartdError as error:
        fault = str(error)
    else:
        read = {"ids": questions.ids, "reads_partd": not questions.databases and pack.serves(questions)}
        if read != kept:
            write_text(memory, json.dumps(read))
        kept = read
    return SetOutline(file.absolute(), _shown_name(project, file), fault=fault, **kept)


def outlines(project: Project) -> list[SetOutline]:
    return [outline(project, file) for file in question_files(project)]


def _shown_name(project: Project, file: Path) -> str | None:
    """A set in a folder of its own is named after it, unless a file beside the folder has that name."""
    path = project.portable(file)
    if path == DEFAULT_QUESTIONS:
        return None
    folder = re.fullmatch(r"(eval/([a-z0-9_]+))/questions\.yaml", path)
    return (
        folder[2] if folder and not (project.root / f"{folder[1]}.yaml").exists() else set_name(project, file)
    )
