"""Asks for a page that worked earlier, to see whether there is a wall and whether it has gone."""

import logging
import random
from dataclasses import dataclass

from msgspec.structs import replace

from silkline.engine.batch import NextBatch
from silkline.engine.visit.attempt import Attempt
from silkline.engine.visit.robots_probe import RobotsProbe
from silkline.engine.visit.sender import Sender
from silkline.engine.visit.walls import Walls
from silkline.fetch.protocol import Fault, Reply
from silkline.options.settings import Settings
from silkline.rules import answers, counters, origins, pace, redirects, urls
from silkline.rules.answers import ERROR
from silkline.rules.origins import Change
from silkline.rules.walls import GoodPage, State, Wall
from silkline.store.protocol import Again, Moved

log = logging.getLogger("silkline")


@dataclass(frozen=True)
class WallProbe:
    """Uses a lease for one such request, and gives the leased one back."""

    settings: Settings
    walls: Walls
    robots: RobotsProbe
    sender: Sender
    batch: NextBatch

    async def probe(self, attempt: Attempt, wall: Wall) -> Again | Moved:
        job, is_outage = attempt.job, wall.answer.kind == ERROR
        page = wall.good_pages[0] if wall.good_pages else None
        # With no good page, a waiting one has to do. In an outage the two take turns, since the
        # good page may since have broken.
        if job.method == "GET" and job.idempotent and is_outage and attempt.condition.probes % 2:
            page = None
        url = wall.bounce or (page.url if page else job.url)
        may_ask = bool(page) or (job.method == "GET" and job.idempotent)
        if self.settings.ignore_walls or not (may_ask and await self.robots.allows(attempt, url)):
            return self._cannot_ask(attempt, wall)
        asked = replace(job, url=url, method="GET", body=None, first=None, cookies=[])
        call = self.sender.prepare_page(attempt, asked)
        # A cache, ours or one on the way, may still have the page as it was.
        call.fresh, call.headers = True, call.headers | {"Cache-Control": "no-cache"}
        if (result := await self.sender.send(attempt, call)) is None:
            return Again()
        if wall.bounce:
            self._update(attempt, replace(wall, bounce=None))
        else:
            self._judge(attempt, wall, page, url, result)
        if page or attempt.lease.login:
            return Again()
        # To the back of the queue, so that the next probe is of another page.
        entry = attempt.entry(job)
        entry.key = attempt.lease.key
        return Moved(entry)

    def _cannot_ask(self, attempt: Attempt, wall: Wall) -> Again:
        if wall.bounce:
            self._update(attempt, replace(wall, bounce=None))
        else:  # the pages themselves will show it
            self._over(attempt, wall)
        return Again()

    def _judge(
        self, attempt: Attempt, wall: Wall, page: GoodPage | None, url: str, result: Reply | Fault
    ) -> None:
        answer = self.walls.answer_of(url, result)
        if isinstance(result, Reply) and answer:
            answer = answers.digested(answer, result.body)
        if wall.state is State.SUSPECTED:
            attempt.count("walls/suspected")
        if not wall.stops(answer, page):
            if isinstance(result, Reply) and result.status < 500 and result.status != 429:
                self._over(attempt, wall)
            else:  # it says nothing either way
                self._hold(attempt, attempt.condition, wall, result)
        elif wall.state is State.STANDING:
            self._hold(attempt, attempt.condition, wall, result)
        elif len(wall.good_pages) > 1:
            self._update(attempt, replace(wall, good_pages=wall.good_pages[1:]))
        elif not wall.has_bounced and (target := _bounce(url, result)):
            self._update(attempt, replace(wall, bounce=target, has_bounced=True))
        else:
            self._found(attempt, wall, result)

    def _found(self, attempt: Attempt, wall: Wall, result: Reply | Fault) -> None:
        condition, origin = origins.wall_found(attempt.condition, wall), attempt.lease.origin
        assert condition.wall
        attempt.count("walls/found")
        attempt.count(counters.WALL_PAGES, wall.let_out)
        if wall.may_log_in:
            log.warning("%s: %s; logging in again", origin, wall.why)
            self.batch.log_out(attempt.session)
            change = origins.wall_over(condition, condition.wall, attempt.store_time())
            self.batch.update_origin(attempt.lease, change)
        else:
            log.warning("%s is on hold: %s", origin, wall.why)
            self._hold(attempt, condition, condition.wall, result)

    def _hold(
        self, attempt: Attempt, condition: origins.Condition, wall: Wall, result: Reply | Fault
    ) -> None:
        now = attempt.store_time()
        change = origins.wall_held(condition, wall, self.settings, now, random.random())
        wait = pace.retry_after(result.headers, now) if isinstance(result, Reply) else None
        if wait and wait <= self.settings.max_wait:
            change = replace(change, pause=wait)
        self.batch.update_origin(attempt.lease, change, why=wall.why)

    def _over(self, attempt: Attempt, wall: Wall) -> None:
        if wall.state is State.STANDING:
            log.info("%s answers again", attempt.lease.origin)
        change = origins.wall_over(attempt.condition, wall, attempt.store_time())
        self.batch.update_origin(attempt.lease, change)

    def _update(self, attempt: Attempt, wall: Wall) -> None:
        self.batch.update_origin(attempt.lease, Change(replace(attempt.condition, wall=wall)))


def _bounce(url: str, result: Reply | Fault) -> str | None:
    if isinstance(result, Fault):
        return None
    target = redirects.web_target(result.status, result.headers, url)
    return target if target and urls.origin_of(target) == urls.origin_of(url) else None
