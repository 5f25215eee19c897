"""What a reply, or the lack of one, means: a page, a redirect, another attempt or a failure."""

import random

from msgspec.structs import replace

from silkline.engine.batch import NextBatch
from silkline.engine.visit import hops
from silkline.engine.visit.attempt import Attempt, Problem
from silkline.engine.visit.pacing import Pacing, paused
from silkline.engine.visit.responses import response_of
from silkline.fetch.protocol import Fault, Reply
from silkline.options.request import DIRECT
from silkline.rules import answers, origins, pace, redirects, retry, scope
from silkline.rules.page_calls import Setback
from silkline.rules.retry import RetryRule, Trouble
from silkline.spider import Spider
from silkline.spider.response import Response
from silkline.store.protocol import Again, Moved


class Replies:
    """Judges what came back, and tells every worker what it shows about the host."""

    def __init__(self, spider: Spider, pacing: Pacing, batch: NextBatch) -> None:
        self._pacing = pacing
        self._spider = spider
        self._settings = spider.settings
        self._batch = batch

    def judge(self, attempt: Attempt, result: Reply | Fault) -> Response | Again | Moved | Problem:
        """A `Response` is for the callback."""
        if isinstance(result, Fault):
            return self._fault(attempt, result)
        job, settings = attempt.job_as_sent, attempt.settings
        status, headers = result.status, result.headers
        attempt.status, attempt.reply = status, result.original or result
        attempt.response = response_of(attempt, result)
        retry_after = None
        if status >= 300:  # a hook cannot take the site's own away
            waits = (
                pace.retry_after(each.headers, attempt.store_time())
                for each in (attempt.reply, result)
            )
            retry_after = max((wait for wait in waits if wait is not None), default=None)
        is_retried = status in settings.retry_status
        pauses_the_host = status in pace.SLOW_DOWN  # whether it is retried or not
        if result.confirmed_at is not None:  # the host was not asked
            is_retried = False
        elif not (is_retried or pauses_the_host):
            self._answered(attempt)
        elif again := self.retry(attempt, retry.trouble_of(status), retry_after, is_retried):
            return again
        accepted = settings.accept_status if job.accept_status is None else job.accept_status
        is_named = accepted != "all" and status in accepted
        is_redirect = status in redirects.STATUSES and "location" in headers and not is_retried
        rendition = result.rendition
        is_by_script = rendition is not None and rendition.departure is not None
        is_followed = is_redirect and (is_by_script or (job.follow_redirects and not is_named))
        is_due_again = is_retried or is_followed or pauses_the_host
        if retry_after and retry_after > settings.max_wait and is_due_again:
            why = f"with a Retry-After of {retry_after:g} s, past --max-wait"
            return Problem("http", f"{answers.described(status)}, {why}")
        if is_followed:
            return hops.follow(attempt, result, retry_after)
        if 200 <= status < 300 or is_named or accepted == "all":
            return attempt.response
        if rendition and rendition.status_from:
            return Problem("http", str(rendition.status_from))
        return Problem("http", answers.described(status))

    def trouble_in(self, attempt: Attempt, reply: Reply) -> tuple[Trouble, float | None]:
        """For a reply that a hook wants retried: what it says of its host, and any Retry-After."""
        attempt.status = status = reply.status
        attempt.response = response_of(attempt, reply)
        if reply.confirmed_at is not None or status < 300:
            return Trouble.PAGE, None
        is_the_hosts = status in pace.SLOW_DOWN or status in self._settings.retry_status
        trouble = retry.trouble_of(status) if is_the_hosts else Trouble.PAGE
        return trouble, pace.retry_after(reply.headers, attempt.store_time())

    def overruled(self, attempt: Attempt, reply: Reply) -> None:
        """A 429 or a 503 pauses its host, whatever a hook makes of it."""
        trouble, retry_after = self.trouble_in(attempt, reply)
        if trouble in (Trouble.TOO_MANY, Trouble.UNAVAILABLE):
            self.retry(attempt, trouble, retry_after, allowed=False)
            attempt.add_to_history(sent=-1)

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
        is_silent = fault.kind == "timeout" and not fault.status
        if is_silent and (change := origins.timed_out(attempt.condition, attempt.settings)):
            self._batch.update_origin(attempt.lease, change)
            attempt.add_to_history(sent=1)
            return problem
        if attempt.was_sent or fault.status:
            trouble = Trouble.PAGE if fault.status else Trouble.UNCLEAR
        elif attempt.job_as_sent.proxy not in (None, "", DIRECT) or len(attempt.settings.proxy) > 1:
            trouble = Trouble.PAGE  # one proxy of several that fails says nothing of the host
        else:
            trouble = Trouble.UNREACHABLE
        return self.retry(attempt, trouble) or problem

    def _after_call(self, attempt: Attempt, url: str, setback: Setback) -> Again | None:
        """For a rendered page that was spoilt by a call of its own."""
        if setback.blameless and attempt.may_repeat and attempt.history.spared < retry.MAX_SPARED:
            attempt.add_to_history(spared=1)
            return attempt.again(setback.wait or 0.0)
        is_its_host = scope.pace_name(url, attempt.door.by_domain) == attempt.lease.host
        if setback.status in pace.SLOW_DOWN:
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
        job, lease, settings = attempt.job_as_sent, attempt.lease, attempt.settings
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
