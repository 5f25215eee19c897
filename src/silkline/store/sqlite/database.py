"""The file: its tables, its format version and its transactions."""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import apsw
import msgspec

from silkline.errors import StoreError, UsageError
from silkline.report import Totals
from silkline.store.protocol import Shelf

FORMAT = 2
_APPLICATION = int.from_bytes(b"silk")
_LOCK_POLL = 0.0005
_LOCK_PATIENCE = 120.0

# The tables of format 1. A new file gets these, and then each upgrade.
_SCHEMA = """
CREATE TABLE crawl (data BLOB NOT NULL);
CREATE TABLE workers (id TEXT PRIMARY KEY, data BLOB, heard REAL) WITHOUT ROWID;
CREATE TABLE hosts (
    name TEXT PRIMARY KEY, active INT, due REAL, paused REAL, booked BLOB, undo REAL, origin TEXT,
    queued INT, ended INT, gap REAL, quiet REAL, why TEXT, delay REAL
) WITHOUT ROWID;

-- `due` is null while an origin has nothing ready; `parked` names the host that it waits for.
CREATE TABLE origins (
    name TEXT PRIMARY KEY, host TEXT, due REAL, parked TEXT, held REAL DEFAULT 0,
    open_until REAL DEFAULT 0, checking INT DEFAULT 0, via TEXT, gap REAL DEFAULT 0,
    condition BLOB DEFAULT x'', version INT DEFAULT 0, shut INT DEFAULT 0
) WITHOUT ROWID;
CREATE INDEX origins_due ON origins (due) WHERE parked IS NULL AND due IS NOT NULL;
CREATE INDEX origins_parked ON origins (parked) WHERE parked IS NOT NULL;
CREATE TABLE robots (origin TEXT PRIMARY KEY, body BLOB);

-- `request` is null once the request that held the key was redirected away from it.
CREATE TABLE seen (key BLOB PRIMARY KEY, request INT) WITHOUT ROWID;
-- `due` is 0 when a request is ready, a time while it waits for a retry, and null while leased.
CREATE TABLE requests (
    id INTEGER PRIMARY KEY, key BLOB, origin TEXT, host TEXT, rank INT, depth INT, level INT,
    priority INT, login INT, due REAL DEFAULT 0, crashes INT DEFAULT 0, payload BLOB
);
CREATE INDEX requests_ready ON requests (origin, rank) WHERE due = 0;
CREATE INDEX requests_waiting ON requests (due) WHERE due > 0;
CREATE INDEX requests_level ON requests (host, level) WHERE level IS NOT NULL;
-- `request` is null for an errand, and `booked` is empty once the slot has been given up.
CREATE TABLE leases (
    key BLOB PRIMARY KEY, request INT, worker TEXT, token INT, origin TEXT, host TEXT,
    booked TEXT, is_check INT, login INT, session INT
) WITHOUT ROWID;

CREATE TABLE items (id INTEGER PRIMARY KEY, data BLOB);
CREATE TABLE records (id INTEGER PRIMARY KEY, skipped INT, data BLOB);
CREATE INDEX records_kind ON records (skipped);
CREATE TABLE links (target BLOB, source TEXT, PRIMARY KEY (target, source)) WITHOUT ROWID;
CREATE TABLE history (number INTEGER PRIMARY KEY, time REAL, done INT, errors INT, items INT);
CREATE TABLE counters (name TEXT PRIMARY KEY, value INT) WITHOUT ROWID;
CREATE TABLE cookies (name BLOB PRIMARY KEY, value BLOB, version INT) WITHOUT ROWID;
CREATE INDEX cookies_version ON cookies (version);
CREATE TABLE duties (
    name TEXT PRIMARY KEY, output INT, owner TEXT, position INT, mark BLOB, done INT
) WITHOUT ROWID;
"""
_UPGRADES = {
    2: """
ALTER TABLE hosts ADD COLUMN slowed REAL DEFAULT 0;
ALTER TABLE hosts ADD COLUMN slots INT DEFAULT 0;
ALTER TABLE hosts ADD COLUMN slowed_why TEXT;
ALTER TABLE hosts ADD COLUMN version INT DEFAULT 0;
CREATE TABLE sites (name TEXT UNIQUE, items INT, failures INT);
CREATE TABLE memos (name TEXT PRIMARY KEY, value BLOB);
""",
}
# Format 2 may lack these, and gets them when it is opened.
_ADDITIONS = """
CREATE TABLE IF NOT EXISTS shelves (shelf INT, key BLOB, value BLOB, UNIQUE (shelf, key));
CREATE INDEX IF NOT EXISTS shelves_in_order ON shelves (shelf);
-- The number of the last run to reach each key of the shelf of pages.
CREATE TABLE IF NOT EXISTS reached (key BLOB PRIMARY KEY, run INT) WITHOUT ROWID;
CREATE TABLE IF NOT EXISTS files (key BLOB PRIMARY KEY, result BLOB, has_come INT) WITHOUT ROWID;
-- An item that is held, with one of the files that it still waits for.
CREATE TABLE IF NOT EXISTS held (file BLOB, parts BLOB);
CREATE INDEX IF NOT EXISTS held_for ON held (file);
"""
_OF_ONE_RUN = (
    "sites origins robots seen requests leases items records links history counters cookies duties"
    " files held"
)


class Run(msgspec.Struct):
    """What is kept of the current run besides its tables."""

    id: str = ""
    by_depth: bool = False
    by_domain: bool = False
    url_rule: int = 1
    finished: bool = False
    cleared: bool = False
    paused: bool = False
    errors: int = 0
    delay: float = 0.0  # as last leased with
    paces: dict[str, tuple[float, int]] = {}  # likewise
    sampled: int = 0
    settled_at: float = 0.0
    halt: str | None = None
    totals: Totals = msgspec.field(default_factory=Totals)
    last_request: int = 0
    cookie_version: int = 0
    session: int = 0
    steps: int = 0  # of the login under way; -1 while one is wanted
    uses_tabs: bool = False  # a request has needed one
    has_firsts: bool = False  # a request has gone first
    has_cut_a_gap: bool = False  # steering has changed one that was already booked
    held_items: int = 0


class Crawl(msgspec.Struct):
    """The one row of `crawl`."""

    definition: bytes = b""
    terms: bytes = b""
    outputs: list[str] = []
    verdict: bytes | None = None
    baseline: int = 0
    healthy_items: int | None = None
    runs: int = 0  # how many have begun
    run: Run = msgspec.field(default_factory=Run)


_decode = msgspec.msgpack.Decoder(Crawl).decode
encode = msgspec.msgpack.Encoder().encode


class Database:
    """One connection to a state file, which it creates if need be."""

    def __init__(self, path: Path) -> None:
        self.path = path
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            if not path.exists():  # it will hold cookies; SQLite gives its log the same mode
                os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
            self._connection = apsw.Connection(str(path))
        except (OSError, apsw.Error) as error:
            raise UsageError(f"cannot open the state {path}: {error}") from None
        self._connection.set_busy_handler(_wait_for_lock)
        cursor = self._connection.cursor()  # one for all: each statement is read to its end
        self.execute, self.executemany = cursor.execute, cursor.executemany
        try:
            with self._translated():
                self._prepare()
        except BaseException:
            self.close()
            raise

    def _prepare(self) -> None:
        application, version, tables = self.row(
            "SELECT *, (SELECT count(*) FROM sqlite_schema)"
            " FROM pragma_application_id, pragma_user_version"
        )
        if (tables or version or application) and application != _APPLICATION:
            raise UsageError(f"{self.path} is a database, but not a silkline state")
        if version > FORMAT:
            raise UsageError(
                f"{self.path} is from a newer silkline (format {version}); upgrade to open it"
            )
        self.execute("PRAGMA synchronous = NORMAL; PRAGMA cache_size = -12288").fetchall()
        self.execute("PRAGMA wal_autocheckpoint = 4000").fetchall()
        if not tables:
            self._create()
        if version < FORMAT or not self.row("SELECT 1 FROM sqlite_schema WHERE name = 'held_for'"):
            self._upgrade()

    def _create(self) -> None:
        self.path.chmod(0o600)
        tries = 0
        while True:
            try:  # changing the journal does not wait for other workers as other statements do
                self.execute("PRAGMA journal_mode = WAL").fetchall()
                break
            except apsw.BusyError:
                if not _wait_for_lock(tries := tries + 1):
                    raise

    def _upgrade(self) -> None:
        self.execute("BEGIN IMMEDIATE")
        (version,) = self.row("PRAGMA user_version")  # another worker may have been first
        if not version:
            self.execute(_SCHEMA)
            self.execute("INSERT INTO crawl VALUES (?)", (encode(Crawl()),))
        for to, statements in _UPGRADES.items():
            if version < to:
                self.execute(statements)
        self.execute(_ADDITIONS)
        self.execute(f"PRAGMA application_id = {_APPLICATION}; PRAGMA user_version = {FORMAT}")
        self.execute("COMMIT")

    @contextmanager
    def transaction(self, write: bool = True) -> Iterator[Crawl]:
        """Changes to the `Crawl` that it gives are committed with the rest."""
        with self._translated():
            self.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            try:
                (before,) = self.row("SELECT data FROM crawl")
                yield (crawl := _decode(before))
                if (after := encode(crawl)) != before:
                    self.execute("UPDATE crawl SET data = ?", (after,))
                self.execute("COMMIT")
            finally:
                if self._connection.in_transaction:
                    self.execute("ROLLBACK")

    @contextmanager
    def _translated(self) -> Iterator[None]:
        try:
            yield
        except apsw.NotADBError:
            raise UsageError(f"{self.path} is not a silkline state") from None
        except (apsw.FullError, apsw.IOError) as error:
            hint = ", as when the disk is full" * isinstance(error, apsw.IOError)
            raise StoreError(f"cannot write {self.path}: {error}{hint}") from None
        except apsw.Error as error:
            raise StoreError(f"cannot use the state {self.path}: {error}") from None

    def row(self, query: str, *values: Any) -> Any:
        """The only row of a query, or None."""
        rows = self.execute(query, values).fetchall()
        return rows[0] if rows else None

    def rows(self, query: str, *values: Any) -> list[Any]:
        return self.execute(query, values).fetchall()

    def changed(self, statement: str, *values: Any) -> bool:
        self.execute(statement, values)
        return self._connection.changes() > 0

    def clear_run(self, now: float, delay: float) -> None:
        """`delay` is the crawl's own, to which a gap that was steered is cut."""
        gap = (
            "min(gap, max(?1, slowed,"
            " coalesce((SELECT gap FROM origins WHERE name = hosts.origin), 0)))"
        )
        self.execute(
            f"UPDATE hosts SET due = due - gap + {gap}, gap = {gap} WHERE delay IS NOT NULL",
            (delay,),
        )
        for table in _OF_ONE_RUN.split():
            self.execute(f"DELETE FROM {table}")
        self.execute("DELETE FROM shelves WHERE shelf = ?", (Shelf.RUN,))
        self.execute("DELETE FROM hosts WHERE max(due, paused) < ?", (now,))
        self.execute("UPDATE hosts SET active = 0, queued = 0, ended = 0, delay = NULL")

    def shrink(self) -> None:
        with self._translated():
            self.execute("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)").fetchall()

    def close(self) -> None:
        self._connection.close(force=True)


def _wait_for_lock(tries: int) -> bool:
    # SQLite's own handler sleeps up to 100 ms, far longer than a worker holds the lock.
    time.sleep(_LOCK_POLL if tries < 200 else 20 * _LOCK_POLL)
    return tries < _LOCK_PATIENCE / (20 * _LOCK_POLL)
