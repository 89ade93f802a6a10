"""What all steps share: their partitions, telling the sensors that they are at work, and how they fail."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path

import dagster as dg
from filelock import FileLock, Timeout

from medpartd.defs.advice import in_ui_terms
from medpartd.defs.board import Board
from medpartd.errors import MedpartdError
from medpartd.project import Project

# Dagster fills in the Launchpad, but always opens the partition dialog's editor empty.
FORM = "The arrow beside Materialize, then Open launchpad, shows its settings, such as"


class Refused(dg.Failure):
    """Bad input or a refusal."""

    def __init__(self, error: MedpartdError) -> None:
        super().__init__(in_ui_terms(str(error)), allow_retries=False)
        self.error = error


class FellShort(dg.Failure):
    """Some partitions could not be made. They alone are marked as failed."""

    def __init__(self, description: str, problems: Mapping[str, str]) -> None:
        reasons = dg.MetadataValue.json({name: in_ui_terms(why) for name, why in problems.items()})
        super().__init__(in_ui_terms(description), {"partitions": reasons}, allow_retries=False)
        self.partitions = set(problems)


def chosen_partitions(context: dg.AssetExecutionContext) -> list[str]:
    """Empty for a run without partitions."""
    is_partitioned = context.has_partition_key or context.has_partition_key_range
    return list(context.partition_keys) if is_partitioned else []


@contextmanager
def in_plain_words() -> Iterator[None]:
    try:
        yield
    except MedpartdError as error:
        raise Refused(error) from None


@contextmanager
def running_step(
    context: dg.AssetExecutionContext, project: Project, step: str, specs: Sequence[dg.AssetSpec]
) -> Iterator[Board]:
    """Gives the board on which the step shows its work."""
    # Our steps log their checks as events. Dagster would end each good run by saying that none was returned.
    context.log.addFilter(lambda line: "did not yield or return expected outputs" not in line.getMessage())
    board = Board(context.instance, specs, context.log_event)
    with (
        _event_index_open(project),
        at_work(project, step, context.run.run_id),
        _sparing_good_work(context, board),
    ):
        yield board


@contextmanager
def _event_index_open(project: Project) -> Iterator[None]:
    """Dagster connects to SQLite for each event, and closing the last connection waits for the disk.

    The run's own file is left alone, since the UI watches it for that write.
    """
    with ExitStack() as held:
        if (index := project.home / "dagster/history/runs/index.db").exists():
            with suppress(sqlite3.Error):
                held.enter_context(closing(sqlite3.connect(index))).execute("PRAGMA schema_version").close()
        yield


@contextmanager
def _sparing_good_work(context: dg.AssetExecutionContext, board: Board) -> Iterator[None]:
    """A failure of the block leaves green whatever was green and is not at fault."""
    try:
        with in_plain_words():
            yield
    except Exception as error:
        at_fault = error.partitions if isinstance(error, FellShort) else ()
        sound = [each for each in chosen_partitions(context) if each not in at_fault]
        planned = [spec for spec in board.specs if spec.key in context.selected_asset_keys]
        board.show_again(
            (spec.key, each) for spec in planned for each in (sound if spec.partitions_def else [None])
        )
        raise


@contextmanager
def at_work(project: Project, step: str, run_id: str) -> Iterator[None]:
    """Marks the step with a lock. The run's status would not do: a killed run stays "started"."""
    marker = _markers(project, step) / run_id
    marker.parent.mkdir(parents=True, exist_ok=True)
    try:
        with FileLock(marker):
            yield
    finally:
        marker.unlink(missing_ok=True)


def is_at_work(project: Project, step: str) -> bool:
    """A step stores its work before it logs it. A sensor that stepped in between would report it twice."""
    try:
        for marker in _markers(project, step).glob("*"):
            FileLock(marker).acquire(blocking=False).lock.release()
    except Timeout:
        return True
    return False


def _markers(project: Project, step: str) -> Path:
    return project.home / "dagster" / "at_work" / step
