"""The shipped Overture example on a local table, of real boundaries and of made-up ones."""

import json
import math
import re
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import shapely

from medpartd.suites.question_file import read_questions
from medpartd_tests.support.cli import medpartd
from medpartd_tests.support.messages_server import MessagesServer, two_turns
from medpartd_tests.support.paths import REPO, shared

QUESTIONS = Path("eval/overture/questions.yaml")
RIGHT, WRONG = (
    {
        line["id"]: line["sql"]
        for line in map(json.loads, (REPO / QUESTIONS).with_name(name).read_text().splitlines())
    }
    for name in ("answers.jsonl", "mistakes.jsonl")
)


def rectangle(west, south, north, km2):
    band = 6371.0088**2 * (math.sin(math.radians(north)) - math.sin(math.radians(south)))
    return shapely.box(west, south, west + math.degrees(km2 / band), north)


def made_up():
    """33 equal boroughs: four rows of eight, and Enfield above them, wholly north of 51.6."""
    names = re.findall(r"'([^']+)'", RIGHT["london-boroughs"].partition(" IN ")[2])
    names.sort(key=lambda name: name == "Enfield")
    boroughs = {}
    for position, name in enumerate(names):
        row, column = divmod(position, 8)
        south = 51.285 + 0.082 * row
        boroughs[name] = rectangle(-0.4 + 0.08 * column, south, south + 0.08, 1577 / 33)
    return boroughs, rectangle(2.25, 48.82, 48.9, 105)


def real():
    london, paris = (
        json.loads(shared(f"geo/{name}.geojson").read_text()) for name in ("london_boroughs_ons2013", "paris")
    )
    boroughs = {each["properties"]["name"]: shapely.geometry.shape(each) for each in london["features"]}
    return boroughs, shapely.geometry.shape(paris.get("features", [paris])[0])


def division_areas(boroughs, paris):
    """With the neighbours, namesakes and second rows that a careless query picks up."""
    places = [
        *((name, "GB", "county", "land", shape) for name, shape in boroughs.items()),
        ("Surrey", "GB", "county", "land", rectangle(-0.85, 51.07, 51.4, 800)),
        ("Bexley", "GB", "locality", "land", rectangle(0.14, 51.43, 51.45, 4)),
        ("London", "CA", "county", "land", rectangle(-81.4, 42.85, 43.05, 420)),
        ("Paris", "FR", "county", "land", paris),
        ("Paris", "FR", "localadmin", "land", paris),
        ("Paris", "US", "locality", "land", rectangle(-95.6, 33.62, 33.72, 96)),
    ]
    return [
        {
            "id": f"area-{number}",
            "names": {"primary": name},
            "country": country,
            "subtype": subtype,
            "class": kind,
            "bbox": dict(zip(("xmin", "ymin", "xmax", "ymax"), shape.bounds, strict=True)),
            "geometry": shape.wkb,
        }
        for number, (name, country, subtype, kind, shape) in enumerate(places)
    ]


def set_up(boundaries):
    """As eval/overture/README.md says: init, the extract beside the questions, and one line uncommented."""
    medpartd("init")
    pq.write_table(
        pa.Table.from_pylist(division_areas(*boundaries)), QUESTIONS.with_name("division_area.parquet")
    )
    QUESTIONS.write_text(QUESTIONS.read_text().replace("# path:", "path:"))


def evaluate(*options):
    finished = medpartd("eval", "--questions", QUESTIONS, *options, "--json")
    assert finished.status == 0, finished.text
    return {each["id"]: each for each in finished.json["questions"]}


def statuses(results):
    return {name: each["status"] for name, each in results.items()}


@pytest.mark.parametrize("boundaries", [made_up, real])
def test_the_right_queries_pass(boundaries):
    set_up(boundaries())
    results = evaluate("--answers", QUESTIONS.with_name("answers.jsonl"))
    assert statuses(results) == dict.fromkeys(RIGHT, "pass")


@pytest.mark.parametrize(
    ("boundaries", "contained", "without_two", "cut_short"),
    [(made_up, ("24 rows", "-27.2"), "-6.06%", "-3.03%"), (real, ("28 rows", "-35."), "-17.", "-5.7")],
)
def test_each_mistake_fails_with_what_was_measured(boundaries, contained, without_two, cut_short):
    set_up(boundaries())
    results = evaluate("--answers", QUESTIONS.with_name("mistakes.jsonl"))
    assert statuses(results) == dict.fromkeys(WRONG, "fail")
    assert all(figure in results["london-boroughs"]["reason"] for figure in contained)
    assert without_two in results["london-outline"]["reason"]
    assert cut_short in results["london-area"]["reason"]
    assert "3 rows" in results["paris"]["reason"]


@pytest.mark.parametrize(("mistake", "rows"), [("london-area", 32), ("london-outline", 31)])
def test_a_list_that_lacks_boroughs_fails_on_rows_and_area(mistake, rows):
    set_up(made_up())
    sql = f"SELECT names.primary, geometry FROM {WRONG[mistake].partition(' FROM ')[2]}"
    Path("answers.jsonl").write_text(json.dumps({"id": "london-boroughs", "sql": sql}))
    result = evaluate("--answers", "answers.jsonl", "--only", "london-boroughs")["london-boroughs"]
    assert result["status"] == "fail"
    assert f"The result has {rows} rows" in result["reason"]
    assert "against 1,577 km² (-" in result["reason"]


def test_the_assistant_is_told_of_the_table_and_not_of_the_facts(monkeypatch):
    set_up(made_up())
    script = two_turns({each.question: RIGHT[each.id] for each in read_questions(QUESTIONS).questions})
    with MessagesServer(script) as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        assert statuses(evaluate("--yes")) == dict.fromkeys(RIGHT, "pass")
    prompt = json.dumps(server.requests[0].body["system"])
    assert "overture_maps.division_area" in prompt
    assert not re.search(r"1,?577|\b33\b|partd", prompt)


def test_without_bigquery_or_an_extract_it_says_what_to_set():
    medpartd("init")
    finished = medpartd("eval", "--questions", QUESTIONS, "--answers", QUESTIONS.with_name("answers.jsonl"))
    assert finished.status == 2
    assert "MEDPARTD_WAREHOUSE=bigquery" in finished.stderr
    assert "`path`" in finished.stderr
