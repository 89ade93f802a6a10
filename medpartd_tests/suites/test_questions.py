import json

import pytest

from medpartd.errors import MedpartdError
from medpartd.suites.evals_json import read_set
from medpartd.suites.glossary import read_examples, read_glossary
from medpartd.suites.question_file import read_questions
from medpartd.suites.review import migrate_sign_offs, sign_off

ONE = "- id: q1\n  level: 1\n  question: How many?\n  expected_sql: SELECT 1\n"


def written(tmp_path, text, name="questions.yaml"):
    file = tmp_path / name
    file.write_bytes(text if isinstance(text, bytes) else text.encode())
    return file


@pytest.mark.parametrize("spelling", ["010", "NO", "1.10", "on", "1e3", "2024-01-01", "12:30", "0x1F"])
def test_ids_stay_as_typed(tmp_path, spelling):
    assert read_questions(written(tmp_path, ONE.replace("q1", spelling))).ids == [spelling]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + ONE.replace("\n", "\r\n"),
        "---\n# mine\nquestions:\n" + ONE + "\n\n",
        json.dumps([{"id": "q1", "question": "How many?", "expected_sql": "SELECT 1"}], indent="\t"),
        ONE.replace("SELECT 1", "|\n    SELECT 1\n") + "  accept_sql:\n",
        "- <<: {level: 1, question: other}\n  id: q1\n  question: How many?\n  expected_sql: SELECT 1",
    ],
)
def test_other_ways_to_save_a_file_give_the_same_questions(tmp_path, text):
    clean = read_questions(written(tmp_path, ONE)).questions
    assert read_questions(written(tmp_path, text)).questions == clean


BOMB = "a0: &a0 [x,x,x,x,x,x,x,x,x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)
)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        (ONE + ONE, 5, "duplicate id `q1`, first used on line 1"),
        (ONE.replace("expected_sql", "expectd_sql"), 4, "did you mean `expected_sql`"),
        (ONE + "  level: 2\n", 5, "`level` is given twice"),
        (ONE.replace("question:", "ask:"), 3, "unknown field `ask`; `question` is missing"),
        (ONE.replace("level: 1", "level:\xa01"), 2, "no-break space"),
        (ONE.replace("level: 1", "level: easy"), 2, "`level`"),
        (ONE.replace("  expected_sql: SELECT 1\n", ""), 1, "needs `expected_sql`"),
        (ONE.replace("  question: How many?\n", ""), 1, "`question` is missing"),
        (ONE.replace("How many?", "Who is #1 in Ohio?"), 3, "put this text in quotes"),
        (ONE.replace("How many?", "Count: how many?"), 3, "not valid YAML"),
        (ONE.replace("  level", "\tlevel"), 2, "tabs"),
        (ONE.replace("SELECT 1", ">\n    SELECT 1 -- one\n    WHERE FALSE"), 4, "start the SQL with `|`"),
        (ONE + "  tolerance: 1%\n", 5, "`tolerance`"),
        (ONE + "  assertions:\n    - type: row_count\n      valeu: 3\n", 7, "did you mean `value`"),
        (ONE + "  assertions:\n    - type: rows\n", 6, "row_count"),
        (ONE.replace("q1", '"a,b"'), 1, "without `,`"),
        (ONE.replace("many", "m\xe4ny").encode("cp1252"), 3, "save the file as UTF-8"),
        (ONE.replace("many", "ma\0ny"), 3, "control character"),
        ("- just text\n", 1, "expected fields"),
        ("[" * 100 + "]" * 100, 1, "nested more than"),
        ("- " * 100_000, 1, "nest"),
        ("&a [*a]", 1, "nested more than"),
        (BOMB, 6, "aliases expanded"),
        ("", None, "no questions"),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_a_bad_file_is_refused_with_its_line_and_cause(tmp_path, text, line, cause):
    file = written(tmp_path, text)
    with pytest.raises(MedpartdError) as refusal:
        read_questions(file)
    assert cause in refusal.value.message
    assert (refusal.value.file, refusal.value.line) == (file, line)


def test_selecting_a_misspelt_id_names_the_nearest(tmp_path):
    with pytest.raises(MedpartdError, match="did you mean `q1`"):
        read_questions(written(tmp_path, ONE)).select(["Q1"])


def test_glossary_values_stay_text(tmp_path):
    text = "terms:\n- term: NO\n  meaning: x\n  values: {provider.fips: [06, NO, 10.20]}\n"
    (term,) = read_glossary(written(tmp_path, text)).terms
    assert (term.term, term.values) == ("NO", {"provider.fips": ("06", "NO", "10.20")})
    with pytest.raises(MedpartdError, match="line 5: duplicate term"):
        read_glossary(written(tmp_path, text + "- {term: no, meaning: y}\n"))
    assert read_examples(written(tmp_path, "# none yet\n")) == ()


@pytest.mark.parametrize(
    "text",
    [
        "# naïve comment\n" + ONE.replace("q1", "q1  # first"),
        ONE + "  reviewed:\n",
        ONE + "  reviewed: true\n",
        '[{"id": "q1", "question": "Hów many?", "expected_sql": "SELECT 1"}]',
    ],
)
def test_a_sign_off_holds_until_an_edit(tmp_path, text):
    file = written(tmp_path, text)
    assert not is_reviewed(file)
    sign_first(file)
    assert is_reviewed(file)
    assert file.read_text().count("#") == text.count("#")
    file.write_text(file.read_text().replace("SELECT 1", "SELECT 2"))
    assert not is_reviewed(file)


def is_reviewed(file):
    questions = read_questions(file)
    return questions.is_reviewed(questions.questions[0])


def sign_first(file):
    questions = read_questions(file)
    sign_off(questions, questions.questions[0])


SET_RULES = ["equivalents: SELECT 1, 2", "tables: [{name: t, measures: [n]}]"]


@pytest.mark.parametrize("rule", SET_RULES)
def test_a_rule_of_the_set_clears_a_sign_off(tmp_path, rule):
    file = written(tmp_path, f"questions:\n{ONE}")
    sign_first(file)
    file.write_text(f"{rule}\n{file.read_text()}")
    assert not is_reviewed(file)


def test_a_sign_off_of_format_1_stands_and_migrates(tmp_path):
    question = "{id: q1, question: Why, expected_sql: SELECT 1, reviewed: 2026-12-01 c0df50d4290596bd}"
    file = written(tmp_path, f"equivalents: SELECT 1, 2\nquestions: [{question}]\n")
    assert is_reviewed(file)
    assert migrate_sign_offs(file) == ["q1"]
    assert is_reviewed(file)
    assert "2026-12-01" in file.read_text()
    file.write_text(file.read_text().replace("1, 2", "1, 3"))
    assert not is_reviewed(file)


@pytest.mark.parametrize(("mark", "end"), [("", "\r\n"), ("\ufeff", "\r\n"), ("", "\r"), ("", "\n")])
def test_signing_off_keeps_the_line_ends(tmp_path, mark, end):
    file, before = tmp_path / "q.yaml", mark + ONE.replace("\n", end)
    file.write_bytes(before.encode())
    sign_first(file)
    lines = file.read_bytes().decode().split(end)
    assert lines.pop(1).startswith("  reviewed: ")
    assert end.join(lines) == before


def test_evals_json_reads_numbers_as_ids_and_attaches_files(tmp_path):
    (tmp_path / "notes.txt").write_text("the notes")
    case = {
        "id": 1,
        "prompt": "map \N{WORLD MAP}\U0001f30d",
        "expected_output": "a map",
        "files": ["notes.txt"],
    }
    (question,) = read_set(
        written(tmp_path, json.dumps({"skill_name": "s", "evals": [case]}), "evals.json")
    ).questions
    assert question.id == "1"
    assert question.question.startswith(case["prompt"])
    assert "the notes" in question.question
    assert "a map" in question.assertions[0]


def test_evals_json_cannot_attach_a_file_from_elsewhere(tmp_path):
    (tmp_path / "private.txt").write_text("secret")
    (tmp_path / "skill").mkdir()
    case = {"id": 1, "prompt": "p", "assertions": ["a"], "files": ["../private.txt"]}
    with pytest.raises(MedpartdError, match="not a file inside"):
        read_set(written(tmp_path / "skill", json.dumps({"skill_name": "s", "evals": [case]})))
