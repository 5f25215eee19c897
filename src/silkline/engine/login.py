"""Logs in when the store asks for it, and decides when logging in again is no use."""

import logging

from silkline.engine import jobs, listing
from silkline.engine.jobs import Jobs
from silkline.engine.outbox import Outbox
from silkline.engine.wire import Ticket
from silkline.errors import Stop, UsageError
from silkline.options.values import without_password
from silkline.spider import Spider, tally
from silkline.spider.callbacks import each_of
from silkline.spider.request import Request
from silkline.store.protocol import Login, Results

log = logging.getLogger("silkline")
MAX_REPEATS = 2  # of one request
MAX_BARREN = 5  # logins in a row after which no page worked
MAX_STEPS = 100  # requests that one login may lead to


def has_login(spider: Spider) -> bool:
    return type(spider).login is not Spider.login


class Logins:
    def __init__(self, spider: Spider, jobs: Jobs, outbox: Outbox) -> None:
        self._spider = spider
        self._jobs = jobs
        self._outbox = outbox
        self._barren: set[int] = set()
        self._steps: dict[int, int] = {}  # by session

    async def begin(self, session: int) -> None:
        entries = []
        try:
            async for found in each_of(self._spider.login()):
                if not isinstance(found, str | Request):
                    raise UsageError(f"login() yields requests, not a {type(found).__name__}")
                entries.append(jobs.entry(self._jobs.seed(found), None, login=session))
        except Stop as reason:
            self.failed(session, str(reason))
        except (Exception, SystemExit) as error:
            self.failed(session, f"{type(error).__name__}: {error}", listing.trace(error))
        else:
            tally.add(self._outbox.counters, "login/count")
            self._outbox.batch.login = Login(session, entries)
            self._outbox.wake()

    def failed(self, session: int, why: str, trace: str | None = None) -> None:
        """Stop the crawl. The next command logs in from the start."""
        if trace:
            log.error("the login raised an error", extra={"trace": trace})
        batch = self._outbox.batch
        batch.halt = batch.halt or f"the login failed: {without_password(why)}"
        self._end(session)

    def worked(self, ticket: Ticket, results: Results) -> None:
        """Note a page whose callback returned."""
        if session := ticket.lease.login:
            # Steps are not filtered, so a crawl begun from one would go round its links for ever.
            self._steps = {session: self._steps.get(session, 0) + len(results.entries)}
            if self._steps[session] > MAX_STEPS:
                why = f"it led to over {MAX_STEPS} requests; yield the crawl's pages from start()"
                self.failed(session, why)
        elif self._barren and ticket.session > max(self._barren):
            self._barren.clear()

    def logged_out(self, session: int, login: int, repeats: int) -> str | None:
        """Have the crawl log in again, or return why the request is not to be repeated."""
        if not has_login(self._spider):
            return "logged out, and the spider has no login()"
        if login:
            return "still logged out"
        if repeats >= MAX_REPEATS:
            return f"still logged out after {repeats + 1} logins"
        self._barren.add(session)
        if len(self._barren) >= MAX_BARREN:
            self.failed(session, f"still logged out after {MAX_BARREN} logins in a row")
        self._end(session)
        return None

    def _end(self, session: int) -> None:
        self._outbox.batch.logged_out = max(self._outbox.batch.logged_out, session)
        self._outbox.wake()
