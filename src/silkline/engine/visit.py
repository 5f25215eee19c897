"""One request, one outcome."""

import asyncio
import logging
import random
import time
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from silkline import kwargs, tally
from silkline.engine import jobs, listing
from silkline.engine.callbacks import Callbacks
from silkline.engine.check import Checker
from silkline.engine.items import missing_fields
from silkline.engine.jobs import Jobs, Parent
from silkline.engine.login import Logins
from silkline.engine.outbox import Outbox
from silkline.engine.wire import Ticket, Wire
from silkline.errors import LoggedOut, OutputError, PageLimitError, Retry, Skip, Stop
from silkline.fetch.protocol import Call, Fault, Reply
from silkline.model import Job, Tries
from silkline.report import Note
from silkline.response import Failure, Response
from silkline.rules import health, identity, origins, pace, redirects, retry, urls
from silkline.rules.retry import Attempt, Trouble
from silkline.spider import Spider
from silkline.store.protocol import Again, Done, Failed, Harvest, Moved, Outcome, Settlement

log = logging.getLogger("silkline")
MAX_CRASHES = 4
_NO_TRIES = Tries()


@dataclass(frozen=True)
class Parts:
    """What every visit works with."""

    spider: Spider
    jobs: Jobs
    callbacks: Callbacks
    wire: Wire
    checker: Checker
    logins: Logins
    outbox: Outbox


class Visit:
    def __init__(self, parts: Parts, ticket: Ticket) -> None:
        self._parts = parts
        self._spider = parts.spider
        self._settings = parts.spider.settings
        self._ticket = ticket
        self._lease = ticket.lease
        self._job = ticket.job
        # The login that the request was first sent under, which a redirect may outlast.
        self._session = ticket.job.session if ticket.job.hops else ticket.session
        self._tries = ticket.job.tries or _NO_TRIES
        self._response: Response | None = None
        self._status: int | None = None
        self._exhausted = False
        self._merges = parts.spider.merge_redirects and not ticket.job.unfiltered
        self._skip: Skip | None = None

    async def run(self) -> None:
        try:
            self._settle(await self._visit())
        except (asyncio.CancelledError, OutputError) as error:  # either way, the worker is stopping
            self._settle(self._put_back("crashed", "the crawl stopped while this was in flight"))
            if isinstance(error, OutputError):
                raise

    def _settle(self, outcome: Outcome) -> None:
        ticket, lease = self._ticket, self._lease
        self._spider.on_attempt(ticket.counters)
        self._parts.outbox.settle(
            Settlement(
                lease.key, lease.token, outcome, ticket.next_start, ticket.counters, ticket.cookies
            ),
            ticket.offered,
        )

    async def _visit(self) -> Outcome:
        parts, ticket, lease, job = self._parts, self._ticket, self._lease, self._job
        if lease.check:
            refusal = await parts.checker.check(ticket)
            return (
                await self._fail(refusal.kind, refusal.message, skipped=True)
                if refusal
                else Again()
            )
        if lease.login and lease.login != ticket.session:  # a step of a login that was abandoned
            return Done(Harvest())
        if job.once and lease.crashes:
            return await self._fail("crashed", "its worker died")
        if lease.crashes >= MAX_CRASHES:
            return await self._fail("crashed", f"{lease.crashes} workers died while they held it")
        if self._session != ticket.session and self._beginning is not job:
            return self._start_over()  # the redirect may have been to the login page
        if given_up := ticket.condition.given_up:
            self._exhausted = given_up[0] != "robots"
            return await self._fail(*given_up, skipped=given_up[0] == "robots")
        if parts.checker.is_outdated(ticket):
            parts.outbox.publish(lease, origins.Change(ticket.condition, open_for=0.0))
            return Again()
        if not (
            self._settings.ignore_robots or (await parts.checker.rules(ticket)).allows(job.url)
        ):
            return await self._fail("robots", "robots.txt disallows it", skipped=True)

        blocked = parts.callbacks.blocked
        match await parts.wire.send(ticket, call := self._call()):
            case None:
                return Again()
            case Reply() as reply:
                return await self._on_reply(reply)
            case Fault("timeout") if (
                parts.callbacks.blocked - blocked > call.timeout / 2 and not job.once
            ):
                return Again()  # the time went to this worker's callbacks, not to the host
            case Fault() as fault:
                return await self._on_fault(fault)

    def _call(self) -> Call:
        job = self._job
        call = self._parts.wire.call(self._ticket, job.url, self._tries.sent)
        if job.referrer and (referrer := identity.referrer(job.referrer, job.url)):
            call.headers = {"Referer": referrer, **call.headers}
        if job.headers:
            own = set(map(str.lower, job.headers))
            call.headers = {k: v for k, v in call.headers.items() if k.lower() not in own}
            call.headers |= job.headers
        call.method, call.body, call.once = job.method, job.body, job.once
        call.secret = bool(self._lease.login)
        call.wants_body = None if job.callback else self._spider.wants_body
        call.max_size, call.raw = max(job.max_size or call.max_size, 1), job.raw
        returned = job.first is not None and job.first.url == job.url
        call.fresh = bool(self._tries.used or self._tries.logouts or self._lease.login or returned)
        return call

    async def _on_fault(self, fault: Fault) -> Outcome:
        self._status = fault.status
        if fault.kind == "private":
            return await self._fail(fault.kind, fault.message, skipped=True)
        self._count(f"error/{fault.kind}")
        if fault.undecodable and not (self._job.raw or self._job.once):
            return Again(0.0, jobs.encode(replace(self._job, raw=True)))
        if fault.final:
            self._note_answer()
            return await self._fail(fault.kind, fault.message)
        if self._ticket.was_sent:
            trouble = Trouble.PAGE if fault.status else Trouble.UNCLEAR
        else:  # with a choice of proxies, one that fails says nothing of the host
            choice = self._job.proxy or len(self._settings.proxy) > 1
            trouble = Trouble.PAGE if choice else Trouble.UNREACHABLE
        return self._retry(trouble) or await self._fail(fault.kind, fault.message)

    async def _on_reply(self, reply: Reply) -> Outcome:
        job, status, headers = self._job, reply.status, reply.headers
        self._ticket.counters |= {f"status/{status}": 1, "bytes": len(reply.body)}
        self._status = status
        self._response = Response(
            job.url,
            reply.body,
            status=status,
            headers=headers,
            request=partial(self._parts.jobs.request, job),
            depth=self._lease.depth,
            home=job.home or job.seed,
            is_known=self._parts.jobs.known.has,
        )
        self._response.referrer, self._response.redirects = job.referrer, job.redirects
        self._response.seconds = time.monotonic() - self._ticket.leased_at
        accept = self._settings.accept_status if job.accept is None else job.accept
        named = accept != "all" and status in accept
        retried = status in self._settings.retry_status
        if retried or status in (429, 503):
            now = self._ticket.store_time()
            told = pace.retry_after(headers.get("retry-after"), headers.get("date"), now)
            if again := self._retry(retry.trouble_of(status), told, allowed=retried):
                return again
            if told and told > self._settings.max_wait:
                why = f"with a Retry-After of {told:g} s, past --max-wait"
                return await self._fail("http", f"{listing.describe(status)}, {why}")
        elif status in redirects.STATUSES and "location" in headers and job.follow and not named:
            self._note_answer()
            return await self._follow(status, headers["location"])
        else:
            self._note_answer()
        if 200 <= status < 300 or named or accept == "all":
            return await self._call_back(self._response)
        return await self._fail("http", listing.describe(status))

    def _note_answer(self) -> None:
        self._tries = replace(self._tries, sent=self._tries.sent + 1)
        if change := origins.answered(self._ticket.condition, self._settings):
            self._parts.outbox.publish(self._lease, change)

    def _retry(
        self, trouble: Trouble, told: float | None = None, allowed: bool = True
    ) -> Again | None:
        """Publish what the trouble says of the host, and return the next attempt, if any."""
        ticket, job, settings = self._ticket, self._job, self._settings
        retries = settings.retries if job.retries is None else job.retries
        now, chance = ticket.store_time(), random.random()
        ruling = Attempt(
            self._lease.key,
            self._tries,
            retries,
            ticket.condition,
            settings,
            now,
            chance,
            self._spider.counts_every_attempt,
        ).rule(trouble, told)
        self._tries = ruling.tries
        if change := ruling.change:
            asked = f" with Retry-After {told:g} s" if told else ""
            why = f"it answered {self._status}{asked}" if change.pause else None
            self._parts.outbox.publish(self._lease, change, why=why)
            if change.pause:
                self._count("host/pauses")
                host, status = self._lease.host, self._status
                log.warning("%s answered %s: pausing it for %.3g s", host, status, change.pause)
        if not allowed or (job.once and ticket.was_sent):
            return None
        if ruling.wait is None:
            self._exhausted = True
            return None
        self._count("retry/count")
        return self._again(ruling.wait)

    def _again(self, wait: float = 0.0) -> Again:
        return Again(wait, jobs.encode(replace(self._job, tries=self._tries)))

    @property
    def _beginning(self) -> Job:
        """The request before its redirects, if that may be sent again; or else its last hop."""
        first = self._job.first
        return self._job if not first or first.once or self._merges else first

    def _start_over(self, wait: float = 0.0) -> Outcome:
        """Ask for the page that was wanted, not the error or login page that it led to."""
        job, lease = replace(self._beginning, tries=self._tries), self._lease
        if urls.origin_of(job.url) == lease.origin:
            return Again(wait, jobs.encode(job))
        return Moved(jobs.entry(job, None, lease.depth, lease.login))

    async def _follow(self, status: int, location: str) -> Outcome:
        job, lease = self._job, self._lease
        try:
            url = redirects.target(location, job.url)
        except ValueError:
            return await self._fail("protocol", f"redirects to {location[:200]!r}, not a URL")
        if job.hops >= redirects.MAX_HOPS:
            return await self._fail("redirect_loop", f"still redirects after {job.hops} hops")
        if not urls.is_web(url):
            why = f"redirects to {url[:200]}, which is not http or https"
            return await self._fail("scope", why, skipped=True)
        tries = replace(self._tries, sent=self._tries.sent - 1)  # a hop is not another attempt
        hop = redirects.follow(replace(job, tries=tries, raw=False), status, url)
        if not (lease.login or job.aside or self._spider.allows(url, hop.home or hop.seed)):
            return await self._fail("scope", f"redirects out of scope, to {url}", skipped=True)
        self._count("redirect/count")
        key = self._parts.jobs.key(hop) if self._merges else None
        entry = jobs.entry(replace(hop, session=self._session), key, lease.depth, lease.login)
        if key is None:  # next in line, so that a lost login shows before the whole queue meets it
            entry.priority += 1
        return Moved(entry)

    async def _call_back(self, response: Response) -> Outcome:
        job = self._job
        response.attempts = self._tries.sent
        try:
            harvest = await self._run(job.callback or "parse", response, kwargs.unpack(job.kwargs))
        except Retry as reason:
            self._tries = replace(self._tries, sent=self._tries.sent - 1)  # counted again below
            why = str(reason) or "the callback asked for a retry"
            again = self._retry(Trouble.PAGE)
            return self._start_over(again.wait) if again else await self._fail("rejected", why)
        except LoggedOut as reason:
            if refusal := self._log_in_again():
                why = f"{refusal}: {reason}" if str(reason) else refusal
                return await self._fail("rejected", why)
            return self._start_over()
        except Skip as reason:
            return self._listed(reason.kind, str(reason), Harvest(), skipped=True)
        except MemoryError:
            return await self._fail("too_large", "there was not enough memory to read the page")
        except PageLimitError as limit:
            return await self._fail(limit.kind, str(limit))
        except Stop as reason:
            return self._stop(reason)
        except (Exception, SystemExit) as error:
            return await self._fail("callback", f"{type(error).__name__}: {error}", error=error)
        self._parts.logins.worked(self._ticket, harvest)
        if self._skip:
            return self._listed(self._skip.kind, str(self._skip), harvest, skipped=True)
        if self._exhausted:  # its status is accepted, though another was hoped for
            self._count("retry/max_reached")
        return Done(harvest, is_page=not job.aside)

    async def _run(self, name: str, subject: object, arguments: dict[str, object]) -> Harvest:
        parent = Parent(self._job, self._lease.depth, self._lease.login)
        given = await self._parts.callbacks.run(name, subject, arguments, parent)
        if isinstance(subject, Response) and (required := self._settings.required_fields):
            for item in given.harvest.items:
                for field in missing_fields(item, required):
                    self._count(health.MISSING + field)
        for counter in given.counters.items():
            self._count(*counter)
        self._ticket.offered, self._skip = given.offered, given.skip
        return given.harvest

    def _log_in_again(self) -> str | None:
        """Returns why the request is not to be repeated afterwards, if it is not."""
        job, logouts = self._job, self._tries.logouts
        if why := self._parts.logins.logged_out(self._session, self._lease.login, logouts):
            return why
        self._tries = replace(self._tries, logouts=logouts + 1)
        return "logged out" if (job.first or job).once else None

    def _stop(self, reason: Stop) -> Outcome:
        why = str(reason) or "the spider raised Stop"
        if self._lease.login:
            self._parts.logins.failed(self._ticket.session, why)
            return Done(Harvest())
        self._parts.outbox.batch.halt = why
        return self._put_back("rejected", f"the spider stopped the crawl: {why}")

    def _put_back(self, kind: str, why: str) -> Outcome:
        if (
            self._job.once
            and self._ticket.was_sent
            and not (self._lease.check or self._lease.login)
        ):
            return self._listed(kind, why, Harvest())
        return Again()

    async def _fail(
        self, kind: str, message: str, *, skipped: bool = False, error: BaseException | None = None
    ) -> Outcome:
        """Give the errback its turn, and put the request on the list whatever that does."""
        if self._lease.login and kind == "crashed":  # its login has already started over
            return Done(Harvest())
        harvest, errback_error = Harvest(), None
        if self._response:
            self._response.attempts = self._tries.sent
        try:
            failure = Failure(
                kind=kind,
                message=message,
                request=self._parts.jobs.request(self._job),
                attempts=self._tries.sent,
                status=self._status,
                response=self._response,
                error=error,
                skipped=skipped,
                exhausted=self._exhausted,
            )
            harvest = await self._run(self._job.errback or "on_error", failure, {})
        except Stop as reason:
            self._parts.outbox.batch.halt = str(reason) or "the spider raised Stop"
        except LoggedOut:
            if not self._log_in_again():
                return self._start_over()
        except (Exception, SystemExit) as raised:
            errback_error = raised
            message += f"; then its errback raised {type(raised).__name__}: {raised}"
        trace = listing.trace(error, errback_error)
        if self._lease.login:
            why = f"{self._job.url}: {message}"
            self._parts.logins.failed(self._ticket.session, why, trace)
            return Done(Harvest())
        if harvest.items:
            self._count(health.ERRBACK_ITEMS, len(harvest.items))
        return self._listed(kind, message, harvest, skipped, trace)

    def _listed(
        self,
        kind: str,
        message: str,
        harvest: Harvest,
        skipped: bool = False,
        trace: str | None = None,
    ) -> Failed:
        note = Note(
            url=self._job.url,
            kind=kind,
            status=self._status,
            attempts=self._tries.sent,
            message=message,
            traceback=trace,
        )
        merged, exhausted = self._merges, self._exhausted
        line = listing.record(
            self._ticket, note, skipped=skipped, exhausted=exhausted, merged=merged
        )
        return Failed(harvest, line)

    def _count(self, name: str, change: int = 1) -> None:
        tally.add(self._ticket.counters, name, change)
