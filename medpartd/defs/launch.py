"""A launch: what a person pressed, which Dagster may split into several runs and re-execute later."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import dagster as dg

from medpartd.errors import MedpartdError

C = TypeVar("C", bound=dg.Config)

_BACKFILL, _PARENT_BACKFILL = "dagster/backfill", "dagster/parent_backfill_id"
_AUTOMATION_TAGS = {
    "dagster/schedule_name": "a schedule",
    "dagster/sensor_name": "a sensor",
    "dagster/auto_materialize": "an automation condition",
    "dagster/from_automation_condition": "an automation condition",
    "dagster/retry_number": "an automatic retry",
}


@dataclass(frozen=True)
class Launch:
    id: str  # its runs fill one record, under one ceiling
    is_one_partition: bool
    inherited: Mapping[str, Any]  # the run config that a re-executed backfill has lost

    @classmethod
    def of(cls, instance: dg.DagsterInstance, run: dg.DagsterRun) -> "Launch":
        """Re-executing what did not succeed goes on with that launch, so no answer is paid for twice."""
        own_id = run.tags.get(_BACKFILL, run.run_id)
        if not (parents := _reexecuted(instance, run)):
            return cls(own_id, "dagster/partition" in run.tags and _BACKFILL not in run.tags, {})
        first = cls.of(instance, parents[0])
        inherited = {} if run.run_config else parents[0].run_config or first.inherited
        is_done = all(each.is_success for each in parents)
        return cls(own_id if is_done else first.id, first.is_one_partition, inherited)

    def settings(self, config: C, step: str) -> C:
        """The run's `config`, with what it inherits."""
        return config.model_copy(update=self.inherited.get("ops", {}).get(step, {}).get("config", {}))


def refuse_automation(run: dg.DagsterRun) -> None:
    """Only a person spends money."""
    for tag, launcher in _AUTOMATION_TAGS.items():
        if tag in run.tags:
            raise MedpartdError(f"generated_sql costs money, so only a person may launch it, not {launcher}.")


def _reexecuted(instance: dg.DagsterInstance, run: dg.DagsterRun) -> list[dg.DagsterRun]:
    if run.parent_run_id:
        return list(filter(None, [instance.get_run_by_id(run.parent_run_id)]))
    if not (backfill := run.tags.get(_PARENT_BACKFILL)):
        return []
    records = instance.get_run_records(dg.RunsFilter(tags={_BACKFILL: backfill}))
    if not (runs := [each.dagster_run for each in records if each.dagster_run.job_name == run.job_name]):
        raise MedpartdError("The settings of that backfill are lost, as it left no run. Launch a new one.")
    return runs
