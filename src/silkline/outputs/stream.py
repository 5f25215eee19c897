"""Hands items to an `async for`. A batch counts as written once the loop has had all of it."""

import asyncio
import queue
from collections.abc import AsyncIterator
from typing import Any

import msgspec

from silkline.errors import OutputClosedError
from silkline.outputs.irrevocable import Piped


class StreamSink(Piped):
    """A `Sink` whose `write` blocks until `read` has given out the whole batch."""

    def __init__(self) -> None:
        self._batches: asyncio.Queue[list[bytes] | None] = asyncio.Queue()
        self._taken: queue.SimpleQueue[bool] = queue.SimpleQueue()
        self._loop = asyncio.get_running_loop()

    def where(self, mark: bytes) -> str:
        return "the stream"

    def _send(self, items: list[bytes]) -> None:
        self._loop.call_soon_threadsafe(self._batches.put_nowait, items)
        if not self._taken.get():
            self.abandon()
            raise OutputClosedError("the stream was closed")

    async def read(self) -> AsyncIterator[dict[str, Any]]:
        while (batch := await self._batches.get()) is not None:
            for item in batch:
                yield msgspec.json.decode(item)
            self._taken.put(True)

    def end(self) -> None:
        """No more will be written."""
        self._batches.put_nowait(None)

    def abandon(self) -> None:
        """No more will be read."""
        self._taken.put(False)
