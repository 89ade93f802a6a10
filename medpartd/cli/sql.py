"""`medpartd sql`: one guarded, read-only query."""

from contextlib import closing
from typing import Annotated

import typer

from medpartd.cli import options
from medpartd.cli.context import current_data
from medpartd.cli.output import Output

commands = typer.Typer()


# A query may start with a `--` comment, which is no option.
@commands.command(context_settings={"ignore_unknown_options": True})
def sql(
    query: Annotated[str, typer.Argument(help="One query, in the database's dialect.")],
    questions: options.Questions = None,
    database: options.Database = None,
    as_json: options.Json = False,
) -> None:
    """Run one read-only query: GoogleSQL on the warehouse, or the SQL of the set's own database."""
    from medpartd.cli.table_view import print_result
    from medpartd.databases.cells import json_rows

    output, data = Output(as_json), current_data(questions, database).data
    output.say(f"Data: {data.info.description}", style="dim")
    with closing(data.database):
        result = data.database.query(query)
    table = result.table
    if gap := data.lacks(query):
        output.say(f"Note: {gap}.", style="yellow")
    if result.bytes_billed:
        output.say(f"Billed: {result.bytes_billed:,} bytes", style="dim")
    if as_json:
        output.finish({"columns": table.column_names, "rows": json_rows(table)})
    else:
        print_result(output, table)
