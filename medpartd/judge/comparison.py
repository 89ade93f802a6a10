"""The verdict on one answer against one expected result, with its reason."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from medpartd.judge.expected import Expected
from medpartd.judge.extra_rows import RowRules, auto_rules
from medpartd.judge.groups import RowGroups
from medpartd.judge.labels import crossed_pairs
from medpartd.judge.matching import Leniency, Match, Matcher
from medpartd.judge.nearest import nearest_rows, unpaired_rows
from medpartd.judge.order_words import AskedOrder, asked_order, asks_for_tie_breaks
from medpartd.judge.pairs import ColumnChoice
from medpartd.judge.reasons import describe_row, explain, name_of
from medpartd.judge.results import ABSENT, FEW_ROWS, Result, ResultColumn
from medpartd.judge.terms import Terms
from medpartd.judge.values import Synonyms, show
from medpartd.judge.verdict import MAX_MARKS, Mark, NotJudged, Verdict
from medpartd.phrases import counted


class Comparison:
    def __init__(
        self, expected: Expected, actual: Result, terms: Terms, synonyms: Synonyms, forms: Sequence[str] = ()
    ) -> None:
        """`forms` names the ways in which the two results were restated."""
        self._expected, self._actual, self._terms = expected, actual, terms
        self._matcher = Matcher(expected, actual, terms, synonyms)
        self._forms = forms
        self._rows, self._width = expected.result.rows, len(expected.result.columns)
        self._extra = actual.rows - self._rows
        no_more = terms.extra_rows == "forbid" or not self._rows
        self._forbidden = self._extra > 0 and terms.extra_rows != "allow" and no_more
        self._lenient = RowRules(actual.rows)
        is_auto = terms.extra_rows == "auto" and self._extra > 0
        self._rules = auto_rules(expected, actual) if is_auto else self._lenient
        self._has_room = self._extra >= 0 and len(actual.columns) >= self._width
        self.same_shape = self._extra == 0 and len(actual.columns) == self._width

    def verdict(self, number: int) -> Verdict | None:
        """None if the answer lacks the expected rows. `number` is 0, or that of an accepted alternative."""
        if self._forbidden or not self._has_room:
            return None
        if self._rows == 0 or self._width == 0 or self._is_identical():
            return self._passed(number, {at: at for at in range(self._width)})
        verdict = undecided = None
        for leniency in self._matcher.leniencies():
            try:
                match, undecided = self._matcher.find(leniency, self._rules), None
            except NotJudged as error:
                match, undecided = None, error
            if match and (verdict := self._verdict_on(match, number)):
                return verdict
        if undecided:
            raise undecided
        if verdict is None and self._matcher.could_be_in_unread_tie(
            self._matcher.pairs(leniency, self._rules)
        ):
            tie = self._matcher.ties[-1]
            raise NotJudged(
                f"Not judged: more than {tie.stop - tie.start - 1:,} rows tie at the "
                "expected query's LIMIT, and the answer may hold some that were not read."
            )
        return verdict

    def _is_identical(self) -> bool:
        """Cell for cell, as most right answers are. It spares a small result the search."""
        expected, actual = self._expected.result, self._actual
        return (
            self.same_shape
            and self._rows <= FEW_ROWS
            and all(map(ResultColumn.same_as, expected.columns, actual.columns))
            and all(ours != theirs for ours, theirs in crossed_pairs(expected, actual))
        )

    def _verdict_on(self, match: Match, number: int) -> Verdict:
        """The answer has the expected rows. It can still fail by its labels or its order."""
        matcher = self._matcher
        ours, theirs = self._expected.result.columns, self._actual.columns
        renamed = any(ours[at].name != theirs[other].name for at, other in match.choice.items())
        crossed = crossed_pairs(self._expected.result, self._actual) if renamed else frozenset()
        if wrong := crossed.intersection(match.choice.items()):
            if not (uncrossed := matcher.find(match.leniency, self._rules, crossed)):
                return self._failed_by_labels(match.choice, sorted(wrong))
            match = uncrossed
        tie_breaks = bool(self._expected.order) and asks_for_tie_breaks(self._terms)
        notes = []
        if not matcher.is_in_order(match, tie_breaks=tie_breaks):
            asked = asked_order(self._terms)
            if asked is not AskedOrder.NONE and not matcher.is_in_order(match, asked, tie_breaks=tie_breaks):
                return self._failed_by_order(match)
            notes.append("Its rows are in another order.")
        if tolerated := match.leniency is Leniency.TOLERANCE:
            gap, row, at = matcher.widest_gap(match)
            column = match.pairs.expected[at].column
            notes.append(
                f"It needs the tolerance of {self._terms.tolerance * 100:g}%: the widest gap is "
                f"{gap * 100:.2g}%, from {show(column.cell(row))} in column {name_of(column, at)}."
            )
        verdict = self._passed(number, match.choice, matcher.forms_used(match), notes)
        return replace(verdict, needed_tolerance=True) if tolerated else verdict

    def _passed(
        self, number: int, choice: ColumnChoice, forms: Sequence[str] = (), notes: Sequence[str] = ()
    ) -> Verdict:
        spare = len(self._actual.columns) - self._width
        extras = [
            counted(count, f"extra {noun}")
            for count, noun in [(self._extra, "row"), (spare, "column")]
            if count
        ]
        reason = f"Matches accepted alternative {number}" if number else "Matches the expected result"
        if forms := list(dict.fromkeys([*self._forms, *forms])):
            reason += f" in another form ({'; '.join(forms)})"
        reason += f", with {' and '.join(extras)}." if extras else "."
        exact = self.same_shape and not forms and not notes
        if weak := self._expected.weak:
            holds = "only zeros or NULLs" if self._rows else "no rows"
            notes = [*notes, f"The pass is weak: a wrong query can also give {holds}."]
        return Verdict(
            True,
            exact,
            " ".join([reason, *notes]),
            matched=number,
            columns=self._in_order(choice),
            weak=weak,
            other_form=bool(forms),
        )

    def _in_order(self, choice: ColumnChoice) -> tuple[int, ...]:
        return tuple(choice[at] for at in range(self._width))

    def _failed_by_labels(self, choice: ColumnChoice, wrong: Sequence[tuple[int, int]]) -> Verdict:
        column, candidate = wrong[0]
        own, theirs = self._expected.result.columns[column], self._actual.columns[candidate]
        return Verdict(
            False,
            False,
            f"The answer's labels are crossed: its column {show(theirs.name)} "
            f"holds the values of {show(own.name)}.",
            expected_marks=tuple((None, at) for at, _ in wrong),
            actual_marks=tuple((None, at) for _, at in wrong),
            columns=self._in_order(choice),
        )

    def _failed_by_order(self, match: Match) -> Verdict:
        columns, rows = self._in_order(match.choice), np.arange(self._rows)
        skipped = self._expected.skipped
        agreeing = [match.pairs.agreement(*pair, rows + skipped, rows) for pair in match.choice.items()]
        first = int(np.all(agreeing, axis=0).argmin())

        def next_rows(shown: Sequence[ResultColumn]) -> str:
            return ", ".join(describe_row(shown, row) for row in range(first, min(first + 3, self._rows)))

        reason = (
            f"The answer has the expected rows, but not in the order that was asked for. "
            f"From row {first + 1} it has {next_rows([self._actual.columns[at] for at in columns])}, "
            f"where {next_rows(self._expected.result.columns)} are expected."
        )
        return Verdict(
            False,
            False,
            reason,
            expected_marks=tuple((first, at) for at in range(self._width))[:MAX_MARKS],
            actual_marks=tuple((first, at) for at in columns)[:MAX_MARKS],
            columns=columns,
        )

    def failed(self) -> Verdict:
        """Why the answer lacks the expected rows, or has too many others."""
        expected, actual = self._expected.result, self._actual
        unmatched = (None,) * self._width
        if self._rows == 0 and self._forbidden:
            example = describe_row(actual.columns, 0)
            reason = f"No rows are expected, but the answer has {actual.rows:,}, such as {example}."
            return Verdict(
                False, False, reason, actual_marks=_whole_rows(range(actual.rows)), columns=unmatched
            )
        if self._rows == 0:
            reason = (
                f"The answer has {counted(len(actual.columns), 'column')}, not the {self._width} expected."
            )
            return Verdict(False, False, reason, columns=unmatched)
        if actual.rows == 0 or self._width == 0:
            reason = f"The answer has {actual.rows or 'no'} rows. Expected {counted(self._rows, 'row')}"
            reason += f", such as {describe_row(expected.columns, 0)}."
            return Verdict(
                False, False, reason, expected_marks=_whole_rows(range(self._rows)), columns=unmatched
            )
        leniency = max(self._matcher.leniencies())
        if self._has_room and (self._forbidden or self._rules != self._lenient):
            with suppress(NotJudged):
                if match := self._matcher.find(leniency, self._lenient):
                    return self._failed_by_extra_rows(match)
        return self._explained(leniency, self._rules if self._expected.ranked else self._lenient)

    def _explained(self, leniency: Leniency, rules: RowRules) -> Verdict:
        verdict = explain(self._matcher.pairs(leniency, rules), self._matcher.ties)
        # A tie at an OFFSET puts rows before the result's own, and one at the LIMIT puts rows after them.
        shift = self._expected.skipped
        marks = [(row if row is None else row - shift, column) for row, column in verdict.expected_marks]
        return replace(
            verdict, expected_marks=tuple(mark for mark in marks if 0 <= (mark[0] or 0) < self._rows)
        )

    def _failed_by_extra_rows(self, match: Match) -> Verdict:
        """The answer has every expected row, among others that spoil it."""
        verb = "is" if self._rows == 1 else "are"
        counts = f"The answer has {self._actual.rows:,} rows where {self._rows:,} {verb} expected."
        if not self._forbidden and self._rules.max_strangers is None:
            verdict = self._explained(match.leniency, self._rules)
            return replace(verdict, reason=f"{counts} {self._rules.why}. {verdict.reason}")
        groups = RowGroups.whole(len(match.pairs.expected[0].column), self._actual.rows)
        for column in self._expected.keys or range(self._width):
            groups = match.pairs.split(groups, column, match.choice[column])
        strangers = np.flatnonzero(groups.actual == ABSENT)[:MAX_MARKS].tolist()
        columns = self._in_order(match.choice)
        if strangers:
            example = describe_row([self._actual.columns[at] for at in columns], strangers[0])
            counts += f" It has {counted(groups.strangers, 'row')} not asked for, such as {example}."
        why, surplus = self._rules.why, strangers
        if self._forbidden:  # a second row for an expected key is surplus too
            pairing = nearest_rows(match.pairs, match.choice, self._matcher.ties)
            why = "Extra rows are forbidden"
            surplus = np.flatnonzero(unpaired_rows(pairing, self._actual.rows))[:MAX_MARKS].tolist()
        return Verdict(False, False, f"{counts} {why}.", actual_marks=_whole_rows(surplus), columns=columns)


def _whole_rows(rows: Sequence[int]) -> tuple[Mark, ...]:
    return tuple((row, None) for row in rows[:MAX_MARKS])
