"""The assets of one question set."""

import dagster as dg

from medpartd.defs.data.specs import asset_key
from medpartd.defs.question_sets import SetOutline
from medpartd.partd.tables import TABLES
from medpartd.report.markup import escape

STEP = "evaluation"
EVALUATE_JOB, REJUDGE_JOB = "evaluate", "rejudge"

_DESCRIPTIONS = {
    "expected_result": "The result of a question's expected SQL. An invalid question is never asked.",
    "generated_sql": "The assistant's answer. **Costs money**: launch `evaluate`, or one partition.",
    "judgment": "Verdicts and their evidence. Green means judged: `no_wrong_answers` names the wrong ones.",
    "run_report": "The last complete run, with later partial runs listed apart.",
}


def file_spec(outline: SetOutline) -> dg.AssetSpec:
    """People write it, so Dagster cannot materialize it."""
    words = f"The file {escape(outline.file.name)}, with what the assistant is taught. The audit checks it."
    return dg.AssetSpec(
        outline.key("question_set"),
        description=f"**Faulty:** {escape(outline.fault)}" if outline.fault else words,
        deps=_tables(outline, yearly=True),
        group_name=outline.named(STEP),
    )


def evaluation_specs(outline: SetOutline) -> list[dg.AssetSpec]:
    by_question = dg.StaticPartitionsDefinition(outline.ids)
    tables = _tables(outline, yearly=False)
    before = dict(zip(_DESCRIPTIONS, ["question_set", *_DESCRIPTIONS], strict=False))
    return [
        dg.AssetSpec(
            outline.key(name),
            description=description,
            deps=[outline.key(before[name]), *(tables if name == "expected_result" else ())],
            partitions_def=None if name == "run_report" else by_question,
            group_name=outline.named(STEP),
            skippable=True,
        )
        for name, description in _DESCRIPTIONS.items()
    ]


def _tables(outline: SetOutline, *, yearly: bool) -> list[dg.AssetKey]:
    """The yearly tables feed `question_set`; the others, which every load builds, feed the step.

    If the step depended on yearly tables, a backfill would wait for years that CMS lacks, and a run without
    a partition would fail.
    """
    read = TABLES if outline.reads_partd else ()
    return [asset_key(table) for table in read if bool(table.partition_by) == yearly]
