"""The store protocol on Redis, a Lua script for each transition."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import msgpack
import msgspec
from msgspec.structs import asdict
from redis.exceptions import NoScriptError, ResponseError

from silkline.errors import OutputError, StoreError, UsageError
from silkline.report import Totals
from silkline.store.protocol import (
    COOKIE_HISTORY,
    Batch,
    Duty,
    Finishing,
    HostView,
    Joined,
    Joining,
    Lease,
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
from silkline.store.redis import payloads, replicas, server, troubles
from silkline.store.redis.connection import Connection, LostReplyError, Server
from silkline.store.redis.scripts import script
from silkline.store.redis.seeds import SeedsAside

_WAIT_FOR_REPLICAS = 5.0
_unpack_worker = msgspec.msgpack.Decoder(Worker).decode


class RedisStore:
    """See `silkline.store.protocol.Store`. It keeps a crawl under one hash tag, which is `name`.

    Tests may give it a `clock` in place of the server's, and a `front` for `lua/_backlog.lua`.
    """

    def __init__(
        self,
        url: str | Server,
        name: str,
        patience: float = 0,
        clock: Callable[[], float] | None = None,
        front: int | None = None,
    ) -> None:
        self._server = url if isinstance(url, Server) else Server(url, patience)
        self._shares_its_server = isinstance(url, Server)
        self._keys = server.prefix(name) + "crawl", server.prefix(name) + "never"
        self._connection = Connection(self._server, self._keys[0], self._on_break)
        self._name = name
        self._clock = clock
        self._front = front
        self._seeds: dict[str, SeedsAside] = {}
        self._worker = os.urandom(8).hex()  # until it joins
        self._run: str | None = None
        self._token = self._answered = self._cookie_version = 0
        self._claimed: set[str] = set()
        self._doubtful: set[str] = set()  # duties that must be claimed again before a save
        self._broken = False

    def _on_break(self) -> None:
        # A restarted server may have lost its last writes, so nothing remembered can be trusted.
        self._broken = True
        self._doubtful |= self._claimed

    async def _call(self, name: str, /, repeat: bool = True, **inputs: Any) -> Any:
        """Run a script, which finds `inputs` by name in its table `input`.

        Without `repeat`, it raises `LostReplyError` rather than send the script a second time.
        """
        digest, text = script(name)
        now = self._clock() if self._clock else None
        given = {"now": now, "front": self._front, "worker": self._worker, "run": self._run}
        arguments = len(self._keys), *self._keys, for_lua(given | {"input": inputs})
        with self._translated():
            try:
                reply = await self._connection.send("EVALSHA", digest, *arguments, repeat=repeat)
            except NoScriptError:
                reply = await self._connection.send("EVAL", text, *arguments, repeat=repeat)
        return reply and msgpack.unpackb(reply, raw=True)

    @contextmanager
    def _translated(self) -> Iterator[None]:
        where = f"Redis at {self._connection.shown}"
        try:
            yield
        except ResponseError as error:
            text = troubles.reason(error)
            if text.startswith("NEWER "):
                raise UsageError(
                    f"{self._name} is from a newer silkline (format {text[6:]}); upgrade to open it"
                ) from None
            if mistake := troubles.mistake(error):
                raise UsageError(f"{where} {mistake}") from None
            raise StoreError(f"{where}: {text}") from None

    async def names(self) -> list[str]:
        """The crawls in this database."""
        return await server.crawls(self._server)

    async def join(self, joining: Joining, tags: list[str] | None = None) -> Joined:
        with self._translated():
            await server.vet(self._connection)
        self._worker = joining.worker.id
        inputs: dict[str, Any] = asdict(joining) | {
            "worker": pack_worker(joining.worker),
            "tags": tags,
        }
        how, run = await self._call("join", **inputs)
        joined = Joined(how.decode(), run.decode())
        if joined.how not in ("different", "cleared"):
            if joined.run != self._run:
                self._answered = 0
            self._run = joined.run
        with self._translated():
            # A failover that lost the run itself would leave its items in the outputs.
            await self._connection.use(partial(replicas.catch_up, seconds=_WAIT_FOR_REPLICAS))
            await server.sweep(self._connection, self._name)
        await server.enlist(self._server, self._name)
        self._broken, self._cookie_version = False, 0
        return joined

    async def settle(self, batch: Batch) -> Turn:
        return (await self._settle(batch))[0]

    async def _settle(self, batch: Batch, whole: object = None) -> tuple[Turn, Any]:
        """`whole` and the second part of the answer are for shards."""
        self._token += 1
        reply = await self._call(
            "settle",
            token=self._token,
            answered=self._answered,
            cookie_version=self._cookie_version,
            batch=self._as_stored(batch),
            whole=whole,
        )
        if not reply:
            return Turn(0.0, Totals(), gone=True), None
        now, totals, leases, lost, due, cookies, version, session, *rest = reply
        logged_in, log_in, halt, workers, new_seeds, errands, held_items, for_shards = rest
        resync, self._broken = self._broken, False
        self._answered = self._token
        all_cookies = version - self._cookie_version > COOKIE_HISTORY
        self._cookie_version = 0 if resync else version
        turn = Turn(
            now,
            totals_of(totals),
            self._leases(leases),
            lost,
            None if due is False else due,
            dict(cookies),
            session,
            logged_in,
            log_in,
            _text(halt),
            workers=workers,
            new_seeds=new_seeds,
            resync=resync,
            all_cookies=all_cookies,
            errands=self._leases(errands),
            held_items=held_items,
        )
        return turn, for_shards

    def _as_stored(self, batch: Batch) -> Batch:
        batch = payloads.with_deflated_entries(batch)
        if self._seeds:
            batch.taken = [self._seeds[each.key].named(each) for each in batch.taken]
        return batch

    def _leases(self, granted: list[Any]) -> list[Lease]:
        leases = [
            Lease(key, self._token, origin.decode(), host.decode(), *others)
            for key, origin, host, *others in granted
        ]
        for lease in leases:
            lease.payload = payloads.inflated(lease.payload, lease.origin)
        return leases

    async def beat(self, worker: Worker, reap: bool, alive: Iterable[Worker] = ()) -> list[Worker]:
        """Those `alive` are not dismissed, however silent."""
        self._worker, ids = worker.id, {each.id: True for each in alive}
        found = await self._call("beat", worker=pack_worker(worker), reap=reap, alive=ids)
        return [*map(_unpack_worker, found)]

    async def dismiss(self, worker: str) -> None:
        await self._call("dismiss", worker=worker)

    async def snapshot(self) -> Snapshot:
        run, kept, finished, cleared, halt, paused, trimmed, *rest = await self._call("snapshot")
        totals, counters, workers, duties, outputs, settled_at, errors, *as_begun = rest
        by_domain, url_rule, shards = as_begun
        totals = totals_of(totals)
        definition, terms, verdict, baseline = kept
        pairs = zip(counters[::2], map(int, counters[1::2]), strict=True)
        return Snapshot(
            run=run.decode(),
            definition=definition or b"",
            terms=terms or b"",
            finished=finished,
            cleared=cleared,
            verdict=verdict or None,
            baseline=int(baseline or 0),
            halt=_text(halt),
            paused=paused,
            by_domain=by_domain,
            url_rule=url_rule,
            shards=shards,
            dropped=trimmed,
            totals=totals,
            latest=Sample(settled_at, totals.done, errors, totals.items) if settled_at else None,
            counters={name.decode(): value for name, value in pairs if value},
            workers=sorted(map(_unpack_worker, workers), key=lambda each: each.id),
            duties=sorted(
                (self._duty(msgpack.unpackb(each, raw=True)) for each in duties),
                key=lambda each: each.name,
            ),
            outputs=sorted(name.decode() for name in outputs),
        )

    async def robots(self, origin: str) -> bytes:
        return bytes(await self._call("read", what="robots", origin=origin))

    async def paused_for(self, host: str) -> float:
        return float(await self._call("read", what="paused_for", host=host))

    async def items(self, after: int, limit: int) -> list[bytes]:
        items = await self._call("read", what="items", after=after, limit=limit)
        if items == b"stale":
            self._on_break()
            return []
        if items is False:
            raise OutputError(
                "Redis dropped this run's first items once its outputs had them,"
                " so they cannot be written again; --fresh starts a new run"
            )
        return list(items)

    async def latest(self) -> list[bytes]:
        return list(await self._call("read", what="latest"))

    async def records(self, skipped: bool, after: int, limit: int) -> list[tuple[int, bytes]]:
        lines = await self._call("read", what="records", skipped=skipped, after=after, limit=limit)
        return [tuple(each) for each in lines]

    async def links(self, key: bytes) -> list[str]:
        return sorted(each.decode() for each in await self._call("read", what="links", key=key))

    async def memo(self, name: str) -> bytes:
        return bytes(await self._call("read", what="memo", name=name))

    async def keep(self, memos: dict[str, bytes]) -> None:
        await self._call("keep", memos=memos)

    async def recall(self, shelf: Shelf, keys: list[bytes], host: str | None = None) -> list[bytes]:
        return list(await self._call("read", what="shelved", shelf=shelf, keys=keys))

    async def scores(self, keys: list[bytes], host: str | None = None) -> list[int]:
        return [int(each or 0) for each in await self.recall(Shelf.RUN, keys)]

    async def reserve(
        self, key: bytes, value: bytes, budget: bytes = b"", limit: int | None = None
    ) -> bytes:
        return bytes(await self._call("reserve", key=key, value=value, budget=budget, limit=limit))

    async def browse(self, shelf: Shelf, cursor: int) -> tuple[int, dict[bytes, bytes]]:
        onward, found = await self._call("read", what="shelf", shelf=shelf, cursor=cursor)
        return int(onward), dict(zip(found[::2], found[1::2], strict=True))

    async def forget(self, runs: int) -> None:
        while await self._call("forget", runs=runs):
            pass

    async def sites(self, cursor: int) -> tuple[int, list[SiteTally]]:
        onward, found = await self._call("read", what="sites", cursor=cursor)
        return int(onward), [SiteTally(name.decode(), *figures) for name, *figures in found]

    async def hosts(self, limit: int) -> list[HostView]:
        found = {}
        for name, *figures, why, delay, slowed, slots in await self._call(
            "read", what="hosts", limit=limit
        ):
            figures += [_text(why), None if delay is False else delay, _text(slowed), slots]
            found[name] = HostView(name.decode(), *figures)
        return busiest(found.values(), limit)

    async def history(self) -> list[Sample]:
        return [Sample(*each) for each in sorted(await self._call("read", what="history"))]

    async def peek(self, key: str, limit: int) -> list[bytes]:
        if self._connection.link.slots:
            if key not in self._seeds:
                self._seeds[key] = SeedsAside(self._server, key, self._name, self._connection.link)
            with self._translated():
                seeds = await self._seeds[key].peek(limit, self._run or "")
        else:
            seeds = await self._call("read", what="seeds", key=key, limit=limit)
        if not isinstance(seeds, list):
            raise UsageError(f"the Redis key {key} is not a list, a set or a sorted set of seeds")
        return seeds

    async def steer(self, steering: Steering) -> None:
        await self._call("steer", **asdict(steering))

    async def retry_failed(self) -> int:
        total, after, up_to = 0, 0, None
        while after != up_to:
            queued, after, up_to = await self._call("retry_failed", after=after, up_to=up_to)
            total += queued
        return total

    def _duty(self, parts: list[Any]) -> Duty:
        name, output, owner, position, mark, done, *unsure = parts  # format 1 has no `unsure`
        mine = _text(owner) == self._worker
        return Duty(name.decode(), output, _text(owner), position, mark, done, mine, sum(unsure))

    async def claim(self, name: str, output: bool) -> Duty:
        duty = self._duty(await self._call("claim", name=name, output=output))
        self._claimed.add(name)
        self._doubtful.discard(name)
        return duty

    async def save(
        self,
        duty: Duty,
        results: Results | None = None,
        shelving: Shelving | None = None,
        counters: dict[str, int] | None = None,
    ) -> bool:
        if duty.name in self._doubtful:
            return False
        given = {"results": results, "shelving": shelving, "counters": counters or {}}
        try:
            return bool(await self._call("save", repeat=False, duty=duty, **given))
        except LostReplyError:
            return False

    async def finish(self, finishing: Finishing, **of_shards: Any) -> bool:
        finished = bool(await self._call("finish", **asdict(finishing), **of_shards))
        if finished and finishing.clear:
            with self._translated():
                await server.sweep(self._connection, self._name)
        return finished

    async def close(self) -> None:
        await self._connection.close()
        for aside in self._seeds.values():
            await aside.close()
        if not self._shares_its_server:
            await self._server.sentinels.close()


def for_lua(value: object) -> bytes:
    """Lua's MessagePack has one type for text and bytes, the one from before the two were split."""
    plain = msgspec.to_builtins(value, builtin_types=(bytes,))
    return bytes(msgpack.packb(plain, use_bin_type=False))


def pack_worker(worker: Worker) -> bytes:
    return msgspec.msgpack.encode(worker)


def _text(value: bytes | bool) -> str | None:
    return value.decode() if isinstance(value, bytes) else None


def totals_of(figures: list[int]) -> Totals:
    return Totals(**dict(zip(Totals.__struct_fields__, figures, strict=True)))
