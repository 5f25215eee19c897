"""Changing the course of a crawl, for every worker. Each function says what it did."""

import re

from silkline.control.reader import Reader
from silkline.errors import UsageError
from silkline.options import messages
from silkline.rules import pace, scope, urls
from silkline.run.terms import HIDDEN, Terms
from silkline.store.protocol import HostView, Snapshot, Steering

KNOWN_HOSTS = 100_000
_LONGEST_DELAY = 86400
# A comma is a decimal mark, unless it could as well set off thousands.
_DELAY = re.compile(
    r"(?![1-9]\d{0,2},\d{3}(?!\d))\+?((?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?) *([a-z]*)"
)
_SECONDS_IN = {
    **dict.fromkeys(("ms", "msec", "millisecond", "milliseconds"), 0.001),
    **dict.fromkeys(("", "s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hour", "hours"), 3600),
}


async def pause(reader: Reader) -> str:
    if not (await reader.status(hosts=1)).workers:
        raise UsageError(f"{reader.name} has no worker running, so there is nothing to pause")
    await reader.store.steer(Steering(paused=True))
    return "Paused. Requests in flight will finish, and the workers will wait."


async def resume(reader: Reader) -> str:
    await _unfinished(reader)
    await reader.store.steer(Steering(paused=False))
    return "Resumed." + await _if_idle(reader)


async def set_pace(reader: Reader, host: str, delay: str) -> str:
    """`delay` is in seconds unless it has a unit. Nothing, or "default", is the crawl's own."""
    await _unfinished(reader)
    url = urls.seed_url(host if "://" in host else f"http://{host}")
    host = scope.pace_name(url, (await reader.store.snapshot()).by_domain)
    seconds = _seconds(delay)
    known = [each.name for each in await reader.store.hosts(KNOWN_HOSTS)]
    if host not in known and len(known) < KNOWN_HOSTS:
        raise UsageError(
            f"{reader.name} has no host {host}{messages.suggestion(host, known[:1000])}"
        )
    await reader.store.steer(Steering(host=host, delay=seconds and seconds * pace.MARGIN))
    now = next((each for each in await reader.store.hosts(KNOWN_HOSTS) if each.name == host), None)
    said = _pace_that_holds(host, seconds, now)
    if now and now.paused_for:
        said += f" It is still paused for {messages.duration(now.paused_for)}: {now.why}."
    return said


def _seconds(delay: str) -> float | None:
    if (text := delay.strip().lower()) in ("", "default"):
        return None
    found = _DELAY.fullmatch(text)
    if found and found[2] in _SECONDS_IN:
        seconds = float(found[1].replace(",", ".")) * _SECONDS_IN[found[2]]
        if seconds <= _LONGEST_DELAY:
            return seconds
    raise UsageError(
        f"the delay is in seconds, or `default`, not {delay!r};"
        " 1.5, 500ms and 2m all work, up to 24h"
    )


def _pace_that_holds(name: str, seconds: float | None, host: HostView | None) -> str:
    if seconds is None:
        slowed = f", once it is no longer slowed: {host.slowed}" if host and host.slowed else ""
        return f"{name} is back at the crawl's own pace{slowed}."
    if host and (why := why_slower(host)):
        holds = f"one request every {as_given(host.gap)} s"
        return f"{name} is set to {seconds:g} s, but gets {holds}: {why}."
    if not seconds:
        return f"{name} now gets requests with no delay between them."
    return f"{name} now gets at most one request every {seconds:g} s."


def why_slower(host: HostView) -> str | None:
    """What keeps a host below the pace that it was steered to, if anything does."""
    if host.delay is None or host.gap <= host.delay:
        return None
    return f"it is slowed, as {host.slowed}" if host.slowed else "robots.txt has a Crawl-delay"


def as_given(gap: float) -> str:
    """A gap between requests as the user would give it, without the store's margin."""
    return f"{round(gap / pace.MARGIN, 4):g}"


async def retry(reader: Reader) -> str:
    snapshot = await reader.store.snapshot()
    if why := why_no_retry(reader.name, snapshot):
        raise UsageError(why)
    queued = await reader.store.retry_failed()
    said = f"Failed requests queued again: {queued:,}."
    if (left := snapshot.totals.failed - queued) > 0:
        said += f" Failures that cannot be asked for again: {left:,}."
    return said + (await _if_idle(reader) if queued else "")


def why_no_retry(name: str, snapshot: Snapshot) -> str | None:
    if snapshot.cleared:
        return f"{name} has finished, and --no-persist kept no failures"
    if not Terms.read(snapshot).can_retry_failed:
        return f"the failures of {name} are its result; run it again instead"
    return None


def how_to_go_on(snapshot: Snapshot) -> tuple[str, str | None]:
    """A sentence for a crawl with no worker, and the line to type that follows it, if known."""
    advice = "The crawl's own command, without --fresh, goes on"
    if not (line := Terms.read(snapshot).line_to_go_on):
        return f"{advice}.", None
    return f"{advice}{f' (fill in each {HIDDEN})' * (HIDDEN in line)}:", line


async def _unfinished(reader: Reader) -> None:
    if (snapshot := await reader.store.snapshot()).finished and not snapshot.workers:
        raise UsageError(f"{reader.name} has finished")


async def _if_idle(reader: Reader) -> str:
    if (await reader.status(hosts=1)).workers:
        return ""
    advice, line = how_to_go_on(await reader.store.snapshot())
    return f" No worker is running. {advice}" + (f"\n{line}" if line else "")
