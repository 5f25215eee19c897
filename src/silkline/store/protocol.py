"""What a store does. Every method is one atomic transition, for each host if there are shards.

Requests queue by origin, because robots.txt and outages belong to an origin. Pace, slots and
pauses are kept by host, across its origins: a name, or under `--pace-by domain` a whole domain.
Times are the store's own, in Unix seconds. Nothing is promised of the order between hosts, nor
that a key which was seen for one host, or for a record, counts as seen for another.

`Entry` and `Record` are stored as arrays, so the order of their fields is part of the format.
"""

from collections.abc import Iterable
from enum import IntEnum
from typing import Literal, Protocol, TypeAlias

from msgspec import Struct, field

from silkline.report import Totals

SILENCE = 10.0  # a worker unheard for this long is dead
SUSPECT = 2  # a request that was in this many dead workers' hands is leased alone
LATEST = 50  # items that can always be looked at
SAMPLE = 5  # seconds between samples of the totals
SAMPLES, SPARSE = 720, 60  # beyond the last SAMPLES of them, one in SPARSE is kept
# When many origins wait for one host, those past the first few are looked at again only about when
# their turn could come, or every few seconds. Otherwise each lease would cost a look at them all.
FRONT_OF_LINE, LEAST_TURN, LONGEST_LOOK = 8, 0.01, 5.0
# The priority of an item's file, above any that a spider can give. Its depth is always 0.
DOWNLOAD = 2**30 + 2**20
_LEVEL = 2**32


class Entry(Struct, array_like=True, gc=False):
    """A request to queue. One that is `filtered` is dropped if its key has been seen.

    If the request with that key is still waiting at a greater depth, its depth is lowered. The
    key of one that is not filtered must not be that of any other unfinished request.
    """

    key: bytes
    origin: str
    host: str
    payload: bytes
    depth: int = 0
    priority: int = 0
    filtered: bool = True
    login: int = 0  # the session whose login this is a step of
    needs_tab: bool = False  # it is leased only to a worker with a free tab in its browser
    goes_first: bool = False  # its host's other requests wait until it has ended


class Record(Struct, array_like=True):
    """A line of the list of failed or skipped requests."""

    note: bytes
    counters: list[str]  # each is 1 higher for as long as the line is listed
    skipped: bool = False
    retry: Entry | None = None
    key: bytes | None = None  # if given, the line is dropped when this has been seen


class HeldItem(Struct):
    """An item that joins the log once its files have ended, whether they came or not."""

    parts: list[bytes]  # pieces of its entry; between each two is a file's key, for its result
    key: bytes | None = None  # if given, the item is dropped when this has been seen


class FileResult(Struct, array_like=True):
    """How the request for a file has ended. An item that lacks one counts as `items/incomplete`."""

    key: bytes
    result: bytes  # as JSON
    has_come: bool = True


class Results(Struct):
    """What a callback or a run of seeds gave."""

    items: list[bytes] = []
    entries: list[Entry] = []
    records: list[Record] = []
    links: list[tuple[bytes, str]] = []  # a target's key, and the URL of a page that links to it
    held: list[HeldItem] = []
    files: list[FileResult] = []


class Done(Struct, tag="done"):
    """The callback returned, and gave these results."""

    results: Results
    is_page: bool = True  # counts towards `Batch.max_pages`


class Failed(Struct, tag="failed"):
    """The request failed or was skipped, as its record says. The results are its errback's."""

    results: Results
    record: Record


class Again(Struct, tag="again"):
    """The request returns to its place in the queue, after `wait` seconds."""

    wait: float = 0.0
    payload: bytes | None = None


class Moved(Struct, tag="moved"):
    """The request was redirected, and goes on as `entry`.

    If that is filtered, the request gives up its own key, if seen, and takes the entry's. A key
    that was given up still counts as seen, but can be taken. If another request holds the key,
    that one will get the page, and this one is listed as `if_merged`, or is done if that is None.
    """

    entry: Entry
    if_merged: Record | None = None


Outcome: TypeAlias = Done | Failed | Again | Moved
COOKIE_HISTORY = 1000  # changes of the cookies for which a deletion is remembered
Cookies: TypeAlias = dict[bytes, bytes]  # by name; an empty value is a deleted cookie


class SiteTally(Struct):
    """What one site's requests came to in this run, or what one of them adds to that."""

    name: str
    items: int = 0
    failures: int = 0


class Shelf(IntEnum):
    """Where values are kept by key. Only `fresh` empties them all. The numbers are stored."""

    PAGES = 0  # what is known of each page, until `Store.forget`
    ITEMS = 1  # what is known of each item; only the feed's duty puts these two
    ITEM_BODIES = 2  # the items themselves, which are needed far less often
    RUN = 3  # emptied with the rest of its run


class Shelving(Struct):
    """Changes to the shelves, which commit together with a page or with a duty's progress."""

    put: list[tuple[Shelf, bytes, bytes]] = []  # a key and its value; an empty value deletes it
    reached: list[bytes] = []  # keys of `PAGES` that this run has use for, besides those put


class Scoring(Struct, array_like=True):
    """Raises some numbers on `Shelf.RUN` by 1. They are kept as decimal digits.

    The keys in `unless_seen` count as seen from then on. If any already did, `instead` is raised
    in the place of `raised`.
    """

    raised: list[bytes]
    unless_seen: list[bytes] = []
    instead: list[bytes] = []


class Settlement(Struct):
    """The end of a lease. It has no effect unless the lease still holds."""

    key: bytes
    token: int
    outcome: Outcome
    next_start: float | None = None  # for the host; None if nothing was sent, to undo its booking
    counters: dict[str, int] = {}
    cookies: Cookies = {}  # ignored if a login has begun since the lease
    site: SiteTally | None = None
    shelving: Shelving | None = None
    scoring: Scoring | None = None


class Vacating(Struct):
    """A lease gives up its host's slot, and goes on holding its request."""

    key: bytes
    token: int
    next_start: float | None = None  # as in `Settlement`


class Errand(Struct):
    """Asks for a lease on a request that is in no queue, since only its worker has use for it.

    The lease takes a slot and a start like any other, and goes before the queue. It is never
    `active` or `pending`. Settling it counts a `Done` or lists a `Failed`, and ends it either way.
    """

    key: bytes
    origin: str
    host: str
    may_probe: bool = True  # or else it is leased as if no probe were due


class OriginUpdate(Struct):
    """What a reply showed about an origin, and what follows for its host.

    If another update has come since `version`, or the origin was never queued, only `pause`
    applies.
    """

    origin: str
    host: str
    version: int | None  # of the condition that it was worked out from; None always applies
    condition: bytes
    gap: float = 0.0  # the least gap between starts, where that is above the crawl's delay
    pause: float = 0.0  # seconds in which nothing is leased for any origin of the host
    hold: float = 0.0  # the same, for this origin alone
    open_for: float | None = None  # seconds until the next probe; None leaves that as it is
    good: bool = False  # good news keeps the version, so bad news that crossed it still applies
    shut: bool = False  # it was given up; a worker that joins makes a probe due
    via: str | None = None  # the host to book for the next probe, if not the origin's own
    robots: bytes | None = None
    why: str | None = None  # the reason for a pause or a hold, for readers


class HostUpdate(Struct):
    """A slower pace for a host that struggles, or a faster one as it recovers.

    It is ignored if a slowdown has come since `version`, so that the requests which were in flight
    together slow the host once.
    """

    host: str
    version: int
    gap: float  # the least gap between starts, or 0
    slots: int  # the most requests at once, or 0 for the crawl's own number
    why: str | None = None  # for a slowdown; None is a recovery


class Login(Struct):
    """The first steps of a login. Other requests wait until these and their children end."""

    session: int
    entries: list[Entry]


class TakenSeed(Struct):
    """A seed from `peek`. Its results count only if this batch is the one to remove it."""

    key: str
    seed: bytes
    results: Results


class Batch(Struct):
    """All that a worker has finished, and what it would like next."""

    settlements: list[Settlement] = []
    updates: list[OriginUpdate] = []
    host_updates: list[HostUpdate] = []
    memos: dict[str, bytes] = {}  # see `Store.memo`
    seeds: Results = field(default_factory=Results)
    counters: dict[str, int] = {}
    login: Login | None = None
    logged_out: int = 0  # a session that no longer works; if it is the current one, log in again
    halt: str | None = None  # a reason for every worker to stop
    want: int = 0
    idle: bool = True  # the worker will hold no other lease
    max_pages: int | None = None  # lease no page that could take `Totals.pages` past this
    per_host: int = 2
    delay: float = 0.0
    paces: dict[str, tuple[float, int]] = {}  # the `delay` and `per_host` of single hosts
    share: int | None = None  # the most slots of one host that this worker may have
    taken: list[TakenSeed] = []
    holding: dict[str, int] = {}  # slots that it has already, by host
    tabs: int = 0  # how many of the leases may need one; other requests pass those that must wait
    vacating: list[Vacating] = []
    errands: list[Errand] = []  # one that is not granted is forgotten
    cookies: Cookies = {}  # from no page


class Lease(Struct, gc=False):
    """A request that one worker may send now. Its host's slot and start time are booked."""

    key: bytes
    token: int
    origin: str
    host: str  # the one that was booked
    payload: bytes
    depth: int
    login: int  # as in `Entry`
    crashes: int  # workers that died while they held it
    needs_probe: bool  # probe the origin instead, as by its robots.txt, and give the request back
    condition: bytes
    version: int
    gap: float
    slowed: float = 0.0  # these three are as in the last `HostUpdate`
    slots: int = 0
    host_version: int = 0
    needs_tab: bool = False


class Turn(Struct):
    """The store's answer to a batch."""

    now: float
    totals: Totals
    leases: list[Lease] = []
    lost: list[bytes] = []  # keys whose leases no longer held
    next_due: float | None = None
    cookies: Cookies = {}  # those that changed since this worker's last turn, oldest first
    session: int = 0
    logged_in: bool = True
    log_in: bool = False  # this worker is to send the session's `Login`
    halt: str | None = None
    gone: bool = False  # the run that this worker joined is no longer in the store
    workers: int = 1
    new_seeds: int = 0
    resync: bool = False  # the store may have lost its last writes since the previous turn
    all_cookies: bool = False  # it is too far behind to hear of each deletion, so it gets them all
    errands: list[Lease] = []
    held_items: int = 0  # that are waiting for files


class Worker(Struct):
    """A process that takes part in a crawl."""

    id: str
    machine: str
    pid: int


class Joining(Struct):
    """A worker's terms. `run` is the id to give a new run, should one begin."""

    worker: Worker
    run: str
    definition: bytes
    outputs: list[str] = []
    terms: bytes = b""  # kept for readers: the health rules of the last worker to join
    by_depth: bool = False  # finish each level of a host before the next
    login: bool = False
    by_domain: bool = False  # only kept, so that all of a run's entries name their hosts alike
    url_rule: int = 1  # likewise, so that they have the same fingerprints
    again: bool = False
    fresh: bool = False
    baseline: int = 0  # for a crawl whose first run this begins
    readers: list[str] = []  # duties that read the item log as outputs do, and write nowhere
    feeds: list[str] = []  # outputs that do not read the item log
    shards: int | None = None  # for a new run, if not the store's own choice


class Joined(Struct):
    """`different` and `cleared` are refusals: another crawl's state, or only a verdict."""

    how: Literal["began", "resumed", "joined", "different", "cleared"]
    run: str


class Duty(Struct):
    """Work that one worker does at a time: reading seeds, or writing one output.

    A duty has no owner once its worker is gone, and is no longer done when a worker joins alone.
    """

    name: str
    output: bool = False
    owner: str | None = None
    position: int = 0  # in the item log
    mark: bytes = b""
    done: bool = False
    mine: bool = False
    unsure: int = 0  # how many of its last items an output may yet lose; the log keeps them


class Snapshot(Struct):
    """The crawl at one moment, without its lists."""

    run: str = ""
    definition: bytes = b""
    terms: bytes = b""
    finished: bool = False
    cleared: bool = False
    verdict: bytes | None = None  # of the last run to finish
    baseline: int = 0  # the `healthy_items` of the last healthy run before this one
    halt: str | None = None
    paused: bool = False
    by_domain: bool = False  # these three are as the run began
    url_rule: int = 1
    shards: int = 1
    dropped: int = 0  # items that are no longer in the log, because every output has them
    totals: Totals = field(default_factory=Totals)
    counters: dict[str, int] = {}
    workers: list[Worker] = []  # those alive
    duties: list[Duty] = []
    outputs: list[str] = []  # of every run
    latest: "Sample | None" = None  # as of the last settlement


class Finishing(Struct):
    """What a worker ends a run with."""

    verdict: bytes
    items: int  # the length of the item log that it judged
    healthy_items: int | None = None  # the next run's baseline, if this one is healthy
    replace: bool = False  # whether it takes the place of a verdict that the run already has
    clear: bool = False  # discard all else
    memos: dict[str, bytes] = {}  # these outlast even `clear`


class HostView(Struct):
    """A host, as `silkline status` and the dashboard show it."""

    name: str
    queued: int  # pending or active
    active: int
    ended: int
    gap: float  # between request starts, as last booked
    paused_for: float
    why: str | None  # the reason for its last pause
    delay: float | None  # as steered
    slowed: str | None = None  # why it is below the crawl's pace, while it is
    slots: int = 0  # the most requests at once meanwhile, or 0 for the usual


class Sample(Struct):
    """Totals at a moment. `errors` are attempts that were retried or failed."""

    time: float
    done: int
    errors: int
    items: int


class Steering(Struct):
    """A pause lasts until it is lifted or a worker joins alone; a delay lasts for the run."""

    paused: bool | None = None
    host: str | None = None
    delay: float | None = None  # for `host`, in place of the crawl's; None puts that back


def busiest(hosts: Iterable[HostView], limit: int) -> list[HostView]:
    return sorted(hosts, key=lambda host: (-host.paused_for, -host.queued, host.name))[:limit]


def rank(depth: int, priority: int, login: int, by_depth: bool, goes_first: bool = False) -> int:
    """A request's place in its origin's queue. Equal ranks go in order of arrival."""
    if login:
        return -_LEVEL
    if goes_first:
        return -_LEVEL // 2
    return (depth * _LEVEL if by_depth else 0) - priority


class Store(Protocol):
    """One crawl's state, as one worker or reader sees it. Methods raise `StoreError`."""

    async def join(self, joining: Joining) -> Joined:
        """Become a worker of the current run, or of a new one.

        A new run begins if there is none, if `again` finds the last one finished, or if `fresh`
        finds no other worker alive. Hosts keep their pace and pauses from run to run.
        """

    async def settle(self, batch: Batch) -> Turn:
        """Commit a batch, then lease what is due."""

    async def beat(self, worker: Worker, reap: bool) -> list[Worker]:
        """Say that a worker is alive, and with `reap` dismiss the silent. Returns all workers.

        A worker that was itself unheard for half of `SILENCE` dismisses nobody, since it may be
        the store that stood still.
        """

    async def dismiss(self, worker: str) -> None:
        """Remove a worker. Its leases return as crashed, and a login under way starts over."""

    async def snapshot(self) -> Snapshot:
        """Read the crawl as it is now."""

    async def robots(self, origin: str) -> bytes:
        """The robots.txt of an origin's last update that had one."""

    async def paused_for(self, host: str) -> float:
        """The seconds that are left of a host's pause, or 0."""

    async def items(self, after: int, limit: int) -> list[bytes]:
        """The item log, from position `after`."""

    async def latest(self) -> list[bytes]:
        """Up to `LATEST` recent items in order, even if they have been dropped from the log."""

    async def records(self, skipped: bool, after: int, limit: int) -> list[tuple[int, bytes]]:
        """The notes of failed or skipped requests, each with a number to pass as `after`.

        Such a number may have thousands of digits.
        """

    async def links(self, key: bytes) -> list[str]:
        """The pages that link to a key, of those that results have named."""

    async def memo(self, name: str) -> bytes:
        """What was last kept under a name, in this run or an earlier one, or else nothing."""

    async def keep(self, memos: dict[str, bytes]) -> None:
        """As in a batch, but for anyone and at any time."""

    async def recall(self, shelf: Shelf, keys: list[bytes], host: str | None = None) -> list[bytes]:
        """The value of each key, or else nothing.

        With a `host` it may be quicker, and may miss what the pages of other hosts have put.
        """

    async def scores(self, keys: list[bytes], host: str | None = None) -> list[int]:
        """The numbers that `Scoring` has raised. `host` is as for `recall`."""

    async def reserve(
        self, key: bytes, value: bytes, budget: bytes = b"", limit: int | None = None
    ) -> bytes:
        """Give a key of `Shelf.RUN` a value unless it has one, and return the one that it has.

        It gets none if `limit` other keys have been given theirs under the same `budget`. A key
        always comes with the same `budget`.
        """

    async def browse(self, shelf: Shelf, cursor: int) -> tuple[int, dict[bytes, bytes]]:
        """Some of a shelf, from cursor 0. The next cursor is 0 after the last.

        A key may come twice. A cursor is good only until the store restarts.
        """

    async def forget(self, runs: int) -> None:
        """Take off `Shelf.PAGES` what none of the last `runs` runs has reached. It is in steps."""

    async def sites(self, cursor: int) -> tuple[int, list[SiteTally]]:
        """Some of this run's tallies, from cursor 0. The next cursor is 0 after the last."""

    async def hosts(self, limit: int) -> list[HostView]:
        """Paused hosts first, then those with the most requests left."""

    async def history(self) -> list[Sample]:
        """Samples over the whole run, oldest first."""

    async def peek(self, key: str, limit: int) -> list[bytes]:
        """The next seeds that other programs have left under a key. Only Redis has any."""

    async def steer(self, steering: Steering) -> None:
        """Change the course of every worker."""

    async def retry_failed(self) -> int:
        """Queue the failures that can be retried, take them off the list, and count them.

        Origins that were shut get another probe. Files that did not come are forgotten, so that an
        item which wants one from now on has it asked for again.
        """

    async def claim(self, name: str, output: bool) -> Duty:
        """Take a duty unless it has an owner. Returns it in either case."""

    async def save(
        self,
        duty: Duty,
        results: Results | None = None,
        shelving: Shelving | None = None,
        counters: dict[str, int] | None = None,
    ) -> bool:
        """Record progress, with what it gave. After False, claim the duty again to see it.

        `counters` are set to their values, not raised by them.
        """

    async def finish(self, finishing: Finishing) -> bool:
        """End the run, unless a request, an unjudged item or an owned duty is left."""

    async def close(self) -> None:
        """Let go of files and connections."""
