"""Answers requests from the copies that earlier runs kept.

It is a step of the visit and not a fetcher, because a copy must commit with its page, and only if
the callback took it for one. `rules/copies.py` and `rules/freshness.py` have the reasoning.
"""

import time

from msgspec.structs import replace

from silkline.engine.visit.attempt import Attempt, Problem
from silkline.engine.visit.doubts import doubt_about
from silkline.engine.visit.memory.keeping import Keeping
from silkline.engine.visit.memory.recalled import Recalled, listing_key
from silkline.engine.visit.memory.recalling import Recalling
from silkline.fetch.protocol import Call, Fault, Reply
from silkline.options import values
from silkline.rules import answers, copies, counters, freshness
from silkline.rules.copies import Copy, Use
from silkline.spider.spider import Spider
from silkline.store.protocol import Outcome


class PageMemory:
    """The visit calls these methods in their order, and then `keeping.note`."""

    def __init__(self, spider: Spider, recalling: Recalling, run: str) -> None:
        self.keeping = Keeping(run, spider.obeys_noindex())
        self._max_age = values.span(spider.settings.max_age or 0)
        # A spider that logs in has to see the login page, to know that it must do so again.
        self._follows_any_redirect = spider.settings.ignore_walls or spider.needs_login_steps()
        self._recalling = recalling
        self._run = run

    async def answer(self, attempt: Attempt, call: Call) -> Reply | None:
        """The copy, if the site need not be asked. Or else the call is made to ask about it."""
        attempt.recalled = found = await self._recalling.recall(attempt, attempt.job, call)
        if not (found and (copy := found.copy)) or call.fresh or copy.use is Use.TO_STAND_IN:
            return None
        if copies.may_answer(copy, found.asking, found.verdicts) and not self._is_due(found, copy):
            attempt.count(counters.UNASKED)
            return found.reply()
        if conditions := copies.conditions(copy, found.asking):
            call.headers, found.is_conditional = call.headers | conditions, True
        elif found.was_a_page:
            attempt.count(counters.UNUSABLE)
        return None

    def _is_due(self, found: Recalled, copy: Copy) -> bool:
        job = found.job
        max_age = self._max_age if job.max_age is None else job.max_age
        # Scrapy's spiders leave every seed unfiltered, and mean nothing by it.
        is_wanted_anew = job.dont_filter if job.referrer else job.added
        if (
            not max_age
            or (job.aside and not job.file)
            or is_wanted_anew
            or (found.follows_a_change and not copy.lastmod)
        ):
            return True
        luck = listing_key(job.url)[0] / 256  # so the pages of a listing fall due together
        return freshness.is_due(copy, found.lastmod, max_age, time.time(), luck)

    def completed(self, attempt: Attempt, result: Reply | Fault) -> Reply | Fault:
        """A 304 is made the reply that it confirms."""
        found = attempt.recalled
        if not (found and found.copy and found.is_conditional):
            return result
        if not (isinstance(result, Reply) and result.status == 304):
            return result
        attempt.count(counters.NOT_MODIFIED)
        headers = copies.updated(found.copy, result.headers)
        return replace(
            found.reply(), headers=headers, cookies=result.cookies, cached=False, confirmed_at=None
        )

    def objection(self, attempt: Attempt, result: Outcome | Problem) -> Problem | None:
        """Why a reply that would pass in a first run is a failure, given what the page was."""
        found = attempt.recalled
        if not (
            found and found.copy and found.was_a_page and (doubt := doubt_about(attempt, result))
        ):
            return None
        if doubt.kind == "blocked" and (self._follows_any_redirect or found.copy.came_by_a_bounce):
            return None
        return doubt if self._may_stand_in(found) else None

    async def stand_in(self, attempt: Attempt, problem: Problem) -> Recalled | None:
        """The copy to use in place of a page that has failed."""
        job = attempt.job
        is_gone = problem.kind == "http" and attempt.status in answers.GONE
        is_tried = attempt.reply and attempt.reply.remembered  # and the callback failed on it
        if problem.skipped or is_gone or is_tried or problem.kind == "crashed":
            return None
        # What was a page and now redirects to one that fails is still that page.
        found = await self._recalling.recall(attempt, job.first) if job.first else None
        if not (found and found.was_a_page):
            found = attempt.recalled or await self._recalling.recall(attempt, job)
            attempt.recalled = found
        return found if found and self._may_stand_in(found) else None

    def _may_stand_in(self, found: Recalled) -> bool:
        copy = found.copy
        return copy is not None and copies.may_stand_in(
            copy, found.asking, self._run, found.verdicts
        )
