"""`weak`: wrong variants of an expected query that the judge would pass."""

from functools import partial

import pyarrow as pa
from sqlglot import exp

from medpartd.assistants.answer import Answer, Exchange
from medpartd.audit.context import AuditContext
from medpartd.audit.data import AnswerKey, InvalidQuestion
from medpartd.audit.proofs import why_right
from medpartd.audit.remembered import check_changed_turns
from medpartd.audit.report import AuditResult, Remark
from medpartd.audit.variants import Variant, variants_of
from medpartd.judge.expected import Expected
from medpartd.judge.verdict import NotJudged, Verdict
from medpartd.phrases import counted
from medpartd.runs.assertions import check_all
from medpartd.sql.errors import QueryError
from medpartd.sql.parsing import parse
from medpartd.suites.questions import Question

_ONLY_ZEROS = (
    "Its expected figures are only zeros, which many wrong queries give too. Look for a value that no row "
    "has, or a division of whole numbers. If zero is the right answer, set empty_ok."
)


def check_weak(audit: AuditContext) -> AuditResult:
    result = check_changed_turns(audit, partial(_try_variants, audit))
    result.summary = (
        f"{counted(result.examined, 'wrong variant')} judged; "
        f"{len(result.explained):,} passed and shown to be right after all"
    )
    return result


def check_valid(audit: AuditContext) -> AuditResult:
    """The quick part of `weak`: questions that can judge no answer at all."""

    def validate(question: Question) -> AuditResult:
        try:
            audit.answer_key(question)
        except InvalidQuestion as problem:
            return AuditResult(examined=1, findings=[Remark(question.id, str(problem))])
        return AuditResult(examined=1)

    return audit.check_each(audit.suite.questions.turns, validate)


def _try_variants(audit: AuditContext, question: Question) -> AuditResult:
    if not question.expected_sql:
        return AuditResult(skipped=[Remark(question.id, "It has no expected_sql to vary.")])
    try:
        key = audit.answer_key(question)
    except InvalidQuestion as problem:
        return AuditResult(findings=[Remark(question.id, f"It can judge no answer: {problem}")])
    data, result, where = key.data, AuditResult(), ""
    if data is not audit.data_of(question):
        where = f" on {data.name}"
        result.skipped.append(Remark(question.id, f"Not valid on the loaded data, so audited{where}."))
    if not question.empty_ok and _is_only_zeros(key.alternatives[0]):
        result.findings.append(Remark(question.id, _ONLY_ZEROS, question.expected_sql))
        return result  # most variants would pass, all for this one reason
    for variant in variants_of(parse(question.expected_sql, data.dialect), data.dialect, data.years):
        try:
            table = data.variant_result(variant.sql)
            verdict = key.pass_of(table, variant.sql)
        except (QueryError, NotJudged):
            continue  # a variant that cannot be judged says nothing about the question
        result.examined += 1
        if not verdict or _fails_an_assertion(key, variant, table):
            continue
        if reason := why_right(variant, key):
            remarks = result.explained
        elif len(data.years) == 1 and _drops_the_year(variant):  # no edit to the question could mend that
            remarks, reason = result.skipped, f"only {data.years[0]} is loaded"
        else:
            remarks, reason = result.findings, _why_it_passes(key, table, verdict)
        remarks.append(Remark(question.id, f"Passes {variant.change}{where}: {reason}.", variant.sql))
    if not result.examined:
        result.skipped.append(Remark(question.id, "Its query has nothing to vary."))
    return result


def _is_only_zeros(expected: Expected) -> bool:
    """Labels do not count: a zero for each region tests no calculation."""
    measures = [column for at, column in enumerate(expected.result.columns) if at not in expected.keys]
    cells = (column.cell(row) for column in measures for row in range(expected.result.rows))
    return expected.weak or (bool(measures) and not any(cells))


def _fails_an_assertion(key: AnswerKey, variant: Variant, table: pa.Table) -> bool:
    """An assertion that needs a transcript or a model cannot be checked here, so it never fails a variant."""
    question = key.question
    answer = Answer(question_id=question.id, exchanges=[Exchange(prompt=question.question, sql=variant.sql)])
    return any(each.status == "fail" for each in check_all(question, answer, table, key.data.info))


def _drops_the_year(variant: Variant) -> bool:
    names = {name.name.lower() for name in variant.node.find_all(exp.Identifier)}
    return variant.mistake == "filter" and "year" in names


def _why_it_passes(key: AnswerKey, table: pa.Table, verdict: Verdict) -> str:
    expected = key.alternatives[0].result
    if key.alternatives[0].weak:
        return "the expected result is empty or zero, like that of any query that finds nothing"
    if verdict.matched:
        return f"its result matches accept_sql {verdict.matched}"
    if (extra := table.num_rows - expected.rows) > 0:
        return f"the judge allows its {counted(extra, 'extra row')}; `extra_rows: forbid` would not"
    if verdict.other_form:
        return "it gives the same facts in another form"
    try:
        same = bool(key.strict().pass_of(table))
    except NotJudged:
        same = False
    if same:
        return "this data gives the same result either way, though other data need not"
    return f"its numbers differ, but by less than the `tolerance` of {key.terms.tolerance * 100:g}%"
