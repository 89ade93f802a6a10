"""`columns`: expected columns that the question does not ask for. A right answer without them fails."""

import re
from collections.abc import Iterator
from functools import partial

from medpartd.audit.context import AuditContext
from medpartd.audit.data import AnswerKey, InvalidQuestion
from medpartd.audit.report import AuditResult, Remark
from medpartd.diagnosis.wording import SchemaAndGlossary, Wording
from medpartd.phrases import counted, listed
from medpartd.sql.analysis import Analysis, analyse
from medpartd.sql.lineage import Lineage
from medpartd.suites.questions import Question

# Each of these may bring in one more thing that is wanted.
_ONE_MORE = re.compile(
    r",|[.?!:;]\s+\S|\b(and|as well as|along|including|each|every|per|by|across|different|against|vs)\b"
    r"|\bwith (its|their|his|her|the (?!most|least|fewest|\w+est\b))",
    re.I,
)
_ASKS_FOR_ALL = r"\b(details?|info(rmation)?|everything|all (the )?(data|columns|fields)|records?|rows?)\b"
_ASKS_FOR_A_FIGURE = (
    r"\bhow (many|much|long|often)\b|(^|[.?] )(what|give|show|list|return|find)( \w+){0,2} "
    r"(highest|lowest|largest|smallest|total|average|maximum|minimum|number|count)\b"
)
_ROWS_READ = 1_000


def check_columns(audit: AuditContext) -> AuditResult:
    result = audit.check_each(audit.suite.questions.questions, partial(_check_question, audit))
    result.summary = f"{counted(result.examined, 'expected result')} read beside the question's words"
    return result


def _check_question(audit: AuditContext, whole: Question) -> AuditResult:
    """A follow-up is left out: it takes its columns from what came before."""
    question = whole.turns[0]
    if not question.queries:
        return AuditResult()
    try:
        key = audit.answer_key(question)
    except InvalidQuestion:
        return AuditResult(skipped=[Remark(question.id, "It is not valid.")])
    narrowest = min(range(len(key.alternatives)), key=lambda at: len(key.alternatives[at].result.columns))
    words = question.prompts[0]
    if not (unasked := list(_unasked(key, narrowest, SchemaAndGlossary(key.data.dialect).wording(words)))):
        return AuditResult(examined=1)
    them = "it" if len(unasked) == 1 else "them"
    detail = (
        f"The question does not seem to ask for {listed([f'`{name}`' for name in unasked])}, so a right "
        f"answer without {them} would fail. Ask for {them}, or take {them} out of the query."
    )
    return AuditResult(examined=1, findings=[Remark(question.id, detail, key.alternatives[narrowest].sql)])


def _unasked(key: AnswerKey, position: int, wording: Wording) -> Iterator[str]:
    """Only where there are more columns than the question lists things, as words for a column vary."""
    expected = key.alternatives[position]
    columns, query = expected.result.columns, analyse(expected.sql, key.data.dialect)
    if (
        not query
        or len(columns) <= 1 + len(_ONE_MORE.findall(wording.question))
        or wording.has(_ASKS_FOR_ALL)
    ):
        return
    traced = len(query.outputs) == len(columns)  # not so after a `*`
    spare = []
    for at, column in enumerate(columns):
        lineage = query.outputs[at] if traced else Lineage()
        is_named = any(_is_named(name, wording) for name in (column.name, *lineage.columns))
        if _only_ranks(query, lineage, wording) or not (is_named or lineage.aggregates):
            spare.append(at)
    labels = [at for at in expected.keys if at not in spare]
    rows = range(min(expected.result.rows, _ROWS_READ))
    tells_rows_apart = labels and len({tuple(columns[at].cell(row) for at in labels) for row in rows}) == len(
        rows
    )
    yield from (columns[at].name for at in spare if tells_rows_apart or (labels and at not in expected.keys))


def _only_ranks(query: Analysis, column: Lineage, wording: Wording) -> bool:
    """As the total does in "Which city sold the most?"."""
    ranks = bool(query.limit and column.aggregates) and column.aggregates == query.order.aggregates
    return ranks and not wording.has(_ASKS_FOR_A_FIGURE)


def _is_named(column: str, wording: Wording) -> bool:
    """Any question about a thing asks for its name. An id is asked for only in so many words."""
    parts = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", column).lower())
    if parts[-1:] == ["id"]:
        return wording.has(r"\bid(s|entifiers?)?\b")
    return any(re.search("name|title", part) or wording.names(part) for part in parts) or not parts
