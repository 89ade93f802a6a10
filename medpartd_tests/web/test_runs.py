from medpartd_tests.support.app import words
from medpartd_tests.support.shop import TOTAL, WRONG, question


def test_the_history_a_report_and_a_comparison(reader, shop):
    assert "no runs yet" in words(reader.get("/runs"))
    shop.set_questions(question("a"), question("b"), question("c"))
    shop.evaluate(answers=shop.answers(a=TOTAL, b=WRONG, c=TOTAL))
    second = shop.evaluate(answers=shop.answers(a=WRONG, b=TOTAL, c=WRONG), note="A <b>try</b>")
    history = words(reader.get("/runs"))
    assert history.index("33% 1/3") < history.index("A <b>try</b>") < history.index("67% 2/3")

    compared = words(reader.get("/runs/compare?before=1&after=2"))
    assert compared.index("Broke 2 a Question a?") < compared.index("Fixed 1 b Question b?")
    assert "same run twice" in words(reader.get("/runs/compare?before=1&after=1"))

    stored = reader.get("/runs/2").text
    second.report_file.unlink()  # as in a fresh clone
    assert reader.get(f"/runs/{second.run.id}").text == stored
    assert 'href="/runs"' in stored


def test_a_report_opens_where_it_cannot_be_stored(reader, shop, monkeypatch):
    def refuse(*arguments):
        raise PermissionError("read-only")

    shop.set_questions(question("a"))
    shop.evaluate(answers=shop.answers(a=TOTAL)).report_file.unlink()
    monkeypatch.setattr("medpartd.web.run_pages.write_text", refuse)
    assert "Substantive accuracy 100%" in words(reader.get("/runs/1"))


def test_a_report_takes_its_new_number_after_a_merge(reader, shop):
    teammates = shop.evaluate(answers=shop.answers(a=TOTAL)).folder
    elsewhere = teammates.rename(shop.root / "elsewhere")
    assert shop.evaluate(answers=shop.answers(a=WRONG)).number == 1
    elsewhere.rename(teammates)
    assert "<h1>Run 2</h1>" in reader.get("/runs/2").text


def test_an_incomplete_run_has_no_percentage(reader, shop):
    shop.set_questions(question("a"), question("b", "SELECT nope FROM sales"))
    shop.evaluate(answers=shop.answers(a=TOTAL, b=TOTAL))
    history = words(reader.get("/runs"))
    assert "1/1 judged 1 not judged" in history
    assert "%" not in history


def test_no_run_can_be_started(reader):
    assert reader.post("/runs").status_code == 405
