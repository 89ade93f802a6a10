"""A rule names one difference. An answer with more may be wrong even where that one is a fair reading."""

from collections.abc import Iterator
from dataclasses import replace

from sqlglot import exp

from medpartd.diagnosis.case import QueryPair, names
from medpartd.diagnosis.categories import Explanation
from medpartd.diagnosis.rules.readings import NAMES_A_PERIOD
from medpartd.sql.conditions import Condition
from medpartd.sql.trees import sql_excerpt


def with_other_differences(found: Explanation, pair: QueryPair) -> Explanation:
    if pair.same_filters:
        return replace(found, acceptable=found.category == "question_ambiguity" and _reads_alike(pair))
    lost = [*pair.lost_filters, *(each for ours, _ in pair.changed_filters for each in ours)]
    new = [*pair.new_filters, *(each for _, theirs in pair.changed_filters for each in theirs)]
    clauses = [
        f"{verb} {names(unnamed)}"
        for verb, conditions in (("has", new), ("lacks", lost))
        if (unnamed := [each for each in conditions if str(each) not in found.evidence])
    ]
    sentences = [f"It also {', and '.join(clauses)}."] if clauses else []
    sentences += list(dict.fromkeys(meaning for each in new for meaning in _aliases_in(each)))[:2]
    return replace(found, evidence=" ".join([found.evidence, *sentences]))


def _aliases_in(condition: Condition) -> Iterator[str]:
    """`pr >= 0.9` says nothing until `pr` is spelt out."""
    tested = {column.name.lower() for column in condition.node.find_all(exp.Column)}
    for alias in condition.node.root().find_all(exp.Alias):
        if alias.alias.lower() in tested and not isinstance(alias.this, exp.Column):
            yield f"Its `{alias.alias[:100]}` is {sql_excerpt(alias.this, condition.dialect)}."


def _reads_alike(pair: QueryPair) -> bool:
    """The same tables, joins and direction, and the same periods if the question names any."""
    ours, theirs = pair.expected, pair.actual
    return (
        set(ours.tables) == set(theirs.tables)
        and (len(ours.tables) == 1 or ours.links == theirs.links)
        and (not ours.limit or ours.descending == theirs.descending)
        and (ours.periods == theirs.periods or not pair.wording.has(NAMES_A_PERIOD))
    )
