"""What an assistant is taught, and the system prompt made of it. It never holds a question set's SQL."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from jinja2 import Environment, StrictUndefined, Template

from medpartd.databases.protocol import Table
from medpartd.files import digest
from medpartd.settings import AssistantSettings
from medpartd.sql.names import dialect_title
from medpartd.suites.glossary import Example, Glossary, read_examples, read_glossary
from medpartd.suites.skills import read_skill
from medpartd.suites.table_text import tables_in_prompt
from medpartd.suites.user_file import read_text

_HERE = Path(__file__).parent


@dataclass(frozen=True)
class InstructionFiles:
    rules: Path | None = None
    glossary: Path | None = None
    examples: Path | None = None
    skill: Path | None = None

    @classmethod
    def of(cls, assistant: AssistantSettings, folder: Path) -> "InstructionFiles":
        given = cls(assistant.rules, assistant.glossary, assistant.examples).named
        return cls(**{part: folder / file.expanduser() for part, file in given.items()})

    def over(self, defaults: "InstructionFiles") -> "InstructionFiles":
        return replace(defaults, **self.named)

    @property
    def named(self) -> dict[str, Path]:
        return {part: file for part, file in vars(self).items() if file}


@dataclass(frozen=True)
class Instructions:
    rules: str
    glossary: Glossary = field(default_factory=Glossary)
    examples: tuple[Example, ...] = ()
    skill: str = ""

    @classmethod
    def read(
        cls, files: InstructionFiles, dialect: str, glossary_type: type[Glossary] = Glossary
    ) -> "Instructions":
        return cls(
            (read_text(files.rules) if files.rules else general_rules(dialect)).strip(),
            read_glossary(files.glossary, glossary_type) if files.glossary else glossary_type(),
            read_examples(files.examples) if files.examples else (),
            read_skill(files.skill) if files.skill else "",
        )

    def hashes(self) -> dict[str, str]:
        entries = self.glossary.model_dump(exclude_defaults=True)
        taught = {kind: [{**entry, "evidence": None} for entry in each] for kind, each in entries.items()}
        return {
            "glossary": digest(taught),
            "rules": digest(self.rules),
            "examples": digest([example.model_dump(exclude_defaults=True) for example in self.examples]),
        } | ({"skill": digest(self.skill)} if self.skill else {})

    def prompt(self, tables: Sequence[Table], dialect: str = "bigquery") -> str:
        rules, title = self.rules, dialect_title(dialect)
        if dialect != "bigquery" and title.lower() not in rules.lower():
            rules += f"\n\nThe database speaks {title}."
        parts = vars(self) | {"rules": rules, "tables": tables_in_prompt(tables, dialect)}
        return _template().render(parts).strip()


def general_rules(dialect: str) -> str:
    return read_text(_HERE / "general_rules.md").replace("{dialect}", dialect_title(dialect))


@cache
def _template() -> Template:
    environment = Environment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    return environment.from_string(read_text(_HERE / "prompt.md.j2"))
