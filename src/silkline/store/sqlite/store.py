"""The store protocol on SQLite, a transaction for each method.

The methods never wait on the event loop: a transaction takes less time than a hand-over to a
thread would.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import msgspec
from msgspec.structs import replace

from silkline.report import Totals
from silkline.store.protocol import (
    COOKIE_HISTORY,
    LATEST,
    SILENCE,
    Batch,
    Duty,
    Finishing,
    HostView,
    Joined,
    Joining,
    Record,
    Results,
    Sample,
    Shelf,
    Shelving,
    SiteTally,
    Snapshot,
    Steering,
    Turn,
    Worker,
)
from silkline.store.sqlite import shelves
from silkline.store.sqlite.database import Crawl, Database, Run, encode
from silkline.store.sqlite.leasing import Leasing
from silkline.store.sqlite.queue import Queue

_record = msgspec.msgpack.Decoder(Record).decode
_worker = msgspec.msgpack.Decoder(Worker).decode
_RETRY_BATCH = 5000


class SqliteStore:
    """See `silkline.store.protocol.Store`."""

    def __init__(self, path: Path, clock: Callable[[], float] = time.time) -> None:
        self._db = Database(path)
        self._clock = clock
        self._worker = ""
        self._run: str | None = None
        self._token = 0
        self._cookie_version = 0

    @contextmanager
    def _queue(self) -> Iterator[tuple[Crawl, Queue]]:
        with self._db.transaction() as crawl:
            queue = Queue(self._db, crawl.run, self._clock())
            yield crawl, queue
            queue.flush()

    def _gone(self, crawl: Crawl) -> bool:
        return self._run not in (None, crawl.run.id) or crawl.run.cleared

    async def join(self, joining: Joining) -> Joined:
        with self._queue() as (_, queue):
            self._reap(queue)
        with self._db.transaction() as crawl:
            alone = not self._workers()
            fresh = joining.fresh and alone
            if crawl.definition not in (b"", joining.definition) and not fresh:
                return Joined("different", crawl.run.id)
            began = not crawl.run.id or fresh or (joining.again and crawl.run.finished)
            if began:
                self._begin(crawl, joining, fresh)
            elif crawl.run.cleared:
                return Joined("cleared", crawl.run.id)
            elif alone:
                crawl.run.halt, crawl.run.paused = None, False
                self._db.execute("UPDATE duties SET done = 0")
            if joining.login and not crawl.run.session:
                crawl.run.session, crawl.run.steps = 1, -1
            elif not joining.login and crawl.run.steps and alone:
                crawl.run.steps = 0
                self._db.execute("UPDATE origins SET parked = NULL WHERE parked = ''")
            crawl.terms = joining.terms
            crawl.outputs = sorted({*crawl.outputs, *joining.outputs, *joining.feeds})
            Queue(self._db, crawl.run, self._clock()).reopen()
            self._hear(joining.worker)
            self._worker, self._run = joining.worker.id, crawl.run.id
            self._cookie_version = 0
            return Joined("began" if began else "resumed" if alone else "joined", crawl.run.id)

    def _begin(self, crawl: Crawl, joining: Joining, fresh: bool) -> None:
        self._db.clear_run(self._clock(), crawl.run.delay)
        if fresh:
            crawl.baseline, crawl.verdict = 0, None
            self._db.execute("DELETE FROM memos; DELETE FROM shelves; DELETE FROM reached")
        elif crawl.healthy_items is not None:
            crawl.baseline = crawl.healthy_items
        if not crawl.run.id:
            crawl.baseline = joining.baseline
        crawl.healthy_items = None
        crawl.definition, crawl.runs = joining.definition, crawl.runs + 1
        crawl.run = Run(joining.run, joining.by_depth, joining.by_domain, joining.url_rule)

    async def settle(self, batch: Batch) -> Turn:
        self._token += 1
        with self._db.transaction() as crawl:
            run, now = crawl.run, self._clock()
            if self._gone(crawl):
                return Turn(now, Totals(), gone=True)
            queue = Queue(self._db, run, now)
            leasing, turn = Leasing(self._db, queue, run, now), Turn(now, run.totals)
            for update in batch.updates:
                queue.update_origin(update)
            for host_update in batch.host_updates:
                queue.update_host(host_update)
            self._keep(batch.memos)
            if batch.cookies:
                queue.keep_cookies(batch.cookies)
            if batch.logged_out and batch.logged_out == run.session:
                queue.log_in_again()
            for vacating in batch.vacating:
                queue.vacate(vacating, self._worker)
            for settlement in batch.settlements:
                if not queue.settle(settlement, self._worker):
                    turn.lost.append(settlement.key)
                elif settlement.shelving:
                    shelves.shelve(self._db, settlement.shelving, crawl.runs)
            before = run.last_request
            queue.gather(batch.seeds)
            turn.new_seeds = run.last_request - before
            queue.counters.update(batch.counters)
            if batch.login and batch.login.session == run.session and run.steps > 0:
                queue.gather(Results(entries=batch.login.entries))
                queue.step(run.session, -1)
            run.halt = run.halt or batch.halt
            asks = (batch.want or batch.errands) and not (run.halt or run.paused)
            if (may_lease := asks and self._is_worker()) and batch.errands:
                turn.errands = leasing.lease_errands(batch, self._worker, self._token)
            if may_lease and batch.want:
                if run.steps < 0:
                    run.steps, turn.log_in = 1, True
                run.delay, run.paces = batch.delay, batch.paces
                turn.leases = leasing.lease(batch, self._worker, self._token)
            run.settled_at = now if batch.settlements else run.settled_at
            queue.sample()
            queue.flush()
            (turn.workers,) = self._db.row("SELECT count(*) FROM workers")
            turn.next_due, turn.held_items = leasing.next_due(), run.held_items
            turn.session, turn.logged_in, turn.halt = run.session, not run.steps, run.halt
            if run.cookie_version != self._cookie_version:
                turn.all_cookies = run.cookie_version - self._cookie_version > COOKIE_HISTORY
                since = 0 if turn.all_cookies else self._cookie_version
                query = "SELECT name, value FROM cookies WHERE version > ? ORDER BY version, name"
                turn.cookies = dict(self._db.rows(query, since))
        self._cookie_version = run.cookie_version
        return turn

    def _keep(self, memos: dict[str, bytes]) -> None:
        for memo in memos.items():
            self._db.execute("INSERT OR REPLACE INTO memos VALUES (?, ?)", memo)

    def _is_worker(self) -> bool:
        return bool(self._db.row("SELECT 1 FROM workers WHERE id = ?", self._worker))

    async def beat(self, worker: Worker, reap: bool) -> list[Worker]:
        with self._queue() as (_, queue):
            (heard,) = self._db.row("SELECT heard FROM workers WHERE id = ?", worker.id) or (0,)
            self._hear(worker)
            if reap and self._clock() - heard <= SILENCE / 2:
                self._reap(queue)
            return self._workers()

    def _hear(self, worker: Worker) -> None:
        self._db.execute(
            "INSERT OR REPLACE INTO workers VALUES (?, ?, ?)",
            (worker.id, encode(worker), self._clock()),
        )

    def _reap(self, queue: Queue) -> None:
        silent = self._db.rows("SELECT id FROM workers WHERE heard < ?", self._clock() - SILENCE)
        for (worker,) in silent:
            queue.dismiss(worker)

    def _workers(self) -> list[Worker]:
        alive = self._db.rows("SELECT data FROM workers WHERE heard >= ?", self._clock() - SILENCE)
        return [_worker(data) for (data,) in alive]

    async def dismiss(self, worker: str) -> None:
        with self._queue() as (_, queue):
            queue.dismiss(worker)

    async def snapshot(self) -> Snapshot:
        with self._db.transaction(write=False) as crawl:
            run = crawl.run
            latest = Sample(run.settled_at, run.totals.done, run.errors, run.totals.items)
            return Snapshot(
                run=crawl.run.id,
                definition=crawl.definition,
                terms=crawl.terms,
                finished=crawl.run.finished,
                cleared=crawl.run.cleared,
                verdict=crawl.verdict,
                baseline=crawl.baseline,
                halt=crawl.run.halt,
                paused=crawl.run.paused,
                by_domain=crawl.run.by_domain,
                url_rule=crawl.run.url_rule,
                totals=crawl.run.totals,
                counters=dict(self._db.rows("SELECT * FROM counters WHERE value != 0")),
                workers=self._workers(),
                duties=self._duties(),
                outputs=crawl.outputs,
                latest=latest if run.settled_at else None,
            )

    async def robots(self, origin: str) -> bytes:
        with self._db.transaction(write=False):
            row = self._db.row("SELECT body FROM robots WHERE origin = ?", origin)
            return row[0] if row else b""

    async def paused_for(self, host: str) -> float:
        with self._db.transaction(write=False):
            row = self._db.row("SELECT paused FROM hosts WHERE name = ?", host)
            return max(0.0, float(row[0]) - self._clock()) if row else 0.0

    async def items(self, after: int, limit: int) -> list[bytes]:
        with self._db.transaction(write=False) as crawl:
            if self._gone(crawl):
                return []
            query = "SELECT data FROM items WHERE id > ? ORDER BY id LIMIT ?"
            return [data for (data,) in self._db.rows(query, after, limit)]

    async def latest(self) -> list[bytes]:
        with self._db.transaction(write=False):
            rows = self._db.rows("SELECT data FROM items ORDER BY id DESC LIMIT ?", LATEST)
            return [data for (data,) in reversed(rows)]

    async def records(self, skipped: bool, after: int, limit: int) -> list[tuple[int, bytes]]:
        with self._db.transaction(write=False):
            return [(number, each.note) for number, each in self._records(skipped, after, limit)]

    def _records(self, skipped: bool, after: int, limit: int) -> list[tuple[int, Record]]:
        query = "SELECT id, data FROM records WHERE skipped = ? AND id > ? ORDER BY id LIMIT ?"
        return [(row[0], _record(row[1])) for row in self._db.rows(query, skipped, after, limit)]

    async def links(self, key: bytes) -> list[str]:
        with self._db.transaction(write=False):
            return [
                row[0] for row in self._db.rows("SELECT source FROM links WHERE target = ?", key)
            ]

    async def memo(self, name: str) -> bytes:
        with self._db.transaction(write=False):
            row = self._db.row("SELECT value FROM memos WHERE name = ?", name)
            return row[0] if row else b""

    async def keep(self, memos: dict[str, bytes]) -> None:
        with self._db.transaction():
            self._keep(memos)

    async def recall(self, shelf: Shelf, keys: list[bytes], host: str | None = None) -> list[bytes]:
        with self._db.transaction(write=False):
            return shelves.recall(self._db, shelf, keys)

    async def scores(self, keys: list[bytes], host: str | None = None) -> list[int]:
        return [int(each or 0) for each in await self.recall(Shelf.RUN, keys)]

    async def reserve(
        self, key: bytes, value: bytes, budget: bytes = b"", limit: int | None = None
    ) -> bytes:
        with self._db.transaction() as crawl:
            return (
                b"" if self._gone(crawl) else shelves.reserve(self._db, key, value, budget, limit)
            )

    async def browse(self, shelf: Shelf, cursor: int) -> tuple[int, dict[bytes, bytes]]:
        with self._db.transaction(write=False):
            return shelves.browse(self._db, shelf, cursor)

    async def forget(self, runs: int) -> None:
        after: bytes | None = b""
        while after is not None:
            with self._db.transaction() as crawl:
                if self._gone(crawl):
                    return
                after = shelves.forget(self._db, crawl.runs - runs, after)

    async def sites(self, cursor: int) -> tuple[int, list[SiteTally]]:
        with self._db.transaction(write=False):
            query = "SELECT rowid, * FROM sites WHERE rowid > ? ORDER BY rowid LIMIT 1000"
            rows = self._db.rows(query, cursor)
            return rows[-1][0] if rows else 0, [SiteTally(*row[1:]) for row in rows]

    async def hosts(self, limit: int) -> list[HostView]:
        with self._db.transaction(write=False):
            rows = self._db.rows(
                "SELECT name, queued, active, ended, gap, max(0.0, quiet - ?) AS rest, why, delay,"
                " slowed_why, slots FROM hosts ORDER BY rest DESC, queued DESC, name LIMIT ?",
                self._clock(),
                limit,
            )
            return [HostView(*row) for row in rows]

    async def history(self) -> list[Sample]:
        with self._db.transaction(write=False):
            return [Sample(*row[1:]) for row in self._db.rows("SELECT * FROM history")]

    async def peek(self, key: str, limit: int) -> list[bytes]:
        return []

    async def steer(self, steering: Steering) -> None:
        with self._queue() as (crawl, queue):
            if self._gone(crawl):
                return
            if steering.paused is not None:
                crawl.run.paused = steering.paused
            if steering.host is not None:
                queue.set_delay(steering.host, steering.delay)

    async def retry_failed(self) -> int:
        queued = after = 0
        with self._queue() as (crawl, queue):
            if self._gone(crawl):
                return 0
            while records := self._records(False, after, _RETRY_BATCH):
                for after, record in records:
                    if record.retry:
                        self._db.execute("DELETE FROM records WHERE id = ?", (after,))
                        queue.counters.subtract(record.counters)
                        queue.add(replace(record.retry, filtered=False))
                        queued += 1
            crawl.run.totals.failed -= queued
            queue.forget_missing_files()
            queue.reopen()
        return queued

    def _duties(self) -> list[Duty]:
        return [
            Duty(name, bool(output), owner, position, mark, bool(done), owner == self._worker)
            for name, output, owner, position, mark, done in self._db.rows("SELECT * FROM duties")
        ]

    async def claim(self, name: str, output: bool) -> Duty:
        with self._db.transaction() as crawl:
            if not self._gone(crawl) and self._is_worker():
                self._db.execute(
                    "INSERT INTO duties VALUES (?1, ?2, ?3, 0, x'', 0)"
                    " ON CONFLICT DO UPDATE SET owner = ?3 WHERE owner IS NULL",
                    (name, output, self._worker),
                )
            return next((duty for duty in self._duties() if duty.name == name), Duty(name, output))

    async def save(
        self,
        duty: Duty,
        results: Results | None = None,
        shelving: Shelving | None = None,
        counters: dict[str, int] | None = None,
    ) -> bool:
        with self._queue() as (crawl, queue):
            saved = self._db.changed(
                "UPDATE duties SET position = ?, mark = ?, done = ? WHERE name = ? AND owner = ?",
                duty.position,
                duty.mark,
                duty.done,
                duty.name,
                self._worker,
            )
            if saved and results:
                queue.gather(results)
            if saved and shelving:
                shelves.shelve(self._db, shelving, crawl.runs)
            if saved and counters:
                self._db.executemany(
                    "INSERT OR REPLACE INTO counters VALUES (?, ?)", counters.items()
                )
            return saved

    async def finish(self, finishing: Finishing) -> bool:
        with self._db.transaction() as crawl:
            run, totals = crawl.run, crawl.run.totals
            if (
                self._gone(crawl)
                or totals.pending
                or totals.active
                or totals.items != finishing.items
            ):
                return False
            for duty in self._duties():
                behind = duty.output and duty.position < totals.items
                if duty.owner and (behind or not duty.done):
                    return False
            if run.finished and not finishing.replace:
                return True
            run.finished = True
            crawl.verdict, crawl.healthy_items = finishing.verdict, finishing.healthy_items
            if finishing.clear:
                self._db.clear_run(self._clock(), crawl.run.delay)
                crawl.run = Run(run.id, finished=True, cleared=True)
                self._db.execute("DELETE FROM memos")
            self._keep(finishing.memos)
        if finishing.clear:
            self._db.shrink()
        return True

    async def close(self) -> None:
        self._db.close()
