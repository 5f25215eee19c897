"""Hands a response to its callback or a problem to its errback, and makes an outcome of that."""

import copy
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from msgspec import Struct, field

from silkline.engine import records
from silkline.engine.batch import NextBatch
from silkline.engine.door import Door, Page
from silkline.engine.finish import anchors
from silkline.engine.visit import failures, hops
from silkline.engine.visit.attempt import Attempt, Problem
from silkline.engine.visit.budgets import Budgets
from silkline.engine.visit.downloads import Downloads
from silkline.engine.visit.hooks import Hooks
from silkline.engine.visit.login import Logins
from silkline.engine.visit.memory.recalled import Recalled, lastmod_key
from silkline.engine.visit.raised import Raised
from silkline.engine.visit.render import gaps
from silkline.engine.visit.responses import failure_of, response_of
from silkline.engine.visit.spider_code import SpiderCode
from silkline.errors import LoggedOut, Skip, Stop
from silkline.fetch.protocol import Reply
from silkline.report import LinkingPage
from silkline.rules import counters, freshness, lineage, urls
from silkline.rules.item_log import identified
from silkline.rules.job import Job
from silkline.spider import Spider, stored_arguments
from silkline.spider.callbacks import Anchors, Given, KeptItem, Link, Modified, Remembered, drain
from silkline.spider.items import missing_fields
from silkline.spider.request import Request
from silkline.spider.response import Failure, Response
from silkline.store.protocol import Done, Moved, Outcome, Results, Scoring, Shelf


class _Gathered(Struct):
    """All that one callback gives. None of it counts unless the callback returns."""

    door: Door
    page: Page
    results: Results = field(default_factory=Results)
    skip: Skip | None = None  # the page itself is to be listed as skipped
    shelved: list[tuple[Shelf, bytes, bytes]] = []
    scoring: Scoring | None = None
    items: list[bytes] = []  # with those that wait for files

    def take(self, given: Given) -> None:
        job = self.page.job
        if isinstance(given, Request):
            self.door.admit(given, self.page, self.results)
        elif isinstance(given, KeptItem):
            self.results.items.append(given.encoded)
        elif isinstance(given, Link):
            self._link(given)
        elif isinstance(given, Anchors):
            pages = (self._key(each.url) for each in (job.first, job) if each)
            self.shelved += [anchors.of_page(key, given.names) for key in pages]
        elif isinstance(given, Modified):
            if freshness.is_a_time(given.lastmod):
                self.shelved.append((Shelf.RUN, lastmod_key(given.url), given.lastmod.encode()))
        elif isinstance(given, Remembered):
            self.shelved.append((Shelf.PAGES, given.key, given.value.encode()))
        elif given.url is None:
            self.skip = given
        else:
            self.results.records.append(records.skip_record(given, job.url))

    def _link(self, link: Link) -> None:
        key = self._key(link.url)
        if link.fragment:
            url = f"{link.url}#{link.fragment}"
            self.shelved.append(anchors.wanted(url, key))
            key = anchors.link_key(url)
        self.results.links.append((key, LinkingPage.stored(self.page.job.url, link.text)))

    def _key(self, url: str) -> bytes:
        return self.door.key(Job(url, self.page.job.seed))


@dataclass(frozen=True)
class Callbacks:
    """Runs the spider's code for an attempt, and acts on what that yields or raises."""

    spider: Spider
    door: Door
    code: SpiderCode
    hooks: Hooks
    raised: Raised
    downloads: Downloads
    logins: Logins
    budgets: Budgets
    batch: NextBatch

    async def call_back(self, attempt: Attempt, response: Response) -> Outcome | Problem:
        response.attempts = attempt.history.sent
        try:
            if attempt.wants_body_errors:
                raise attempt.wants_body_errors[0]
            gathered = await self._run_callback(attempt, response)
        except (Exception, SystemExit) as error:
            reply = Reply(response.status, response.headers, response.body)
            return await self.raised.after_callback(attempt, error, reply)
        results, attempt.scoring = gathered.results, gathered.scoring
        attempt.shelving.put += gathered.shelved
        if required := self.spider.settings.required_fields:
            for item in gathered.items:
                for name in missing_fields(item, required):
                    attempt.count(counters.MISSING + name)
        if attempt.is_shell or attempt.losses:
            gaps.note(attempt, self.spider, results)
        self.logins.page_worked(attempt, results)
        if gathered.skip:
            return failures.skipped(attempt, gathered.skip, results)
        if attempt.exhausted:  # its status is accepted, though another was hoped for
            attempt.counters.setdefault("retry/max_reached", 1)
        return Done(results, is_page=not attempt.job.aside)

    async def call_errback(
        self, attempt: Attempt, problem: Problem, recalled: Recalled | None
    ) -> Outcome:
        """Give the errback its turn, and put the request on the list whatever that does.

        What the callback makes of the copy in `recalled` takes the place of what the errback gives.
        """
        results, errback_error, attempt.offered = Results(), None, {}
        try:
            name, failure = attempt.job.errback or "on_error", failure_of(attempt, problem)
            job = attempt.job
            is_excusable = not (problem.skipped or attempt.lease.login)
            if why := is_excusable and self.spider.excuse_for(
                failure, job.url, job.home or job.seed
            ):
                problem = Problem(why.kind, str(why), skipped=True)
            results = (await self._run(attempt, name, failure, {})).results
        except Stop as reason:
            self.batch.halt(str(reason))
        except LoggedOut:
            if not self.logins.log_in_again(attempt):
                return attempt.start_over()
        except (Exception, SystemExit) as error:
            errback_error = error
            message = f"{problem.message}; then its errback raised {records.described(error)}"
            problem = problem._replace(message=message)
        trace = records.trace(problem.error, errback_error)
        if attempt.lease.login:
            where = attempt.job.url.partition("?")[0]  # a form may have put the password there
            self.logins.fail(attempt.session, f"{where}: {problem.message}", trace)
            return Done(Results())
        if recalled and (remembered := await self._from_copy(attempt, problem, recalled)):
            (results, confirmed), attempt.offered = remembered, {}
            attempt.count(counters.STOOD_IN)
            attempt.count(counters.STOOD_IN_ITEMS, len(results.items) + len(results.held))
            return failures.failed(attempt, problem, results, trace, copy_of=confirmed)
        if given := len(results.items) + len(results.held):
            attempt.count(counters.ERRBACK_ITEMS, given)
        return failures.failed(attempt, problem, results, trace)

    async def _from_copy(
        self, attempt: Attempt, problem: Problem, recalled: Recalled
    ) -> tuple[Results, datetime] | None:
        """What a page's copy gives, and its date. None if that fails too."""
        earlier, job, reply = copy.copy(attempt), recalled.job, recalled.reply()
        earlier.job = job
        try:
            if self.spider.has_hooks():  # a copy is of the reply as it came
                reply = await self.hooks.replay(earlier, reply)
            response = response_of(earlier, reply)
            response.failure, response.attempts = failure_of(attempt, problem), attempt.history.sent
            if reply.status >= 300 and job.follow_redirects and "location" in reply.headers:
                hop = hops.follow(earlier, reply, None)
                results = Results(entries=[hop.entry]) if isinstance(hop, Moved) else None
                return (results, response.fetched_at) if results else None
            gathered = await self._run_callback(earlier, response)
        except (Exception, SystemExit):
            return None
        return gathered.results, response.fetched_at

    async def _run_callback(self, attempt: Attempt, response: Response) -> _Gathered:
        arguments = stored_arguments.unpack(attempt.job.cb_kwargs)
        return await self._run(attempt, attempt.job.callback or "parse", response, arguments)

    async def _run(
        self, attempt: Attempt, name: str, subject: Response | Failure, arguments: dict[str, Any]
    ) -> _Gathered:
        page = Page(attempt.job, attempt.lease.depth, attempt.lease.login, {})
        if self.spider.settings.changes and not page.login:
            page.node = lineage.node_of(page.job)
        gathered = _Gathered(self.door, page)

        async def call() -> None:
            is_beside = page.login or page.job.aside
            if (
                isinstance(subject, Response)
                and not is_beside
                and (gist := self.spider.gist_of(subject))
            ):
                gathered.scoring, page.lead = self.budgets.score(attempt, gist)
            returned = getattr(self.spider, name)(subject, **arguments)
            await drain(self.spider, returned, gathered.take)

        await self.code.run(attempt, name, call)
        attempt.offered, attempt.leads_to_a_post = page.offered, page.leads_to_a_post
        if items := gathered.results.items:
            source = self._request_key(attempt) + name.encode()
            is_makeshift = isinstance(subject, Failure) or subject.failure is not None
            gathered.results.items = identified(items, source, page.node, is_makeshift)
            gathered.items = gathered.results.items
            self.downloads.hold(attempt, gathered.results, page)
        return gathered

    def _request_key(self, attempt: Attempt) -> bytes:
        """The same whenever this request is made, which the key of its lease need not be."""
        job = attempt.job if attempt.merges_redirects else attempt.job.asked
        if job.dont_filter or (job.from_redis and not job.referrer and job.cb_kwargs):
            return urls.fingerprint(job.url, job.method, job.body) + (job.cb_kwargs or b"")
        return self.door.key(job)
