"""Several runs in one table: as plain text for the terminal and the page, as Markdown, and as values."""

from collections.abc import Iterator
from typing import Any

from medpartd.phrases import listed
from medpartd.report import wording
from medpartd.report.markup import bullets, escape, paragraphs, table
from medpartd.runs.side_by_side import Contender, Pairing, SideBySide

MOST_DIFFERING = 30
_UNKNOWN = "unknown"

Rows = list[tuple[str, ...]]


def measures(runs: SideBySide) -> Rows:
    """The heading first. A column is a run, as there are fewer of them than measures."""
    has_errors = any(each.score.errors for each in runs.contenders)
    by_measure = zip(*(_column(each, has_errors) for each in runs.contenders), strict=True)
    return [(row[0][0], *(cell for _, cell in row)) for row in by_measure]


def differences(runs: SideBySide) -> Rows:
    """The heading first. Empty where they agree on every question."""
    rows = [
        (question_id, *(_verdict(each, question_id) for each in runs.contenders))
        for question_id in runs.differing[:MOST_DIFFERING]
    ]
    return [("Question", *(each.name for each in runs.contenders)), *rows] if rows else []


def conclusions(runs: SideBySide, *, name_the_rest: bool = True) -> list[str]:
    lines = [_conclusion(each) for each in runs.pairings]
    if name_the_rest and (more := runs.differing[MOST_DIFFERING:]):
        lines.insert(0, f"They also differ on {listed(more)}.")
    if len(runs.pairings) > 1:
        lines.append(f"Each p is corrected for the {len(runs.pairings)} pairs, by Holm's method.")
    return lines


def markdown(runs: SideBySide) -> str:
    tables = [
        [[escape(cell) for cell in row] for row in rows] for rows in (measures(runs), differences(runs))
    ]
    return paragraphs(
        *(table(rows[0], rows[1:]) for rows in tables if rows), bullets(map(escape, conclusions(runs)))
    )


def document(runs: SideBySide) -> dict[str, Any]:
    return {
        "assistants": [
            {
                "name": each.name,
                "id": each.record.run.id,
                "usd_per_right_answer": each.usd_per_right_answer,
                "median_seconds": each.seconds(0.5),
                "p95_seconds": each.seconds(0.95),
                "sql_tries": each.sql_tries,
            }
            for each in runs.contenders
        ],
        "differing": runs.differing,
        "pairs": [
            {
                "first": each.first.name,
                "second": each.second.name,
                "only_first": each.comparison.broke,
                "only_second": each.comparison.fixed,
                "p_value": each.p_value,
                "better": each.better and each.better.name,
            }
            for each in runs.pairings
        ],
    }


def _column(contender: Contender, with_errors: bool) -> Iterator[tuple[str, str]]:
    """Each cell, after the name of its row."""
    score, record, usd = contender.score, contender.record, contender.usd_per_right_answer
    yield "", contender.name
    yield "Run", str(record.number or record.run.id)
    for measure in wording.MEASURES:
        yield measure.capitalize(), wording.metric(score, measure)
        yield "95% interval", wording.interval_text(score, measure)
    if with_errors:
        yield "Not judged", str(score.errors)
    yield "Cost", wording.cost(record.run.usage)
    why_none = _UNKNOWN if score.substantive or score.errors else "none right"
    yield "Cost per right answer", why_none if usd is None else wording.dollars(usd)
    for name, share in (("Median time", 0.5), ("95th percentile", 0.95)):
        yield name, _UNKNOWN if (seconds := contender.seconds(share)) is None else wording.duration(seconds)
    yield "SQL tries", _UNKNOWN if contender.sql_tries is None else f"{contender.sql_tries:.1f}"


def _verdict(contender: Contender, question_id: str) -> str:
    question = contender.record.questions.get(question_id)
    if question is None:
        return "not asked"
    if question.status != "error" and len(question.attempts) > 1:
        return f"{question.passes} of {len(question.attempts)}"
    return wording.STATUS_WORDS[question.status]


def _conclusion(pairing: Pairing) -> str:
    first, second, comparison = pairing.first.name, pairing.second.name, pairing.comparison
    if not (comparison.broke or comparison.fixed or comparison.shifted):
        return f"{first} and {second} agree on every question that both had judged."
    verdict = f"{pairing.better.name} is better beyond chance" if pairing.better else "that may be chance"
    alone = f"{len(comparison.broke)} passed only by {first}, {len(comparison.fixed)} only by {second}"
    return f"{alone}: {verdict} (p = {pairing.p_value:.2g})."
