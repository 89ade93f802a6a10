"""Whether a grade's evidence quotes what really happened."""

import json
import re
from collections.abc import Iterator, Sequence
from functools import cached_property

import pyarrow as pa

from medpartd.assistants.answer import Exchange
from medpartd.assistants.tools import shown_result
from medpartd.judge.figures.check import Grounds, check_figures
from medpartd.judge.figures.grids import Grid
from medpartd.runs.figures import read_output

_QUOTED = re.compile(
    r"“([^”]+)”|\"((?:[^\"\\]|\\.)+)\"|`([^`]+)`|(?<!\w)['\u2018]([^'\u2019]+)['\u2019](?!\w)"
)
_GAP = re.compile(r"\[?(?:\.\.\.|…)\]?")
_NAME = re.compile(r"\b[A-Za-z]\w*[_.][A-Za-z][\w.]*")  # such as run_sql
_SHORTEST_QUOTE = 4  # letters, unless it has a digit
_WORDS_IN_A_ROW = 4  # that make a quote without quotation marks


class Quotable:
    """The replies with their queries and tool results, and the results that the grader got."""

    def __init__(self, replies: Sequence[Exchange], grading: Exchange, result: pa.Table | None) -> None:
        self._replies, self._grading, self._result = replies, grading, result

    def objection(self, evidence: str, assertion: str) -> str | None:
        """Why the evidence does not support a pass, or None if it does."""
        # Repeating the assertion is no evidence for it.
        evidence = re.sub(re.escape(assertion.rstrip(".")), " ", evidence, flags=re.I)
        known = f"{self._happened}{_words(assertion)}{self._given}"
        marked = [_words(part) for found in _QUOTED.finditer(evidence) for part in _GAP.split(found[0])]
        if made_up := next((each for each in marked if re.search(r"\d", each) and each not in known), None):
            return f"its evidence quotes “{made_up.strip()[:100]}”, which is in no tool result or reply"
        telling = (each for each in marked if len(each.strip()) >= _SHORTEST_QUOTE or re.search(r"\d", each))
        if any(each in self._happened for each in telling):
            return None
        figures = check_figures(evidence, Grounds(self._grids, asked=assertion))
        if figures.unsupported:
            return f"its evidence gives {figures.unsupported[0].text}, which is in no tool result or reply"
        if figures.borne_out or any(each in self._happened for each in _unmarked(evidence, assertion)):
            return None
        return "its evidence quotes no tool result and nothing of the reply"

    @cached_property
    def _outputs(self) -> list[str]:
        uses = (use for each in (*self._replies, self._grading) for use in each.tool_uses())
        return [
            *(use.result for use in uses),
            *([] if self._result is None else [shown_result(self._result)]),
        ]

    @cached_property
    def _happened(self) -> str:
        """What a quote must come from."""
        said = [text for each in self._replies for text in (each.text, each.sql or "", *_steps(each))]
        return "".join(map(_words, [*said, *self._outputs]))

    @cached_property
    def _given(self) -> str:
        """These may be quoted too, but prove nothing."""
        return "".join(map(_words, [*(each.prompt for each in self._replies), *_calls(self._grading)]))

    @cached_property
    def _grids(self) -> list[Grid]:
        own = [] if self._result is None else [Grid.of(self._result)]
        return [*own, *map(read_output, self._outputs), *(Grid.of_text(each.text) for each in self._replies)]


def _calls(exchange: Exchange) -> Iterator[str]:
    for use in exchange.tool_uses():
        yield f"{use.name} {json.dumps(use.arguments, ensure_ascii=False)}"


def _steps(exchange: Exchange) -> Iterator[str]:
    yield from (message.text for message in exchange.messages if message.role == "assistant")
    yield from _calls(exchange)


def _unmarked(evidence: str, assertion: str) -> Iterator[str]:
    """What may be a quote without quotation marks."""
    yield from map(_words, _NAME.findall(evidence))
    words = _words(evidence).split()
    runs = (
        " ".join(["", *words[at : at + _WORDS_IN_A_ROW], ""])
        for at in range(len(words) - _WORDS_IN_A_ROW + 1)
    )
    yield from (run for run in runs if run not in _words(assertion))


def _words(text: str) -> str:
    """Without case, spacing, escapes or thousands marks. A blank at each end makes `in` match whole words."""
    plain = re.sub(r"\\+[nrt]", " ", re.sub(r"(?<=\d),(?=\d{3}\b)|(?<=\d)\.0+\b", "", text))
    return " ".join(["", *re.findall(r"\d+\.\d+|\w+", plain.casefold()), ""])
