"""The rules, in the order in which they are tried. The first that fits decides."""

from collections.abc import Callable
from dataclasses import replace

from medpartd.diagnosis.case import Case, QueryPair
from medpartd.diagnosis.categories import Explanation
from medpartd.diagnosis.results import ResultPair
from medpartd.diagnosis.rules import aggregation, layout, readings, repeats, slips, stopped, terms, units
from medpartd.diagnosis.rules.other_differences import with_other_differences
from medpartd.diagnosis.rules.tables import wrong_table
from medpartd.diagnosis.rules.words import wrong_refusal
from medpartd.sql.analysis import analyse

Rule = Callable[[QueryPair], Explanation | None]

FOR_A_WRONG_RESULT: tuple[Rule, ...] = (
    # The results themselves show what happened, however differently the two queries are written.
    readings.change_for_levels,
    layout.breakdown_or_total,
    units.other_unit,
    layout.rearranged,
    aggregation.doubled,
    # Differences that are sure to change a result, the lightest fix first.
    terms.listed_by_hand,
    readings.unstated_measure,
    terms.wrong_measure,
    terms.wrong_value,
    aggregation.sum_for_count,
    wrong_table,
    aggregation.levels_added,
    aggregation.wrong_average,
    readings.other_form_of_change,
    aggregation.wrong_function,
    aggregation.threshold_on_rows,
    readings.unstated_period,
    slips.forgotten_period,
    slips.other_period,
    slips.other_number,
    slips.reversed_order,
    aggregation.multiplied_by_join,
    layout.finer_groups,
    # Differences that are often harmless, so they count only where nothing else explains the result.
    terms.wrong_grouping,
    slips.forgotten_condition,
    slips.stray_threshold,
    terms.wrong_condition,
    terms.wrong_link,
    readings.unstated_count,
    slips.fewer_rows,
    layout.part_of_the_result,
    aggregation.other_calculation,
)

# Without a result, only these can be the reason that a query passed a limit.
FOR_A_LIMIT: tuple[Rule, ...] = (wrong_table, layout.finer_groups)


def explain(case: Case) -> Explanation:
    try:
        found = _first_fit(case)
    except RecursionError:  # an expression that could be read may still be too deep to quote
        found = None
    return (
        repeats.variability(case, found)
        or repeats.agreement(case, found)
        or found
        or Explanation("unclear", f"No rule fits. {case.judgment.outcome.reason}")
    )


def _first_fit(case: Case) -> Explanation | None:
    judgment, cause = case.judgment, case.judgment.outcome.cause
    if cause == "figures":
        return Explanation("invented_figure", judgment.outcome.reason)
    if not case.question.expect and (found := stopped.by_the_guard(case)):
        return found
    if cause in ("declined", "not_declined"):
        return wrong_refusal(case)
    if cause == "no_answer":
        return stopped.to_ask_back(case)
    if cause == "assertion" or not case.question.queries:
        return None
    taught = case.wording.taught
    actual, *alternatives = (
        analyse(sql, taught.dialect, taught.tables) for sql in (judgment.outcome.sql, *case.question.queries)
    )
    if not (actual and actual.tables):
        return None
    # An answer on the tables of an accepted query has not chosen the wrong ones.
    alike = (at for at, each in enumerate(alternatives) if each and set(each.tables) == set(actual.tables))
    number = next(alike, 0)
    if not (expected := alternatives[number]):
        return None
    if (
        set(expected.tables).isdisjoint(actual.tables)
        and expected.columns
        and not expected.columns & actual.columns
    ):
        return None  # with nothing in common, no one difference is the cause
    results = None
    if judgment.expected and judgment.actual and not number:  # a record keeps no result of an alternative
        results = ResultPair.of(judgment.expected, judgment.keys, judgment.actual)
    pair = QueryPair(expected, actual, results, case.wording)
    if cause == "query":
        return stopped.by_a_column(pair, judgment.outcome.reason)
    rules = FOR_A_LIMIT if cause == "limit" else FOR_A_WRONG_RESULT
    found = next(filter(None, (rule(pair) for rule in rules)), None)
    if found and number:
        found = replace(found, evidence=f"Beside accepted alternative {number}: {found.evidence}")
    return found and with_other_differences(found, pair)
