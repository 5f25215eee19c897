"""Fetches an origin's robots.txt, which also shows whether it is up, and applies the rules."""

import logging
import random
from functools import partial

from msgspec.structs import replace

from silkline.engine.batch import NextBatch
from silkline.engine.visit.attempt import Attempt, Problem
from silkline.engine.visit.hooks import Hooks
from silkline.engine.visit.robots_cache import RobotsCache
from silkline.fetch.protocol import Call, Fault, Reply
from silkline.options.request import FOR_ROBOTS
from silkline.options.settings import Settings
from silkline.rules import origins, pace, redirects, robots, scope
from silkline.rules.headers import Headers, overlaid
from silkline.rules.job import Job
from silkline.store.protocol import Again

log = logging.getLogger("silkline")
_MAX_SPARED = 3


class RobotsProbe:
    """No page of an origin is leased until a probe has passed; see `rules/origins.py`."""

    def __init__(
        self, cache: RobotsCache, hooks: Hooks, batch: NextBatch, settings: Settings
    ) -> None:
        self._cache = cache
        self._hooks = hooks
        self._batch = batch
        self._settings = settings

    async def refusal(self, attempt: Attempt) -> Again | Problem | None:
        """Why the last probe does not let a page be asked for, if it does not."""
        condition, ignores = attempt.condition, self._settings.ignore_robots
        if condition.given_up:
            kind, message = condition.given_up
            attempt.exhausted = kind != "robots"
            return Problem(kind, message, skipped=kind == "robots")
        if condition.crawl_delay if ignores else not condition.robots_read_at:
            # It was made under the other setting of --ignore-robots, so another is due.
            self._batch.update_origin(attempt.lease, origins.Change(condition, open_for=0.0))
            return Again()
        return await self.disallowed(attempt, attempt.job.url)

    async def disallowed(self, attempt: Attempt, url: str) -> Problem | None:
        if await self.allows(attempt, url):
            return None
        return Problem("robots", "robots.txt disallows it", skipped=True)

    async def allows(self, attempt: Attempt, url: str) -> bool:
        """For a URL on the attempt's origin."""
        if self._settings.ignore_robots:
            return True
        rules = await self._cache.rules(attempt.lease.origin, attempt.condition.robots_read_at)
        return rules.allows(url.partition("#")[0])

    async def probe(self, attempt: Attempt) -> Again | Problem:
        """Ask for robots.txt in place of the leased request, which then goes back to the queue."""
        lease, condition, job = attempt.lease, attempt.condition, attempt.job
        if self._settings.ignore_robots and not condition.doubted:
            self._batch.update_origin(lease, origins.unprobed(condition))
            return Again()
        url = condition.robots_url or f"{lease.origin}/robots.txt"
        options = {name: getattr(job, name) for name in FOR_ROBOTS}
        asked = Job(url, job.seed, max_size=robots.MAX_SIZE, aside=True, **options)
        match await self._hooks.send_probe(attempt, asked, partial(self._prepare, attempt)):
            case Fault("private", message):
                attempt.next_start = None
                if not condition.robots_url:
                    return Problem("private", message, skipped=True)
                self._answered(attempt, url, Reply(403, Headers(), b""))  # as if it were missing
            case Fault(undecodable=True) if not condition.raw:
                self._batch.update_origin(lease, origins.Change(replace(condition, raw=True)))
            case Fault(blameless=True) if attempt.history.spared < _MAX_SPARED:
                attempt.add_to_history(spared=1)
                return attempt.again()  # the probe is still due, and will get a new connection
            case Fault(kind, message):
                self._failed(attempt, kind, message, None)
            case Reply() as reply:
                attempt.count(f"robots/status/{reply.status}")
                self._answered(attempt, url, reply)
        return Again()

    def _prepare(self, attempt: Attempt, asked: Job) -> Call:
        condition = attempt.condition
        call = self._hooks.sender.calls.prepare(attempt, asked.url, asked, condition.probes)
        call.headers, call.max_size = overlaid(call.headers, asked.headers), robots.MAX_SIZE
        call.truncate, call.fresh, call.raw = True, condition.doubted, condition.raw
        return call

    def _answered(self, attempt: Attempt, url: str, reply: Reply) -> None:
        lease, condition, settings = attempt.lease, attempt.condition, self._settings
        if settings.ignore_robots:  # all that was wanted is to know that it is up
            self._batch.update_origin(lease, origins.passed(condition, 0.0, 0.0, settings))
        elif robots.is_unavailable(reply.status):
            retry_after = pace.retry_after(reply.headers, attempt.store_time())
            self._failed(attempt, "http", f"robots.txt answered {reply.status}", retry_after)
        elif condition.robots_hops < robots.MAX_HOPS and (
            target := redirects.web_target(reply.status, reply.headers, url)
        ):
            change = origins.redirected(condition, target)
            self._batch.update_origin(
                lease, change, via=scope.pace_name(target, attempt.door.by_domain)
            )
        else:
            body, stamp = reply.body if reply.status < 300 else b"", attempt.store_time()
            delay = self._cache.remember(lease.origin, stamp, body).crawl_delay
            if condition.probes:
                log.info("%s answers again", lease.origin)
            if delay > max(settings.delay, condition.crawl_delay):
                log.info("%s asks for %g s between requests", lease.origin, delay)
            change = origins.passed(condition, stamp, 0.0 if reply.cached else delay, settings)
            self._batch.update_origin(lease, change, robots=body)

    def _failed(self, attempt: Attempt, kind: str, message: str, retry_after: float | None) -> None:
        now, chance = attempt.store_time(), random.random()
        change = origins.probe_failed(
            attempt.condition, kind, message, retry_after, attempt.settings, now, chance
        )
        if not attempt.condition.probes and not change.condition.given_up:
            log.warning("%s is on hold: %s", attempt.lease.origin, message)
        self._batch.update_origin(attempt.lease, change, why=message)
