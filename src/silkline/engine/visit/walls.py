"""Keeps replies that may be a wall from their callbacks. `rules/walls.py` has the reasoning."""

import time

import msgspec
from msgspec.structs import replace

from silkline.engine.batch import NextBatch
from silkline.engine.visit.attempt import Attempt, Problem
from silkline.engine.visit.sender import Sender
from silkline.engine.visit.withheld import Withheld
from silkline.fetch.file_body import IN_MEMORY
from silkline.fetch.protocol import Fault, Reply
from silkline.rules import answers, counters, origins, pace, walls
from silkline.rules.answers import CHALLENGE, ERROR, PAGE, REDIRECT, Answer
from silkline.rules.recent import ByName
from silkline.rules.walls import GoodPage, State, Wall, Watch
from silkline.spider.spider import Spider
from silkline.store.protocol import Again, Done, Outcome, Store

_MAX_WITHHELD = 10  # replies of one request
_REFUSED_ALONE = 2  # times; once may be one wall that has just gone, and then another
_WORTH_A_MEMO = 4  # pages that worked; fewer could all have been a wall's
_REFUSALS = "HTTP 401", "HTTP 403"
_LONGEST_PARKING = 30.0
_LONGEST_LULL = 5.0  # that a parked reply waits out, while others are in flight
_MOMENT = 0.1
_decode_pages = msgspec.msgpack.Decoder(list[GoodPage]).decode


class Walls:
    """Raises a suspicion with the store, which then has `wall_probe.py` settle it."""

    def __init__(self, spider: Spider, store: Store, sender: Sender, batch: NextBatch) -> None:
        self.withheld = Withheld()
        self._settings = spider.settings
        self._obeys_noindex = spider.obeys_noindex()
        self._has_login = spider.needs_login_steps()
        self._store = store
        self._sender = sender
        self._batch = batch
        self._watches = ByName(Watch, 1700, 16 << 20)

    def hear(self, attempt: Attempt) -> None:
        """Learn from a lease how the last suspicion about its origin ended."""
        wall, watch = attempt.condition.wall, self._watches[attempt.lease.origin]
        is_news = wall and wall.number != watch.heard_of and wall.state is not State.SUSPECTED
        if wall and is_news and (let_out := watch.hear(wall)):
            attempt.count(counters.WALL_PAGES, let_out)

    def answer_of(self, url: str, result: Reply | Fault) -> Answer | None:
        if isinstance(result, Fault):
            is_error = not (result.status or result.blameless)
            return Answer(ERROR, rendered=result.call is not None) if is_error else None
        status, headers, body = result.status, result.headers, result.body
        answer = answers.answer_of(url, status, headers, body, self._obeys_noindex)
        return replace(answer, rendered=True) if answer and result.rendition else answer

    async def screen(
        self, attempt: Attempt, result: Reply | Fault, parked_at: float | None
    ) -> Again | Problem | None:
        """None lets the reply or the fault go on to be judged."""
        job, watch = attempt.job, self._watches[attempt.lease.origin]
        answer = self.answer_of(job.url, result)
        if job.file and isinstance(result, Reply) and not answer and result.status == 200:
            is_quick = result.size < IN_MEMORY and not result.cached
            watch.good_file = GoodPage(job.url, Answer(PAGE)) if is_quick else watch.good_file
        if answer is None or self._is_exempt(attempt, result, answer):
            return None
        if isinstance(result, Reply) and answer.kind == CHALLENGE:
            attempt.status, attempt.answer = result.status, answer
            return await self.refused(attempt, f"HTTP {result.status}, {CHALLENGE}", result)
        # Files may well be alike, or all be gone while pages work, so only a refusal tells.
        is_watched = answer.kind in _REFUSALS if job.file else not job.aside
        if job.method != "GET" or not is_watched or (job.hops and watch.is_its_target(job.url)):
            return None
        if parked_at is None:
            body = result.body if isinstance(result, Reply) else b""
            sent_at = (attempt.call and attempt.call.sent_at) or time.monotonic()
            answer = watch.add(job.url, answer, body, sent_at)
        attempt.answer = answer
        if answer.kind == PAGE and watch.length < walls.IN_A_ROW:
            return None
        attempt.is_harmless = watch.take_pass(answer)
        if attempt.is_harmless or (answer.kind in (PAGE, ERROR) and not watch.is_in_streak(answer)):
            return None
        return await self._doubt(attempt, result, answer, parked_at)

    def _is_exempt(self, attempt: Attempt, result: Reply | Fault, answer: Answer) -> bool:
        if self._settings.ignore_walls or attempt.lease.login:
            return True
        if isinstance(result, Fault):
            return not (attempt.was_sent or result.call)
        if result.cached or result.status < 300:
            return result.cached
        own = attempt.job_as_sent.accept_status
        accepted = self._settings.accept_status if own is None else own
        if accepted == "all":  # the spider deals with statuses itself, but redirects are followed
            return not answer.kind.startswith(REDIRECT)
        return result.status in accepted

    async def _doubt(
        self, attempt: Attempt, result: Reply | Fault, answer: Answer, parked_at: float | None
    ) -> Again | Problem | None:
        watch = self._watches[attempt.lease.origin]
        good_pages = await self._good_pages(attempt, answer)
        is_suspicious = walls.is_suspicious(watch, answer, bool(good_pages))
        if is_suspicious:
            self._suspect(attempt, answer, f"different URLs get {answer.kind}", good_pages)
        if answer.kind == ERROR or isinstance(result, Fault):  # it is retried in any case
            return None
        # In a fleet, another worker would ask again for what this one withholds.
        if is_suspicious and (attempt.turn.workers == 1 or watch.length > walls.FLEET_LETS_OUT):
            self.withheld.keep(attempt, result)
            return self._give_back(attempt, answer.kind)
        if is_suspicious or not good_pages:
            return None
        if parked_at is None:
            return self._park(attempt, result)
        return (
            None
            if watch.has_moved_on(answer, parked_at)
            else self._stay(attempt, result, parked_at)
        )

    async def refused(self, attempt: Attempt, why: str, reply: Reply) -> Again | Problem:
        """For a challenge page, and for a callback that raises `Blocked`."""
        job = attempt.job
        answer = attempt.answer or self.answer_of(job.url, reply) or Answer(f"HTTP {reply.status}")
        answer = answers.digested(answer, reply.body)
        last, history = attempt.condition.wall, attempt.history
        if last and (last.state, last.number) == (State.HARMLESS, history.suspicion):
            attempt.history = replace(history, refused_alone=history.refused_alone + 1)
        is_alone = attempt.history.refused_alone >= _REFUSED_ALONE
        if self._settings.ignore_walls or attempt.lease.login or is_alone:
            return Problem("blocked", why)
        self._suspect(attempt, answer, why, await self._good_pages(attempt, answer), True)
        return self._give_back(attempt, why)

    async def _good_pages(self, attempt: Attempt, answer: Answer) -> tuple[GoodPage, ...]:
        """The latest page to work for this worker, or else those that the store remembers."""
        origin = attempt.lease.origin
        watch = self._watches[origin]
        if attempt.job.file and watch.good_file:
            return (watch.good_file,)
        if own := walls.worth_asking(watch.good_pages, answer):
            return (own[0],)
        if watch.remembered is None:
            memo = await self._store.memo(f"good {origin}")
            watch.remembered = _decode_pages(memo) if memo else []
        return tuple(walls.worth_asking(watch.remembered, answer))

    def _suspect(
        self,
        attempt: Attempt,
        answer: Answer,
        why: str,
        good_pages: tuple[GoodPage, ...],
        is_declared: bool = False,
    ) -> None:
        last, watch = attempt.condition.wall, self._watches[attempt.lease.origin]
        login_failed = last and last.may_log_in and last.state is State.LIFTED
        is_repetition = not is_declared and answer.kind != ERROR
        may_log_in = self._has_login and is_repetition
        wall = Wall(
            last.number + 1 if last else 1,
            answer,
            why,
            good_pages,
            is_declared=is_declared,
            suspect=attempt.job.url if is_repetition and attempt.may_repeat else None,
            may_log_in=may_log_in and (watch.worked_since_wall or not login_failed),
            let_out=watch.let_out if watch.is_in_streak(answer) else 0,
        )
        watch.steady_since, watch.reported = time.monotonic(), wall.let_out
        self._batch.update_origin(attempt.lease, origins.wall_suspected(attempt.condition, wall))

    def _give_back(self, attempt: Attempt, why: str) -> Again | Problem:
        """Have the request wait for the verdict on the suspicion that it has just raised."""
        history, last = attempt.history, attempt.condition.wall
        if history.withheld >= _MAX_WITHHELD or not attempt.may_repeat:
            return Problem("blocked", why)
        number = last.number + 1 if last else 1
        attempt.history = replace(history, withheld=history.withheld + 1, suspicion=number)
        return attempt.again()

    def _park(self, attempt: Attempt, reply: Reply) -> Again | None:
        """Put an odd reply aside until the next two have come, so that a wall lets none out.

        Another worker would have to ask for it again, and at a limit it would be left pending.
        """
        turn, lease = attempt.turn, attempt.lease
        are_more = turn.totals.pending + turn.totals.active > 1
        if turn.workers > 1 or self._settings.max_pages or not (are_more and attempt.may_repeat):
            return None
        self.withheld.keep(attempt, reply, time.monotonic())
        pause = pace.retry_after(reply.headers, attempt.store_time()) or 0.0
        wait = walls.IN_A_ROW * (lease.gap + pause + attempt.seconds) + _MOMENT
        return Again(min(wait, _LONGEST_PARKING))

    def _stay(self, attempt: Attempt, reply: Reply, parked_at: float) -> Again | None:
        """Park it for a moment more, if the replies that it waits for are still on their way."""
        is_overdue = time.monotonic() - parked_at > _LONGEST_LULL
        if is_overdue or not self._sender.is_waiting_for(attempt.lease.origin):
            return None
        self.withheld.keep(attempt, reply, parked_at)
        return Again(_MOMENT)

    def note_outcome(self, attempt: Attempt, outcome: Outcome) -> None:
        answer, response = attempt.answer, attempt.response
        if not (answer and response) or isinstance(outcome, Again) or answer.kind == ERROR:
            return
        origin = attempt.lease.origin
        watch = self._watches[origin]
        # After a new login, the request of a redirect is sent again from the start.
        if watch.is_in_streak(answer) and not (self._has_login and response.status >= 300):
            watch.let_out += not attempt.is_harmless
        is_kept = isinstance(outcome, Done) and watch.page_worked(
            attempt.job.url, answer, response.body
        )
        if is_kept and watch.worked >= _WORTH_A_MEMO:
            self._batch.keep(f"good {origin}", msgspec.msgpack.encode(watch.good_pages))
