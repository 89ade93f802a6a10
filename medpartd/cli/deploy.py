"""`deploy`: the daily verification, or the app, on Cloud Run."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any

import typer

from medpartd.cli import options
from medpartd.cli.bigquery import bigquery_project
from medpartd.cli.context import current_suite
from medpartd.cli.output import Output
from medpartd.errors import MedpartdError
from medpartd.runs import DEFAULT_ASK_COST, DEFAULT_DAILY_COST

if TYPE_CHECKING:
    from medpartd.cloud_run.steps import DeployStep
    from medpartd.project import Project
    from medpartd.web.hosting import Hosting

commands = typer.Typer()


@commands.command()
def deploy(
    run: Annotated[bool, typer.Option("--run", help="Run the commands, after asking.")] = False,
    region: Annotated[str | None, typer.Option(help="For Cloud Run; by default the dataset's.")] = None,
    schedule: Annotated[str, typer.Option(help="When to verify, in cron's form and UTC.")] = "0 6 * * *",
    app: Annotated[bool, typer.Option("--app", help="Host the app's Ask pages instead, behind IAP.")] = False,
    allow: Annotated[
        list[str] | None,
        typer.Option(metavar="MEMBER", help="Who may use the app: user:EMAIL, group:EMAIL or domain:NAME."),
    ] = None,
    secret: Annotated[
        str, typer.Option(help="The secret in Secret Manager that holds the app's key.")
    ] = "medpartd-anthropic-key",
    questions: options.Questions = None,
    names: options.Assistants = None,
    max_cost: options.QuestionCost = DEFAULT_ASK_COST,
    max_daily_cost: options.DailyCost = DEFAULT_DAILY_COST,
    yes: options.Yes = False,
    as_json: options.Json = False,
) -> None:
    """Print the gcloud commands that have Cloud Run verify the BigQuery data daily, or host the app."""
    output, project = Output(as_json), bigquery_project("deploy")
    if app:
        from medpartd.web.hosting import Hosting

        suite, name = current_suite(questions), options.at_most_one(names)
        hosting = Hosting(suite, name, allow or [], secret, max_cost, max_daily_cost, region)
        document = _deploy_app(hosting, run, yes, output)
    elif allow or questions or names:
        raise MedpartdError("--allow, --questions and --assistant go with --app.")
    else:
        document = _deploy_verification(project, schedule, region, run, yes, output)
    if not run:
        output.say("# Nothing was run. Add --run to run these.", style="dim")
    output.finish(document | {"ran": run}, ok=document["failed"] is None)


def _deploy_verification(
    project: Project, schedule: str, region: str | None, run: bool, yes: bool, output: Output
) -> dict[str, Any]:
    from medpartd.cloud_run.cloud import write_build_folder
    from medpartd.cloud_run.steps import run_steps
    from medpartd.cloud_run.verify_job import plan_verify_job

    folder = project.home / "cloud-run-build"
    steps = plan_verify_job(project.settings, folder, schedule, region)
    write_build_folder(folder)
    document = _show(steps, output)
    if not run:
        return document
    failed = run_steps(_consented_gcloud(project, yes, output), steps, output.say)
    if failed is None:
        output.say(f"Deployed. The first verification passed; the next follow `{schedule}`.", style="green")
    elif failed is steps[-1]:
        output.say(
            "Deployed, but the first verification did not pass. Read the job's log, or run "
            "`medpartd verify` here; a new permission can take some minutes to hold.",
            style="red",
        )
    else:
        _say_stopped(failed, output)
    return document | {"failed": failed.purpose if failed else None}


def _deploy_app(hosting: Hosting, run: bool, yes: bool, output: Output) -> dict[str, Any]:
    from medpartd.cloud_run.steps import run_steps
    from medpartd.phrases import counted
    from medpartd.report.costs import cost
    from medpartd.web.first_question import ask_first_question
    from medpartd.web.hosting import CHECK_ACCOUNT

    steps, found = hosting.plan(), dict[str, str]()
    hosting.write_folder()
    document = _show(steps, output)
    ceilings = f"${hosting.max_cost:g} a question and ${hosting.max_daily_cost:g} a day"
    output.say(f"# --run then lets you sign as {CHECK_ACCOUNT}, which asks one paid question.", "dim")
    output.say(f"# The app may spend {ceilings}.", "dim")
    if not run:
        return document
    gcloud = _consented_gcloud(hosting.suite.project, yes, output)
    if failed := run_steps(gcloud, steps, output.say, found):
        _say_stopped(failed, output)
        return document | {"failed": failed.purpose}
    document["url"] = url = found["APP_URL"]
    try:
        asked = ask_first_question(hosting, gcloud, url, output.say)
    except MedpartdError as error:
        output.say(f"Deployed at {url}, but it is not shown to work. {error}", "red")
        return document | {"failed": str(error)}
    assert asked.result
    rows = counted(asked.result.row_count, "row")
    output.say(f"Deployed at {url}. It answered with {rows}, at a cost of {cost(asked.usage)}.", "green")
    return document


def _show(steps: Sequence[DeployStep], output: Output) -> dict[str, Any]:
    for step in steps:
        output.say(f"# {step.purpose}", style="dim")
        output.say(step.shell_line())
    return {"commands": [step.command for step in steps], "failed": None}


def _consented_gcloud(project: Project, yes: bool, output: Output) -> str:
    from medpartd.cloud_run.steps import find_gcloud

    gcloud = find_gcloud()
    output.confirm(f"Run these in project {project.settings.bq_project}, which may be charged?", yes)
    return gcloud


def _say_stopped(step: DeployStep, output: Output) -> None:
    output.say(f"Stopped at: {step.purpose}. It is safe to run this again.", style="red")
