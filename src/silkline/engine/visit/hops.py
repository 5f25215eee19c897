"""Queues the next hop of a redirect, whether the server made it or a rendered page did."""

from typing import Any

from msgspec.structs import replace

from silkline.engine.records import record
from silkline.engine.visit.attempt import Attempt, Problem
from silkline.errors import Skip
from silkline.fetch.protocol import Departure, Reply
from silkline.options.steps import acting_steps
from silkline.report import ListedRequest
from silkline.rules import redirects, urls
from silkline.rules.headers import overlaid
from silkline.rules.job import Job
from silkline.spider.request import Request
from silkline.store.protocol import Moved, Record

_OF_A_FORM = ("Content-Type", "Origin", "Referer")
_MAX_REPLACEMENTS = 100


def follow(attempt: Attempt, reply: Reply, retry_after: float | None) -> Moved | Problem:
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
    if hop.first and acting_steps(hop.render):
        hop.idempotent &= hop.first.idempotent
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
    if key is None:  # next in line, so that a lost login shows before the whole queue meets it
        moved.priority += 1
        return Moved(moved)
    return Moved(moved, _if_merged(job, f"redirects to {url}", redirects.chain(hop.redirects, url)))


def instead(attempt: Attempt, request: Request) -> Moved | Problem:
    """For a request that a hook puts in the place of the attempt's."""
    job, door = attempt.job, attempt.door
    if job.replacements >= _MAX_REPLACEMENTS:
        return Problem("rejected", f"it was still being replaced after {job.replacements} times")
    try:
        new = door.successor(request, job)
        key = None if new.dont_filter or job.aside else door.key(new)
    except Skip as reason:
        return Problem(reason.kind, str(reason), skipped=True)
    except Exception as error:
        return Problem.raised(error)
    if key == attempt.lease.key:
        return Problem("rejected", "it was replaced by the same request, without dont_filter")
    return Moved(attempt.entry(new, key), _if_merged(job, f"is replaced by {new.url}", []))


def _if_merged(job: Job, what: str, chain: list[dict[str, Any]]) -> Record:
    merged = ListedRequest(
        url=job.asked.url,
        kind="merged",
        status=chain[-1]["status"] if chain else None,
        redirects=chain,
        message=f"{what}, which another request has got or will get",
        referrer=job.referrer,
    )
    return record(merged, skipped=True)


def _depart(job: Job, hop: Job, departure: Departure) -> None:
    """Make a hop what the browser would have asked for next."""
    hop.redirects[-1] = job.url, departure.status
    hop.from_page, hop.storage = job.url, departure.storage
    hop.render = job.render and (departure.steps_left or True)
    hop.way_back = replace(job, way_back=None, history=None) if departure.can_go_back else None
    hop.is_renaming = departure.request is None
    if (request := departure.request) and request.method != "GET":
        sent = {k: v for k, v in request.headers.items() if k in _OF_A_FORM}
        hop.method, hop.body = request.method, request.body
        hop.headers = overlaid(hop.headers, sent)
        hop.idempotent, hop.way_back = False, None
        hop.first = hop.first and replace(hop.first, idempotent=False)  # it would submit it again


def back(attempt: Attempt, reply: Reply) -> Moved | None:
    """Return to the page that was left, if a browser would not have left it.

    That is so for a download, and for an address that only the page's own router knows.
    """
    job, status = attempt.job, reply.status
    is_unknown = job.is_renaming and status in (403, 404, 410) and not reply.rendition
    if not (job.way_back and (is_unknown or (200 <= status < 300 and not reply.body))):
        return None
    page = replace(job.way_back, stays=True, needs_rendering=True)
    return Moved(attempt.entry(page, attempt.door.key(page) if attempt.merges_redirects else None))
