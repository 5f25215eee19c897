"""Hands a response to its callback or a failure to its errback, and makes an outcome of that."""

from dataclasses import dataclass

from msgspec.structs import replace

from silkline.engine import listing
from silkline.engine.callbacks import Callbacks
from silkline.engine.check import Checker
from silkline.engine.jobs import Jobs, Parent
from silkline.engine.login import Logins
from silkline.engine.outbox import Outbox
from silkline.engine.tried import Tried
from silkline.engine.wire import Ticket, Wire
from silkline.errors import LoggedOut, PageLimitError, Retry, Skip, Stop
from silkline.report import ListedRequest
from silkline.rules import health
from silkline.rules.retry import Trouble
from silkline.spider import Spider, stored_arguments
from silkline.spider.items import missing_fields
from silkline.spider.response import Failure, Response
from silkline.store.protocol import Again, Done, Failed, Outcome, Results


@dataclass(frozen=True)
class Parts:
    """What every visit works with."""

    spider: Spider
    jobs: Jobs
    callbacks: Callbacks
    wire: Wire
    checker: Checker
    logins: Logins
    outbox: Outbox


class Handover:
    def __init__(self, parts: Parts, ticket: Ticket, tried: Tried) -> None:
        self._parts = parts
        self._settings = parts.spider.settings
        self._ticket = ticket
        self._lease = ticket.lease
        self._job = ticket.job
        self._tried = tried
        self._skip: Skip | None = None

    async def call_back(self, response: Response) -> Outcome:
        job = self._job
        response.attempts = self._tried.tries.sent
        try:
            results = await self._run(
                job.callback or "parse", response, stored_arguments.unpack(job.kwargs)
            )
        except Retry as reason:
            self._tried.tries = replace(
                self._tried.tries, sent=self._tried.tries.sent - 1
            )  # counted again below
            why = str(reason) or "the callback asked for a retry"
            again = self._tried.retry(Trouble.PAGE)
            return self._tried.start_over(again.wait) if again else await self.fail("rejected", why)
        except LoggedOut as reason:
            if refusal := self._log_in_again():
                why = f"{refusal}: {reason}" if str(reason) else refusal
                return await self.fail("rejected", why)
            return self._tried.start_over()
        except Skip as reason:
            return self._listed(reason.kind, str(reason), Results(), skipped=True)
        except MemoryError:
            return await self.fail("too_large", "there was not enough memory to read the page")
        except PageLimitError as limit:
            return await self.fail(limit.kind, str(limit))
        except Stop as reason:
            return self._stop(reason)
        except (Exception, SystemExit) as error:
            return await self.fail("callback", f"{type(error).__name__}: {error}", error=error)
        self._parts.logins.worked(self._ticket, results)
        if self._skip:
            return self._listed(self._skip.kind, str(self._skip), results, skipped=True)
        if self._tried.exhausted:  # its status is accepted, though another was hoped for
            self._tried.count("retry/max_reached")
        return Done(results, is_page=not job.aside)

    async def _run(self, name: str, subject: object, arguments: dict[str, object]) -> Results:
        parent = Parent(self._job, self._lease.depth, self._lease.login)
        given = await self._parts.callbacks.run(name, subject, arguments, parent)
        if isinstance(subject, Response) and (required := self._settings.required_fields):
            for item in given.results.items:
                for field in missing_fields(item, required):
                    self._tried.count(health.MISSING + field)
        for counter in given.counters.items():
            self._tried.count(*counter)
        self._ticket.offered, self._skip = given.offered, given.skip
        return given.results

    def _log_in_again(self) -> str | None:
        """Returns why the request is not to be repeated afterwards, if it is not."""
        job, logouts = self._job, self._tried.tries.logouts
        if why := self._parts.logins.logged_out(self._tried.session, self._lease.login, logouts):
            return why
        self._tried.tries = replace(self._tried.tries, logouts=logouts + 1)
        return "logged out" if (job.first or job).once else None

    def _stop(self, reason: Stop) -> Outcome:
        why = str(reason)
        if self._lease.login:
            self._parts.logins.failed(self._ticket.session, why)
            return Done(Results())
        self._parts.outbox.batch.halt = why
        return self.put_back("rejected", f"the spider stopped the crawl: {why}")

    def put_back(self, kind: str, why: str) -> Outcome:
        if (
            self._job.once
            and self._ticket.was_sent
            and not (self._lease.needs_robots or self._lease.login)
        ):
            return self._listed(kind, why, Results())
        return Again()

    async def fail(
        self, kind: str, message: str, *, skipped: bool = False, error: BaseException | None = None
    ) -> Outcome:
        """Give the errback its turn, and put the request on the list whatever that does."""
        if self._lease.login and kind == "crashed":  # its login has already started over
            return Done(Results())
        results, errback_error = Results(), None
        if self._tried.response:
            self._tried.response.attempts = self._tried.tries.sent
        try:
            failure = Failure(
                kind=kind,
                message=message,
                request=self._parts.jobs.request(self._job),
                attempts=self._tried.tries.sent,
                status=self._tried.status,
                response=self._tried.response,
                error=error,
                skipped=skipped,
                exhausted=self._tried.exhausted,
            )
            results = await self._run(self._job.errback or "on_error", failure, {})
        except Stop as reason:
            self._parts.outbox.batch.halt = str(reason)
        except LoggedOut:
            if not self._log_in_again():
                return self._tried.start_over()
        except (Exception, SystemExit) as raised:
            errback_error = raised
            message += f"; then its errback raised {type(raised).__name__}: {raised}"
        trace = listing.trace(error, errback_error)
        if self._lease.login:
            why = f"{self._job.url}: {message}"
            self._parts.logins.failed(self._ticket.session, why, trace)
            return Done(Results())
        if results.items:
            self._tried.count(health.ERRBACK_ITEMS, len(results.items))
        return self._listed(kind, message, results, skipped, trace)

    def _listed(
        self,
        kind: str,
        message: str,
        results: Results,
        skipped: bool = False,
        trace: str | None = None,
    ) -> Failed:
        note = ListedRequest(
            url=self._job.url,
            kind=kind,
            status=self._tried.status,
            attempts=self._tried.tries.sent,
            message=message,
            traceback=trace,
        )
        merged, exhausted = self._tried.merges, self._tried.exhausted
        line = listing.record(
            self._ticket, note, skipped=skipped, exhausted=exhausted, merged=merged
        )
        return Failed(results, line)
