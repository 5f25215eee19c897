"""Replies that a first run takes as they are, but that are failures where a page used to be."""

from silkline.engine.visit.attempt import Attempt, Problem
from silkline.rules import answers, redirects
from silkline.store.protocol import Done, Failed, Moved, Outcome


def doubt_about(attempt: Attempt, result: Outcome | Problem) -> Problem | None:
    """What the failure would be."""
    job, reply = attempt.job, attempt.reply
    if reply is None or reply.status in answers.GONE:
        return None
    is_skipped = isinstance(result, Failed) and result.record.skipped
    if job.aside and (is_skipped or (isinstance(result, Done) and reply.status >= 400)):
        if reply.status >= 400:
            return Problem("http", answers.described(reply.status))
        return Problem("rejected", "the reply is not what it was, and could not be read")
    is_redirected = isinstance(result, Moved) or (isinstance(result, Problem) and result.skipped)
    target = is_redirected and redirects.web_target(reply.status, reply.headers, job.url)
    if target and redirects.meets_an_obstacle(job.url, reply.status, target):
        place = target.partition("?")[0]
        return Problem("blocked", f"it now redirects to {place}, as if to a login or an error page")
    return None
