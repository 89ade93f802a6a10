import shutil

from medpartd.diagnosis.diagnose import diagnose
from medpartd.report.findings import Findings
from medpartd.report.publish import publish, publish_history
from medpartd.report.timeline import GRID_RUNS
from medpartd.runs.history import History
from medpartd_tests.report.pages import MARKUP, rendered, table_rows
from medpartd_tests.report.records import REPLAY, add_run, add_run_full_of


def markdown_files(folder):
    return {path.name: path.read_text(encoding="utf-8") for path in sorted(folder.glob("*.md"))}


def test_the_history_says_what_changed_and_why(tmp_path):
    add_run(tmp_path, "E F")
    add_run(tmp_path, "F F", source=REPLAY)
    add_run(tmp_path, "E F")
    record = add_run(tmp_path, "E P", hashes={"glossary": "g2"}, note="Define statins")
    assert publish(Findings(History(tmp_path), record)) == record.report_file
    files = markdown_files(tmp_path)
    assert list(files) == ["EVAL.md", *(f"EVAL_run{number}.md" for number in (1, 2, 3, 4))]
    assert [(row[0], row[3], row[4], *row[6:]) for row in table_rows(rendered(files["EVAL.md"]))] == [
        ("4", "2/2 (100%)", "1/2 (50%)", "changed: glossary", "Define statins"),
        ("3", "1/2 (50%)", "1/2 (50%)", "nothing changed: measuring variability", ""),
        ("2", "0/2 (0%)", "0/2 (0%)", "first run of its kind", ""),
        ("1", "1/2 (50%)", "1/2 (50%)", "first run of its kind", ""),
    ]
    assert "Fixed: q02" in rendered(files["EVAL_run4.md"]).texts("li")


def test_publishing_reads_the_results_of_only_the_latest_runs(tmp_path):
    for _ in range(GRID_RUNS + 5):
        add_run(tmp_path, "E F")
    publish_history(History(tmp_path))
    add_run(tmp_path, "E E")
    history = History(tmp_path)
    publish(Findings(history, history.find()))
    assert ["results" in vars(each) for each in history.records[:5]] == [False] * 5


def test_a_run_page_explains_its_failures(tmp_path):
    record = add_run(tmp_path, "EE FF EF AA")
    publish(Findings(History(tmp_path), record))
    page = rendered(markdown_files(tmp_path)["EVAL_run1.md"])
    verdicts = [row[3] for row in table_rows(page.all("table")[1])]
    assert verdicts == [
        "exact, 2 of 2 passed",
        "fail, 0 of 2 passed",
        "unstable, 1 of 2 passed",
        "pass, 2 of 2 passed, through accept_sql",
    ]
    assert [heading[:3] for heading in page.texts("h3")] == ["q02", "q03"]
    unstable = diagnose(History(tmp_path), record)[1]
    evidence = unstable.evidence.replace("`", "")
    assert {f"Variability: {evidence}", f"Fix in: {unstable.fix_in}"} <= set(page.texts("li"))
    assert "18,920 tokens" in page.text


def test_partial_and_unfinished_runs_leave_the_history_alone(tmp_path):
    publish(Findings(History(tmp_path), add_run(tmp_path, "E F")))
    before = markdown_files(tmp_path)
    for record in (
        add_run(tmp_path, "- E"),
        add_run(tmp_path, "E X"),
        add_run(tmp_path, "E E", finished_at=None),
    ):
        assert publish(Findings(History(tmp_path), record)).exists()
    assert markdown_files(tmp_path) == before


def test_pages_follow_the_numbers_through_a_merge_and_back(tmp_path):
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    teammate = add_run(theirs, "E E", note="theirs")
    add_run(ours, "- E")
    record = add_run(ours, "E P", note="ours")
    publish(Findings(History(ours), record))
    alone = markdown_files(ours)

    merged = shutil.copytree(teammate.folder, ours / teammate.folder.name)
    assert "<h1>Run 2</h1>" in publish(Findings(History(ours), History(ours).find(record.run.id))).read_text(
        encoding="utf-8"
    )
    files = markdown_files(ours)
    assert "**Note:** theirs" in files["EVAL_run1.md"]
    assert "**Note:** ours" in files["EVAL_run2.md"]

    shutil.rmtree(merged)
    (ours / "EVAL_run_notes.md").write_text("mine")
    publish_history(History(ours))
    assert markdown_files(ours) == alone | {"EVAL_run_notes.md": "mine"}


def test_an_up_to_date_page_is_not_written_again(tmp_path):
    publish(Findings(History(tmp_path), add_run(tmp_path, "E")))
    first = (tmp_path / "EVAL_run1.md").stat().st_ino
    second = add_run(tmp_path, "P")
    publish(Findings(History(tmp_path), second))
    assert (tmp_path / "EVAL_run1.md").stat().st_ino == first


def test_a_history_without_runs_leaves_no_files(tmp_path):
    publish_history(History(tmp_path / "none"))
    assert not (tmp_path / "none").exists()


def test_markup_stays_text(tmp_path):
    record = add_run_full_of(MARKUP, tmp_path)
    publish(Findings(History(tmp_path), record))
    for text in markdown_files(tmp_path).values():
        page = rendered(text)
        assert MARKUP in page.texts("td")
        assert not page.all("script") + page.all("img")
        assert {link.attributes["href"] for link in page.all("a")} <= {"EVAL_run1.md"}
