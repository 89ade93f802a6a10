"""`init`."""

from pathlib import Path
from typing import Annotated

import typer

from medpartd.cli import options
from medpartd.cli.output import Output

commands = typer.Typer()

_GET_DATA = "For data, run `medpartd demo` (a sample), or `medpartd download` and `medpartd load`."


@commands.command()
def init(
    database: Annotated[
        str | None,
        typer.Option(metavar="URL", help="Start on your own database: a URL, or a SQLite or DuckDB file."),
    ] = None,
    skills: Annotated[
        bool, typer.Option("--skills", help="Also install the Agent Skills and their templates in .claude/.")
    ] = False,
    github: Annotated[
        bool, typer.Option("--github", help="Also write a GitHub Actions workflow that gates pull requests.")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Copy the editable files into this folder, overwriting nothing."""
    from medpartd.suites.scaffold import extend_gitignore, scaffold

    output = Output(as_json)
    own, advice = _database_project(database) if database is not None else (None, [_GET_DATA])
    created, kept = scaffold(Path.cwd(), skills=skills, github=github, own=own)
    for name in created:
        output.say(f"Created {name}")
    for name in kept:
        output.say(f"Kept    {name}", "dim")
    if ignored := extend_gitignore(Path.cwd()):
        output.say(f"Added {' and '.join(ignored)} to .gitignore")
    for line in advice:
        output.say(line)
    if not github:
        output.say("To gate pull requests on GitHub, run `medpartd init --github`.", "dim")
    if skills:
        output.say(
            "To turn on the permissions and hooks, merge .claude/templates/*.json into .claude/settings.json."
        )
    output.finish({"created": created, "kept": kept})


def _database_project(url: str) -> tuple[dict[str, str], list[str]]:
    """Its files, and what to tell the person. It connects first, so a wrong URL leaves nothing behind."""
    from contextlib import closing

    from medpartd.databases.live.address import Address
    from medpartd.databases.live.database import LiveDatabase
    from medpartd.errors import MedpartdError
    from medpartd.project import DEFAULT_QUESTIONS
    from medpartd.suites.data import LiveData
    from medpartd.suites.database_scaffold import database_files, stored_form
    from medpartd.suites.evals_json import read_data

    folder = Path.cwd()
    address = Address(url, folder)
    with closing(LiveDatabase(address)) as database:
        advice = [f"Connected to {LiveData(address, lambda: database).info.description}."]
        _, unset = address.safe_to_store()
        files = dict(database_files(address, database, folder))
        if rights := database.could_write():
            advice.append(f"Queries are held to reading, but {rights}. A role that may only read is safer.")
    if (existing := folder / DEFAULT_QUESTIONS).exists():
        wanted = stored_form(address, folder)
        if [each.address.written for each in read_data(existing).databases.values()] != [wanted]:
            message = (
                f"it is there, on other data. Start in an empty folder, or put in it `database: {wanted}`"
            )
            raise MedpartdError(message, file=DEFAULT_QUESTIONS)
    advice += [f"No password is stored. Before you go on, set it: export {name}=..." for name in unset]
    return files, [
        *advice,
        f"Write questions in {DEFAULT_QUESTIONS}, then run `medpartd validate`.",
        f"To bring them from a sheet: medpartd import FILE --out {DEFAULT_QUESTIONS}",
    ]
