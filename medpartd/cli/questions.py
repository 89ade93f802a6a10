"""`prompt`, `review` and `draft`: working on the question set."""

import sys
from typing import TYPE_CHECKING, Annotated

import typer

from medpartd.cli import options
from medpartd.cli.context import current_data, current_suite
from medpartd.cli.output import Output, has_terminal, plain
from medpartd.errors import MedpartdError

if TYPE_CHECKING:
    from medpartd.databases.protocol import Database
    from medpartd.suites.questions import Question, Turn

commands = typer.Typer()


@commands.command()
def prompt(
    questions: options.Questions = None,
    database: options.Database = None,
    tables: Annotated[
        str | None,
        typer.Option(metavar="WORDS", help="Print only the tables that these names or words find."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Print the system prompt as it is sent."""
    from medpartd.suites.table_text import look_up

    suite = current_data(questions, database)
    text = suite.prompt if tables is None else look_up(tables, suite.database.tables, suite.database.dialect)
    if not as_json:
        print(plain(text))
    Output(as_json).finish({"prompt": text})


@commands.command()
def review(
    question_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="Default: all not yet reviewed.")
    ] = None,
    questions: options.Questions = None,
    as_json: options.Json = False,
) -> None:
    """Show a question, its SQL and its result, for a person to sign off. An edit clears the sign-off."""
    from medpartd.project import Project
    from medpartd.sql.errors import QueryError
    from medpartd.suites.review import migrate_sign_offs, sign_off

    output, project = Output(as_json), Project.find()
    suite = current_suite(questions)
    if not questions and not project.has_own_questions:
        raise MedpartdError("A sign-off goes into your own copy of the questions. Run `medpartd init` first.")
    suite.require_data()
    if migrated := migrate_sign_offs(suite.questions.file):
        output.say(f"Earlier sign-offs now cover the set's rules too: {', '.join(migrated)}.")
        suite = current_suite(questions)
    everyone = suite.questions.questions
    waiting = (
        suite.questions.select([question_id])
        if question_id
        else [q for q in everyone if not suite.questions.is_reviewed(q)]
    )
    signed = {each.id for each in everyone if suite.questions.is_reviewed(each)}
    output.say(f"Data: {suite.data.info.description}")
    for question in waiting:
        output.say(f"\n{question.id} (level {question.level}): {question.prompts[0]}", "bold")
        try:
            _show_turns(question, suite.of(question).database, output)
        except QueryError as error:
            output.say(f"It does not run, so it cannot be signed off: {error}", "red")
            continue
        if not has_terminal():
            raise MedpartdError("Only a person can sign off, so `review` needs a terminal.")
        if typer.confirm("Is this the right answer?", err=True):
            sign_off(suite.questions, question)
            signed.add(question.id)
    output.say(f"{len(signed)} of {len(everyone)} questions are reviewed.")
    output.finish({"reviewed": sorted(signed), "total": len(everyone)})


def _show_turns(question: "Question", database: "Database", output: Output) -> None:
    """All that a sign-off covers."""
    from rich.syntax import Syntax

    from medpartd.cli.table_view import print_result
    from medpartd.report.wording import EXPECTED_REFUSAL

    turns: tuple[Turn, ...] = (question, *question.follow_ups)
    for number, turn in enumerate(turns, start=1):
        if number > 1:
            output.say(f"Turn {number}: {turn.question}", "bold")
        if turn.expect:
            output.say(f"Expected: {EXPECTED_REFUSAL[turn.expect]}")
        for position, sql in enumerate(turn.queries):
            output.say("Also accepted:" if position else "Expected:", "dim")
            output.console.print(Syntax(plain(sql), "sql", theme="ansi_dark", word_wrap=True))
            print_result(output, database.query(sql).table)
        for assertion in turn.assertions:
            output.say(f"Asserted: {assertion if isinstance(assertion, str) else assertion.text}")
        for name, value in turn.model_dump(include={"sql_rerun", "chart"}, exclude_none=True).items():
            output.say(f"Asserted: {name} is {str(value).lower()}")


@commands.command()
def draft(
    event_id: Annotated[
        str | None, typer.Argument(metavar="[EVENT]", help="Default: the last one asked.")
    ] = None,
    feedback: Annotated[
        bool, typer.Option("--feedback", help="Draft each answer that a reader marked in the app.")
    ] = False,
    hosted: Annotated[
        bool, typer.Option("--hosted", help="As --feedback, after fetching that of the hosted app.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Print a logged question as a draft for the question file, for a person to confirm."""
    from medpartd.project import Project
    from medpartd.runs.drafting import draft_feedback, draft_question

    feedback, project = feedback or hosted, Project.find()
    if feedback and event_id:
        raise MedpartdError("Give an event or --feedback, not both.")
    if hosted:
        from medpartd.cli.bigquery import bigquery_project
        from medpartd.web.hosting import fetch_feedback

        fetch_feedback(bigquery_project("draft --hosted"))
    drafts = draft_feedback(project) if feedback else [draft_question(project, event_id)]
    if not drafts:
        print("No marked answer with SQL is waiting.", file=sys.stderr)
    if not as_json:
        print(plain("\n".join(each.text for each in drafts)), end="")
    Output(as_json).finish({"questions": [each.fields for each in drafts]} if feedback else drafts[0].fields)
