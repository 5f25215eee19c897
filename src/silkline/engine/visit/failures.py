"""How a request that failed or was skipped goes on the list."""

import logging
from datetime import datetime

from msgspec.structs import replace

from silkline.engine.records import record
from silkline.engine.visit.attempt import Attempt, Problem
from silkline.errors import Skip
from silkline.options.messages import proxy_name, without_password
from silkline.report import ListedRequest
from silkline.rules import answers, counters
from silkline.store.protocol import Again, Failed, Outcome, Results

log = logging.getLogger("silkline")
_NOT_REPEATED = "it may have reached the server, so it is not repeated without idempotent=True"


def is_a_failure(outcome: Outcome) -> bool:
    """A skip is listed in the same way, and is not one."""
    return isinstance(outcome, Failed) and not outcome.record.skipped


def put_back(attempt: Attempt, problem: Problem) -> Again | Failed:
    """For a crawl that stops. A request that may not be repeated is listed with the problem."""
    if attempt.may_repeat or attempt.lease.needs_probe or attempt.lease.login:
        return Again()
    return failed(attempt, problem, Results())


def skipped(attempt: Attempt, reason: Skip, results: Results) -> Failed:
    return failed(attempt, Problem(reason.kind, str(reason), skipped=True), results)


def failed(
    attempt: Attempt,
    problem: Problem,
    results: Results,
    trace: str | None = None,
    copy_of: datetime | None = None,
) -> Failed:
    """The outcome that lists a request, with its counters and what `--retry-failed` would queue.

    `copy_of` dates the copy that gave the results. A retry would then give its items twice.
    """
    job, lease = attempt.job, attempt.lease
    # A merged redirect holds the key of its last URL, so that is the one to list and retry.
    asked = job if attempt.merges_redirects else job.asked
    is_spent = not asked.idempotent and (attempt.was_sent or job.hops > 0 or lease.crashes > 0)
    listed = ListedRequest(
        url=without_password(asked.url),
        kind=problem.kind,
        status=attempt.status,
        attempts=attempt.history.sent,
        message=problem.message,
        referrer=job.referrer and without_password(job.referrer),
        traceback=trace,
    )
    if is_spent and not problem.skipped:
        listed.message += f"; {_NOT_REPEATED}"
    proxy = (attempt.reply and attempt.reply.proxy) or (attempt.call and attempt.call.proxy)
    if proxy and not problem.skipped and proxy_name(proxy) not in listed.message:
        listed.message += f" (through the proxy {proxy_name(proxy)})"
    if asked.url != job.url:
        listed.message += f" (at {job.url})"
    if copy_of:
        listed.message += f"; its copy of {copy_of:%Y-%m-%d %H:%M} UTC stands in"
    counted = [counters.CALLBACK_ERRORS] if trace else []
    if problem.skipped:
        return Failed(results, record(listed, *counted, skipped=True))

    is_broken_link = problem.kind == "http" and attempt.status in answers.GONE and job.referrer
    is_expected = is_broken_link or counters.PLAIN_STATUSES in attempt.counters
    if is_broken_link:
        counted.append(counters.BROKEN_LINKS)
    if (
        problem.kind == "http"
        and attempt.status in (401, 403)
        and attempt.is_harmless
        and job.referrer
    ):
        counted.append(counters.FORBIDDEN_LINKS)
    if not is_expected:
        counted.append("log/error")
    if attempt.exhausted and "retry/max_reached" not in attempt.counters:  # as by a hook
        counted.append("retry/max_reached")
    again = attempt.entry(replace(asked, history=None, hops=0))
    if attempt.merges_redirects:
        again.key = lease.key
    line = record(listed, *counted, retry=None if is_spent or copy_of else again)
    level = logging.DEBUG if is_expected and not trace else logging.ERROR
    details = listed.url, listed.kind, listed.message
    log.log(level, "%s failed (%s): %s", *details, extra={"trace": trace})
    return Failed(results, line)
