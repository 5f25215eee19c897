"""What a reply, or the lack of one, means: a page, a redirect, another attempt or a failure."""

import random
import time
from functools import partial

from msgspec.structs import replace

from silkline.engine.batch import NextBatch
from silkline.engine.door import Door
from silkline.engine.records import record
from silkline.engine.visit.attempt import Attempt, Problem
from silkline.engine.visit.pacing import Pacing, paused
from silkline.engine.visit.withheld import Withheld
from silkline.fetch.protocol import Departure, Fault, Reply
from silkline.report import ListedRequest
from silkline.rules import counters, origins, pace, page_calls, redirects, retry, scope, urls
from silkline.rules.headers import overlaid
from silkline.rules.job import Job
from silkline.rules.page_calls import PageCall, Setback
from silkline.rules.retry import RetryRule, Trouble
from silkline.spider import Spider
from silkline.spider.request import Request
from silkline.spider.response import Response
from silkline.store.protocol import Again, Moved

_OF_A_FORM = ("Content-Type", "Origin", "Referer")


class Replies:
    """Judges what came back, and tells every worker what it shows about the host."""

    def __init__(
        self, spider: Spider, door: Door, pacing: Pacing, withheld: Withheld, batch: NextBatch
    ) -> None:
        self._withheld = withheld
        self._pacing = pacing
        self._spider = spider
        self._settings = spider.settings
        self._door = door
        self._batch = batch

    def judge(self, attempt: Attempt, result: Reply | Fault) -> Response | Again | Moved | Problem:
        """A `Response` is for the callback."""
        if isinstance(result, Fault):
            return self._fault(attempt, result)
        job, settings, status, headers = attempt.job, self._settings, result.status, result.headers
        attempt.status, attempt.response = status, self._response(attempt, result)
        retry_after = pace.retry_after(headers, attempt.store_time()) if status >= 300 else None
        is_retried = status in settings.retry_status
        if not (is_retried or status in (429, 503)):  # these two pause the host, retried or not
            self._answered(attempt)
        elif again := self.retry(attempt, retry.trouble_of(status), retry_after, is_retried):
            return again
        accepted = settings.accept_status if job.accept_status is None else job.accept_status
        is_named = accepted != "all" and status in accepted
        is_redirect = status in redirects.STATUSES and "location" in headers and not is_retried
        rendition = result.rendition
        is_by_script = rendition is not None and rendition.departure is not None
        is_followed = is_redirect and (is_by_script or (job.follow_redirects and not is_named))
        is_due_again = is_retried or is_followed or status in (429, 503)
        if retry_after and retry_after > settings.max_wait and is_due_again:
            why = f"with a Retry-After of {retry_after:g} s, past --max-wait"
            return Problem("http", f"{_described(status)}, {why}")
        if is_followed:
            return self._redirect(attempt, result, retry_after)
        if 200 <= status < 300 or is_named or accepted == "all":
            return attempt.response
        if rendition and rendition.status_from:
            return Problem("http", str(rendition.status_from))
        return Problem("http", _described(status))

    def _fault(self, attempt: Attempt, fault: Fault) -> Again | Problem:
        job, problem = attempt.job, Problem(fault.kind, fault.message, fault.kind == "private")
        attempt.status = fault.status
        if problem.skipped:
            return problem
        attempt.count(f"error/{fault.kind}")
        if fault.undecodable and job.idempotent and not job.raw:
            return attempt.again(raw=True)
        may_repeat = attempt.may_repeat or fault.kind != "render"
        if fault.blameless and may_repeat and attempt.history.spared < retry.MAX_SPARED:
            attempt.add_to_history(spared=1)
            return attempt.again()
        if fault.final:
            self._answered(attempt)
            return problem
        if fault.call and fault.call.setback:
            return self._after_call(attempt, fault.call.url, fault.call.setback) or problem
        if attempt.was_sent or fault.status:
            trouble = Trouble.PAGE if fault.status else Trouble.UNCLEAR
        elif job.proxy or len(self._settings.proxy) > 1:
            trouble = Trouble.PAGE  # one proxy of several that fails says nothing of the host
        else:
            trouble = Trouble.UNREACHABLE
        return self.retry(attempt, trouble) or problem

    def _after_call(self, attempt: Attempt, url: str, setback: Setback) -> Again | None:
        """For a rendered page that was spoilt by a call of its own."""
        if setback.blameless and attempt.may_repeat and attempt.history.spared < retry.MAX_SPARED:
            attempt.add_to_history(spared=1)
            return attempt.again(setback.wait or 0.0)
        is_its_host = scope.pace_name(url, self._door.by_domain) == attempt.lease.host
        if setback.status in (429, 503):
            trouble = retry.trouble_of(setback.status) if is_its_host else Trouble.PAGE
        else:
            trouble = Trouble.UNCLEAR if setback.may_pass else Trouble.PAGE
        return self.retry(attempt, trouble, setback.wait, is_paused=True)

    def retry(
        self,
        attempt: Attempt,
        trouble: Trouble,
        retry_after: float | None = None,
        allowed: bool = True,
        is_paused: bool = False,
    ) -> Again | None:
        """Pause or slow the host if the trouble calls for it, and return the next attempt, if any.

        `rules/retry.py` decides both things. With `is_paused`, a pause has been reported already.
        """
        job, lease, settings = attempt.job, attempt.lease, self._settings
        decision = RetryRule(
            lease.key,
            attempt.history,
            settings.retries if job.retries is None else job.retries,
            attempt.condition,
            settings,
            attempt.store_time(),
            random.random(),
            self._spider.counts_every_attempt,
            attempt.slowed_to,
        ).decide(trouble, retry_after)
        attempt.history = decision.history
        if change := decision.change:
            why = None
            if is_paused:
                change = replace(change, pause=0.0)
            elif change.pause and attempt.status:
                why = paused(attempt, attempt.status, change.pause, retry_after)
                self._pacing.refused(attempt, str(attempt.status))
            self._batch.update_origin(lease, change, why=why)
        if not (allowed and attempt.may_repeat):
            return None
        if decision.wait is None:
            attempt.exhausted = True
            return None
        attempt.count("retry/count")
        return attempt.again(decision.wait)

    def _answered(self, attempt: Attempt) -> None:
        attempt.history = replace(attempt.history, sent=attempt.history.sent + 1)
        if change := origins.answered(attempt.condition):
            self._batch.update_origin(attempt.lease, change)

    def _redirect(
        self, attempt: Attempt, reply: Reply, retry_after: float | None
    ) -> Moved | Problem:
        job, lease, status, location = (
            attempt.job,
            attempt.lease,
            reply.status,
            reply.headers["location"],
        )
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
        history = replace(attempt.history, sent=attempt.history.sent - 1)  # a hop is no attempt
        if self._door.may_render(job):  # a route is kept, unless the redirect has a fragment
            is_kept = "#" not in location and not departure
            url += urls.route_of(job.url if is_kept else location)
        hop = redirects.follow(replace(job, history=history, raw=False), status, url)
        if departure:
            status = _departed(job, hop, departure)
        hop.session = attempt.first_session
        hop.not_before = attempt.store_time() + retry_after if retry_after else 0.0
        try:
            if not (lease.login or self._door.is_in_scope(hop)):
                return Problem("scope", f"redirects out of scope, to {url}", skipped=True)
            key = self._door.key(hop) if attempt.merges_redirects else None
        except Exception as error:  # in the spider's own `allows` or `fingerprint`
            return Problem.raised(error)
        attempt.count("redirect/count")
        moved = attempt.entry(hop, key)
        if departure and departure.page:
            self._withheld.keep(attempt, departure.page, is_parked=False, key=moved.key)
        if key is None:  # next in line, so that a lost login shows before the whole queue meets it
            moved.priority += 1
            return Moved(moved)
        merged = ListedRequest(
            url=(job.first or job).url,
            kind="merged",
            status=status,
            message=f"redirects to {url}, which another request has got or will get",
            referrer=job.referrer,
        )
        return Moved(moved, record(merged, skipped=True))

    def _response(self, attempt: Attempt, reply: Reply) -> Response:
        job = attempt.job
        response = Response(
            job.url,
            reply.body,
            status=reply.status,
            headers=reply.headers,
            request=partial(self._door.request, job),
            depth=attempt.lease.depth,
            home=job.home or job.seed,
            is_known=self._door.known.has,
        )
        response.referrer, response.redirects = job.referrer, job.redirects
        response.seconds = time.monotonic() - attempt.leased_at
        response._keeps_routes = self._door.may_render(job)
        if rendition := reply.rendition:
            attempt.is_shell = rendition.is_blank
            response.rendered, response.script_results = True, rendition.script_results
            response.calls = [*map(_response_to, rendition.calls)]
            if rendition.is_incomplete:
                attempt.count(counters.INCOMPLETE)
        return response


def _departed(job: Job, hop: Job, departure: Departure) -> int:
    """Make a hop what the browser would have asked for next. Returns the status to list."""
    hop.redirects[-1] = job.url, departure.status
    if request := departure.request:
        hop.method, hop.body, hop.storage = request.method, request.body, departure.storage
        hop.idempotent = request.method == "GET"
        hop.render = job.render and (departure.steps_left or True)
        if not hop.idempotent:
            sent = {k: v for k, v in request.headers.items() if k in _OF_A_FORM}
            hop.headers = overlaid(hop.headers, sent)
    elif departure.page and departure.page.rendition:
        hop.method, hop.body, hop.idempotent = job.method, job.body, job.idempotent
        hop.loaded_from, hop.needs_rendering, hop.storage = job.url, True, job.storage
    return departure.status


def _response_to(call: PageCall) -> Response:
    request = partial(Request, call.url, method=call.method, headers=call.headers, body=call.body)
    return Response(
        call.url,
        call.reply_body,
        status=call.status or 0,
        headers=call.reply_headers,
        request=request,
    )


def _described(status: int) -> str:
    return f"HTTP {status} {page_calls.phrase(status)}".strip()
