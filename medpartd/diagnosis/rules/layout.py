"""The right numbers at the wrong grain, or in the wrong form."""

from medpartd.diagnosis.case import QueryPair, names, unlike
from medpartd.diagnosis.categories import Explanation
from medpartd.diagnosis.results import SAME, close
from medpartd.diagnosis.rules.units import POWERS_OF_TEN
from medpartd.phrases import counted
from medpartd.sql.analysis import Analysis

_COMBINABLE = {"SUM", "COUNT", "MIN", "MAX"}


def breakdown_or_total(pair: QueryPair) -> Explanation | None:
    results = pair.results
    if not results or not (results.expected.preview.whole and results.actual.preview.whole):
        return None
    wanted, given = results.expected.rows, results.actual.rows
    finer = given > wanted and results.has_all_keys and not _only_more_keys(pair)
    coarser = given < wanted and not results.has_all_keys
    if not ((finer or coarser) and results.covers and results.every_measure(close)):
        return None
    if finer:
        split = unlike(pair.actual.groups, pair.expected.groups)
        by = f", split by {names(split)}," if split else ""
        return Explanation("format", f"The answer's {given:,} rows{by} add up to the {wanted:,} expected.")
    return Explanation(
        "format", f"The {wanted:,} expected rows add up to the answer's {given:,}.", arguable=True
    )


def _only_more_keys(pair: QueryPair) -> bool:
    """Rows for further keys are no breakdown of the expected ones."""
    assert pair.results
    actual = pair.results.actual
    return len(set(zip(*(actual.labels[at] for at in actual.keys), strict=True))) == actual.rows


def rearranged(pair: QueryPair) -> Explanation | None:
    results = pair.results
    if not results or not results.expected.measures or pair.lost_measures or pair.swapped_groups:
        return None
    ours, theirs = results.expected, results.actual
    if len(ours.cells) < len(ours.preview.columns):
        return None  # a wrong number may be in a column that is not read
    if results.has_all_keys and theirs.rows > ours.rows and len(theirs.measures) >= len(ours.measures):
        return None  # rows to spare, which a missing condition may explain
    if len(theirs.numbers) > 4 * len(ours.numbers):
        return None  # among so many, a match may be chance
    if not all(ours.is_among(at, theirs.numbers) for at in ours.measures):
        return None
    if theirs.rows != ours.rows:
        how = f"laid out in {counted(theirs.rows, 'row')}, not {ours.rows:,}"
    elif lost := [ours.preview.columns[at] for at in ours.keys if at not in results.shared_keys]:
        how = f"but not their {names(lost)}"
    else:
        how = "but as text, or in another order"
    return Explanation("format", f"The answer has all the expected numbers, {how}.")


def finer_groups(pair: QueryPair) -> Explanation | None:
    """A breakdown that the stored rows do not show to add up."""
    ours, theirs, results = pair.expected, pair.actual, pair.results
    if pair.lost_measures or pair.lost_filters or not ours.functions:
        return None
    more, fewer = unlike(theirs.groups, ours.groups), unlike(ours.groups, theirs.groups)
    pinned = {
        each for c in theirs.conditions if c.operator == "=" and len(c.values) == 1 for each in c.columns
    }
    longer = not results or results.actual.rows > results.expected.rows
    if more - pinned and not fewer and ours.functions <= theirs.functions and (longer or theirs.limit):
        return _split(theirs, names(more - pinned))
    if not theirs.functions and longer and not theirs.limit:
        return Explanation(
            "format",
            f"The answer lists single rows where the expected query has {names(ours.result.aggregates)}.",
        )
    if fewer and not more and not longer and ours.functions == theirs.functions:
        return Explanation(
            "format", f"The answer computes the same figure, but not for each {names(fewer)}.", True
        )
    return None


def _split(answer: Analysis, by: str) -> Explanation:
    """Only parts that can be put together again hold the expected figures in another form."""
    if answer.limit:
        evidence = f"The answer also groups by {by}, so its LIMIT picks among parts of the expected groups."
        return Explanation("aggregation_error", evidence, arguable=True)
    evidence = f"The answer computes the same figure, but splits it by {by}."
    if answer.functions <= _COMBINABLE and "/" not in answer.result.arithmetic:
        return Explanation("format", evidence)
    return Explanation("aggregation_error", f"{evidence} Its parts do not add up to the whole.")


def part_of_the_result(pair: QueryPair) -> Explanation | None:
    ours, theirs, results = pair.expected, pair.actual, pair.results
    if not results or not results.actual.rows:
        return None
    wanted, given = results.expected.rows, results.actual.rows
    if given < wanted and given == theirs.limit:
        return Explanation("format", f"The answer's LIMIT {given} cuts the {wanted:,} expected rows short.")
    same_rows = results.covers and (results.shared_keys or given == wanted)
    if not same_rows:
        return None
    columns = len(results.actual.cells), len(results.expected.cells)
    if columns[0] < columns[1]:
        evidence = f"The answer has the right rows, but {columns[0]} of the {columns[1]} columns."
        return Explanation("format", evidence)
    if "+" in ours.result.arithmetic - theirs.result.arithmetic and ours.measures == theirs.measures:
        return Explanation("format", f"The answer gives {names(ours.measures)} apart, and not their sum.")
    if results.every_measure(lambda own, other: close(own, other, SAME)) or not results.expected.measures:
        what = f"and {given - wanted:,} more" if given > wanted else "but in another order or form"
        return Explanation("format", f"The answer has the expected rows, {what}.")
    if ours.result.aggregates == theirs.result.aggregates and results.every_measure(_rounds):
        return Explanation("format", "The answer has the expected numbers, rounded beyond the tolerance.")
    return None


def _rounds(number: float, rounded: float) -> bool:
    scaled = (number * factor for factor in (1, *POWERS_OF_TEN))
    return any(round(each, digits) == rounded != 0 for each in scaled for digits in range(-12, 4))
