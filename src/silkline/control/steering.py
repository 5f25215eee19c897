"""Changing the course of a crawl, for every worker. Each function says what it did."""

from silkline.control.reader import Reader
from silkline.errors import UsageError
from silkline.options import values
from silkline.rules import pace, scope, urls
from silkline.run.terms import Terms
from silkline.store.protocol import Steering

_KNOWN_HOSTS = 100_000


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
    """`delay` is in seconds, or "default" for the crawl's own."""
    await _unfinished(reader)
    url = urls.seed_url(host if "://" in host else f"http://{host}")
    host = scope.pace_name(url, (await reader.store.snapshot()).by_domain)
    try:
        seconds = None if delay == "default" else values.number(float, 0, 86400)(delay)
    except ValueError as error:
        raise UsageError(f"the delay is in seconds, or `default`: {error}") from None
    known = [each.name for each in await reader.store.hosts(_KNOWN_HOSTS)]
    if host not in known and len(known) < _KNOWN_HOSTS:
        raise UsageError(f"{reader.name} has no host {host}{values.suggestion(host, known[:1000])}")
    await reader.store.steer(Steering(host=host, delay=seconds and seconds * pace.MARGIN))
    if seconds is None:
        return f"{host} is back at the crawl's own pace."
    if not seconds:
        return f"{host} now gets requests with no delay between them."
    return f"{host} now gets at most one request every {seconds:g} s."


async def retry(reader: Reader) -> str:
    snapshot = await reader.store.snapshot()
    if snapshot.cleared:
        raise UsageError(f"{reader.name} has finished, and --no-persist kept no failures")
    if not Terms.read(snapshot).can_retry_failed:
        raise UsageError(f"the failures of {reader.name} are its result; run it again instead")
    queued = await reader.store.retry_failed()
    return f"Failed requests queued again: {queued:,}." + (await _if_idle(reader) if queued else "")


async def _unfinished(reader: Reader) -> None:
    if (snapshot := await reader.store.snapshot()).finished and not snapshot.workers:
        raise UsageError(f"{reader.name} has finished")


async def _if_idle(reader: Reader) -> str:
    running = (await reader.status(hosts=1)).workers
    return "" if running else " No worker is running; its own command, without --fresh, goes on."
