"""Assertions about how an answer was reached, read from its tool calls."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise
from pathlib import PurePosixPath

from medpartd.judge.assertions.kinds import (
    AnswerUnderTest,
    AssertionVerdict,
    LoggedCall,
    ToolCalled,
    Validated,
)
from medpartd.judge.values import show
from medpartd.judge.verdict import NotJudged
from medpartd.phrases import counted

_SQL_TOKEN = re.compile(
    r"""--[^\n]*|#[^\n]*|/\*.*?\*/|'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*"|\w+|[^\s`]""", re.DOTALL
)
_HEREDOC = re.compile(r"""<<-?\s*\\?(['"]?)(\w+)\1([^\n]*)\n(.*?)\n[ \t]*\2\b""", re.DOTALL)
_COMMENT_LINE = re.compile(r"^[ \t]*#.*", re.MULTILINE)
_ASSIGNMENT = re.compile(r"[\w-]+=")
_SQL_INPUTS = ("sql", "query", "statement", "sql_query")
# Programs that can be given a query, or its file, without running it.
_INERT = {
    *("cat", "echo", "printf", "tee", "head", "tail", "grep", "sed", "wc", "ls", "cd", "cp", "mv", "rm"),
    *("mkdir", "touch", "chmod", "export", "read", "set", "true", "pbcopy", "git", "sqlfluff"),
}
_NESTING = 3  # as in bash -c "bq query '...'"


def check_transcript(assertion: ToolCalled | Validated, answer: AnswerUnderTest) -> AssertionVerdict:
    if answer.tool_calls is None:
        raise NotJudged("This assertion is about tool calls, and the answer came without a transcript.")
    if isinstance(assertion, ToolCalled):
        return _tool_called(assertion, answer.tool_calls)
    return _validated(answer.sql, answer.tool_calls)


def _tool_called(assertion: ToolCalled, calls: Sequence[LoggedCall]) -> AssertionVerdict:
    tool, argument = assertion.tool.lower(), _plain(assertion.argument or "")
    # An agent sees an MCP server's tool as mcp__server__tool.
    own = [(n, call) for n, call in enumerate(calls, 1) if f"__{call.name.lower()}".endswith(f"__{tool}")]
    if not own:
        others = ", ".join(dict.fromkeys(call.name for call in calls))
        return AssertionVerdict(
            False,
            f"{assertion.tool} was never called. " + (f"Called: {others}." if calls else "No tool was."),
        )
    for number, call in own:
        for text in _texts(call.input) if argument else [""]:
            if (at := _plain(text).find(argument)) >= 0:
                excerpt = f" with {show(' '.join(text.split())[max(0, at - 20) :])}" if argument else ""
                return AssertionVerdict(
                    True, f"Call {number} was to {call.name}{excerpt}{', and failed' * call.failed}."
                )
    return AssertionVerdict(
        False, f"{assertion.tool} was called {counted(len(own), 'time')}, never with {assertion.argument!r}."
    )


def _plain(text: str) -> str:
    return " ".join(text.lower().split())


def _texts(value: object) -> Iterator[str]:
    """Each text in a tool's input. Other values come with their name, as in `dry_run=true`."""
    if isinstance(value, Mapping):
        for name, inner in value.items():
            yield from [f"{name}={inner}"] if isinstance(inner, bool | int | float) else _texts(inner)
    elif isinstance(value, list | tuple):
        for inner in value:
            yield from _texts(inner)
    elif value is not None:
        yield str(value)


def _validated(sql: str | None, calls: Sequence[LoggedCall]) -> AssertionVerdict:
    if not sql or not (final := _tokens(sql)):
        return AssertionVerdict(False, "The answer has no SQL.")
    files: dict[str, str] = {}
    failed = None
    for number, call in enumerate(calls, 1):
        if any(_tokens(text) == final for text in list(_queries_run(call, files))):
            if not call.failed:
                return AssertionVerdict(
                    True, f"Call {number} of {len(calls)}, to {call.name}, ran the final query without error."
                )
            failed = number
    if failed:
        return AssertionVerdict(False, f"Call {failed} of {len(calls)} ran the final query, and failed.")
    return AssertionVerdict(
        False, f"The final query was not run in the transcript's {counted(len(calls), 'tool call')}."
    )


def _tokens(sql: str) -> list[str]:
    """A query apart from its layout, comments, letter case and style of quotes."""
    tokens = [
        f"'{token[1:-1]}" if token[0] in "'\"" else token.lower()
        for token in _SQL_TOKEN.findall(sql)
        if not token.startswith(("--", "#", "/*")) and token != ";"
    ]
    return tokens[1:] if tokens[:1] == ["explain"] else tokens


def _queries_run(call: LoggedCall, files: dict[str, str]) -> Iterator[str]:
    """The texts that a call may have run as SQL. `files` keeps what calls have written, by file name."""
    given = call.input
    if path := given.get("file_path") or given.get("path"):
        name = PurePosixPath(str(path)).name
        if not call.failed and isinstance(given.get("content"), str):
            files[name] = given["content"]
        elif not call.failed and name in files and "old_string" in given:
            files[name] = files[name].replace(str(given["old_string"]), str(given.get("new_string", "")))
    if "search" not in call.name.lower():
        yield from (given[name] for name in _SQL_INPUTS if isinstance(given.get(name), str))
    command = given.get("command") or given.get("cmd")
    if command:
        yield from _run_by_shell(command if isinstance(command, str) else shlex.join(_texts(command)), files)


def _run_by_shell(command: str, files: dict[str, str]) -> Iterator[str]:
    bodies = [match[4] for match in _HEREDOC.finditer(command)]
    words = _words(_COMMENT_LINE.sub("", _HEREDOC.sub(r"\3", command)))
    texts = [*bodies, *(text for word in words for text in _inside(word, _NESTING))]
    programs, starts = [], True
    for word in words:
        if not word.strip(";&|(\n") or word == "$":
            starts = bool(word)
        elif starts and not _ASSIGNMENT.match(word) and word.strip(")"):
            programs.append(PurePosixPath(word).name)
            starts = False
    for sign, target in pairwise(words):
        if sign in (">", "tee") and texts:
            files[PurePosixPath(target).name] = max(bodies or words, key=len)
    if not _INERT.issuperset(programs):
        yield from texts
        yield from (
            text
            for name, text in files.items()
            if re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w.])", command)
        )


def _words(command: str) -> list[str]:
    lexer = shlex.shlex(re.sub(r"\\([`$])|\\\n", r"\1", command), posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    words: list[str] = []
    with suppress(ValueError):  # an unclosed quote; the words before it still count
        words.extend(lexer)
    return words


def _inside(word: str, depth: int) -> Iterator[str]:
    yield word[match.end() :] if (match := _ASSIGNMENT.match(word)) else word
    if depth and ("'" in word or '"' in word):
        for inner in _words(word):
            yield from _inside(inner, depth - 1)
