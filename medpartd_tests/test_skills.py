"""Each skill is well formed, and its commands run as written, in order, against local stand-ins."""

import json
import re
import shlex
from fnmatch import fnmatchcase
from pathlib import Path

import pytest
import typer
import yaml

from medpartd.cli.app import app
from medpartd.cli.shell_gate import GATED
from medpartd.diagnosis.categories import FIX_IN
from medpartd_tests.support.bigquery_server import DAY_MS, PROJECT, serving
from medpartd_tests.support.cli import medpartd
from medpartd_tests.support.cms_site import Site
from medpartd_tests.support.messages_server import MessagesServer, answer
from medpartd_tests.support.paths import REPO

SKILLS = {file.parent.name: file.read_text() for file in sorted(REPO.glob("skills/*/SKILL.md"))}
PERMISSIONS = json.loads((REPO / "skills/templates/permissions.json").read_text())["permissions"]


def commands_of(skill):
    blocks = re.findall(r"```sh\n(.*?)\n *```", SKILLS[skill], re.DOTALL)
    return [line.strip() for block in blocks for line in block.splitlines()]


def follow(skill, failing=()):
    """Run the skill's commands, of which those at the positions `failing` must report a failed check."""
    printed = []
    for position, line in enumerate(commands_of(skill)):
        program, *arguments = shlex.split(line)
        assert program == "medpartd"
        finished = medpartd(*arguments)
        assert finished.status == (position in failing), f"{line}\n{finished.text}"
        printed.append(finished.text)
    return "\n".join(printed)


def permission(line):
    for kind in ("deny", "ask", "allow"):
        patterns = [rule[5:-1] for rule in PERMISSIONS[kind] if rule.startswith("Bash(")]
        if any(fnmatchcase(line, each) or line == each.removesuffix(" *") for each in patterns):
            return kind
    return None


@pytest.mark.parametrize("name", SKILLS)
def test_the_front_matter_follows_the_format(name):
    fields = yaml.safe_load(SKILLS[name].split("---\n")[1])
    assert fields.pop("name") == name
    assert re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", name)
    assert 0 < len(fields.pop("description")) <= 1024
    assert fields == ({"disable-model-invocation": True} if name in ("eval", "deploy") else {})


@pytest.mark.parametrize("name", SKILLS)
def test_options_named_in_prose_exist(name):
    commands = typer.main.get_command(app).commands.values()
    known = {option for command in commands for each in command.params for option in each.opts}
    assert set(re.findall(r"`(--[\w-]+)`", SKILLS[name])) <= known


def test_the_fixing_skill_covers_each_category_and_starts_nothing_gated():
    assert set(re.findall(r"\| `(\w+)` \|", SKILLS["guard-glossary-update"])) == set(FIX_IN)
    assert {permission(line) for line in commands_of("guard-glossary-update")} == {"allow"}


def test_the_permissions_allow_reads_ask_before_charges_and_deny_keys():
    for program in ("medpartd", ".venv/bin/medpartd"):
        assert {permission(f"{program} {name} --yes") for name in GATED} == {"ask"}
    assert {permission(line) for name in SKILLS for line in commands_of(name)} == {"allow", "ask"}
    assert permission("echo $ANTHROPIC_API_KEY") == permission("gcloud auth print-access-token") == "deny"


def test_eval_then_guard_glossary_update_then_verify_data(monkeypatch):
    medpartd("init", "--skills")
    file = Path("eval/questions.yaml")
    kept = [each for each in yaml.safe_load(file.read_text())["questions"] if each["id"] in ("q15", "q18")]
    file.write_text(yaml.safe_dump(kept))
    medpartd("sample", "files")
    medpartd("load", "files")
    medpartd("eval", "--answers", answers_file({each["id"]: each["expected_sql"] for each in kept}))

    lines = map(json.loads, Path("eval/answers/mistakes.jsonl").read_text().splitlines())
    unweighted = next(line["sql"] for line in lines if line["id"] == "q15")
    with MessagesServer(lambda request: answer(unweighted)) as server:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", server.url)
        assert "Broke: q15, q18" in follow("eval")
        paid = len(server.requests)
        assert "aggregation_error" in follow("guard-glossary-update")
        verified = follow("verify-data")
        assert len(server.requests) == paid
    assert all(check in verified for check in re.findall(r"`([a-z]+_[a-z_]+)`", SKILLS["verify-data"]))


def answers_file(sql_by_id):
    Path("a.jsonl").write_text("".join(json.dumps({"id": i, "sql": s}) + "\n" for i, s in sql_by_id.items()))
    return "a.jsonl"


def test_cms_csv_to_bigquery_then_deploy(monkeypatch, tmp_path):
    gcloud = tmp_path / "bin" / "gcloud"
    gcloud.parent.mkdir()
    gcloud.write_text('#!/bin/sh\necho "$@" >> gcloud.log\n')
    gcloud.chmod(0o755)
    monkeypatch.setenv("PATH", str(gcloud.parent))
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    Path("medpartd.toml").write_text(f'warehouse = "bigquery"\nbq_project = "{PROJECT}"\n')
    with serving() as bigquery, Site() as site:
        monkeypatch.setenv("BIGQUERY_EMULATOR_HOST", bigquery.url)
        monkeypatch.setenv("MEDPARTD_CATALOG_URL", f"{site.url}/data.json")
        site.publish(2024)
        bigquery.add_dataset(defaultTableExpirationMs=str(60 * DAY_MS))
        follow("cms-csv-to-bigquery", failing={0, 3})  # doctor and the first verify see the expiry
        assert bigquery.contents(f"{PROJECT}.partd.provider").num_rows == 5
        assert not any(table.get("expirationTime") for table in bigquery.tables.values())
        assert "Deployed." in follow("deploy")
    assert Path("gcloud.log").read_text().count("run jobs execute") == 1


def test_no_skill_goes_unfollowed():
    assert set(SKILLS) == set(re.findall(r'follow\("([\w-]+)"', Path(__file__).read_text()))
