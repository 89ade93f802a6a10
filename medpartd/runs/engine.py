"""Carries out an experiment: every question at once, each from its reference to its judgments."""

from collections.abc import Sequence
from contextlib import AsyncExitStack, ExitStack
from functools import partial
from itertools import islice

from medpartd.assistants.table_tools import table_tools
from medpartd.assistants.tools import ALWAYS_OFFERED, DRAW_CHART
from medpartd.runs.account import Shared
from medpartd.runs.attempts import Attempts
from medpartd.runs.background import each_at_once, run_watched
from medpartd.runs.budget import Budget
from medpartd.runs.confirming import judge_earlier_answers, recheck_what_broke
from medpartd.runs.conversation import Conversation, OpenAssistant
from medpartd.runs.events import OnEvent, QuestionJudged, RunStarted, Slowed, ignore
from medpartd.runs.giving_up import cancelling_batches
from medpartd.runs.grader import Grader
from medpartd.runs.history import history_of
from medpartd.runs.models import Judgment
from medpartd.runs.plan import Experiment, Plan
from medpartd.runs.record import Record
from medpartd.runs.recording import recording
from medpartd.runs.reference import Reference
from medpartd.runs.validation import Validator, validated
from medpartd.suites.questions import Question


def carry_out(experiment: Experiment, on_event: OnEvent = ignore) -> list[Record]:
    """One record for each plan. However it ends, what was paid for is saved."""
    suite = experiment.suite
    suite.any_database.warm_up()
    with ExitStack() as stack:
        # Closed first to last, so that the runs are numbered in the order of the plans.
        closers = [stack.enter_context(ExitStack()) for _ in experiment.plans]
        records = [closers.pop().enter_context(recording(plan, experiment)) for plan in experiment.plans]
        for plan, record in zip(experiment.plans, records, strict=True):
            on_event(RunStarted(record, len(plan.questions) * plan.repeats))
        with cancelling_batches(experiment.plans, records):
            run_watched(partial(_work, experiment, records), on_event, suite.close)
    return records


async def _work(experiment: Experiment, records: Sequence[Record], emit: OnEvent) -> None:
    suite, settings = experiment.suite, experiment.suite.project.settings
    spent = sum(each.spent().committed_usd for each in history_of(suite).made_with(records[0]))
    at_once = sum(min(len(plan.questions) * plan.repeats, plan.concurrency) for plan in experiment.plans)
    budget = Budget(experiment.max_cost, spent, at_once)
    shared = Shared(suite.any_database, budget, settings, lambda reason: emit(Slowed(reason)))
    widest = max(plan.concurrency for plan in experiment.plans)
    asked = {each.id: each for plan in experiment.plans for each in plan.questions}
    asks_anyone = any(plan.assistant and not plan.assistant.info.replayed for plan in experiment.plans)
    validator = Validator(suite, in_turn=() if asks_anyone else asked.values())
    async with AsyncExitStack() as stack:
        if asks_anyone:
            # A model's SDK takes most of a second to import, in which the database would stand idle.
            stack.enter_context(validator.working_ahead(islice(asked.values(), 2 * widest)))
        grader = await _opened_grader(experiment, records[0], stack)
        runs = [
            Attempts(plan, record, await _opened(plan, record, stack), shared, emit, grader)
            for plan, record in zip(experiment.plans, records, strict=True)
        ]
        await each_at_once(
            partial(_question, runs, validator, emit), asked.values(), widest, when_idle=not asks_anyone
        )
        for run in runs:
            await judge_earlier_answers(run, validator, shared)
        await each_at_once(partial(recheck_what_broke, validator=validator, emit=emit), runs)


async def _opened(plan: Plan, record: Record, stack: AsyncExitStack) -> dict[str, OpenAssistant]:
    """By the name of the database that it is told of."""
    if plan.assistant is None:
        return {}
    respond = await stack.enter_async_context(plan.assistant.open(plan.suite, record.run.id))
    charts = any(question.follow_ups for question in plan.suite.questions.questions)
    dearest = max((each.usage.usd for answer in record.answers() for each in answer.exchanges), default=0)
    return {
        name: OpenAssistant(
            respond,
            suite.prompt,
            [*ALWAYS_OFFERED, *[DRAW_CHART] * charts, *table_tools(suite.database)],
            dearest,
        )
        for name, suite in plan.suite.parts.items()
    }


async def _opened_grader(experiment: Experiment, record: Record, stack: AsyncExitStack) -> Grader | None:
    """One for all the runs, and taught the same for each."""
    if not (grader := experiment.plans[0].grader):
        return None
    suite = experiment.suite.taught_by(grader.files)
    return Grader(grader.info, await stack.enter_async_context(grader.open(suite, record.run.id)), suite)


async def _question(
    runs: Sequence[Attempts], validator: Validator, emit: OnEvent, question: Question
) -> None:
    """Its expected queries run once, for all assistants and repeats. The first attempt pays for them."""
    work = [
        (run, [run.conversation(question, attempt) for attempt in run.plan.attempts_at(question)])
        for run in runs
        if question.id in run.plan.ids
    ]
    with ExitStack() as stack:
        for assistant in filter(None, (run.plan.assistant for run, _ in work)):
            stack.enter_context(assistant.expecting_question())
        reference = await validator.reference(question, work[0][1][0].account)
    emit(validated(question, reference))
    await each_at_once(lambda each: _all_attempts(*each, question, reference, emit), work)


async def _all_attempts(
    run: Attempts,
    conversations: Sequence[Conversation],
    question: Question,
    reference: Reference | Exception,
    emit: OnEvent,
) -> None:
    judgments: dict[int, Judgment] = {}

    async def attempt(conversation: Conversation) -> None:
        judgments[conversation.answer.attempt] = await run.make(question, reference, conversation)

    await each_at_once(attempt, conversations)
    scored = [(each.answer, judgments[each.answer.attempt]) for each in conversations[: run.plan.repeats]]
    emit(QuestionJudged(run.record, question, scored))
