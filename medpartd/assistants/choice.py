"""From what a person named to the assistant that answers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from medpartd.assistants.protocol import Assistant
from medpartd.assistants.recorded import RecordedAnswers
from medpartd.errors import MedpartdError
from medpartd.project import Project
from medpartd.settings import AssistantSettings
from medpartd.suites.suite import Suite

_ONE_SOURCE = "Give one source of answers: --assistant, --model, --answers or --command."


@dataclass(frozen=True)
class Choice:
    """At most one source. With none, it is the built-in assistant on the model of the settings."""

    assistant: str | Assistant | Callable[..., Any] | None = None  # a name is one of medpartd.toml
    model: str | None = None
    command: str | None = None
    answers: str | Path | None = None
    series: str | None = None  # keeps the runs of a model apart from those of the others

    def __bool__(self) -> bool:
        return any(value is not None for value in vars(self).values())

    def make(self, suite: Suite) -> Assistant:
        if sum(each is not None for each in (self.assistant, self.model, self.command, self.answers)) > 1:
            raise MedpartdError(_ONE_SOURCE)
        if self.answers is not None:
            return RecordedAnswers(suite.project.root / self.answers, suite)
        return self._to_ask(suite.project)

    def _to_ask(self, project: Project) -> Assistant:
        from medpartd.assistants.command import Command  # here, as an answers file needs none of these
        from medpartd.assistants.function import Function
        from medpartd.assistants.model import NoKey
        from medpartd.assistants.named import built_in, named

        if isinstance(self.assistant, str):
            return named(self.assistant, project)
        if self.assistant is not None:
            return self.assistant if isinstance(self.assistant, Assistant) else Function(self.assistant)
        if self.command is not None:
            return Command(self.command)
        settings = project.settings
        try:
            assistant = built_in(settings, AssistantSettings(model=self.model, effort=settings.effort))
        except NoKey as error:
            if settings.assistants:
                error.message += (
                    f" To ask one of your own, give --assistant {' or '.join(settings.assistants)}."
                )
            raise
        assistant.info.series = self.series or assistant.info.series
        assistant.info.chosen_by = {name: value for name, value in vars(self).items() if value}
        return assistant


AssistantLike = str | Choice | Assistant | Callable[..., Any]


def choices(
    assistants: Sequence[AssistantLike | None] = (),
    models: Sequence[str] = (),
    command: str | None = None,
    answers: Path | None = None,
) -> list[Choice]:
    """One for each run of an experiment; none where nothing was named."""
    chosen = [each if isinstance(each, Choice) else Choice(each) for each in assistants]
    chosen = [each for at, each in enumerate(chosen) if each and each not in chosen[:at]]
    several = len(chosen) + len(set(models)) > 1
    chosen += [
        Choice(model=each, series=f"model {each}" if several else None) for each in dict.fromkeys(models)
    ]
    if other := Choice(command=command, answers=answers):
        if chosen:
            raise MedpartdError(_ONE_SOURCE)
        return [other]
    return chosen
