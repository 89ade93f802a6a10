"""Keeping watch: verify the data daily, after each load, and when a stored file changes."""

from datetime import UTC, date, datetime

import dagster as dg

from medpartd.defs.data.specs import STEP
from medpartd.defs.resources import ProjectResource
from medpartd.defs.steps import is_at_work
from medpartd.errors import MedpartdError
from medpartd.files import digest
from medpartd.partd.local_store import LocalStore
from medpartd.partd.tables import TABLES

VERIFY_JOB = "verify_data"


@dg.sensor(job_name=VERIFY_JOB, minimum_interval_seconds=30, default_status=dg.DefaultSensorStatus.RUNNING)
def data_verification_sensor(
    context: dg.SensorEvaluationContext, project: ProjectResource
) -> dg.SensorResult:
    """Runs verify_data daily (UTC), and when the data, a file or an expiry changes. Calls no model."""
    if not (state := _state(project)):
        return dg.SensorResult(skip_reason="No data is loaded.")
    # Not a run key, which Dagster launches only once: a file that is put back must turn the checks green.
    cursor = f"{_today()} {state}"
    if cursor == context.cursor or is_at_work(project.find(), STEP):
        return dg.SensorResult(skip_reason="Nothing new to verify yet.")
    return dg.SensorResult([dg.RunRequest()], cursor=cursor)


def _state(project: ProjectResource) -> str | None:
    """A hash of the data in force, or None if there is none. It runs no query."""
    try:
        store = project.dataset().store
        if not store.holds_data():
            return None
        manifest = store.manifest()
        expiring = [bool(store.expirations(table)) for table in TABLES], bool(store.default_expirations())
        # Not on BigQuery, where any load under way would look like damage. A lost table changes `expiring`.
        files = manifest.parts if isinstance(store, LocalStore) else ()
        damage = [store.damage(part, thorough=False) for part in files]
        return digest(store.kind, manifest.revision, expiring, damage)
    except MedpartdError:
        return "unreadable"  # the run says why, in the UI and to the webhook


def _today() -> date:
    return datetime.now(UTC).date()
