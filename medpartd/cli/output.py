"""How a command prints, asks before it acts, and ends."""

import json
import logging
import os
import sys
from contextlib import AbstractContextManager, nullcontext, redirect_stdout
from pathlib import Path
from typing import Any

import typer
from rich.console import Console

from medpartd.errors import MedpartdError

# Terminal escapes in data or in a model's text must not reach the terminal.
_CONTROLS = dict.fromkeys((*range(9), *range(11, 32), *range(127, 160)), "�")


def plain(value: object) -> str:
    return str(value).translate(_CONTROLS)


def shown_path(path: Path) -> str:
    return os.path.relpath(path) if path.absolute().is_relative_to(Path.cwd()) else str(path)


class _StderrLog(logging.Handler):
    """Looks `sys.stderr` up for each line, as a progress display takes its place for a while."""

    def emit(self, record: logging.LogRecord) -> None:
        print(plain(self.format(record)), file=sys.stderr)


def start_logging(*, verbose: bool) -> None:
    """Only medpartd's own log: those of the libraries hold headers and addresses."""
    handler, logger = _StderrLog(), logging.getLogger("medpartd")
    handler.setFormatter(logging.Formatter("%(asctime)s %(name)s: %(message)s" if verbose else "%(message)s"))
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.DEBUG if verbose else logging.WARNING)


def has_terminal() -> bool:
    return sys.stdin is not None and sys.stdin.isatty()


class Output:
    def __init__(self, as_json: bool) -> None:
        self.as_json = as_json
        # No markup: brackets in names and SQL stay text. Styles go through rich.text.Text.
        self.console = Console(stderr=as_json, markup=False, highlight=False, emoji=False)

    def say(self, text: object = "", style: str | None = None) -> None:
        self.console.print(plain(text), style=style, soft_wrap=not self._wraps(text))

    def _wraps(self, text: object) -> bool:
        """Only on a terminal, and never through a word: a long path must stay whole to be copied."""
        return self.console.is_terminal and all(len(word) < self.console.width for word in str(text).split())

    def keeping_json_clean(self) -> AbstractContextManager[object]:
        """For running a user's own code, which may print."""
        return redirect_stdout(sys.stderr) if self.as_json else nullcontext()

    def confirm(self, question: str, yes: bool) -> None:
        """Return only with a person's consent."""
        if yes:
            return
        if not has_terminal():
            raise MedpartdError(f"{question} There is no terminal to ask on: pass --yes to go ahead.")
        if not typer.confirm(question, err=True):
            raise MedpartdError("Stopped; nothing was done.")

    def finish(self, document: Any, *, ok: bool = True) -> None:
        """End the command: print `document` under --json, and exit with 1 where something fell short."""
        if self.as_json:
            print(json.dumps(document, indent=2, default=str))
        if not ok:
            raise typer.Exit(1)
