"""Whether a shell command would spend money or replace data, so that a person must confirm it."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby, pairwise, takewhile
from pathlib import PurePosixPath

from medpartd.errors import MedpartdError

GATED = {
    "ask": "calls a paid model",
    "serve": "lets any program on this machine call a paid model and sign off questions",
    "eval": "calls a paid model or agent",
    "skill-eval": "calls a paid model or agent",
    "accept": "lowers the baseline that the gate holds runs to",
    "load": "replaces loaded data",
    "remove-expiry": "keeps BigQuery tables, and their storage charges, for good",
    "deploy": "creates billed cloud resources",
}
_PROGRAM = re.compile(r"(^-m|^|/)medpartd(\.exe|[./]__main__(\.py)?|(@|==)[\w.]+)?$")
_LOOKUP = re.compile(r"(?:\$\(|`)(?:which|command -v) (\S*medpartd)[)`]")
_VARIABLE = re.compile(r"\$\{?\w+.*")
_SWITCHES = {"--yes", "--json", "--resume", "--run", "--continue"}  # no value follows these
_ONLY_MENTION = {"echo", "printf", "cat", "grep", "rg", "ls", "which"}
_SHELLS = {"sh", "bash", "zsh", "dash", "xargs", "source"}
_LAUNCHES = {"execute", "launch", "materialize", "backfill"}
_NESTING = 4  # as in bash -c "timeout 60 sh -c '...'"


def reason_to_ask(script: str) -> str | None:
    return next(_reasons(script, _NESTING), None)


def _reasons(script: str, depth: int) -> Iterator[str]:
    """Any word may start the program, so that no list of wrappers (env, timeout, uv run) is needed."""
    simple_commands = _split(script)
    feeds_shell = any(PurePosixPath(words[0]).name in _SHELLS for words in simple_commands)
    for words in simple_commands:
        mentions = words[0] in _ONLY_MENTION or words[:2] in (["git", "commit"], ["git", "grep"])
        if mentions and not feeds_shell and not re.search(r"\$\(|`|\n", " ".join(words)):
            continue
        for position, word in enumerate(words):
            if _PROGRAM.search(word):
                yield from _reason(words[position + 1 :], named=True)
            elif _VARIABLE.fullmatch(word) and "medpartd" in script.lower():
                yield from _reason(words[position + 1 :], named=False)
            elif PurePosixPath(word).name in ("dagster", "dg") and _LAUNCHES.intersection(words):
                yield "A Dagster run can call a paid model or replace loaded data."
            if depth and len(word.split()) > 1:
                yield from _reasons(word, depth - 1)


def _reason(arguments: Sequence[str], *, named: bool) -> Iterator[str]:
    """`named` is False where the program is a variable, which may or may not hold medpartd."""
    name, *rest = [each for each in arguments if each not in ("--", "--verbose")] or [""]
    rest = list(takewhile(lambda word: not word.startswith("#"), rest))
    options = {
        word.partition("=")[0]
        for before, word in pairwise(["", *rest])
        if not before.startswith("--") or "=" in before or before in _SWITCHES
    }
    if name.startswith("$") and named:
        yield "This medpartd command is not spelled out, so it may cost money."
    elif name == "deploy" and not any(word == "--run" or "$" in word for word in rest):
        return
    elif name in GATED and "--help" not in options and not _only_replays(options):
        yield f"`medpartd {name}` {GATED[name]}."


def _only_replays(options: set[str]) -> bool:
    """An answers file is free, unless a model grades it."""
    if "--answers" not in options or "--grader" in options:
        return False
    from medpartd.project import Project

    with suppress(MedpartdError):
        return not Project.find().settings.grader
    return False


def _split(script: str) -> list[list[str]]:
    """The words of each simple command."""
    script = _LOOKUP.sub(r"\1", script.replace("\\\n", ""))
    lexer = shlex.shlex(script, posix=True, punctuation_chars="();|&`\n<>")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        words = list(lexer)
    except ValueError:  # a lone quote, as in a comment or a here-document
        return _split(re.sub(r"""['"\\]""", "", script))
    groups = groupby(words, lambda word: bool(re.fullmatch(r"[&|;]+|[<>&|;]*[()`\n][();|&`\n<>]*", word)))
    return [list(group) for separates, group in groups if not separates]
