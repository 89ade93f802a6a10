"""`ui`."""

from __future__ import annotations

import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from medpartd.cli import options
from medpartd.cli.output import Output
from medpartd.errors import MedpartdError

if TYPE_CHECKING:
    from medpartd.defs.question_sets import SetOutline
    from medpartd.project import Project

commands = typer.Typer()

_NO_DATA = "No data is loaded. For a sample, run `medpartd demo`; for CMS's, launch the job `download_data`."
_HOST = "127.0.0.1"
_LOCATION = {"module_name": "medpartd.definitions", "attribute": "defs", "location_name": "medpartd"}
_RELOAD = 'mutation { reloadRepositoryLocation(repositoryLocationName: "medpartd") { __typename } }'


@commands.command()
def ui(
    port: Annotated[int, typer.Option(min=1, max=65535, help="The port on 127.0.0.1.")] = 3000,
    as_json: options.Json = False,
) -> None:
    """Serve the Dagster UI on this machine only. Its sensors also show what was done outside it."""
    from medpartd.defs.instance import dagster_home, open_instance
    from medpartd.defs.question_sets import outlines
    from medpartd.files import write_text
    from medpartd.project import Project

    output, project = Output(as_json), Project.find()
    sets = outlines(project)
    for fault in filter(None, (each.fault for each in sets)):
        output.say(f"A question set cannot run until it is mended. {fault}", "yellow")
    if any(each.reads_partd for each in sets) and _has_no_data(project):
        output.say(_NO_DATA, "yellow")
    if _is_served(port):
        raise MedpartdError(f"Port {port} is in use; choose another with --port.")
    open_instance(project).dispose()  # before several processes race to create it
    home, url = dagster_home(project), f"http://{_HOST}:{port}"
    workspace, log_file = home / "workspace.yaml", home / "ui.log"
    write_text(workspace, json.dumps({"load_from": [{"python_module": _LOCATION}]}))
    # A background job ignores SIGINT and would pass that on, after which nothing could stop Dagster.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    output.say(f"Starting Dagster; its log is {log_file}")
    with log_file.open("w") as log:
        dagster = subprocess.Popen(
            [sys.executable, "-m", "dagster", "dev", "-w", workspace, "-h", _HOST, "-p", str(port)],
            cwd=project.root,
            env=os.environ | {"DAGSTER_HOME": str(home)},
            stdout=log,
            stderr=log,
        )
    try:
        while dagster.poll() is None and not _is_served(port):
            time.sleep(0.2)
        if dagster.poll() is None:
            output.say(f"The UI is at {url}; start at {url}/jobs. Stop it with Ctrl-C.", "bold")
            output.finish({"url": url, "dagster_home": home})
            sys.stdout.flush()
        _reload_on_edits(project, sets, url, dagster)
    except KeyboardInterrupt:
        output.say("Stopping.")
        with suppress(subprocess.TimeoutExpired):
            dagster.wait(1)  # a terminal's Ctrl-C reaches it too
        dagster.send_signal(signal.SIGINT)
        dagster.wait()
    else:
        raise MedpartdError("Dagster stopped by itself; this log says why", file=log_file)


def _has_no_data(project: Project) -> bool:
    stores = (project.data_folder("real"), project.data_folder("synthetic"))
    return project.settings.warehouse == "duckdb" and not any(each.exists() for each in stores)


def _reload_on_edits(
    project: Project, loaded: list[SetOutline], url: str, dagster: subprocess.Popen[bytes]
) -> None:
    """Until Dagster stops. Questions are partitions, which it reads only when it loads the definitions."""
    import requests

    from medpartd.defs.question_sets import outlines, question_files

    stamps, session = None, requests.Session()
    session.trust_env = False  # no proxy stands between us and our own server
    while dagster.poll() is None:
        with suppress(OSError):  # a file in mid-save, or a busy server: the next round tries again
            now = [(file, file.stat().st_mtime_ns) for file in question_files(project)]
            if now != stamps and (edited := outlines(project)) != loaded:
                session.post(f"{url}/graphql", json={"query": _RELOAD}, timeout=120).raise_for_status()
                loaded = edited
            stamps = now
        time.sleep(1)


def _is_served(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0
