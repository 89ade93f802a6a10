"""What a run does before it calls a question broken: compare like with like, and rule out bad luck."""

from functools import partial

from medpartd.errors import MedpartdError
from medpartd.runs.account import Shared
from medpartd.runs.attempts import Attempts
from medpartd.runs.background import each_at_once
from medpartd.runs.comparison import Comparison, compare, judged_alike
from medpartd.runs.events import OnEvent, Slowed
from medpartd.runs.gate import gate_baseline
from medpartd.runs.history import history_of
from medpartd.runs.judging import not_judged
from medpartd.runs.models import Outcome
from medpartd.runs.record import Record
from medpartd.runs.statistics import BEYOND_DOUBT, is_settled
from medpartd.runs.turns import judge_answer
from medpartd.runs.validation import Validator
from medpartd.suites.questions import Question


async def judge_earlier_answers(run: Attempts, validator: Validator, shared: Shared) -> None:
    """Where the rules have changed, judge the answers of the runs that this one is compared with by them."""
    record, history = run.record, history_of(run.plan.suite)
    others = (history.previous(record), gate_baseline(history, record))
    for other in {each.run.id: each for each in others if each}.values():
        if other.run.id == record.run.rejudged_from:
            continue  # a rejudge is made to show what the new rules change
        outcomes: list[Outcome] = []
        edited = [
            each
            for each in run.plan.questions
            if each.id in other.questions and not judged_alike(other, record, each.id)
        ]
        judge_again = partial(_judge_again, run, other, validator, shared, outcomes)
        await each_at_once(judge_again, edited, shared.settings.concurrency, when_idle=True)
        kept = [each for each in record.results.earlier.get(other.run.id, ()) if each.id not in run.plan.ids]
        record.results.earlier[other.run.id] = sorted(
            [*kept, *outcomes], key=lambda each: (each.id, each.attempt)
        )


async def _judge_again(
    run: Attempts,
    other: Record,
    validator: Validator,
    shared: Shared,
    outcomes: list[Outcome],
    question: Question,
) -> None:
    payer = run.conversation(question, 1)
    account = payer.account
    reference, score = await validator.reference(question, account), other.questions[question.id]
    for attempt in (each.attempt for each in score.with_rechecks):
        answer = run.saved_in(other, question, attempt)
        try:
            if isinstance(reference, Exception):
                return
            with shared.budget.holding(account):
                judgment = await judge_answer(
                    question, reference, answer, account, run.plan.conditions, other.context_of(question.id)
                )
        except MedpartdError as error:
            judgment = not_judged(answer, error)
        outcomes.append(judgment.outcome)
    if account.usage != payer.answer.usage:
        payer.save()


def to_recheck(comparison: Comparison) -> list[str]:
    is_beyond_doubt = comparison.direction < 0 and comparison.p_value < BEYOND_DOUBT
    return [] if is_beyond_doubt else comparison.regressions


async def recheck_what_broke(run: Attempts, validator: Validator, emit: OnEvent) -> None:
    """Ask again each question that passed in the baseline and has now failed. The score stays as it is."""
    plan, record = run.plan, run.record
    history = history_of(plan.suite)
    if not (plan.rechecks and (baseline := history.by_id(plan.against) or gate_baseline(history, record))):
        return
    record.collect()
    broke = set(to_recheck(compare(baseline, record)))
    if not (suspects := [each for each in plan.questions if each.id in broke]):
        return
    emit(Slowed(f"asking again what broke: {len(suspects)} of {len(plan.questions)} questions"))

    async def recheck(question: Question) -> None:
        passes = [each.substantive for each in record.questions[question.id].attempts]
        conversation = run.conversation(question, len(passes) + 1)
        reference = await validator.reference(question, conversation.account)
        while (outcome := (await run.make(question, reference, conversation)).outcome).status != "error":
            passes.append(outcome.substantive)
            if is_settled(passes, plan.repeats, len(suspects)):
                return
            conversation = run.conversation(question, len(passes) + 1)

    await each_at_once(recheck, suspects, plan.suite.project.settings.concurrency)
