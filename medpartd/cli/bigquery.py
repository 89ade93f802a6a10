"""`medpartd remove-expiry`."""

from __future__ import annotations

from dataclasses import asdict
from typing import TYPE_CHECKING

import typer

from medpartd.cli import options
from medpartd.cli.output import Output
from medpartd.errors import MedpartdError

if TYPE_CHECKING:
    from medpartd.project import Project

commands = typer.Typer()


def bigquery_project(command: str) -> Project:
    from medpartd.project import Project

    project = Project.find()
    if project.settings.warehouse != "bigquery" or not project.settings.bq_project:
        raise MedpartdError(
            f"`{command}` is for BigQuery: set MEDPARTD_WAREHOUSE=bigquery and MEDPARTD_BQ_PROJECT."
        )
    return project


@commands.command()
def remove_expiry(yes: options.Yes = False, as_json: options.Json = False) -> None:
    """List the expirations by which BigQuery would delete the data, ask, remove them, and look again."""
    output, project = Output(as_json), bigquery_project("remove-expiry")

    from medpartd.cli.data_view import DataView
    from medpartd.databases.bigquery.client import connect
    from medpartd.databases.bigquery.dataset import RemoteDataset
    from medpartd.partd.remove_expiry import remove_expiry

    remote = RemoteDataset(connect(project.settings), project.settings)
    with DataView(output) as view:
        removal = remove_expiry(remote, yes=yes, notify=view.notify)
    assert removal, "without consent, the view has stopped the command"
    for kept in removal.remaining:
        output.say(f"BigQuery kept this, as it does in a project without billing: {kept.description}", "red")
    if not removal.remaining:
        done = "Removed, and checked again: nothing" if removal.found else "Nothing"
        output.say(f"{done} is set to expire.", "green")
    output.finish(asdict(removal), ok=not removal.remaining)
