"""Showing in Dagster what was done elsewhere with each question set, as in a terminal or by a teammate."""

import json
from collections.abc import Sequence

import dagster as dg

from medpartd.defs.audit.checks import held_file, last_evaluations
from medpartd.defs.board import Board, Held
from medpartd.defs.evaluation.materializations import Pages
from medpartd.defs.evaluation.specs import STEP, evaluation_specs, file_spec
from medpartd.defs.evaluation.standing import Standing, faulty_file
from medpartd.defs.question_sets import SetOutline, outline
from medpartd.defs.resources import ProjectResource
from medpartd.defs.steps import is_at_work
from medpartd.errors import MedpartdError
from medpartd.files import digest

_Events = list[dg.AssetMaterialization | dg.AssetCheckEvaluation]


def run_sync_sensor(outlines: Sequence[SetOutline]) -> dg.SensorDefinition:
    @dg.sensor(
        name="run_sync_sensor", minimum_interval_seconds=10, default_status=dg.DefaultSensorStatus.RUNNING
    )
    def sync(context: dg.SensorEvaluationContext, project: ProjectResource) -> dg.SensorResult:
        """Shows the evaluations, validations and audits that were made outside Dagster. It starts no run."""
        seen, events = json.loads(context.cursor or "{}"), _Events()
        for each in outlines:
            if not is_at_work(project.find(), step := each.named(STEP)):
                seen[step] = _sync_set(context.instance, project, each, seen.get(step), events)
        skipped = None if events else "Dagster is up to date."
        return dg.SensorResult(asset_events=events, skip_reason=skipped, cursor=json.dumps(seen))

    return sync


def _sync_set(
    instance: dg.DagsterInstance,
    project: ProjectResource,
    shown: SetOutline,
    seen: str | None,
    events: _Events,
) -> str | None:
    """Adds to `events` what Dagster lacks. Gives the new `seen`: None while check results are to follow."""
    # The file is read again: questions that were added since are logged now, and show after a reload.
    now = outline(project.find(), shown.file)
    board = Board(instance, [file_spec(now), *evaluation_specs(now)], events.append)
    held: list[Held] = []
    try:
        suite = project.suite(now.file)
        standing = Standing(Pages(now, suite))
        held = [held_file(now, suite), *standing.held()]
        checks = [*standing.checks(), *last_evaluations(now, suite)]
        board.keep_to(suite.data.store)
    except MedpartdError as error:  # the other sets go on, and this one keeps its verdicts
        held, checks = [], [faulty_file(now, str(error))]
    state = digest(board.state(held), repr(checks))
    if state == seen:
        return seen
    if held:
        board.catch_up(held)
    if not board.is_settled():
        return None
    events += checks  # each materialization hides the check results before it
    return state
