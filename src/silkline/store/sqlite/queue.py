"""Changes to the queue within one transaction: adding requests and settling them."""

import math
from collections import Counter
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import astuple

from silkline.store.protocol import (
    COOKIE_HISTORY,
    SAMPLE,
    SAMPLES,
    SPARSE,
    Again,
    Cookies,
    Done,
    Entry,
    Failed,
    FileResult,
    HostUpdate,
    Moved,
    OriginUpdate,
    Record,
    Results,
    Settlement,
    SiteTally,
    Vacating,
    rank,
)
from silkline.store.sqlite import shelves
from silkline.store.sqlite.database import Database, Run, encode

LOGIN = ""  # what an origin is parked on while a login is under way
TAB = " "  # and while all that it has ready needs a tab
# Added to the rank of a request that needs a tab, so that each kind is one stretch of the index.
TAB_RANKS = 2**61
FIRST = -1  # the level of a request that goes first
_LEASE = "request, origin, host, booked, is_check, login, session"


class Host(Struct):
    """A row of `hosts`."""

    active: int = 0
    due: float = 0.0
    paused: float = 0.0
    booked: bytes | None = None  # the last request to book it
    undo: float = 0.0  # when it would be due without that booking
    origin: str | None = None  # the last one served
    queued: int = 0
    ended: int = 0
    gap: float = 0.0  # as last booked
    quiet: float = 0.0  # the end of its last pause or hold, and why that began, for readers
    why: str | None = None
    delay: float | None = None  # in place of the crawl's
    slowed: float = 0.0  # these four are from its `HostUpdate`s
    slots: int = 0
    slowed_why: str | None = None
    version: int = 0


_SAVE_HOST = f"INSERT OR REPLACE INTO hosts VALUES (?{', ?' * len(Host.__struct_fields__)})"


class Queue:
    """Hosts, counters and wake-ups are gathered in memory and written once, by `flush`."""

    def __init__(self, database: Database, run: Run, now: float) -> None:
        self._db = database
        self._run = run
        self._totals = run.totals
        self._now = now
        self._hosts: dict[str, Host] = {}
        self.woken: dict[str, str] = {}  # origin: host
        self._offered: dict[bytes, int] = {}  # key: depth
        self._items: list[tuple[int, bytes]] = []
        self._sites: dict[str, SiteTally] = {}
        self._freed: set[str] = set()
        self._scores: Counter[bytes] = Counter()
        self.counters: Counter[str] = Counter()

    def add(self, entry: Entry, take: bool = False) -> bool:
        """Queue a request. With `take`, a key that was given up counts as new."""
        number = self._run.last_request + 1
        if entry.filtered and not take:
            if self._offered.get(entry.key, math.inf) <= entry.depth:  # as by a page's neighbours
                return False
            self._offered[entry.key] = entry.depth
        if entry.filtered and not self._db.changed(
            "INSERT OR IGNORE INTO seen VALUES (?, ?)", entry.key, number
        ):
            (holder,) = self._db.row("SELECT request FROM seen WHERE key = ?", entry.key)
            if not (take and holder is None):
                self._lower(holder, entry)
                return False
            self._db.execute("UPDATE seen SET request = ? WHERE key = ?", (number, entry.key))
        self._run.last_request = number
        level = FIRST if entry.goes_first else entry.depth if self._run.by_depth else None
        self._db.execute(
            "INSERT INTO requests (id, key, origin, host, rank, depth, level, priority, login,"
            " payload) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (
                number,
                entry.key,
                entry.origin,
                entry.host,
                rank(entry.depth, entry.priority, entry.login, self._run.by_depth, entry.goes_first)
                + TAB_RANKS * entry.needs_tab,
                entry.depth,
                None if entry.login else level,
                entry.priority,
                entry.login,
                entry.payload,
            ),
        )
        self._totals.pending += 1
        self.host(entry.host).queued += 1
        self._run.finished = False
        self._run.uses_tabs |= entry.needs_tab
        self._run.has_firsts |= entry.goes_first
        self.woken[entry.origin] = entry.host
        self.step(entry.login, 1)
        return True

    def _lower(self, request: int | None, entry: Entry) -> None:
        deeper = self._db.row(
            "SELECT priority, login, rank > ?, level FROM requests"
            " WHERE id = ? AND depth > ? AND due IS NOT NULL",
            TAB_RANKS // 2,
            request,
            entry.depth,
        )
        if deeper:
            priority, login, needs_tab, level = deeper
            new_rank = rank(entry.depth, priority, login, self._run.by_depth, level == FIRST)
            self._db.execute(
                "UPDATE requests SET depth = ?1, level = min(level, ?1), rank = ?2 WHERE id = ?3",
                (entry.depth, new_rank + TAB_RANKS * needs_tab, request),
            )
            self.woken[entry.origin] = entry.host

    def step(self, login: int, change: int) -> None:
        """Count the unfinished steps of the current login."""
        if login and login == self._run.session and self._run.steps > 0:
            self._run.steps += change
            if not self._run.steps:
                self._freed.add(LOGIN)

    def log_in_again(self) -> None:
        self._run.session += 1
        self._run.steps = -1

    def gather(self, results: Results, found: bool = False) -> None:
        """`found` says that it came from a page. Seeds are offered again on every resume."""
        for entry in results.entries:
            if not self.add(entry) and found:
                self.counters["duplicates"] += 1
        for item in results.items:
            self._log(item)
        for held in results.held:
            if self._is_new(held.key):
                self._hold(held.parts)
        for file in results.files:
            self._end_file(file)
        for record in results.records:
            if self._is_new(record.key):
                self._list(record)
        if results.links:
            self._db.executemany("INSERT OR IGNORE INTO links VALUES (?, ?)", results.links)

    def _is_new(self, key: bytes | None) -> bool:
        return key is None or self._db.changed("INSERT OR IGNORE INTO seen VALUES (?, 0)", key)

    def _log(self, item: bytes) -> None:
        self._totals.items += 1
        self._items.append((self._totals.items, item))

    def _hold(self, parts: list[bytes]) -> None:
        """It waits for the last of its files that has not ended, as that tends to end last."""
        filled, is_complete = list(parts), True
        for at in range(len(parts) - 2, 0, -2):
            if not (
                row := self._db.row("SELECT result, has_come FROM files WHERE key = ?", parts[at])
            ):
                self._db.execute("INSERT INTO held VALUES (?, ?)", (parts[at], encode(parts)))
                self._count_held(1)
                return
            filled[at], is_complete = row[0], is_complete and row[1]
        if not is_complete:
            self.counters["items/incomplete"] += 1
        self._log(b"".join(filled))

    def _end_file(self, file: FileResult) -> None:
        self._db.execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?)", astuple(file))
        waiting = self._db.rows("DELETE FROM held WHERE file = ? RETURNING rowid, parts", file.key)
        for _, parts in sorted(waiting):
            self._count_held(-1)
            self._hold(msgspec.msgpack.decode(parts))

    def forget_missing_files(self) -> None:
        self._db.execute(
            "DELETE FROM seen WHERE key IN (SELECT key FROM files WHERE NOT has_come);"
            " DELETE FROM files WHERE NOT has_come"
        )

    def _count_held(self, change: int) -> None:
        self._run.held_items += change
        self.counters["items/waiting"] += change

    def _list(self, record: Record) -> None:
        self._db.execute(
            "INSERT INTO records (skipped, data) VALUES (?, ?)", (record.skipped, encode(record))
        )
        self.counters.update(record.counters)
        self._totals.skipped += record.skipped
        self._totals.failed += not record.skipped

    def settle(self, settlement: Settlement, worker: str) -> bool:
        lease = self._db.row(
            f"SELECT {_LEASE} FROM leases WHERE key = ? AND worker = ? AND token = ?",
            settlement.key,
            worker,
            settlement.token,
        )
        if lease is None:
            return False
        request, _, host, booked, _, login, session = lease
        self._release(settlement.key, lease)
        if booked:
            self._rebook(self.host(booked), settlement)
        for name, change in settlement.counters.items():
            self.counters[name] += change
        if settlement.cookies and session == self._run.session:
            self.keep_cookies(settlement.cookies)
        if scoring := settlement.scoring:
            are_new = [self._is_new(key) for key in scoring.unless_seen]
            self._scores.update(scoring.raised if all(are_new) else scoring.instead)
        if site := settlement.site:
            tally = self._sites.setdefault(site.name, SiteTally(site.name))
            tally.items += site.items
            tally.failures += site.failures
        match settlement.outcome:
            case Again() | Moved() if request is None:
                pass
            case Again(wait, payload):
                self._run.errors += payload is not None
                self._totals.pending += 1
                self._db.execute(
                    "UPDATE requests SET due = ?, payload = coalesce(?, payload) WHERE id = ?",
                    (self._now + wait if wait > 0 else 0, payload, request),
                )
                return True
            case Done(results, is_page):
                self._totals.done += 1
                self._totals.pages += is_page and not login
                self.gather(results, found=True)
            case Failed(results, record):
                self._totals.pages += bool(results.items)
                self._run.errors += not record.skipped
                self._list(record)
                self.gather(results, found=True)
            case Moved(entry, if_merged):
                if entry.filtered:
                    self._db.execute(
                        "UPDATE seen SET request = NULL WHERE key = ?", (settlement.key,)
                    )
                is_merged = not self.add(entry, take=True)
                if is_merged and if_merged:
                    self._list(if_merged)
                elif is_merged:
                    self._totals.done += 1
        if request is not None:
            self._db.execute("DELETE FROM requests WHERE id = ?", (request,))
            self.host(host).queued -= 1
            self.host(host).ended += 1
            self.step(login, -1)
        return True

    def keep_cookies(self, cookies: Cookies) -> None:
        self._run.cookie_version += 1
        self._db.executemany(
            "INSERT OR REPLACE INTO cookies VALUES (?, ?, ?)",
            [(*cookie, self._run.cookie_version) for cookie in cookies.items()],
        )
        forgotten = self._run.cookie_version - COOKIE_HISTORY
        self._db.execute("DELETE FROM cookies WHERE version = ? AND value = x''", [forgotten])

    def vacate(self, vacating: Vacating, worker: str) -> None:
        query = "SELECT booked FROM leases WHERE key = ? AND worker = ? AND token = ?"
        (booked,) = self._db.row(query, vacating.key, worker, vacating.token) or ("",)
        if booked:
            self._db.execute("UPDATE leases SET booked = '' WHERE key = ?", (vacating.key,))
            self._free_slot(booked)
            self._rebook(self.host(booked), vacating)

    def _free_slot(self, host: str) -> None:
        self.host(host).active -= 1
        self._freed.add(host)

    def _release(self, key: bytes, lease: Any) -> None:
        request, origin, host, booked, is_check, _, _ = lease
        self._db.execute("DELETE FROM leases WHERE key = ?", (key,))
        self._totals.active -= request is not None
        if booked:
            self._free_slot(booked)
        self.woken[origin] = host
        self._freed.add(host)
        if is_check:
            self._db.execute("UPDATE origins SET checking = 0 WHERE name = ?", (origin,))

    def _rebook(self, host: Host, settlement: Settlement | Vacating) -> None:
        if settlement.next_start is not None:
            start = settlement.next_start
            if self._run.has_cut_a_gap:  # the worker went by the gap that its lease came with
                start = min(start, self._now + max(host.gap, host.slowed))
            host.due, host.undo = max(host.due, start), max(host.undo, start)
        elif host.booked == settlement.key:
            host.due, host.booked = host.undo, None

    def dismiss(self, worker: str) -> None:
        query = f"SELECT key, {_LEASE} FROM leases WHERE worker = ?"
        for key, *lease in self._db.rows(query, worker):
            self._release(key, lease)
            self._totals.pending += lease[0] is not None
            self._db.execute(
                "UPDATE requests SET due = 0, crashes = crashes + ? WHERE id = ?",
                (not lease[4], lease[0]),
            )
        self._db.execute("UPDATE duties SET owner = NULL WHERE owner = ?", (worker,))
        if self._db.changed("DELETE FROM workers WHERE id = ?", worker) and self._run.steps > 0:
            self.log_in_again()

    def update_origin(self, update: OriginUpdate) -> None:
        if update.pause or update.why:
            host = self.host(update.host)
            if update.pause:
                host.paused = max(host.paused, self._now + update.pause)
            host.quiet = max(host.quiet, self._now + max(update.pause, update.hold))
            host.why = update.why
        applied = self._db.changed(
            "UPDATE origins SET condition = ?, gap = ?, via = ?, shut = ?, held = max(held, ?),"
            " open_until = coalesce(?, open_until), version = version + ?"
            " WHERE name = ? AND version = coalesce(?, version)",
            update.condition,
            update.gap,
            update.via,
            update.shut,
            self._now + update.hold,
            None if update.open_for is None else self._now + update.open_for,
            not update.good,
            update.origin,
            update.version,
        )
        if applied and update.robots is not None:
            self._db.execute(
                "INSERT OR REPLACE INTO robots VALUES (?, ?)", (update.origin, update.robots)
            )

    def update_host(self, update: HostUpdate) -> None:
        host = self.host(update.host)
        if update.version == host.version:
            host.slowed, host.slots = update.gap, update.slots
            host.slowed_why = (
                (update.why or host.slowed_why) if update.gap or update.slots else None
            )
            host.version += update.why is not None
            self._freed.add(update.host)

    def reopen(self) -> None:
        """Give the origins that were shut another probe."""
        self._db.execute("UPDATE origins SET open_until = 0, shut = 0 WHERE shut")

    def set_delay(self, name: str, delay: float | None) -> None:
        """The booked gap is cut to the new one, as far as robots.txt and slowdowns allow."""
        host = self.host(name)
        host.delay = delay
        if not host.origin:
            return
        (least,) = self._db.row("SELECT gap FROM origins WHERE name = ?", host.origin) or (0.0,)
        usual, _ = self._run.paces.get(name) or (self._run.delay, 0)
        gap = max(least, host.slowed, min(host.gap, usual if delay is None else delay))
        if gap != host.gap:
            self._run.has_cut_a_gap = True
            due = host.due - host.gap + gap
            host.due, host.undo, host.gap = due, min(host.undo, due), gap
            self._db.execute(
                "UPDATE origins SET due = ?1 WHERE parked IS NULL AND due > ?1"
                " AND ?2 IN (host, via)",
                (self._now, name),
            )

    def sample(self) -> None:
        number, run = int(self._now / SAMPLE), self._run
        if number != run.sampled:
            run.sampled = number
            figures = number, self._now, run.totals.done, run.errors, run.totals.items
            self._db.execute("INSERT OR REPLACE INTO history VALUES (?, ?, ?, ?, ?)", figures)
            if number % SPARSE:
                self._db.execute("DELETE FROM history WHERE number = ?", (number - SAMPLES,))

    def host(self, name: str) -> Host:
        if name not in self._hosts:
            row = self._db.row("SELECT * FROM hosts WHERE name = ?", name)
            self._hosts[name] = Host(*row[1:]) if row else Host()
        return self._hosts[name]

    def wake(self) -> None:
        for origin, host in self.woken.items():
            self._db.execute(
                "INSERT INTO origins (name, host, due) VALUES (?1, ?2, ?3) ON CONFLICT"
                " DO UPDATE SET parked = NULL, due = min(coalesce(due, ?3), ?3)",
                (origin, host, self._now),
            )
        for host in self._freed:
            self._db.execute("UPDATE origins SET parked = NULL WHERE parked = ?", (host,))
        self.woken.clear()
        self._freed.clear()

    def flush(self) -> None:
        if self._items:
            self._db.executemany("INSERT INTO items VALUES (?, ?)", self._items)
        self.wake()
        for name, host in self._hosts.items():
            self._db.execute(
                _SAVE_HOST,
                (name, *astuple(host)),
            )
        for site in self._sites.values():
            self._db.execute(
                "INSERT INTO sites VALUES (?1, ?2, ?3)"
                " ON CONFLICT DO UPDATE SET items = items + ?2, failures = failures + ?3",
                astuple(site),
            )
        shelves.raise_numbers(self._db, self._scores)
        for counter in self.counters.items():
            self._db.execute(
                "INSERT INTO counters VALUES (?1, ?2) ON CONFLICT DO UPDATE SET value = value + ?2",
                counter,
            )
