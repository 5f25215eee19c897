"""Choosing and booking what a worker sends next."""

from collections import Counter
from typing import Any

from silkline.store.protocol import (
    DOWNLOAD,
    FRONT_OF_LINE,
    LEAST_TURN,
    LONGEST_LOOK,
    SUSPECT,
    Batch,
    Errand,
    Lease,
)
from silkline.store.sqlite.database import Database, Run
from silkline.store.sqlite.queue import LOGIN, TAB, TAB_RANKS, Host, Queue

_MOMENT = 1e-6
_ORIGIN = "name, host, via, held, open_until, checking, gap, condition, version"
_ADD_LEASE = "INSERT INTO leases VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
# Without the `+`, SQLite would plan it anew for each limit that it is given.
_HEADS = (
    "SELECT rank - ?2, id, key, payload, depth, coalesce(level, depth), login, crashes, ?2 > 0"
    f" FROM requests WHERE origin = ?1 AND due = 0 AND rank > ?2 - {TAB_RANKS // 2}"
    f" AND rank < ?2 + {TAB_RANKS // 2} ORDER BY rank, id LIMIT +?3"
)


class Leasing:
    """The second half of `settle`, within its transaction."""

    def __init__(self, database: Database, queue: Queue, run: Run, now: float) -> None:
        self._db = database
        self._queue = queue
        self._run = run
        self._totals = run.totals
        self._now = now
        self._in_line: Counter[str] = Counter()  # origins found waiting, by host
        self._tabs = 0  # that the worker still has free
        self._only_files = False
        self._errands_due: list[float] = []

    def lease_errands(self, batch: Batch, worker: str, token: int) -> list[Lease]:
        leases, probed = [], set[str]()
        for errand in batch.errands:
            if errand.origin not in probed and (lease := self._errand(errand, batch, token)):
                row = errand.key, None, worker, token, errand.origin, errand.host, lease.host
                self._db.execute(_ADD_LEASE, (*row, False, 0, self._run.session))
                leases.append(lease)
                if lease.needs_probe:
                    probed.add(errand.origin)
        return leases

    def _errand(self, errand: Errand, batch: Batch, token: int) -> Lease | None:
        name = errand.origin
        self._db.execute(
            "INSERT OR IGNORE INTO origins (name, host) VALUES (?, ?)", (name, errand.host)
        )
        origin = self._db.row(f"SELECT {_ORIGIN} FROM origins WHERE name = ?", name)
        _, own_host, via, held, open_until, _, gap, condition, version = origin
        needs_probe = errand.may_probe and open_until <= self._now
        booked = via if via and needs_probe else own_host
        host = self._queue.host(booked)
        gap, slots = _pace(booked, host, gap, batch)
        if (start := max(host.due, host.paused, held)) > self._now:
            self._errands_due.append(start)
        if start > self._now or host.active >= slots:
            return None
        self._book(host, errand.key, name, gap)
        terms = needs_probe, condition, version, gap, host.slowed, host.slots, host.version
        return Lease(errand.key, token, name, booked, b"", 0, 0, 0, *terms)

    def _book(self, host: Host, key: bytes, origin: str, gap: float) -> None:
        host.active += 1
        host.booked, host.origin, host.undo, host.due = key, origin, host.due, self._now + gap
        host.gap = gap

    def lease(self, batch: Batch, worker: str, token: int) -> list[Lease]:
        self._queue.woken.update(
            self._db.rows(
                "UPDATE requests SET due = 0 WHERE due > 0 AND due <= ? RETURNING origin, host",
                self._now,
            )
        )
        self._queue.wake()
        want, self._tabs = batch.want, batch.tabs
        if self._tabs and self._run.uses_tabs:
            self._db.execute(
                "UPDATE origins SET parked = NULL WHERE name IN"
                " (SELECT name FROM origins WHERE parked = ? ORDER BY due, name LIMIT ?)",
                (TAB, self._tabs),
            )
        if batch.max_pages is not None:
            pages_left = batch.max_pages - self._totals.pages - self._totals.active
            self._only_files = pages_left <= 0 < self._run.held_items
            want = want if self._only_files else min(want, pages_left)
        leases: list[Lease] = []
        while len(leases) < want and (
            origin := self._db.row(
                f"SELECT {_ORIGIN} FROM origins WHERE parked IS NULL AND due <= ?"
                " ORDER BY due, name LIMIT 1",
                self._now,
            )
        ):
            if not self._lease_from(origin, leases, want, batch, worker, token):
                break
        return leases

    def _lease_from(
        self, origin: Any, leases: list[Lease], want: int, batch: Batch, worker: str, token: int
    ) -> bool:
        """Lease what one origin allows, and say when to look at it again.

        Returns False if a suspect request means that this worker should get nothing more.
        """
        name, own_host, via, held, open_until, checking, gap, condition, version = origin
        now, needs_probe = self._now, open_until <= self._now
        booked = via if via and needs_probe else own_host
        host = self._queue.host(booked)
        gap, slots = _pace(booked, host, gap, batch)
        room = 1 if gap or needs_probe else min(want - len(leases), slots - host.active)
        heads, granted, lacks_a_tab = self._heads(name, max(room, 0) + 1), 0, False
        has_levels = self._run.by_depth or self._run.has_firsts
        least = self._shallowest(own_host) if has_levels else None
        for rank, request, key, payload, depth, level, login, crashes, needs_tab in heads:
            if len(leases) >= want:
                return True
            if self._only_files and rank > -DOWNLOAD:
                return self._schedule(name, now + 1)
            if self._run.steps and not login:
                return self._park(name, TAB if lacks_a_tab else LOGIN)
            if checking or (least is not None and not login and level > least):
                return self._park(name, TAB if lacks_a_tab else own_host)
            if needs_tab and not self._tabs:
                lacks_a_tab = True
                continue
            start = max(host.due, host.paused, held)
            if start > now or host.active >= slots:
                self._in_line[booked] += 1
                if (place := self._in_line[booked] - FRONT_OF_LINE) > 0:
                    wait = min(place * max(gap, LEAST_TURN), LONGEST_LOOK)
                    return self._schedule(name, max(start, now) + wait)
            if start > now:
                # Origins of one host take turns: the last one served is due a moment later.
                return self._schedule(name, start + _MOMENT * (host.origin == name))
            if host.active >= slots:
                return self._park(name, booked)
            if batch.share and granted + batch.holding.get(booked, 0) >= batch.share:
                return self._schedule(name, now + _MOMENT)
            alone = crashes >= SUSPECT and not needs_probe
            if alone and (leases or not batch.idle):
                return False
            self._db.execute("UPDATE requests SET due = NULL WHERE id = ?", (request,))
            self._db.execute(
                _ADD_LEASE,
                (
                    key,
                    request,
                    worker,
                    token,
                    name,
                    own_host,
                    booked,
                    needs_probe,
                    login,
                    self._run.session,
                ),
            )
            leases.append(
                Lease(
                    key,
                    token,
                    name,
                    booked,
                    payload,
                    depth,
                    login,
                    crashes,
                    needs_probe,
                    condition,
                    version,
                    gap,
                    host.slowed,
                    host.slots,
                    host.version,
                    bool(needs_tab),
                )
            )
            self._totals.pending -= 1
            self._totals.active += 1
            self._book(host, key, name, gap)
            if not granted:  # to the back of the line
                self._schedule(name, now)
            granted, self._tabs = granted + 1, self._tabs - needs_tab
            if needs_probe:
                checking = True
                self._db.execute("UPDATE origins SET checking = 1 WHERE name = ?", (name,))
            if alone:
                return False
        return self._park(name, TAB) if lacks_a_tab else self._schedule(name, None)

    def _heads(self, origin: str, limit: int) -> list[Any]:
        """The first ready requests of those that need no tab and of those that do, in order."""
        heads = self._db.rows(_HEADS, origin, 0, limit)
        if self._run.uses_tabs:
            return sorted(heads + self._db.rows(_HEADS, origin, TAB_RANKS, limit))
        return heads

    def _shallowest(self, host: str) -> Any:
        query = "SELECT min(level) FROM requests WHERE host = ? AND level IS NOT NULL"
        return self._db.row(query, host)[0]

    def _park(self, origin: str, host: str) -> bool:
        self._db.execute("UPDATE origins SET parked = ? WHERE name = ?", (host, origin))
        return True

    def _schedule(self, origin: str, due: float | None) -> bool:
        self._db.execute("UPDATE origins SET due = ? WHERE name = ?", (due, origin))
        return True

    def next_due(self) -> float | None:
        (due,) = self._db.row(
            "SELECT min(due) FROM (SELECT min(due) AS due FROM requests WHERE due > 0 UNION ALL"
            " SELECT min(due) FROM origins WHERE parked IS NULL AND due IS NOT NULL)"
        )
        return min(self._errands_due + [due] * (due is not None), default=None)


def _pace(name: str, host: Host, origins_gap: float, batch: Batch) -> tuple[float, int]:
    """The gap between starts, and the number of slots."""
    delay, slots = batch.paces.get(name) or (batch.delay, batch.per_host)
    gap = max(origins_gap, host.slowed, delay if host.delay is None else host.delay)
    return gap, min(host.slots or slots, slots)
