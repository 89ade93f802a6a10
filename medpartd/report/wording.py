"""The phrases that the terminal, the Markdown and the HTML share. All of it is plain text."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from medpartd.assistants.usage import Usage
from medpartd.phrases import counted, listed
from medpartd.report.costs import cost as cost
from medpartd.report.costs import dollars as dollars
from medpartd.runs.models import Measure, Run, Score
from medpartd.runs.record import Record
from medpartd.runs.scores import QuestionScore
from medpartd.runs.statistics import interval

MEASURES: tuple[Measure, ...] = ("substantive", "exact")
STATUS_WORDS = {"pass": "pass", "fail": "fail", "error": "not judged"}
EXPECTED_REFUSAL = {
    "decline": "To decline: the data cannot answer this.",
    "clarify": "To ask what is meant: this has more than one reading.",
}
PASS_MARK_WORDS = {"needed_tolerance": "within tolerance", "other_form": "in another form", "weak": "weak"}


class Notice(NamedTuple):
    """Something that a reader must know before trusting a score."""

    topic: str
    detail: str
    serious: bool = True

    @property
    def line(self) -> str:
        return f"{self.topic}: {self.detail.rstrip('.')}."


def percent(rate: float) -> str:
    """Shows 0% or 100% only where that is exact."""
    whole = round(rate * 100)
    if 0 < rate < 1 and whole in (0, 100):
        return f"{min(max(rate, 0.001), 0.999):.1%}"
    return f"{whole}%"


def out_of(passes: float, total: int) -> str:
    """With repeats, passes are a sum of pass rates."""
    return f"{passes:,.2f}".rstrip("0").rstrip(".") + f"/{total:,}"


def fraction(score: Score, measure: Measure) -> str:
    """What was not judged is no wrong answer, so it is never in the denominator that a person reads."""
    if not score.errors:
        return out_of(score.passes(measure), score.total)
    return f"{out_of(score.passes(measure), score.judged)} judged" if score.judged else "not judged"


def metric(score: Score, measure: Measure) -> str:
    """An incomplete score has no percentage, which would count unjudged questions as wrong or ignore them."""
    if score.errors:
        return fraction(score, measure) + (f", {score.errors:,} not" if score.judged else "")
    return f"{fraction(score, measure)} ({percent(score.passes(measure) / (score.total or 1))})"


def interval_text(score: Score, measure: Measure) -> str:
    ends = interval(score.passes(measure), score.total)
    return "none yet" if score.errors else " to ".join(percent(round(end, 9)) for end in ends)


def byte_size(count: int) -> str:
    """In the binary units that BigQuery bills by."""
    power = min(max(count.bit_length() - 1, 0) // 10, 4)
    return f"{count / 1024**power:,.1f} {'KMGT'[power - 1]}iB" if power else counted(count, "byte")


def duration(seconds: float) -> str:
    if seconds < 60:
        return f"{seconds:.{2 if seconds < 1 else 1}f} s"
    return "{} min {} s".format(*divmod(round(seconds), 60))


def moment(when: datetime) -> str:
    return f"{when.astimezone(UTC):%Y-%m-%d %H:%M} UTC"


def score_line(score: Score) -> str:
    if score.errors:
        line = counts_line(score)
        return line[0].upper() + line[1:]
    metrics = "; ".join(
        f"{name} {metric(score, measure)}, 95% interval {interval_text(score, measure)}"
        for name, measure in zip(("Substantive", "exact"), MEASURES, strict=True)
    )
    return f"{metrics}; {score.unsupported:,} with unsupported figures" if score.unsupported else metrics


def counts_line(score: Score) -> str:
    parts = [f"{each} {fraction(score, each)}" for each in MEASURES if score.judged or not score.errors]
    if score.errors:
        parts.append(f"{score.errors:,} of {score.total:,} not judged")
    if score.unsupported:
        parts.append(f"{score.unsupported:,} with unsupported figures")
    return ", ".join(parts)


def run_heading(record: Record) -> str:
    """Only a whole, complete run has a number."""
    if record.number:
        return record.label.capitalize()
    return "Partial run" if record.run.complete else "Incomplete run"


def how_to_finish(record: Record) -> str:
    """Empty for a complete run."""
    run = record.run
    if run.complete:
        return ""
    errors = [each.deciding for each in record.questions.values() if each.status == "error"]
    causes = {each.cause for each in errors}
    if causes == {"untranslatable"}:
        return "The embedded warehouse cannot run these answers; BigQuery can."
    if run.rejudged_from:
        return "A rejudge asks nothing. Mend what the reasons name and judge again, or start a new run."
    resume, ceiling = ("`resume: true`", "`max_cost`") if run.launch else ("--resume", "--max-cost")
    if causes == {"invalid_question"}:
        if any("is not loaded" in each.reason for each in errors):
            only = "`only`" if run.launch else "--only"
            return (
                f"Load the data that these questions need and start a new run, or choose others with {only}."
            )
        return f"Mend or remove the invalid questions; {resume} then finishes this run."
    again = "Launch the job again" if run.launch else "Run the same command"
    more = f" and a higher {ceiling}" if "budget" in causes else ""
    return f"{again} with {resume}{more} to finish; saved answers are not paid for again."


def refusals_line(score: Score) -> str:
    """Both kinds of mistake. Empty where no question is to be declined and none was."""
    if not (score.to_decline or score.wrongly_declined):
        return ""
    answered = f"missed {score.not_declined:,} of {score.to_decline:,} that it should decline or ask about"
    declined = f"declined {score.wrongly_declined:,} that the data can answer"
    return f"{answered}; {declined}" if score.to_decline else declined


def unsupported_figures(question: QuestionScore) -> str:
    return listed(list(dict.fromkeys(question.unsupported)), 8)


def is_metered(usage: Usage) -> bool:
    return bool(usage.tokens or usage.bytes_billed or usage.usd or usage.unconfirmed_usd)


def usage_line(usage: Usage) -> str:
    parts = []
    if usage.tokens:
        parts.append(
            f"{usage.tokens:,} tokens ({usage.input_tokens:,} in, {usage.output_tokens:,} out, "
            f"{usage.cache_read_tokens:,} read from cache, {usage.cache_write_tokens:,} written to it)"
        )
    if usage.bytes_billed:
        parts.append(f"{byte_size(usage.bytes_billed)} billed")
    if usage.known_usd is None:
        parts.append("cost unknown")
    elif usage.usd:
        parts.append(cost(usage) + (", as the answers file reports" if usage.prepaid_usd else ""))
    if usage.unconfirmed_usd:
        parts.append(f"up to {dollars(usage.unconfirmed_usd)} more for unfinished requests")
    return ", ".join(parts) or "no tokens or charges recorded"


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].rstrip('.')}."


def category_words(category: str) -> str:
    return category.replace("_", " ").capitalize()


def verdict_word(question: QuestionScore) -> str:
    if question.status == "pass":
        return "exact" if question.shown.exact else "pass"
    return "unstable" if question.unstable and question.status == "fail" else STATUS_WORDS[question.status]


def remarks(question: QuestionScore) -> list[str]:
    """What qualifies a verdict."""
    tries, judged = len(question.attempts), question.judged
    passed = f"{question.passes} of {judged}{' judged' if judged < tries else ''} passed"
    said = {
        passed: tries > 1 and judged > 0,
        counted(len(question.unsupported), "unsupported figure"): bool(question.unsupported),
        "through accept_sql": question.through_accept_sql,
        **{PASS_MARK_WORDS[mark]: True for mark in question.pass_marks},
        "model-graded": any(each.model_graded for each in question.attempts),
    }
    return [remark for remark, applies in said.items() if applies]


def qualified_passes(questions: Sequence[QuestionScore]) -> str:
    """As in "2 within tolerance, 1 weak". Empty if no pass is qualified."""
    counts = Counter(mark for each in questions for mark in each.pass_marks)
    return ", ".join(f"{counts[mark]:,} {words}" for mark, words in PASS_MARK_WORDS.items() if counts[mark])


def notices(run: Run) -> list[Notice]:
    data, score, found = run.conditions.data, run.score, []
    if run.finished_at is None:
        found.append(Notice("Incomplete", "this run has not finished; what it did not reach is not judged"))
    elif score.errors:
        unjudged = f"{counted(score.errors, 'question')} could not be judged"
        found.append(Notice("Incomplete", f"{unjudged}, which is not the same as a wrong answer"))
    if not run.whole:
        found.append(Notice("Partial run", "only some questions were asked, so it is not in the history"))
    if data.store == "synthetic":
        found.append(Notice("Synthetic data", "the figures are made up and say nothing about Medicare"))
    elif data.partial:
        found.append(Notice("Partial data", "; ".join(data.partial)))
    if run.conditions.assistant.replayed:
        source = run.conditions.assistant.name
        found.append(Notice("Replayed answers", f"they come from {source}; no model was called or measured"))
    if run.conditions.data.has_checks:
        found.append(_verification(run))
    return [*found, _review(score)]


def caveats(run: Run) -> list[str]:
    return [each.line for each in notices(run)]


def _verification(run: Run) -> Notice:
    data = run.conditions.data
    when = f"last verified {moment(data.verified_at)}" if data.verified_at else "not verified before this run"
    if data.verification_failures:
        return Notice("Data checks failed", f"{'; '.join(data.verification_failures)} ({when})")
    return Notice("Data checks", f"{when}, and none failed" if data.verified_at else when, serious=False)


def _review(score: Score) -> Notice:
    signed = f"{score.reviewed:,} of {counted(score.total, 'question')} signed off by a person"
    return Notice("Reviewed", signed, serious=False)
