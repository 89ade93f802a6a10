"""Wiring only: the assets and jobs of one question set."""

import dagster as dg

from medpartd.defs.evaluation.assets import evaluation_assets, job_tags
from medpartd.defs.evaluation.specs import EVALUATE_JOB, REJUDGE_JOB, file_spec
from medpartd.defs.question_sets import SetOutline
from medpartd.defs.steps import FORM
from medpartd.runs import DEFAULT_MAX_COST

_ALL = ("expected_result", "generated_sql", "judgment", "run_report")
_JOBS = {
    EVALUATE_JOB: (
        f"Ask the assistant and judge its answers. Launching this is consent to spend up to "
        f"{DEFAULT_MAX_COST:g} USD. {FORM} `max_cost`.",
        _ALL,
    ),
    # With `generated_sql` left out, Dagster could not run it without a partition.
    REJUDGE_JOB: (f"Judge saved answers again. Calls no model. {FORM} `run`.", _ALL),
    "validate": ("Run every expected and accepted query. Calls no model.", ("expected_result",)),
}


def evaluation_definitions(outline: SetOutline) -> dg.Definitions:
    jobs = [
        dg.define_asset_job(
            outline.named(name),
            dg.AssetSelection.assets(*map(outline.key, assets)),
            description=description,
            tags=job_tags(outline),  # a backfill's runs get these, and not `run_tags`
            run_tags={},
        )
        for name, (description, assets) in _JOBS.items()
    ]
    return dg.Definitions(assets=[file_spec(outline), evaluation_assets(outline)], jobs=jobs)
