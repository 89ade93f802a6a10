"""Answers that give one expected column's name to another's values."""

import re

from medpartd.judge.results import Result

# What engines and pandas call a column that has no name. Such a name gives only a position.
_POSITIONAL = re.compile(r"(_?(c|f|col|column|field|expr|unnamed)[_ :$]*)?\d*_?|\?column\?")


def is_positional(name: str) -> bool:
    return bool(_POSITIONAL.fullmatch(name.strip().casefold()))


def crossed_pairs(expected: Result, actual: Result) -> frozenset[tuple[int, int]]:
    """Pairs of an expected and an answer column that both have a namesake elsewhere on the other side."""
    ours, theirs = (
        [column.name.strip().casefold() for column in each.columns] for each in (expected, actual)
    )
    shared = {name for name in set(ours) & set(theirs) if not is_positional(name)}
    return frozenset(
        (column, candidate)
        for column, own in enumerate(ours)
        if own in shared
        for candidate, other in enumerate(theirs)
        if other in shared and other != own
    )
