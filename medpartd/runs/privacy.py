"""What of a private run may go into git: verdicts and SQL, but no reason, as a reason may quote cells."""

from collections.abc import Iterator
from itertools import islice

from pydantic import RootModel

from medpartd.assistants.answer import Answer, Exchange, FiguresFound
from medpartd.files import digest
from medpartd.runs.models import Cause, Outcome, QuestionInfo, Results, TurnOutcome
from medpartd.suites.questions import with_hint

_GENERAL_REASONS: dict[Cause | None, str] = {
    None: "It passed.",
    "result": "The result differs from the expected one.",
    "assertion": "An assertion failed.",
    "no_answer": "The answer holds no SQL.",
    "answer_key": "Its transcript shows the answer key.",
    "guard": "The guard rejected the answer.",
    "query": "The answer does not run.",
    "limit": "The answer passed a limit.",
    "declined": "It declined a question that the data can answer.",
    "not_declined": "It did not decline or ask back as expected.",
    "figures": "The figures in its text contradict its result.",
}
PRIVATE_FIGURE = "(private)"
_WHERE = "The set is private, so the details stay on the machine that ran it."


class Reasons(RootModel[dict[str, str]]):
    """By a hash of the outcome that git has, so that none is shown beside a later verdict."""


def without_reasons(results: Results) -> tuple[Results, Reasons]:
    shareable, reasons = Results.model_validate(results.model_dump()), {}  # quicker than a deep copy
    for outcome in _outcomes(shareable):
        general = _GENERAL_REASONS.get(outcome.cause, f"Not judged ({outcome.cause}).".replace("_", " "))
        turn = f"Turn {outcome.wrong_turn}: " if outcome.wrong_turn else ""
        reason, outcome.reason = outcome.reason, f"{turn}{general} {_WHERE}"
        reasons[_key(outcome)] = reason
        reasons |= {f"{_key(outcome)} {at}": figure for at, figure in enumerate(outcome.unsupported)}
        outcome.unsupported = [PRIVATE_FIGURE] * len(outcome.unsupported)
    return shareable, Reasons(reasons)


def restore_reasons(results: Results, reasons: Reasons) -> None:
    for outcome in _outcomes(results):
        outcome.reason = reasons.root.get(_key(outcome), outcome.reason)
        outcome.unsupported = [
            reasons.root.get(f"{_key(outcome)} {at}", figure) for at, figure in enumerate(outcome.unsupported)
        ]


def answer_from_outcome(question: QuestionInfo, outcome: Outcome) -> Answer:
    """As much of an answer as git has, which is enough to judge it again."""
    prompts = [with_hint(each.question, each.hint) for each in question.turns]
    given: list[Outcome | TurnOutcome] = [outcome, *(each for each in outcome.turns[1:] if each.replied)]
    exchanges = [
        Exchange(
            prompt=prompt,
            sql=reply.sql,
            declined=reply.declined[0] if len(reply.declined) == 1 else None,
            ending=None if _speaks_for_itself(reply) else "its reply is not at hand",
            finished=True,
        )
        for prompt, reply in zip(prompts, given, strict=False)
    ]
    kept = outcome.model_dump(include={"attempt", "usage", "seconds", "checked"})
    answer = Answer(question_id=question.id, exchanges=exchanges, is_outline=True, **kept)
    return with_figures_found(answer, outcome)


def with_figures_found(answer: Answer, outcome: Outcome) -> Answer:
    """So that its text is not checked again, as it cannot be without that text and the data of its day."""
    turns = [(each.unsupported, each.contradicts) for each in outcome.turns if each.replied]
    figures = iter(outcome.unsupported)
    for exchange, (count, contradicts) in zip(
        answer.exchanges, turns or [(len(outcome.unsupported), outcome.contradicts)], strict=False
    ):
        exchange.figures = FiguresFound(unsupported=list(islice(figures, count)), contradict=contradicts)
    return answer


def _speaks_for_itself(reply: Outcome | TurnOutcome) -> bool:
    """`SELECT 40` without its text, which gave that as the answer, would count as declining."""
    return bool(reply.declined or (reply.sql and reply.cause != "not_declined"))


def _outcomes(results: Results) -> Iterator[Outcome]:
    for outcomes in (results.outcomes, results.rechecks, *results.earlier.values()):
        yield from outcomes


def _key(outcome: Outcome) -> str:
    seconds = float(outcome.seconds)  # as they are read back
    return digest(outcome.id, outcome.attempt, outcome.status, outcome.cause, outcome.sql, seconds)
