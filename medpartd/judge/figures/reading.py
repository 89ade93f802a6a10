"""Finding the figures in a text, and the values that each may stand for."""
# ruff: noqa: RUF001  (the look-alike signs are what people type)

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from medpartd.judge.figures.prose import prose_of

Kind = Literal["amount", "percent", "times"]
Hedge = Literal["about", "over", "under"]

_SCALES = {
    1e-2: r"cents?|¢",
    1e3: r"(?-i:[kK])|thousand|tsd|tausend|mil|mille|mila|千",
    1e4: r"万",
    1e5: r"lakhs?",
    1e6: r"(?-i:MM?|m)|mn|mln|mio|million(?:s|en)?|mill[oó]n(?:es)?|milh(?:ão|ões)|milion[ei]|miljoen",
    1e7: r"crores?",
    1e8: r"[億亿]",
    1e9: r"b|bn|billions?|mrd|mds?|milliard(?:s|en?)?|mil millones|bilh(?:ão|ões)|miliard[oi]|miljard",
    1e12: r"(?-i:T)|tn|trillions?",
}
_KINDS: dict[Kind, str] = {
    "percent": r"[%％]|per ?cent(?:age|o)?|pct|pp|points?|pts|"
    r"punt[oi]s?|pontos?|punkte?n?|"
    r"prozent\w*|pour ?cent|por ?(?:ciento|cento)|procent",
    "times": r"[x×]|(?:to|-to-) ?(?:1|one)(?![\d.,]?\d| in )|times|-?fold|-?(?:mal|fach\w*)|"
    r"fois|veces|vezes|volte",
}
_HEDGES: dict[Hedge, str] = {
    "about": r"[~≈]|about|around|roughly|approx(?:imately|\.)?|nearly|almost|close to|some|circa|ca\.|"
    r"etwa|rund|knapp|fast|environ|près de|presque|casi|unos|unas|cerca de|aproximadamente|quase",
    "over": r"[>≥]|over|above|(?:more|greater|higher) than|at least|exceed\w*|pass(?:ed|ing)|topp\w+|"
    r"north of|über|mehr als|plus de|más de|mais de|oltre",
    "under": r"[<≤]|under|below|(?:less|fewer|lower) than|at most|within|(?:shy|short) of|"
    r"unter|weniger als|moins de|menos de",
}
_CURRENCY = r"(?:[A-Z]{0,2}[$€£¥₹]|USD|EUR|GBP|CHF)"
_LATIN = r"A-Za-zÀ-ÖØ-öø-ÿ_"
_NUMBER = re.compile(
    rf"""(?P<currency>{_CURRENCY}\ ?)?(?(currency)|(?<![{_LATIN}\d\#])(?<![{_LATIN}][-‑]))
    (?P<digits>\d{{1,3}}(?:[\ \u00a0\u202f\u2009'’]\d{{3}}(?!\d)){{1,6}}(?:[.,]\d+)?
    |\d+(?:[.,]\d+)*|(?<![\w.])\.\d+)
    (?P<power>[eE][-+]?\d\d?\b)?""",
    re.X,
)
_UNITS = [
    (unit, re.compile(rf"\s?(?:{words})(?![{_LATIN}])", re.I)) for unit, words in (_SCALES | _KINDS).items()
]
_BEFORE = {
    hedge: re.compile(rf"(?<![{_LATIN}])(?:{words})[\s*_+−-]*$", re.I) for hedge, words in _HEDGES.items()
}
_OR_MORE = re.compile(r"\+|-plus| or (?:more|above|higher)")
_RANGE = re.compile(rf"\s?(?:[-–—]|to|and)\s?{_CURRENCY}?[\d.,]+")
_PART_OF_A_WORD = re.compile(rf"[-‑][{_LATIN}]{{2}}|[{_LATIN}]")  # 30-day, 3rd, 10mg
_MEASURE = re.compile(r"(?:km|kg|mi|ft|ha|h|s)\b")
_YEAR = re.compile(r"(?:19|20)\d\d")
_ODDS = re.compile(
    r"\b(1|[Oo]ne|[2-9](?=\D+(?:[345]|10)\b)) (?:[a-z]+ )?(?:in|out of|of every) (?:every )?(\d+)\b(?![.,]\d)"
)
_AFTER_PER = re.compile(r"\b(?:per|pro|pour|por|every) $")
_PER_HUNDREDS = re.compile(r" (?:[a-z]+ ){0,2}(?:per|(?:in|of|for) every) (1(?:00|0{0,2},?000))\b(?!,\d)")


class Reading(NamedTuple):
    value: float
    step: float  # what its last digit is worth


@dataclass(frozen=True)
class Figure:
    text: str
    start: int
    readings: tuple[Reading, ...]  # 1,234 is one thing in London and another in Paris
    kind: Kind = "amount"
    scale: float = 1  # already in the readings
    hedge: Hedge | None = None

    @property
    def end(self) -> int:
        return self.start + len(self.text)

    @property
    def value(self) -> float:
        return self.readings[0].value

    @property
    def is_count(self) -> bool:
        return self.text.isdecimal()

    @property
    def cell_factors(self) -> tuple[int, ...]:
        """What a cell may be multiplied by to give it: 21% may be stored as 21 or as 0.21."""
        return (1, 100) if self.kind == "percent" else (1,)

    def fits(self, values: np.ndarray) -> np.ndarray:
        """For each value, whether the figure could be written for it."""
        values, fits = np.abs(values), np.zeros(len(values), dtype=bool)
        for low, high in self.windows():
            fits |= (values >= low) & (values <= high)
        return fits

    def first_fit(self, values: Iterable[float]) -> float | None:
        array = np.fromiter(values, dtype=float)
        return next(map(float, array[self.fits(array)]), None)

    def windows(self) -> Iterator[tuple[float, float]]:
        """The ranges of true values that it could be written for."""
        for value, step in self.readings:
            coarse = _roundness(value, step)
            if self.hedge == "about":
                slack = max(step * 0.75, min(coarse / 2, value / 10))
            else:
                slack = max(step / 2, min(coarse / 2, value / 50) if value >= 1000 * step else 0)
            slack *= 1 + 1e-6
            beyond = max(step, min(coarse, value / 2))
            yield (
                value - (beyond if self.hedge == "under" else slack),
                value + (beyond if self.hedge == "over" else slack),
            )


def read_figures(text: str) -> Iterator[Figure]:
    """Years, dates, ordinals and the digits of names such as GLP-1 are no figures. Signs are not read."""
    prose = prose_of(text)
    for found in _NUMBER.finditer(prose):
        before, after = (
            prose[max(found.start() - 30, 0) : found.start()],
            prose[found.end() : found.end() + 50],
        )
        unit, suffix = _unit(after)
        if not suffix and _PART_OF_A_WORD.match(after) and not _MEASURE.match(after):
            continue
        if not suffix and (_YEAR.fullmatch(found[0]) or (_AFTER_PER.search(before) and found[0][0] == "1")):
            continue
        readings = _readings(found["digits"], found["power"])
        if _ODDS.match(prose, found.start()) or (found[0] == "1" and re.search(r"\d.to.$", before)):
            continue  # the 1 of "1 in 25" or "13 to 1" is read with the other number
        if not suffix and found[0].isdecimal() and (odds := _odds(before, found[0])):
            yield Figure(found[0], found.start(), (odds, *readings), "percent")
            continue
        if not suffix and readings and (per := _PER_HUNDREDS.match(after)):
            by = 100 / int(per[1].replace(",", ""))
            share = Reading(readings[0].value * by, readings[0].step * by)
            yield Figure(found[0], found.start(), (share, *readings), "percent")
            continue
        may_be_unscaled = suffix.strip() == "m"  # metres
        if not suffix and (rest := _RANGE.match(after)):
            # The scale at a range's end is also the start's in "3 to 5 million", but not in "900 to 5M".
            unit = _unit(after[rest.end() :])[0]
            may_be_unscaled = unit != 1
        unscaled = readings if may_be_unscaled else []
        scale = 1 if isinstance(unit, str) else unit
        scaled = [Reading(each.value * scale, each.step * scale) for each in readings]
        hedge = next((name for name, words in _BEFORE.items() if words.search(before)), None)
        hedge = hedge or ("over" if _OR_MORE.match(after, len(suffix)) else None)
        if readings:
            kind: Kind = unit if isinstance(unit, str) else "amount"
            yield Figure(found[0] + suffix, found.start(), (*scaled, *unscaled), kind, scale, hedge)


def numbers_in(text: str) -> set[float]:
    """Every value that the digits in SQL or in a tool's output could be, with no regard to the words."""
    found = re.findall(r"\d+(?:\.\d+)?(?:[eE][-+]?\d\d?)?", text)
    grouped = re.findall(r"(?<![\d.])\d{1,3}(?:,\d{3})+(?:\.\d+)?", text)
    return {float(each.replace(",", "")) for each in (*found, *grouped) if len(each) < 40}


def _odds(before: str, whole: str) -> Reading | None:
    """Odds such as "1 in 25", as a percentage."""
    found = next((each for each in _ODDS.finditer(before + whole) if each.start(2) == len(before)), None)
    if not found or not 1 < (count := int(whole[:9])) < 1900:
        return None
    share = 100 * (int(found[1]) if found[1].isdecimal() else 1) / count
    return Reading(share, share / count if count > 10 else min(share / 3, 8))


def _unit(after: str) -> tuple[float | Kind, str]:
    found = ((unit, match[0]) for unit, words in _UNITS if (match := words.match(after)))
    return max(found, key=lambda each: len(each[1]), default=(1, ""))


def _readings(digits: str, power: str | None) -> list[Reading]:
    digits, readings = re.sub(r"[^\d.,]", "", digits), []
    for point, comma in (".,", ",."):
        whole, _, decimals = digits.partition(point)
        grouped = re.fullmatch(rf"\d*|[1-9]\d{{0,2}}(?:[{comma}]\d{{2,3}})*[{comma}]\d{{3}}", whole)
        if grouped and re.fullmatch(r"\d*", decimals) and len(digits) < 40:
            times = float(f"1{power or ''}")
            value = float(f"0{whole.replace(comma, '')}.{decimals}0")
            readings.append(Reading(value * times, times / 10 ** len(decimals)))
    return list(dict.fromkeys(readings))


def _roundness(value: float, step: float) -> float:
    """What a round number may have been rounded to: 1,000 for 48,000, and 5 for 35."""
    digits = str(round(value / step))
    zeros = len(digits) - len(digits.rstrip("0")) if value else 0
    return float(step * 10**zeros * (5 if len(digits) > zeros + 1 and digits.rstrip("0")[-1] == "5" else 1))
