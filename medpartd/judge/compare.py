"""The verdict on one answer: the best that it gets against the expected result and the accepted ones."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from medpartd.errors import MedpartdError
from medpartd.judge.comparison import Comparison
from medpartd.judge.expected import Expected
from medpartd.judge.formatted import without_formatting
from medpartd.judge.forms import without_repeats
from medpartd.judge.months import with_months_alike
from medpartd.judge.pivots import unpivoted
from medpartd.judge.restated import Restated
from medpartd.judge.results import Result
from medpartd.judge.terms import Terms
from medpartd.judge.values import Synonyms, synonyms_of
from medpartd.judge.verdict import NotJudged, Verdict

if TYPE_CHECKING:
    import pyarrow as pa

_DEFAULT_TERMS = Terms()


def judge(
    alternatives: Sequence[Expected],
    actual: pa.Table | Result,
    terms: Terms = _DEFAULT_TERMS,
    sql: str | None = None,
) -> Verdict:
    """`sql` is the query that gave `actual`, where it is known. Raises NotJudged."""
    verdict, nearest = _decide(alternatives, actual, terms, sql)
    if verdict is not None:
        return verdict
    failed = nearest.failed()
    if len(alternatives) > 1:
        return replace(failed, reason=f"{failed.reason} It matches no accepted alternative either.")
    return failed


def pass_of(
    alternatives: Sequence[Expected], actual: pa.Table, terms: Terms, sql: str | None = None
) -> Verdict | None:
    """As `judge`, but None for a failure, which saves the search for its reason."""
    return _decide(alternatives, actual, terms, sql)[0] or None


def _decide(
    alternatives: Sequence[Expected], actual: pa.Table | Result, terms: Terms, sql: str | None
) -> tuple[Verdict | None, Comparison]:
    """No verdict where no rows match: the comparison with the expected result then says why."""
    if not alternatives:
        raise MedpartdError("There is no expected result to judge against.")
    answer = actual if isinstance(actual, Result) else Result.from_arrow(actual)
    synonyms = synonyms_of(terms.equivalents)
    comparisons = [Comparison(expected, answer, terms, synonyms) for expected in alternatives]
    verdicts, undecided = [], None
    for number, (expected, comparison) in enumerate(zip(alternatives, comparisons, strict=True)):
        pair = Restated(expected, answer, sql)
        try:
            if (verdict := comparison.verdict(number)) is None:
                verdict = _in_another_form(pair, terms, synonyms, number)
            else:
                verdict = _unless_by_chance(verdict, pair, terms)
        except NotJudged as error:
            undecided = error
            continue
        if verdict is not None:
            if verdict.exact:
                return verdict, comparisons[0]
            verdicts.append(verdict)
    if passes := [verdict for verdict in verdicts if verdict]:
        return min(passes, key=lambda verdict: (verdict.needed_tolerance, verdict.other_form)), comparisons[0]
    if undecided:
        raise undecided
    return next(iter(verdicts), None), comparisons[0]


def _in_another_form(pair: Restated, terms: Terms, synonyms: Synonyms, number: int) -> Verdict | None:
    """Each restatement builds on those before it, until the rows match."""
    for restate in _restatements(pair.expected):
        if not (restated := restate(pair)):
            continue
        pair = restated
        if terms.extra_rows == "auto" and not pair.allows_extra_rows:
            terms = replace(terms, extra_rows="forbid")
        verdict = Comparison(pair.expected, pair.answer, terms, synonyms, pair.forms).verdict(number)
        if verdict is not None:
            verdict = _unless_by_chance(verdict, pair, terms)
            return (
                verdict if pair.in_place else replace(verdict, expected_marks=(), actual_marks=(), columns=())
            )
    return None


def _restatements(expected: Expected) -> Sequence[Callable[[Restated], Restated | None]]:
    if not expected.sql:
        return [without_repeats]
    from medpartd.judge.lists import as_members  # compare_results needs no sqlglot

    return [as_members, without_formatting, with_months_alike, without_repeats, unpivoted]


def _unless_by_chance(verdict: Verdict, pair: Restated, terms: Terms) -> Verdict:
    if not (verdict and pair.sql):
        return verdict
    from medpartd.judge.chance import why_buried, why_typed_in

    reason = why_typed_in(pair.expected, pair.sql)
    if not reason and terms.extra_rows == "auto":
        reason = why_buried(pair.expected, pair.answer, verdict.columns, pair.sql)
    return Verdict(False, False, reason, columns=verdict.columns) if reason else verdict
