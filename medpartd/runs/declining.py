"""Whether a reply declined or asked back, and whether that was right."""

import re
import textwrap
from typing import get_args

from sqlglot import exp

from medpartd.assistants.answer import Reply
from medpartd.errors import MedpartdError
from medpartd.judge.figures.reading import read_figures
from medpartd.sql.parsing import nodes_of
from medpartd.suites.questions import Refusal

AS_EXPECTED: dict[Refusal | None, str] = {
    "decline": "It declined, as the data cannot answer this.",
    "clarify": "It gave no answer yet, as the question has more than one reading.",
}
_DID = {"decline": "declined", "clarify": "asked what was meant"}
# A text that gives a figure, as in "We have 40 staff", has answered unless it also has words like these.
_DENIES = re.compile(
    r"n['\u2019]t\b|\b(?:not?|none|nothing|never|neither|cannot|unable|only(?! \W*\d)|lack\w*|missing|"
    r"without|sorry|unfortunately|outside|beyond|unavailable|unknown|"
    r"nicht|kein\w*|nur|pas|aucun\w*|s[oó]lo|não|non|niet|geen)\b|[不没無无]|ません",
    re.I,
)
_ASKS_BACK = re.compile(
    r"[?\uff1f]|\b(?:ambiguous|unclear|clarify|specify|(?:me|know|say) which|could|whether)\b", re.I
)


def counts_as(reply: Reply, dialect: str) -> tuple[Refusal, ...]:
    """The refusals that the reply satisfies: the one that it named, or those that its words allow."""
    if reply.declined:
        return (reply.declined,)
    if reply.ending or (reply.sql and _may_read_a_table(reply.sql, dialect)):
        return ()
    if not next(read_figures(reply.text), None) or _DENIES.search(reply.text):
        return get_args(Refusal)
    return ("clarify",) if _ASKS_BACK.search(reply.text) else ()


def why_wrong(expect: Refusal, reply: Reply, declined: tuple[Refusal, ...]) -> str | None:
    if expect in declined:
        return None
    if declined:
        did = _DID[declined[0]]
    elif reply.sql:
        did = "answered with a query"
    else:
        did = f"gave no answer ({reply.ending})" if reply.ending else "answered with a figure"
    return f"It {did}, but should have {_DID[expect]}."


def gave_up(sql: str | None, declined: tuple[Refusal, ...]) -> bool:
    """`SELECT 'Sorry'` declines, but `SELECT 42` tries to answer."""
    return bool(declined) and not re.search(r"\d", sql or "")


def why_unanswered(reply: Reply) -> str:
    if reply.declined:
        did = f"It {_DID[reply.declined]}"
    else:
        did = "Its query reads no table" if reply.sql else "The answer holds no SQL"
    said = f" It said: “{textwrap.shorten(reply.text[:1000], 200, placeholder='…')}”" if reply.text else ""
    return f"{did}, but the data can answer this.{said}"


def _may_read_a_table(sql: str, dialect: str) -> bool:
    """SQL that cannot be read was an attempt to answer."""
    try:
        nodes = nodes_of(sql, dialect)
    except MedpartdError:
        return True
    no_data = {each.alias.lower() for each in nodes if isinstance(each, exp.CTE) and not each.find(exp.Table)}
    names = {table.name.lower() for table in nodes if isinstance(table, exp.Table)}
    return not (isinstance(nodes[0], exp.Query) and names <= {"dual", *no_data})
