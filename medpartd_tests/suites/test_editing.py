from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from medpartd.errors import MedpartdError
from medpartd.suites.editing import add_questions, correct_sql
from medpartd.suites.question_file import read_questions
from medpartd.suites.questions import Question

NEW = Question(id="no", question="Why: #1?", expected_sql="SELECT 2 -- two\n\nFROM t")
LAYOUTS = {
    "bare list": "- id: a # c1\n  question: Q\n  expected_sql: SELECT 1",
    "indented": "questions:\n    -   id: a\n        question: Q\n"
    "        expected_sql: 'SELECT 1' # c1\n# c2\n",
    "dash alone": "questions:\n  -\n    id: a # c1\n    expected_sql: >- # c2\n"
    "       SELECT\n       1\n    question: Q\n",
    "keys after": "questions:\n- id: a\n  question: Q\n  expected_sql: |\n"
    "    SELECT 1\n    # SQL\n\n# c1\npublic: true\n",
    "flow entry": "questions:\n  - {id: a, question: Q, expected_sql: SELECT 1} # c1\n",
    "flow list": "questions: [{id: a, question: Q, expected_sql: SELECT 1}] # c1\n",
    "windows": "\ufeff# c1 é\r\nquestions:\r\n  - id: a\r\n    question: Q 🙂\r\n"
    "    expected_sql: |\r\n      SELECT 1\r\n",
    "document end": "---\nquestions: &all\n  - id: a\n    question: Q\n"
    "    expected_sql: SELECT 1\n...\n# c1\n",
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_comments_and_layout_stay(layout):
    file, original = Path("questions.yaml"), LAYOUTS[layout]
    file.write_bytes(original.encode())
    (first,) = read_questions(file).questions
    add_questions(file, NEW)
    assert read_questions(file).questions == (first, NEW)
    assert file.read_text().index("no") < file.read_text().index("Why"), "the id comes first"
    characters = iter(file.read_bytes().decode())
    assert all(each in characters for each in original), "nothing was taken out"

    corrected = correct_sql(read_questions(file), first, "SELECT 3\r\n  FROM t\r\n")
    assert read_questions(file).questions == (corrected, NEW)
    assert corrected.expected_sql == "SELECT 3\n  FROM t"
    text = file.read_bytes().decode()
    assert all(each in text for each in ("# c1", "# c2") if each in original)
    assert text.count("\r\n") == (text.count("\n") if layout == "windows" else 0)


typed = st.text(st.characters(categories=["L", "N", "P", "S"]) | st.sampled_from("\n\t :#|'\"-"), max_size=30)


@given(typed, typed)
def test_whatever_is_typed_is_read_back(question, sql):
    file = Path("questions.yaml")
    file.write_text(LAYOUTS["keys after"])
    new = Question(id="new", question=f"Q{question}", expected_sql=f"S{sql}")
    add_questions(file, new)
    assert read_questions(file).questions[1] == new


def test_a_change_that_would_reach_another_question_is_refused():
    file = Path("questions.yaml")
    text = "- {id: a, question: Q, expected_sql: &sql SELECT 1}\n- {id: b, question: R, expected_sql: *sql}\n"
    file.write_text(text)
    seen = read_questions(file)
    for question in seen.questions:
        with pytest.raises(MedpartdError, match="edit the file itself"):
            correct_sql(seen, question, "SELECT 2")
    assert file.read_text() == text


def test_a_question_edited_meanwhile_is_not_overwritten():
    file = Path("questions.yaml")
    file.write_text(LAYOUTS["bare list"])
    seen = read_questions(file)
    file.write_text(LAYOUTS["bare list"].replace("SELECT 1", "SELECT 5"))
    with pytest.raises(MedpartdError, match="edited meanwhile"):
        correct_sql(seen, seen.questions[0], "SELECT 2")
