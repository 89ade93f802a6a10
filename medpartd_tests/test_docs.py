import re
import subprocess
import sys

import pytest

from medpartd.settings import Settings
from medpartd.suites.question_file import read_questions
from medpartd_tests.cli.reference import COMMANDS, PAGE, reference
from medpartd_tests.support.paths import REPO

PAGES = [
    *(REPO / name for name in ("README.md", "CHANGELOG.md", "eval/overture/README.md")),
    *sorted(REPO.glob("docs/*.md")),
]


def test_the_command_reference_is_current():
    assert PAGE.read_text() == reference(), "run: python -m medpartd_tests.cli.reference"


def test_every_command_takes_json():
    assert [name for name, each in COMMANDS.items() if not any("--json" in p.opts for p in each.params)] == []


def test_every_setting_is_documented():
    text = (REPO / "docs/settings.md").read_text() + (REPO / "docs/warehouse.md").read_text().lower()
    assert [name for name in Settings.model_fields if f"`{name}`" not in text] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere_and_commands_exist(page):
    text = page.read_text()
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / file if file else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w-]", "", each.lower().replace(" ", "-")) for each in headings]
    for name, rest in re.findall(
        r"^(?:\$ )?medpartd ([a-z-]+)([^\"#&\n]*)", "\n".join(text.split("```")[1::2]), re.M
    ):
        known = {spelling for each in COMMANDS[name].params for spelling in each.opts}
        assert set(re.findall(r"--[a-z-]+", rest)) <= known


@pytest.mark.parametrize("page", ["README.md", "docs/questions.md"])
def test_the_example_question_is_valid(tmp_path, page):
    (tmp_path / "example.yaml").write_text(
        re.search(r"```yaml\n(.*?)```", (REPO / page).read_text(), re.S)[1]
    )
    assert len(read_questions(tmp_path / "example.yaml").questions) == 1


def test_the_readme_leads_to_every_page():
    linked = set(re.findall(r"\]\(docs/([\w-]+\.md)\)", (REPO / "README.md").read_text()))
    assert linked == {page.name for page in REPO.glob("docs/*.md")}


def test_help_imports_nothing_heavy():
    script = "import sys, medpartd.cli.app; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"dagster", "anthropic", "pyarrow", "numpy", "pydantic", "sqlglot"} & set(loaded)
