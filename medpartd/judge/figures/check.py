"""Which figures of a text nothing bears out, and whether the text contradicts its result."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from medpartd.judge.figures.contradiction import is_the_answer
from medpartd.judge.figures.derived import LIKELY_STAGES, Mention, counts, stages
from medpartd.judge.figures.given import Given
from medpartd.judge.figures.grids import MAX_ROWS, Grid
from medpartd.judge.figures.prose import Sentences, prose_of
from medpartd.judge.figures.reading import Figure, Reading, read_figures
from medpartd.judge.figures.wording import Calculation, calculations_in, divisors, ends_named, header_scales

MAX_CHARACTERS = 50_000
MAX_FIGURES = 500
MAX_DERIVED = 60  # figures of one text for which sums and ratios are tried
# A derived value bears a figure out only if a made-up figure would seldom fit one too.
_MOST_CHANCE = 0.03
_MOST_CHANCE_IF_NAMED = 0.3  # where the sentence names the calculation, as by "in total"
_COUNTS_ROWS = re.compile(
    r"\b(?:top|bottom|first|last|next|other|remaining|these|those|rank(?:s|ed)?|rows?|number|no\.)[\s*]+"
    r"(?:\d+\s?(?:[-\u2013]|to|through|and)\s?)?$",
    re.I,
)
_AN_EXAMPLE = re.compile(r"(?:such as|for example|for instance|e\.g\.|[(,] ?say)(?:[^.!?;)\n]|\.\d)*$", re.I)
_LISTED = re.compile(r" *(?:\||[-*] )")
_ABOUT_THE_WORK = re.compile(
    r" (?:\w+ )?(?:tables?|columns?|quer(?:y|ies)|joins?|steps?|decimals?|digits?|notes?|caveats?)\b"
)


@dataclass(frozen=True)
class Grounds:
    """What may bear a figure out."""

    results: Sequence[Grid]  # of the conversation so far, the reply's own first
    asked: str = ""
    sql: str = ""
    prompt: str = ""


@dataclass(frozen=True)
class FigureCheck:
    unsupported: list[Figure]
    borne_out: int  # how many of the others a result bears out
    contradicts: bool  # it states figures as the answer, and no result bears out any of them


def check_figures(text: str, grounds: Grounds) -> FigureCheck:
    return _Check(text[:MAX_CHARACTERS], grounds).run()


class _Check:
    def __init__(self, text: str, grounds: Grounds) -> None:
        self._prose, self._asked, self._grids = prose_of(text), grounds.asked, grounds.results
        self._sentences = Sentences(self._prose)
        self._given = Given(grounds.asked, grounds.sql, grounds.prompt)
        self._header_scales = header_scales(text)
        figures = islice(read_figures(text), MAX_FIGURES)
        self._figures = [self._in_any_unit(each) for each in figures if not self._is_incidental(each)]
        self._mentions: list[Mention] = []
        self._doubtful: set[Figure] = set()  # they fit a derived value, but that may be chance

    def run(self) -> FigureCheck:
        open_figures, from_results = [], 0
        for figure in self._figures:
            if self._is_a_cell(figure):
                from_results += 1
            elif figure in self._given or self._is_the_whole(figure):
                self._mentions.append(Mention(figure.start, values=(figure.value,)))
            elif figure.kind == "amount" and figure.first_fit(grid.rows for grid in self._grids) is not None:
                from_results += figure.value > 1  # "1 row" says nothing of what the row holds
                self._mentions.append(Mention(figure.start, values=(figure.value,)))
            else:
                open_figures.append(figure)
        if open_figures:
            self._mentions += self._named_rows()
        unsupported, tried = open_figures[MAX_DERIVED:], open_figures[:MAX_DERIVED]
        for _ in range(2):  # a share may rest on a total that the text gives later
            tried = [figure for figure in tried if not self._is_derived(figure)]
        unsupported = tried + unsupported
        from_results += len(open_figures) - len(unsupported)
        contradicts = not from_results and any(map(self._is_the_answer, unsupported))
        return FigureCheck(unsupported, from_results, contradicts)

    def _is_the_answer(self, figure: Figure) -> bool:
        if not self._grids or figure in self._doubtful:
            return False
        names_a_row = any(each.grid and self._in_one_sentence(each, figure) for each in self._mentions)
        return is_the_answer(figure, self._grids[0], self._sentences, self._asked, names_a_row=names_a_row)

    def _in_one_sentence(self, one: Figure | Mention, other: Figure) -> bool:
        return self._sentences.number_at(one.start) == self._sentences.number_at(other.start)

    def _is_the_whole(self, figure: Figure) -> bool:
        """As in "the shares add up to 100%". Beside a lone number, 100% is a claim about that number."""
        return figure.text == "100%" and not (self._grids and len(self._grids[0].cells) == 1)

    def _is_incidental(self, figure: Figure) -> bool:
        """As in "the top 3", "2 tables", or the rank that starts a table's row."""
        if not self._grids and self._is_offered(figure):
            return True
        if not figure.is_count:
            return False
        before = self._prose[max(figure.start - 30, 0) : figure.start]
        within = figure.value <= max((grid.rows for grid in self._grids), default=0)
        is_rank = re.search(r"\n\|[\s*]*$", before) or _COUNTS_ROWS.search(before)
        return bool(within and is_rank) or bool(
            figure.value < 10 and _ABOUT_THE_WORK.match(self._prose, figure.end)
        )

    def _is_offered(self, figure: Figure) -> bool:
        """A reply that asks back offers choices, as in "a cutoff such as 500 or 1,000"."""
        return "?" in self._prose and bool(
            _AN_EXAMPLE.search(self._prose[max(figure.start - 60, 0) : figure.start])
        )

    def _in_any_unit(self, figure: Figure) -> Figure:
        """A table's header may give the unit, or the result may be in another."""
        factors = [1 / figure.scale] if figure.scale != 1 and figure.scale in self._given.in_sql else []
        if figure.kind == "amount":
            factors += divisors(self._prose[figure.end : figure.end + 30])
            factors += self._header_scales if figure.scale == 1 else []
        if any(re.search(r"(?:^|_)cents\b", name, re.I) for grid in self._grids for name in grid.names):
            factors.append(100)
        more = [Reading(each.value * by, each.step * by) for by in factors for each in figure.readings]
        return replace(figure, readings=(*figure.readings, *more))

    def _is_a_cell(self, figure: Figure) -> bool:
        for grid in self._grids:
            for by in figure.cell_factors:
                if len(found_at := np.flatnonzero(figure.fits(grid.cells * by))):
                    row, value = int(found_at[0]) % len(grid.measures[0]), float(grid.cells[found_at[0]])
                    self._mentions.append(Mention(figure.start, grid, (row,), (value,)))
                    return True
        for grid in self._grids:
            # A small whole number in a label, such as the day of a date, bears out only a count.
            roundable = (each for each in grid.others if not grid.names or each % 1 or each > 31)
            found = figure.first_fit(each * by for each in roundable for by in figure.cell_factors)
            if figure.is_count and figure.value in grid.others:
                found = figure.value
            if found is not None:
                self._mentions.append(Mention(figure.start, values=(found,)))
                return True
        return self._ends_in_a_cell(figure)

    def _ends_in_a_cell(self, figure: Figure) -> bool:
        """In "rank 1 381", the blank stands between two numbers, and is no thousands mark."""
        first, blank, rest = figure.text.partition(" ")
        others = list(read_figures(rest)) if blank and first.isdecimal() else []
        return bool(others) and self._is_a_cell(replace(others[0], start=figure.start))

    def _named_rows(self) -> Iterator[Mention]:
        """Each "top five", and each label. A label's first word will do, if no other label starts with it."""
        places: dict[str, list[int]] = {}
        for word in re.finditer(r"\w+", self._prose):
            places.setdefault(word[0].casefold(), []).append(word.start())
        prose = self._prose.lower()
        for own in self._grids[:1]:
            rows_there = range(min(own.rows, MAX_ROWS))
            for start, count, is_last in ends_named(self._prose):
                if 0 < count < own.rows:
                    yield Mention(start, own, tuple(rows_there[-count:] if is_last else rows_there[:count]))
        for grid in self._grids:
            for group in grid.groups:
                firsts = [(re.findall(r"\w+", label) or [""])[0] for label in group]
                rows_with = Counter(firsts)
                for first, (label, rows) in zip(firsts, group.items(), strict=True):
                    for start in places.get(first, ())[:20]:
                        if prose.startswith(label, start) or (len(first) > 3 and rows_with[first] == 1):
                            yield Mention(start, grid, tuple(rows))

    def _is_derived(self, figure: Figure) -> bool:
        sentence_at = self._sentences.number_at
        sentence = sentence_at(figure.start)
        ordered = sorted(
            (each for each in self._mentions if each.kind in ("amount", figure.kind)),
            key=lambda each: (
                abs(sentence_at(each.start) - sentence + 0.25),  # an earlier sentence is nearer than a later
                abs(each.start - figure.start),
            ),
        )
        with np.errstate(all="ignore"):
            if (found := self._counted(figure)) is None:
                found = self._calculated(figure, _merged(ordered))
        if found is not None:
            self._mentions.append(Mention(figure.start, values=(found,), kind=figure.kind))
        return found is not None

    def _counted(self, figure: Figure) -> float | None:
        if not figure.is_count:
            return None
        beside = [
            each.value for each in self._figures if each != figure and self._in_one_sentence(each, figure)
        ]
        return figure.first_fit(count for grid in self._grids for count in counts(grid, beside[:6]))

    def _calculated(self, figure: Figure, nearest: Sequence[Mention]) -> float | None:
        named = self._calculations(figure)
        opposite = {"rise", "fall"} - named if "gap" in named else set()
        likely: list[float] = []
        every: list[float] = []
        for stage, derived in enumerate(stages(figure, self._grids, nearest)):
            for calculation, value in derived:
                if calculation in named:
                    likely.append(value)
                if calculation not in opposite:
                    every.append(value)
            if (found := figure.first_fit(likely)) is not None and (
                stage < LIKELY_STAGES or _chance(figure, likely) <= _MOST_CHANCE_IF_NAMED
            ):
                return found
            if (found := figure.first_fit(every)) is not None:
                if _chance(figure, every) <= _MOST_CHANCE:
                    return found
                self._doubtful.add(figure)
        return None

    def _calculations(self, figure: Figure) -> set[Calculation]:
        """Those that its sentence names. A line of a table or a list has those of the lines above it too."""
        sentence = self._sentences.text_at(figure.start)
        if _LISTED.match(self._prose, self._prose.rfind("\n", 0, figure.start) + 1):
            sentence = self._prose[max(figure.start - 2000, 0) : figure.start] + sentence
        named = calculations_in(sentence)
        if figure.kind == "amount":
            return named
        if figure.kind == "times" or not named - {"rate"}:
            return named | {"sum", "gap", "rise", "fall", "rate"}
        is_bracketed = self._prose[figure.start - 1 : figure.start] == "("  # as shares often are
        return named | ({"sum"} if is_bracketed else set())


def _merged(mentions: Iterable[Mention]) -> list[Mention]:
    """A row's name and its figures are one mention."""
    merged: dict[object, Mention] = {}
    for each in mentions:
        key = (each.grid, each.rows) if each.grid else each.values
        first = merged.setdefault(key, each)
        merged[key] = replace(first, values=tuple(dict.fromkeys((*first.values, *each.values))))
    return list(merged.values())


def _chance(figure: Figure, derived: Sequence[float]) -> float:
    """The share of the figures around this one, written as precisely, that a derived value would fit."""
    low, high = next(figure.windows())
    values, width = np.abs(derived), high - low
    reach = max(figure.value / 2, 5 * width)
    start = max(figure.value - reach, 0)
    around = values[(values >= start) & (values <= figure.value + reach)]
    return len(np.unique(np.floor((around - low) / width))) * width / (figure.value + reach - start)
