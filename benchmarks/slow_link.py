"""A relay on 127.0.0.1 that delays what it passes on, as the way to a distant server does."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from anyio.from_thread import start_blocking_portal


@contextmanager
def slow_link(port: int, round_trip_seconds: float) -> Iterator[int]:
    """Yields the port that leads to `port`."""

    async def pass_on(source: asyncio.StreamReader, target: asyncio.StreamWriter) -> None:
        loop = asyncio.get_running_loop()
        with suppress(ConnectionError):
            while data := await source.read(65_536):
                loop.call_later(round_trip_seconds / 2, target.write, data)
        loop.call_later(round_trip_seconds / 2, target.close)

    async def relay(from_client: asyncio.StreamReader, to_client: asyncio.StreamWriter) -> None:
        from_server, to_server = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(pass_on(from_client, to_server), pass_on(from_server, to_client))

    with start_blocking_portal() as portal:
        server = portal.call(asyncio.start_server, relay, "127.0.0.1", 0)
        try:
            yield server.sockets[0].getsockname()[1]
        finally:
            portal.call(server.close)
