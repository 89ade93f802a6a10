"""`sample`."""

import shlex
from pathlib import Path
from typing import Annotated

import typer

from medpartd.cli import options
from medpartd.cli.output import Output
from medpartd.partd.sample import DEFAULT_PRESCRIBERS, DEFAULT_SEED

commands = typer.Typer()


@commands.command()
def sample(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to write into.")],
    prescribers: Annotated[
        int, typer.Option(help="How many there are in 2024. The real files have about 1,400,000.")
    ] = DEFAULT_PRESCRIBERS,
    seed: Annotated[int, typer.Option(help="The same seed and size give the same files.")] = DEFAULT_SEED,
    as_json: options.Json = False,
) -> None:
    """Write synthetic files for 2022 to 2024 in CMS's layout."""
    from medpartd.partd.sample.write import write_sample

    output = Output(as_json)
    paths = write_sample(folder, prescribers, seed)
    megabytes = sum(path.stat().st_size for path in paths) / 1e6
    output.say(f"Wrote {len(paths)} synthetic files ({megabytes:,.1f} MB) to {folder}, with seed {seed}.")
    output.say(
        f"Their {prescribers:,} prescribers and all numbers are made up; none of it measures Medicare."
    )
    output.say(f"Next: medpartd load {shlex.quote(str(folder))}")
    output.finish({"synthetic": True, "prescribers": prescribers, "seed": seed, "files": paths})
