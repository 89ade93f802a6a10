import csv
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import openpyxl
import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from medpartd.errors import MedpartdError
from medpartd.suites.editing import add_questions
from medpartd.suites.importing.importer import import_questions
from medpartd.suites.question_file import read_questions
from medpartd.suites.questions import Question
from medpartd_tests.support.cli import medpartd
from medpartd_tests.support.paths import shared

COUNT = "SELECT count(*) FROM sales"
OUT = Path("eval/imported.yaml")


def save(name, *records):
    path, rows = Path(name), [list(records[0]), *(list(each.values()) for each in records)]
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".xlsx":
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(path)
    elif path.suffix == ".csv":
        with path.open("w", newline="", encoding="utf-8") as file:
            csv.writer(file).writerows(rows)
    else:
        path.write_text(
            json.dumps(records, indent=1) if path.suffix == ".json" else "\n".join(map(json.dumps, records))
        )
    return path


def database(name):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(name)) as connection:
        connection.executescript("CREATE TABLE sales (n INT); INSERT INTO sales VALUES (2), (5)")


def imported(path, **options):
    OUT.unlink(missing_ok=True)
    import_questions(Path(path), OUT, **options)
    read_questions(OUT)
    return yaml.safe_load(OUT.read_text(encoding="utf-8"))


def test_bird_becomes_a_file_that_reads_well_and_can_be_evaluated():
    for name in ("shop", "zoo"):
        database(f"bird/dev_databases/{name}/{name}.sqlite")
    fields = ("question_id", "db_id", "question", "evidence", "SQL", "difficulty")
    rows = [
        (0, "shop", "How many?", "", COUNT, "simple"),
        (1, "zoo", "Größte: n?", "n is size", "SELECT max(n) \r\nFROM sales", "hard"),
    ]
    source = save("bird/dev.json", *(dict(zip(fields, row, strict=True)) for row in rows))
    assert medpartd("import", source, "--out", OUT, "--json").json["questions"] == 2
    assert OUT.read_text(encoding="utf-8").splitlines() == [
        "# Imported from 'dev.json'.",
        "databases:",
        "  shop: ../bird/dev_databases/shop/shop.sqlite",
        "  zoo: ../bird/dev_databases/zoo/zoo.sqlite",
        "empty_ok: true  # an expected query may find nothing",
        "",
        "questions:",
        "  - id: '0'",
        "    database: shop",
        "    tags: [simple]",
        "    question: How many?",
        "    expected_sql: |",
        f"      {COUNT}",
        "",
        "  - id: '1'",
        "    database: zoo",
        "    tags: [hard]",
        "    question: 'Größte: n?'",
        "    hint: n is size",
        "    expected_sql: |",
        "      SELECT max(n) ",
        "      FROM sales",
    ]
    answers = save("answers.jsonl", {"id": 0, "sql": "SELECT count(n) FROM sales"}, {"id": 1, "sql": COUNT})
    run = medpartd("eval", "--questions", OUT, "--answers", answers, "--json").json
    assert {tag: score["substantive"] for tag, score in run["tags"].items()} == {"simple": 1, "hard": 0}


def test_spiders_parse_tree_and_tokens_are_left_out():
    database("database/shop/shop.sqlite")
    record = {
        "db_id": "shop",
        "query": COUNT,
        "query_toks": ["SELECT"],
        "question": "How many?",
        "sql": {"from": []},
    }
    assert imported(save("dev.json", record)) == {
        "empty_ok": True,
        "database": "../database/shop/shop.sqlite",
        "questions": [{"id": "q1", "question": "How many?", "expected_sql": f"{COUNT}\n"}],
    }


@pytest.mark.parametrize(
    ("field", "options", "own", "valid"),
    [
        ("db_id", [], "", True),
        ("db_id", ["--no-empty-ok"], "", False),
        ("db_id", [], "no", False),
        ("db", [], "", False),
        ("db", ["--empty-ok"], "", True),
    ],
)
def test_an_empty_result_is_trusted_in_a_benchmark_or_on_request(field, options, own, valid):
    database("shop.sqlite")
    record = {field: "shop", "question": "Q?", "sql": "SELECT n FROM sales WHERE n > 9", "empty_ok": own}
    medpartd("import", save("q.csv", record), "--out", OUT, *options)
    assert medpartd("validate", "--questions", OUT, "--json").json["questions"][0]["valid"] == valid


def test_a_question_can_be_added_to_an_imported_benchmark():
    imported(save("q.json", {"db_id": "shop", "question": "Q?", "query": COUNT}))
    add_questions(OUT, Question(id="new", question="R?", expected_sql=COUNT))
    assert [(each.id, each.empty_ok) for each in read_questions(OUT).questions] == [
        ("q1", True),
        ("new", True),
    ]


TEXT = st.text("ab1 \t\n,;:|#-'\"\\{[&*é\u2028\x85😀", min_size=1, max_size=12).map(str.strip).filter(bool)


@settings(max_examples=120)
@given(
    st.lists(st.tuples(TEXT, TEXT, TEXT), min_size=1, max_size=3),
    st.sampled_from(["json", "jsonl", "csv", "xlsx"]),
)
def test_any_text_arrives_unchanged_from_every_kind_of_file(rows, suffix):
    imported(
        save(
            f"q.{suffix}",
            *(dict(zip(("Question", "Expected SQL", "hint"), row, strict=True)) for row in rows),
        )
    )
    assert [(each.question, each.expected_sql, each.hint) for each in read_questions(OUT).questions] == rows


@settings(max_examples=150)
@given(
    st.integers(0, 200),
    st.integers(0, 3),
    st.sampled_from(["", '"', ",", "]", "{", "\n", "null"]),
    st.sampled_from(["json", "csv"]),
)
def test_a_damaged_file_is_refused_or_gives_a_sound_set(at, length, put, suffix):
    path = save(
        f"q.{suffix}", *({"id": n, "question": f"Top {n}?", "sql": COUNT, "level": 2} for n in (1, 2))
    )
    text = path.read_text()
    path.write_text(text[:at] + put + text[at + length :])
    try:
        assert imported(path)["questions"]
    except MedpartdError:
        assert not OUT.exists()


def test_further_queries_are_accepted_and_a_word_for_a_level_is_a_tag():
    record = {
        "question": "Q?",
        "sql": ["SELECT 1", "SELECT 2", "SELECT 1", "SELECT 2"],
        "level": "hard",
        "tags": "a, b",
    }
    imported(save("q.jsonl", record | {"reviewed": "yes"}))
    (question,) = read_questions(OUT).questions
    assert (question.queries, question.tags, question.reviewed) == (
        ("SELECT 1", "SELECT 2"),
        ("a", "b", "hard"),
        None,
    )


@pytest.mark.parametrize(("ids", "right"), [(["1.0", "2.0"], ["1", "2"]), (["1.0", "1.10"], ["1.0", "1.10"])])
def test_numbers_that_pandas_gave_a_point(ids, right):
    source = save("q.csv", *({"id": each, "level": "2.0", "question": "Q?", "sql": COUNT} for each in ids))
    assert [(each["id"], each["level"]) for each in imported(source)["questions"]] == [
        (id, 2) for id in right
    ]


def test_the_sheet_of_questions_is_found_below_its_title():
    book = openpyxl.Workbook()
    book.active.append(["Read me"])
    sheet = book.create_sheet("Sales")
    for row in (
        ["Our questions"],
        [],
        [None, "ID", "Question", "SQL"],
        [None, 7.0, "How many?", "SELECT_x000D_\n1"],
    ):
        sheet.append(row)
    book.save("q.xlsx")
    assert imported("q.xlsx")["questions"] == [
        {"id": "7", "question": "How many?", "expected_sql": "SELECT\n1\n"}
    ]
    book.copy_worksheet(sheet)["D4"] = "#REF!"
    book.save("q.xlsx")
    with pytest.raises(MedpartdError, match="--sheet: Sales, Sales Copy"):
        imported("q.xlsx")
    with pytest.raises(MedpartdError, match="line 4, column SQL: the cell holds #REF!"):
        imported("q.xlsx", sheet="sales copy")


@pytest.mark.parametrize(
    ("given", "written"),
    [
        (None, "${DATABASE_SERVER}/shop"),
        (".", "${DATABASE_SERVER}/shop"),
        (
            "postgresql://me:${PW}@db:5432/other?sslmode=require",
            "postgresql://me:${PW}@db:5432/shop?sslmode=require",
        ),
        ("mysql://db", "mysql://db/shop"),
    ],
)
def test_a_database_without_a_file_is_on_a_server(given, written):
    Path("shop.sql").touch()
    source = save("q.csv", {"db": "shop", "question": "Q?", "sql": COUNT})
    assert imported(source, databases=given)["database"] == written


@pytest.mark.parametrize(
    ("name", "text", "options", "words"),
    [
        ("q.csv", "question,answer\nQ?,7\n", [], "no field is called `sql` (found: `question`, `answer`)"),
        ("q.csv", "question,sql\nQ?,SELECT 1\nR?,\n", [], "line 3: the SQL is blank"),
        ("q.csv", "question,sql\nQ?,SELECT a, b\n", [], "line 2, column 3"),
        (
            "q.csv",
            "id,question,sql\na,Q?,SELECT 1\na,R?,SELECT 1\n",
            [],
            "line 3: duplicate id `a`, first used on line 2",
        ),
        (
            "q.csv",
            "db,question,sql\na,Q?,SELECT 1\n,R?,SELECT 1\n",
            [],
            "line 3: this question names no database",
        ),
        ("q.csv", "db,question,sql\na,Q?,SELECT 1\n", ["--databases", "."], "found no a.sqlite"),
        (
            "q.csv",
            "question,sql\nQ?,SELECT 1\n",
            ["--databases", "postgresql://me:s3cret@db/a"],
            "${DB_PASSWORD}",
        ),
        ("q.csv", "question,sql\n" + "Q?,SELECT 1\n" * 5001, [], "limit of 5,000"),
        (
            "q.json",
            '[\n{"question": "Q?", "sql": "SELECT 1"},\n{"sql": "SELECT 1"}]',
            [],
            "line 3: the question is blank",
        ),
        ("q.json", '[{"question": "Q?", "sql": "SELECT 1"},\n', [], "cut short"),
        ("q.jsonl", "\n{question}", [], "line 2: not valid JSON"),
        ("q.xlsx", "text", [], "not a workbook"),
        ("q.ods", "text", [], "save it as one of"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_fault_is_named_and_nothing_is_written(name, text, options, words):
    Path(name).write_text(text)
    finished = medpartd("import", name, "--out", OUT, *options)
    assert (finished.status, words in finished.stderr, OUT.exists()) == (2, True, False)
    assert "s3cret" not in finished.text


def test_no_file_is_overwritten():
    Path("mine.yaml").write_text("mine")
    finished = medpartd("import", save("q.csv", {"question": "Q?", "sql": COUNT}), "--out", "mine.yaml")
    assert (finished.status, Path("mine.yaml").read_text()) == (2, "mine")


def test_spider_and_defog_arrive_whole():
    for name, sql_field in (("spider/pairs.jsonl", "gold_sql"), ("defog/questions.jsonl", "sql")):
        imported(shared(name))
        records = map(json.loads, shared(name).read_text(encoding="utf-8").splitlines())
        for question, record in zip(read_questions(OUT).questions, records, strict=True):
            queries = record[sql_field] if isinstance(record[sql_field], list) else [record[sql_field]]
            assert (question.id, question.question) == (str(record["id"]), record["question"].strip())
            assert question.queries == tuple(dict.fromkeys(sql.strip() for sql in queries))
            assert question.hint == record.get("instructions", "").strip()
    declined = imported(shared("defog/unanswerable.jsonl"), expect="decline")["questions"]
    assert {each["expect"] for each in declined} == {"decline"}


@pytest.mark.parametrize("url", ["postgresql://me@corp:s3cret@db/a", "trino://me@db/a?access_token=s3cret"])
def test_no_kind_of_secret_is_written_out(url):
    sheet = save("q.csv", {"question": "Q?", "sql": COUNT})
    finished = medpartd("import", sheet, "--out", OUT, "--databases", url)
    assert (finished.status, OUT.exists(), "s3cret" in finished.text) == (2, False, False)


@pytest.mark.parametrize("emptied", [False, True])
def test_sheets_fill_the_set_that_init_started(emptied):
    database("shop.sqlite")
    medpartd("init", "--database", "shop.sqlite")
    file = Path("eval/questions.yaml")
    head = file.read_text().partition("questions:")[0]
    if emptied:
        file.write_text(f"{head}questions:\n")
    first = save("a.csv", {"question": "Q?", "sql": COUNT, "db": "shop"})
    second = save("b.xlsx", *({"id": id, "question": "R?\nS?", "sql": COUNT, "tags": "x"} for id in "bc"))
    assert [medpartd("import", each, "--out", file).status for each in (first, second)] == [0, 0]
    assert read_questions(file).ids == ["q1", "b", "c"]
    assert medpartd("validate").status == 0
    text = file.read_text()
    assert text.startswith(head)
    assert "id `b` already" in medpartd("import", second, "--out", file).text
    other = save("c.csv", {"id": "d", "question": "Q?", "sql": COUNT})
    assert "other data" in medpartd("import", other, "--out", file, "--databases", "mysql://db/crm").text
    assert file.read_text() == text
