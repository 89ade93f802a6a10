"""`demo`: the whole path on synthetic data, with no key or account."""

import shlex

import typer

from medpartd.cli import options
from medpartd.cli.output import Output, shown_path

commands = typer.Typer()


@commands.command()
def demo(as_json: options.Json = False) -> None:
    """Load a synthetic sample, judge recorded answers and write a report. Free, and apart from real data."""
    output = Output(as_json)
    output.say("1/3 Making and loading a synthetic sample", "bold")

    from medpartd.cli.demo_jobs import judge_replayed, load_sample, verify_sample
    from medpartd.cli.run_view import conclude
    from medpartd.defs.resources import SampleResource
    from medpartd.partd.dataset import open_dataset
    from medpartd.project import BUNDLED, DEFAULT_QUESTIONS, Project
    from medpartd.suites.question_file import read_questions

    in_force = Project.find()
    resource = SampleResource(root=str(in_force.root))
    project = resource.find()
    load_sample(resource, output)

    output.say("\n2/3 Checking the data", "bold")
    verify_sample(resource, output)

    # The recorded answers fit the shipped questions. The project's own may ask for more, even a paid grader.
    own, shipped = project.file(DEFAULT_QUESTIONS), BUNDLED / DEFAULT_QUESTIONS
    asked = [
        [
            (each.id, each.question, each.assertions, each.follow_ups)
            for each in read_questions(file).questions
        ]
        for file in (own, shipped)
    ]
    suite = resource.suite(own if asked[0] == asked[1] else shipped)

    output.say("\n3/3 Judging replayed answers; no model is called", "bold")
    conclude([judge_replayed(resource, suite, BUNDLED / "eval/answers/replayed.jsonl")], output)
    if in_force.settings.warehouse == "duckdb" and open_dataset(in_force).kind == "synthetic":
        mistakes = "eval/answers/mistakes.jsonl"
        if project.has_own_files:
            command = f"medpartd eval --answers {shlex.quote(shown_path(project.file(mistakes)))}"
        else:
            command = f"medpartd init && medpartd eval --answers {mistakes}"
        output.say(f"\nNext, see failures diagnosed: {command}")
