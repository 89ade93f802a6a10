"""Wiring only: all that Dagster shows of one project."""

import dagster as dg

from medpartd.defs.audit.definitions import audit_definitions
from medpartd.defs.data.definitions import data_definitions
from medpartd.defs.evaluation.definitions import evaluation_definitions
from medpartd.defs.question_sets import SetOutline, outlines
from medpartd.defs.resources import ProjectResource
from medpartd.defs.run_sync import run_sync_sensor
from medpartd.project import Project


def project_definitions(project: Project) -> dg.Definitions:
    sets = outlines(project)
    return dg.Definitions.merge(
        data_definitions(project.settings) if _uses_partd(project, sets) else dg.Definitions(),
        *map(evaluation_definitions, sets),
        *map(audit_definitions, sets),
        dg.Definitions(
            sensors=[run_sync_sensor(sets)],
            resources={"project": ProjectResource(root=str(project.root))},
            executor=dg.in_process_executor,
        ),
    )


def _uses_partd(project: Project, sets: list[SetOutline]) -> bool:
    """A team on its own database must not download 13 GB from CMS by pressing Materialize all."""
    if project.settings.warehouse == "bigquery" or any(each.reads_partd for each in sets):
        return True
    return project.data_folder("real").exists()
