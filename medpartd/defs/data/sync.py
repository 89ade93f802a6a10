"""Showing in Dagster the data work that was done elsewhere: at the command line, or by a teammate.

Each tick compares what the store holds with what Dagster last logged, and reports the difference. So it
repeats nothing that a run has logged, and catches up after any time switched off.
"""

import dagster as dg

from medpartd.defs.board import Board
from medpartd.defs.data.checks import check_evaluation, check_specs
from medpartd.defs.data.specs import FILES, STEP, TABLE_SPECS, held_files, held_part
from medpartd.defs.resources import ProjectResource
from medpartd.defs.steps import is_at_work
from medpartd.errors import MedpartdError
from medpartd.files import digest
from medpartd.partd.download.receipts import downloads_by_year


@dg.sensor(minimum_interval_seconds=10, default_status=dg.DefaultSensorStatus.RUNNING)
def data_sync_sensor(context: dg.SensorEvaluationContext, project: ProjectResource) -> dg.SensorResult:
    """Shows the downloads, loads and verifications that were done outside Dagster. It starts no run."""
    found, cursor = project.find(), context.cursor
    events: list[dg.AssetMaterialization | dg.AssetCheckEvaluation] = []
    if is_at_work(found, STEP):
        return dg.SensorResult(skip_reason="A run is at work on the data.")
    files = [held_files(year, of_year) for year, of_year in downloads_by_year(found).items()]
    Board(context.instance, [FILES], events.append).catch_up(files)
    board = Board(context.instance, TABLE_SPECS, events.append)
    try:
        dataset = project.dataset()
        parts = [held_part(part, dataset.kind) for part in dataset.manifest.parts]
        verification = dataset.store.verification() if dataset.verified_at else None
    except MedpartdError as error:  # data_verification_sensor turns the checks red for this
        context.log.warning(f"The loaded data cannot be read: {error}")
    else:
        board.keep_to(dataset.kind)
        board.catch_up(parts)
        # Each materialization hides the check results before it, so they are reported again.
        if verification and board.is_settled():
            cursor = digest(verification.at, board.last_change())
            ran_here = verification.dagster_run and context.instance.get_run_by_id(verification.dagster_run)
            is_shown = ran_here and verification.at.timestamp() > board.last_change()
            if cursor != context.cursor and not is_shown:
                specs = check_specs(found.settings)
                results = (each for each in verification.results if each.name in specs)
                events += [check_evaluation(specs[each.name], each, dataset.kind) for each in results]
    skipped = None if events else "Dagster is up to date."
    return dg.SensorResult(asset_events=events, skip_reason=skipped, cursor=cursor)
