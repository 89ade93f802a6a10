"""Markdown's building blocks. Text that goes through them stays text."""

import re
from collections.abc import Iterable, Sequence

# An underscore inside a word starts no emphasis, and column names read better without backslashes.
_SPECIAL = re.compile(r"[\\`*\[\]<>|~&#$]|(?<![^\W_])_|_(?![^\W_])|^[-+=]|:(?=//)")
_LIST_NUMBER = re.compile(r"^(\d+)([.)])(?= |$)")
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    return _CONTROLS.sub("\N{REPLACEMENT CHARACTER}", text.replace("\r\n", "\n"))


def escape(text: object) -> str:
    """One line, safe in a paragraph, a heading, a list item or a table cell."""
    return _escaped(printable(" ".join(str(text).split())))


def prose(text: str) -> str:
    """Like `escape`, but what stands in backticks stays code. Not for a table, where a bar would end it."""
    line = " ".join(text.split())
    if line.count("`") % 2 or "``" in line:
        return escape(line)
    parts = printable(line).split("`")
    return "".join(f"`{part}`" if at % 2 else _escaped(part) for at, part in enumerate(parts))


def with_bold(pieces: Iterable[tuple[str, bool]]) -> str:
    """One line from pieces of text, each with whether it is bold."""
    escaped = ((_escaped(printable(re.sub(r"\s+", " ", text))), bold) for text, bold in pieces)
    return "".join(f"**{text}**" if bold else text for text, bold in escaped)


def _escaped(line: str) -> str:
    return _LIST_NUMBER.sub(r"\1\\\2", _SPECIAL.sub(r"\\\g<0>", line))


def code_block(text: str, language: str = "sql") -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{language}\n{printable(text).strip()}\n{fence}"


def table(head: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    """Its cells are Markdown already."""
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (head, ["---"] * len(head), *rows))


def bullets(items: Iterable[str]) -> str:
    return "\n".join(f"- {item}" for item in items)


def block_quote(lines: Iterable[str]) -> str:
    return "\n>\n".join(f"> {escape(line)}" for line in lines)


def paragraphs(*blocks: str) -> str:
    return "\n\n".join(filter(None, blocks))
