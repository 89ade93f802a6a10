"""One Dagster step's work on a question set: asking, judging again or validating, and logging as it goes."""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import dagster as dg

from medpartd import api
from medpartd.assistants.choice import Choice
from medpartd.assistants.usage import Usage
from medpartd.defs.board import Board, Held
from medpartd.defs.evaluation.config import EvaluationConfig
from medpartd.defs.evaluation.materializations import Pages
from medpartd.defs.evaluation.specs import EVALUATE_JOB
from medpartd.defs.evaluation.standing import Standing, has_answer
from medpartd.defs.launch import Launch
from medpartd.defs.question_sets import SetOutline
from medpartd.errors import MedpartdError
from medpartd.evaluation import Evaluation
from medpartd.report.costs import cost
from medpartd.runs import DEFAULT_MAX_COST
from medpartd.runs.events import AttemptJudged, Event, QuestionJudged, QuestionValidated, RunStarted, Slowed
from medpartd.runs.plan import Experiment
from medpartd.runs.record import Record
from medpartd.runs.scores import QuestionScore
from medpartd.runs.validation import validate
from medpartd.suites.suite import Suite

_PROGRESS_SECONDS = 10


@dataclass
class Step:
    context: dg.AssetExecutionContext
    board: Board
    outline: SetOutline
    suite: Suite
    launch: Launch
    config: EvaluationConfig
    only: Sequence[str]  # empty for the whole set
    problems: dict[str, str] = field(default_factory=dict)  # why a question was invalid or not judged
    made: list[Evaluation] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._said, self._reported_at = set[str](), time.monotonic()
        self._planned, self._judged, self._usage = 0, 0, Usage()
        self._pages = Pages(self.outline, self.suite)

    def standing(self) -> Standing:
        return Standing(Pages(self.outline, self.suite))

    def ask(self, *, has_consent: bool) -> None:
        def approve(experiment: Experiment) -> None:
            if not experiment.may_charge:
                return
            if not has_consent:
                job = self.outline.named(EVALUATE_JOB)
                raise MedpartdError(f"Grading these answers costs money. To consent, launch the job `{job}`.")
            asked = " and ".join(plan.info.description for plan in experiment.plans)
            self.context.log.info(f"Asking {asked}, under a ceiling of ${experiment.max_cost:g}.")

        answers = self.config.answers
        self._evaluate(
            self.only,
            self.launch.id,
            **self.config.model_dump(include={"model", "command", "grader", "repeats", "resume", "batch"}),
            assistant=self.config.assistants or self._asked_before(),
            answers=self.suite.project.root / Path(answers).expanduser() if answers else None,
            approve=approve,
        )

    def rejudge(self) -> None:
        """The run that was named; else each run that holds the latest answer to some question."""
        if self.config.run not in ("latest", None):
            self._evaluate(self.only, self.launch.id, rejudge=str(self.config.run))
        else:
            for origin, only in self._latest_answers().items():
                self._evaluate(only, f"{self.launch.id} {origin.run.id}", rejudge=origin)
        judgment = self.outline.key("judgment")
        for held in self.standing().held():
            if held.key == judgment and (not self.only or held.partition in self.only):
                self.board.show(held)

    def validate(self) -> None:
        ceiling = DEFAULT_MAX_COST if self.config.ceiling is None else self.config.ceiling
        validate(self.suite, self.suite.questions.select(self.only), ceiling, self._on_event)

    def _asked_before(self) -> list[Choice]:
        """One partition is asked of whoever answered it last, unless the settings name a source."""
        config = self.config
        is_named = config.model or config.command or config.answers or config.resume
        if is_named or not self.launch.is_one_partition:
            return []
        record = self.standing().answered.get(self.context.partition_key)
        if not record or (last := record.run.conditions.assistant).replayed:
            return []
        if last.chosen_by is None:
            raise MedpartdError(
                f"This was last answered by a {last.kind}, which is not stored. "
                "Open the Launchpad, and say whom to ask with `assistants`, `command` or `model`."
            )
        return [Choice(**last.chosen_by)]

    def _latest_answers(self) -> dict[Record, list[str]]:
        runs: dict[Record, list[str]] = defaultdict(list)
        for question_id, record in self.standing().answered.items():
            if not self.only or question_id in self.only:
                runs[record].append(question_id)
        if not runs:
            job = self.outline.named(EVALUATE_JOB)
            raise MedpartdError(f"There is no saved answer to judge. Launch `{job}` first.")
        # A numbered run is judged whole, so that the score follows too.
        return {record: [] if record.number and not self.only else ids for record, ids in runs.items()}

    def _evaluate(self, only: Sequence[str], launch: str, **options: Any) -> None:
        options = {"assistant": [], "max_cost": self.config.ceiling, "note": self.config.note} | options
        try:
            self.made += api.evaluate(
                self.suite, only=only, launch=launch, on_event=self._on_event, **options
            )
        except dg.DagsterExecutionInterruptedError:
            self.context.log.warning(
                f"Stopped, with {self._progress()}. Every answer is saved: Re-execute all does only the rest."
            )
            raise

    def _progress(self) -> str:
        return f"{self._judged:,} of {self._planned:,} answers judged, at a cost of {cost(self._usage)}"

    def _on_event(self, event: Event) -> None:
        """Logs each partition as it finishes, selected or not: a verdict follows its answer."""
        match event:
            case AttemptJudged(record, outcome):
                self._judged += outcome.attempt <= record.run.repeats
                self._usage += outcome.usage
                if time.monotonic() > self._reported_at + _PROGRESS_SECONDS:
                    self._reported_at = time.monotonic()
                    self.context.log.info(f"So far: {self._progress()}.")
            case RunStarted(_, attempts_planned):
                self._planned += attempts_planned
                self._pages = Pages(self.outline, self.suite)
            case QuestionValidated(question, problem, _) if problem:
                self.problems[question.id] = problem
            case QuestionValidated(question, _, expected):
                data = self.suite.data.info.description
                self._show_once(self._pages.expected(question.id, question.queries, data, lambda: expected))
            case QuestionJudged(record, question, attempts):
                info = record.questions[question.id].info
                score = QuestionScore(info, tuple(judgment.outcome for _, judgment in attempts))
                is_new = not record.run.rejudged_from
                if is_new and has_answer(score):
                    self.board.show(self._pages.answer(record, score))
                if score.status == "error":
                    self.problems[question.id] = score.deciding.reason
                elif is_new:
                    self.board.show(self._pages.judgment(record, score, lambda: attempts))
            case Slowed(reason) if reason not in self._said:
                self._said.add(reason)
                self.context.log.info(f"Slower than planned: {reason}")

    def _show_once(self, held: Held) -> None:
        if (held.key, held.partition) not in self.board.logged:
            self.board.show(held)
