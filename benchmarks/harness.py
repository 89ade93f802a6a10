"""What the benchmarks share. Each module has `rows(folder)`, which yields a Row per measurement."""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from pathlib import Path

import psutil

MEDPARTD = str(Path(sys.executable).with_name("medpartd"))


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_mb: float | None = None
    cpu_seconds: float | None = None


@dataclass(frozen=True)
class Row:
    work: str
    size: str
    ours: Timing
    peer_name: str = ""
    peer: Timing | None = None


def time_call(call: Callable[[], object], repeats: int = 3) -> Timing:
    """The best of `repeats` calls in this process."""
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        seconds.append(time.perf_counter() - start)
    return Timing(min(seconds))


def time_command(
    command: Sequence[object],
    folder: Path,
    env: Mapping[str, str] | None = None,
    statuses: Sequence[int] = (0,),
) -> Timing:
    """Wall time and peak memory of one whole command."""
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            [str(part) for part in command],
            cwd=folder,
            env={**os.environ, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
        root = psutil.Process(process.pid)
        with _watching_memory(lambda: [root, *root.children(recursive=True)]) as peak_mb:
            _, status, usage = os.wait4(process.pid, 0)
            seconds = time.perf_counter() - start
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in statuses:
            log.seek(0)
            raise RuntimeError(f"{command} failed:\n{log.read().decode(errors='replace')[-3000:]}")
    return Timing(seconds, peak_mb.result(), usage.ru_utime + usage.ru_stime)


def time_servers(call: Callable[[], object]) -> Timing:
    """Wall time of a call, with the memory and CPU time of all the processes that this one has started."""
    servers = partial(psutil.Process().children, recursive=True)

    def cpu_seconds() -> float:
        total = 0.0
        for each in servers():
            with suppress(psutil.Error):
                total += sum(each.cpu_times()[:4])  # its own, and that of its children that have ended
        return total

    before, start = cpu_seconds(), time.perf_counter()
    with _watching_memory(servers) as peak_mb:
        call()
        seconds = time.perf_counter() - start
    return Timing(seconds, peak_mb.result(), cpu_seconds() - before)


@contextmanager
def _watching_memory(processes: Callable[[], list[psutil.Process]]) -> Iterator[Future[float]]:
    """Gives the most resident megabytes that they held together."""
    ended = threading.Event()

    def watch() -> float:
        peak = 0
        while True:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in processes()))
            if ended.wait(0.1):
                return peak / 1024**2

    with ThreadPoolExecutor(1) as watcher:
        try:
            yield watcher.submit(watch)
        finally:
            ended.set()


def copy_run(record, last_number: int) -> None:
    """Store it again under each number after its own."""
    for number in range(record.number + 1, last_number + 1):
        copy = type(record)(shutil.copytree(record.folder, Path(f"{record.folder}-{number}")))
        copy.run.id = copy.run.experiment = copy.folder.name
        copy.run.number = number
        copy.run.finished_at += timedelta(microseconds=number)
        copy.save()
