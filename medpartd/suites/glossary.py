"""The glossary and the examples: what the prompt teaches about the data."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from medpartd.errors import MedpartdError
from medpartd.suites.user_file import Entry, OneOrMany, Text
from medpartd.suites.yaml_file import YamlFile


class GlossaryLine(BaseModel):
    """One entry as the prompt gives it."""

    names: tuple[str, ...] = ()  # the words by which a question would refer to it
    text: str


Section = tuple[str, list[GlossaryLine]]


def also(aliases: Sequence[str]) -> str:
    return f" ({', '.join(aliases)})" if aliases else ""


def as_literals(values: Sequence[str]) -> str:
    return ", ".join(f"'{value}'" for value in values)


class Evidence(Entry):
    """A one-cell query and the value that backs an entry. The model does not see it."""

    sql: Text
    value: Text
    tolerance: float = Field(0.01, ge=0, lt=1)
    data: Literal["real", "synthetic", "any"] = "any"


class Term(Entry):
    term: Text
    aliases: OneOrMany[Text] = ()
    meaning: Text
    columns: OneOrMany[Text] = ()
    values: dict[str, OneOrMany[Text]] = Field(default_factory=dict)
    evidence: Evidence | None = None

    @property
    def line(self) -> GlossaryLine:
        columns = f" Columns: {', '.join(self.columns)}." if self.columns else ""
        values = "".join(f"\n  {column}: {as_literals(each)}" for column, each in self.values.items())
        text = f"{self.term}{also(self.aliases)}: {self.meaning}{columns}{values}"
        return GlossaryLine(names=(self.term, *self.aliases), text=text)


class TableHint(Entry):
    table: Text
    use_for: Text
    avoid: Text | None = None
    evidence: Evidence | None = None

    @property
    def line(self) -> GlossaryLine:
        return GlossaryLine(
            text=f"{self.table}: {self.use_for}{f' Avoid: {self.avoid}' if self.avoid else ''}"
        )


class Note(Entry):
    """Free text, for what is neither a term nor about one table."""

    note: Text
    evidence: Evidence | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: object) -> object:
        return {"note": value} if isinstance(value, str) else value

    @property
    def line(self) -> GlossaryLine:
        return GlossaryLine(text=self.note.replace("\n", "\n  "))


class Glossary(Entry):
    """A pack may add sections in a subclass."""

    terms: OneOrMany[Term] = ()
    table_hints: OneOrMany[TableHint] = ()
    notes: OneOrMany[Note] = ()

    def sections(self) -> list[Section]:
        return [
            ("Which table to use", [each.line for each in self.table_hints]),
            ("Terms", [each.line for each in self.terms]),
            ("Notes", [each.line for each in self.notes]),
        ]


class ExampleTurn(Entry):
    question: Text
    sql: Text | None = None
    reply: Text | None = None
    note: Text | None = None

    @model_validator(mode="after")
    def _has_an_answer(self) -> Self:
        if not (self.sql or self.reply):
            raise ValueError("an example needs `sql`, or a `reply` in its place")
        return self


class Example(ExampleTurn):
    follow_ups: OneOrMany[ExampleTurn] = ()

    @property
    def turns(self) -> tuple[ExampleTurn, ...]:
        return (self, *self.follow_ups)


class _ExampleFile(Entry):
    examples: OneOrMany[Example] = ()


def read_glossary(path: Path, glossary_type: type[Glossary] = Glossary) -> Glossary:
    source = YamlFile(path)
    glossary = source.parse(glossary_type)
    seen: set[str] = set()
    for position, entry in enumerate(glossary.terms):
        if entry.term.casefold() in seen:
            line = source.line_of(("terms", position, "term"))
            raise MedpartdError(f"duplicate term `{entry.term}`; merge the two entries", file=path, line=line)
        seen.add(entry.term.casefold())
    return glossary


def read_examples(path: Path) -> tuple[Example, ...]:
    return YamlFile(path).parse(_ExampleFile, list_field="examples").examples
