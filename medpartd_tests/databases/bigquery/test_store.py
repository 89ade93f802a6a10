"""The Part D data on a scripted BigQuery, through the same load and checks as on DuckDB."""

from collections import defaultdict
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pytest

from medpartd.databases.bigquery.client import connect
from medpartd.databases.bigquery.expiry import find_expirations, remove_expirations
from medpartd.databases.protocol import DatabaseUnavailable
from medpartd.errors import MedpartdError
from medpartd.partd.bigquery_store import OWN_TABLES
from medpartd.partd.checks import verify as checking
from medpartd.partd.dataset import open_dataset
from medpartd.partd.events import ignore
from medpartd.partd.load import load_files
from medpartd.project import Project
from medpartd_tests.support.bigquery_server import PROJECT, now_ms
from medpartd_tests.support.cms_files import csv_text, rows_of, write, write_year

DRUGS, MANIFEST = f"{PROJECT}.partd.provider_drug", f"{PROJECT}.partd.medpartd_manifest"


def machine(name="first", **options):
    return open_dataset(Project.find(Path(name)), connect, **options)


def load_on(name, path, notify=ignore):
    return load_files(Project.find(Path(name)), [path], yes=True, notify=notify).parts


def drugs(year, generic_name, count=3, prefix=""):
    return write(f"{prefix}drugs_DY{year % 100}.csv", csv_text(rows_of(count, gnrc_name=generic_name)))


def column(sql):
    return machine("reader").database.query(sql).table[0].to_pylist()


def verify(name="first"):
    data = machine(name)
    results = checking.verify(data, data.store.project.settings)
    return {result.name: "; ".join(result.findings) for result in results if result.passed is False}


def billed_queries(server, action):
    before = len(server.configurations("query"))
    action()
    return [job["query"]["query"] for job in server.configurations("query")[before:]]


def copy_of(state):
    datasets, tables, rows = state
    return (
        deepcopy(datasets),
        deepcopy(tables),
        defaultdict(dict, {name: dict(parts) for name, parts in rows.items()}),
    )


@pytest.fixture(scope="module")
def after_first_load():
    return []


@pytest.fixture
def loaded(server, after_first_load):
    """2023, loaded by the first test that asks and copied for the others."""
    files = write_year(2023)
    if not after_first_load:
        load_on("first", files)
        after_first_load += copy_of((server.datasets, server.tables, server.rows))
    server.datasets, server.tables, server.rows = copy_of(after_first_load)
    return server


def test_a_teammate_without_files_sees_the_data_that_duckdb_would_hold(loaded):
    project = Project.find()
    embedded = replace(project, settings=project.settings.model_copy(update={"warehouse": "duckdb"}))
    load_files(embedded, [Path("csv")])
    teammate = machine("teammate")
    assert teammate.fingerprint == open_dataset(embedded, connect).fingerprint
    assert verify("teammate") == {}
    assert machine("third").verified_at


def test_a_table_that_was_never_loaded_is_empty(server):
    load_on("first", drugs(2023, "Metformin Hcl"))
    assert column("SELECT COUNT(*) FROM partd.geo_drug") == [0]


def test_the_same_files_are_not_sent_again_by_anyone(loaded):
    jobs = len(loaded.configurations("load"))
    assert not any(one.changed for one in load_on("teammate", Path("csv")))
    assert len(loaded.configurations("load")) == jobs


@pytest.mark.parametrize("overlapping", [False, True])
def test_a_year_from_another_machine_never_shrinks_drug_class(server, overlapping):
    waiting = [drugs(2022, "Metformin Hcl")]

    def load_the_other(event=None):
        if waiting:
            load_on("first", waiting.pop())

    if not overlapping:
        load_the_other()
    # Overlapping, the other year lands at this load's first event, when it has read the manifest already.
    load_on("second", drugs(2023, "Atorvastatin Calcium"), notify=load_the_other)
    assert set(column("SELECT gnrc_name_norm FROM partd.drug_class")) == {
        "ATORVASTATIN CALCIUM",
        "METFORMIN HCL",
    }


def test_synthetic_data_is_refused_where_real_data_is(loaded):
    with pytest.raises(MedpartdError, match=r"holds real data.*MEDPARTD_BQ_DATASET=partd_synthetic"):
        load_on("first", drugs(2022, "Metformin Hcl", prefix="SYNTHETIC_"))
    assert machine().manifest.years == (2023,)


def test_a_failed_job_leaves_the_year_whole_and_the_same_load_finishes_it(loaded):
    bigger = drugs(2023, "Atorvastatin Calcium", count=6)
    loaded.fail("load", 403, "quotaExceeded", times=1)
    with pytest.raises(DatabaseUnavailable, match="same load again"):
        load_on("first", bigger)
    assert column("SELECT COUNT(*) FROM partd.provider_drug") == [4]
    load_on("first", bigger)
    assert column("SELECT COUNT(*) FROM partd.provider_drug") == [6]


@pytest.mark.parametrize("year", [2023, 2024])
def test_rows_that_landed_without_their_manifest_are_refused_until_loaded_again(loaded, year):
    file = drugs(year, "Atorvastatin Calcium", count=6)
    loaded.fail("load", 403, "quotaExceeded", times=1, after=1)
    with pytest.raises(DatabaseUnavailable):
        load_on("first", file)
    with pytest.raises(MedpartdError, match="manifest"):
        column("SELECT 1")
    load_on("first", file)
    assert column(f"SELECT COUNT(*) FROM partd.provider_drug WHERE year = {year}") == [6]


def test_without_the_manifest_a_load_must_cover_all_that_is_there(loaded):
    loaded.drop(MANIFEST)
    assert "is missing" in verify()["provider_drug.no_manifest_expiry"]
    with pytest.raises(MedpartdError, match=r"provider_drug\$2023"):
        load_on("first", drugs(2024, "Metformin Hcl"))
    load_on("first", Path("csv"))
    assert verify() == {}


def test_row_counts_are_bigquerys_own(loaded):
    loaded.put(DRUGS, "2023", loaded.contents(DRUGS)[:3])
    assert verify()["provider_drug.row_count"] == "provider_drug 2023 has 3 rows; its source had 4"


def test_a_write_that_keeps_the_count_is_caught(loaded):
    assert verify() == {}
    rows = loaded.contents(DRUGS)
    claims = rows.schema.get_field_index("tot_clms")
    loaded.put(DRUGS, "2023", rows.set_column(claims, "tot_clms", [[99] * len(rows)]))
    assert "has changed in BigQuery" in verify()["provider_drug.stored_files"]


def test_a_later_partition_time_alone_blocks_nothing(loaded):
    loaded.put(DRUGS, "2023", loaded.contents(DRUGS)[::-1])  # as reclustering does
    assert column("SELECT COUNT(*) FROM partd.provider_drug") == [4]
    assert verify() == {}
    assert sum("AS claims" in sql for sql in billed_queries(loaded, verify)) == 1


def test_a_load_deletes_the_files_that_a_killed_one_left(server):
    left = Project.find(Path("first")).home / "bigquery" / ".loading" / "provider-2022.parquet"
    left.parent.mkdir(parents=True)
    left.touch()
    load_on("first", drugs(2023, "Metformin Hcl"))
    assert not left.exists()


def test_a_load_too_large_for_a_sandbox_says_so_before_uploading(server, monkeypatch):
    monkeypatch.setattr("medpartd.partd.bigquery_store.SANDBOX_BYTES", 100)
    server.add_dataset(defaultTableExpirationMs=str(60 * 86_400_000))
    with pytest.raises(MedpartdError, match=r"sandbox.*Nothing was loaded"):
        load_files(Project.find(), [drugs(2023, "Metformin Hcl")])
    assert not server.configurations("load")
    said = []
    assert load_on("first", drugs(2023, "Metformin Hcl"), said.append)
    assert any("sandbox" in getattr(each, "text", "") for each in said)


def test_a_small_table_is_judged_by_its_rows_and_scanned_again_once_they_change(loaded):
    states = f"{PROJECT}.partd.state"
    rows = loaded.contents(states)
    loaded.put(states, None, rows[::-1])
    assert verify() == {}
    loaded.put(states, None, pa.concat_tables([rows[:1], rows[:-1]]))
    assert set(verify()) == {"state.stored_files", "state.unique_key"}


def test_verification_scans_each_year_once_whoever_verifies(loaded):
    assert len(billed_queries(loaded, verify)) > 10
    [counts] = billed_queries(loaded, lambda: verify("teammate"))
    assert "INFORMATION_SCHEMA.PARTITIONS" in counts
    load_on("first", write_year(2024, folder="later"))
    scans = billed_queries(loaded, verify)[1:]
    assert scans
    assert all("year = 2024" in sql for sql in scans)


def test_a_reader_keeps_scans_locally_and_their_faults_stay_failures(server):
    load_on("first", write("drugs_DY23.csv", csv_text(rows_of(2, prscrbr_state_abrvtn="QQ"))))
    server.fail("upload", 403, "accessDenied")
    assert "QQ" in verify("reader")["provider_drug.known_states"]
    assert len(billed_queries(server, lambda: verify("reader"))) == 1
    assert "QQ" in verify("reader")["provider_drug.known_states"]


@pytest.mark.parametrize(
    ("resource", "fields", "check", "words"),
    [
        ("state", {"expirationTime": "4102444800000"}, "state.no_expiry", "2100-01-01"),
        ("provider", {"expirationTime": str(now_ms() + 300_000_000)}, "provider.no_expiry", "3 days left"),
        (
            "state",
            {"timePartitioning": {"type": "DAY", "expirationMs": "604800000"}},
            "state.no_expiry",
            "7 days",
        ),
        (
            "medpartd_manifest",
            {"expirationTime": "4102444800000"},
            "provider_drug.no_manifest_expiry",
            "2100",
        ),
        (
            None,
            {"defaultTableExpirationMs": "5184000000"},
            "provider_drug.no_default_expiry",
            "tables expire",
        ),
        (None, {"defaultPartitionExpirationMs": "86400000"}, "provider_drug.no_default_expiry", "partitions"),
    ],
)
def test_each_kind_of_expiration_fails_its_check_alone_and_can_be_removed(
    loaded, resource, fields, check, words
):
    def failures():
        data = machine()
        results = (one.run(data) for one in checking.CHECKS if "expiry" in one.name)
        return {result.name: result.findings[0] for result in results if not result.passed}

    (loaded.tables[f"{PROJECT}.partd.{resource}"] if resource else loaded.datasets["partd"]).update(fields)
    assert list(failures()) == [check]
    assert words in failures()[check]
    remote = machine().store.remote
    remove_expirations(remote, find_expirations(remote, OWN_TABLES))
    assert failures() == {}


def test_a_vanished_table_is_a_failed_check_and_a_load_restores_it(loaded):
    loaded.drop(DRUGS)
    failures = verify()
    assert "is missing" in failures["provider_drug.no_expiry"]
    assert "provider_drug.row_count" in failures
    load_on("first", Path("csv"))
    assert verify() == {}


def test_a_dataset_whose_tables_all_expired_does_not_pass_for_a_new_one(loaded):
    for table in list(loaded.tables):
        loaded.drop(table)
    assert machine("teammate").store.holds_data()
    assert sum(name.endswith(".no_expiry") for name in verify("teammate")) == 5
