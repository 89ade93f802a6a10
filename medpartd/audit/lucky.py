"""`lucky`: answers that passed on this data, and fail on other data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from medpartd.audit.context import AuditContext
from medpartd.audit.data import AnswerKey, InvalidQuestion
from medpartd.audit.lucky_passes import Counterexample, LuckyPass, LuckyPasses
from medpartd.audit.parting import Trial
from medpartd.audit.report import AuditResult, Remark
from medpartd.audit.trees import is_one_of
from medpartd.judge.values import as_number
from medpartd.judge.verdict import NotJudged
from medpartd.phrases import counted
from medpartd.runs.history import history_of
from medpartd.runs.models import Outcome
from medpartd.runs.previews import preview
from medpartd.runs.record import Record
from medpartd.sql.analysis import analyse
from medpartd.sql.errors import LimitExceeded, QueryError, Untranslatable
from medpartd.suites.audit_support import DataSample
from medpartd.suites.questions import Question
from medpartd.suites.suite import Suite

_DIGITS_BEYOND_CHANCE = 4
_ROWS_BEYOND_CHANCE = 20


@dataclass(frozen=True)
class _PassingAnswer:
    question_id: str
    turn: Question
    sql: str
    record: Record

    def skipped(self, why: str) -> AuditResult:
        return AuditResult(skipped=[Remark(self.turn.id, why, self.sql)])

    def lucky(self, fails_on: str, counterexample: Counterexample) -> AuditResult:
        detail = f"Passed in {self.record.label}, but fails on {fails_on}"
        return AuditResult(examined=1, findings=[Remark(self.turn.id, detail, self.sql, counterexample)])


def check_lucky(audit: AuditContext) -> AuditResult:
    answers = list(_latest_passes(audit.suite))
    if not answers:
        return AuditResult("no run has a passing answer to these questions as they now stand")
    samples = audit.suite.audit_support.other_samples()
    kept = {answer.record: LuckyPasses() for answer in answers}
    result = AuditResult()
    for answer, part in zip(answers, audit.map(partial(_judge_again, audit, samples), answers), strict=True):
        result.add(part)
        kept[answer.record].found += (
            LuckyPass(
                id=answer.question_id, sql=answer.sql, detail=each.detail, counterexample=each.counterexample
            )
            for each in part.findings
            if each.counterexample
        )
    for record, passes in kept.items():
        passes.save(record, {each.question_id for each in answers if each.record is record})
    others = counted(len(samples), "other sample") if samples else "generated rows"
    result.summary = f"{counted(result.examined, 'passing answer')} checked against {others}"
    return result


def _latest_passes(suite: Suite) -> Iterator[_PassingAnswer]:
    """Each question's passing answers in the last finished run that judged it in its present form."""
    records = reversed(history_of(suite).records)
    finished = [record for record in records if record.run.finished_at]
    for question in suite.questions.questions:
        for record in finished:
            score = record.questions.get(question.id) if record.is_readable else None
            if score and score.judged and score.info.version == suite.questions.version_of(question):
                passes = [_sql_of_turns(each) for each in score.attempts if each.substantive]
                for turn, answers in zip(question.turns, zip(*passes, strict=False), strict=False):
                    distinct = dict.fromkeys(filter(None, answers)) if turn.queries else ()
                    yield from (_PassingAnswer(question.id, turn, sql, record) for sql in distinct)
                break


def _sql_of_turns(outcome: Outcome) -> list[str | None]:
    return [turn.sql for turn in outcome.turns] or [outcome.sql]


def _judge_again(audit: AuditContext, samples: Sequence[DataSample], answer: _PassingAnswer) -> AuditResult:
    if is_one_of(answer.sql, answer.turn.queries, audit.data_of(answer.turn).dialect):
        return AuditResult(examined=1)
    if samples:
        return _on_samples(audit, samples, answer)
    try:
        return _on_generated_rows(audit.answer_key(answer.turn), answer)
    except InvalidQuestion:
        return answer.skipped("It is not valid.")
    except QueryError as error:
        return answer.skipped(f"No rows can be generated for it: {error}")


def _on_generated_rows(key: AnswerKey, answer: _PassingAnswer) -> AuditResult:
    trial = Trial(key, answer.sql)
    tally = trial.tally()
    if not tally.decided:
        return answer.skipped(
            "No generated rows decide it: the queries find nothing, tie or do not run on them."
        )
    if not tally.parting:
        return AuditResult(examined=1)
    share = f"{len(tally.parting)} of {counted(tally.decided, 'generated database')}"
    if not tally.is_luck:
        return answer.skipped(f"It fails on only {share}, too few to call it luck.")
    if _reads_a_copy(key, answer.sql):
        return answer.skipped(
            "It gets the same figures from other columns or tables, which generated rows do not keep in step."
        )
    counterexample, reason = trial.counterexample(tally.parting[0])
    rows = counted(sum(each.row_count for each in counterexample.tables.values()), "row")
    return answer.lucky(f"{share}. On {rows} of one: {reason}", counterexample)


def _reads_a_copy(key: AnswerKey, sql: str) -> bool:
    """As from a view or a stored total. Two sources give one long figure, or many rows, only by design."""
    expected, data = key.alternatives[0], key.data
    ours, theirs = (analyse(each, data.dialect, tuple(data.schema)) for each in (expected.sql, sql))
    if not (ours and theirs):
        return False
    other_tables = set(ours.tables).isdisjoint(theirs.tables)
    other_measures = ours.measures - theirs.columns and theirs.measures - ours.columns
    numbers = (as_number(column.cell(0)) for column in expected.result.columns if expected.result.rows)
    is_long = any(
        len(f"{abs(each):g}".replace(".", "").strip("0")) >= _DIGITS_BEYOND_CHANCE for each in numbers if each
    )
    return bool(other_tables or other_measures) and (is_long or expected.result.rows >= _ROWS_BEYOND_CHANCE)


def _on_samples(audit: AuditContext, samples: Sequence[DataSample], answer: _PassingAnswer) -> AuditResult:
    judged, failures = 0, []
    for data in map(audit.open_sample, samples):
        table = None
        try:
            key = data.answer_key(answer.turn)
            verdict = key.judge(table := data.query(answer.sql))
            reason = "" if verdict else verdict.reason
        except (InvalidQuestion, Untranslatable, LimitExceeded, NotJudged):
            continue
        except QueryError as error:
            reason = f"It does not run: {error}"
        judged += 1
        if reason:
            actual = None if table is None else preview(table)
            results = Counterexample(expected=preview(key.alternatives[0].result), actual=actual)
            failures.append((f"On {data.name}: {reason}", results))
    if not judged:
        return answer.skipped("Its answer cannot be judged on a sample.")
    if not failures:
        return AuditResult(examined=1)
    where, results = failures[0]
    return answer.lucky(f"{len(failures)} of {counted(judged, 'other sample')}. {where}", results)
