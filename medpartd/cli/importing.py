"""`import`."""

import shlex
from pathlib import Path
from typing import Annotated, Literal

import typer

from medpartd.cli import options
from medpartd.cli.output import Output
from medpartd.phrases import counted

commands = typer.Typer()


@commands.command("import")
def import_file(
    file: Annotated[Path, typer.Argument(help="JSON, JSON Lines, CSV or Excel, with questions and SQL.")],
    out: Annotated[
        Path, typer.Option(metavar="QUESTIONS.yaml", help="The question file to make, or to add them to.")
    ],
    databases: Annotated[
        str | None,
        typer.Option(metavar="DIR", help="The folder of the databases, one's file, or a server's URL."),
    ] = None,
    sheet: Annotated[str | None, typer.Option(metavar="NAME", help="Which sheet of a workbook.")] = None,
    expect: Annotated[
        Literal["decline", "clarify"] | None, typer.Option(help="The right reply to questions without SQL.")
    ] = None,
    empty_ok: Annotated[
        bool | None,
        typer.Option(help="Trust an expected query that finds nothing. Default: in Spider and BIRD."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Make a question file from Spider's or BIRD's JSON, JSON Lines, or a CSV or Excel sheet."""
    from medpartd.suites.importing.importer import import_questions
    from medpartd.suites.importing.locations import SERVER_VARIABLE

    output = Output(as_json)
    done = import_questions(file, out, databases=databases, sheet=sheet, expect=expect, empty_ok=empty_ok)
    several = f" on {len(done.databases)} databases" if len(done.databases) > 1 else ""
    verb = "Added" if done.added else "Wrote"
    output.say(f"{verb} {counted(done.questions, 'question')}{several} to {out}.", "bold")
    for field, names in done.fields.items():
        output.say(f"  {field:<13}from {', '.join(names)}")
    if done.left_out:
        output.say(f"  Left out: {', '.join(done.left_out[:30])}")
    if not (done.databases or done.added):
        output.say(
            "It names no database. Fill in `database` at its top, unless it asks about Part D.", "yellow"
        )
    served = [name for name, where in done.databases.items() if SERVER_VARIABLE in where]
    if served and not done.added:
        output.say(
            f"Found no SQLite or DuckDB file for {', '.join(served[:30])}. Set {SERVER_VARIABLE} to the "
            "server that has them, as in postgresql://user:password@host, or import with --databases.",
            "yellow",
        )
    output.say(f"Next: medpartd validate --questions {shlex.quote(str(out))}")
    output.finish({"file": out, **vars(done)})
