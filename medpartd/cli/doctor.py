"""`medpartd doctor`: the paths and settings in force, and a free trial of all that a run depends on."""

from dataclasses import asdict

import typer

from medpartd.cli import options
from medpartd.cli.output import Output

commands = typer.Typer()

_EDITABLE_FILES = ("glossary.yaml", "eval/questions.yaml", "eval/examples.yaml", "eval/system.md")
_STYLES = {"ok": "green", "note": "yellow", "failed": "red"}


@commands.command()
def doctor(questions: options.Questions = None, as_json: options.Json = False) -> None:
    """Show the paths and settings in force, and try credentials, permissions and the model. Free."""
    from medpartd.doctor import trials
    from medpartd.project import Project

    output, project = Output(as_json), Project.find()
    paths = {
        "project": project.root,
        "home": project.home,
        "records of real runs": project.runs_folder("real"),
        **{name: project.file(name) for name in _EDITABLE_FILES},
    }
    settings = project.settings.model_dump(mode="json")  # secrets come out masked
    for title, values in (("Paths", paths), ("Settings", settings)):
        output.say(title, style="bold")
        for name, value in values.items():
            output.say(f"  {name:<22}{'-' if value in (None, {}, []) else value}")
    output.say("Checks", style="bold")
    made = []
    with output.keeping_json_clean():
        for trial in trials(project, questions):
            made.append(trial)
            output.say(f"  {trial.status:<8}{trial.name:<13} {trial.detail}", _STYLES[trial.status])
    document = {"paths": paths, "settings": settings, "checks": [asdict(trial) for trial in made]}
    output.finish(document, ok=all(trial.status != "failed" for trial in made))
