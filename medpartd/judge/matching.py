"""The search for one expected result in one answer, at each level of leniency."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from medpartd.judge.expected import Expected
from medpartd.judge.extra_rows import RowRules
from medpartd.judge.forms import other_scale, other_spellings, scale_form
from medpartd.judge.keys import EXACT_FLOATS, KeyColumn
from medpartd.judge.margins import Leeway, Margin
from medpartd.judge.measures import MeasureColumn
from medpartd.judge.order import by_place
from medpartd.judge.order_words import AskedOrder
from medpartd.judge.pairs import ColumnChoice, ColumnPairs
from medpartd.judge.results import ABSENT, Floats, Indices, Result, ResultColumn
from medpartd.judge.search import ColumnSearch
from medpartd.judge.terms import Terms
from medpartd.judge.values import FLOAT_NOISE, Synonyms
from medpartd.judge.verdict import NotJudged


class Leniency(IntEnum):
    """Each level allows all that those before it do."""

    NONE = 0
    FORMS = 1
    TOLERANCE = 2


@dataclass(frozen=True)
class Match:
    leniency: Leniency
    rules: RowRules
    pairs: ColumnPairs
    choice: ColumnChoice
    search: ColumnSearch


class Matcher:
    """For an expected result that has rows and columns, and an answer that has some too."""

    def __init__(self, expected: Expected, actual: Result, terms: Terms, synonyms: Synonyms) -> None:
        self._expected, self._actual, self._terms, self._synonyms = expected, actual, terms, synonyms
        self._columns = (expected.contenders or expected).result.columns
        self.ties = expected.contenders.ties if expected.contenders else ()
        self._keys: dict[tuple[int, bool], KeyColumn] = {}
        self._known_pairs: dict[object, ColumnPairs] = {}

    def leniencies(self) -> Iterator[Leniency]:
        """Those that can make a difference, the strictest first."""
        yield Leniency.NONE
        if self._spellings or self._scales:
            yield Leniency.FORMS
        if any(self._tolerance(at) for at in range(len(self._columns)) if at not in self._expected.keys):
            yield Leniency.TOLERANCE

    @cached_property
    def _spellings(self) -> dict[int, tuple[Synonyms, str]]:
        found = {
            at: other_spellings(self._expected, at, self._columns[at], self._actual)
            for at in self._expected.keys
        }
        return {at: spellings for at, spellings in found.items() if spellings[0]}

    @cached_property
    def _scales(self) -> dict[int, float]:
        measures = (at for at in range(len(self._columns)) if at not in self._expected.keys)
        return {
            at: scale for at in measures if (scale := other_scale(self._expected, at, self._columns[at])) != 1
        }

    def _tolerance(self, at: int) -> float:
        covered = self._terms.tolerance_covers_counts or "count" not in self._expected.forms_at(at)
        return self._terms.tolerance if covered else 0

    def pairs(
        self, leniency: Leniency, rules: RowRules, crossed: Collection[tuple[int, int]] = ()
    ) -> ColumnPairs:
        if (known := (leniency, rules, bool(crossed))) not in self._known_pairs:
            columns = [
                self._judged_as(at, column, leniency, rules) for at, column in enumerate(self._columns)
            ]
            barred = {*crossed, *((at, other) for at in range(len(columns)) for other in rules.barred)}
            self._known_pairs[known] = ColumnPairs(columns, self._actual.between(0, rules.rows), barred)
        return self._known_pairs[known]

    def _judged_as(
        self, at: int, column: ResultColumn, leniency: Leniency, rules: RowRules
    ) -> KeyColumn | MeasureColumn:
        forms = leniency >= Leniency.FORMS
        if at in self._expected.summed_keys:
            return MeasureColumn(column, Margin(FLOAT_NOISE), identifies=True)
        if at in self._expected.keys:
            return self._key(at, respelled=forms and at in self._spellings)
        tolerance = self._tolerance(at) if leniency is Leniency.TOLERANCE and not rules.precise else 0
        if not tolerance and column.is_integer and column.largest >= EXACT_FLOATS:
            return KeyColumn(column, {}, identifies=False)
        scale = self._scales.get(at, 1) if forms else 1
        leeway = Leeway(tolerance, not rules.precise, self._expected.rounded_to(at), scale)
        return MeasureColumn.with_leeway(column, leeway)

    def _key(self, at: int, *, respelled: bool) -> KeyColumn:
        if (at, respelled) not in self._keys:
            synonyms = {**self._synonyms, **self._spellings[at][0]} if respelled else self._synonyms
            self._keys[at, respelled] = KeyColumn(self._columns[at], synonyms)
        return self._keys[at, respelled]

    def find(
        self, leniency: Leniency, rules: RowRules, crossed: Collection[tuple[int, int]] = ()
    ) -> Match | None:
        """`crossed` holds pairs of columns that may not be chosen. Raises NotJudged."""
        pairs = self.pairs(leniency, rules, crossed)
        search = ColumnSearch(pairs, self.ties, rules.max_strangers)
        try:
            choice = search.run()
        except RecursionError as error:
            raise NotJudged(f"Not judged: {len(self._columns):,} columns are too many to search.") from error
        return None if choice is None else Match(leniency, rules, pairs, choice, search)

    def could_be_in_unread_tie(self, pairs: ColumnPairs) -> bool:
        contenders = self._expected.contenders
        if not contenders or contenders.complete:
            return False
        shared = ColumnPairs([pairs.expected[at] for at in set(contenders.sorted_by)], pairs.actual)
        if shared.expected and ColumnSearch(shared, self.ties, None).run() is None:
            return False
        ties = [*self.ties[:-1], replace(self.ties[-1], places=0)]
        return ColumnSearch(pairs, ties, None).run() is not None

    def is_in_order(self, match: Match, asked: AskedOrder = AskedOrder.NONE, *, tie_breaks: bool) -> bool:
        """In the expected order or, where one was asked for, in another that answers the request."""
        order, rows, pairs = self._expected.order, self._expected.result.rows, match.pairs
        if order is None or rows < 2:
            return True
        skipped = self._expected.skipped
        shown, places = slice(skipped, skipped + rows), np.arange(rows)
        if pairs.actual.rows > rows:
            pairing = match.search.pairing()
            places = np.sort(pairing[pairing != ABSENT])
        if all(pairs.agreement(*pair, shown, places).all() for pair in match.choice.items()):
            return True
        ranks = order.ranks([slice(tie.start, tie.stop) for tie in self.ties], tie_breaks=tie_breaks)
        arrangements: list[Indices] = [np.arange(rows)]
        if asked is not AskedOrder.NONE:
            either_way = asked is AskedOrder.EITHER_WAY
            if (len(order.keys) if tie_breaks else order.deciding) == 1 and any(
                order.is_followed_by(numbers[places], either_way=either_way)
                for numbers in _measures_for(order.keys[0], match)
            ):
                return True
            arrangements += order.other_arrangements(shown, either_way=either_way)
        wanted = {(each := ranks[shown][moved]).tobytes(): each for moved in arrangements}
        return any(
            ColumnSearch(pairs, self.ties, None).run(by_place(ranks, each, places, pairs.actual.rows))
            for each in wanted.values()
        )

    def forms_used(self, match: Match) -> list[str]:
        if match.leniency is Leniency.NONE:
            return []
        forms = []
        for at, candidate in sorted(match.choice.items()):
            own = match.pairs.matcher(at, candidate)
            if isinstance(own, MeasureColumn) and own.scale != 1:
                forms.append(scale_form(own.scale))
            elif at in self._spellings:
                plain = self._key(at, respelled=False).find(match.pairs.actual.columns[candidate])
                if ((plain == ABSENT) & (match.pairs.labels(at, candidate) != ABSENT)).any():
                    forms.append(self._spellings[at][1])
        return list(dict.fromkeys(forms))

    def widest_gap(self, match: Match) -> tuple[float, int, int]:
        """Among the cells that needed the tolerance: the gap as a share, and the expected row and column."""
        pairing = match.search.pairing()
        rows = np.flatnonzero(pairing != ABSENT)
        partners, widest = pairing[rows], (0.0, 0, 0)
        for at, candidate in match.choice.items():
            if isinstance(own := match.pairs.matcher(at, candidate), MeasureColumn):
                ours = own.numbers if len(rows) == len(pairing) else own.numbers[rows]
                with np.errstate(all="ignore"):
                    gaps = np.abs(match.pairs.actual.columns[candidate].numbers[partners] - ours)
                    shares = np.where(gaps > own.margin.amount, gaps / np.abs(ours), 0)
                widest = max(widest, (float(shares.max()), int(rows[shares.argmax()]), at))
        return widest


def _measures_for(sort_key: ResultColumn, match: Match) -> Iterator[Floats]:
    """The answer's own numbers for a sort key. Rounded, or within a tolerance, they may sort otherwise."""
    for at, candidate in match.choice.items():
        own = match.pairs.expected[at]
        if isinstance(own, MeasureColumn) and np.array_equal(own.column.numbers, sort_key.numbers):
            yield match.pairs.actual.columns[candidate].numbers
