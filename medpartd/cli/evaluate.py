"""`validate`, `eval` and `rejudge`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from medpartd.cli import options
from medpartd.cli.context import current_history, current_suite
from medpartd.cli.output import Output
from medpartd.errors import MedpartdError

if TYPE_CHECKING:
    from medpartd.evaluation import Evaluation

commands = typer.Typer()

FailUnder = Annotated[
    float | None,
    typer.Option(
        min=0, max=1, metavar="RATE", help="Exit with 1 if substantive accuracy is lower, as in 0.9."
    ),
]
FailOnRegression = Annotated[
    bool, typer.Option("--fail-on-regression", help="Exit with 1 if a question broke since the baseline.")
]
Junit = Annotated[Path | None, typer.Option(metavar="FILE", help="Write each verdict there, as JUnit XML.")]
Summary = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Write the scores, what broke and the cost there, in Markdown."),
]
Against = Annotated[str | None, typer.Option(metavar="RUN", help="Compare with this run, and gate on it.")]


@commands.command()
def validate(questions: options.Questions = None, as_json: options.Json = False) -> None:
    """Check the question file and the glossary, and run every expected and accepted query."""
    from medpartd.runs import DEFAULT_MAX_COST, validation

    output, suite = Output(as_json), current_suite(questions)
    output.say(f"Data: {suite.data.info.description}")
    with output.console.status("Running the expected queries"):
        found = validation.validate(suite, suite.questions.questions, DEFAULT_MAX_COST)
    for each in found:
        if each.problem:
            output.say(f"{each.question.id} is invalid. {each.problem}", "red")
    valid = sum(not each.problem for each in found)
    reviewed = sum(suite.questions.is_reviewed(each.question) for each in found)
    output.say(f"{valid} of {len(found)} questions are valid; {reviewed} reviewed by a person.")
    results = [{"id": each.question.id, "valid": not each.problem, "reason": each.problem} for each in found]
    output.finish({"questions": results}, ok=valid == len(found))


@commands.command("eval")
def evaluate(
    questions: options.Questions = None,
    assistants: options.Assistants = None,
    answers: Annotated[
        Path | None, typer.Option(help="Judge this JSON Lines file of id and sql; free.")
    ] = None,
    command: options.Command = None,
    models: options.Models = None,
    grader: Annotated[
        str | None, typer.Option(metavar="NAME", help="The assistant that grades sentence assertions.")
    ] = None,
    only: Annotated[list[str] | None, typer.Option(metavar="IDS", help="Only these, as in q01,q07.")] = None,
    level: Annotated[int | None, typer.Option(help="Only the questions of this level.")] = None,
    tag: Annotated[
        list[str] | None, typer.Option(metavar="TAGS", help="Only the questions with one of these tags.")
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Only the first N questions.")] = None,
    repeats: options.Repeats = 1,
    max_cost: options.MaxCost = None,
    note: options.Note = "",
    resume: options.Resume = False,
    batch: Annotated[
        bool,
        typer.Option(
            "--batch", help="Ask Claude through Message Batches: half price, but it may take hours."
        ),
    ] = False,
    against: Against = None,
    fail_under: FailUnder = None,
    fail_on_regression: FailOnRegression = False,
    junit: Junit = None,
    summary: Summary = None,
    yes: options.Yes = False,
    as_json: options.Json = False,
) -> None:
    """Ask the assistant each question, judge its answers, and compare with the run before.

    Give --assistant or --model several times to compare them, under one budget.
    """
    suite = current_suite(questions)
    if only and not options.split_ids(only):
        raise MedpartdError("--only names no question.")
    if tag and not options.split_ids(tag):
        raise MedpartdError("--tag names no tag.")
    chosen = suite.questions.select(options.split_ids(only), level, limit, options.split_ids(tag))
    suite.any_database.warm_up()  # on another core, while this one imports the rest

    from medpartd.cli.run_view import conclude
    from medpartd.cli.running import run_evaluation

    output = Output(as_json)
    _require_writable(junit, summary)
    evaluations = run_evaluation(
        suite,
        output,
        yes,
        assistant=assistants or [],
        answers=answers,
        grader=grader,
        command=command,
        model=models,
        only=[question.id for question in chosen],
        repeats=repeats,
        max_cost=max_cost,
        note=note,
        resume=resume,
        batch=batch,
        against=against,
        fail_under=fail_under,
        fail_on_regression=fail_on_regression,
    )
    _write_for_build(evaluations, junit, summary)
    conclude(evaluations, output)


@commands.command()
def rejudge(
    run: options.Run = None,
    questions: options.Questions = None,
    max_cost: options.MaxCost = None,
    note: options.Note = "",
    against: Against = None,
    fail_under: FailUnder = None,
    fail_on_regression: FailOnRegression = False,
    junit: Junit = None,
    summary: Summary = None,
    as_json: options.Json = False,
) -> None:
    """Judge a run's saved answers by today's questions, as a new run. Calls no model."""
    from medpartd.cli.run_view import conclude
    from medpartd.cli.running import run_evaluation
    from medpartd.project import Project
    from medpartd.runs.history import questions_file
    from medpartd.runs.planning import run_to_rejudge

    output, history = Output(as_json), current_history(questions)
    if not history.records:  # an edited copy of the questions has no runs of its own
        history = current_history()
    origin = history.find(run) if run else run_to_rejudge(history)
    _require_writable(junit, summary)
    evaluations = run_evaluation(
        current_suite(questions or questions_file(Project.find(), origin)),
        output,
        yes=True,
        assistant=[],
        rejudge=origin,
        max_cost=max_cost,
        note=note,
        against=against,
        fail_under=fail_under,
        fail_on_regression=fail_on_regression,
    )
    _write_for_build(evaluations, junit, summary)
    conclude(evaluations, output)


def _require_writable(*files: Path | None) -> None:
    """Finds a bad path before any money is spent."""
    for file in filter(None, files):
        file.parent.mkdir(parents=True, exist_ok=True)
        file.open("a").close()


def _write_for_build(evaluations: list[Evaluation], junit: Path | None, summary: Path | None) -> None:
    if not (junit or summary):
        return
    from medpartd.report import pull_request

    runs = [
        pull_request.GatedRun(
            each.findings, each.gate.comparison(each.history, each.record) or each.comparison, each.shortfalls
        )
        for each in evaluations
    ]
    for file, write in ((junit, pull_request.junit), (summary, pull_request.summary)):
        if file:
            file.write_text(write(runs), encoding="utf-8")  # in place, as a build may already hold it open
