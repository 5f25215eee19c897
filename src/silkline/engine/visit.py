"""One request, one outcome: whether to send it, and what its reply or its fault means."""

import asyncio
import time
from functools import partial

from msgspec.structs import replace

from silkline.engine import jobs, listing
from silkline.engine.handover import Handover, Parts
from silkline.engine.tried import Tried
from silkline.engine.wire import Ticket
from silkline.errors import OutputError
from silkline.fetch.protocol import Call, Fault, Reply
from silkline.rules import identity, origins, pace, redirects, retry, urls
from silkline.rules.retry import Trouble
from silkline.spider.response import Response
from silkline.store.protocol import Again, Done, Moved, Outcome, Results, Settlement

MAX_CRASHES = 4


class Visit:
    def __init__(self, parts: Parts, ticket: Ticket) -> None:
        self._parts = parts
        self._spider = parts.spider
        self._settings = parts.spider.settings
        self._ticket = ticket
        self._lease = ticket.lease
        self._job = ticket.job
        self._tried = Tried(ticket, parts.spider, parts.outbox)
        self._handover = Handover(parts, ticket, self._tried)
        self._fail = self._handover.fail

    async def run(self) -> None:
        try:
            self._settle(await self._visit())
        except (asyncio.CancelledError, OutputError) as error:  # either way, the worker is stopping
            self._settle(
                self._handover.put_back("crashed", "the crawl stopped while this was in flight")
            )
            if isinstance(error, OutputError):
                raise

    def _settle(self, outcome: Outcome) -> None:
        ticket, lease = self._ticket, self._lease
        try:
            self._spider.on_attempt(ticket.counters)
        except Exception as error:
            self._spider.stop_crawl(f"on_attempt() raised {type(error).__name__}: {error}")
        self._parts.outbox.settle(
            Settlement(
                lease.key, lease.token, outcome, ticket.next_start, ticket.counters, ticket.cookies
            ),
            ticket.offered,
        )

    async def _visit(self) -> Outcome:
        parts, ticket, lease, job = self._parts, self._ticket, self._lease, self._job
        if lease.needs_robots:
            if refusal := await parts.checker.check(ticket):
                return await self._fail(refusal.kind, refusal.message, skipped=True)
            return Again()
        if lease.login and lease.login != ticket.session:  # a step of a login that was abandoned
            return Done(Results())
        if job.once and lease.crashes:
            return await self._fail("crashed", "its worker died")
        if lease.crashes >= MAX_CRASHES:
            return await self._fail("crashed", f"{lease.crashes} workers died while they held it")
        if self._tried.session != ticket.session and self._tried.beginning is not job:
            return self._tried.start_over()  # the redirect may have been to the login page
        if job.restart:
            return self._tried.start_over()
        if given_up := ticket.condition.given_up:
            self._tried.exhausted = given_up[0] != "robots"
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
        call = self._parts.wire.call(self._ticket, job.url, self._tried.tries.sent)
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
        call.fresh = bool(
            self._tried.tries.used or self._tried.tries.logouts or self._lease.login or returned
        )
        return call

    async def _on_fault(self, fault: Fault) -> Outcome:
        self._tried.status = fault.status
        if fault.kind == "private":
            return await self._fail(fault.kind, fault.message, skipped=True)
        self._tried.count(f"error/{fault.kind}")
        if fault.undecodable and not (self._job.raw or self._job.once):
            return Again(0.0, jobs.encode(replace(self._job, raw=True)))
        if fault.stale and (tries := self._tried.tries).spared < retry.MAX_SPARED:
            spared = replace(tries, spared=tries.spared + 1)
            return Again(0.0, jobs.encode(replace(self._job, tries=spared)))
        if fault.final:
            self._tried.note_answer()
            return await self._fail(fault.kind, fault.message)
        if self._ticket.was_sent:
            trouble = Trouble.PAGE if fault.status else Trouble.UNCLEAR
        else:  # with a choice of proxies, one that fails says nothing of the host
            choice = self._job.proxy or len(self._settings.proxy) > 1
            trouble = Trouble.PAGE if choice else Trouble.UNREACHABLE
        return self._tried.retry(trouble) or await self._fail(fault.kind, fault.message)

    async def _on_reply(self, reply: Reply) -> Outcome:
        job, status, headers = self._job, reply.status, reply.headers
        self._ticket.counters |= {f"status/{status}": 1, "bytes": len(reply.body)}
        self._tried.status = status
        self._tried.response = response = Response(
            job.url,
            reply.body,
            status=status,
            headers=headers,
            request=partial(self._parts.jobs.request, job),
            depth=self._lease.depth,
            home=job.home or job.seed,
            is_known=self._parts.jobs.known.has,
        )
        response.referrer, response.redirects = job.referrer, job.redirects
        response.seconds = time.monotonic() - self._ticket.leased_at
        accept = self._settings.accept_status if job.accept is None else job.accept
        named = accept != "all" and status in accept
        retried = status in self._settings.retry_status
        if retried or status in (429, 503):
            now = self._ticket.store_time()
            told = pace.retry_after(headers.get("retry-after"), headers.get("date"), now)
            if again := self._tried.retry(retry.trouble_of(status), told, allowed=retried):
                return again
            if told and told > self._settings.max_wait:
                why = f"with a Retry-After of {told:g} s, past --max-wait"
                return await self._fail("http", f"{listing.describe(status)}, {why}")
        elif status in redirects.STATUSES and "location" in headers and job.follow and not named:
            self._tried.note_answer()
            return await self._follow(status, headers["location"])
        else:
            self._tried.note_answer()
        if 200 <= status < 300 or named or accept == "all":
            return await self._handover.call_back(response)
        return await self._fail("http", listing.describe(status))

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
        tries = replace(
            self._tried.tries, sent=self._tried.tries.sent - 1
        )  # a hop is not another attempt
        hop = redirects.follow(replace(job, tries=tries, raw=False), status, url)
        try:
            allowed = lease.login or job.aside or self._spider.allows(url, hop.home or hop.seed)
            key = self._parts.jobs.key(hop) if self._tried.merges else None
        except Exception as error:  # in the spider's own `allows` or `fingerprint`
            return await self._fail("callback", f"{type(error).__name__}: {error}", error=error)
        if not allowed:
            return await self._fail("scope", f"redirects out of scope, to {url}", skipped=True)
        self._tried.count("redirect/count")
        entry = jobs.entry(replace(hop, session=self._tried.session), key, lease.depth, lease.login)
        if key is None:  # next in line, so that a lost login shows before the whole queue meets it
            entry.priority += 1
        return Moved(entry)
