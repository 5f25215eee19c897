"""The store protocol over the shards of a crawl. With one shard, each call goes straight to it."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

from msgspec.structs import replace

from silkline.errors import StoreError
from silkline.report import Totals
from silkline.store.protocol import (
    Batch,
    Duty,
    Finishing,
    HostView,
    Joined,
    Joining,
    Results,
    Sample,
    Shelf,
    Shelving,
    SiteTally,
    Snapshot,
    Steering,
    Turn,
    Worker,
    busiest,
)
from silkline.store.redis.connection import Server
from silkline.store.sharded.courier import Courier
from silkline.store.sharded.layout import MOST_SHARDS, Layout, tags_for, usual_count
from silkline.store.sharded.parcels import divide
from silkline.store.sharded.shard import RunGoneError, Shard, together
from silkline.store.sharded.turns import Turns, total_of

T = TypeVar("T")
_LINE_BITS = 40  # milliseconds for 34 years
_BEAT_WITHIN = 2.0  # a shard that does not answer must not make the worker silent on the others


class ShardedStore:
    """See `silkline.store.protocol.Store`.

    The first shard is under the crawl's own name. Besides its hosts it has the run, the workers,
    the login, the cookies, the duties and the item log. With a `lag` of 0, which is for tests,
    every turn looks at every shard and delivers every parcel.
    """

    def __init__(
        self,
        url: str,
        name: str,
        patience: float = 0,
        clock: Callable[[], float] | None = None,
        lag: float = 1.0,
    ) -> None:
        self._server = Server(url, patience)
        self._clock = clock
        self._lag = lag
        self._first = Shard(self._server, name, 0, clock)
        self._worker: Worker | None = None
        self._arrange(Layout())

    def _arrange(self, layout: Layout) -> None:
        self._layout = layout
        tags = enumerate(layout.tags, 1)  # with those that only earlier runs had
        self._others = [Shard(self._server, tag, index, self._clock) for index, tag in tags]
        for shard in self._others:
            shard.belong_to(layout, self._worker)
        self._shards = [self._first, *self._others][: layout.count]
        self._courier = Courier(self._shards, self._lag)
        self._turns = Turns(self._shards, layout, self._courier, self._lag)

    async def _rearrange(self, layout: Layout) -> None:
        courier, others = self._courier, self._others
        self._arrange(layout)
        await courier.close()
        await together(shard.close() for shard in others)

    async def _all(self) -> list[Shard]:
        if not self._layout.run:
            layout = await self._first.layout()
            if not self._layout.run:  # or another call has found the run meanwhile
                await self._rearrange(layout)
        return self._shards

    async def _from_all(self, ask: Callable[[Shard], Awaitable[T]]) -> list[T]:
        return await together(map(ask, await self._all()))

    async def _with_host(self, host: str) -> Shard:
        return (await self._all())[self._layout.of_host(host)]

    async def names(self) -> list[str]:
        """The crawls in this database."""
        return await self._first.names()

    async def join(self, joining: Joining) -> Joined:
        first = self._first
        before = await first.layout()
        if joining.again and before.finished and before.count > 1:
            joining = replace(joining, again=(await self.snapshot()).finished)
        count = joining.shards or usual_count(first.slots)
        tags = tags_for(count, first.tag, before.tags, first.slots)
        joined = await first.join(replace(joining, shards=count), tags)
        if joined.how != "different":
            self._worker = joining.worker
            layout = await first.layout()
            # If yet another run has begun, the first shard alone will say that this one is gone.
            await self._rearrange(layout if layout.run == joined.run else Layout(joined.run))
            if self._others:
                alive = (await first.snapshot()).workers
                await together(shard.follow(alive) for shard in self._others)
        return joined

    async def settle(self, batch: Batch) -> Turn:
        if len(await self._all()) == 1:
            return await self._first.settle(batch)
        try:
            return await self._turns.settle(batch)
        except RunGoneError:
            await self._expect_gone()
            return Turn(0.0, Totals(), gone=True)

    async def _expect_gone(self) -> None:
        """After a shard has said so."""
        layout = await self._first.layout()
        if layout.run == self._layout.run and not layout.cleared:
            raise StoreError(
                f"the first shard of {self._first.tag} has gone back to before the run that the"
                " others are in; --fresh starts a new run"
            )

    async def beat(self, worker: Worker, reap: bool) -> list[Worker]:
        """The first shard says who is alive. The others may have been out of reach alone."""
        first, *others = await self._all()
        alive = await first.beat(worker, reap)
        with suppress(StoreError, TimeoutError):
            async with asyncio.timeout(_BEAT_WITHIN):
                await together(shard.beat(worker, reap, alive) for shard in others)
        return alive

    async def dismiss(self, worker: str) -> None:
        first, *others = await self._all()
        await together(shard.dismiss(worker) for shard in others)
        await first.dismiss(worker)
        if self._worker and worker == self._worker.id:
            self._turns.guests.forget()

    async def snapshot(self) -> Snapshot:
        is_one = len(await self._all()) == 1
        if is_one and (whole := await self._first.snapshot()).shards == 1:
            return whole
        layout = await self._first.layout()
        if layout.run != self._layout.run and not self._worker:  # a reader follows each new run
            await self._rearrange(layout)
        if layout.run == self._layout.run and not layout.cleared:
            with suppress(RunGoneError):
                return await self._summed()
        return await self._first.snapshot()

    async def _summed(self) -> Snapshot:
        # In this order, since a crawl that is at rest stays so.
        survey = await self._courier.survey()
        whole, *others = parts = await self._from_all(Shard.snapshot)
        totals = whole.totals = total_of([part.totals for part in parts], survey.is_at_rest)
        counters = Counter(whole.counters)
        for part in others:
            counters.update(part.counters)
        whole.counters = {name: count for name, count in counters.items() if count}
        if latest := [part.latest for part in parts if part.latest]:
            errors, time = sum(each.errors for each in latest), max(each.time for each in latest)
            whole.latest = Sample(time, totals.done, errors, totals.items)
        if whole.finished:
            is_as_it_ended = (await self._first.layout()).requests == survey.requests
            whole.finished = is_as_it_ended and not totals.pending
        return whole

    async def robots(self, origin: str) -> bytes:
        shards = await self._all()
        for index in self._layout.of_origin(origin), *self._turns.guests.granters_for(origin):
            if text := await shards[index].robots(origin):
                return text
        return b""

    async def paused_for(self, host: str) -> float:
        return await (await self._with_host(host)).paused_for(host)

    async def items(self, after: int, limit: int) -> list[bytes]:
        return await self._first.items(after, limit)

    async def latest(self) -> list[bytes]:
        return await self._first.latest()

    async def records(self, skipped: bool, after: int, limit: int) -> list[tuple[int, bytes]]:
        """The number to go on from has `_LINE_BITS` bits for the last line read of each shard."""
        places = [after >> _LINE_BITS * at & 2**_LINE_BITS - 1 for at in range(MOST_SHARDS)]
        found = await self._from_all(lambda s: s.records(skipped, places[s.index], limit))
        lines = sorted((number, at, note) for at, some in enumerate(found) for number, note in some)
        numbered = []
        for number, at, note in lines[:limit]:
            after, places[at] = after + (number - places[at] << _LINE_BITS * at), number
            numbered.append((after, note))
        return numbered

    async def links(self, key: bytes) -> list[str]:
        return sorted(set[str]().union(*await self._from_all(lambda shard: shard.links(key))))

    async def memo(self, name: str) -> bytes:
        return await self._first.memo(name)

    async def keep(self, memos: dict[str, bytes]) -> None:
        await self._first.keep(memos)

    async def recall(self, shelf: Shelf, keys: list[bytes], host: str | None = None) -> list[bytes]:
        """What a page puts is on the page's shard, and what a duty puts is on the first."""
        if len(await self._all()) == 1 or shelf in (Shelf.ITEMS, Shelf.ITEM_BODIES):
            return await self._first.recall(shelf, keys)
        if host:
            return await (await self._with_host(host)).recall(shelf, keys)
        if shelf is Shelf.PAGES:
            dated = await self._from_all(lambda shard: shard.dated_pages(keys))
            return [max(each)[1] for each in zip(*dated, strict=True)]
        found = await self._from_all(lambda shard: shard.recall(shelf, keys))
        return [next(filter(None, each), b"") for each in zip(*found, strict=True)]

    async def scores(self, keys: list[bytes], host: str | None = None) -> list[int]:
        if host:
            return await (await self._with_host(host)).scores(keys)
        used = [shard for shard in await self._all() if shard.standing.requests] or self._shards
        found = await together(shard.scores(keys) for shard in used)
        return [*map(sum, zip(*found, strict=True))]

    async def reserve(
        self, key: bytes, value: bytes, budget: bytes = b"", limit: int | None = None
    ) -> bytes:
        shard = (await self._all())[self._layout.of_key(budget or key)]
        return await shard.reserve(key, value, budget, limit)

    async def browse(self, shelf: Shelf, cursor: int) -> tuple[int, dict[bytes, bytes]]:
        """The cursor has the number of a shard in it."""
        shards, (within, index) = await self._all(), divmod(cursor, MOST_SHARDS)
        within, found = await shards[index].browse(shelf, within)
        return within * MOST_SHARDS + index if within else (index + 1) % len(shards), found

    async def forget(self, runs: int) -> None:
        await self._from_all(lambda shard: shard.forget(runs))

    async def sites(self, cursor: int) -> tuple[int, list[SiteTally]]:
        """A site's pages may be on several shards, so they are all read at once."""
        if len(await self._all()) == 1:
            return await self._first.sites(cursor)
        sums: dict[str, SiteTally] = {}
        for shard in self._shards:
            found, onward = dict[str, SiteTally](), None
            while onward != 0:
                onward, some = await shard.sites(onward or 0)
                found.update((site.name, site) for site in some)
            for name, site in found.items():
                if (total := sums.setdefault(name, site)) is not site:
                    total.items += site.items
                    total.failures += site.failures
        return 0, list(sums.values())

    async def hosts(self, limit: int) -> list[HostView]:
        found = enumerate(await self._from_all(lambda shard: shard.hosts(limit)))
        of_host = self._layout.of_host
        return busiest((h for at, some in found for h in some if of_host(h.name) == at), limit)

    async def history(self) -> list[Sample]:
        return await self._first.history()

    async def peek(self, key: str, limit: int) -> list[bytes]:
        return await self._first.peek(key, limit)

    async def steer(self, steering: Steering) -> None:
        if steering.paused is not None:
            await self._first.steer(Steering(steering.paused))
        if steering.host:
            await (await self._with_host(steering.host)).steer(replace(steering, paused=None))

    async def retry_failed(self) -> int:
        return sum(await self._from_all(Shard.retry_failed))

    async def claim(self, name: str, output: bool) -> Duty:
        return await self._first.claim(name, output)

    async def save(
        self,
        duty: Duty,
        results: Results | None = None,
        shelving: Shelving | None = None,
        counters: dict[str, int] | None = None,
    ) -> bool:
        first, *others = await self._all()
        if not others:
            return await first.save(duty, results, shelving, counters)
        if shelving and (reached := shelving.reached):
            await together(shard.reach(reached) for shard in others)
        divided = divide(results, 0, self._layout) if results else None
        is_saved = await first.save(duty, divided, shelving, counters)
        if divided and divided.parcels:
            with suppress(RunGoneError):
                await first.look()
                await self._courier.hurry()
        return is_saved

    async def finish(self, finishing: Finishing) -> bool:
        first, *others = await self._all()
        if not others:
            return await first.finish(finishing)
        try:
            survey = await self._courier.survey()
        except RunGoneError:
            return False
        at_rest = {"posts": survey.posts_of_the_first, "requests": survey.requests}
        if not (survey.is_at_rest and await first.finish(finishing, **at_rest)):
            return False
        if finishing.clear and (layout := await first.layout()).cleared:
            for shard in others:
                shard.belong_to(layout, None)
            await together(shard.follow() for shard in others)
        return True

    async def close(self) -> None:
        await self._courier.close()
        await together(shard.close() for shard in (self._first, *self._others))
        await self._server.sentinels.close()
