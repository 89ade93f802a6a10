"""The Dagster instance that the CLI and the UI share, and running a job on it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import dagster as dg
from filelock import FileLock
from sqlalchemy.exc import DBAPIError

from medpartd.defs.resources import SampleResource
from medpartd.defs.steps import Refused
from medpartd.errors import MedpartdError
from medpartd.files import write_text
from medpartd.partd.local_store import LocalStore
from medpartd.project import Project

_INSTANCE_CONFIG = """\
telemetry:
  enabled: false
nux:
  enabled: false
# The default takes over the terminal while a step runs, which freezes the progress displays.
compute_logs:
  module: dagster.core.storage.noop_compute_log_manager
  class: NoOpComputeLogManager
# By default a launched run waits up to 5 seconds in the queue.
run_coordinator:
  module: dagster
  class: QueuedRunCoordinator
  config:
    dequeue_interval_seconds: 1
"""


def dagster_home(project: Project) -> Path:
    folder = project.home / "dagster"
    if not (folder / "dagster.yaml").exists():
        write_text(folder / "dagster.yaml", _INSTANCE_CONFIG)
    return folder


def open_instance(project: Project) -> dg.DagsterInstance:
    folder = dagster_home(project)
    # Two first commands at once would both create the instance's databases.
    with FileLock(folder / ".lock"):
        return dg.DagsterInstance.from_config(str(folder))


def execute_on_sample(
    definitions: dg.Definitions,
    job_name: str,
    project: SampleResource,
    *,
    ops: Mapping[str, Any] | None = None,
    tags: Mapping[str, str] | None = None,
    **options: Any,
) -> dg.ExecuteInProcessResult:
    """Run a job on the sample, in this process. A step's error is raised as it was."""
    bound = definitions.with_resources({"project": project})
    run_config = {"ops": dict(ops or {}), "loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
    found = project.find()
    try:
        with open_instance(found) if _shows_sample(project) else dg.DagsterInstance.ephemeral() as instance:
            job = bound.resolve_job_def(job_name)
            return job.execute_in_process(run_config, instance, tags=tags, **options)
    except Refused as refused:
        raise refused.error from None
    except dg.DagsterExecutionInterruptedError:
        raise KeyboardInterrupt from None
    except DBAPIError as error:
        message = f"Dagster cannot keep its records ({error.orig}). Your data and saved answers are whole."
        raise MedpartdError(message, file=found.home / "dagster") from None


def _shows_sample(resource: SampleResource) -> bool:
    """The UI shows only the data in force."""
    project = Project.find(Path(resource.root))
    return project.settings.warehouse == "duckdb" and not LocalStore(project, "real").holds_data()
