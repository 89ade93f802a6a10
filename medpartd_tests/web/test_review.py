from pathlib import Path

from medpartd.suites.question_file import read_questions
from medpartd_tests.support.app import hidden_fields, words
from medpartd_tests.support.cli import medpartd
from medpartd_tests.support.shop import TOTAL, WRONG
from medpartd_tests.web.conftest import SORTED

FILE = f"""\
# Our questions.
questions:
  - id: a   # the first
    question: What did we sell?
    expected_sql: {WRONG}  # unsure

  - id: b
    question: And by city?
    expected_sql: |
      {SORTED}

# The data.
tables: {{sales: sales.csv}}
"""
QUESTION_A = "/review/question?question=a"


def run_then(reader, path, action, **form):
    """As a person would: open the page, run the query, then press the button."""
    ran = reader.post(path, hidden_fields(reader.get(path)) | form | {"action": "run"})
    return reader.post(path, hidden_fields(ran) | form | {"action": action})


def marked(reader, mark="wrong", question="What did we sell in all?"):
    asked = reader.ask(question)
    reader.mark(asked, mark, "I meant one total.")
    form = {"id": "total", "level": "2", "question": question, "set": "eval/questions.yaml", "sql": TOTAL}
    return asked, f"/review/feedback/{asked['id']}", form


def test_feedback_becomes_a_signed_question_and_an_edit_made_meanwhile_stays(reader, shop):
    shop.file.write_text(FILE)
    _, path, form = marked(reader)
    assert "Wrong What did we sell in all? “I meant one total.”" in words(reader.get("/review"))
    ran = reader.post(path, form | {"action": "run"})
    assert "100.5" in words(ran)
    shop.file.write_text(edited := FILE.replace("Our questions", "Edited meanwhile"))
    done = reader.post(path, form | hidden_fields(ran) | {"action": "sign"})
    assert "total was added to eval/questions.yaml" in words(done)
    assert "Nothing is waiting" in words(done)
    questions = read_questions(shop.file)
    added = questions.questions[-1]
    assert (added.expected_sql, added.level, questions.is_reviewed(added)) == (TOTAL, 2, True)
    before, after = edited.split("\n# The data.")
    assert shop.file.read_text().startswith(before)
    assert shop.file.read_text().endswith(f"\n\n# The data.{after}")
    assert shop.evaluate(answers=shop.answers(total=TOTAL), only=["total"]).run.score.substantive == 1
    assert "It was added" in words(reader.post(path, form | hidden_fields(ran) | {"action": "sign"}))
    assert len(read_questions(shop.file).questions) == 3


def test_a_new_question_is_tried_and_signed_under_the_set_s_defaults(reader, shop):
    shop.file.write_text(f"{FILE}empty_ok: true\n")
    _, path, form = marked(reader)
    run_then(reader, path, "sign", **form | {"sql": "SELECT city FROM sales WHERE amount < 0"})
    questions = read_questions(shop.file)
    assert (questions.ids[-1], questions.is_reviewed(questions.questions[-1])) == ("total", True)


def test_nothing_is_saved_unseen_invalid_or_outside_the_sets(reader, shop):
    shop.file.write_text(FILE)
    _, path, form = marked(reader)
    seen = hidden_fields(reader.post(path, form | {"action": "run"}))
    for change, problem in (
        ({"sql": WRONG}, "changed since you saw its result"),
        ({"sql": "SELECT nope FROM sales"}, "does not run"),
        ({"sql": "DELETE FROM sales WHERE true"}, "does not run"),
        ({"sql": ""}, "The query is empty"),
        ({"id": "a"}, "already"),
        ({"id": "x,y"}, "The id: an id is one line"),
        ({"level": "high"}, "The level:"),
        ({"set": "glossary.yaml"}, "not a question set"),
    ):
        assert problem in words(reader.post(path, form | seen | change | {"action": "sign"}))
    assert shop.file.read_text() == FILE


def test_a_question_can_go_to_another_set_on_the_same_data(reader, shop):
    other, elsewhere = shop.root / "eval/more.yaml", shop.root / "eval/elsewhere.yaml"
    other.write_text(FILE)
    elsewhere.write_text(FILE.replace("sales.csv", "other.csv"))
    _, path, form = marked(reader)
    assert "elsewhere" not in reader.get(path).text
    run_then(reader, path, "save", **form | {"set": "eval/more.yaml"})
    assert (read_questions(other).ids, read_questions(other).questions[-1].reviewed) == (
        ["a", "b", "total"],
        None,
    )


def test_a_right_refusal_becomes_a_question_to_decline(reader, shop):
    _, path, form = marked(reader, "right", "What is the weather?")
    assert '<option value="decline" selected>' in reader.get(path).text
    run_then(reader, path, "sign", **form, expect="decline")
    added = read_questions(shop.file).questions[-1]
    assert (added.expect, added.expected_sql) == ("decline", None)


def test_dismissing_can_be_undone_and_a_changed_mark_comes_back(reader):
    asked, path, _ = marked(reader)
    assert "Nothing is waiting" in words(reader.post(path, {"action": "dismiss"}))
    reader.post(path, {"action": "reopen"})
    assert "Nothing is waiting" not in words(reader.get("/review"))
    reader.post(path, {"action": "dismiss"})
    reader.mark(asked, "right")
    assert "Right What did we sell in all?" in words(reader.get("/review"))


def test_correcting_and_signing_off_leads_to_the_next_question(reader, shop):
    shop.file.write_text(FILE)
    assert "Questions to sign off 2 of 2" in words(reader.get("/review"))
    following = run_then(reader, QUESTION_A, "sign", sql=TOTAL.replace(" FROM", "\r\nFROM"))
    assert "a is signed off. And by city?" in words(following)
    questions = read_questions(shop.file)
    assert [questions.is_reviewed(each) for each in questions.questions] == [True, False]
    lines = [line for line in shop.file.read_text().splitlines(True) if "reviewed" not in line]
    assert "".join(lines) == FILE.replace(
        f"{WRONG}  # unsure", "|  # unsure\n      SELECT SUM(amount) AS total\n      FROM sales"
    )


def test_a_question_edited_meanwhile_is_neither_overwritten_nor_signed(reader, shop):
    shop.file.write_text(FILE)
    ran = reader.post(QUESTION_A, hidden_fields(reader.get(QUESTION_A)) | {"sql": TOTAL, "action": "run"})
    shop.file.write_text(edited := FILE.replace("MAX(", "MIN("))
    refused = reader.post(QUESTION_A, hidden_fields(ran) | {"sql": TOTAL, "action": "sign"})
    assert "was edited in its file" in words(refused)
    assert "MIN(amount)" in refused.text
    assert f"{TOTAL}</textarea>" in refused.text
    assert shop.file.read_text() == edited


def test_a_refusal_that_was_marked_right_is_drafted_as_one(reader):
    reader.mark(reader.ask("What is the weather?"), "right")
    reader.mark(reader.ask("Did the weather change our sales?"), "wrong")
    Path("drafts.yaml").write_text(medpartd("draft", "--feedback").stdout)
    (question,) = read_questions(Path("drafts.yaml")).questions
    assert (question.question, question.expect) == ("What is the weather?", "decline")


def test_draft_reads_the_feedback(reader):
    asked = reader.ask("Sales by city?")
    reader.mark(asked, "wrong", "No.\n- id: more\u2028- id: most")
    reader.ask("Unmarked?")
    for arguments in (["--feedback"], [asked["id"]]):
        Path("drafts.yaml").write_text(drafted := medpartd("draft", *arguments).stdout)
        assert "# A reader marked this answer wrong: No." in drafted
        (question,) = read_questions(Path("drafts.yaml")).questions
        assert (question.question, question.expected_sql) == ("Sales by city?", SORTED)
