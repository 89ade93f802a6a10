"""From one saved reply to its judgment. Repeatable, and never calls a model."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

import anyio

from medpartd.assistants.answer import Answer, Exchange
from medpartd.assistants.protocol import BudgetReached, NoReply
from medpartd.databases.protocol import DatabaseUnavailable, QueryResult
from medpartd.judge.results import Result
from medpartd.judge.verdict import Verdict
from medpartd.runs.account import Account
from medpartd.runs.answer_key import NO_KEY_SEEN, saw_the_key
from medpartd.runs.assertions import check_all, structured
from medpartd.runs.declining import AS_EXPECTED, counts_as, gave_up, why_unanswered, why_wrong
from medpartd.runs.models import AssertionResult, Cause, Conditions, Context, Judgment, Outcome, Status
from medpartd.runs.moments import at_one_moment
from medpartd.runs.previews import preview
from medpartd.runs.reference import InvalidQuestion, Reference
from medpartd.sql.clock import reads_clock
from medpartd.sql.errors import GuardRejection, LimitExceeded, QueryError, Untranslatable
from medpartd.suites.questions import Question, Refusal

Query = Callable[[str], Awaitable[QueryResult]]

_FEW_CELLS = 500


class StaleAnswer(NoReply):
    pass


_ERROR_CAUSES: dict[type[Exception], Cause] = {
    InvalidQuestion: "invalid_question",
    Untranslatable: "untranslatable",
    DatabaseUnavailable: "outage",
    BudgetReached: "budget",
    StaleAnswer: "stale",
    NoReply: "no_reply",
}


@dataclass(frozen=True)
class TurnUnderTest:
    """One turn of an answer, with what it is judged by."""

    whole: Question
    answer: Answer
    number: int  # from 1
    reference: Reference
    conditions: Conditions
    context: Context

    @cached_property
    def question(self) -> Question:
        return self.whole.turns[self.number - 1]

    @property
    def reply(self) -> Exchange:
        return self.answer.exchanges[self.number - 1]

    @property
    def sql(self) -> str | None:
        """A follow-up that is to run no SQL is answered by the query that still stands."""
        if self.number > 1 and self.whole.follow_ups[self.number - 2].sql_rerun is False:
            so_far = reversed(self.answer.exchanges[: self.number])
            return None if self.reply.declined else next((each.sql for each in so_far if each.sql), None)
        return self.reply.sql

    @property
    def needs_sql(self) -> bool:
        """A follow-up with no check of its result may be small talk."""
        return self.question.needs_result or (self.number == 1 and not self.question.expect)

    @cached_property
    def declined(self) -> tuple[Refusal, ...]:
        return counts_as(self.reply, self.context.dialect)

    def outcome(self, status: Status, reason: str, cause: Cause | None) -> Outcome:
        return _outcome(self.answer, status, reason, cause).model_copy(
            update={"sql": self.reply.sql, "declined": self.declined}
        )


def not_judged(answer: Answer, error: Exception) -> Judgment:
    cause: Cause = next(
        (cause for kind, cause in _ERROR_CAUSES.items() if isinstance(error, kind)), "undecided"
    )
    detail = getattr(error, "message", f"{type(error).__name__}: {error}")
    return Judgment(outcome=_outcome(answer, "error", f"Not judged: {detail}", cause))


async def judge_turn(turn: TurnUnderTest, account: Account) -> Judgment:
    """Where the data or the clock can move, a failure stands only if both queries ran at one moment."""
    if not (turn.sql and turn.reference.alternatives):
        return await _judge(turn, account.run)
    if not (turn.reference.reads_clock or reads_clock(turn.sql)):
        judgment = await _judge(turn, account.run)
        differs = judgment.outcome.cause == "result"
        if not (differs and await anyio.to_thread.run_sync(account.shared.database.may_have_changed)):
            return judgment
    moment = await at_one_moment(turn.reference, turn.sql, account)
    return await _judge(replace(turn, reference=moment.reference), moment.run)


async def _judge(turn: TurnUnderTest, query: Query) -> Judgment:
    question, conditions = turn.question, turn.conditions
    checked = question.queries or question.expect or question.plain_assertions
    if turn.number == 1 and not (checked or structured(question, conditions.data)):
        raise InvalidQuestion("its only assertions need the full real data")

    if turn.number == 1 and saw_the_key(turn.whole, turn.answer):
        outcome = turn.outcome(
            "fail", "Its transcript shows the answer key, so it proves nothing.", "answer_key"
        )
        return Judgment(outcome=outcome.model_copy(update={"checked": {NO_KEY_SEEN: False}}))
    ran, failure = None, None
    if question.expect:
        if wrong := why_wrong(question.expect, turn.reply, turn.declined):
            failure = turn.outcome("fail", wrong, "not_declined")
    elif turn.needs_sql and (
        question.needs_result or not turn.sql or not conditions.assistant.has_own_database
    ):
        ran, failure = await _run(turn, query)
    if _is_quick_to_decide(turn, ran):
        return _decide(turn, ran, failure)
    return await anyio.to_thread.run_sync(_decide, turn, ran, failure)


def _is_quick_to_decide(turn: TurnUnderTest, ran: QueryResult | None) -> bool:
    """Then handing it to a thread would cost more than it holds up the other questions."""
    cells = sum(each.result.rows * len(each.result.columns) for each in turn.reference.alternatives)
    rows, columns = ran.fetched.shape if ran else (0, 0)
    return cells + rows * columns <= _FEW_CELLS and not turn.question.assertions


async def _run(turn: TurnUnderTest, query: Query) -> tuple[QueryResult | None, Outcome | None]:
    failed = partial(turn.outcome, "fail")
    if not turn.sql:
        ending = turn.reply.ending
        return None, failed(f"The answer holds no SQL{f': {ending}' if ending else ''}.", "no_answer")
    try:
        return await query(turn.sql), None
    except Untranslatable:
        raise
    except GuardRejection as error:
        return None, failed(f"The guard rejected the answer: {error}", "guard")
    except LimitExceeded as error:
        return None, failed(f"The answer passed a limit: {error}", "limit")
    except QueryError as error:
        return None, failed(f"The answer does not run: {error}", "query")


def _decide(turn: TurnUnderTest, ran: QueryResult | None, failure: Outcome | None) -> Judgment:
    reference, verdict = turn.reference, None
    result = Result.of(ran.fetched) if ran else None
    if reference.alternatives and result:
        verdict = reference.judge(result, turn.sql)
    table = ran.table if ran and turn.question.assertions else None
    assertions = check_all(turn.whole, turn.answer, table, turn.conditions.data, turn.number)
    outcome = failure or _combine(turn, verdict, assertions)
    if turn.needs_sql and outcome.cause in ("no_answer", "result") and gave_up(turn.sql, turn.declined):
        outcome = turn.outcome("fail", why_unanswered(turn.reply), "declined")
    outcome.checked = {each.text: each.status == "pass" for each in assertions if each.status != "error"}
    judgment = Judgment(outcome=outcome, assertions=assertions)
    failed = outcome.status == "fail"
    if result:
        judgment.actual = preview(result, verdict.actual_marks if verdict is not None else (), failed=failed)
    if reference.alternatives:
        expected = reference.alternatives[outcome.matched or 0]
        judgment.expected = preview(
            expected.result, verdict.expected_marks if verdict is not None else (), failed=failed
        )
        judgment.keys = tuple(sorted(expected.keys))
    return judgment


def _combine(turn: TurnUnderTest, verdict: Verdict | None, assertions: list[AssertionResult]) -> Outcome:
    """What code found wrong decides first. An assertion that could not be checked is never a pass."""
    if verdict is not None and not verdict.substantive:
        return turn.outcome("fail", verdict.reason, "result")
    failed = [each for each in assertions if each.status == "fail"]
    by_the_model = all(each.model_graded for each in failed)
    if by_the_model and (unchecked := [each for each in assertions if each.status == "error"]):
        return turn.outcome("error", f"Not judged: {_with_evidence(unchecked[0])}", "undecided")
    if failed:
        outcome = turn.outcome(
            "fail", " ".join(f"Failed: {_with_evidence(each)}" for each in failed), "assertion"
        )
        outcome.model_graded = by_the_model
        return outcome
    held = f"Assertions passed: {len(assertions)} of {len(assertions)}." if assertions else ""
    found = verdict.reason if verdict is not None else AS_EXPECTED.get(turn.question.expect, "")
    outcome = turn.outcome("pass", f"{found} {held}".strip() or "There is nothing to check.", None)
    outcome.exact = verdict is None or verdict.exact
    if verdict is not None:
        outcome.matched, outcome.weak = verdict.matched, verdict.weak
        outcome.needed_tolerance, outcome.other_form = verdict.needed_tolerance, verdict.other_form
    outcome.model_graded = any(each.model_graded for each in assertions)
    return outcome


def _with_evidence(result: AssertionResult) -> str:
    return f"“{result.text.rstrip('.')}”: {result.evidence.rstrip('.')}."


def _outcome(answer: Answer, status: Status, reason: str, cause: Cause | None) -> Outcome:
    return Outcome(
        id=answer.question_id,
        attempt=answer.attempt,
        status=status,
        reason=reason,
        cause=cause,
        sql=answer.sql,
    )
