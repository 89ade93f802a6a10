from datetime import date
from pathlib import Path

import dagster as dg

from medpartd.defs.data import sensor
from medpartd.partd.load import load_files
from medpartd.partd.local_store import LocalStore
from medpartd.partd.tables import data_years
from medpartd.project import Project
from medpartd_tests.support.cms_files import csv_text, dataset, rows_of, stored_path, write, write_year
from medpartd_tests.support.pipeline import between, failure, logged

TABLES = ["partd/provider_drug", "partd/provider", "partd/geo_drug"]


def test_one_partition_of_one_table_loads_that_alone(pipeline):
    for year in (2022, 2023):
        write_year(year, folder=".medpartd/downloads")
    assert pipeline.launch("load_data", ["partd/provider"], partition_key="2023").success
    assert dataset().loaded == {"provider": (2023,)}


def test_a_range_of_years_is_one_run_and_marks_only_what_it_loaded(pipeline):
    for year in (2020, 2022, 2024):
        write_year(year, folder=".medpartd/downloads")
    result = pipeline.launch("load_data", tags=between(2021, 2024))
    assert result.success
    assert {partition for _, partition in logged(result)} == {"2022", "2024", None}


def test_a_derived_table_can_be_built_alone(pipeline):
    assert pipeline.launch("load_data", ["partd/drug_class"]).success
    write("SYNTHETIC_DY23.csv", csv_text(rows_of(2)))
    assert pipeline.launch("load_data", paths=["SYNTHETIC_DY23.csv"]).success
    stored_path("drug_class", None).unlink()
    assert logged(pipeline.launch("load_data", ["partd/drug_class"])) == {("drug_class", None)}
    assert dataset().kind == "synthetic"
    dataset().require_intact()


def test_the_log_says_which_data_is_in_force_after_a_load(pipeline):
    def log_of_load(path):
        run_id = pipeline.launch("load_data", paths=[str(path)]).run_id
        return "\n".join(each.user_message for each in pipeline.instance.all_logs(run_id))

    sample = write("SYNTHETIC_DY23.csv", csv_text(rows_of(2)))
    assert "Loaded: synthetic" in log_of_load(sample)
    first = log_of_load(write_year())
    assert ("Real data replaces the sample" in first, "Partial: " in first) == (True, True)
    assert "replaces the sample" not in log_of_load(write_year(2022))
    assert "goes on using the real data" in log_of_load(sample)


def test_a_wrong_row_count_is_a_blocking_failure(pipeline, monkeypatch):
    write_year(folder=".medpartd/downloads")
    monkeypatch.setattr(LocalStore, "row_counts", lambda *arguments: {2023: 3})
    assert not pipeline.launch("load_data", partition_key="2023").success
    check = pipeline.checks["partd/provider.row_count"]
    assert (check.passed, check.blocking, check.severity) == (False, True, dg.AssetCheckSeverity.ERROR)
    assert check.description == "provider 2023 has 3 rows; its source had 4"


def test_the_graph_downloads_loads_and_checks_and_only_a_year_that_cms_lacks_is_red(pipeline, site):
    result = pipeline.launch(assets=["cms_files", *TABLES], tags=between(2022, 2024))
    assert "lists no provider_drug file for 2023" in failure(result)
    for asset in ("cms_files", *TABLES):
        assert pipeline.colours(asset) == {"2022": "green", "2023": "red", "2024": "green"}
    assert pipeline.checks["partd/provider.stored_files"].passed


def test_every_year_on_the_graph_means_the_usual_years(pipeline, site):
    site.publish(2015)
    every = between(data_years()[0], data_years()[-1])
    assert pipeline.launch(assets=["cms_files", *TABLES], tags=every).success
    assert dataset().loaded["provider"] == (2022, 2024)


def test_a_mistyped_path_leaves_intact_years_green(pipeline):
    assert pipeline.launch("load_data", paths=[str(write_year())]).success
    assert "nowhere" in failure(pipeline.launch("load_data", partition_key="2023", paths=["nowhere"]))
    assert [pipeline.colours(table) for table in TABLES] == [{"2023": "green"}] * 3


def test_advice_names_the_ui_s_steps(pipeline):
    assert "Run the job `download_data`" in failure(pipeline.launch("load_data"))
    write("undated.csv", csv_text(rows_of(2)))
    assert "pass `year`" in failure(pipeline.launch("load_data", paths=["undated.csv"]))


def test_no_expiry_check_is_shown_on_duckdb_and_the_verification_still_counts(pipeline):
    load_files(Project.find(), [write_year()])
    assert pipeline.launch("verify_data").success
    assert pipeline.checks
    assert not [name for name in pipeline.checks if "expiry" in name]
    assert dataset().verified_at


def test_the_sensor_verifies_after_each_load_day_loss_and_repair(pipeline, monkeypatch):
    def verifies():
        return bool(pipeline.evaluate_sensor("data_verification_sensor").run_requests)

    monkeypatch.setattr(sensor, "_today", lambda: date(2027, 1, 1))
    assert not verifies()
    load_files(Project.find(), [write_year()])
    assert verifies()
    load_files(Project.find(), [write_year()])
    load_files(Project.find(), [write("SYNTHETIC_DY23.csv", csv_text(rows_of(2)))])  # not in force
    assert not verifies()
    for change in (
        lambda: load_files(Project.find(), [write_year(count=5)]),
        lambda: monkeypatch.setattr(sensor, "_today", lambda: date(2027, 1, 2)),
        lambda: stored_path().rename("away"),
        lambda: Path("away").rename(stored_path()),
        Path(".medpartd/real/data/manifest.json").unlink,
    ):
        change()
        assert (verifies(), verifies()) == (True, False)
