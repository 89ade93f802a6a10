"""Questions, their turns and their set, as validated values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, model_validator

from medpartd.databases.protocol import DeclaredTable
from medpartd.errors import MedpartdError
from medpartd.files import digest
from medpartd.judge.assertions import StructuredAssertion
from medpartd.judge.terms import Ordered, Terms
from medpartd.suites.data_entries import DeclaredDatabase
from medpartd.suites.instructions import InstructionFiles
from medpartd.suites.user_file import Entry, OneOrMany, Text, suggestion

ChartKind = Literal["bar", "line", "scatter", "map"]
Refusal = Literal["decline", "clarify"]  # the two ways of giving no answer on purpose

_PROCESS_CHECKS = ("tool_called", "validated")


def _usable_id(text: str) -> str:
    # Commas separate the ids of --only, and Dagster reserves `...` for ranges of partitions.
    if len(text) > 100 or not text.isprintable() or "," in text or "..." in text:
        raise ValueError("an id is one line of at most 100 characters, without `,` or `...`")
    return text


def _separate_tags(tags: tuple[str, ...]) -> tuple[str, ...]:
    # As in --tag, commas separate: `tags: finance, sales` is two.
    words = (" ".join(part.split()) for tag in tags for part in tag.split(","))
    return tuple(dict.fromkeys(filter(None, words)))


def with_hint(question: str, hint: str) -> str:
    """What an assistant is asked."""
    return f"{question}\n\nHint: {hint}" if hint else question


def _as_ordered(value: object) -> object:
    words: dict[str, Ordered] = {"auto": "auto", "true": True, "yes": True, "false": False, "no": False}
    if str(value).lower() not in words:
        raise ValueError("`ordered` is auto, true or false")
    return words[str(value).lower()]


Tolerance = Annotated[float | None, Field(ge=0, lt=1)]
QuestionId = Annotated[Text, AfterValidator(_usable_id)]
Tags = Annotated[OneOrMany[str], AfterValidator(_separate_tags)]
Hint = Annotated[str, BeforeValidator(lambda value: value or ""), AfterValidator(str.strip)]
Assertion = Annotated[
    Annotated[Text, Tag("assertions")] | Annotated[StructuredAssertion, Tag("assertion")],
    Discriminator(lambda value: "assertions" if isinstance(value, str) else "assertion"),
]


class Turn(Entry):
    """One prompt of a conversation, and what counts as the right reply to it."""

    question: Text
    expect: Refusal | None = None
    expected_sql: Text | None = None
    accept_sql: OneOrMany[Text] = ()
    assertions: OneOrMany[Assertion] = ()
    tolerance: Tolerance = None  # with none, the set's applies
    ordered: Annotated[Ordered, BeforeValidator(_as_ordered)] = "auto"
    extra_rows: Literal["auto", "allow", "forbid"] = "auto"
    empty_ok: bool = False

    @model_validator(mode="after")
    def _expects_one_thing(self) -> Self:
        if self.expect and (self.accept_sql or self.needs_result):
            raise ValueError(
                f"`expect: {self.expect}` stands in place of `expected_sql`, `accept_sql` and assertions "
                "on a result; what comes after it belongs in `follow_ups`"
            )
        return self

    @property
    def queries(self) -> tuple[str, ...]:
        return (self.expected_sql, *self.accept_sql) if self.expected_sql else ()

    @property
    def plain_assertions(self) -> tuple[str, ...]:
        return tuple(assertion for assertion in self.assertions if isinstance(assertion, str))

    @property
    def needs_result(self) -> bool:
        structured = (each for each in self.assertions if not isinstance(each, str))
        return bool(self.expected_sql) or any(each.type not in _PROCESS_CHECKS for each in structured)


class FollowUp(Turn):
    sql_rerun: bool | None = None
    chart: ChartKind | None = None

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, value: object) -> object:
        return {"question": value} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _accepts_beside_an_expected_query(self) -> Self:
        if self.accept_sql and not self.expected_sql:
            raise ValueError("a follow-up with `accept_sql` needs `expected_sql` too")
        return self

    @property
    def is_checked(self) -> bool:
        """Otherwise it only leads to the next."""
        return (
            bool(self.expect or self.queries or self.assertions or self.chart) or self.sql_rerun is not None
        )


class Question(Turn):
    id: QuestionId
    level: int = Field(1, ge=0)
    database: str = ""  # one of the set's `databases`
    hint: Hint = ""
    tags: Tags = ()
    follow_ups: OneOrMany[FollowUp] = ()
    reviewed: str | None = None

    @model_validator(mode="after")
    def _can_be_judged(self) -> Self:
        if not self.expected_sql and (self.accept_sql or not (self.assertions or self.expect)):
            raise ValueError(
                f"question {self.id} needs `expected_sql`, or `assertions` or `expect` in its place"
            )
        return self

    @property
    def prompts(self) -> tuple[str, ...]:
        return (with_hint(self.question, self.hint), *(follow_up.question for follow_up in self.follow_ups))

    @property
    def turns(self) -> tuple["Question", ...]:
        """The question and then each follow-up, each as a question that stands alone."""
        turns = [self.model_copy(update={"follow_ups": ()}) if self.follow_ups else self]
        for number, follow_up in enumerate(self.follow_ups, start=2):
            own = {name: getattr(follow_up, name) for name in Turn.model_fields}
            if follow_up.tolerance is None:
                own["tolerance"] = self.tolerance
            turns.append(turns[0].model_copy(update=own | {"id": f"{self.id} turn {number}", "hint": ""}))
        return tuple(turns)

    @property
    def version(self) -> str:
        """Changes with the wording, or with anything that decides what counts as correct."""
        return digest(self.model_dump(exclude={"id", "level", "tags", "reviewed"}, exclude_defaults=True))

    @property
    def has_format_1_sign_off(self) -> bool:
        """Its hash leaves out a tolerance of 1%, which was the default."""
        signed = self.model_copy(update={"tolerance": None}) if self.tolerance == 0.01 else self
        return (self.reviewed or "").endswith(signed.version)


@dataclass(frozen=True)
class QuestionSet:
    file: Path
    questions: tuple[Question, ...]
    tables: tuple[DeclaredTable, ...] = ()
    equivalents: tuple[str, ...] = ()
    files: InstructionFiles = field(default_factory=InstructionFiles)
    public: bool | None = None
    skill_name: str | None = None  # set when it came from an evals.json
    databases: Mapping[str, DeclaredDatabase] = field(default_factory=dict)  # a lone `database` has no name
    tolerance: float = 0  # for the questions that declare none

    @property
    def ids(self) -> list[str]:
        return [question.id for question in self.questions]

    @property
    def turns(self) -> list[Question]:
        return [turn for question in self.questions for turn in question.turns]

    @property
    def all_queries(self) -> list[str]:
        return [*self.equivalents, *(sql for turn in self.turns for sql in turn.queries)]

    @cached_property
    def _shared_rules(self) -> tuple[object, ...]:
        """What the set declares that can change the verdict on any of its questions."""
        tables = [
            (table.name, sorted(table.measures), table.information_schema)
            for table in self.tables
            if table.measures or table.information_schema
        ]
        tables += [
            (f"{name}.{table.name}", sorted(table.measures), False)
            for name, database in self.databases.items()
            for table in database.tables
            if name and table.measures
        ]
        equivalents = self.equivalents + tuple(
            sql for each in self.databases.values() for sql in each.equivalents
        )
        return tuple(filter(None, (equivalents, tables, self.tolerance)))

    def terms_of(self, question: Question, equivalents: Sequence[tuple[object, object]]) -> Terms:
        """`equivalents` are the pairs that the set's queries gave."""
        return Terms(
            question.question,
            self.tolerance if question.tolerance is None else question.tolerance,
            tolerance_covers_counts=question.tolerance is not None,
            extra_rows=question.extra_rows,
            ordered=question.ordered,
            equivalents=equivalents,
        )

    def version_of(self, question: Question) -> str:
        """Changes with the question, and with the set's rules for judging it."""
        return digest(question.version, *self._shared_rules) if self._shared_rules else question.version

    def signature(self, question: Question) -> str:
        """What a sign-off ends in."""
        return digest(self.version_of(question))

    def is_reviewed(self, question: Question) -> bool:
        mark = question.reviewed or ""
        return bool(mark) and (mark.endswith(self.signature(question)) or question.has_format_1_sign_off)

    def select(
        self,
        only: Sequence[str] = (),
        level: int | None = None,
        limit: int | None = None,
        tags: Sequence[str] = (),
    ) -> tuple[Question, ...]:
        """A question needs only one of the tags."""
        wanted = set(only)
        if unknown := sorted(wanted.difference(self.ids)):
            raise MedpartdError(
                f"no question `{unknown[0]}`{suggestion(unknown[0], self.ids)}", file=self.file
            )
        known = sorted({tag for question in self.questions for tag in question.tags})
        if unknown := sorted(set(tags).difference(known)):
            advice = suggestion(unknown[0], known) or f"; the tags are: {', '.join(known[:30]) or 'none'}"
            raise MedpartdError(f"no question has the tag `{unknown[0]}`{advice}", file=self.file)
        chosen = tuple(
            question
            for question in self.questions
            if (not wanted or question.id in wanted) and level in (None, question.level)
        )
        if not chosen:
            raise MedpartdError(f"none of the chosen questions is of level {level}", file=self.file)
        tagged = tuple(each for each in chosen if not tags or set(tags).intersection(each.tags))
        if not tagged:
            raise MedpartdError(f"none of the chosen questions is tagged {' or '.join(tags)}", file=self.file)
        return tagged[:limit]
