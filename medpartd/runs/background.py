"""Running an evaluation's tasks on an event loop of their own."""

import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterable, Sequence
from concurrent.futures import wait
from contextlib import asynccontextmanager
from queue import SimpleQueue
from typing import Any, TypeVar

import anyio
from anyio.abc import TaskGroup
from anyio.from_thread import start_blocking_portal

from medpartd.runs.events import Event, OnEvent

T = TypeVar("T")

_GATHERING_SECONDS = 0.02  # waking for each event would slow the work
_GLANCE_SECONDS = 0.003
_MOST_GLANCES = 6
_BUSY_SHARE = 0.7


def run_watched(
    work: Callable[[OnEvent], Awaitable[None]], on_event: OnEvent, stop: Callable[[], None]
) -> None:
    """`on_event` is called in this thread, so that a slow watcher delays no request.

    Whatever interrupts this thread cancels the work. `stop` then ends what cancelling cannot reach.
    """
    events: SimpleQueue[Event | None] = SimpleQueue()
    with start_blocking_portal() as portal:
        done = portal.start_task_soon(work, events.put)
        done.add_done_callback(lambda _: events.put(None))
        try:
            while event := events.get():
                on_event(event)
                if events.empty():
                    wait([done], _GATHERING_SECONDS)
            done.result()
        except BaseException:
            done.cancel()
            stop()
            raise


async def each_at_once(work: Callable[[T], Coroutine[Any, Any, object]], items: Sequence[T]) -> None:
    """The first error cancels the rest, and is raised as it was."""
    if len(items) == 1:
        await work(items[0])
        return
    async with _tasks() as tasks:
        for item in items:
            tasks.start_soon(work, item)


async def each_when_idle(work: Callable[[T], Awaitable[object]], items: Iterable[T], limit: int) -> None:
    """As `each_at_once`, up to `limit` at a time, but each starts when the process has time for it.

    Work that waits for a model or a server so overlaps fully. Work that keeps the process busy goes nearly
    in turn, which is a third faster than its threads fighting over the interpreter.
    """
    slots = anyio.Semaphore(limit, fast_acquire=True)

    async def one(item: T, ended: anyio.Event) -> None:
        await work(item)
        slots.release()
        ended.set()

    async with _tasks() as tasks:
        for item in items:
            await slots.acquire()
            ended = anyio.Event()
            tasks.start_soon(one, item, ended)
            await _until_idle_or(ended)


async def _until_idle_or(ended: anyio.Event) -> None:
    for _ in range(_MOST_GLANCES):
        started, worked = time.monotonic(), time.process_time()
        with anyio.move_on_after(_GLANCE_SECONDS):
            await ended.wait()
        if ended.is_set() or time.process_time() - worked < _BUSY_SHARE * (time.monotonic() - started):
            return


@asynccontextmanager
async def _tasks() -> AsyncIterator[TaskGroup]:
    try:
        async with anyio.create_task_group() as group:
            yield group
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
