"""Logs in when the store asks for it, and decides when logging in again is no use.

A session is the number of a login. The store leases only the steps of the current login until they
have all ended, and begins the next session when a worker reports that this one is logged out.
"""

import logging

from silkline.engine import records
from silkline.engine.batch import NextBatch
from silkline.engine.door import Door, Source
from silkline.engine.visit.attempt import Attempt
from silkline.errors import Stop, UsageError
from silkline.options.messages import without_password
from silkline.spider import Spider, tally
from silkline.spider.callbacks import each_of
from silkline.spider.request import Request
from silkline.store.protocol import Login, Results

log = logging.getLogger("silkline")
MAX_REPEATS = 2  # of one request
MAX_USELESS = 5  # logins in a row after which no page worked
MAX_STEPS = 100  # requests that one login may lead to


class Logins:
    """One worker's part in logging in."""

    def __init__(self, spider: Spider, door: Door, batch: NextBatch) -> None:
        self._spider = spider
        self._door = door
        self._batch = batch
        self._useless: set[int] = set()  # sessions that were logged out since a page last worked
        self._steps: dict[int, int] = {}  # by session

    async def begin(self, session: int) -> None:
        """Queue the requests that `login()` yields."""
        results = Results()
        try:
            async for found in each_of(self._spider.login()):
                if not isinstance(found, str | Request):
                    raise UsageError(f"login() yields requests, not a {type(found).__name__}")
                self._door.admit(found, Source.LOGIN, results)
        except Stop as reason:
            self.fail(session, str(reason))
        except (Exception, SystemExit) as error:
            self.fail(session, records.described(error), records.trace(error))
        else:
            for step in results.entries:
                step.login = session
            tally.add(self._batch.counters, "login/count")
            self._batch.add_seeds(Results(links=results.links))
            self._batch.log_in(Login(session, results.entries))

    def fail(self, session: int, why: str, trace: str | None = None) -> None:
        """Stop the crawl. The next command logs in from the start."""
        if trace:
            log.error("the login raised an error", extra={"trace": trace})
        self._batch.halt(f"the login failed: {without_password(why)}")
        self._batch.log_out(session)

    def page_worked(self, attempt: Attempt, results: Results) -> None:
        """Take note of a page whose callback returned."""
        if session := attempt.lease.login:
            # Steps are not filtered, so a crawl begun from one would go round its links for ever.
            self._steps = {session: self._steps.get(session, 0) + len(results.entries)}
            if self._steps[session] > MAX_STEPS:
                why = f"it led to over {MAX_STEPS} requests; yield the crawl's pages from start()"
                self.fail(session, why)
        elif self._useless and attempt.session > max(self._useless):
            self._useless.clear()

    def log_in_again(self, attempt: Attempt) -> str | None:
        """After `LoggedOut`. Returns why the request is not to be repeated, if it is not."""
        job, session, logouts = attempt.job, attempt.first_session, attempt.history.logouts
        if not self._spider.needs_login_steps():
            return "logged out, and the spider has no login()"
        if attempt.lease.login:
            return "still logged out"
        if logouts >= MAX_REPEATS:
            return f"still logged out after {logouts + 1} logins"
        self._useless.add(session)
        if len(self._useless) >= MAX_USELESS:
            self.fail(session, f"still logged out after {MAX_USELESS} logins in a row")
        self._batch.log_out(session)
        attempt.add_to_history(logouts=1)
        return None if job.asked.idempotent else "logged out"
