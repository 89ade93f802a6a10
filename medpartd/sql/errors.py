"""The ways in which a query can be at fault."""

from typing import ClassVar

from medpartd.errors import MedpartdError


class QueryError(MedpartdError):
    """The query is at fault: it is invalid, or failed while it ran."""

    kind: ClassVar[str] = "query"
    bytes_billed: int = 0


class GuardRejection(QueryError):
    """The guard refused to run the query."""

    kind = "guard"


class LimitExceeded(QueryError):
    """The query passed a cap on time, memory, rows or bytes."""

    kind = "limit"


class Untranslatable(QueryError):
    """Valid SQL that cannot be run here, which is not its author's fault."""

    kind = "untranslatable"
