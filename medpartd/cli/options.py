"""The options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from medpartd.errors import MedpartdError
from medpartd.runs import DEFAULT_MAX_COST


def _ceiling(description: str) -> Any:
    return typer.Option(min=0, metavar="USD", help=description)


Json = Annotated[bool, typer.Option("--json", help="Print one JSON document; all else goes to stderr.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Go ahead without asking.")]
Verbose = Annotated[bool, typer.Option("--verbose", help="Log each step to stderr; goes with any command.")]
Questions = Annotated[
    Path | None, typer.Option("--questions", help="A question file other than eval/questions.yaml.")
]
Database = Annotated[
    str | None, typer.Option("--database", metavar="NAME", help="Which of the set's `databases`.")
]
MaxCost = Annotated[
    float | None,
    _ceiling(f"The most that the run may spend. Default: {DEFAULT_MAX_COST:g}; on --resume, as before."),
]
ChatCost = Annotated[float, _ceiling("The most that it may spend.")]
QuestionCost = Annotated[float, _ceiling("The most that one question may spend.")]
DailyCost = Annotated[float, _ceiling("The most that all questions of a day (UTC) may spend.")]
Models = Annotated[list[str] | None, typer.Option("--model", help="A model other than that of the settings.")]
Assistants = Annotated[
    list[str] | None,
    typer.Option("--assistant", metavar="NAME", help="An assistant of medpartd.toml."),
]
Command = Annotated[
    str | None, typer.Option(help="Ask this program instead of Claude; the prompt is its last argument.")
]
Repeats = Annotated[int, typer.Option(min=1, help="Ask each question this many times.")]
Note = Annotated[str, typer.Option(help="Why you are making this run; kept in its record.")]
Resume = Annotated[bool, typer.Option("--resume", help="Finish the last unfinished run.")]
Run = Annotated[str | None, typer.Argument(help="A run's number or id. Default: the latest.")]


def at_most_one(*given: list[str] | None) -> str | None:
    """An option that takes one value would silently keep the last of several."""
    values = [value for each in given for value in each or ()]
    if len(values) > 1:
        raise MedpartdError("This command takes one assistant; `medpartd eval` compares several.")
    return values[0] if values else None


def split_ids(values: list[str] | None) -> tuple[str, ...]:
    return tuple(each.strip() for value in values or () for each in value.split(",") if each.strip())
