"""`dagster dev` as a child process, and what `medpartd ui` asks of its web server."""

import json
import os
import signal
import socket
import subprocess
import sys
from contextlib import suppress
from typing import Any

import requests

from medpartd.defs.instance import dagster_home, open_instance
from medpartd.errors import MedpartdError
from medpartd.files import write_text
from medpartd.project import Project

_HOST = "127.0.0.1"
_LOCATION = {"module_name": "medpartd.definitions", "attribute": "defs", "location_name": "medpartd"}
_RELOAD = 'mutation { reloadRepositoryLocation(repositoryLocationName: "medpartd") { __typename } }'
_BACKFILLS = """{ partitionBackfillsOrError(status: REQUESTED) {
    ... on PartitionBackfills { results { id } } } }"""
_CANCEL = "mutation ($id: String!) { cancelPartitionBackfill(backfillId: $id) { __typename } }"
_RUNS = """{ runsOrError(filter: {statuses: [QUEUED, STARTING, STARTED]}) {
    ... on Runs { results { id jobName } } } }"""
# This policy interrupts a run's process too, and also stops a run whose process has yet to start.
_TERMINATE = """mutation ($ids: [String!]!) {
    terminateRuns(runIds: $ids, terminatePolicy: MARK_AS_CANCELED_IMMEDIATELY) { __typename } }"""


class DagsterServer:
    def __init__(self, project: Project, port: int) -> None:
        self._port, self.url = port, f"http://{_HOST}:{port}"
        if self.is_listening():
            raise MedpartdError(f"Port {port} is in use; choose another with --port.")
        open_instance(project).dispose()  # before several processes race to create it
        self.home = dagster_home(project)
        workspace, self.log_file = self.home / "workspace.yaml", self.home / "ui.log"
        write_text(workspace, json.dumps({"load_from": [{"python_module": _LOCATION}]}))
        # A background job ignores SIGINT and would pass that on, after which nothing could stop Dagster.
        signal.signal(signal.SIGINT, signal.default_int_handler)
        with self.log_file.open("w") as log:
            self._process = subprocess.Popen(
                [sys.executable, "-m", "dagster", "dev", "-w", workspace, "-h", _HOST, "-p", str(port)],
                cwd=project.root,
                env=os.environ | {"DAGSTER_HOME": str(self.home)},
                stdout=log,
                stderr=log,
                process_group=0,  # Ctrl-C must not reach it before `stop` has ended its runs
                stdin=subprocess.DEVNULL,
            )

    def is_running(self) -> bool:
        return self._process.poll() is None

    def is_listening(self) -> bool:
        with socket.socket() as probe:
            return probe.connect_ex((_HOST, self._port)) == 0

    def reload(self) -> None:
        self._ask(_RELOAD)

    def stop(self) -> list[str]:
        """Gives the jobs that it terminated. Left to Dagster, a run outlives the UI and goes on spending."""
        runs = []
        try:
            with suppress(OSError):  # the web server is not up yet, or no longer
                for backfill in self._ask(_BACKFILLS).get("results", ()):
                    self._ask(_CANCEL, id=backfill["id"])
                runs = self._ask(_RUNS).get("results", [])
                self._ask(_TERMINATE, ids=[each["id"] for each in runs])
        finally:
            self._process.send_signal(signal.SIGINT)
        self._process.wait()
        return [each["jobName"] for each in runs]

    def _ask(self, query: str, **variables: Any) -> Any:
        with requests.Session() as session:
            session.trust_env = False  # no proxy stands between us and our own server
            body: dict[str, Any] = {"query": query, "variables": variables}
            response = session.post(f"{self.url}/graphql", json=body, timeout=120)
        response.raise_for_status()
        return next(iter(response.json()["data"].values()))
