"""Figures that a text repeats from the question, the SQL or the prompt."""

import re
from functools import lru_cache

from medpartd.judge.figures.reading import Figure, Reading, numbers_in, read_figures


class Given:
    def __init__(self, asked: str, sql: str, prompt: str) -> None:
        self._sql, self._texts = sql, (asked, prompt)
        self.in_sql = numbers_in(sql)

    def __contains__(self, figure: Figure) -> bool:
        """`> 10` is also "11 or more", and 0.9 "the top 10%"."""
        given = set(self.in_sql)
        if figure.kind == "percent":
            given |= {round(share * 100, 9) for each in given if each < 2 for share in (each, abs(1 - each))}
            given |= {100 - each for each in self.in_sql}
            given |= {100 / tiles for tiles in self.in_sql & {4, 10}}  # quartiles and deciles
        elif figure.is_count:
            bounds = re.findall(r"[<>]=?\s*(\d{1,9})\b", self._sql)
            given |= {int(each) + by for each in bounds for by in (-1, 1)}
        given |= {each.value for text in self._texts for each in _stated(text) if each.kind == figure.kind}
        return any(round(each.value, 9) in given for each in figure.readings)


@lru_cache(maxsize=16)
def _stated(text: str) -> list[Figure]:
    """With the numbers that are not figures too: a "30-day fill" bears out "30 days"."""
    plain = [Figure("", 0, (Reading(each, 1),)) for each in numbers_in(re.sub(r"\w*[^\W\d]\w*", "", text))]
    return [*read_figures(text), *plain]
