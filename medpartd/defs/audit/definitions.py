"""Wiring only: the audit of one question set."""

import dagster as dg

from medpartd.defs.audit.checks import audit_checks
from medpartd.defs.question_sets import SetOutline


def audit_definitions(outline: SetOutline) -> dg.Definitions:
    """Merge these with the set's evaluation definitions, which hold the asset that is checked."""
    checks = audit_checks(outline)
    job = dg.define_asset_job(
        outline.named("audit"),
        dg.AssetSelection.checks(checks),
        description="Find weaknesses in the questions and the glossary. Free: it calls no model.",
    )
    return dg.Definitions(asset_checks=[checks], jobs=[job])
