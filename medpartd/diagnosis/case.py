"""One failed attempt, with all that the rules may look at."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from medpartd.assistants.answer import Answer
from medpartd.diagnosis.earlier import EarlierAttempt
from medpartd.diagnosis.results import ResultPair
from medpartd.diagnosis.wording import Wording, akin
from medpartd.phrases import listed
from medpartd.runs.models import Judgment, QuestionInfo
from medpartd.sql.analysis import Analysis
from medpartd.sql.conditions import Condition
from medpartd.sql.lineage import is_period


@dataclass(frozen=True)
class Case:
    question: QuestionInfo
    wording: Wording
    answer: Answer
    judgment: Judgment
    attempts: Sequence[Judgment]  # all that were judged in this run, this one included
    repeats: Sequence[EarlierAttempt]
    other_assistants: Sequence[EarlierAttempt]
    passed_with_another_prompt: bool


def unlike(columns: Iterable[str], others: Collection[str]) -> set[str]:
    """The columns that are not a form of any of `others`."""
    return {each for each in columns if not any(akin(each, other) for other in others)}


def names(items: Iterable[object]) -> str:
    return listed(sorted(set(map(str, items))), 4)


@dataclass(frozen=True)
class QueryPair:
    """The expected query beside the answer's. There are results only where the answer ran."""

    expected: Analysis
    actual: Analysis
    results: ResultPair | None
    wording: Wording

    @cached_property
    def lost_filters(self) -> list[Condition]:
        """The expected conditions on columns that the answer does not filter on."""
        return _unmatched(self.expected, self.actual)

    @cached_property
    def new_filters(self) -> list[Condition]:
        return _unmatched(self.actual, self.expected)

    @cached_property
    def changed_filters(self) -> list[tuple[list[Condition], list[Condition]]]:
        """The expected and the actual conditions on each column that both filter on, but differently."""
        changed = []
        for columns in dict.fromkeys(each.columns for each in self.expected.filters):
            ours, theirs = _on(self.expected, columns), _on(self.actual, columns)
            if ours and theirs and _meaning(ours) != _meaning(theirs):
                changed.append((ours, theirs))
        return changed

    @property
    def same_filters(self) -> bool:
        return not (self.lost_filters or self.new_filters or self.changed_filters)

    @property
    def found_nothing(self) -> bool:
        return self.results is not None and not any(map(any, self.results.actual.cells))

    @cached_property
    def swapped_groups(self) -> tuple[set[str], set[str]] | None:
        ours, theirs = self.expected, self.actual
        wanted = unlike(ours.groups, theirs.groups | theirs.result.columns)
        wanted, given = {each for each in wanted if not is_period(each)}, unlike(theirs.groups, ours.groups)
        return (wanted, given) if wanted and given else None

    @cached_property
    def lost_measures(self) -> set[str]:
        ours = self.expected
        shown = [
            value for at, value in enumerate(ours.outputs) if self._is_measure(at) and not value.aggregates
        ]
        return set(ours.measures.union(*(value.columns for value in shown)) - self.actual.result.columns)

    @cached_property
    def new_measures(self) -> set[str]:
        theirs = self.actual
        offered = theirs.measures if theirs.result.aggregates else theirs.result.columns
        return set(offered - self.expected.result.columns)

    def _is_measure(self, position: int) -> bool:
        return not self.results or position not in self.results.expected.keys

    def sources_of_numbers(self, query: Analysis) -> set[str]:
        """The tables that its measures come from, by the prompt's schema where the SQL does not say."""
        schema, tables = self.wording.taught.columns, set()
        for table, column in query.result.origins:
            if column in query.measures:
                having = [each for each in query.tables if column in schema.get(each, (column,))]
                tables |= {table} if table else set(having)
        return tables

    @cached_property
    def swapped_tables(self) -> tuple[set[str], set[str]] | None:
        """Where the numbers should have come from, and where they did."""
        ours, theirs = self.sources_of_numbers(self.expected), self.sources_of_numbers(self.actual)
        if ours and theirs:
            return None if ours & theirs else (ours, theirs)
        ours, theirs = set(self.expected.tables), set(self.actual.tables)
        lost, new = ours - theirs, theirs - ours
        if lost and new and (self.expected.first_table in lost or self.actual.first_table in new):
            return lost, new
        return None


def _on(query: Analysis, columns: Collection[str]) -> list[Condition]:
    return [
        each
        for each in query.filters
        if not unlike(each.columns, columns) and not unlike(columns, each.columns) and not _is_guard(each)
    ]


def _is_guard(condition: Condition) -> bool:
    """Leaving NULLs out seldom changes a result."""
    return condition.operator == "not is" and condition.values == {"null"}


def _unmatched(query: Analysis, other: Analysis) -> list[Condition]:
    return [each for each in query.filters if not _is_guard(each) and not _on(other, each.columns)]


def _meaning(conditions: Iterable[Condition]) -> set[tuple[str, str]]:
    """The same for IN and OR, for BETWEEN and two bounds, and for `> 99` and `>= 100`."""
    meaning = set()
    for each in conditions:
        values = sorted(
            (value.casefold().removesuffix(".0") for value in each.values), key=lambda v: (len(v), v)
        )
        if each.operator == "between":
            meaning |= set(zip((">=", "<="), values, strict=False))
        elif each.operator in "<>" and len(values) == 1 and values[0].isdecimal() and len(values[0]) < 20:
            meaning.add((f"{each.operator}=", str(int(values[0]) + (1 if each.operator == ">" else -1))))
        else:
            meaning |= {("=" if each.operator == "is" else each.operator, value) for value in values}
    return meaning
