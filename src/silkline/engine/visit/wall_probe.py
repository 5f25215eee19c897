"""Asks for a page that worked earlier, to see whether there is a wall and whether it has gone."""

import logging
import random
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from silkline.engine.batch import NextBatch
from silkline.engine.visit.attempt import Attempt
from silkline.engine.visit.hooks import Hooks
from silkline.engine.visit.pacing import Pacing
from silkline.engine.visit.render.rendering import Rendering
from silkline.engine.visit.robots_probe import RobotsProbe
from silkline.engine.visit.walls import Walls
from silkline.fetch.protocol import Call, Fault, Reply
from silkline.options.settings import Settings
from silkline.rules import answers, counters, origins, pace, redirects, urls
from silkline.rules.answers import ERROR, Answer
from silkline.rules.job import Job
from silkline.rules.origins import Change, Condition
from silkline.rules.walls import State, Wall
from silkline.store.protocol import Again, Moved

log = logging.getLogger("silkline")


@dataclass(frozen=True)
class WallProbe:
    """Uses a lease for one such request, and gives the leased one back."""

    settings: Settings
    walls: Walls
    robots: RobotsProbe
    hooks: Hooks
    rendering: Rendering
    pacing: Pacing
    batch: NextBatch

    async def probe(self, attempt: Attempt, wall: Wall) -> Again | Moved:
        job, is_outage = attempt.job, wall.answer.kind == ERROR
        page = wall.good_pages[0] if wall.good_pages else None
        # With no good page, a waiting one has to do. In an outage the two take turns, since the
        # good page may since have broken.
        can_stand_in = job.method == "GET" and job.idempotent
        if can_stand_in and is_outage and attempt.condition.probes % 2:
            page = None
        url = wall.suspect or wall.bounce or (page.url if page else can_stand_in and job.url)
        if self.settings.ignore_walls or not (url and await self.robots.allows(attempt, url)):
            if wall.bounce:
                self._update(attempt, replace(wall, bounce=None))
            else:  # the pages themselves will show it
                self._over(attempt, wall)
            return Again()
        like = page.answer if page and url == page.url else wall.answer
        if (result := await self._ask(attempt, url, like.rendered)) is None:
            return Again()
        answer = self.walls.answer_of(url, result)
        if isinstance(result, Reply) and answer:
            answer = answers.digested(answer, result.body)
        if wall.suspect:
            self._judge_suspect(attempt, wall, answer, result)
        elif wall.bounce:
            self._update(attempt, replace(wall, bounce=None), result)
        else:
            self._judge(attempt, wall, wall.stops(answer, page), url, result)
        if page or attempt.lease.login:
            return Again()
        return attempt.to_the_back(job)  # so that the next probe is of another page

    async def _ask(self, attempt: Attempt, url: str, render: bool) -> Reply | Fault | None:
        job = replace(attempt.job, url=url, method="GET", body=None, first=None, cookies=[])
        job.render, job.stays, job.storage, job.redirects = render, False, b"", []
        job.file = b""
        if result := await self.hooks.send_probe(attempt, job, partial(self._prepare, attempt)):
            attempt.count("walls/probes")
        if render and isinstance(result, Reply):
            result = await self.rendering.show(attempt, job, result)
        if attempt.hooked and isinstance(result, Reply):  # it is compared with replies that were
            with suppress(Exception, SystemExit):
                return await self.hooks.after(attempt, result, job)
        return result

    def _prepare(self, attempt: Attempt, job: Job) -> Call:
        call = self.hooks.sender.calls.prepare_page(attempt, job)
        # A cache, ours or one on the way, may still have the page as it was.
        call.fresh, call.headers = True, call.headers | {"Cache-Control": "no-cache"}
        call.files = None
        return call

    def _judge_suspect(
        self, attempt: Attempt, wall: Wall, answer: Answer | None, result: Reply | Fault
    ) -> None:
        wall = replace(wall, suspect=None)
        if wall.stops(answer, None) or not _is_telling(result):
            self._update(attempt, wall, result)
            return
        log.warning("%s, for a moment: %s", attempt.lease.origin, wall.why)
        self.pacing.refused(attempt, f"with {wall.answer.kind} for a moment")
        self._lift(attempt, self._found(attempt, replace(wall, may_log_in=False)))

    def _judge(
        self, attempt: Attempt, wall: Wall, is_stopped: bool, url: str, result: Reply | Fault
    ) -> None:
        origin = attempt.lease.origin
        if not is_stopped and _is_telling(result):
            self._over(attempt, wall)
        elif not is_stopped or wall.state is State.STANDING:
            self._hold(attempt, attempt.condition, result)
        elif len(wall.good_pages) > 1:
            self._update(attempt, replace(wall, good_pages=wall.good_pages[1:]), result)
        elif not wall.has_bounced and (target := _bounce(url, result)):
            self._update(attempt, replace(wall, bounce=target, has_bounced=True), result)
        elif wall.may_log_in:
            log.warning("%s: %s; logging in again", origin, wall.why)
            self.batch.log_out(attempt.session)
            self._lift(attempt, self._found(attempt, wall))
        else:
            log.warning("%s is on hold: %s", origin, wall.why)
            self._hold(attempt, self._found(attempt, wall), result)

    def _found(self, attempt: Attempt, wall: Wall) -> Condition:
        attempt.count("walls/found")
        attempt.count(counters.WALL_PAGES, wall.let_out)
        return origins.wall_found(attempt.condition, wall)

    def _hold(self, attempt: Attempt, condition: Condition, result: Reply | Fault) -> None:
        wall = condition.wall
        assert wall
        now = attempt.store_time()
        change = origins.wall_held(condition, wall, attempt.settings, now, random.random())
        self._tell(attempt, change, result, wall.why)

    def _over(self, attempt: Attempt, wall: Wall) -> None:
        if wall.state is State.STANDING:
            log.info("%s answers again", attempt.lease.origin)
        self._lift(attempt, attempt.condition)

    def _lift(self, attempt: Attempt, condition: Condition) -> None:
        self._tell(attempt, origins.wall_over(condition, attempt.store_time()))

    def _update(self, attempt: Attempt, wall: Wall, result: Reply | Fault | None = None) -> None:
        self._tell(attempt, Change(replace(attempt.condition, wall=wall)), result)

    def _tell(
        self,
        attempt: Attempt,
        change: Change,
        result: Reply | Fault | None = None,
        why: str | None = None,
    ) -> None:
        if isinstance(result, Reply) and result.status >= 300:
            wait = pace.retry_after(result.headers, attempt.store_time())
            if wait and wait <= attempt.settings.max_wait:
                change, why = replace(change, pause=wait), why or f"it answered {result.status}"
        self.batch.update_origin(attempt.lease, change, why=why)


def _is_telling(result: Reply | Fault) -> bool:
    """An error says nothing of a wall, either way."""
    return isinstance(result, Reply) and result.status < 500 and result.status != 429


def _bounce(url: str, result: Reply | Fault) -> str | None:
    if isinstance(result, Fault):
        return None
    target = redirects.web_target(result.status, result.headers, url)
    return target if target and urls.origin_of(target) == urls.origin_of(url) else None
