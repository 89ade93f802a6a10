"""What the words around a figure say about where it came from."""

import re
from collections.abc import Iterator
from typing import Literal

Calculation = Literal[
    "sum",  # a total, or a share of one
    "gap",  # a difference
    "rise",  # a difference, as a share of the smaller
    "fall",  # and of the larger
    "rate",  # a mean, or one measure by another
    "rate gap",  # a difference between two rates
]

_SIGNS_OF: dict[Calculation, str] = {
    "sum": r"total\w*|sum\w*|combined|together|overall|collectively|all|both|between them|rest|remain\w+|"
    r"others?|outside|add(?:s|ing)? up|shares?|account\w*|ma[dk]es? up|(?:%|percent)\W* of|"
    r"of (?:the|its|their|all)(?= \W?\d)|out of|insgesamt|zusammen|anteil|ensemble|cumul\w*|"
    r"juntos|conjunto|insieme",
    "gap": r"differen\w+|gap|spread|range|margin|apart|between|separat\w+|chang\w+|net|points?|"
    r"within|versus|vs|than|unterschied|abstand|écart|diferen\w+",
    "rise": r"more|(?:high|larg|bigg|dear|great|fast)er|above|ahead|lead\w*|extra|up|increas\w+|"
    r"r[io]s(?:e\w?|ing)|gr[oe]w\w*|gain\w*|add(?:ed|ing|s)?|jump\w*|climb\w*|"
    r"teurer|höher|mayor|mehr|\w*stieg\w*|zuwachs|plus|hausse|au?g?ment\w+|más|mais|sub[ií]\w+|crec\w+|più",
    "fall": r"less|fewer|(?:low|small|cheap)er|below|behind|short|down|decreas\w+|drop\w*|f[ae]ll\w*|"
    r"declin\w+|shr[aiu]nk|los[tei]\w*|cut|reduc\w+|weniger|"
    r"billiger|günstiger|niedriger|menor|descenso|caída|rückgang|moins|baisse|menos|meno",
    "rate": r"average\w*|avg|mean|median|typical\w*|each|every|per|apiece|ratio|rate|"
    r"(?<=\d )an?|(?<=\d[KMB] )an?|"
    r"works? out|pro|je|durchschnitt\w*|schnitt|par|moyen\w*|por|promedio|m[eé]di[ao]",
}
_PATTERNS = {name: re.compile(rf"(?:\b|(?=%))(?:{words})\b", re.I) for name, words in _SIGNS_OF.items()}
_SIGNED: dict[Calculation, str] = {"rise": r"(?<!\w)\+\W?\d", "fall": r"(?<![\w%])[\u2212-]\$?\d"}
_COUNTS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_COUNT = "|".join((*_COUNTS, r"\d\d?"))
_END_OF_A_LIST = re.compile(
    rf"\b(?:(?:top|first|bottom|last|other|remaining) (?P<after>{_COUNT})"
    rf"|(?P<before>{_COUNT}) (?:largest|biggest|highest|smallest|lowest))\b",
    re.I,
)

# For the words after a figure: what it may have been divided by, as metres are to give kilometres.
_DIVISORS = {
    r"(?:\w+ )?(?:a|per|each|every) day": (365, 366, 30, 31, 7),
    r"(?:\w+ )?(?:a|per|each|every) week": (52,),
    r"(?:\w+ )?(?:a|per|each|every) month": (12,),
    r"(?:\w+ )?(?:a|per|each|every) quarter": (4,),
    r"(?:sq\.?|square) (?:km|kilomet\w+)|km[²2]": (1e6,),
    r"(?:sq\.?|square) miles?": (2_589_988.11,),
    r"km|kilomet\w+|kg|kilo\w*|tonnes?|seconds?": (1e3,),
    r"ha|hectares?": (1e4,),
    r"mi|miles?": (1609.344, 1.609344),
    r"min(?:ute)?s?": (60, 60e3),
    r"h|hours?": (60, 3600, 3600e3),
    r"days?": (24, 86_400),
    r"weeks?": (7,),
    r"years?": (12, 365.25),
    r"[KMGT]i?B": tuple(base**power for base in (1e3, 1024) for power in (1, 2, 3, 4)),
}
_HEADER_SCALES = {
    1e3: r"thousands|\$K\b|\(K\)|000s",
    1e6: r"millions|\$MM?\b|\(M\)",
    1e9: r"billions|\$B\b|\(B\)",
}


def calculations_in(sentence: str) -> set[Calculation]:
    named = {name for name, signs in _PATTERNS.items() if signs.search(sentence)}
    named |= {name for name, sign in _SIGNED.items() if re.search(sign, sentence)}
    if named & {"rise", "fall"}:
        named.add("gap")
    elif "gap" in named:
        named |= {"rise", "fall"}
    return named | ({"rate gap"} if named >= {"rate", "gap"} else set())


def ends_named(text: str) -> Iterator[tuple[int, int, bool]]:
    """Each "top five" or "4 smallest": where it stands, how many rows, and whether they are the last."""
    for found in _END_OF_A_LIST.finditer(text):
        count = (found["after"] or found["before"]).lower()
        is_last = re.search("bottom|last|other|remaining|smallest|lowest", found[0], re.I) is not None
        yield found.start(), int(count) if count.isdecimal() else _COUNTS.index(count) + 2, is_last


def divisors(after: str) -> tuple[float, ...]:
    return next(
        (sizes for unit, sizes in _DIVISORS.items() if re.match(rf"\W{{0,3}}(?:{unit})\b", after)), ()
    )


def header_scales(text: str) -> list[float]:
    """As in a column that is headed "Cost ($M)"."""
    return [scale for scale, words in _HEADER_SCALES.items() if re.search(words, text)]
