"""A text without what holds no figures, and its sentences."""
# ruff: noqa: RUF001  (the look-alike signs are what people type)

import re
from bisect import bisect_right

_MONTH = (
    r"(?:Jan(?:uary)?|Feb(?:ruary)?|Mar(?:ch)?|Apr(?:il)?|May|June?|July?|Aug(?:ust)?|Sep(?:t|tember)?|"
    r"Oct(?:ober)?|Nov(?:ember)?|Dec(?:ember)?)\b"
)
_NOT_PROSE = re.compile(
    rf"""(?P<fence>```|~~~)(?s:.*?)(?:(?P=fence)|\Z) | `(?=[^`\n]*(?:[A-Za-z]{{2}}|[<>=]))[^`\n]*` | https?://\S+
    | ^[ \t>\#*]*\(?\d{{1,3}}[.)](?=[\s*]) | (?<!\S)\(\d\)(?=\ [a-z]) | \[\^?\d+\]  # lists and footnotes
    | (?<!\d)(?:19|20)\d\d(?:-\d\d){{1,2}}(?:[T\ ]\d\d:[\d:.]+)?(?![\d,]\d)
    | \b\d{{1,4}}(?P<by>[/.])\d\d?(?P=by)(?:\d\d|\d{{4}})\b
    | (?<!\d)(?:19|20)\d\d[–/]\d\d\b | \b\d\d?:\d\d(?::\d\d)?\b | (?<=\w\ )['’]\d\d\b
    | \b{_MONTH}\.?\ \d\d?\b(?![.,]\d|%) | (?<![\d.,])\d\d?\ {_MONTH}""",
    re.M | re.X,
)
_SENTENCE_END = re.compile(r"[.!?]\s|\n")


def prose_of(text: str) -> str:
    """With code, dates and list numbers blanked, and everything else where it was."""
    return _NOT_PROSE.sub(lambda found: " " * len(found[0]), text)


class Sentences:
    def __init__(self, prose: str) -> None:
        self.prose = prose
        self._starts = [0, *(found.end() for found in _SENTENCE_END.finditer(prose))]

    def number_at(self, position: int) -> int:
        """Counted from 0."""
        return bisect_right(self._starts, position) - 1

    def text_at(self, position: int) -> str:
        number = self.number_at(position)
        start, *following = self._starts[number : number + 2]
        return self.prose[start : following[0] if following else None]
