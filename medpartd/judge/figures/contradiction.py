"""Whether a figure that nothing bears out is the text's answer. Only such a figure can fail a question."""

import re

import numpy as np

from medpartd.judge.figures.grids import MAX_ROWS, Grid
from medpartd.judge.figures.prose import Sentences
from medpartd.judge.figures.reading import Figure

_NEAR_MISS = 0.01  # a figure this near to a cell is a slip, or the data moved
_FOREIGN_WORD = re.compile(r"\s?[A-Za-z]*[^\W\dA-Za-z_]")
_DURATION = re.compile(r" (?:seconds?|ms|minutes?|hours?|days?|weeks?|months?|years?|rows?)\b")


def is_the_answer(
    figure: Figure, result: Grid, sentences: Sentences, asked: str, *, names_a_row: bool
) -> bool:
    """`names_a_row` says that the figure's sentence speaks of a row of a result."""
    if not result.measures or result.rows > MAX_ROWS:
        return False
    if _may_mean_a_cell(figure, result, sentences.prose) or _is_an_aside(figure, result, sentences.prose):
        return False
    said, subject = _stems(sentences.text_at(figure.start)), _stems(" ".join([asked, *result.names]))
    return sentences.number_at(figure.start) == 0 or names_a_row or len(said) < 3 or bool(said & subject)


def _may_mean_a_cell(figure: Figure, result: Grid, prose: str) -> bool:
    """By a slip in its last digits, or on a scale that is not read, such as a word of another language."""
    cells = np.concatenate([np.abs(result.cells) * by for by in figure.cell_factors])
    if any((np.abs(cells - each.value) <= _NEAR_MISS * cells).any() for each in figure.readings):
        return True
    return figure.scale == 1 and (
        bool(_FOREIGN_WORD.match(prose, figure.end))
        or any(figure.fits(result.cells / scale).any() for scale in (1e3, 1e6, 1e9))
    )


def _is_an_aside(figure: Figure, result: Grid, prose: str) -> bool:
    """A small threshold, a count of some of the rows, a duration or a multiple."""
    small = figure.is_count and figure.value < 100
    if small and (figure.hedge in ("over", "under") or (figure.value <= 12 and result.rows > 1)):
        return True
    return figure.kind == "times" or bool(_DURATION.match(prose, figure.end))


def _stems(text: str) -> set[str]:
    return {word[:5] for word in re.findall(r"[^\W\d_]{5,}", text.casefold())} - {"there", "which", "about"}
