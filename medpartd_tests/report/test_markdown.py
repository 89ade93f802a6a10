from hypothesis import given
from hypothesis import strategies as st

from medpartd.report.dashboard import dashboard
from medpartd.report.markdown import preview_table
from medpartd.report.markup import code_block, escape, prose
from medpartd.runs.history import History
from medpartd.runs.models import Preview
from medpartd_tests.report.pages import MARKUP, rendered, table_rows
from medpartd_tests.report.records import HASHES, add_run, add_run_full_of, preview

PIECES = [*"\\`*_[]()<>|~&#$!-+=.:1a \n", "__", "```", "&lt;", "<b>", "http://a.b", "---", "1. ", "é"]
texts = st.lists(st.sampled_from(PIECES), min_size=1, max_size=12).map("".join).filter(str.strip)


@given(texts)
def test_escaped_text_renders_as_itself(text):
    line = " ".join(text.split())
    assert [(each.tag, each.text) for each in rendered(escape(text)).all()] == [("p", line)]
    assert table_rows(rendered(f"| a |\n|---|\n| {escape(text)} |")) == [[line]]


@given(texts)
def test_prose_has_no_markup_but_code(text):
    assert {each.tag for each in rendered(f"Why: {prose(text)}").all()} <= {"p", "code"}


def test_prose_keeps_code():
    assert rendered(prose("It has `COUNT(*)`, *not* `a | <b>`.")).texts("code") == ["COUNT(*)", "a | <b>"]


@given(texts)
def test_nothing_leaves_a_code_block(text):
    page = rendered(code_block(text) + "\n\nafter")
    assert [each.tag for each in page.all()] == ["pre", "code", "p"]
    assert page.texts("code") == [" ".join(text.split())]


def test_column_names_need_no_backslashes():
    assert escape("tot_clms") == "tot_clms"


def test_a_preview_marks_differences_and_says_what_it_leaves_out():
    table = Preview(
        columns=["year", "cost"],
        row_count=900,
        rows=[[2023, 12345.678], [2024, None], [2025, 0.123456789]],
        row_numbers=[0, 1, 700],
        marks=[(700, 1)],
    )
    page = rendered(preview_table(table))
    assert table_rows(page) == [["2023", "12,345.68"], ["2024", "NULL"], ["…", "…"], ["2025", "0.123456789"]]
    assert page.texts("strong") == ["0.123456789"]
    assert page.texts("p") == ["3 of 900 rows."]


def test_an_empty_preview_keeps_its_columns():
    page = rendered(preview_table(preview([])))
    assert (page.texts("th"), page.texts("p")) == (["state", "claims"], ["0 rows."])


def test_the_dashboard_before_any_complete_run(tmp_path):
    assert rendered(dashboard(History(tmp_path / "none"), HASHES)).texts("h1") == ["No complete run yet"]
    add_run(tmp_path, "- F")
    assert table_rows(rendered(dashboard(History(tmp_path), HASHES)))[0][2] == "q02 fail"


def test_retrying_failures_cannot_raise_the_headline(tmp_path):
    add_run(tmp_path, "- - F")
    add_run(tmp_path, "E F F")
    add_run(tmp_path, "- E -")
    add_run(tmp_path, "E E X")
    page = rendered(dashboard(History(tmp_path), HASHES))
    assert page.texts("h1") == ["Run 1: the last complete run"]
    assert page.texts("strong")[0].startswith("Substantive 1/3")
    assert [row[2:] for row in table_rows(page.all("table")[-1])] == [
        [
            "q01 exact, q02 exact, q03 not judged",
            "incomplete: substantive 2/2 judged, exact 2/2 judged, 1 of 3 not judged",
        ],
        ["q02 exact", ""],
    ]
    assert "stale" not in page.text.lower()


def test_answers_made_with_an_older_glossary_are_stale(tmp_path):
    add_run(tmp_path, "E E")
    add_run(tmp_path, "E -")
    add_run(tmp_path, "- E", hashes={"glossary": "g2"})
    page = rendered(dashboard(History(tmp_path), HASHES | {"glossary": "g2"}))
    assert "Stale: the glossary changed after these answers were made." in page.texts("p")
    assert [row[3] for row in table_rows(page.all("table")[-1])] == ["", "stale: the glossary changed since"]


def test_the_dashboard_shows_markup_as_text(tmp_path):
    add_run_full_of(MARKUP, tmp_path)
    page = rendered(dashboard(History(tmp_path), HASHES))
    assert not {each.tag for each in page.all()} & {"script", "img", "a", "code"}
    assert f"Note: {MARKUP}" in page.texts("li")
