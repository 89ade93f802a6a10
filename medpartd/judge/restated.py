"""Two results, one or both rewritten so that they state the same fact in the same form."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from medpartd.judge.expected import Expected
from medpartd.judge.results import Result, ResultColumn
from medpartd.judge.terms import Terms
from medpartd.judge.verdict import Verdict

if TYPE_CHECKING:
    from medpartd.sql.lineage import Lineage


@dataclass(frozen=True)
class Restated:
    expected: Expected
    answer: Result
    sql: str | None  # of the answer, where it is known
    forms: tuple[str, ...] = ()  # what a reason calls each rewriting
    in_place: bool = True  # each row and column is still where the reader sees it
    allows_extra_rows: bool = True

    def as_form(self, form: str, **changes: Any) -> Restated:
        return replace(self, forms=(*self.forms, form), **changes)

    def narrowed(self, terms: Terms) -> Terms:
        return (
            terms
            if self.allows_extra_rows or terms.extra_rows != "auto"
            else replace(terms, extra_rows="forbid")
        )

    def as_seen(self, verdict: Verdict) -> Verdict:
        """Without positions that the reader's own results do not have."""
        return verdict if self.in_place else replace(verdict, expected_marks=(), actual_marks=(), columns=())

    def answer_lineages(self) -> Sequence[Lineage]:
        """For each column of the answer; none if its SQL cannot be read."""
        from medpartd.judge.roles import lineages_of_result, relation_of  # compare_results needs no sqlglot

        relation = relation_of(self.sql or self.expected.sql, self.expected.dialect)
        return lineages_of_result(relation, [each.name for each in self.answer.columns]) if relation else ()


def with_cells(result: Result, cells: Mapping[int, Sequence[Any]]) -> Result:
    """`cells` replace those of the columns at these positions."""
    columns = (
        ResultColumn(each.name, cells[at]) if at in cells else each for at, each in enumerate(result.columns)
    )
    return Result(tuple(columns), result.rows)
