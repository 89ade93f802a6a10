"""A folder for files that are still being written, which one process has at a time."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from medpartd.partd.events import Note, Notify, ignore


@contextmanager
def lend_folder(folder: Path, notify: Notify = ignore) -> Iterator[Path]:
    """Lock and empty `folder`, and delete it afterwards."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(f"{folder}.lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        notify(Note("Waiting for another load to finish."))
        lock.acquire()
    try:
        shutil.rmtree(folder, ignore_errors=True)  # what a killed process left
        folder.mkdir()
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        lock.release()
