"""Cutting a file into blocks of whole lines, and working through them on all cores in bounded memory."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from medpartd.errors import MedpartdError
from medpartd.sheets.file import File

BLOCK_BYTES = 8 * 2**20
MAX_LINE_BYTES = 2**20
_WORKERS = min(os.cpu_count() or 1, 6)
_CACHE_BYTES = 2**18

T = TypeVar("T")


@dataclass(frozen=True)
class LineBlock:
    data: bytes  # whole lines, each ending in a line feed
    first_line: int
    lines: int


def read_blocks(
    file: File, offset: int = 0, line: int = 1, on_read: Callable[[bytes], object] = len
) -> Iterator[LineBlock]:
    """The lines from `line` on, which starts at `offset`. `on_read` sees each byte of the file, in order."""
    unfinished = b""
    with file.open() as stream:
        on_read(stream.read(offset))
        while True:
            # Reading on to the line's end leaves nothing to carry over, unless lines end in a bare CR.
            piece = stream.read(BLOCK_BYTES) + stream.readline(MAX_LINE_BYTES)
            on_read(piece)
            data = unfinished + piece
            if not data:
                return
            end = max(data.rfind(b"\n"), data.rfind(b"\r", -MAX_LINE_BYTES, -1)) + 1 if piece else len(data)
            data, unfinished = data[:end], data[end:]
            if b"\r" in data:
                data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            if data:
                data = data if data.endswith(b"\n") else data + b"\n"
                block = LineBlock(data, line, _count_lines(data))
                line += block.lines
                yield block
            if len(unfinished) >= MAX_LINE_BYTES:
                raise MedpartdError("this line is longer than 1 MiB", file=str(file), line=line)


def _count_lines(data: bytes) -> int:
    # Several times as fast as bytes.count, and other threads run meanwhile.
    codes = np.frombuffer(data, np.uint8)
    starts = range(0, len(codes), _CACHE_BYTES)
    return sum(int(np.count_nonzero(codes[at : at + _CACHE_BYTES] == ord("\n"))) for at in starts)


def map_in_order(work: Callable[[LineBlock], T], blocks: Iterable[LineBlock]) -> Iterator[T]:
    """Like Executor.map, but reads only a few blocks ahead."""
    # Once glibc has freed this much in one piece, it keeps the memory of used blocks for the next ones.
    # Otherwise it hands them back to the system, and fetching them again takes a tenth of a load.
    bytes(30 * 2**20)
    pending: deque[Future[T]] = deque()
    pool = ThreadPoolExecutor(_WORKERS)
    try:
        for block in blocks:
            pending.append(pool.submit(work, block))
            if len(pending) > _WORKERS:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        # No waiting: after an error the garbage collector may end this generator from any thread.
        pool.shutdown(wait=False, cancel_futures=True)
