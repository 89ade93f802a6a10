"""Runs and their comparisons, for the terminal."""

from typing import Any

from rich.padding import Padding
from rich.text import Text

from medpartd.cli.output import Output, plain
from medpartd.cli.progress import STYLES
from medpartd.cli.table_view import print_table
from medpartd.evaluation import Evaluation
from medpartd.phrases import listed
from medpartd.report import side_by_side
from medpartd.report.document import run_document
from medpartd.report.findings import Findings
from medpartd.report.wording import (
    caveats,
    counts_line,
    how_to_finish,
    qualified_passes,
    refusals_line,
    score_line,
    unsupported_figures,
    usage_line,
)
from medpartd.runs.comparison import Comparison
from medpartd.runs.models import Score
from medpartd.runs.record import Record
from medpartd.runs.side_by_side import SideBySide

MAX_LISTED = 30


def conclude(evaluations: list[Evaluation], output: Output) -> None:
    """Show the runs that a command has made, and end it."""
    for each in evaluations:
        (_show_briefly if evaluations[1:] else show_run)(each.findings, output)
        if each.gate.fail_on_regression and not each.record.run.baseline:
            output.say("--fail-on-regression has no earlier run of this assistant to compare with.", "yellow")
        for shortfall in each.shortfalls:
            output.say(shortfall, "red")
    documents = [run_document(each.findings) | {"shortfalls": each.shortfalls} for each in evaluations]
    document: dict[str, Any] = documents[0] if len(documents) == 1 else {"runs": documents}
    if table := evaluations[0].findings.side_by_side:
        output.say("\nSide by side", "bold")
        show_side_by_side(table, output)
        for caveat in caveats(evaluations[-1].record.run) if evaluations[1:] else ():
            output.say(caveat, "dim")
        document["side_by_side"] = side_by_side.document(table)
    output.finish(document, ok=all(each.passed for each in evaluations))


def show_run(findings: Findings, output: Output) -> None:
    record, run = findings.record, findings.record.run
    _show_troubles(findings, output)
    kind = (
        "" if record.number else " (incomplete)" if not run.complete else " (partial, so not in the history)"
    )
    output.say(f"\n{record.label.capitalize()}{kind}: {score_line(findings.score)}", "bold")
    levels = findings.levels
    for level, score in levels.items() if len(levels) > 1 else ():
        output.say(f"  Level {level}: {counts_line(score)}")
    _show_tags(findings.tags, output)
    if qualified := qualified_passes(findings.questions):
        output.say(f"Of the passes: {qualified}")
    if refusals := refusals_line(findings.score):
        output.say(f"It {refusals}.")
    if invented := [
        f"{each.id} ({unsupported_figures(each)})" for each in findings.questions if each.unsupported
    ]:
        output.say(f"Unsupported figures: {listed(invented)}", "yellow")
    if unstable := [each.id for each in record.questions.values() if each.unstable]:
        output.say(f"Unstable: {listed(unstable)}", "yellow")
    if run.usage.tokens or run.usage.usd or run.usage.unconfirmed_usd or run.usage.unpriced_calls:
        output.say(f"Used: {usage_line(run.usage)}")
    if comparison := findings.comparison:
        output.say(f"Against {comparison.before.label} ({findings.change}):")
        show_flips(comparison, output)
    for caveat in caveats(run):
        output.say(caveat, "dim")
    if advice := how_to_finish(record):
        output.say(advice, "yellow")
    output.say(f"Report: {record.report_file}")


def _show_briefly(findings: Findings, output: Output) -> None:
    """For one of several runs: the table that follows has their scores."""
    record = findings.record
    output.say(f"\n{findings.title}: {record.run.conditions.assistant.description}", "bold")
    _show_errors(record, output)
    if comparison := findings.comparison:
        output.say(f"Against {comparison.before.label} ({findings.change}):")
        show_flips(comparison, output)
    if advice := how_to_finish(record):
        output.say(advice, "yellow")
    output.say(f"Report: {record.report_file}")


def show_side_by_side(runs: SideBySide, output: Output) -> None:
    show_measures(runs, output)
    output.say()
    if differences := side_by_side.differences(runs):
        print_table(output, differences[0], differences[1:])
        output.say()
    for line in side_by_side.conclusions(runs):
        output.say(line)


def show_measures(runs: SideBySide, output: Output) -> None:
    header, *rows = side_by_side.measures(runs)
    print_table(output, header, rows)


def show_flips(comparison: Comparison, output: Output) -> None:
    groups = (
        ("Fixed", comparison.fixed, "green"),
        ("Broke", comparison.broke, "red"),
        ("Still failing", comparison.still_failing, None),
    )
    for name, ids, style in groups:
        if ids:
            output.say(f"  {name}: {listed(ids, MAX_LISTED)}", style)
    output.say(f"  {comparison.conclusion}")


def _show_tags(tags: dict[str, Score], output: Output) -> None:
    weakest = list(tags)[:MAX_LISTED]
    width = max(map(len, weakest), default=0) + 1
    for tag in weakest:
        output.say(f"  Tag {f'{tag}:':<{width}} {counts_line(tags[tag])}")
    if len(tags) > MAX_LISTED:
        output.say(f"  … and {len(tags) - MAX_LISTED} more tags, in the report.")


def _show_troubles(findings: Findings, output: Output) -> None:
    record, failures = findings.record, findings.failures
    failed = [each for each in record.questions.values() if each.status == "fail"]
    for question in failed[:MAX_LISTED]:
        rate = (
            f" ({question.passes} of {len(question.attempts)} passed)" if len(question.attempts) > 1 else ""
        )
        detail = Text(plain(question.shown.reason)[:400])
        if (failure := failures.get(question.id)) and failure.category != "unclear":
            detail.append(plain(f"\n{failure.category}; fix in: {failure.fix_in}"), "dim")
        _show_trouble("fail", f"{question.id}{rate}", detail, output)
    if len(failed) > MAX_LISTED:
        output.say(f"… and {len(failed) - MAX_LISTED} more failures, in the report.")
    _show_errors(record, output)


def _show_errors(record: Record, output: Output) -> None:
    errors: dict[str, list[str]] = {}
    for question in record.questions.values():
        if question.status == "error":
            errors.setdefault(
                "budget" if question.deciding.cause == "budget" else question.deciding.reason, []
            ).append(question.id)
    for ids in list(errors.values())[:MAX_LISTED]:
        _show_trouble(
            "error", listed(ids), Text(plain(record.questions[ids[0]].deciding.reason)[:400]), output
        )


def _show_trouble(status: str, title: str, detail: Text, output: Output) -> None:
    output.console.print(Text.assemble("\n", (f"{status:<6}", STYLES[status]), (plain(title), "bold")))
    output.console.print(Padding(detail, (0, 0, 0, 6), expand=False))
