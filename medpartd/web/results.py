"""The part of a result that a page shows."""

from medpartd.databases.rows import Fetched
from medpartd.judge.results import Result
from medpartd.runs.models import Preview
from medpartd.runs.previews import with_first_rows

_ROWS = 100
_CELLS = 3000


def first_rows(fetched: Result | Fetched, row_count: int | None = None) -> Preview:
    """`row_count` is that of the whole result, where `fetched` is only its start."""
    result = Result.of(fetched)
    shown = with_first_rows(result, max(min(_ROWS, _CELLS // max(len(result.columns), 1)), 5))
    return shown if row_count is None else shown.model_copy(update={"row_count": row_count})
