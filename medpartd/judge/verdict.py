"""What the judge says, and how it declines to say anything."""

from dataclasses import dataclass, field

from medpartd.errors import MedpartdError

RULES_VERSION = "3"  # raise it with any change that can alter a verdict

# (row, column). A column of None is the whole row, and a row of None the whole column.
Mark = tuple[int | None, int | None]
MAX_MARKS = 50


@dataclass(frozen=True)
class Verdict:
    """True when the answer is substantive, so `assert verdict` means what it says."""

    substantive: bool
    exact: bool
    reason: str
    matched: int | None = None  # which alternative the answer matched; 0 is the expected query
    expected_marks: tuple[Mark, ...] = field(default=(), repr=False)  # what differs in the expected result
    actual_marks: tuple[Mark, ...] = field(default=(), repr=False)  # what differs in the answer
    columns: tuple[int | None, ...] = ()  # the nearest answer column for each expected column
    weak: bool = False  # it passed against no rows, or only NULLs and zeros, as many wrong queries would
    needed_tolerance: bool = False
    other_form: bool = False  # it passed as the same fact in another form

    def __bool__(self) -> bool:
        return self.substantive


class NotJudged(MedpartdError):
    """Neither a pass nor a fail could be shown: a search passed its bound, or evidence is missing."""
