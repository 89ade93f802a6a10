"""Several assistants in one experiment, and what a pull request shows of it."""

import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from medpartd.report.dashboard import dashboard
from medpartd.runs.statistics import holm, percentile
from medpartd_tests.support.cli import medpartd
from medpartd_tests.support.messages_server import answer, run_sql
from medpartd_tests.support.shop import TOTAL, WRONG, question

MODELS = ("claude-sonnet-5", "claude-haiku-4-5", "claude-opus-5-5")


def test_holm_and_percentiles():
    assert holm([0.04, 0.01, 0.03, 0.5]) == pytest.approx([0.09, 0.04, 0.09, 0.5])
    assert [percentile(range(1, 102), share) for share in (0.5, 0.95)] == [51, 96]
    assert (percentile([3], 0.95), percentile([1, 2], 0.5)) == (3, 1.5)


def test_three_models_make_one_table_under_one_consent(shop, claude, monkeypatch):
    from medpartd.runs.reference import References

    shop.set_count(8)
    wrong_on = {MODELS[0]: "", MODELS[1]: "01234567", MODELS[2]: "012345"}
    referenced, reference = [], References.of
    monkeypatch.setattr(References, "of", lambda *given: referenced.append(given[1].id) or reference(*given))

    def script(request):
        sql = WRONG if request.question[-2] in wrong_on[request.body["model"]] else TOTAL
        return answer(sql) if request.turn == 1 + MODELS.index(request.body["model"]) else run_sql(sql)

    claude.script = script
    done = medpartd("eval", *(f"--model={each}" for each in MODELS), "--yes", "--json")
    assert (done.status, done.stderr.count("Cost: "), len(referenced)) == (0, 1, 8)
    runs, table = done.json["runs"], done.json["side_by_side"]
    assert [(each["assistant"], each["substantive"]) for each in runs] == list(
        zip(MODELS, (8, 0, 2), strict=True)
    )
    assert [each["run"] for each in runs] == [1, 2, 3]
    assert [each["sql_tries"] for each in table["assistants"]] == [1, 2, 3]
    assert [each["usd_per_right_answer"] for each in table["assistants"]] == [
        pytest.approx(runs[0]["usage"]["usd"] / 8),
        None,
        pytest.approx(runs[2]["usage"]["usd"] / 2),
    ]
    # Six flips alone would be significant (p = 0.031); as one pair of three they are not.
    assert [(each["p_value"], each["better"]) for each in table["pairs"]] == [
        (pytest.approx(3 / 128), MODELS[0]),
        (pytest.approx(2 / 32), None),
        (pytest.approx(0.5), None),
    ]
    compared = medpartd("compare", *(each["id"] for each in runs), "--json")
    assert compared.json["side_by_side"] == table
    shown = (done.stderr, compared.stderr, Path(runs[1]["report"]).read_text(), dashboard(shop.history(), {}))
    assert all("Cost per right answer" in each and "better beyond chance" in each for each in shown)


def test_a_cost_that_nobody_reported_is_unknown(shop):
    for sql in (TOTAL, WRONG):
        shop.evaluate(assistant=lambda asked, sql=sql: sql)
    printed = medpartd("compare", "1", "2").stdout
    assert "unknown" in printed
    assert "$0.00" not in printed


@pytest.mark.parametrize("public", [False, True])
def test_junit_and_the_summary_say_what_broke_and_keep_private_cells_out(shop, public):
    shop.set_questions(question("<a>&"), question("b"), question("c"))
    shop.file.write_text(f"public: {public}\n{shop.file.read_text()}")
    right = {"<a>&": TOTAL, "b": TOTAL, "c": TOTAL}
    shop.evaluate(answers=shop.answers(**right))
    worse = shop.answers(
        **right | {"<a>&": f"{WRONG} -- \x1b\uffff", "c": "SELECT HLL_COUNT.INIT(city) FROM sales"}
    )
    options = ("--fail-on-regression", "--junit", "out/junit.xml", "--summary", "summary.md")
    assert medpartd("eval", "--answers", worse, *options).status == 1
    (suite,) = ElementTree.parse("out/junit.xml").getroot()
    assert [suite.get(each) for each in ("tests", "failures", "errors")] == ["3", "1", "1"]
    assert {case.get("name"): [each.tag for each in case] for case in suite} == {
        "<a>&": ["failure"],
        "b": [],
        "c": ["error"],
    }
    summary = Path("summary.md").read_text()
    assert summary.startswith("## medpartd: failed")
    assert r"**\<a\>\&** broke" in summary
    assert ["100.5" in each for each in (summary, Path("out/junit.xml").read_text())] == [public, public]


def test_a_file_that_cannot_be_written_is_refused_before_any_call(shop, claude):
    assert (medpartd("eval", "--yes", "--junit", "eval").status, claude.requests) == (2, [])


@pytest.mark.parametrize("own", [False, True])
def test_init_offers_a_workflow_that_fits_the_project(own):
    assert "--github" in medpartd("init").stdout
    if own:
        Path("eval/questions.yaml").write_text(
            "database: postgresql://eval:${DB_PASSWORD}@127.0.0.1/shop\n"
            + yaml.safe_dump({"questions": [question("a")]})
        )
        Path("medpartd.toml").write_text(
            '[assistants.ours]\nurl = "http://127.0.0.1:9/ask"\nheaders = {Authorization = "${OUR_TOKEN}"}\n'
        )
    (name,) = medpartd("init", "--github", "--json").json["created"]
    install, evaluate = (
        step for step in yaml.safe_load(Path(name).read_text())["jobs"]["evaluate"]["steps"] if "run" in step
    )
    secrets = [name for name, value in evaluate["env"].items() if "secrets." in value]
    assert secrets == (["DB_PASSWORD", "OUR_TOKEN"] if own else ["ANTHROPIC_API_KEY"])
    assert ("psycopg" in install["run"], "--assistant ours" in evaluate["run"]) == (own, own)
    if not shutil.which("actionlint"):
        pytest.skip("the rest needs actionlint")
    subprocess.run(["actionlint", name], check=True)
