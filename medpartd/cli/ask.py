"""`ask`: the assistant, for a person."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated, Any

import typer

from medpartd.cli import options
from medpartd.cli.context import current_data
from medpartd.cli.output import Output, has_terminal
from medpartd.runs import DEFAULT_ASK_COST

if TYPE_CHECKING:
    from pathlib import Path

    from medpartd.runs.chats import Asked, Chat, Chats

commands = typer.Typer()


@commands.command()
def ask(
    question: Annotated[str, typer.Argument(help="A question about the data, in plain words.")],
    continued: Annotated[
        bool, typer.Option("--continue", help="Follow up on the last conversation.")
    ] = False,
    questions: options.Questions = None,
    database: options.Database = None,
    names: options.Assistants = None,
    max_cost: options.ChatCost = DEFAULT_ASK_COST,
    yes: options.Yes = False,
    as_json: options.Json = False,
) -> None:
    """Ask the assistant. It gives the answer, the SQL, the table and, if you ask for one, a chart."""
    from medpartd.assistants.choice import Choice
    from medpartd.assistants.usage import total
    from medpartd.report.wording import usage_line
    from medpartd.runs.asking import TERMINAL, Asking, chat_to_ask_in, checked_question
    from medpartd.runs.budget import Budget
    from medpartd.runs.chats import Chats

    question = checked_question(question)
    output, suite = Output(as_json), current_data(questions, database)
    with output.keeping_json_clean():
        assistant = Choice(options.at_most_one(names)).make(suite)
    suite.data.require_loaded()
    chats = Chats.of(suite, TERMINAL)
    chat = chat_to_ask_in(chats, suite.database_name, continued=continued)
    guess = assistant.estimated_usd(suite.prompt, 1)
    output.say(f"Data:  {suite.data.info.description}\nModel: {assistant.info.description}")
    if guess is None:
        output.say(f"Cost:  unknown; calls stop at ${max_cost:g}, by the cost that each reports (--max-cost)")
    else:
        output.say(f"Cost:  about ${guess:.2f} a question; at most ${max_cost:g} in all (--max-cost)")
    output.confirm("Spend this?", yes)
    budget, earlier = Budget(max_cost), len(chat.asked)
    while question.strip():
        with output.keeping_json_clean(), output.console.status("Asking"):
            asked = Asking(chats, chat, question).wait_for_answer(suite, assistant, budget)
        document = _show(chats, chat, asked, output)
        usage = total(each.usage for each in chat.asked[earlier:])
        output.say(f"Used: {usage_line(usage)}", "dim")
        question = _follow_up() if has_terminal() and not as_json else ""
    output.finish(document | {"usage": usage.document(), "data": suite.data.info.description})


def _follow_up() -> str:
    try:
        typed = str(typer.prompt("\nFollow-up (Enter to end)", "", show_default=False))
    except typer.Abort:
        return ""
    return "" if typed.strip().lower() in ("exit", "quit", "q") else typed


def _show(chats: Chats, chat: Chat, asked: Asked, output: Output) -> dict[str, Any]:
    from medpartd.cli.table_view import print_result
    from medpartd.databases.cells import json_rows

    output.say(f"\n{asked.text}\n")
    document: dict[str, Any] = {"answer": asked.text, "sql": asked.sql, "sql_rerun": asked.ran_sql}
    document |= {"declined": asked.declined, "unsupported": asked.unsupported}
    if asked.unsupported:
        output.say(f"No result bears out: {'; '.join(asked.unsupported)}\n", "yellow")
    if asked.sql and asked.sql not in asked.text:
        output.say(f"{asked.sql}\n")
    if asked.sql_error:
        output.say(f"This SQL does not run: {asked.sql_error}", "red")
    if asked.result:
        table = chats.table(chat, asked.result)
        print_result(output, table)
        if output.as_json:
            document |= {"columns": table.column_names, "rows": json_rows(table)}
    if chart := _draw(chats, chat, asked):
        output.say(f"Chart: {chart}")
    return document | {"chart": chart}


def _draw(chats: Chats, chat: Chat, asked: Asked) -> Path | None:
    from medpartd.databases.cells import json_rows
    from medpartd.files import write_text
    from medpartd.report.charts.figure import chart_page

    if not (asked.chart and asked.charted):
        return None
    table = chats.table(chat, asked.charted)
    first = next(each for each in chat.asked if asked.charted in (each.result, each.charted))
    page = chart_page(
        asked.chart,
        table.column_names,
        json_rows(table),
        question=first.question,
        sql=asked.charted.sql,
        data_description=asked.data,
    )
    file = chats.folder / chat.id / f"{asked.id}-{asked.chart.kind}.html"
    write_text(file, page)
    return file
