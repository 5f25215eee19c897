"""The only network that a rendered page has. Each of its calls passes the crawl's rules here."""

import asyncio
import random
import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import partial

from silkline.engine.batch import NextBatch
from silkline.engine.visit.attempt import Attempt
from silkline.engine.visit.pacing import Pacing, paused
from silkline.engine.visit.render.assets import Assets
from silkline.engine.visit.render.other_robots import OtherRobots
from silkline.engine.visit.robots_probe import RobotsProbe
from silkline.engine.visit.sender import Sender
from silkline.fetch.protocol import Call, Fault, Fetcher, Reply
from silkline.options.settings import Settings
from silkline.rules import answers, counters, media, pace, page_calls, scope, urls
from silkline.rules.headers import media_type
from silkline.rules.job import Job
from silkline.rules.page_calls import Kind, PageCall, Setback
from silkline.store.protocol import Store

SHORT_PAUSE = 5.0  # seconds that a call waits for its host, with its page in a tab
_RESENDINGS = 2  # of a call that gets 429, if the pause is short


@dataclass
class PageUsage:
    """What one page has used. Pictures are counted apart, so that they cannot crowd out data."""

    attempt: Attempt
    job: Job  # the attempt's, unless this is a probe
    calls: Counter[bool] = field(default_factory=Counter)  # these two, by whether it is a picture
    sizes: Counter[bool] = field(default_factory=Counter)
    slots: dict[str, asyncio.Semaphore] = field(
        default_factory=lambda: defaultdict(lambda: asyncio.Semaphore(page_calls.AT_ONCE))
    )


@dataclass(frozen=True)
class PageNetwork:
    """Calls take no lease. They go out under their page's, which keeps the host's pace."""

    settings: Settings
    fetcher: Fetcher
    sender: Sender
    robots: RobotsProbe
    pacing: Pacing
    store: Store
    batch: NextBatch
    other_robots: OtherRobots
    assets: Assets = field(default_factory=Assets)

    async def send(self, page: PageUsage, call: PageCall, seconds: float) -> Reply | None:
        """Notes in `call` what came of it."""
        if any(re.search(each, call.url) for each in self.settings.skip_calls):
            page.attempt.count(counters.CALLS_REFUSED)
            call.kind, call.setback = Kind.UNWANTED, Setback("matches --skip-calls", retries=0)
            return None
        try:
            async with asyncio.timeout(seconds):
                result = await self._kept_or_sent(page, call)
        except TimeoutError:
            result = Setback("got no whole reply within --timeout")
        if isinstance(result, Setback):
            call.setback = result
            return None
        call.status, call.setback = result.status, self._setback(page.attempt, call, result)
        if call.kind is Kind.DATA:
            call.reply_headers, call.reply_body = result.headers, result.body
        return result

    async def _kept_or_sent(self, page: PageUsage, call: PageCall) -> Reply | Setback:
        if refusal := await self._refusal(page, call):
            page.attempt.count(counters.CALLS_REFUSED)
            return refusal
        send = partial(self._send_in_turn, page, call)
        if call.kind is Kind.DATA or call.method != "GET":
            return await send()
        asker = page.attempt.lease.origin, page.job.cookie_jar, page.attempt.session
        how = call.headers.get("Origin"), call.headers.get("Range"), *page.job.headers.items()
        return await self.assets.get((call.url, how, asker), send)

    async def _refusal(self, page: PageUsage, call: PageCall) -> Setback | None:
        if self.settings.ignore_robots:
            return None
        if urls.origin_of(call.url) == page.attempt.lease.origin:
            is_allowed = await self.robots.allows(page.attempt, call.url)
        else:
            rules = await self.other_robots.rules(call.url, partial(self._ask_for_robots, page))
            if isinstance(rules, Setback):
                return rules
            is_allowed = rules.allows(call.url)
        why = "is forbidden by robots.txt (--ignore-robots sends it, if you may)"
        return None if is_allowed else Setback(why, retries=0)

    async def _ask_for_robots(self, page: PageUsage, url: str) -> Reply | Setback:
        return await self._send_in_turn(page, PageCall(url, Kind.ROBOTS))

    async def _send_in_turn(self, page: PageUsage, call: PageCall) -> Reply | Setback:
        host = scope.pace_name(call.url, page.attempt.door.by_domain)
        async with page.slots[host]:
            result = await self._send_once(page, call, host)
            for _ in range(_RESENDINGS if page.job.idempotent or call.method == "GET" else 0):
                if isinstance(result, Reply) and _is_worth_waiting_for(page.attempt, result):
                    result = await self._send_once(page, call, host)
        return result

    async def _send_once(self, page: PageUsage, call: PageCall, host: str) -> Reply | Setback:
        attempt, is_media = page.attempt, call.kind is Kind.MEDIA
        outgoing = self.sender.calls.prepare_for_page(attempt, page.job, call)
        if setback := self._spend(page, is_media, outgoing) or await self._pause(host):
            return setback
        result = await self._fetch(attempt, outgoing)
        if isinstance(result, Fault):
            return page_calls.setback_of(result.kind, result.message, result.final)
        page.sizes[is_media] += len(result.body)
        await self._heed(attempt, host, result)
        return result

    def _spend(self, page: PageUsage, is_media: bool, outgoing: Call) -> Setback | None:
        page.calls[is_media] += 1
        if page.calls[is_media] > self.settings.max_calls:
            why = f"is past --max-calls ({self.settings.max_calls:,})"
        elif page.sizes[is_media] > page_calls.SIZES * outgoing.max_size and not outgoing.truncate:
            why = f"came after {page_calls.SIZES} times --max-size of other replies"
        else:
            return None
        return Setback(why, retries=0, is_past_a_limit=True)

    async def _fetch(self, attempt: Attempt, call: Call) -> Reply | Fault:
        result = await self.fetcher.fetch(call)
        if isinstance(result, Fault) and result.undecodable and call.idempotent:
            call.raw, call.sent_at = True, None
            result = await self.fetcher.fetch(call)
        if call.sent_at:
            attempt.count("render/calls")
        if isinstance(result, Reply):
            attempt.count("bytes", len(result.body))
        return result

    async def _pause(self, host: str) -> Setback | None:
        """Waits out a short one, whichever worker it came from."""
        while True:
            if self.batch.is_pausing(host):
                await self.batch.stored()
            if not (left := await self.store.paused_for(host)):
                return None
            if left > SHORT_PAUSE:
                return Setback(f"has to wait {left:.0f} s for its host", wait=left, blameless=True)
            await asyncio.sleep(left)

    async def _heed(self, attempt: Attempt, host: str, reply: Reply) -> None:
        """Pauses the host for every worker, if the reply asks for that."""
        if reply.status < 300:
            return
        asked = pace.retry_after(reply.headers, attempt.store_time())
        is_refusal = reply.status in pace.SLOW_DOWN
        wait = asked if asked and asked <= self.settings.max_wait else 0.0
        if is_refusal:
            wait = wait or pace.backoff(0, self.settings.backoff, random.random())
        if wait:
            self.batch.pause_host(host, wait, paused(attempt, reply.status, wait, asked, host))
            if is_refusal and host == attempt.lease.host:
                self.pacing.refused(attempt, str(reply.status))
            await self.batch.stored()  # before the next call has this one's place

    def _setback(self, attempt: Attempt, call: PageCall, reply: Reply) -> Setback | None:
        status = reply.status
        why = f"got {answers.described(status)}"
        if status in self.settings.retry_status or status in pace.SLOW_DOWN:
            wait = pace.retry_after(reply.headers, attempt.store_time())
            return Setback(why, status=status, wait=wait)
        # A script may be gone because the site was deployed anew after its page was fetched.
        retries = int(call.kind is Kind.SCRIPT)
        if status >= 400:
            return Setback(why, retries, status)
        if call.kind is Kind.DATA and page_calls.is_only_errors(reply.body):
            return Setback("was answered with errors and no data", retries=1)
        if status < 300 and call.kind is Kind.SCRIPT and media_type(reply.headers) in media.HTML:
            return Setback("got a page of HTML", retries) if reply.body[:1] == b"<" else None
        return None


def _is_worth_waiting_for(attempt: Attempt, reply: Reply) -> bool:
    asked = pace.retry_after(reply.headers, attempt.store_time())
    return reply.status == 429 and (asked or 0.0) <= SHORT_PAUSE
