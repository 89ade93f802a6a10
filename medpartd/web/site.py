"""What the app serves: one question set's data, one assistant, and the ceilings on what it may spend."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path

from medpartd.assistants.choice import Choice
from medpartd.assistants.protocol import Assistant, AssistantUnusable
from medpartd.errors import MedpartdError
from medpartd.opening import open_suite
from medpartd.project import Project
from medpartd.runs.daily_ceiling import DailyCeiling
from medpartd.runs.feedback import Inbox
from medpartd.suites.instructions import InstructionFiles
from medpartd.suites.suite import Suite
from medpartd.web.replay import Replay


@dataclass
class Site:
    project: Project
    questions_file: Path | None
    choice: Choice
    max_cost: float
    max_daily_cost: float
    hosted: bool = False
    assistant_description: str = field(init=False, default="")
    assistant_files: InstructionFiles = field(init=False, default_factory=InstructionFiles)
    unusable: str | None = field(init=False, default=None)  # why the assistant cannot be asked

    def __post_init__(self) -> None:
        if not math.isfinite(self.max_cost + self.max_daily_cost):
            raise MedpartdError("--max-cost and --max-daily-cost take an amount in USD.")
        self.inbox = Inbox.of(self.project)
        self.ceiling = DailyCeiling(self.project.home / "spending", self.max_daily_cost)
        self._suite = open_suite(self.project, self.questions_file)
        self._edited = _edit_times(self._suite)
        self._fingerprints: dict[str, str] = {}
        try:
            assistant = self.choice.make(self._suite)
            self.assistant_description, self.assistant_files = assistant.info.description, assistant.files
        except AssistantUnusable as error:
            if self.hosted:
                raise
            self.unusable = re.sub(r", or judge recorded SQL.*", ".", str(error))  # that advice is for `eval`

    @property
    def suite(self) -> Suite:
        """For showing pages. It is opened anew when its files change, and until there is data."""
        if self._edited != _edit_times(self._suite) or self.why_no_data(self._suite):
            edited = _edit_times(self._suite)
            self._suite, self._edited = open_suite(self.project, self.questions_file), edited
        return self._suite

    def part(self, database: str) -> Suite:
        """The suite on one of its databases; by default the first."""
        suite = self.suite
        return suite.on(database or next(iter(suite.parts)))

    def fresh_suite(self, database: str) -> Suite:
        """For running queries, so that they see a load that has ended since the app started."""
        suite = open_suite(self.project, self.questions_file).on(database)
        suite.require_data()
        fingerprint = suite.data.info.fingerprint
        if self._fingerprints.get(database) != fingerprint:
            self._fingerprints[database] = fingerprint
            self._edited = []  # so that the pages' suite is opened anew too
        return suite

    def assistant(self, suite: Suite) -> Assistant:
        return Replay(suite) if self.unusable else self.choice.make(suite)

    @staticmethod
    def why_no_data(suite: Suite) -> str | None:
        try:
            suite.require_data()
        except MedpartdError as error:
            return str(error)
        return None


def _edit_times(suite: Suite) -> list[tuple[int, int] | None]:
    files = (
        suite.questions.file,
        *(file for part in suite.parts.values() for file in part.files.named.values()),
    )
    stats = (file.stat() if file.exists() else None for file in files)
    return [(stat.st_mtime_ns, stat.st_size) if stat else None for stat in stats]
