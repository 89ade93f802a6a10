"""The verdict on one answer: the best that it gets against the expected result and the accepted ones."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from medpartd.databases.rows import Fetched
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
from medpartd.judge.values import synonyms_of
from medpartd.judge.verdict import NotJudged, Verdict

_DEFAULT_TERMS = Terms()
_SAME_ROWS = Terms(extra_rows="forbid", ordered=False)


def judge(
    alternatives: Sequence[Expected],
    actual: Result | Fetched,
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
    alternatives: Sequence[Expected], actual: Result | Fetched, terms: Terms, sql: str | None = None
) -> Verdict | None:
    """As `judge`, but None for a failure, which saves the search for its reason."""
    return _decide(alternatives, actual, terms, sql)[0] or None


def has_same_rows(expected: Expected, actual: Result | Fetched) -> bool:
    """Whether another run of its query gave the same, but for order, ties and a sum's last digits."""
    verdict = _decide([expected], actual, _SAME_ROWS, None)[0]
    return bool(verdict and not verdict.other_form)


def _decide(
    alternatives: Sequence[Expected], actual: Result | Fetched, terms: Terms, sql: str | None
) -> tuple[Verdict | None, Comparison]:
    """No verdict where no rows match: the comparison with the expected result then says why."""
    if not alternatives:
        raise MedpartdError("There is no expected result to judge against.")
    answer = Result.of(actual)
    synonyms = synonyms_of(terms.equivalents)
    verdicts, undecided = [], None
    for number, expected in enumerate(alternatives):
        try:
            for pair in _in_each_form(Restated(expected, answer, sql)):
                comparison = Comparison(
                    pair.expected, pair.answer, pair.narrowed(terms), synonyms, pair.forms
                )
                if number == 0 and pair.in_place:
                    nearest = comparison
                if (verdict := comparison.verdict(number)) is not None:
                    verdicts.append(pair.as_seen(_unless_by_chance(verdict, pair, terms)))
                    break
        except NotJudged as error:
            undecided = error
        if verdicts and verdicts[-1].exact:
            return verdicts[-1], nearest
    if passes := [verdict for verdict in verdicts if verdict]:
        return min(passes, key=lambda verdict: (verdict.needed_tolerance, verdict.other_form)), nearest
    if undecided:
        raise undecided
    return next(iter(verdicts), None), nearest


def _in_each_form(pair: Restated) -> Iterator[Restated]:
    """First as they are. Each restatement builds on those before it."""
    yield pair
    for restate in _restatements(pair.expected):
        if restated := restate(pair):
            yield (pair := restated)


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
