"""Single cells: which ones are the same, and how a reason shows them."""

import math
import re
from collections.abc import Hashable, Iterable, Mapping
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

# No sign of formatting: `007` and `1,000` are not plain.
PLAIN_NUMBER = r"-?(0|[1-9][0-9]{0,80})(\.[0-9]+)?([eE][-+]?[0-9]{1,3})?"
_PLAIN_NUMBER = re.compile(PLAIN_NUMBER)
_ISO_MOMENT = re.compile(r"\d{4}-\d\d-\d\d([t ]\d\d:\d\d.*)?")
_ISO_TIME = re.compile(r"\d\d:\d\d:\d\d(\.\d+)?")
FLOAT_NOISE = 1e-12  # equal sums of floats differ by this share when added in another order
_NESTED_DIGITS = 12
_SHOWN_CHARACTERS = 60

Synonyms = Mapping[Hashable, Hashable]


def is_number(value: object) -> bool:
    return isinstance(value, int | float | Decimal) and not isinstance(value, bool)


def canonical(value: Any) -> Hashable:
    """A form in which cells that are the same are equal. NULL and NaN are None."""
    if isinstance(value, str):
        return value.strip().casefold()
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return None if math.isnan(value) else value
    if isinstance(value, Decimal):
        return _canonical_decimal(value)
    if isinstance(value, datetime):
        return value.astimezone(UTC).replace(tzinfo=None) if value.tzinfo else value
    if isinstance(value, date):
        return datetime.combine(value, time())
    if isinstance(value, UUID):
        return str(value)
    if isinstance(value, bytearray | memoryview):
        return bytes(value)
    if isinstance(value, dict):
        return tuple(map(_canonical_member, value.values()))
    if _is_interval(value):
        return _as_duration(value)
    if isinstance(value, list | tuple):
        return tuple(map(_canonical_member, value))
    if hasattr(value, "tolist"):
        return canonical(value.tolist())
    return value if isinstance(value, Hashable) else repr(value)


def _is_interval(value: object) -> bool:
    """Arrow's, which keeps months, days and nanoseconds apart."""
    return isinstance(value, tuple) and hasattr(value, "months")


def _as_duration(interval: Any) -> Hashable:
    """A month is 30 days, as it is when DuckDB, PostgreSQL or BigQuery compares intervals."""
    days = 30 * interval.months + interval.days
    if abs(days) >= timedelta.max.days // 2:
        return days, interval.nanoseconds
    return timedelta(days, microseconds=interval.nanoseconds // 1_000)


def _canonical_decimal(value: Decimal) -> Hashable:
    if value.is_nan():
        return None
    if value.is_finite() and value == value.to_integral_value():
        return int(value)
    # The float 1.1 stands for the decimal 1.1, though their binary values differ.
    return float(value) if Decimal(repr(float(value))) == value else value


def _canonical_member(value: object) -> Hashable:
    member = canonical(value)
    if isinstance(member, float | Decimal) and math.isfinite(member) and member != int(member):
        return float(f"{float(member):.{_NESTED_DIGITS}g}")  # a sum's last digits vary from run to run
    return member


def spelled(text: str) -> Hashable:
    """The number, date or time that canonical text spells plainly, or None."""
    if _PLAIN_NUMBER.fullmatch(text):
        exact = Decimal(text)
        return float(text) if "e" in text else _canonical_decimal(exact)
    try:
        if _ISO_MOMENT.fullmatch(text):
            return canonical(datetime.fromisoformat(text.upper()))
        if _ISO_TIME.fullmatch(text):
            return time.fromisoformat(text)
    except ValueError:
        pass
    return None


def as_number(value: object) -> float | None:
    """A cell as a quantity; None where it is none, NULL included."""
    plain = canonical(value)
    if isinstance(plain, str):
        plain = spelled(plain)
    if type(plain) is int:
        plain = Decimal(plain)  # past the largest float it is infinite, where an int would raise
    return float(plain) if is_number(plain) else None  # type: ignore[arg-type]


def synonyms_of(pairs: Iterable[tuple[object, object]]) -> Synonyms:
    """Each declared value, mapped to one representative of all that it is equivalent to."""
    groups: dict[Hashable, list[Hashable]] = {}
    for pair in pairs:
        left, right = map(canonical, pair)
        if left is None or right is None:
            continue
        kept, merged = groups.setdefault(left, [left]), groups.setdefault(right, [right])
        if kept is not merged:
            if len(kept) < len(merged):
                kept, merged = merged, kept
            kept.extend(merged)
            groups.update(dict.fromkeys(merged, kept))
    return {value: group[0] for value, group in groups.items()}


def show(value: object) -> str:
    if canonical(value) is None:
        return "NULL"
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e20 else f"{value:.12g}"
    text = str(_as_duration(value) if _is_interval(value) else value)
    if len(text) > _SHOWN_CHARACTERS:
        text = text[:_SHOWN_CHARACTERS] + "…"
    return repr(text) if isinstance(value, str) else text


def without_noise(value: float) -> float:
    """Twelve digits, and always the cents. Past those, a sum of floats shows only its rounding."""
    return round(value, 2) if abs(value) >= 1e10 else float(f"{value:.12g}")
