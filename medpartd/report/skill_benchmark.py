"""The benchmark.json of the Agent Skills eval format: the cases' files, added up."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import mean, pstdev
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel

from medpartd.runs.documents import read_model

Variant = Literal["with_skill", "without_skill"]

BASELINE = "without_skill"  # the name of its folder
_MEASURES = ("pass_rate", "time_seconds", "tokens")


class _Summary(BaseModel):
    passed: int
    failed: int
    errors: int = 0
    total: int
    pass_rate: float


class _GradingFile(BaseModel):
    summary: _Summary
    id: str | None = None
    variant: Variant = "with_skill"


class _Timing(BaseModel):
    total_tokens: int = 0
    duration_ms: float = 0


class _Sample(NamedTuple):
    case: str
    variant: Variant
    judged: bool
    measures: dict[str, float]


def read_benchmark(folder: Path, skill_name: str) -> dict[str, Any]:
    """Over all the cases on disk, whichever run wrote them."""
    samples: list[_Sample] = []
    cases: dict[str, list[_Summary]] = defaultdict(list)
    for file in sorted(folder.glob("*/**/grading.json")):
        grading, timing_file = read_model(file, _GradingFile), file.with_name("timing.json")
        timing = read_model(timing_file, _Timing) if timing_file.exists() else _Timing()
        values = (grading.summary.pass_rate, timing.duration_ms / 1000, timing.total_tokens)
        case, *below = file.relative_to(folder).parts
        measures = dict(zip(_MEASURES, values, strict=True))
        samples.append(_Sample(case, grading.variant, not grading.summary.errors, measures))
        if BASELINE not in below:
            cases[grading.id or case].append(grading.summary)
    rows = [{"id": case_id, **_added(summaries)} for case_id, summaries in cases.items()]
    overall = _added([summary for summaries in cases.values() for summary in summaries])
    return {
        "skill_name": skill_name,
        "cases": rows,
        "summary": {
            "passed_assertions": overall["passed"],
            "total_assertions": overall["total"],
            "errors": overall["errors"],
            "pass_rate": overall["pass_rate"],
        },
        "run_summary": _run_summary(samples),
    }


def assertion_counts(passed: int, failed: int, errors: int) -> dict[str, float]:
    total = passed + failed + errors
    rate = round(passed / total, 4) if total else 0
    return {"passed": passed, "failed": failed, "errors": errors, "total": total, "pass_rate": rate}


def _added(summaries: Sequence[_Summary]) -> dict[str, float]:
    return assertion_counts(
        *(sum(getattr(each, name) for each in summaries) for name in ("passed", "failed", "errors"))
    )


def _run_summary(samples: Sequence[_Sample]) -> dict[str, Any]:
    summary: dict[str, Any] = {
        variant: {
            name: {"mean": round(mean(values), 4), "stddev": round(pstdev(values), 4)}
            for name in _MEASURES
            if (values := [each.measures[name] for each in samples if each.variant == variant])
        }
        for variant in sorted({each.variant for each in samples})
    }
    # Case by case, and only where both sides were judged: else a gap would pass for the skill's effect.
    judged: dict[str, dict[Variant, list[_Sample]]] = defaultdict(lambda: defaultdict(list))
    for each in samples:
        if each.judged:
            judged[each.case][each.variant].append(each)
    if pairs := [
        (sides["with_skill"], sides["without_skill"]) for sides in judged.values() if len(sides) == 2
    ]:
        summary["delta"] = {
            name: round(mean(_mean(skilled, name) - _mean(plain, name) for skilled, plain in pairs), 4)
            for name in _MEASURES
        }
    return summary


def _mean(samples: Sequence[_Sample], name: str) -> float:
    return mean(each.measures[name] for each in samples)
