"""Sends a leased request with its headers, cookies and proxy, at the pace that was booked."""

import asyncio
import time

import msgspec

from silkline.engine.jobs import decode_job
from silkline.engine.outbox import Outbox
from silkline.fetch.protocol import Call, Fault, Fetcher, Reply
from silkline.options.settings import Settings
from silkline.rules import cookies, pace, urls
from silkline.rules.identity import Identity
from silkline.rules.origins import Condition
from silkline.spider import tally
from silkline.store.protocol import Cookies, Lease

_STALE = 1.0  # a lease that has waited this long no longer stands for its place in the host's pace
_decode_condition = msgspec.msgpack.Decoder(Condition).decode


class Ticket:
    """A lease in a worker's hands, and what its settlement will say."""

    def __init__(self, lease: Lease, now: float, leased_at: float, session: int) -> None:
        self.lease = lease
        self.job = decode_job(lease.payload)
        self.condition = _decode_condition(lease.condition) if lease.condition else Condition()
        self.session = session
        self.call: Call | None = None
        self.next_start: float | None = None
        self.counters: dict[str, int] = {}
        self.cookies: Cookies = {}
        self.offered: dict[str, int] = {}
        self.leased_at = leased_at
        self._clock_offset = now - leased_at

    def store_time(self, monotonic: float | None = None) -> float:
        return (monotonic or time.monotonic()) + self._clock_offset

    @property
    def was_sent(self) -> bool:
        return self.call is not None and self.call.sent_at is not None


class Wire:
    def __init__(
        self, fetcher: Fetcher, identity: Identity, settings: Settings, outbox: Outbox
    ) -> None:
        self.jar = cookies.Jars()
        self._fetcher = fetcher
        self._identity = identity
        self._settings = settings
        self._outbox = outbox
        self._latest: dict[str, Call] = {}  # in flight or just ended, for each paced host

    def call(self, ticket: Ticket, url: str, turn: int) -> Call:
        """A GET of `url` for the ticket's job. Each `turn` gets the next proxy of a list."""
        settings, job = self._settings, ticket.job
        proxy = job.proxy
        if proxies := not proxy and settings.proxy:
            proxy = proxies[(ticket.lease.key[0] + turn) % len(proxies)]
        return Call(
            url,
            self._identity.headers(job, urls.origin_of(url)),
            job.timeout or settings.timeout,
            int(settings.max_size),
            proxy=proxy,
            public_only=not (
                settings.allow_private or self._identity.is_named(ticket.lease.host, job)
            ),
            cookies=() if job.jar is None else self.jar.for_host(ticket.lease.host, job.jar),
        )

    async def send(self, ticket: Ticket, call: Call) -> Reply | Fault | None:
        """Returns None, having sent nothing, if the lease should be given back."""
        host, gap = ticket.lease.host, ticket.lease.gap
        if self._too_soon(ticket):
            return None
        ticket.call, job, kept = call, ticket.job, call.cookies
        if job.cookies and not ticket.lease.needs_robots:
            call.cookies = [*kept, *cookies.lines(job.cookies, host)]
        if gap:
            call.paced = True
            self._latest[host] = call
        try:
            result = await self._fetcher.fetch(call)
        finally:
            # Counted from when it really left, which a slow handshake or a busy loop can delay.
            ticket.next_start = ticket.store_time(call.sent_at or ticket.leased_at) + gap
            if gap:  # a lease granted before the store hears of this one may yet be started
                asyncio.get_running_loop().call_later(
                    _STALE if call.sent_at else 0, self._forget, host, call
                )
        if isinstance(result, Reply):
            if result.cached:
                ticket.next_start = None
                tally.add(ticket.counters, "cache/hits")
            after = call.cookies if result.cookies is None else result.cookies
            if after is not kept and job.jar is not None:
                ticket.cookies = cookies.changes(kept, after, job.jar)
        return result

    def _forget(self, host: str, call: Call) -> None:
        if self._latest.get(host) is call:
            del self._latest[host]

    def _too_soon(self, ticket: Ticket) -> bool:
        lease, now = ticket.lease, time.monotonic()
        if self._outbox.is_pausing(lease.host) or now - ticket.leased_at > _STALE:
            return True
        if latest := self._latest.get(lease.host):
            start = (latest.sent_at or now) + lease.gap / pace.MARGIN
            if start > now:
                ticket.next_start = ticket.store_time(start)
                return True
        return False
