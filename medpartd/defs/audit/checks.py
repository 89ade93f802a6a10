"""The audit's checks: one step, so that they share the data and its samples.

They are on `question_set`, which only an edit changes: a materialization hides its asset's check results.
"""

from collections.abc import Iterator
from typing import Any

import dagster as dg

from medpartd.audit.last import audit_subject, last_result
from medpartd.audit.report import DEFAULT_CHECKS, AuditResult, CheckName
from medpartd.defs.advice import in_ui_terms
from medpartd.defs.board import Held
from medpartd.defs.question_sets import SetOutline
from medpartd.defs.resources import ProjectResource
from medpartd.defs.steps import in_plain_words
from medpartd.opening import open_suite
from medpartd.report.markup import bullets, prose
from medpartd.suites.suite import Suite


def audit_checks(outline: SetOutline) -> dg.AssetChecksDefinition:
    specs = {
        name: dg.AssetCheckSpec(name, asset=outline.key("question_set"), description=description)
        for name, description in DEFAULT_CHECKS.items()
    }

    # Not `audit_...`, which could be the name of another set's job.
    @dg.multi_asset_check(name=outline.named("auditing"), specs=list(specs.values()), can_subset=True)
    def audit(
        context: dg.AssetCheckExecutionContext, project: ProjectResource
    ) -> Iterator[dg.AssetCheckResult]:
        from medpartd.audit.audit import run_audit
        from medpartd.audit.context import describe_data
        from medpartd.report.publish import publish_audited
        from medpartd.runs.history import history_of

        selected = [name for name, spec in specs.items() if spec.key in context.selected_asset_check_keys]
        with in_plain_words():
            suite = open_suite(project.find().embedded, outline.file)
            for name, result in run_audit(suite, selected):
                context.log.info(f"{name}: {in_ui_terms(result.summary)}")
                yield dg.AssetCheckResult(**_fields(outline, name, result, describe_data(suite)))
            publish_audited(history_of(suite))

    return audit


def held_file(outline: SetOutline, suite: Suite) -> Held:
    """An edit makes a new version, which hides the audit of the old one."""
    metadata = {"file": dg.MetadataValue.path(outline.file), "questions": len(outline.ids)}
    return Held(outline.key("question_set"), None, audit_subject(suite), lambda: metadata)


def last_evaluations(outline: SetOutline, suite: Suite) -> Iterator[dg.AssetCheckEvaluation]:
    for name in DEFAULT_CHECKS:
        if kept := last_result(suite, name):
            yield dg.AssetCheckEvaluation(**_fields(outline, name, kept.result, kept.data))


def _fields(outline: SetOutline, name: CheckName, result: AuditResult, data: str) -> dict[str, Any]:
    # Dagster knows only passed and not passed: what does not apply shows as a warning, never a pass.
    applies, summary = result.status != "not_applicable", in_ui_terms(result.summary)
    remarks = {
        part: dg.MetadataValue.md(bullets(prose(f"{each.id}: {in_ui_terms(each.detail)}") for each in listed))
        for part in ("findings", "explained", "skipped")
        if (listed := getattr(result, part))
    }
    ids = list(dict.fromkeys(remark.id for remark in result.findings))
    return {
        "asset_key": outline.key("question_set"),
        "check_name": name,
        "passed": result.status == "passed",
        "severity": dg.AssetCheckSeverity.ERROR if applies else dg.AssetCheckSeverity.WARN,
        "description": summary if applies else f"Not applicable: {summary}",
        "metadata": {"status": result.status, "data": data, "ids": ids, **remarks},
    }
