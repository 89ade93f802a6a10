"""Downloading, loading and checking, as one step.

A load puts all its tables in place together, so it is one step. That step logs single years and returns no
output. Dagster skips whatever follows a step without output, so the download and the checks are in it too.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

import dagster as dg
from pydantic import Field

from medpartd.defs.bigquery import connect
from medpartd.defs.board import Board
from medpartd.defs.data.checks import ChecksFailed, check_evaluation, check_specs
from medpartd.defs.data.run_log import log_notes
from medpartd.defs.data.specs import FILES, SPECS, STEP, asset_key, held_files, held_part
from medpartd.defs.launch import Launch
from medpartd.defs.resources import ProjectResource
from medpartd.defs.steps import FellShort, chosen_partitions, running_step
from medpartd.partd.checks.verify import CHECKS, by_finding, verify
from medpartd.partd.tables import DEFAULT_YEARS, YEARLY_TABLES, data_years
from medpartd.settings import Settings

DOWNLOAD_JOB, LOAD_JOB = "download_data", "load_data"
_SAMPLE_NOT_SHOWN = (
    "The sample is loaded, but the UI goes on using the real data, which is kept apart. "
    "To work on the sample, run `medpartd demo` and `medpartd ui` in another folder."
)


class DataConfig(dg.Config):
    paths: list[str] = Field(default=[], description="Files or folders to load. By default, the downloads.")
    years: list[int] = Field(default=[], description="Only these years. By default, the chosen partitions.")
    year: int | None = Field(default=None, description="The data year of files whose names lack it.")
    # Not `yes`, which YAML reads as true, so that the form would not launch.
    confirm: bool = Field(default=False, description="Replace a year even by far fewer rows.")


def data_assets(settings: Settings) -> dg.AssetsDefinition:
    declared = check_specs(settings)

    @dg.multi_asset(
        name=STEP,
        specs=SPECS,
        check_specs=list(declared.values()),
        can_subset=True,
        backfill_policy=dg.BackfillPolicy.single_run(),
    )
    def partd_tables(
        context: dg.AssetExecutionContext, config: DataConfig, project: ProjectResource
    ) -> Iterator[dg.AssetCheckEvaluation]:
        with running_step(context, project.find(), STEP, SPECS) as board:
            settings = Launch.of(context.instance, context.run).settings(config, STEP)
            step = _DataStep(context, project, board, settings)
            step.download_and_load()
            yield from step.check(declared)
            step.require_published()

    return partd_tables


@dataclass
class _DataStep:
    context: dg.AssetExecutionContext
    project: ProjectResource
    board: Board
    config: DataConfig
    unpublished: dict[str, str] = field(default_factory=dict)  # by year, why it could not be downloaded

    def download_and_load(self) -> None:
        selected, job = self.context.selected_asset_keys, self.context.run.job_name
        years = self.config.years or [int(each) for each in chosen_partitions(self.context)]
        if FILES.key in selected and job != LOAD_JOB and not self.config.paths:
            # On the whole graph Dagster chooses every year itself, which would be some 60 GB.
            is_every_year = len(years) == len(data_years()) and not self.config.years and job != DOWNLOAD_JOB
            if years and not is_every_year:
                self._download(years)
            else:
                self._download(DEFAULT_YEARS)
                self.context.log.info(
                    "Those are the usual years. For others, choose them in `download_data`."
                )
                self.unpublished.clear()  # nobody asked for these years by name
        if selected - {FILES.key}:
            self._load(years)

    def check(self, declared: dict[str, dg.AssetCheckSpec]) -> Iterator[dg.AssetCheckEvaluation]:
        chosen = {
            name for name, spec in declared.items() if spec.key in self.context.selected_asset_check_keys
        }
        if not chosen:
            return
        # Only a run of all CHECKS is recorded, so add those that the UI leaves out. They cost nothing.
        checks = CHECKS if chosen == declared.keys() else [one for one in CHECKS if one.full_name in chosen]
        notify, run_id = log_notes(self.context), self.context.run.run_id
        with closing(self.project.dataset()) as dataset:
            results = verify(dataset, self.project.find().settings, checks, notify=notify, dagster_run=run_id)
        # An evaluation is one stored event; an AssetCheckResult is two, and needs a partitioned run.
        for result in results:
            if result.name in chosen:
                yield check_evaluation(declared[result.name], result, dataset.kind)
        if failures := by_finding(results, "failed"):
            raise ChecksFailed(failures)

    def require_published(self) -> None:
        if self.unpublished:
            raise FellShort(" ".join(self.unpublished.values()), self.unpublished)

    def _download(self, years: Sequence[int]) -> None:
        """A year that CMS lacks does not hold up the others."""
        from medpartd.partd.download.fetch import NotPublished, download

        for year in years:
            try:
                for _, files in download(self.project.find(), [year], log_notes(self.context)):
                    self.board.show(held_files(year, files))
            except NotPublished as error:
                self.context.log.warning(str(error))
                self.unpublished[str(year)] = str(error)
        if len(self.unpublished) == len(set(years)):
            self.require_published()

    def _load(self, years: Sequence[int]) -> None:
        from medpartd.partd.load import build_derived_tables, load_files

        selected, notify = self.context.selected_asset_keys, log_notes(self.context)
        project = self.project.find()
        was_on_sample = project.data_folder("synthetic").exists() and not project.data_folder("real").exists()
        if tables := [table.short_name for table in YEARLY_TABLES if asset_key(table) in selected]:
            result = load_files(
                project,
                [Path(self.project.root) / Path(path).expanduser() for path in self.config.paths],
                year=self.config.year,
                only_tables=tables,
                only_years=years,
                yes=self.config.confirm,
                connect=connect,
                notify=notify,
            )
        else:
            result = build_derived_tables(self.project.dataset().store, notify)
        dataset, log = result.dataset, self.context.log
        if (store := dataset.kind) != self.project.dataset().kind:
            log.warning(_SAMPLE_NOT_SHOWN)
            return
        self.board.keep_to(store)
        if store == "real" and was_on_sample and project.settings.warehouse == "duckdb":
            log.warning("Real data replaces the sample. Its verdicts leave the UI; its records stay on disk.")
        for held in (held_part(loaded.part, store) for loaded in result.parts):
            if tables or held.key in selected:  # every load builds the derived tables too
                self.board.show(held)
        log.info(f"Loaded: {dataset.describe()}")
        for reason in dataset.partial if store == "real" else ():
            log.warning(f"Partial: {reason}")
