"""The kinds of assertion as a question file states them, and what checking one takes and gives."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, FiniteFloat, NonNegativeInt, model_validator

from medpartd.judge.values import show
from medpartd.phrases import counted

if TYPE_CHECKING:
    import pyarrow as pa

Tolerance = Annotated[float, Field(ge=0, le=1)]
Words = Annotated[str, Field(pattern=r"\S")]


@dataclass(frozen=True)
class LoggedCall:
    """One use of a tool, from the answer's transcript."""

    name: str
    input: Mapping[str, Any]
    failed: bool = False


@dataclass(frozen=True)
class AnswerUnderTest:
    sql: str | None
    table: pa.Table | None  # None when there is no SQL, or it did not run
    tool_calls: Sequence[LoggedCall] | None  # None when there is no transcript
    query_answer: Callable[[str], pa.Table]  # runs GoogleSQL in which the table `answer` is the result


@dataclass(frozen=True)
class AssertionVerdict:
    passed: bool
    evidence: str


class _Assertion(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    text: str = ""  # for reports; made from the other fields unless it is given
    only_on_full_data: bool = False

    @model_validator(mode="after")
    def _describe(self) -> Self:
        if not self.text.strip():
            self.__dict__["text"] = self._sentence()
        return self

    def _sentence(self) -> str:
        raise NotImplementedError


def _near(value: float, tolerance: float, unit: str = "") -> str:
    return f"{value:,.15g}{unit}" + (f", within {tolerance * 100:g}%" if tolerance else "")


class NotEmpty(_Assertion):
    type: Literal["not_empty"]

    def _sentence(self) -> str:
        return "The result is not empty."


class RowCount(_Assertion):
    type: Literal["row_count"]
    value: NonNegativeInt | None = None
    min: NonNegativeInt | None = None
    max: NonNegativeInt | None = None

    @model_validator(mode="after")
    def _has_one_bound(self) -> Self:
        if (self.value is None) == (self.min is None and self.max is None):
            raise ValueError("row_count needs either `value`, or `min` and/or `max`")
        if self.max is not None and (self.min or 0) > self.max:
            raise ValueError("`min` is above `max`")
        return self

    def _sentence(self) -> str:
        bounds = [("exactly", self.value), ("at least", self.min), ("at most", self.max)]
        told = " and ".join(f"{word} {counted(count, 'row')}" for word, count in bounds if count is not None)
        return f"The result has {told}."


class Sum(_Assertion):
    type: Literal["sum"]
    column: Words | None = None
    value: FiniteFloat
    tolerance: Tolerance = 0.01

    def _sentence(self) -> str:
        return f"The sum of {self.column or 'a column'} is {_near(self.value, self.tolerance)}."


class Scalar(_Assertion):
    type: Literal["scalar"]
    sql: Words
    value: FiniteFloat
    tolerance: Tolerance = 0.01

    def _sentence(self) -> str:
        return f"{' '.join(self.sql.split())} gives {_near(self.value, self.tolerance)}."


class Contains(_Assertion):
    type: Literal["contains"]
    values: Annotated[tuple[str | bool | int | float | None, ...], Field(min_length=1)]
    column: Words | None = None

    def _sentence(self) -> str:
        where = f"Column {self.column}" if self.column else "The result"
        return f"{where} contains {', '.join(map(show, self.values))}."


class Area(_Assertion):
    type: Literal["area"]
    km2: Annotated[FiniteFloat, Field(gt=0)]
    tolerance: Tolerance = 0.01
    column: Words | None = None

    def _sentence(self) -> str:
        return f"The geometries cover {_near(self.km2, self.tolerance, ' km²')}."


class ToolCalled(_Assertion):
    type: Literal["tool_called"]
    tool: Words
    argument: Words | None = None

    def _sentence(self) -> str:
        return f"The tool {self.tool} was called{f' with {self.argument!r}' if self.argument else ''}."


class Validated(_Assertion):
    type: Literal["validated"]

    def _sentence(self) -> str:
        return "The final query was run or dry-run successfully before the answer."


StructuredAssertion = Annotated[
    NotEmpty | RowCount | Sum | Scalar | Contains | Area | ToolCalled | Validated, Field(discriminator="type")
]
