"""Where a project's files, data and records are."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

from medpartd.settings import Settings, read_settings

StoreKind = Literal["real", "synthetic"]
DEFAULT_QUESTIONS = "eval/questions.yaml"
# Set for a program that a run calls, which works in a likeness of this folder.
CALLER_FOLDER_VARIABLE = "MEDPARTD_CALLER_FOLDER"
# Also set for it, so that its `medpartd sql` reaches the data that the question is about.
QUESTIONS_VARIABLE, DATABASE_VARIABLE = "MEDPARTD_CALLER_QUESTIONS", "MEDPARTD_CALLER_DATABASE"

_PACKAGE = Path(__file__).parent
# A wheel carries copies of the editable files; a checkout has the originals beside the package.
BUNDLED = _PACKAGE / "bundled" if (_PACKAGE / "bundled").is_dir() else _PACKAGE.parent


@dataclass(frozen=True)
class Project:
    root: Path
    settings: Settings

    @classmethod
    def find(cls, start: Path | None = None) -> "Project":
        """The nearest folder upward with a glossary.yaml, else the starting folder."""
        start = (start or Path.cwd()).resolve()
        root = next((at for at in (start, *start.parents) if (at / "glossary.yaml").is_file()), start)
        return cls(root, read_settings(root / "medpartd.toml"))

    @property
    def has_own_files(self) -> bool:
        return (self.root / "glossary.yaml").is_file()

    @property
    def has_own_questions(self) -> bool:
        return self.has_own_files and (self.root / DEFAULT_QUESTIONS).exists()

    @property
    def home(self) -> Path:
        return self.root / self.settings.home.expanduser()

    @property
    def embedded(self) -> "Project":
        """The same project on DuckDB, where queries are free, whatever its settings say."""
        return replace(self, settings=self.settings.model_copy(update={"warehouse": "duckdb"}))

    def file(self, relative: str) -> Path:
        """An editable file, such as `eval/system.md`: the project's own, else the package's copy."""
        own = self.root / relative
        return own if own.exists() else BUNDLED / relative

    def portable(self, file: Path) -> str:
        """The same for every teammate, where the file lies inside the project."""
        file = file.resolve()
        if file == self.file(DEFAULT_QUESTIONS).resolve():
            return DEFAULT_QUESTIONS
        return file.relative_to(self.root).as_posix() if file.is_relative_to(self.root) else str(file)

    def data_folder(self, kind: StoreKind) -> Path:
        return self.home / kind / "data"

    def runs_folder(self, kind: StoreKind) -> Path:
        """Records of real data sit in the project, so that a team shares them through git."""
        if kind == "real" and self.has_own_files:
            return self.root / "eval" / "runs"
        return self.home / kind / "runs"
