"""`medpartd diagnose`."""

import textwrap
from collections import Counter
from dataclasses import asdict

import typer

from medpartd.cli import options
from medpartd.cli.context import current_history
from medpartd.cli.output import Output

commands = typer.Typer()


def _say_field(output: Output, name: str, text: str) -> None:
    label, width = f"  {name:<12}", max(output.console.width, 40)
    output.say(textwrap.fill(text, width, initial_indent=label, subsequent_indent=" " * len(label)))


@commands.command()
def diagnose(
    run: options.Run = None,
    questions: options.Questions = None,
    as_json: options.Json = False,
) -> None:
    """Say why each failure of a run failed, and where to fix it. Runs no query and calls no model."""
    from medpartd.diagnosis import diagnose as diagnosis
    from medpartd.phrases import counted, listed

    output = Output(as_json)
    history = current_history(questions)
    record = history.find(run)
    failures = diagnosis.diagnose(history, record)
    not_judged = [each.id for each in record.questions.values() if each.status == "error"]

    output.say(f"Diagnosis of {record.label}, on {record.run.conditions.data.description}", "bold")
    for failure in failures:
        output.say(f"\n{failure.id}  {failure.category}", "bold")
        _say_field(output, "Question", record.questions[failure.id].info.question.strip())
        _say_field(output, "Evidence", failure.evidence)
        _say_field(output, "Fix in", failure.fix_in)
        _say_field(output, "Same shape", listed(failure.same_shape) or "none")
    counts = Counter(each.category for each in failures).most_common()
    tally = ", ".join(f"{count} {category}" for category, count in counts)
    output.say(f"\n{counted(len(failures), 'failure')}: {tally}." if failures else "No failures.")
    if not_judged:
        output.say(f"Not judged, so not diagnosed: {listed(not_judged)}.")
    output.finish({"run": record.number, "failures": list(map(asdict, failures)), "not_judged": not_judged})
