"""The Markdown that the Dagster UI shows for a question set."""

from collections.abc import Callable, Mapping

from medpartd.phrases import listed
from medpartd.report import wording
from medpartd.report.findings import Findings
from medpartd.report.markdown import qualified_verdict, run_summary, section, unsupported_table
from medpartd.report.markup import escape, paragraphs, prose, table
from medpartd.runs.history import History
from medpartd.runs.record import Record

_MOST_ROWS = 50  # Dagster stores the dashboard with every materialization, so its size is bounded
_TAUGHT = ("glossary", "rules", "examples")


def dashboard(
    history: History, current_hashes: Mapping[str, str], show_id: Callable[[str], str] = escape
) -> str:
    """Reruns are listed apart from the last complete run, so retrying failures cannot raise its score."""
    if not (latest := history.headline):
        return paragraphs(
            "# No complete run yet",
            "There is a score once one run has judged every question.",
            _reruns("Partial and incomplete runs", history.records, current_hashes),
        )
    findings = Findings(history, latest)
    later = [
        each for each in history.records if not each.number and each.run.started_at > latest.run.started_at
    ]
    changed = changed_since(latest, current_hashes)
    return paragraphs(
        f"# {escape(findings.title)}: the last complete run",
        f"**Stale:** the {changed} changed after these answers were made." if changed else "",
        run_summary(findings, show_id),
        section("Failures", _failures(findings, show_id)),
        section("Unsupported figures", unsupported_table(findings, _MOST_ROWS)),
        _reruns("Later reruns, not counted above", later, current_hashes),
    )


def changed_since(record: Record, current_hashes: Mapping[str, str]) -> str:
    hashes = record.run.conditions.hashes
    return " and ".join(part for part in _TAUGHT if hashes.get(part) != current_hashes.get(part))


def _failures(findings: Findings, show_id: Callable[[str], str]) -> str:
    rows = []
    for failure in list(findings.failures.values())[:_MOST_ROWS]:
        question = findings.record.questions[failure.id]
        texts = (question.shown.reason, wording.category_words(failure.category), failure.fix_in)
        rows.append([show_id(failure.id), qualified_verdict(question), *map(escape, texts)])
    more = len(findings.failures) - len(rows)
    return paragraphs(
        table(["Id", "Verdict", "Reason", "Diagnosis", "Fix in"], rows) if rows else "",
        f"And {more:,} more: `medpartd diagnose` lists them all." if more else "",
    )


def _reruns(title: str, records: list[Record], current_hashes: Mapping[str, str]) -> str:
    rows = []
    for record in reversed(records[-_MOST_ROWS:]):
        run, changed = record.run, changed_since(record, current_hashes)
        verdicts = [f"{each.id} {wording.verdict_word(each)}" for each in record.questions.values()]
        notes = (
            "" if run.complete else f"incomplete: {wording.counts_line(record.score)}",
            f"stale: the {changed} changed since" if changed else "",
            run.note,
        )
        source = run.conditions.assistant.description
        texts = (wording.moment(run.started_at), source, listed(verdicts), "; ".join(filter(None, notes)))
        rows.append([escape(text) for text in texts])
    earlier = len(records) - len(rows)
    return section(
        title,
        table(["Started", "Answers", "Verdicts", "Notes"], rows) if rows else "",
        f"And {earlier:,} earlier." if earlier else "",
        prose(wording.how_to_finish(records[-1])) if records else "",
    )
