"""Whether a run is good enough to let a build pass."""

from dataclasses import dataclass

from medpartd.errors import MedpartdError
from medpartd.phrases import listed
from medpartd.runs.comparison import Comparison, compare
from medpartd.runs.history import History
from medpartd.runs.record import Record


def gate_baseline(history: History, record: Record) -> Record | None:
    """The run that this one must not fall behind. One that regressed serves only once a person accepts it."""
    candidates = sorted(
        history.earlier(record), key=lambda each: (each.accepted_at or each.run.asked_at, each.number)
    )[::-1]
    if origin := history.by_id(record.run.rejudged_from):
        # An incomplete run cannot show that what it left unjudged broke.
        candidates = [origin, *candidates] if origin.run.complete else [*candidates, origin]
    return next((each for each in candidates if _may_serve(each) and each.is_readable), None)


def accept(record: Record) -> None:
    if not record.number:
        raise MedpartdError(
            f"Only a complete run of the whole set can be a baseline; {record.label} is not one."
        )
    record.mark_accepted()


def _may_serve(record: Record) -> bool:
    return bool(record.accepted_at) or not record.run.regressed


@dataclass(frozen=True)
class Gate:
    fail_under: float | None = None
    fail_on_regression: bool = False

    def comparison(self, history: History, record: Record) -> Comparison | None:
        run = record.run
        baseline = history.by_id(run.against or run.baseline) if self.fail_on_regression else None
        return compare(baseline, record) if baseline else None

    def shortfalls(self, history: History, record: Record) -> list[str]:
        found, accuracy = [], record.run.score.accuracy
        if self.fail_under is not None and round(accuracy, 9) < self.fail_under:
            errors = record.run.score.errors
            unjudged = f", as long as {errors:,} not judged cannot count as passes" if errors else ""
            found.append(f"Substantive accuracy {accuracy:.3f} is under {self.fail_under:g}{unjudged}.")
        if (comparison := self.comparison(history, record)) and comparison.regressed:
            how = (
                f"{listed(comparison.regressions)} broke" if comparison.regressions else "it is worse overall"
            )
            accept = f"medpartd accept {record.number}, where this run is stored, and commit eval/runs"
            advice = f" If that is as meant, run {accept}." if record.number else ""
            found.append(f"This run regressed from its baseline, {comparison.before.label}: {how}.{advice}")
        return found
