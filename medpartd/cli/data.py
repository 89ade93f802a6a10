"""`download`, `load` and `verify`."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from medpartd.cli import options
from medpartd.cli.failed_jobs import job_window, show_failed_jobs
from medpartd.cli.output import Output
from medpartd.errors import MedpartdError

if TYPE_CHECKING:
    from medpartd.partd.dataset import Dataset
    from medpartd.partd.manifest import CheckResult

commands = typer.Typer()


@commands.command()
def download(
    year: Annotated[
        list[int] | None,
        typer.Option(help="A data year from 2013; repeat it for more. Default: 2022 to 2024."),
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Fetch CMS's files, about 4.5 GB a year. Files that are already here are skipped."""
    from medpartd.cli.data_view import DataView
    from medpartd.partd.download import downloads_folder, fetch
    from medpartd.project import Project

    output, project = Output(as_json), Project.find()
    with DataView(output) as view:
        files = [file for _, of_year in fetch.download(project, year or (), view.notify) for file in of_year]
    folder = downloads_folder(project)
    output.say(f"The files are in {folder}. Next: medpartd load")
    output.finish({"folder": folder, "files": [asdict(file) for file in files]})


@commands.command()
def load(
    paths: Annotated[
        list[Path] | None, typer.Argument(help="CSV, .gz or .zip files, or folders. Default: the downloads.")
    ] = None,
    year: Annotated[int | None, typer.Option(help="The data year of files whose names lack it.")] = None,
    yes: options.Yes = False,
    as_json: options.Json = False,
) -> None:
    """Load CMS files into the warehouse: all of them or, if one is refused, none."""
    from medpartd.cli.data_view import DataView, say_findings
    from medpartd.partd.checks.verify import CHECKS, verify
    from medpartd.partd.dataset import open_store
    from medpartd.partd.load import load_files
    from medpartd.project import Project

    output, project = Output(as_json), Project.find()
    with DataView(output) as view:
        loaded = load_files(project, paths or (), year=year, yes=yes, notify=view.notify)
        dataset, touched = loaded.dataset, {one.part.table for one in loaded.parts}
        checks = [check for check in CHECKS if check.blocking and check.table.short_name in touched]
        results = verify(dataset, project.settings, checks, notify=view.notify)
    say_findings(results, "failed", output)
    output.say(f"Loaded: {dataset.describe()}")
    if dataset.kind == "real":
        for reason in dataset.partial:
            output.say(f"Partial: {reason}", "yellow")
    elif open_store(project).kind == "real":
        output.say("Commands go on using the real data, which is kept apart.")
    tables = [
        {"table": one.part.table, "year": one.part.year, "rows": one.part.rows, "changed": one.changed}
        for one in loaded.parts
    ]
    document = _data_json(dataset) | {"checks": _checks_json(results), "tables": tables}
    output.finish(document, ok=all(result.status != "failed" for result in results))


@commands.command()
def verify(
    run: Annotated[
        str | None, typer.Option(help="List BigQuery's failed jobs of this run's time, not of the last day.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Run every data check. Exits with 1 if one fails; a warning is no failure."""
    from medpartd.cli.data_view import DataView, show_checks
    from medpartd.partd.checks.verify import verify
    from medpartd.partd.dataset import open_dataset
    from medpartd.project import Project

    output, project = Output(as_json), Project.find()
    window, dataset = job_window(project, run), open_dataset(project)
    document: dict[str, Any] = {}
    with suppress(MedpartdError):  # the checks report a manifest that cannot be read
        document = _data_json(dataset)
        output.say(f"Verifying: {dataset.describe()}")
    if document and not dataset.store.holds_data():
        raise MedpartdError("There is nothing to verify. Run `medpartd load` first.")
    with DataView(output) as view, closing(dataset):
        results = verify(dataset, project.settings, notify=view.notify)
    show_checks(results, dataset.scans, output)
    passed = all(result.status != "failed" for result in results)
    document |= {"checks": _checks_json(results), "passed": passed}
    if window:
        document["failed_jobs"] = show_failed_jobs(project, window, output)
    output.finish(document, ok=passed)


def _checks_json(results: Sequence[CheckResult]) -> list[dict[str, Any]]:
    return [result.model_dump() | {"passed": result.passed} for result in results]


def _data_json(dataset: Dataset) -> dict[str, Any]:
    return {
        "store": dataset.kind,
        "data": dataset.describe(),
        "rows": dataset.rows,
        "partial": dataset.partial,
    }
