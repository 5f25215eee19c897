"""Sends a leased request with its cookies, at the pace that was booked."""

import asyncio
import logging
import os
import time

from msgspec.structs import replace

from silkline.engine.batch import NextBatch
from silkline.engine.visit.attempt import Attempt, Hooked
from silkline.engine.visit.bookings import Bookings
from silkline.engine.visit.calls import Calls
from silkline.engine.visit.local_faults import LocalFaults
from silkline.engine.visit.stalls import StallClock
from silkline.fetch.protocol import Call, Fault, Fetcher, Reply
from silkline.options.messages import proxy_name
from silkline.rules import cookies, pace, redirects, urls
from silkline.rules.identity import Identity
from silkline.spider import Spider

requests_log = logging.getLogger("silkline.requests")
_STALE = 1.0  # a lease that has waited this long no longer stands for its place in the host's pace
_LATE = 0.05  # after a hook, which may take as long at every request, and not only by mishap
_SIGNED_FOR = 30.0  # seconds, after which what a hook has added may have expired


class Sender:
    """Hands the fetcher what `calls` has made."""

    def __init__(
        self,
        spider: Spider,
        fetcher: Fetcher,
        identity: Identity,
        bookings: Bookings,
        batch: NextBatch,
    ) -> None:
        self.jars = cookies.Jars()
        self._fetcher = fetcher
        self._bookings = bookings
        self._batch = batch
        self._local = LocalFaults(spider.settings)
        self.calls = Calls(spider, identity, self._local)
        self._typed_cookies = identity.cookie_headers
        self._stalls = StallClock()
        self._replies = 0
        self._latest: dict[str, Call] = {}  # in flight or just ended, for each paced host
        self._in_flight: dict[int, str] = {}  # the origin of each call, by its id

    def is_waiting_for(self, origin: str) -> bool:
        return origin in self._in_flight.values()

    async def send_page(self, attempt: Attempt, call: Call) -> Reply | Fault | None:
        result = await self.send(attempt, call)
        if isinstance(result, Reply):
            attempt.counters |= {f"status/{result.status}": 1, "bytes": result.size}
        return result

    def cookie_header(self, call: Call) -> dict[str, str]:
        """Stands for the cookies that the jar would add to a call, if there are any."""
        if call.cookie_jar is None:
            return {}
        lines = self.jars.for_request(call.url, call.headers, call.cookie_jar)
        own = [value for name, value in call.headers.items() if name.lower() == "cookie"]
        return {"cookie": "; ".join([*own, cookies.without_terms(lines)])} if lines else {}

    async def send(self, attempt: Attempt, call: Call) -> Reply | Fault | None:
        """Returns None if the lease should be given back, with nothing held against the request."""
        if hooked := attempt.hooked:
            call.listener, call.unhooked = hooked.listener, hooked.unhooked()
            if not self._is_booked_for(attempt, hooked):
                return await self._send_as_errand(attempt, call)
        if self._is_too_soon(attempt):
            return None
        return await self._send(attempt, attempt, call)

    def _is_booked_for(self, attempt: Attempt, hooked: Hooked) -> bool:
        """A hook may have taken long, or have chosen another host."""
        is_moved = urls.origin_of(hooked.job.url) != urls.origin_of(hooked.before.url)
        is_late = attempt.lease.gap and time.monotonic() - attempt.leased_at > _LATE
        return attempt.has_slot and not (is_moved or is_late or self._is_too_soon(attempt))

    async def _send_as_errand(self, attempt: Attempt, call: Call) -> Reply | Fault | None:
        """Giving the lease back would only run the hook again, to the same end."""
        hooked_at = time.monotonic()
        self._bookings.vacate(attempt)
        entry = attempt.door.entry(attempt.job_as_sent, os.urandom(urls.KEY_BYTES))
        while True:
            booked = await self._bookings.attempt_at(entry, may_probe=False)
            with self._bookings.held(booked):
                if booked.leased_at - hooked_at > _SIGNED_FOR:
                    return None
                if not self._is_too_soon(booked):
                    attempt.take_pace_of(booked.lease)
                    return await self._send(attempt, booked, call)

    async def _send(self, attempt: Attempt, booked: Attempt, call: Call) -> Reply | Fault | None:
        """`booked` has the host's slot."""
        if call.cookie_jar is not None:
            call.cookie_lines = self.jars.for_request(call.url, call.headers, call.cookie_jar)
        if call.cookie_lines and call.headers.get("Cookie") in self._typed_cookies:
            left = cookies.without_those_set(call.headers["Cookie"], call.cookie_lines, call.url)
            call.headers = {k: v for k, v in call.headers.items() if k != "Cookie"}
            call.headers |= {"Cookie": left} if left else {}
        attempt.call, in_jar, passing = call, call.cookie_lines, []
        if call.cookies:
            host = cookies.host_for(call.url, call.headers)
            call.cookie_lines = [*in_jar, *cookies.lines(call.cookies, host)]
            if attempt.hooked and not attempt.hooked.stores_cookies:
                added = (each for each in call.cookies if each not in attempt.job.cookies)
                passing = cookies.lines(added, host)
        began, stalled, replies = time.monotonic(), self._stalls.seconds, self._replies
        result = await self._fetch(booked, call)
        ended, stalled = time.monotonic(), self._stalls.seconds - stalled
        if requests_log.isEnabledFor(logging.DEBUG):
            requests_log.debug("%s", _line_for(call, result, ended - began))
        if self._local.is_for_another_proxy(attempt, call, result):
            return None
        if isinstance(result, Fault):
            # A request's own proxy is its own affair.
            if result.local and not (call.proxy and attempt.job_as_sent.proxy):
                await self._local.wait_out(call, result, attempt.settings.proxy)
                return None
            # The time may have gone to code that blocked this worker, and not to the host.
            was_blocked = stalled > (ended - began) / 2
            if result.kind == "timeout" and was_blocked and attempt.may_repeat:
                # That is free while other pages get through, and otherwise only a few times.
                return None if self._replies > replies else replace(result, blameless=True)
            return result
        self._replies += 1
        if call.unhooked:
            result.headers = redirects.without_echo(result.headers, call.url, call.unhooked.url)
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


def _line_for(call: Call, result: Reply | Fault, seconds: float) -> str:
    """Without what a hook has added, or what a login's form may have put in the query."""
    url = call.for_the_record.url
    asked = f"{call.method} {url.partition('?')[0] if call.secret else url}"
    through = f" through {proxy_name(call.proxy)}" if call.proxy else ""
    if isinstance(result, Fault):
        return f"{result.kind} {asked} {seconds:.3f} s{through}"
    how = "from --cache" if result.cached else f"{seconds:.3f} s{through}"
    return f"{result.status} {asked} {result.size:,} bytes {how}"
