"""Whether an assistant was shown the answer key while it answered."""

import re

from medpartd.assistants.answer import Answer
from medpartd.assistants.messages import ToolCall, ToolResult
from medpartd.suites.questions import Question

NO_KEY_SEEN = "It was not shown the answer key."  # kept in the outcome, for a clone that has no transcript
_FIELD_OF_THE_KEY = re.compile(r"\b(expected|accept)_sql\W{0,2}:")
_SHORTEST_TELLING = 16  # characters; `SELECT 1` turns up anywhere


def saw_the_key(question: Question, answer: Answer) -> bool:
    """It did if a tool gave it a question file, or an expected query that it had not written itself."""
    if answer.checked.get(NO_KEY_SEEN) is False:
        return True
    queries = [sql for turn in question.turns for sql in turn.queries]
    has_transcript = any(exchange.messages for exchange in answer.exchanges)
    keys = [key for key in map(_letters, queries) if len(key) >= _SHORTEST_TELLING] if has_transcript else []
    written: list[str] = []
    for exchange in answer.exchanges:
        for part in (part for message in exchange.messages for part in message.parts):
            if not isinstance(part, ToolResult):
                written.append(_letters(str(part.arguments) if isinstance(part, ToolCall) else part.text))
                continue
            shown = _letters(part.text)
            unwritten = (key for key in keys if key in shown and not any(key in each for each in written))
            if _FIELD_OF_THE_KEY.search(part.text) or any(unwritten):
                return True
    return any(_FIELD_OF_THE_KEY.search(exchange.text) for exchange in answer.exchanges)


def _letters(text: str) -> str:
    """Without what a file's format or a listing adds: escapes, quotes, indents and line numbers."""
    return re.sub(r"(?:^|\n|\\+n)\s*\d+(?:\t|\\+t|:|→)|\\+[nrt]|[\s\\'\"]", "", text).casefold()
