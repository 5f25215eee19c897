"""Sends a leased request with its headers, cookies and proxy, at the pace that was booked."""

import asyncio
import os
import time
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from silkline.engine.batch import NextBatch
from silkline.engine.visit.attempt import Attempt, Sent
from silkline.engine.visit.bookings import Bookings
from silkline.engine.visit.local_faults import LocalFaults
from silkline.engine.visit.stalls import StallClock
from silkline.fetch.protocol import Call, Fault, Fetcher, Reply
from silkline.options.request import DIRECT, RequestOptions, options_of
from silkline.rules import cookies, identity, media, pace, page_calls, robots, urls
from silkline.rules.headers import overlaid
from silkline.rules.identity import Identity
from silkline.rules.job import Job
from silkline.rules.page_calls import Kind, PageCall
from silkline.spider import Spider
from silkline.spider.request import SAFE_METHODS

_STALE = 1.0  # a lease that has waited this long no longer stands for its place in the host's pace
_LATE = 0.05  # after a hook, which may take as long at every request, and not only by mishap


class Sender:
    """Makes a `Call` of an attempt, and hands it to the fetcher."""

    def __init__(
        self,
        spider: Spider,
        fetcher: Fetcher,
        identity: Identity,
        bookings: Bookings,
        batch: NextBatch,
    ) -> None:
        self.jars = cookies.Jars()
        self._spider = spider
        self._settings = spider.settings
        self._fetcher = fetcher
        self._identity = identity
        self._bookings = bookings
        self._batch = batch
        self._files = Path(spider.settings.files) if spider.settings.files else None
        self._local = LocalFaults(spider.settings)
        self._stalls = StallClock()
        self._replies = 0
        self._latest: dict[str, Call] = {}  # in flight or just ended, for each paced host
        self._in_flight: dict[int, str] = {}  # the origin of each call, by its id

    def is_waiting_for(self, origin: str) -> bool:
        return origin in self._in_flight.values()

    async def send_page(self, attempt: Attempt, call: Call) -> Reply | Fault | None:
        result = await self.send(attempt, call)
        if isinstance(result, Reply):
            attempt.counters |= {
                f"status/{result.status}": 1,
                "bytes": result.size,
            }
        return result

    def prepare_page(self, attempt: Attempt, job: Job) -> Call:
        history, login = attempt.history, attempt.lease.login
        url = job.url.partition("#")[0]
        call = self.prepare(attempt, url, job, history.sent)
        call.secret, call.raw = bool(login), job.raw
        if job.file:
            call.wants_body, call.files = lambda _: False, self._files
        elif (
            not job.callback
        ):  # given the attempt itself, the call would keep its parsed page alive
            errors, may_render = attempt.wants_body_errors, attempt.door.may_render(job)
            call.wants_body = partial(self._wants_body, errors, url, may_render)
            call.files = self._files if self._spider.keeps_unread_files else None
        came_back = job.first is not None and job.first.url == job.url
        call.fresh = came_back or _has_had_trouble(attempt)
        if job.from_page and job.method != "GET":
            self._keep_credentials_from_strangers(call, job, job.from_page)
        if job.referrer and (referrer := identity.referrer(job.referrer, job.url)):
            call.headers = {"Referer": referrer, **call.headers}
        if job.headers:
            call.headers = overlaid(call.headers, job.headers)
        if omitted := job.omit_headers:
            call.headers = {k: v for k, v in call.headers.items() if k.lower() not in omitted}
        return call

    def prepare_for_page(self, attempt: Attempt, job: Job, asked: PageCall) -> Call:
        """For a call of the rendered page of `job`. The browser has given it its cookies."""
        options = RequestOptions(method=asked.method, body=asked.body, cookie_jar=None)
        options.timeout, options.proxy, options.max_size = job.timeout, job.proxy, job.max_size
        options.idempotent = asked.method in SAFE_METHODS
        url, authorization = urls.split_credentials(asked.url)
        call = self.prepare(attempt, url, options, attempt.history.sent, job.url)
        call.secret, call.fresh = bool(attempt.lease.login), _has_had_trouble(attempt)
        self._keep_credentials_from_strangers(call, job, job.url)
        if urls.origin_of(url) == urls.origin_of(job.url):
            call.headers = overlaid(call.headers, page_calls.shared_headers(job.headers))
        if authorization:
            call.headers = overlaid(call.headers, {"Authorization": authorization})
        call.headers = page_calls.headers(call.headers, asked.headers)
        if asked.kind is Kind.ROBOTS:
            call.max_size, call.truncate = robots.MAX_SIZE, True
        return call

    def _keep_credentials_from_strangers(self, call: Call, job: Job, page: str) -> None:
        """A script on a host that the user did not name cannot act as the user elsewhere."""
        is_elsewhere = urls.origin_of(call.url) != urls.origin_of(page)
        if is_elsewhere and not self._identity.is_named(urls.host_of(page), job):
            call.headers = self._identity.public_headers

    def _wants_body(self, errors: list[Exception], url: str, may_render: bool, stated: str) -> bool:
        if may_render and stated in media.HTML:
            return True
        try:
            wants = self._spider.wants_body
            likely = media.likely_type(stated, url)
            return wants(stated) or (likely != stated and wants(likely))
        except Exception as error:  # libcurl would report it as a broken transfer
            errors.append(error)
            return False

    def prepare(
        self,
        attempt: Attempt,
        url: str,
        options: RequestOptions,
        sent: int,
        page: str | None = None,
    ) -> Call:
        """Fill in the crawl's own options and headers. Each time `sent` gets the next proxy.

        `page` is the rendered page that asks for it, if that is not one that the job came from.
        """
        settings, job, host = self._settings, attempt.job, urls.host_of(url)
        filled = options_of(options)
        filled["timeout"] = options.timeout or settings.timeout
        filled["max_size"] = max(options.max_size or int(settings.max_size), 1)
        call = Call(url=url, **filled)
        call.headers = self._identity.headers(job, urls.origin_of(url))
        if call.proxy == DIRECT:
            call.proxy, call.is_direct = None, True
        elif settings.proxy and not call.proxy:
            proxies = self._local.proxies()
            call.proxy = proxies[(attempt.lease.key[0] + sent) % len(proxies)]
        is_named, page = self._identity.is_named(host, job), page or job.from_page
        if page and (origin := urls.origin_of(url)) != urls.origin_of(page):
            is_named = self._identity.names_origin(origin)
        call.public_only = not (settings.allow_private or is_named)
        return call

    def cookie_header(self, call: Call) -> dict[str, str]:
        """Stands for the cookies that the jar would add to a call, if there are any."""
        if call.cookie_jar is None:
            return {}
        lines = self.jars.for_request(call.url, call.headers, call.cookie_jar)
        own = [value for name, value in call.headers.items() if name.lower() == "cookie"]
        return {"cookie": "; ".join([*own, cookies.without_terms(lines)])} if lines else {}

    async def send(self, attempt: Attempt, call: Call) -> Reply | Fault | None:
        """Returns None if the lease should be given back, with nothing held against the request."""
        if sent := attempt.sent:
            call.listener, call.unhooked = sent.listener, sent.unhooked()
            if not self._is_booked_for(attempt, sent):
                return await self._send_as_errand(attempt, call)
        if self._is_too_soon(attempt):
            return None
        return await self._send(attempt, attempt, call)

    def _is_booked_for(self, attempt: Attempt, sent: Sent) -> bool:
        """A hook may have taken long, or have chosen another host."""
        is_moved = urls.origin_of(sent.job.url) != urls.origin_of(sent.before.url)
        is_late = attempt.lease.gap and time.monotonic() - attempt.leased_at > _LATE
        return attempt.has_slot and not (is_moved or is_late or self._is_too_soon(attempt))

    async def _send_as_errand(self, attempt: Attempt, call: Call) -> Reply | Fault | None:
        """Giving the lease back would only run the hook again."""
        self._bookings.vacate(attempt)
        entry = attempt.door.entry(attempt.job_as_sent, os.urandom(urls.KEY_BYTES))
        while True:
            booked = await self._bookings.attempt_at(entry, may_probe=False)
            with self._bookings.held(booked):
                if not self._is_too_soon(booked):
                    attempt.take_pace_of(booked.lease)
                    return await self._send(attempt, booked, call)

    async def _send(self, attempt: Attempt, booked: Attempt, call: Call) -> Reply | Fault | None:
        """`booked` has the host's slot."""
        if call.cookie_jar is not None:
            call.cookie_lines = self.jars.for_request(call.url, call.headers, call.cookie_jar)
        attempt.call, in_jar, passing = call, call.cookie_lines, []
        if call.cookies:
            host = cookies.host_for(call.url, call.headers)
            call.cookie_lines = [*in_jar, *cookies.lines(call.cookies, host)]
            if attempt.sent and not attempt.sent.stores_cookies:
                added = (each for each in call.cookies if each not in attempt.job.cookies)
                passing = cookies.lines(added, host)
        began, stalled, replies = time.monotonic(), self._stalls.seconds, self._replies
        result = await self._fetch(booked, call)
        ended, stalled = time.monotonic(), self._stalls.seconds - stalled
        if isinstance(result, Fault):
            # A request's own proxy is its own affair.
            if result.local and not (call.proxy and attempt.job_as_sent.proxy):
                await self._local.wait_out(call, result)
                return None
            # The time may have gone to code that blocked this worker, and not to the host.
            was_blocked = stalled > (ended - began) / 2
            if result.kind == "timeout" and was_blocked and attempt.may_repeat:
                # That is free while other pages get through, and otherwise only a few times.
                return None if self._replies > replies else replace(result, blameless=True)
            return result
        self._replies += 1
        self._local.got_out()
        attempt.seconds = max(0.0, ended - (call.sent_at or began) - stalled)
        if result.cached:
            booked.next_start = None
            attempt.count("cache/hits")
        after = call.cookie_lines if result.cookies is None else result.cookies
        if after is not in_jar and call.cookie_jar is not None:
            changed = cookies.changes(in_jar, after, call.cookie_jar, passing)
            attempt.cookies = self.jars.take_evicted() | changed
            if attempt.recalled:
                news = cookies.news(call.cookie_lines, after)
                attempt.got_a_new_cookie, attempt.changed_a_cookie = news
        return result

    async def _fetch(self, attempt: Attempt, call: Call) -> Reply | Fault:
        host, gap = attempt.lease.host, attempt.lease.gap
        if gap:
            call.paced = True
            self._latest[host] = call
        self._in_flight[id(call)] = attempt.lease.origin
        try:
            with self._stalls:
                return await self._fetcher.fetch(call)
        finally:
            del self._in_flight[id(call)]
            # Counted from when it really left, which a slow handshake or a busy loop can delay.
            attempt.next_start = attempt.store_time(call.sent_at or attempt.leased_at) + gap
            if gap:  # a lease granted before the store hears of this one may yet be started
                asyncio.get_running_loop().call_later(
                    _STALE if call.sent_at else 0, self._forget, host, call
                )

    def _forget(self, host: str, call: Call) -> None:
        if self._latest.get(host) is call:
            del self._latest[host]

    def _is_too_soon(self, attempt: Attempt) -> bool:
        """Whether this worker knows of a pause or a late start that the store did not."""
        lease, now = attempt.lease, time.monotonic()
        if self._batch.is_pausing(lease.host) or now - attempt.leased_at > _STALE:
            return True
        if latest := self._latest.get(lease.host):
            start = (latest.sent_at or now) + lease.gap / pace.MARGIN
            if start > now:
                attempt.next_start = attempt.store_time(start)
                return True
        return False


def _has_had_trouble(attempt: Attempt) -> bool:
    """If so, or for a login, a reply from `--cache` or from the memory will not do."""
    history = attempt.history
    return bool(history.used or history.logouts or history.withheld or attempt.lease.login)
