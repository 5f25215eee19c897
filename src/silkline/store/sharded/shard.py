"""One shard: a Redis store, with the scripts that only a part of a crawl has use for."""

import asyncio
import math
import os
import time
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, NamedTuple, TypeAlias, TypeVar

from msgspec import Struct, field
from msgspec.structs import replace

from silkline.report import Totals
from silkline.store.protocol import Batch, Cookies, Shelf, Turn, Worker
from silkline.store.redis import server
from silkline.store.redis.cluster import Slots
from silkline.store.redis.connection import Server
from silkline.store.redis.link import Link
from silkline.store.redis.replicas import Ripening
from silkline.store.redis.store import RedisStore, pack_worker, totals_of
from silkline.store.sharded.layout import Layout

T = TypeVar("T")
Stamps: TypeAlias = dict[int, bytes]  # by shard; see `lua/_mail.lua`


class RunGoneError(Exception):
    """A shard is no longer in the run that was joined."""


class Whole(Struct):
    """What a shard is told of the others with each batch."""

    done: int = 0  # these two are for the first shard's samples
    errors: int = 0
    cookies: list[tuple[int, Cookies]] = []  # for the first: others' pages', with their sessions
    cookie_version: int = 0  # a worker needs at least this one for the links of the batch
    held_items: int = 0


class Standing(Struct):
    """A shard as it was last seen. Times are on its own clock."""

    now: float = 0.0
    totals: Totals = field(default_factory=Totals)
    due: float | None = None
    ready: int = 0  # origins that are due, or soon will be
    errors: int = 0
    requests: int = 0  # that it has ever queued
    held_items: int = 0
    posted_at: float | None = None  # of the oldest parcel in its outbox
    posts: int = 0
    cookie_version: int = 0  # as in `Whole`
    paused: bool = False
    uses_tabs: bool = False

    @property
    def is_busy(self) -> bool:
        return bool(self.totals.pending or self.totals.active)


class Lanes(NamedTuple):
    """The last sack that a shard has sent to each other one, and received from it."""

    sent: Stamps
    received: Stamps


class Look(NamedTuple):
    """A shard at one moment, and how often its link had been dropped by then."""

    standing: Standing
    lanes: Lanes
    drops: int


class Consignment(NamedTuple):
    """The `sacks` that come `after` a stamp. They are refused unless `expected` is the last one."""

    source: int
    target: int
    after: bytes
    expected: bytes
    released: bytes
    sacks: list[bytes]


class Shard(RedisStore):
    """A Redis store with some of a run's hosts. Any call that could change `standing` renews it."""

    def __init__(
        self, server: Server, tag: str, index: int, clock: Callable[[], float] | None
    ) -> None:
        super().__init__(server, tag, clock=clock)
        self.tag, self.index = tag, index
        self.standing = Standing()
        self.seen_at = self.leased_at = -math.inf  # on the monotonic clock
        self.has_a_suspect = False  # for a worker that holds nothing else
        self._ripening = Ripening[Lanes]()
        self._layout = Layout()
        self._member: Worker | None = None

    @property
    def link(self) -> Link:
        return self._connection.link

    @property
    def cookie_version(self) -> int:
        return self._cookie_version

    @property
    def may_have_gone_back(self) -> bool:
        """Since its last turn."""
        return self._broken

    def when(self, moment: float | None) -> float:
        """A moment of its own on the monotonic clock. None is never."""
        return math.inf if moment is None else self.seen_at + moment - self.standing.now

    async def layout(self) -> Layout:
        """Of the first shard."""
        run, *terms, tags = await self._call("layout")
        return replace(Layout(run.decode(), *terms), tags=[each.decode() for each in tags])

    @property
    def slots(self) -> Slots | None:
        return self.link.slots

    def belong_to(self, layout: Layout, worker: Worker | None) -> None:
        """For any shard but the first."""
        self._layout, self._run, self._member = layout, layout.run, worker
        self._worker = worker.id if worker else self._worker

    async def follow(self, alive: Iterable[Worker] | None = None) -> None:
        """Join the first shard's run, or begin it here. With `alive`, dismiss other silent ones."""
        worker = self._member and pack_worker(self._member)
        ids = None if alive is None else {each.id: True for each in alive}
        with self._translated():
            await server.vet(self._connection)
            await self._call(
                "follow", layout=self._layout, index=self.index, worker=worker, alive=ids
            )
            await server.sweep(self._connection, self.tag)

    async def _in_run(self, call: Callable[[], Awaitable[T | None]]) -> T:
        """A shard may have missed the run's beginning, or have gone back to before it."""
        if (answer := await call()) is None and self.index:
            await self.follow()
            answer = await call()
        if answer is None:
            raise RunGoneError
        return answer

    async def _call_in_run(self, name: str, **inputs: Any) -> Any:
        return await self._in_run(lambda: self._call(name, **inputs))

    def _note_standing(self, parts: list[Any]) -> None:
        now, totals, *rest = parts
        seen = Standing(now, totals_of(totals), *rest)
        seen.due, seen.posted_at = seen.due or None, seen.posted_at or None  # Lua gives false
        self.seen_at, self.standing = time.monotonic(), seen

    async def turn(self, batch: Batch, whole: Whole) -> Turn:
        async def settle() -> Turn | None:
            turn, more = await self._settle(batch, whole)
            if turn.gone:
                return None
            self._note_standing(more[0])
            if batch.want:
                self.has_a_suspect, self.leased_at = more[1], self.seen_at
            return turn

        return await self._in_run(settle)

    async def look(self) -> Look:
        standing, *both = await self._call_in_run("look")
        self._note_standing(standing)
        sent, received = (dict(zip(map(int, s[::2]), s[1::2], strict=True)) for s in both)
        return Look(self.standing, Lanes(sent, received), self.link.drops)

    async def lanes_for_good(self, look: Look) -> Lanes | None:
        """Those of some earlier look, if it has just turned out that they cannot be lost."""
        with self._translated():
            return await self._connection.use(
                lambda link: self._ripening.offer(look.lanes, link, look.drops)
            )

    async def collect(self, older_than: float) -> list[Consignment]:
        standing, found = await self._call_in_run(
            "collect", older_than=older_than, salt=os.urandom(6)
        )
        self._note_standing(standing)
        return [Consignment(*each) for each in found]

    async def deliver(self, some: list[Consignment], cookie_version: int) -> tuple[list[int], int]:
        """Returns the sources of those that were refused, and how many seeds were new."""
        inputs = {"consignments": some, "cookie_version": cookie_version}
        standing, refused, new_seeds = await self._call_in_run("deliver", **inputs)
        self._note_standing(standing)
        return refused, new_seeds

    async def journal(self, source: int) -> list[bytes]:
        return list(await self._call_in_run("journal", source=source))

    async def resend(self, target: int, stamps: list[bytes]) -> tuple[Consignment, bool] | None:
        """What a target with this journal lacks, and whether there is more. None if it is lost."""
        found = await self._call_in_run("resend", target=target, stamps=stamps)
        return (Consignment(*found[0]), found[1]) if found else None

    async def release(self, lanes: list[tuple[int, bytes, bytes]]) -> None:
        await self._call_in_run("release", lanes=lanes)

    async def reach(self, keys: list[bytes]) -> None:
        await self._call("reach", keys=keys)

    async def dated_pages(self, keys: list[bytes]) -> list[list[Any]]:
        """For each key of `Shelf.PAGES`, a number that is greater for a later value, and that."""
        return list(await self._call("read", what="dated_pages", shelf=Shelf.PAGES, keys=keys))


async def together(calls: Iterable[Awaitable[T]]) -> list[T]:
    """All are waited for before an error is raised, so that none is left to run unwatched."""
    started = list(calls)
    if len(started) == 1:
        return [await started[0]]
    results = []
    for result in await asyncio.gather(*started, return_exceptions=True):
        if isinstance(result, BaseException):
            raise result
        results.append(result)
    return results
