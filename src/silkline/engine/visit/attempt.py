"""One try at one request, from its lease to its outcome."""

import time
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import msgspec
from msgspec.structs import replace

from silkline.engine.door import Door
from silkline.engine.records import described
from silkline.engine.visit.memory.recalled import Recalled
from silkline.fetch.protocol import Call, Listener, Reply, Unhooked
from silkline.options.steps import acting_steps
from silkline.rules import counters, scope, urls
from silkline.rules.answers import Answer
from silkline.rules.identity import NO_SECRET
from silkline.rules.job import Job, RetryHistory, decode_job, encode_job
from silkline.rules.origins import Condition
from silkline.rules.page_calls import PageCall
from silkline.spider import tally
from silkline.spider.request import Request
from silkline.spider.response import Response
from silkline.store.protocol import (
    Again,
    Cookies,
    Done,
    Entry,
    Failed,
    Lease,
    Moved,
    Outcome,
    Scoring,
    Settlement,
    Shelving,
    SiteTally,
    Turn,
)

_decode_condition = msgspec.msgpack.Decoder(Condition).decode
_NO_HISTORY = RetryHistory()
_EXCUSED = {counters.BROKEN_LINKS, counters.FORBIDDEN_LINKS}


class Problem(NamedTuple):
    """Why a request fails or is skipped. Its errback hears of it, and then it is listed."""

    kind: str
    message: str
    skipped: bool = False
    error: BaseException | None = None

    @classmethod
    def raised(cls, error: BaseException) -> Self:
        """For an error in the spider's own code."""
        return cls("callback", described(error), error=error)


class Hooked(NamedTuple):
    """A request as `before_send` left it, and the job that this comes to."""

    request: Request
    job: Job
    before: Job
    listener: Listener | None = None
    stores_cookies: bool = False

    def unhooked(self) -> Unhooked:
        added = {name.lower() for name, _ in self.job.headers.items() - self.before.headers.items()}
        return Unhooked(self.before.url.partition("#")[0], self.before.body, added - NO_SECRET)


class Attempt:
    """A lease in a worker's hands. Each step of the visit reads it and adds what it learns."""

    def __init__(
        self, lease: Lease, turn: Turn, leased_at: float, door: Door, merge_redirects: bool
    ) -> None:
        self.lease = lease
        self.turn = turn
        self.door = door
        self.job = job = decode_job(lease.payload)
        self.condition = _decode_condition(lease.condition) if lease.condition else Condition()
        self.session = turn.session  # the login that is current
        self.first_session = job.session if job.hops else turn.session  # before any redirect
        self.merges_redirects = merge_redirects and not (job.dont_filter or job.file or lease.login)
        if (render := job.asked.render) and acting_steps(render):
            self.merges_redirects = False  # where its steps lead is for its callback alone
        self.leased_at = leased_at  # on the monotonic clock
        self._clock_offset = turn.now - leased_at

        self.settings = door.settings_for(job)
        self.history = job.history or _NO_HISTORY
        self.has_slot = True  # it has not given that up for an errand
        self.hooked: Hooked | None = None  # if the spider has hooks
        self.skips_hooks = False  # its job is one that they have made
        self.call: Call | None = None
        self.seconds = 0.0  # that the host took over its reply
        self.slowed_to = lease.slowed  # the gap, with any slowdown that this attempt has caused
        self.answer: Answer | None = None
        self.is_harmless = False  # its answer is known not to be a wall
        self.is_shell = False  # its page is empty for want of scripts
        self.losses: Sequence[PageCall] = ()  # of its rendered page
        self.status: int | None = None
        self.reply: Reply | None = None  # once it is known not to be a wall
        self.response: Response | None = None
        self.exhausted = False  # it has used up its retries
        self.wants_body_errors: list[Exception] = []  # raised in place of the callback

        # For the memory of pages:
        self.recalled: Recalled | None = None
        self.got_a_new_cookie = False
        self.changed_a_cookie = False
        self.leads_to_a_post = False

        # For the settlement:
        self.shelving = Shelving()
        self.shape = b""  # of a site crawl's link, if that has been worked out
        self.scoring: Scoring | None = None
        self.next_start: float | None = None
        self.counters: dict[str, int] = {}
        self.cookies: Cookies = {}
        self.offered: dict[str, int] = {}

    def store_time(self, monotonic: float | None = None) -> float:
        """A moment, or now, on the store's clock."""
        return (monotonic or time.monotonic()) + self._clock_offset

    @property
    def job_as_sent(self) -> Job:
        return self.hooked.job if self.hooked else self.job

    def take_pace_of(self, other: Lease) -> None:
        """What the reply shows of a host is then put down to the one that was booked."""
        terms = "host", "gap", "slowed", "slots", "host_version"
        self.lease = replace(self.lease, **{name: getattr(other, name) for name in terms})

    def too_early(self) -> Again | None:
        """A redirect's Retry-After holds for its target, on whatever host that is."""
        wait = self.job.not_before and self.job.not_before - self.store_time()
        return Again(wait) if wait > 0 else None

    @property
    def was_sent(self) -> bool:
        return self.call is not None and self.call.sent_at is not None

    @property
    def may_repeat(self) -> bool:
        """A POST that may have reached the server is not sent again."""
        return self.job.idempotent or not self.was_sent

    def count(self, name: str, n: int = 1) -> None:
        tally.add(self.counters, name, n)

    def add_to_history(self, **changes: int) -> None:
        """Raise some of the history's figures, as in `sent=1`."""
        raised = {name: getattr(self.history, name) + n for name, n in changes.items()}
        self.history = replace(self.history, **raised)

    def again(self, wait: float = 0.0, **changes: Any) -> Again:
        """Return the request to the queue, with its history and any changes to its job."""
        return Again(wait, encode_job(replace(self.job, history=self.history, **changes)))

    @property
    def beginning(self) -> Job:
        """The request before its redirects, if that may be sent again; or else its last hop."""
        first = self.job.first
        return first if first and first.idempotent and not self.merges_redirects else self.job

    def start_over(self, wait: float = 0.0) -> Outcome:
        """Ask for the page that was wanted, not the error or login page that it led to."""
        job, lease = replace(self.beginning, history=self.history), self.lease
        if urls.origin_of(job.url) == lease.origin:
            return Again(wait, encode_job(job))
        if wait:  # a request can wait only in the queue that it is in
            return self.again(wait, restart=True)
        return Moved(self.entry(job))

    def to_the_back(self, job: Job) -> Moved:
        """Queue it anew behind the others, under the key that it has."""
        entry = self.entry(job)
        entry.key = self.lease.key
        return Moved(entry)

    def entry(self, job: Job, key: bytes | None = None) -> Entry:
        """For a job that takes this one's place. With no `key` it is queued even if seen."""
        return self.door.entry(job, key, self.lease.depth, self.lease.login)

    def settlement(self, outcome: Outcome) -> Settlement:
        key, token, site = self.lease.key, self.lease.token, self._tally(outcome)
        shelving = self.shelving if self.shelving.put or self.shelving.reached else None
        learnt = self.counters, self.cookies, site, shelving, self.scoring
        return Settlement(key, token, outcome, self.next_start, *learnt)

    def _tally(self, outcome: Outcome) -> SiteTally | None:
        is_stood_in = counters.STOOD_IN in self.counters  # so its failure costs the site no items
        if isinstance(outcome, Done) or (is_stood_in and isinstance(outcome, Failed)):
            return SiteTally(
                scope.site_of(self.job.seed), len(outcome.results.items) + len(outcome.results.held)
            )
        if isinstance(outcome, Failed):
            is_excused = outcome.record.skipped or not _EXCUSED.isdisjoint(outcome.record.counters)
            return SiteTally(scope.site_of(self.job.seed), failures=int(not is_excused))
        is_seed = self.job.referrer is None  # it was asked, even if it only redirects
        return SiteTally(scope.site_of(self.job.seed)) if is_seed else None
