"""Checks an origin by fetching its robots.txt, and keeps the rules that come back."""

import logging
import random

from msgspec.structs import replace

from silkline.engine.outbox import Outbox
from silkline.engine.wire import Ticket, Wire
from silkline.fetch.protocol import Fault, Reply
from silkline.options.settings import Settings
from silkline.rules import origins, pace, redirects, robots, urls
from silkline.rules.headers import Headers
from silkline.rules.robots import Robots
from silkline.spider import tally
from silkline.store.protocol import Store

log = logging.getLogger("silkline")
_CACHED = 4096


class Checker:
    def __init__(
        self, store: Store, wire: Wire, outbox: Outbox, settings: Settings, user_agent: str
    ) -> None:
        self._store = store
        self._wire = wire
        self._outbox = outbox
        self._settings = settings
        self._user_agent = user_agent
        self._rules: dict[str, tuple[float, Robots]] = {}

    def is_outdated(self, ticket: Ticket) -> bool:
        """Whether the last check was made under the other setting of --ignore-robots."""
        condition = ticket.condition
        return bool(condition.crawl_delay) if self._settings.ignore_robots else not condition.rules

    async def rules(self, ticket: Ticket) -> Robots:
        origin, stamp = ticket.lease.origin, ticket.condition.rules
        cached = self._rules.get(origin)
        if cached and cached[0] == stamp:
            return cached[1]
        return self._remember(origin, stamp, await self._store.robots(origin))

    def _remember(self, origin: str, stamp: float, body: bytes) -> Robots:
        if len(self._rules) >= _CACHED:
            del self._rules[next(iter(self._rules))]
        self._rules[origin] = stamp, Robots(body, self._user_agent)
        return self._rules[origin][1]

    async def check(self, ticket: Ticket) -> Fault | None:
        """Returns a fault only if the request that called for the check may not go there."""
        lease, condition = ticket.lease, ticket.condition
        if self._settings.ignore_robots and not condition.doubted:
            self._outbox.publish(lease, origins.unchecked(condition))
            return None
        url = condition.robots_url or f"{lease.origin}/robots.txt"
        call = self._wire.call(ticket, url, condition.probes)
        call.max_size, call.truncate = robots.MAX_SIZE, True
        call.fresh, call.raw = condition.doubted, condition.raw
        match await self._wire.send(ticket, call):
            case Fault("private") as fault:
                ticket.next_start = None
                if not condition.robots_url:
                    return fault
                self._answered(ticket, url, Reply(403, Headers(), b""))  # as if it were missing
            case Fault(undecodable=True) if not condition.raw:
                self._outbox.publish(lease, origins.Change(replace(condition, raw=True)))
            case Fault(stale=True):
                pass  # the check is still due, and will get a new connection
            case Fault(kind, message):
                self._failed(ticket, kind, message, None)
            case Reply() as reply:
                tally.add(ticket.counters, f"robots/status/{reply.status}")
                self._answered(ticket, url, reply)
        return None

    def _answered(self, ticket: Ticket, url: str, reply: Reply) -> None:
        lease, condition, settings = ticket.lease, ticket.condition, self._settings
        headers = reply.headers
        if settings.ignore_robots:  # it was only a probe, and the origin is there
            self._outbox.publish(lease, origins.passed(condition, 0.0, 0.0, settings))
        elif reply.status == 429 or reply.status >= 500:
            told = pace.retry_after(
                headers.get("retry-after"), headers.get("date"), ticket.store_time()
            )
            self._failed(ticket, "http", f"robots.txt answered {reply.status}", told)
        elif condition.robots_hops < robots.MAX_HOPS and (target := _redirect(reply, url)):
            change = origins.redirected(condition, target)
            self._outbox.publish(lease, change, via=urls.host_of(target))
        else:
            body, stamp = reply.body if reply.status < 300 else b"", ticket.store_time()
            delay = self._remember(lease.origin, stamp, body).crawl_delay
            if condition.probes:
                log.info("%s answers again", lease.origin)
            if delay > max(settings.delay, condition.crawl_delay):
                log.info("%s asks for %g s between requests", lease.origin, delay)
            change = origins.passed(condition, stamp, 0.0 if reply.cached else delay, settings)
            self._outbox.publish(lease, change, robots=body)

    def _failed(self, ticket: Ticket, kind: str, message: str, told: float | None) -> None:
        now, chance = ticket.store_time(), random.random()
        change = origins.probe_failed(
            ticket.condition, kind, message, told, self._settings, now, chance
        )
        if not ticket.condition.probes and not change.condition.given_up:
            log.warning("%s is on hold: %s", ticket.lease.origin, message)
        self._outbox.publish(ticket.lease, change, why=message)


def _redirect(reply: Reply, url: str) -> str | None:
    if reply.status not in redirects.STATUSES or "location" not in reply.headers:
        return None
    try:
        target = redirects.target(reply.headers["location"], url)
    except ValueError:
        return None
    return target if urls.is_web(target) else None
