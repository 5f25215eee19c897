"""Slows a host that struggles, for every worker. `rules/load.py` decides when and how far."""

import logging
import time

from silkline.engine.batch import NextBatch
from silkline.engine.visit.attempt import Attempt
from silkline.fetch.protocol import Fault, Reply
from silkline.options.settings import Settings
from silkline.rules import load, pace
from silkline.rules.load import Allowed, Load, Pace
from silkline.rules.origins import Change
from silkline.rules.recent import ByName

log = logging.getLogger("silkline")
_LARGE = 1 << 20  # a body this long is slow because of its size


class Pacing:
    """Hears of every reply and fault, before anything else is made of it."""

    def __init__(self, settings: Settings, batch: NextBatch) -> None:
        self._batch = batch
        self._loads = ByName(Load, 500, 8 << 20)
        self._usual = Allowed(settings.delay, settings.per_host, settings.timeout)

    def observe(self, attempt: Attempt, result: Reply | Fault) -> None:
        lease, call = attempt.lease, attempt.call
        if not (call and call.sent_at):
            return
        host, now, allowed = self._loads[lease.host], _pace_of(attempt), self._allowed(attempt)
        new = None
        if isinstance(result, Reply):
            if result.status >= 300:
                self._heed_retry_after(attempt, result)
            if result.status < 500 and result.status != 429:
                seconds = attempt.seconds if result.size < _LARGE else 0.0
                new = host.replied(call.sent_at, seconds, now, allowed)
            elif result.status not in pace.SLOW_DOWN:
                new = host.erred(lease.key, f"HTTP {result.status}", now, allowed)
        elif result.kind == "timeout" and not result.final and not result.blameless:
            if new := host.timed_out(lease.key, call.sent_at, now, allowed):
                attempt.next_start = attempt.store_time(time.monotonic()) + new.gap
        elif not (result.status or result.blameless):
            new = host.erred(lease.key, "no reply", now, allowed)
        if new:
            self._change(attempt, new)

    def refused(self, attempt: Attempt, answer: str) -> None:
        """For a 429 or a 503 that is the whole host's, or a wall that came and went."""
        self._change(attempt, load.refused(answer, _pace_of(attempt), self._allowed(attempt)))

    def _heed_retry_after(self, attempt: Attempt, reply: Reply) -> None:
        """It pauses the host whatever the status. A 429 or a 503 is left to `replies.py`."""
        wait = pace.retry_after(reply.headers, attempt.store_time())
        if wait and wait <= attempt.settings.max_wait and reply.status not in pace.SLOW_DOWN:
            change = Change(attempt.condition, pause=wait, good=True)
            why = paused(attempt, reply.status, wait, wait)
            self._batch.update_origin(attempt.lease, change, why=why)

    def _change(self, attempt: Attempt, new: Pace) -> None:
        lease, attempt.slowed_to = attempt.lease, new.gap
        if new.why:
            attempt.count("host/slowdowns")
        if new.slots == 1 != lease.slots and new.why:
            log.info("%s is slowed to one request at a time: %s", lease.host, new.why)
        self._batch.update_pace(lease, new)

    def _allowed(self, attempt: Attempt) -> Allowed:
        usual, crawl_delay = self._usual, attempt.condition.crawl_delay
        timeout = attempt.job.timeout or attempt.settings.timeout
        if not crawl_delay and timeout == usual.timeout and not attempt.settings.hosts:
            return usual
        return Allowed(max(attempt.settings.delay, crawl_delay), attempt.settings.per_host, timeout)


def paused(
    attempt: Attempt, status: int, seconds: float, retry_after: float | None, host: str = ""
) -> str:
    """Count and log a pause, and return its reason. The host is the attempt's, unless given."""
    attempt.count("host/pauses")
    host = host or attempt.lease.host
    log.warning("%s answered %s: pausing it for %.3g s", host, status, seconds)
    return f"it answered {status}" + (f" with Retry-After {retry_after:g} s" if retry_after else "")


_USUAL_PACE = Pace()


def _pace_of(attempt: Attempt) -> Pace:
    lease = attempt.lease
    return Pace(lease.slowed, lease.slots) if lease.slowed or lease.slots else _USUAL_PACE
