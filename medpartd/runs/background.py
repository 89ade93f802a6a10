"""Running an evaluation's tasks on an event loop of their own."""

import time
from collections.abc import Awaitable, Callable, Collection
from concurrent.futures import wait
from queue import SimpleQueue
from typing import TypeVar

import anyio
from anyio.from_thread import start_blocking_portal

from medpartd.runs.events import Event, OnEvent

T = TypeVar("T")

_GATHERING_SECONDS = 0.02  # waking for each event would slow the work
_PAUSE_IF_IDLE = 0.006
_PAUSE_IF_BUSY = 0.03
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


async def each_at_once(
    work: Callable[[T], Awaitable[object]],
    items: Collection[T],
    limit: int | None = None,
    *,
    when_idle: bool = False,
) -> None:
    """The first error cancels the rest, and is raised as it was.

    With `when_idle`, each starts only when the process has time for it. Work that waits for a server still
    overlaps. Work that keeps the process busy goes nearly in turn, which is faster than its threads fighting
    over the interpreter.
    """
    if len(items) == 1:
        await work(*items)
        return
    slots = anyio.Semaphore(limit or len(items), fast_acquire=True)

    async def one(item: T, ended: anyio.Event) -> None:
        await work(item)
        slots.release()
        ended.set()

    began = time.monotonic(), time.process_time()
    try:
        async with anyio.create_task_group() as group:
            for item in items:
                await slots.acquire()
                group.start_soon(one, item, ended := anyio.Event())
                if when_idle:
                    await _until_idle_or(ended, *began)
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None


async def _until_idle_or(ended: anyio.Event, started: float, worked: float) -> None:
    is_busy = time.process_time() - worked >= _BUSY_SHARE * (time.monotonic() - started)
    with anyio.move_on_after(_PAUSE_IF_BUSY if is_busy else _PAUSE_IF_IDLE):
        await ended.wait()
