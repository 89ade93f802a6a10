"""Reading the types that psycopg would refuse, or give as text that no other type's value could match."""

import re
from collections.abc import Callable
from decimal import Decimal
from typing import Any

import psycopg
from psycopg.abc import AdaptContext, Buffer
from psycopg.adapt import Loader

_Conversion = Callable[[bytes, Callable[[bytes], Any]], Any]  # gets the cell, and psycopg's own reader


def _loader(name: str, convert: _Conversion) -> type[Loader]:
    usual = psycopg.adapters.get_loader(psycopg.adapters.types[name].oid, psycopg.pq.Format.TEXT)

    class Converting(Loader):
        def __init__(self, oid: int, context: AdaptContext | None = None) -> None:
            super().__init__(oid, context)
            self._usual = usual(oid, context).load if usual else bytes.decode

        def load(self, data: Buffer) -> Any:
            return convert(bytes(data), self._usual)

    return Converting


def _endless(clock: bytes) -> _Conversion:
    ends = {b"infinity": b"9999-12-31" + clock, b"-infinity": b"0001-01-02" + clock}
    return lambda data, usual: usual(ends.get(data, data))


def amount(money: str) -> Decimal | str:
    """In any locale that writes cents. Without them, `1,234` may be either a thousand or a fraction."""
    if not (found := re.fullmatch(r"\D*(.*[.,]\d\d)\D*", money)):
        return money
    cents = Decimal(re.sub(r"\D", "", found[1]))
    return (-cents if re.search("[-(]", money) else cents).scaleb(-2)


_CONVERSIONS: dict[str, _Conversion] = {
    "date": _endless(b""),
    "timestamp": _endless(b" 00:00:00"),
    "timestamptz": _endless(b" 00:00:00+00"),
    "bpchar": lambda data, usual: usual(data.rstrip(b" ")),
    "money": lambda data, usual: amount(usual(data)),
}
LOADERS = {name: _loader(name, convert) for name, convert in _CONVERSIONS.items()}
