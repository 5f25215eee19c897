"""One request, one outcome."""

import asyncio
import logging
import random
import traceback
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus

from msgspec.structs import replace

from silkline import kwargs, tally
from silkline.engine import jobs
from silkline.engine.callbacks import Callbacks
from silkline.engine.check import Checker
from silkline.engine.items import missing_fields
from silkline.engine.jobs import Jobs, Parent
from silkline.engine.login import Logins
from silkline.engine.outbox import Outbox
from silkline.engine.wire import Ticket, Wire
from silkline.errors import LoggedOut, Retry, Skip, Stop
from silkline.fetch.protocol import Call, Fault, Reply
from silkline.model import Job, Request, Tries
from silkline.report import Note
from silkline.response import Failure, Response
from silkline.rules import health, identity, origins, pace, redirects, retry, urls
from silkline.rules.retry import Attempt, Trouble
from silkline.spider import Spider
from silkline.store.protocol import Again, Done, Failed, Harvest, Moved, Outcome, Settlement
from silkline.values import without_password

log = logging.getLogger("silkline")
MAX_CRASHES = 4
_NO_TRIES = Tries()
_NOT_REPEATED = "it may have reached the server, so it is not repeated without idempotent=True"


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
        self._tries = ticket.job.tries or _NO_TRIES
        self._response: Response | None = None
        self._status: int | None = None
        self._exhausted = False

    async def run(self) -> None:
        ticket, lease = self._ticket, self._lease
        try:
            outcome = await self._visit()
        except asyncio.CancelledError:  # the worker is stopping
            outcome = self._put_back("the crawl was stopped while this was in flight")
        self._parts.outbox.settle(
            Settlement(
                lease.key, lease.token, outcome, ticket.next_start, ticket.counters, ticket.cookies
            ),
            ticket.offered,
        )

    async def _visit(self) -> Outcome:
        parts, ticket, lease, job = self._parts, self._ticket, self._lease, self._job
        if lease.check:
            await parts.checker.check(ticket)
            return Again()
        if lease.login and lease.login != ticket.session:  # a step of a login that was abandoned
            return Done(Harvest())
        if job.once and lease.crashes:
            return await self._fail("crashed", f"its worker died; {_NOT_REPEATED}")
        if lease.crashes >= MAX_CRASHES:
            return await self._fail("crashed", f"{lease.crashes} workers died while they held it")
        if given_up := ticket.condition.given_up:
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
        call.wants_body = self._spider.wants_body
        returned = job.first is not None and job.first.url == job.url
        call.fresh = bool(self._tries.used or self._tries.logouts or self._lease.login or returned)
        return call

    async def _on_fault(self, fault: Fault) -> Outcome:
        self._status = fault.status
        self._count(f"error/{fault.kind}")
        if fault.kind == "too_large":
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
        accept = self._settings.accept_status if job.accept is None else job.accept
        named = accept != "all" and status in accept
        retried = status in self._settings.retry_status
        if retried or status in (429, 503):
            now = self._ticket.store_time()
            told = pace.retry_after(headers.get("retry-after"), headers.get("date"), now)
            if again := self._retry(retry.trouble_of(status), told, allowed=retried):
                return again
            if told and told > self._settings.max_wait:
                why = f"{_describe(status)}, with a Retry-After of {told:g} s, past --max-wait"
                return await self._fail("http", why)
        elif status in redirects.STATUSES and "location" in headers and not named:
            self._note_answer()
            return await self._follow(status, headers["location"])
        else:
            self._note_answer()
        if 200 <= status < 300 or named or accept == "all":
            return await self._call_back(self._response)
        return await self._fail("http", _describe(status))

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
            self._lease.key, self._tries, retries, ticket.condition, settings, now, chance
        ).rule(trouble, told)
        self._tries = ruling.tries
        if change := ruling.change:
            self._parts.outbox.publish(self._lease, change)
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
        hop = redirects.follow(replace(job, tries=replace(self._tries, sent=0)), status, url)
        if not (lease.login or self._spider.allows(url, hop.home or hop.seed)):
            return await self._fail("scope", f"redirects out of scope, to {url}", skipped=True)
        self._count("redirect/count")
        key = self._parts.jobs.key(hop) if self._spider.merge_redirects else None
        return Moved(jobs.entry(hop, key, lease.depth, lease.login))

    async def _call_back(self, response: Response) -> Outcome:
        job = self._job
        try:
            harvest = await self._run(job.callback or "parse", response, kwargs.unpack(job.kwargs))
        except Retry as reason:
            self._tries = replace(self._tries, sent=self._tries.sent - 1)  # counted again below
            why = str(reason) or "the callback asked for a retry"
            return self._retry(Trouble.PAGE) or await self._fail("rejected", why)
        except LoggedOut as reason:
            return await self._logged_out(str(reason))
        except Skip as reason:
            return self._listed(reason.kind, str(reason), Harvest(), skipped=True)
        except Stop as reason:
            return self._stop(reason)
        except (Exception, SystemExit) as error:
            return await self._fail("callback", f"{type(error).__name__}: {error}", error=error)
        self._parts.logins.worked(self._ticket)
        return Done(harvest)

    async def _run(self, name: str, subject: object, arguments: dict[str, object]) -> Harvest:
        parent = Parent(self._job, self._lease.depth, self._lease.login)
        given = await self._parts.callbacks.run(name, subject, arguments, parent)
        if isinstance(subject, Response) and (required := self._settings.required_fields):
            for item in given.harvest.items:
                for field in missing_fields(item, required):
                    self._count(health.MISSING + field)
        for counter in given.counters.items():
            self._count(*counter)
        self._ticket.offered = given.offered
        return given.harvest

    async def _logged_out(self, reason: str) -> Outcome:
        if why := self._parts.logins.logged_out(self._ticket, self._tries.logouts):
            return await self._fail("rejected", f"{why}: {reason}" if reason else why)
        self._tries = replace(self._tries, logouts=self._tries.logouts + 1)
        return self._again()

    def _stop(self, reason: Stop) -> Outcome:
        why = str(reason) or "the spider raised Stop"
        if self._lease.login:
            self._parts.logins.failed(self._ticket.session, why)
            return Done(Harvest())
        self._parts.outbox.batch.halt = why
        return self._put_back(f"the spider stopped the crawl: {why}")

    def _put_back(self, why: str) -> Outcome:
        if (
            self._job.once
            and self._ticket.was_sent
            and not (self._lease.check or self._lease.login)
        ):
            return self._listed("crashed", why, Harvest())
        return Again()

    async def _fail(
        self, kind: str, message: str, *, skipped: bool = False, error: BaseException | None = None
    ) -> Outcome:
        """Give the errback its turn, and put the request on the list whatever that does."""
        if self._lease.login and kind == "crashed":  # its login has already started over
            return Done(Harvest())
        harvest, errback_error = Harvest(), None
        try:
            failure = Failure(
                kind=kind,
                message=message,
                request=self._request(),
                attempts=self._tries.sent,
                status=self._status,
                response=self._response,
                error=error,
                skipped=skipped,
            )
            harvest = await self._run(self._job.errback or "on_error", failure, {})
        except Stop as reason:
            self._parts.outbox.batch.halt = str(reason) or "the spider raised Stop"
        except LoggedOut:
            if not self._parts.logins.logged_out(self._ticket, self._tries.logouts):
                self._tries = replace(self._tries, logouts=self._tries.logouts + 1)
                return self._again()
        except (Exception, SystemExit) as raised:
            errback_error = raised
            message += f"; then its errback raised {type(raised).__name__}: {raised}"
        if self._lease.login:
            errors = _traceback(error, errback_error)
            why = f"{self._job.url}: {message}"
            self._parts.logins.failed(self._ticket.session, why, errors)
            return Done(Harvest())
        if harvest.items:
            self._count(health.ERRBACK_ITEMS, len(harvest.items))
        return self._listed(kind, message, harvest, skipped, _traceback(error, errback_error))

    def _request(self) -> Request:
        return self._parts.jobs.request(self._job)

    def _listed(
        self,
        kind: str,
        message: str,
        harvest: Harvest,
        skipped: bool = False,
        errors: str | None = None,
    ) -> Failed:
        job, lease = self._job, self._lease
        # A merged redirect holds the key of its last URL, so that is the one to list and retry.
        asked: Job = job if self._spider.merge_redirects else job.first or job
        spent = asked.once and (self._ticket.was_sent or job.hops > 0 or lease.crashes > 0)
        if spent and _NOT_REPEATED not in message and not skipped:
            message += f"; {_NOT_REPEATED}"
        note = Note(
            url=asked.url,
            kind=kind,
            status=self._status,
            attempts=self._tries.sent,
            message=message if asked.url == job.url else f"{message} (at {job.url})",
            referrer=job.referrer,
            traceback=errors,
        )
        counters = [health.CALLBACK_ERRORS] if errors else []
        if skipped:
            return Failed(harvest, jobs.record(note, True, *counters))
        broken_link = kind == "http" and self._status in (404, 410) and job.referrer is not None
        counters.append(health.BROKEN_LINKS if broken_link else "log/error")
        if self._exhausted:
            counters.append("retry/max_reached")
        again = jobs.entry(replace(asked, tries=None, hops=0), None, lease.depth)
        if self._spider.merge_redirects:
            again.key = lease.key
        record = jobs.record(note, False, *counters, retry=None if spent else again)
        level = logging.DEBUG if broken_link else logging.ERROR
        log.log(level, "%s failed (%s): %s", note.url, kind, note.message, extra={"trace": errors})
        return Failed(harvest, record)

    def _count(self, name: str, change: int = 1) -> None:
        tally.add(self._ticket.counters, name, change)


def _describe(status: int) -> str:
    try:
        return f"HTTP {status} {HTTPStatus(status).phrase}"
    except ValueError:
        return f"HTTP {status}"


def _traceback(*errors: BaseException | None) -> str | None:
    lines = [line for error in errors if error for line in traceback.format_exception(error)]
    return without_password("".join(lines)).encode(errors="replace").decode()[-20_000:] or None
