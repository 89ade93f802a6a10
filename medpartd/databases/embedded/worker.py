"""The process that runs queries for `workers.py`, one at a time."""

import gc
import os
import resource
import shutil
import signal
import sys
import threading
import time
from multiprocessing.connection import Connection
from pathlib import Path

from medpartd.databases.embedded.engine import Engine
from medpartd.databases.embedded.requests import OUT_OF_MEMORY_STATUS, Catalog, Describe, RunQuery
from medpartd.databases.protocol import DatabaseUnavailable
from medpartd.errors import MedpartdError
from medpartd.sql.errors import Untranslatable
from medpartd.sql.parsing import MAX_DEPTH

_WATCH_SECONDS = 0.02


def _resident_bytes() -> int:
    if sys.platform == "linux":
        # Linux starts a child's ru_maxrss at its parent's.
        return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


class _Watchdog(threading.Thread):
    """Ends the process when a query passes its memory cap, or when nobody waits for it any more."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self.busy = threading.Event()
        self.allowance = 0
        self._at_rest = _resident_bytes()
        self._parent = os.getppid()

    def run(self) -> None:
        while self.busy.wait():
            if _resident_bytes() - self._at_rest > self.allowance or os.getppid() != self._parent:
                os._exit(OUT_OF_MEMORY_STATUS)
            time.sleep(_WATCH_SECONDS)


def serve(connection: Connection, spill_folder: Path) -> None:
    watchdog = _Watchdog()
    watchdog.start()
    engine: Engine | None = None
    request: RunQuery | Describe = Describe(Catalog())
    connection.send(True)
    while True:
        received: RunQuery | Describe | str = connection.recv()  # SQL alone is for the last catalog
        request = RunQuery(request.catalog, received) if isinstance(received, str) else received
        watchdog.allowance = request.catalog.memory_bytes
        watchdog.busy.set()
        reply: object
        try:
            if engine is None or engine.catalog.id != request.catalog.id:
                engine = Engine(request.catalog, spill_folder)
            reply = engine.run(request.sql) if isinstance(request, RunQuery) else engine.describe()
        except MedpartdError as error:
            reply = error.with_traceback(None)
        except MemoryError:
            os._exit(OUT_OF_MEMORY_STATUS)
        except Exception as error:  # a fault here must not be counted against the query's author
            reply = Untranslatable(f"The embedded warehouse failed on this query ({type(error).__name__}).")
        if isinstance(reply, Untranslatable | DatabaseUnavailable):
            engine = None  # an internal error leaves DuckDB unusable
        watchdog.busy.clear()
        connection.send(reply)
        del reply


if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C stops
    gc.freeze()
    # Each query leaves thousands of tree nodes, which are cheaper to collect together.
    gc.set_threshold(20_000)
    sys.setrecursionlimit(20 * MAX_DEPTH)
    try:
        serve(Connection(int(sys.argv[1])), Path(sys.argv[2]))
    except (EOFError, ConnectionError):
        shutil.rmtree(sys.argv[2], ignore_errors=True)  # the parent was killed, and could not
