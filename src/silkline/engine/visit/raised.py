"""What follows when a callback or a hook raises, on purpose or by mistake."""

from dataclasses import dataclass

from silkline.engine.batch import NextBatch
from silkline.engine.visit import failures, hops
from silkline.engine.visit.attempt import Attempt, Problem
from silkline.engine.visit.login import Logins
from silkline.engine.visit.replies import Replies
from silkline.engine.visit.walls import Walls
from silkline.errors import Blocked, LoggedOut, PageLimitError, Retry, Skip, Stop
from silkline.fetch.protocol import Reply
from silkline.rules.retry import Trouble
from silkline.spider.hooks import Instead
from silkline.store.protocol import Done, Outcome, Results


@dataclass(frozen=True)
class Raised:
    """Turns what was raised into an outcome. `reply` is what the spider was looking at, if any."""

    replies: Replies
    walls: Walls
    logins: Logins
    batch: NextBatch

    async def after_hook(
        self, attempt: Attempt, error: BaseException, reply: Reply | None
    ) -> Outcome | Problem:
        """The reply has not been judged, and what it shows about its host holds all the same."""
        if reply and isinstance(error, Retry):
            return self._retried(attempt, error, *self.replies.trouble_in(attempt, reply))
        if reply:
            self.replies.overruled(attempt, reply)
            attempt.add_to_history(sent=1)
        match error:
            case Retry():
                return self._retried(attempt, error, Trouble.PAGE)
            case Skip():
                return Problem(error.kind, str(error), skipped=True)
            case Instead():
                return hops.instead(attempt, error.request)
        return await self.after_callback(attempt, error, reply)

    async def after_callback(
        self, attempt: Attempt, error: BaseException, reply: Reply | None
    ) -> Outcome | Problem:
        match error:
            case Blocked():
                why = str(error) or "the spider raised Blocked"
                return (
                    await self.walls.refused(attempt, why, reply)
                    if reply
                    else Problem("blocked", why)
                )
            case Retry():
                attempt.add_to_history(sent=-1)  # `retry` counts this sending again
                return self._retried(attempt, error, Trouble.PAGE)
            case LoggedOut():
                if refusal := self.logins.log_in_again(attempt):
                    return Problem("rejected", f"{refusal}: {error}" if str(error) else refusal)
                return attempt.start_over()
            case Skip():
                return failures.skipped(attempt, error, Results())
            case Stop() if attempt.lease.login:
                self.logins.fail(attempt.session, str(error))
                return Done(Results())
            case Stop():
                self.batch.halt(str(error))
                why = f"the spider stopped the crawl: {error}"
                return failures.put_back(attempt, Problem("rejected", why))
            case MemoryError():
                return Problem("too_large", "there was not enough memory to read the page")
            case PageLimitError():
                return Problem(error.kind, str(error))
        return Problem.raised(error)

    def _retried(
        self, attempt: Attempt, error: Retry, trouble: Trouble, retry_after: float | None = None
    ) -> Outcome | Problem:
        if again := self.replies.retry(attempt, trouble, retry_after):
            return attempt.start_over(again.wait)
        return Problem("rejected", str(error) or "the spider asked for a retry")
