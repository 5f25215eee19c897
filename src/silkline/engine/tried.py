"""What a request has been through, and when it is tried again."""

import logging
import random

from msgspec.structs import replace

from silkline.engine import jobs
from silkline.engine.outbox import Outbox
from silkline.engine.wire import Ticket
from silkline.rules import origins, urls
from silkline.rules.job import Job, Tries
from silkline.rules.retry import Attempt, Trouble
from silkline.spider import Spider, tally
from silkline.spider.response import Response
from silkline.store.protocol import Again, Moved, Outcome

log = logging.getLogger("silkline")
_NO_TRIES = Tries()


class Tried:
    """One lease's attempt, on top of those before it."""

    def __init__(self, ticket: Ticket, spider: Spider, outbox: Outbox) -> None:
        self._ticket = ticket
        self._lease = ticket.lease
        self._job = ticket.job
        self._spider = spider
        self._settings = spider.settings
        self._outbox = outbox
        # The login that the request was first sent under, which a redirect may outlast.
        self.session = ticket.job.session if ticket.job.hops else ticket.session
        self.merges = spider.merge_redirects and not ticket.job.unfiltered
        self.tries = ticket.job.tries or _NO_TRIES
        self.response: Response | None = None
        self.status: int | None = None
        self.exhausted = False

    def note_answer(self) -> None:
        self.tries = replace(self.tries, sent=self.tries.sent + 1)
        if change := origins.answered(self._ticket.condition, self._settings):
            self._outbox.publish(self._lease, change)

    def retry(
        self, trouble: Trouble, told: float | None = None, allowed: bool = True
    ) -> Again | None:
        """Publish what the trouble says of the host, and return the next attempt, if any."""
        ticket, job, settings = self._ticket, self._job, self._settings
        retries = settings.retries if job.retries is None else job.retries
        now, chance = ticket.store_time(), random.random()
        ruling = Attempt(
            self._lease.key,
            self.tries,
            retries,
            ticket.condition,
            settings,
            now,
            chance,
            self._spider.counts_every_attempt,
        ).rule(trouble, told)
        self.tries = ruling.tries
        if change := ruling.change:
            asked = f" with Retry-After {told:g} s" if told else ""
            why = f"it answered {self.status}{asked}" if change.pause else None
            self._outbox.publish(self._lease, change, why=why)
            if change.pause:
                self.count("host/pauses")
                host, status = self._lease.host, self.status
                log.warning("%s answered %s: pausing it for %.3g s", host, status, change.pause)
        if not allowed or (job.once and ticket.was_sent):
            return None
        if ruling.wait is None:
            self.exhausted = True
            return None
        self.count("retry/count")
        return Again(ruling.wait, jobs.encode(replace(job, tries=self.tries)))

    @property
    def beginning(self) -> Job:
        """The request before its redirects, if that may be sent again; or else its last hop."""
        first = self._job.first
        return self._job if not first or first.once or self.merges else first

    def start_over(self, wait: float = 0.0) -> Outcome:
        """Ask for the page that was wanted, not the error or login page that it led to."""
        job, lease = replace(self.beginning, tries=self.tries), self._lease
        if urls.origin_of(job.url) == lease.origin:
            return Again(wait, jobs.encode(job))
        if wait:  # a request can wait only in the queue that it is in
            return Again(wait, jobs.encode(replace(self._job, tries=self.tries, restart=True)))
        return Moved(jobs.entry(job, None, lease.depth, lease.login))

    def count(self, name: str, change: int = 1) -> None:
        tally.add(self._ticket.counters, name, change)
