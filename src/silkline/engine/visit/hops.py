"""Queues the next hop of a redirect, whether the server made it or a rendered page did."""

from msgspec.structs import replace

from silkline.engine.records import record
from silkline.engine.visit.attempt import Attempt, Problem
from silkline.engine.visit.withheld import Withheld
from silkline.fetch.protocol import Departure, Reply
from silkline.report import ListedRequest
from silkline.rules import redirects, urls
from silkline.rules.headers import overlaid
from silkline.rules.job import Job
from silkline.store.protocol import Moved

_OF_A_FORM = ("Content-Type", "Origin", "Referer")


def follow(
    attempt: Attempt, reply: Reply, retry_after: float | None, withheld: Withheld
) -> Moved | Problem:
    job, door, location = attempt.job, attempt.door, reply.headers["location"]
    departure = reply.rendition.departure if reply.rendition else None
    try:
        url = redirects.target(location, job.url)
    except ValueError:
        return Problem("protocol", f"redirects to {location[:200]!r}, not a URL")
    if job.hops >= redirects.MAX_HOPS:
        return Problem("redirect_loop", f"still redirects after {job.hops} hops")
    if not urls.is_web(url):
        why = f"redirects to {url[:200]}, which is not http or https"
        return Problem("scope", why, skipped=True)
    if door.may_render(job):  # a server's redirect keeps the route, unless it has a fragment
        url += urls.route_of(location if departure or "#" in location else job.url)
    history = replace(attempt.history, sent=attempt.history.sent - 1)  # a hop is no attempt
    hop = redirects.follow(replace(job, history=history, raw=False), reply.status, url)
    if departure:
        _depart(job, hop, departure)
    hop.session = attempt.first_session
    hop.not_before = attempt.store_time() + retry_after if retry_after else 0.0
    try:
        if not (attempt.lease.login or door.is_in_scope(hop)):
            return Problem("scope", f"redirects out of scope, to {url}", skipped=True)
        key = door.key(hop) if attempt.merges_redirects else None
    except Exception as error:  # in the spider's own `allows` or `fingerprint`
        return Problem.raised(error)
    attempt.count("redirect/count")
    moved = attempt.entry(hop, key)
    if departure and departure.page:
        withheld.keep(attempt, departure.page, is_parked=False, key=moved.key)
    if key is None:  # next in line, so that a lost login shows before the whole queue meets it
        moved.priority += 1
        return Moved(moved)
    merged = ListedRequest(
        url=(job.first or job).url,
        kind="merged",
        status=hop.redirects[-1][1],
        message=f"redirects to {url}, which another request has got or will get",
        referrer=job.referrer,
    )
    return Moved(moved, record(merged, skipped=True))


def _depart(job: Job, hop: Job, departure: Departure) -> None:
    """Make a hop what the browser would have asked for next."""
    hop.redirects[-1] = job.url, departure.status
    if request := departure.request:
        hop.method, hop.body, hop.storage = request.method, request.body, departure.storage
        hop.render = job.render and (departure.steps_left or True)
        may_repeat_steps = (job.first or job).idempotent or not departure.steps_left
        hop.idempotent = request.method == "GET" and may_repeat_steps
        if request.method != "GET":
            sent = {k: v for k, v in request.headers.items() if k in _OF_A_FORM}
            hop.headers = overlaid(hop.headers, sent)
    elif departure.page and departure.page.rendition:
        hop.method, hop.body, hop.idempotent = job.method, job.body, job.idempotent
        hop.loaded_from, hop.needs_rendering, hop.storage = job.url, True, job.storage
