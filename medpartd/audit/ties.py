"""`tie`: rankings that are cut between rows of equal rank, so that no one result is the right one."""

from functools import partial

from medpartd.audit.context import AuditContext
from medpartd.audit.data import InvalidQuestion
from medpartd.audit.report import AuditResult, Remark
from medpartd.judge.expected import Expected
from medpartd.judge.reasons import describe_row
from medpartd.phrases import counted
from medpartd.suites.questions import Question


def check_ties(audit: AuditContext) -> AuditResult:
    result = audit.check_each(audit.turns, partial(_check_question, audit))
    result.summary = f"{counted(result.examined, 'ranking')} read past the cut"
    return result


def _check_question(audit: AuditContext, question: Question) -> AuditResult:
    try:
        key = audit.answer_key(question)
    except InvalidQuestion:
        return AuditResult(skipped=[Remark(question.id, "It is not valid.")])
    result = AuditResult()
    for position, expected in enumerate(key.alternatives):
        where = f"In accept_sql {position}: " if position else ""
        where += "" if key.data is audit.data_of(question) else f"On {key.data.name}: "
        result.examined += expected.ranked
        if tie := _tie_in(expected):
            untested = "The judge takes any of them, so that much of the answer is not tested."
            result.findings.append(Remark(question.id, f"{where}{tie} {untested}"))
    return result


def _tie_in(expected: Expected) -> str | None:
    contenders = expected.contenders
    if contenders is None:
        return None
    columns = contenders.result.columns
    for tie in contenders.ties:
        rows = range(tie.start, tie.stop)
        first = [column.cell(tie.start) for column in columns]
        # Where the tied rows look alike, it does not matter which are kept.
        if other := next((at for at in rows if [column.cell(at) for column in columns] != first), None):
            return (
                f"{'' if contenders.complete else 'At least '}{len(rows):,} rows tie for "
                f"{counted(tie.places, 'place')} at the cut, such as {describe_row(columns, tie.start)} "
                f"and {describe_row(columns, other)}."
            )
    return None
