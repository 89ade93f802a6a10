"""`runs`, `report`, `compare` and `accept`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

import typer

from medpartd.cli import options
from medpartd.cli.context import current_history
from medpartd.cli.output import Output

if TYPE_CHECKING:
    from medpartd.runs.record import Record

commands = typer.Typer()


@commands.command()
def runs(questions: options.Questions = None, as_json: options.Json = False) -> None:
    """List the runs of a question set; by default, of the one that was run last."""
    from medpartd.cli.table_view import print_table
    from medpartd.report.costs import cost
    from medpartd.report.document import run_header
    from medpartd.report.publish import publish_history
    from medpartd.report.wording import MEASURES, counts_line, fraction
    from medpartd.runs.comparison import describe_change
    from medpartd.runs.history import NO_RUNS

    output, history = Output(as_json), current_history(questions)
    if not history.records:
        output.say(NO_RUNS)
        output.finish({"runs": [], "other_runs": []})
        return
    publish_history(history)
    latest = history.records[-1].run
    output.say(f"Runs of {latest.questions_file} on {latest.conditions.data.store} data")
    changes = {each.run.id: describe_change(history.listed_previous(each), each) for each in history.numbered}
    rows = [
        (
            str(each.number),
            f"{each.run.started_at:%Y-%m-%d %H:%M}",
            each.run.conditions.assistant.name,
            *(fraction(each.score, measure) for measure in MEASURES),
            cost(each.run.usage),
            "; ".join(filter(None, (changes[each.run.id], _standing(each), each.run.note))),
        )
        for each in history.numbered
    ]
    if rows:
        print_table(output, ("Run", "UTC", "Answers", "Substantive", "Exact", "Cost", "What changed"), rows)
        output.say(f"History: {history.folder / 'EVAL.md'}")
    others = [each for each in history.records if not each.number]
    if others:
        output.say("Not in the history:")
    for each in others[-10:]:
        score, state = each.score, "partial" if each.run.complete else "unfinished"
        output.say(f"  {each.run.id}  {state}{f', {counts_line(score)}' if score.total else ''}")
    numbered = [run_header(each) | {"changed": changes[each.run.id]} for each in history.numbered]
    output.finish({"runs": numbered, "other_runs": [run_header(each) for each in others]})


@commands.command()
def report(
    run: options.Run = None,
    questions: options.Questions = None,
    browse: Annotated[bool, typer.Option("--open", help="Open the HTML file in a browser.")] = False,
    as_json: options.Json = False,
) -> None:
    """Show one run, and write its HTML report afresh."""
    from medpartd.cli.run_view import show_run
    from medpartd.report.document import run_document
    from medpartd.report.findings import Findings
    from medpartd.report.publish import publish

    output, history = Output(as_json), current_history(questions)
    findings = Findings(history, history.find(run))
    file = publish(findings)
    show_run(findings, output)
    output.finish(run_document(findings))
    if browse:
        typer.launch(file.as_uri())


@commands.command()
def compare(
    before: Annotated[str, typer.Argument(metavar="A", help="A run's number or id.")],
    after: Annotated[list[str], typer.Argument(metavar="B...", help="The runs to set against it.")],
    questions: options.Questions = None,
    as_json: options.Json = False,
) -> None:
    """Set runs side by side. Of two, say what B fixed and broke, and whether that could be chance."""
    from medpartd.cli.run_view import show_flips, show_measures, show_side_by_side
    from medpartd.report import side_by_side
    from medpartd.report.document import comparison_document, run_header
    from medpartd.runs.comparison import describe_change
    from medpartd.runs.side_by_side import SideBySide

    output, history = Output(as_json), current_history(questions)
    table = SideBySide([history.find(each) for each in (before, *after)])
    first, second, *more = table.records
    document = {"runs": list(map(run_header, table.records)), "side_by_side": side_by_side.document(table)}
    for description in dict.fromkeys(each.run.conditions.data.description for each in table.records):
        output.say(f"Data: {description}")
    if more:
        show_side_by_side(table, output)
    else:
        show_measures(table, output)
        output.say(f"\nFrom {first.label} to {second.label} ({describe_change(first, second)}):")
        show_flips(table.pairings[0].comparison, output)
        document |= comparison_document(table.pairings[0].comparison)
    output.finish(document)


@commands.command()
def accept(
    run: Annotated[str, typer.Argument(help="A run's number or id.")],
    questions: options.Questions = None,
    as_json: options.Json = False,
) -> None:
    """Make a run the baseline of --fail-on-regression for its assistant, even if it regressed."""
    from medpartd.report.document import run_header
    from medpartd.report.wording import score_line
    from medpartd.runs import gate

    output, record = Output(as_json), current_history(questions).find(run)
    gate.accept(record)
    output.say(f"The baseline is now {record.label}, of {record.run.conditions.assistant.description}.")
    output.say(f"{score_line(record.score)}.\nCommit its folder to share this: {record.folder}")
    output.finish(run_header(record))


def _standing(record: Record) -> str:
    return "accepted" if record.accepted_at else "regressed" if record.run.regressed else ""
