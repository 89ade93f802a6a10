"""The `medpartd` command."""

import atexit
import gc
import io
import json
import os
import signal
import sys
from typing import Annotated

import typer

from medpartd.cli import (
    ask,
    audit,
    bigquery,
    data,
    demo,
    deploy,
    diagnose,
    doctor,
    evaluate,
    history,
    hook,
    importing,
    init,
    options,
    questions,
    sample,
    serve,
    skill_eval,
    sql,
    ui,
)
from medpartd.cli.output import plain, start_logging
from medpartd.errors import MedpartdError, Terminated

_FOR_ASSISTANTS = ("sql", "prompt", "ask", "doctor", "hook")  # the others show expected queries

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)
for module in (
    demo,
    init,
    ui,
    doctor,
    sample,
    data,
    sql,
    ask,
    serve,
    importing,
    questions,
    evaluate,
    history,
    hook,
    diagnose,
    audit,
    skill_eval,
    bigquery,
    deploy,
):
    app.add_typer(module.commands)


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"medpartd {version('medpartd')}")
        raise typer.Exit


@app.callback()
def before_any_command(
    context: typer.Context,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version.")
    ] = False,
    verbose: options.Verbose = False,
) -> None:
    """Evaluate a text-to-SQL assistant, on Medicare Part D data or your own. Start with `medpartd demo`."""
    from medpartd.project import CALLER_FOLDER_VARIABLE

    if folder := os.getenv(CALLER_FOLDER_VARIABLE):
        if context.invoked_subcommand not in _FOR_ASSISTANTS:
            raise MedpartdError(
                f"An assistant that is being evaluated may run only {', '.join(_FOR_ASSISTANTS)}."
            )
        os.chdir(folder)


def _terminate(number: int, frame: object) -> None:
    raise Terminated


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Imports make most of this process's objects, and keep them: collecting them is wasted time.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    # Otherwise importing NumPy starts a thread for each core, and they spin though nothing here needs them.
    # Not set in os.environ, from which a user's program would inherit it.
    os.putenv("OPENBLAS_NUM_THREADS", os.getenv("OPENBLAS_NUM_THREADS", "1"))
    # Treated as Ctrl-C, so that a run saves its state and ends its children.
    for stop in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop) == signal.SIG_DFL:  # under nohup it stays ignored
            signal.signal(stop, _terminate)
    # --verbose is taken out here, so that it may stand before or after any command.
    arguments = [each for each in sys.argv[1:] if each != "--verbose"]
    start_logging(verbose=len(arguments) < len(sys.argv) - 1)
    try:
        app(arguments, prog_name="medpartd")
    except (MedpartdError, OSError) as error:
        print(f"Error: {plain(error)}", file=sys.stderr)
        if "--json" in sys.argv:
            print(json.dumps({"error": str(error)}))
        sys.exit(2)
