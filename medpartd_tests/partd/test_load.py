import csv
import errno
import gzip
import json
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from medpartd.errors import MedpartdError
from medpartd.partd import load as loading
from medpartd.partd import local_store, published
from medpartd.partd.events import BytesDone, ConsentRequest, Note
from medpartd.partd.load import load_files
from medpartd.partd.tables import CSV_HEADERS, DEFAULT_YEARS
from medpartd.project import Project
from medpartd_tests.support.cms_files import (
    csv_text,
    dataset,
    rows_of,
    stored,
    stored_path,
    write,
    write_year,
)
from medpartd_tests.support.paths import shared


def load(*paths, **options):
    return load_files(Project.find(), paths, **options).parts


def drugs(count, name="a_DY23.csv", **values):
    return write(name, csv_text(rows_of(count, **values)))


def snapshot():
    files = (path for path in Path(".medpartd").rglob("*") if path.is_file() and path.suffix != ".lock")
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in files}


def answer(data, sql):
    return tuple(data.database.query(sql).table.to_pylist()[0].values())


def test_an_empty_store_opens_with_empty_tables():
    with closing(dataset()) as data:
        assert (data.loaded, data.partial, data.verified_at) == ({}, (), None)
        assert "no data" in data.describe()
        assert answer(data, "SELECT COUNT(*) FROM partd.provider") == (0,)


def test_a_clean_file_loads_without_importing_pandas(monkeypatch):
    script = (
        "import sys; from medpartd_tests.support.cli import medpartd\n"
        "print(medpartd('load', sys.argv[1]).status, 'pandas' in sys.modules)"
    )
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]))
    assert subprocess.check_output([sys.executable, "-c", script, drugs(3)], text=True) == "0 False\n"


def test_a_load_describes_itself():
    load(write_year(2022), write_year(2024))
    data = dataset()
    assert data.loaded == dict.fromkeys(CSV_HEADERS, (2022, 2024))
    assert data.describe() == "real data on duckdb: 2022, 2024; 24 rows, partial"
    assert "provider 2024 has 4 rows; CMS published 1,416,883" in data.partial


def test_drug_classes_cover_every_loaded_year_and_only_those():
    load(drugs(2, "a_DY22.csv", gnrc_name="Apixaban"))
    load(drugs(2, gnrc_name="Warfarin Sodium"))
    assert {row["drug_class"] for row in stored("drug_class", None)} == {"DOAC", "WARFARIN"}
    load(drugs(2, gnrc_name="Omeprazole"))
    assert {row["drug_class"] for row in stored("drug_class", None)} == {"DOAC", "PPI"}


def test_loading_twice_converts_and_changes_nothing(monkeypatch):
    load(write_year())
    before = snapshot()
    monkeypatch.setattr(loading, "convert", None)
    assert not any(one.changed for one in load(Path("csv")) + load(write_year(folder="copy")))
    assert snapshot() == before


def test_an_edit_that_keeps_size_and_date_is_noticed():
    path = drugs(2)
    load(path)
    stat = path.stat()
    drugs(2, tot_clms="2050")
    os.utime(path, ns=(stat.st_atime_ns, stat.st_mtime_ns))
    load(path)
    assert stored()[0]["tot_clms"] == 2050


def test_the_fingerprint_follows_the_content_alone():
    teammate = Project.find(Path("elsewhere"))
    load_files(teammate, [write("b_2023.csv.gz", gzip.compress(drugs(3).read_bytes()))])
    load(drugs(3))
    assert dataset().fingerprint == dataset(teammate).fingerprint
    load(drugs(3, prscrbr_city="Ely"))
    assert dataset().fingerprint != dataset(teammate).fingerprint


def test_one_refused_file_loads_none():
    load(write_year())
    before = snapshot()
    with pytest.raises(MedpartdError, match="not a number"):
        load(drugs(5, "a_DY22.csv"), drugs(5, tot_clms="x"))
    assert snapshot() == before


def test_far_fewer_rows_need_consent():
    def grant(event):
        if isinstance(event, ConsentRequest):
            event.granted = True

    load(drugs(40))
    load(drugs(39))
    with pytest.raises(MedpartdError, match="provider_drug 2023 from 39 rows to 20"):
        load(drugs(20))
    assert len(stored()) == 39
    load(drugs(20), notify=grant)
    assert len(stored()) == 20
    load(drugs(2), yes=True)
    assert len(stored()) == 2


@pytest.mark.parametrize(
    "where", [(pq.ParquetWriter, "write_table"), (os, "fsync"), (local_store, "write_text")]
)
def test_a_full_disk_loses_nothing(where, monkeypatch):
    def full(*arguments, **options):
        raise OSError(errno.ENOSPC, "No space left on device")

    load(drugs(4))
    with monkeypatch.context() as patch:
        patch.setattr(*where, full)
        with pytest.raises(MedpartdError, match=r"earlier data is unchanged.*No space"):
            load(drugs(9))
    dataset().require_intact()
    assert len(stored()) == 4
    load(drugs(9))
    assert len(stored()) == 9


@pytest.mark.parametrize("moment", ["load._write_derived", "local_store.write_text"])
def test_a_killed_load_loses_nothing(moment):
    load(drugs(4))
    script = (
        "import os, pathlib; from medpartd.partd import load, local_store\n"
        "from medpartd.project import Project\n"
        f"{moment} = lambda *arguments, **options: os._exit(9)\n"
        f"load.load_files(Project.find(), [pathlib.Path({str(drugs(9))!r})])"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 9
    dataset().require_intact()
    assert len(stored()) == 4
    load(drugs(9))
    assert len(stored()) == 9
    assert not list(Path(".medpartd").rglob(".loading"))


def test_two_loads_at_once_both_arrive():
    converting, waiting = threading.Event(), threading.Event()

    def hold(event):
        if isinstance(event, BytesDone):
            converting.set()
            assert waiting.wait(30)

    with ThreadPoolExecutor() as pool:
        first = pool.submit(load, drugs(2, "a_DY22.csv"), notify=hold)
        assert converting.wait(30)
        load(drugs(3), notify=lambda event: isinstance(event, Note) and waiting.set())
        first.result()
    assert dataset().loaded == {"provider_drug": (2022, 2023)}


def test_a_reader_keeps_its_data_through_a_load_and_old_files_go_later():
    load(drugs(4))
    old = stored_path()
    os.utime(old, (0, 0))
    with closing(dataset()) as reader:
        assert reader.rows == 4
        load(drugs(8))
        load(drugs(9))
        assert answer(reader, "SELECT COUNT(*) FROM partd.provider_drug") == (4,)
    os.utime(old, (0, 0))
    os.utime(stored_path(), (0, 0))
    load(drugs(9))
    assert not old.exists()
    assert len(stored()) == 9


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("SYNTHETIC_DY23.csv", csv_text(rows_of(2))),
        ("renamed_DY23.csv", csv_text(rows_of(2, prscrbr_type_src="Synthetic"), "provider")),
        ("renamed_DY23.csv", csv_text([{"gnrc_name": "Synthetic Marker Drug"}, {}], "geo_drug")),
    ],
    ids=["name", "provider", "geo"],
)
def test_synthetic_files_have_their_own_store(name, content):
    synthetic, real = write(name, content), drugs(5, "real_DY22.csv")
    with pytest.raises(MedpartdError, match="never mix"):
        load(real, synthetic)
    load(synthetic)
    assert dataset().describe() == "synthetic data on duckdb: 2023; 2 rows"
    load(real)
    assert (dataset().kind, dataset().rows, dataset(kind="synthetic").rows) == ("real", 5, 2)


@pytest.mark.parametrize("damage", [Path.unlink, lambda path: path.write_bytes(path.read_bytes()[::-1])])
def test_damaged_data_is_refused_until_it_is_loaded_again(damage):
    load(drugs(4))
    damage(stored_path())
    with pytest.raises(MedpartdError, match=r"does not match its manifest \(provider_drug 2023"):
        dataset().require_intact()
    assert load(drugs(4))[0].changed
    dataset().require_intact()


@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "missing or damaged"), ("{", "missing or damaged"), ('{"format": 2}', "upgrade")],
)
def test_a_bad_manifest_does_not_pass_for_an_empty_store(content, message):
    load(drugs(2, "SYNTHETIC_DY23.csv"))
    load(drugs(4))
    manifest = Path(".medpartd/real/data/manifest.json")
    manifest.unlink()
    if content:
        manifest.write_text(content)
    with pytest.raises(MedpartdError, match=message):
        dataset().describe()


def test_opening_data_imports_no_heavy_library():
    load(write_year())
    script = (
        "import sys; from medpartd.partd.dataset import open_dataset; from medpartd.project import Project\n"
        "data = open_dataset(Project.find(), None); data.require_intact(); data.describe()\n"
        "print(sorted({'pandas', 'pyarrow', 'dagster', 'google.cloud'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


def test_the_grand_total_is_the_sum_of_the_published_counts():
    assert published.published_rows(DEFAULT_YEARS) == 85_167_141
    assert published.published_rows((2013,)) is None


def test_headers_and_figures_are_those_of_cms():
    assert json.loads(shared("cms/headers.json").read_text()) == {k: list(v) for k, v in CSV_HEADERS.items()}
    for row in csv.DictReader(shared("cms/totals.csv").read_text().splitlines()):
        year = int(row["year"])
        assert published.TOTALS[year] == (int(row["claims"]), int(row["drug_cost"]))
        assert all(str(rows.get(year, "")) == row[f"{table}_rows"] for table, rows in published.ROWS.items())


def test_real_values_of_2023():
    load(shared("cms/extract-2023"))
    in_class = "FROM partd.provider_drug JOIN partd.drug_class c USING (gnrc_name_norm) WHERE c.drug_class ="
    expected = {
        "SELECT SUM(tot_clms) FROM partd.provider": (208_515_418,),
        "SELECT SUM(tot_clms) FROM partd.provider_drug": (19_920_737,),
        "SELECT COUNT(DISTINCT prscrbr_npi) FROM partd.provider_drug WHERE gnrc_name_norm = 'SEMAGLUTIDE'": (
            4949,
        ),
        f"SELECT SUM(tot_drug_cst) {in_class} 'STATIN'": (33_329_488,),
        f"SELECT SUM(tot_clms) {in_class} 'SGLT2'": (910_609,),
        f"SELECT SUM(tot_clms) {in_class} 'PPI'": (135_150,),
        "SELECT COUNTIF(prscrbr_state_fips = '06'), COUNTIF(tot_benes IS NULL) FROM partd.provider": (
            1626,
            192,
        ),
        "SELECT prscrbr_npi, opioid_tot_clms FROM partd.provider WHERE prscrbr_state_abrvtn = 'FL' "
        "AND prscrbr_type = 'Internal Medicine' ORDER BY 2 DESC LIMIT 1": ("9000105838", 3988),
    }
    with closing(dataset()) as data:
        assert {sql: answer(data, sql) for sql in expected} == expected


def test_data_stored_in_format_1_opens_whole():
    shutil.copytree(
        Path(__file__).with_name("format_1"), Project.find().data_folder("real"), copy_function=shutil.copy
    )
    data = dataset()
    assert data.loaded == {"provider_drug": (2023,), "provider": (2023,), "geo_drug": (2023,)}
    assert data.verified_at
    total = data.database.query("SELECT COUNT(*) AS n, SUM(tot_clms) AS claims FROM partd.provider_drug")
    assert total.table.to_pylist() == [{"n": 4, "claims": 4200}]
