"""`ui`."""

from __future__ import annotations

import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from medpartd.cli import options
from medpartd.cli.output import Output
from medpartd.errors import MedpartdError

if TYPE_CHECKING:
    from medpartd.cli.dagster_server import DagsterServer
    from medpartd.defs.question_sets import SetOutline
    from medpartd.project import Project

commands = typer.Typer()

_NO_DATA = "No data is loaded. For a sample, run `medpartd demo`; for CMS's, launch the job `download_data`."


@commands.command()
def ui(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port on 127.0.0.1.")] = 3000,
    as_json: options.Json = False,
) -> None:
    """Serve the Dagster UI on this machine only. Its assets also show what was done outside it."""
    from medpartd.cli.dagster_server import DagsterServer
    from medpartd.defs.question_sets import outlines
    from medpartd.project import Project

    output, project = Output(as_json), Project.find()
    sets = outlines(project)
    for fault in filter(None, (each.fault for each in sets)):
        output.say(f"A question set cannot run until it is mended. {fault}", "yellow")
    if any(each.reads_partd for each in sets) and _has_no_data(project):
        output.say(_NO_DATA, "yellow")
    server = DagsterServer(project, port)
    try:
        output.say(f"Starting Dagster; its log is {server.log_file}")
        while server.is_running() and not server.is_listening():
            time.sleep(0.2)
        if server.is_running():
            output.say(f"The UI is at {server.url}. Start under Jobs. Ctrl-C stops it and its runs.", "bold")
            output.finish({"url": server.url, "dagster_home": server.home})
            sys.stdout.flush()
        _reload_on_edits(project, sets, server)
        raise MedpartdError("Dagster stopped by itself; this log says why", file=server.log_file)
    except KeyboardInterrupt:
        output.say("Stopping.")
    finally:
        terminated = server.stop()
    for job in dict.fromkeys(terminated):
        output.say(f"Terminated `{job}`. To finish it, press Re-execute all on its run's page.", "yellow")


def _has_no_data(project: Project) -> bool:
    stores = (project.data_folder("real"), project.data_folder("synthetic"))
    return project.settings.warehouse == "duckdb" and not any(each.exists() for each in stores)


def _reload_on_edits(project: Project, loaded: list[SetOutline], server: DagsterServer) -> None:
    """Until Dagster stops. Questions are partitions, which it reads only when it loads the definitions."""
    from medpartd.defs.question_sets import outlines, question_files

    stamps = None
    while server.is_running():
        with suppress(OSError):  # a file in mid-save, or a busy server: the next round tries again
            now = [(file, file.stat().st_mtime_ns) for file in question_files(project)]
            if now != stamps and (edited := outlines(project)) != loaded:
                server.reload()
                loaded = edited
            stamps = now
        time.sleep(1)
