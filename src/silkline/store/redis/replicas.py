"""When a write is there for good, so that neither a failover nor a power cut can take it back."""

import math
import re
import time
from contextlib import suppress
from typing import Generic, NamedTuple, TypeVar

from redis.exceptions import ResponseError

from silkline.store.redis import troubles
from silkline.store.redis.link import Link

T = TypeVar("T")
ON_DISK = 3.0  # seconds; `appendfsync everysec` takes up to two
# By default, Sentinel and Cluster promote no replica that has been cut off for longer than this.
GIVEN_UP = 300.0


class Progress(NamedTuple):
    """Offsets in the stream of a primary's writes."""

    written: int
    copied: list[int]  # by each replica that is in touch
    absent: int  # how many are not


async def progress(link: Link) -> Progress:
    """A server that will not say is taken to have no replica."""
    try:
        told = (await link.send("INFO", "replication")).decode(errors="replace")
        known = await link.known_replicas()
    except ResponseError as error:
        if troubles.may_pass(error):
            raise
        return Progress(0, [], 0)
    written = re.search(r"^master_repl_offset:(\d+)", told, re.MULTILINE)
    copied = [*map(int, re.findall(r"^slave\d+:.*state=online,offset=(\d+)", told, re.MULTILINE))]
    return Progress(int(written[1]) if written else 0, copied, max(0, known - len(copied)))


async def catch_up(link: Link, seconds: float) -> bool:
    """Wait until the replicas that are in touch have this link's writes. False if they do not."""
    if replicas := len((await progress(link)).copied):
        with suppress(ResponseError):
            return bool(await link.send("WAIT", replicas, math.ceil(seconds * 1000)) >= replicas)
    return True


class _Sighting(NamedTuple, Generic[T]):
    """A state that the server may yet go back from."""

    state: T
    written: int  # as in `Progress`
    at: float  # on the monotonic clock
    drops: int


class Ripening(Generic[T]):
    """Of the states that a server is seen in, finds some that it can no longer go back from."""

    def __init__(self) -> None:
        self._waiting: _Sighting[T] | None = None

    async def offer(self, state: T, link: Link, drops: int) -> T | None:
        """`state` was read when `link.drops` was `drops`. Returns an earlier one, if it is ripe."""
        now, waiting = time.monotonic(), self._waiting
        if waiting and waiting.drops != link.drops:  # the server may have gone back since
            waiting = None
        if waiting and now - waiting.at < ON_DISK:
            return None
        written, copied, absent = await progress(link)
        if waiting:
            is_copied = not absent and all(each >= waiting.written for each in copied)
            if not is_copied and now - waiting.at < GIVEN_UP:
                return None
        self._waiting = _Sighting(state, written, now, drops)
        return waiting.state if waiting else None
