"""What `import medpartd` offers. The command line, Dagster and the app call the same functions."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, closing, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, overload

from medpartd.assistants.answer import Exchange
from medpartd.assistants.choice import AssistantLike, Choice, choices
from medpartd.evaluation import Evaluation
from medpartd.opening import open_history, open_suite
from medpartd.project import Project
from medpartd.report.publish import publish
from medpartd.runs import DEFAULT_ASK_COST, comparison
from medpartd.runs.asking import TERMINAL, Asking, chat_to_ask_in, checked_question
from medpartd.runs.budget import Budget
from medpartd.runs.chats import Chats
from medpartd.runs.engine import carry_out
from medpartd.runs.events import OnEvent, ignore
from medpartd.runs.gate import Gate
from medpartd.runs.history import history_of
from medpartd.runs.plan import Experiment
from medpartd.runs.planning import Options, plan_new, plan_rejudge, plan_resume, run_to_rejudge
from medpartd.runs.record import Record
from medpartd.suites.suite import Suite

Questions = Suite | str | Path | None


@overload
def evaluate(questions: Questions = None, *, assistant: list[Any], **options: Any) -> list[Evaluation]: ...


@overload
def evaluate(questions: Questions = None, *, model: list[str], **options: Any) -> list[Evaluation]: ...


@overload
def evaluate(
    questions: Questions = None, *, assistant: AssistantLike | None = None, **options: Any
) -> Evaluation: ...


def evaluate(  # type: ignore[misc]
    questions: Questions = None,
    *,
    assistant: AssistantLike | list[AssistantLike] | None = None,
    model: str | list[str] | None = None,
    command: str | None = None,
    answers: str | Path | None = None,
    grader: AssistantLike | Literal[False] | None = None,
    rejudge: Record | str | int | bool = False,
    resume: bool = False,
    batch: bool = False,
    only: Sequence[str] | str = (),
    tag: Sequence[str] | str = (),
    repeats: int = 1,
    max_cost: float | None = None,
    note: str = "",
    against: str | int | None = None,
    fail_under: float | None = None,
    fail_on_regression: bool = False,
    skills: Sequence[Path | None] = (None,),
    launch: str | None = None,
    approve: Callable[[Experiment], None] = lambda experiment: None,
    on_event: OnEvent = ignore,
) -> Evaluation | list[Evaluation]:
    """Have the questions answered, judge the answers, and store the run with its report.

    `questions` is a question file; by default the project's. The answers come from `assistant` (a function,
    or a name in medpartd.toml), `model`, `command` or the file `answers`; with none of these, from the model
    of the settings; with `rejudge`, from that stored run. A list as `assistant` or `model` makes a run for
    each, under one ceiling, and gives a list. `grader` grades sentence assertions: by default that of the
    settings, and with False the assistant itself.

    Calling this is consent to spend `max_cost` USD (5 by default). `approve` sees the plans first, and may
    raise to stop them. `on_event` is called in this thread as the work goes on. The other arguments are the
    options of `medpartd eval`.
    """
    suite = _suite(questions)
    only, tags = ([each] if isinstance(each, str) else each for each in (only, tag))
    options = Options(
        only=tuple([each.id for each in suite.questions.select(only, tags=tags)] if tags else only),
        repeats=repeats,
        max_cost=max_cost,
        note=note,
        against=None if against is None else str(against),
        rechecks=fail_on_regression,
        launch=launch,
        skills=skills,
        grader=grader,
    )
    given = assistant if isinstance(assistant, list) else [assistant]
    file = None if answers is None else Path(answers).absolute()
    chosen = choices(given, [model] if isinstance(model, str) else model or [], command, file)
    if rejudge is not False:
        experiment = plan_rejudge(suite, _origin(suite, rejudge, options.only), options)
    else:
        experiment = (plan_resume if resume else plan_new)(suite, chosen, options)
    experiment = replace(experiment, plans=[plan.in_batches(batch) for plan in experiment.plans])
    approve(experiment)
    with _closing_if_ours(suite, questions):
        records = carry_out(experiment, on_event)
    history, gate = history_of(suite), Gate(fail_under, fail_on_regression)
    evaluations = [Evaluation(history, history.find(record.run.id), gate) for record in records]
    for evaluation in evaluations:
        publish(evaluation.findings)
    return evaluations if isinstance(assistant, list) or isinstance(model, list) else evaluations[-1]


def ask(
    question: str,
    questions: Questions = None,
    *,
    assistant: AssistantLike | None = None,
    database: str | None = None,
    continued: bool = False,
    max_cost: float = DEFAULT_ASK_COST,
) -> Exchange:
    """Put one question about the data of the set `questions`. The reply has `text`, `sql` and `usage`."""
    question, suite = checked_question(question), _suite(questions).on(database)
    chosen = (assistant if isinstance(assistant, Choice) else Choice(assistant)).make(suite)
    suite.require_data()
    chats = Chats.of(suite, TERMINAL)
    asking = Asking(chats, chat_to_ask_in(chats, suite.database_name, continued=continued), question)
    with _closing_if_ours(suite, questions):
        asking.wait_for_answer(suite, chosen, Budget(max_cost))
    return asking.exchange


def compare(
    before: Evaluation | str | int, after: Evaluation | str | int, questions: str | Path | None = None
) -> comparison.Comparison:
    """What `after` fixed and broke. Each is what `evaluate` returned, or a run's number or id."""
    history = open_history(Project.find(), Path(questions) if questions else None)
    pair = (
        each.record if isinstance(each, Evaluation) else history.find(str(each)) for each in (before, after)
    )
    return comparison.compare(*pair)


def _closing_if_ours(suite: Suite, questions: Questions) -> AbstractContextManager[object]:
    """Left to the garbage collector, the connections of calls in a loop could fill a server."""
    return nullcontext() if isinstance(questions, Suite) else closing(suite)


def _suite(questions: Questions) -> Suite:
    if isinstance(questions, Suite):
        return questions
    return open_suite(Project.find(), Path(questions).absolute() if questions else None)


def _origin(suite: Suite, run: Record | str | int, only: tuple[str, ...]) -> Record:
    if isinstance(run, Record):
        return run
    return run_to_rejudge(history_of(suite), only) if run is True else history_of(suite).find(str(run))
