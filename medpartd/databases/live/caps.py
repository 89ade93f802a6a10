"""The caps on a result's rows and memory, which hold while it streams."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, islice
from typing import Any

from medpartd.databases.protocol import MAX_RESULT_ROWS
from medpartd.sql.errors import LimitExceeded

_LARGEST_BATCH = 2_000


def check_size(rows: int, size: int, memory_bytes: int) -> None:
    if rows > MAX_RESULT_ROWS:
        raise LimitExceeded(
            f"It returns more than {MAX_RESULT_ROWS:,} rows: aggregate, filter or add a LIMIT."
        )
    if size > memory_bytes:
        raise LimitExceeded(
            f"Its result needs more than {memory_bytes / 1024**2:,.0f} MiB (setting `query_memory`)."
        )


def capped(stream: Iterable[Any], memory_bytes: int) -> list[Sequence[Any]]:
    """Stops reading at a cap. Batches start small, as one row may be huge."""
    rows: list[Sequence[Any]] = []
    waiting, size = iter(stream), 0
    while batch := list(islice(waiting, min(len(rows) + 8, _LARGEST_BATCH))):
        if isinstance(batch[0], Mapping):
            batch = [tuple(row.values()) for row in batch]
        rows += batch
        size += sum(map(sys.getsizeof, chain.from_iterable(batch)))
        check_size(len(rows), size, memory_bytes)
    return rows
