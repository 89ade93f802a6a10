"""The demo's steps, each done by one of Dagster's own jobs, as the UI would run them."""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from medpartd.cli.output import Output
from medpartd.defs.data.assets import LOAD_JOB
from medpartd.defs.data.checks import ChecksFailed
from medpartd.defs.data.definitions import data_definitions
from medpartd.defs.data.partitions import range_tags
from medpartd.defs.data.sensor import VERIFY_JOB
from medpartd.defs.data.specs import STEP as DATA_STEP
from medpartd.defs.evaluation.definitions import evaluation_definitions
from medpartd.defs.evaluation.specs import EVALUATE_JOB, STEP
from medpartd.defs.instance import execute_on_sample
from medpartd.defs.question_sets import outline
from medpartd.defs.resources import SampleResource
from medpartd.defs.steps import FellShort
from medpartd.evaluation import Evaluation
from medpartd.partd.sample.write import write_sample
from medpartd.partd.tables import DEFAULT_YEARS, YEARLY_TABLES
from medpartd.runs.history import history_of
from medpartd.suites.suite import Suite


def load_sample(resource: SampleResource, output: Output) -> None:
    held = resource.dataset()
    if all(set(held.loaded.get(table.short_name, ())) >= set(DEFAULT_YEARS) for table in YEARLY_TABLES):
        output.say(f"Already loaded: {held.describe()}")
        return
    with TemporaryDirectory() as folder, suppress(ChecksFailed):  # `verify_sample` names what failed
        write_sample(Path(folder))
        ops = {DATA_STEP: {"config": {"paths": [folder], "confirm": True}}}
        execute_on_sample(
            data_definitions(resource.find().settings),
            LOAD_JOB,
            resource,
            ops=ops,
            tags=range_tags(DEFAULT_YEARS),
        )
    output.say(f"Loaded: {resource.dataset().describe()}")


def verify_sample(resource: SampleResource, output: Output) -> None:
    if resource.dataset().verified_at:
        return
    try:
        execute_on_sample(data_definitions(resource.find().settings), VERIFY_JOB, resource)
    except ChecksFailed as failed:
        output.say(f"Data checks failed:\n{failed.description}", "red")
    else:
        output.say("No data check failed. `medpartd verify` shows them all.")


def judge_replayed(resource: SampleResource, suite: Suite, answers: Path) -> Evaluation:
    questions = outline(suite.project, suite.questions.file)
    ops = {questions.named(STEP): {"config": {"answers": str(answers)}}}
    with suppress(FellShort):  # the record has the details
        execute_on_sample(evaluation_definitions(questions), questions.named(EVALUATE_JOB), resource, ops=ops)
    history = history_of(suite)
    return Evaluation(history, history.find())
