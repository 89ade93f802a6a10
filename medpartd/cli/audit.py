"""`medpartd audit`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import typer

from medpartd.cli import options
from medpartd.cli.output import Output, plain

if TYPE_CHECKING:
    from rich.console import RenderableType

    from medpartd.audit.lucky_passes import Counterexample
    from medpartd.audit.report import AuditResult, CheckName

commands = typer.Typer()

_SHOWN_ROWS = 12
_HEADINGS = {"passed": ("ok", "green"), "failed": ("FAIL", "bold red"), "not_applicable": ("n/a", "dim")}


@commands.command()
def audit(questions: options.Questions = None, as_json: options.Json = False) -> None:
    """Find weaknesses in the questions and the glossary. Free: it calls no model."""
    from medpartd.audit.audit import run_audit
    from medpartd.audit.context import describe_data
    from medpartd.opening import open_suite
    from medpartd.phrases import counted
    from medpartd.project import Project
    from medpartd.report.publish import publish_audited
    from medpartd.runs.history import history_of

    output, suite = Output(as_json), open_suite(Project.find().embedded, questions)
    data = describe_data(suite)
    output.say(f"Auditing {counted(len(suite.questions.ids), 'question')} on {data}.\n")
    results: dict[CheckName, AuditResult] = {}
    for name, result in run_audit(suite):
        results[name] = result
        _show(output, name, result)
    for report in publish_audited(history_of(suite)):
        output.say(f"\nReport: {report}")
    found = sum(len(result.findings) for result in results.values())
    output.say(f"\n{counted(found, 'finding')}." if found else "\nNo findings.", "bold")
    output.finish(_document(data, results), ok=not found)


def _show(output: Output, name: CheckName, result: AuditResult) -> None:
    from rich.padding import Padding
    from rich.table import Table
    from rich.text import Text

    word, style = _HEADINGS[result.status]
    output.console.print(Text.assemble((f"{word:<5}", style), (f"{name:<9}", "bold"), result.summary))
    skipped = defaultdict(list)
    for remark in result.skipped:
        skipped[remark.detail].append(remark.id)
    grid = Table.grid(padding=(0, 1))
    grid.add_column(width=9)
    grid.add_column(overflow="fold")
    for each in result.findings:
        grid.add_row(Text("finding", "red"), Text(plain(f"{each.id}: {each.detail}")))
        if each.counterexample:
            grid.add_row("", _side_by_side(each.counterexample))
    others = [
        *(("explained", f"{each.id}: {each.detail}") for each in result.explained),
        *(("skipped", f"{', '.join(ids)}: {detail}") for detail, ids in skipped.items()),
    ]
    for label, line in others:
        grid.add_row(Text(label, "dim"), Text(plain(line), "dim"))
    if grid.row_count:
        output.console.print(Padding.indent(grid, 5))


def _side_by_side(counterexample: Counterexample) -> RenderableType:
    from rich import box
    from rich.columns import Columns
    from rich.table import Table
    from rich.text import Text

    results = [("expected result", counterexample.expected), ("answer's result", counterexample.actual)]
    tables = []
    for title, rows in (*counterexample.tables.items(), *results):
        if rows:
            more = rows.row_count - _SHOWN_ROWS
            caption = f"and {more:,} more" if more > 0 else "" if rows.rows else "no rows"
            table = Table(
                title=Text(plain(title), "bold"), caption=caption, box=box.SQUARE, min_width=len(title)
            )
            for name in rows.columns:
                table.add_column(Text(plain(name)), overflow="fold")
            for row in rows.rows[:_SHOWN_ROWS]:
                table.add_row(*(Text("NULL" if cell is None else plain(cell)) for cell in row))
            tables.append(table)
    return Columns(tables)


def _document(data: str, results: Mapping[CheckName, AuditResult]) -> dict[str, Any]:
    remarks = {
        part: [
            {"id": remark.id, "kind": name, "detail": remark.detail, "sql": remark.sql}
            | (
                {"counterexample": remark.counterexample.model_dump(mode="json")}
                if remark.counterexample
                else {}
            )
            for name, result in results.items()
            for remark in getattr(result, part)
        ]
        for part in ("findings", "explained", "skipped")
    }
    checks = [
        {"name": name, "status": result.status, "examined": result.examined, "summary": result.summary}
        for name, result in results.items()
    ]
    return {"data": data, "checks": checks, **remarks}
