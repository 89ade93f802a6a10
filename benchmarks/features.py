"""Each feature through each interface that offers it, on a small input and on ten times as much."""

import shutil
import sys
from collections import defaultdict
from functools import partial

from benchmarks import lending
from benchmarks.app import served
from benchmarks.harness import MEDPARTD, time_command, time_servers
from medpartd_tests.support.app import hidden_fields
from medpartd_tests.support.batch_server import BatchServer
from medpartd_tests.support.messages_server import Handler, MessagesServer, two_turns
from medpartd_tests.support.ui import serving

SMALL, LARGE = 20, 200
INTERFACES = ("CLI", "Python", "Dagster", "The app")

_EVAL, _ALL = "eval --yes --max-cost 50", ["model", "service", "function"]
_JUDGE_SQL = """import json, sqlite3; link = sqlite3.connect("lending.sqlite")
for sql in json.load(open("replies.json")).values():
    assert medpartd.judge_sql(sql, f"SELECT * FROM ({sql})", link, dialect="sqlite").substantive
"""


def _asking(*names, batch=False):
    return (
        f"{_EVAL} --assistant {' --assistant '.join(names)}{' --batch' if batch else ''}",
        f"assert all(run.complete for run in evaluate(assistant={list(names)}, max_cost=50, batch={batch}))",
        ("evaluate", "evaluation", {"assistants": names, "max_cost": 50, "batch": batch}),
    )


# A command's arguments; Python statements; and a Dagster job, its step and the step's settings.
_FEATURES = {
    "Evaluate an answers file": (
        "eval --answers answers.jsonl",
        "assert evaluate(answers='answers.jsonl').complete",
        ("evaluate", "evaluation", {"answers": "answers.jsonl"}),
    ),
    "Evaluate a model": _asking("model"),
    "Evaluate a service": _asking("service"),
    "Evaluate a function": _asking("function"),
    "Evaluate a program": _asking("program"),
    "Three side by side": _asking(*_ALL),
    "A batch run": _asking("model", batch=True),
    "Conversations, declining, figures": (
        "eval --questions eval/talks.yaml --answers talks.jsonl",
        "assert evaluate('eval/talks.yaml', answers='talks.jsonl').complete",
        ("evaluate_talks", "evaluation_talks", {"answers": "talks.jsonl"}),
    ),
    "A gate that fails": (
        "eval --answers worse.jsonl --against 1 --fail-on-regression --junit junit.xml --summary summary.md",
        "evaluate(answers='worse.jsonl', against=1, fail_on_regression=True)",
        None,
    ),
    "Rejudge": ("rejudge 1", "evaluate(rejudge=1)", ("rejudge", "evaluation", {"run": 1})),
    "Validate": ("validate", None, ("validate", None, None)),
    "Audit": ("audit", None, ("audit", None, None)),
    "Compare two runs": ("compare 1 2", "medpartd.compare(1, 2)", None),
    "Ask": (["ask", lending.OPEN_QUESTION, "--yes"], f"medpartd.ask({lending.OPEN_QUESTION!r})", None),
    "`judge_sql`": (None, _JUDGE_SQL, None),
    "`import`": ("import sheet.csv --out imported/set.yaml", None, None),
    "Load": ("load csv", None, ("load_data", "partd_tables", {"paths": ["csv"]})),
    "Verify": ("verify", None, ("verify_data", None, None)),
}
_ON_PART_D = "- {id: states, question: List the states, expected_sql: SELECT * FROM partd.state}"
_FALL_SHORT = ("A gate that fails", "Audit")


class _Service(Handler):
    def do_POST(self):
        self._json(200, {"sql": self.server.script[self._body()["question"]], "usd": 0.001})


def lines(folder):
    """A table of its own, in Markdown."""
    cells = defaultdict(lambda: defaultdict(list))
    for count in (SMALL, LARGE):
        (project := folder / str(count)).mkdir()
        for feature, interface, taken in _timings(project, count):
            cells[feature][interface].append(taken)
    yield f"| {SMALL} → {LARGE}; CPU and memory at {LARGE} | {' | '.join(INTERFACES)} |"
    yield "|---" * (len(INTERFACES) + 1) + "|"
    for feature, timings in cells.items():
        shown = (_cell(*timings[each]) if each in timings else "" for each in INTERFACES)
        yield f"| {feature} | {' | '.join(shown)} |"


def _cell(small, large):
    return (
        f"{small.seconds:.2f} → {large.seconds:.2f} s, CPU {large.cpu_seconds:.1f}, {large.peak_mb:,.0f} MB"
    )


def _timings(project, count):
    with BatchServer() as model, MessagesServer(handler=_Service) as service:
        service.script = lending.write_project(project, count, service.url, sys.executable)
        model.script = two_turns(service.script)
        time_command([MEDPARTD, "sample", "csv", "--prescribers", count * 100, "--seed", 23], project)
        env = {"ANTHROPIC_BASE_URL": model.url, "ANTHROPIC_API_KEY": "dummy-key", "NO_GCE_CHECK": "true"}
        ways = (_in_a_terminal, _in_python, _in_dagster, _in_the_app)
        for interface, way in zip(INTERFACES, ways, strict=True):
            own = shutil.copytree(project, project.with_name(f"{count}-{way.__name__}"))
            for feature, taken in way(own, env, count):
                yield feature, interface, taken
                shutil.rmtree(own / ".medpartd/cache", ignore_errors=True)


def _offered(interface):
    column = INTERFACES.index(interface)
    return [(feature, ways[column]) for feature, ways in _FEATURES.items() if ways[column]]


def _in_a_terminal(project, env, count):
    for feature, command in _offered("CLI"):
        arguments = command.split() if isinstance(command, str) else command
        yield feature, time_command([MEDPARTD, *arguments], project, env, (0, int(feature in _FALL_SHORT)))
    (empty := project / "empty").mkdir()
    lending.write_many_tables(empty / "wide.sqlite", count * 5)
    yield "`init --database`", time_command([MEDPARTD, "init", "--database", "wide.sqlite"], empty)


def _in_python(project, env, count):
    for feature, statements in _offered("Python"):
        program = f"import medpartd\n{statements.replace('evaluate(', 'medpartd.evaluate(')}"
        yield feature, time_command([sys.executable, "-c", program], project, env)


def _in_dagster(project, env, count):
    def launch(job, step, settings):
        ui.launch(job, {"ops": {step: {"config": settings}}} if step else {})
        latest = f'runsOrError(filter: {{pipelineName: "{job}"}}, limit: 1)'

        def end():
            (run,) = ui.ask(f"{{ {latest} {{ ... on Runs {{ results {{ status }} }} }} }}")["results"]
            return run["status"] in ("SUCCESS", "FAILURE") and run["status"]

        assert ui.eventually(end, pause=0.2) == "SUCCESS", job

    # Dagster has the jobs of Part D only where some set asks about it.
    (project / "eval/partd.yaml").write_text(_ON_PART_D)
    with serving(project, env) as ui:
        _stop_sensor(ui, "data_verification_sensor")  # it would start a second `verify_data`
        time_command([MEDPARTD, "eval", "--answers", "worse.jsonl"], project)
        shown = partial(ui.eventually, lambda: ui.partitions("judgment") == (count, 0), pause=0.2)
        yield "The sensor brings in a run", time_servers(shown)
        for feature, job in _offered("Dagster"):
            yield feature, time_servers(partial(launch, *job))


def _stop_sensor(ui, name):
    sensor = f'{{repositoryLocationName: "medpartd", repositoryName: "__repository__", sensorName: "{name}"}}'
    found = ui.ask(
        f"{{ sensorOrError(sensorSelector: {sensor}) {{ ... on Sensor {{ sensorState {{ id }} }} }} }}"
    )
    stopping = "mutation ($id: String!) { stopSensor(id: $id) { __typename } }"
    assert ui.ask(stopping, id=found["sensorState"]["id"])["__typename"] == "StopSensorMutationResult"


def _in_the_app(project, env, count):
    for answers in ("answers.jsonl", "worse.jsonl"):
        time_command([MEDPARTD, "eval", "--answers", answers], project)
    for report in project.glob("eval/runs/**/report.html"):
        report.unlink()

    def opening(path):
        return time_servers(lambda: reader.get(path).raise_for_status())

    def sign_off(path):
        form = {"sql": "SELECT COUNT(*) FROM loans"}
        ran = reader.post(path, hidden_fields(reader.get(path)) | form | {"action": "run"})
        assert "done=signed" in reader.post(path, hidden_fields(ran) | form | {"action": "sign"}).url

    with served(project, env) as reader:
        asked = {}
        yield "Ask", time_servers(lambda: asked.update(reader.ask(lending.OPEN_QUESTION)))
        yield "Draw a chart", opening(f"{asked['address']}?chart=bar")
        yield "Mark an answer", time_servers(lambda: reader.mark(asked, "wrong").raise_for_status())
        yield "List what awaits review", opening("/review")
        yield (
            "Correct and sign off a question",
            time_servers(lambda: sign_off("/review/question?question=q0")),
        )
        yield "List the runs", opening("/runs")
        yield "Compare two runs", opening("/runs/compare?before=1&after=2")
        yield "Write a report", opening("/runs/2")
