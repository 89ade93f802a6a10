"""`medpartd ui` as a process, with its real daemon, and what its web server says."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

_ENDED = ("SUCCESS", "FAILURE", "CANCELED")


@dataclass
class Ui:
    root: Path
    url: str
    process: subprocess.Popen

    def ask(self, query, **variables):
        body = json.dumps({"query": query, "variables": variables}).encode()
        request = urllib.request.Request(f"{self.url}/graphql", body, {"content-type": "application/json"})
        with urllib.request.urlopen(request) as response:
            return next(iter(json.load(response)["data"].values()))

    def eventually(self, condition, seconds=240, pause=0.5):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            with suppress(OSError):
                if found := condition():
                    return found
            time.sleep(pause)
        log = "".join(file.read_text()[-3000:] for file in self.root.glob(".medpartd/dagster/ui.log"))
        raise TimeoutError(f"gave up waiting; the UI printed:\n{log}")

    def runs(self):
        """Oldest first, without the sensor's."""
        found = self.ask("{ runsOrError { ... on Runs { results { id jobName status } } } }")["results"]
        return [each for each in reversed(found) if each["jobName"] != "verify_data"]

    def ended(self, since, count=1, pause=0.5):
        """Waits for `count` runs after the first `since`, and gives their statuses."""

        def statuses():
            found = [each["status"] for each in self.runs()[since:]]
            return len(found) >= count and all(each in _ENDED for each in found) and found

        return self.eventually(statuses, pause=pause)

    def launch(self, job, config):
        """As the Launchpad does."""
        selector = {"repositoryLocationName": "medpartd", "repositoryName": "__repository__", "jobName": job}
        launched = self.ask(
            "mutation ($run: ExecutionParams!) { launchRun(executionParams: $run) { __typename } }",
            run={"selector": selector, "runConfigData": config},
        )
        assert launched["__typename"] == "LaunchRunSuccess", launched

    def backfill(self, job, partitions, config):
        """As the partition dialog does."""
        repository = {"repositoryLocationName": "medpartd", "repositoryName": "__repository__"}
        selector = {"partitionSetName": f"{job}_partition_set", "repositorySelector": repository}
        launched = self.ask(
            "mutation ($it: LaunchBackfillParams!) "
            "{ launchPartitionBackfill(backfillParams: $it) { __typename } }",
            it={"selector": selector, "partitionNames": partitions, "runConfigData": config},
        )
        assert launched["__typename"] == "LaunchBackfillSuccess", launched

    def asset(self, name, fields):
        node = f"assetNodeOrError(assetKey: $key) {{ ... on AssetNode {{ {fields} }} }}"
        return self.ask(f"query ($key: AssetKeyInput!) {{ {node} }}", key={"path": name.split("/")})

    def partitions(self, name):
        """How many are green, and how many red."""
        counts = self.asset(name, "partitionStats { numMaterialized numFailed }")["partitionStats"]
        return counts["numMaterialized"], counts["numFailed"]

    def checks(self, name):
        """As the graph shows them. None is a check with no result since the last materialization."""
        checks = "checks { name latest: executionForLatestMaterialization { status } }"
        fields = f"assetChecksOrError {{ ... on AssetChecks {{ {checks} }} }}"
        found = self.asset(name, fields)["assetChecksOrError"]["checks"]
        return {each["name"]: (each["latest"] or {}).get("status") for each in found}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(root, env=None, command=(sys.executable, "-m", "medpartd", "ui")):
    port = free_port()
    with (root / "ui.out").open("w") as log:
        process = subprocess.Popen(
            [*command, "--port", str(port)],
            cwd=root,
            env=os.environ | (env or {}),
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        ui = Ui(root, f"http://127.0.0.1:{port}", process)
        ui.eventually(lambda: process.poll() is not None or ui.asset("judgment", "id"))
        assert process.poll() is None, (root / "ui.out").read_text()
        yield ui
    finally:
        children = psutil.Process(process.pid).children() if process.poll() is None else ()
        groups = [process.pid, *(child.pid for child in children)]  # Dagster has a group of its own
        process.send_signal(signal.SIGINT)
        with suppress(subprocess.TimeoutExpired):
            process.wait(30)
        for group in groups:
            with suppress(ProcessLookupError):
                os.killpg(group, signal.SIGKILL)
