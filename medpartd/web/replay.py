"""What answers when there is no key: the demo's recorded SQL, for the questions that it was written for."""

from collections.abc import Mapping
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace
from functools import cache

from medpartd.assistants.answer import Reply
from medpartd.assistants.protocol import Assistant, AssistantInfo, NoReply, Request, Respond
from medpartd.assistants.recorded import RecordedAnswers
from medpartd.project import BUNDLED, DEFAULT_QUESTIONS
from medpartd.suites.question_file import read_questions
from medpartd.suites.questions import QuestionSet
from medpartd.suites.suite import Suite


class Replay(Assistant):
    info = AssistantInfo(
        name="demo", kind="answers", description="the demo's recorded answers", series="demo", replayed=True
    )

    def __init__(self, suite: Suite) -> None:
        self._ids = replayable(suite)

    def open(self, suite: Suite, run_id: str) -> AbstractAsyncContextManager[Respond]:
        async def reply(request: Request) -> Reply:
            ids = {_plain(question): each for question, each in self._ids.items()}
            if not (question_id := ids.get(_plain(request.prompt))):
                only = "only the example questions can be answered" if ids else "nothing can be answered"
                raise NoReply(f"No model is connected yet, so {only}.")
            demo = replace(suite, questions=_demo_questions())
            async with RecordedAnswers(BUNDLED / "eval/answers/replayed.jsonl", demo).open(
                demo, run_id
            ) as ask:
                return await ask(replace(request, question_id=question_id, history=[]))

        return nullcontext(reply)


def replayable(suite: Suite) -> Mapping[str, str]:
    """The ids of the demo's questions, by wording, as far as this set has them too."""
    wordings = {each.question for each in suite.questions.questions}
    return {each.question: each.id for each in _demo_questions().questions if each.question in wordings}


@cache
def _demo_questions() -> QuestionSet:
    return read_questions(BUNDLED / DEFAULT_QUESTIONS)


def _plain(question: str) -> str:
    return " ".join(question.casefold().split()).rstrip("?.")
