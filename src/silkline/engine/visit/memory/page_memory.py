"""Answers requests from the copies that earlier runs kept, and keeps this run's replies.

It is a step of the visit and not a fetcher, because a copy must commit with its page, and only if
the callback took it for one. `rules/copies.py` and `rules/freshness.py` have the reasoning.
"""

import time

import msgspec
from msgspec.structs import replace

from silkline.engine.visit.attempt import Attempt, Problem
from silkline.engine.visit.memory.known_walls import KnownWalls
from silkline.engine.visit.memory.slot import Slot, keys_for, lastmod_key
from silkline.engine.visit.sender import Sender
from silkline.fetch.protocol import Call, Fault, Reply
from silkline.options import values
from silkline.rules import answers, copies, counters, freshness, redirects
from silkline.rules.copies import Copy
from silkline.rules.headers import Headers, media_type
from silkline.rules.job import Job
from silkline.spider import Spider
from silkline.store.protocol import Again, Done, Failed, Outcome, Shelf, Store

_GONE = (404, 410)
_PERMANENT = (301, 308)
_decode = msgspec.msgpack.Decoder(Copy).decode


class PageMemory:
    """The visit calls `answer`, `completed`, perhaps `stand_in`, and then `note`."""

    def __init__(
        self, spider: Spider, store: Store, sender: Sender, walls: KnownWalls, run: str
    ) -> None:
        self._settings = spider.settings
        self._max_age = values.span(spider.settings.max_age or 0)
        self._obeys_noindex = spider.obeys_noindex()
        self._store = store
        self._sender = sender
        self._walls = walls
        self._run = run

    async def answer(self, attempt: Attempt, call: Call) -> Reply | None:
        """The copy, if the site need not be asked. Or else the call is made to ask about it."""
        attempt.slot = slot = await self._look_up(attempt, attempt.job, call)
        if not (slot and (copy := slot.copy)) or call.fresh:
            return None
        if copies.may_answer(copy, slot.asking) and not self._is_due(slot, copy):
            attempt.count(counters.UNASKED)
            return slot.reply()
        if copies.may_be_confirmed(copy, slot.asking) and (conditions := copies.conditions(copy)):
            call.headers, slot.is_conditional = call.headers | conditions, True
        return None

    def completed(self, attempt: Attempt, result: Reply | Fault) -> Reply | Fault:
        """A 304 is made the reply that it confirms."""
        slot = attempt.slot
        if not (slot and slot.copy and slot.is_conditional):
            return result
        if not (isinstance(result, Reply) and result.status == 304):
            return result
        attempt.count(counters.NOT_MODIFIED)
        headers = copies.updated(slot.copy, result.headers)
        return replace(
            slot.reply(), headers=headers, cookies=result.cookies, cached=False, confirmed_at=None
        )

    async def stand_in(self, attempt: Attempt, problem: Problem) -> Slot | None:
        """The copy to use in place of a page that has failed."""
        is_gone = problem.kind == "http" and attempt.status in _GONE
        is_tried = attempt.reply and attempt.reply.remembered  # and the callback failed on it
        if problem.skipped or is_gone or is_tried or problem.kind == "crashed":
            return None
        # What was a page and now redirects, as to a login, is still that page.
        slot = await self._slot_of(attempt, attempt.job.first) if attempt.job.first else None
        if not (slot and slot.copy and slot.copy.status < 300):
            slot = attempt.slot = attempt.slot or await self._slot_of(attempt, attempt.job)
        is_fit = slot and slot.copy and copies.may_stand_in(slot.copy, slot.asking, self._run)
        return slot if is_fit else None

    def note(self, attempt: Attempt, outcome: Outcome) -> None:
        """Have the settlement keep, confirm or drop the request's copy."""
        slot, reply = attempt.slot, attempt.reply
        if slot is None or isinstance(outcome, Again):
            return
        if reply and reply.confirmed_at is not None:
            attempt.shelving.reached += slot.keys
        elif attempt.status in _GONE:
            slot.drop(attempt.shelving)
        elif reply and _is_accepted(slot, reply, outcome):
            self._keep(attempt, slot, reply)
        elif slot.copy and (reply or isinstance(outcome, Failed)):
            missed_in = sorted({*slot.copy.missed_in, self._run})
            if len(missed_in) > copies.MOST_MISSED:
                slot.drop(attempt.shelving)
            else:
                slot.keep(replace(slot.copy, missed_in=missed_in), None, attempt.shelving)

    def _keep(self, attempt: Attempt, slot: Slot, reply: Reply) -> None:
        status, headers, body = reply.status, reply.headers, reply.body
        if not copies.is_worth_keeping(status, headers):
            slot.drop(attempt.shelving)
            return
        now = attempt.response._fetched_at if attempt.response else time.time()
        # A session or a form's token is good for one run, and a shell says nothing of its data.
        is_live = attempt.began_a_session or attempt.leads_to_a_post or reply.rendition is not None
        new = Copy(
            status,
            copies.lasting(headers),
            len(body),
            copies.digest(status, headers, body),
            slot.asking,
            confirmed_at=now,
            unchanged_since=now,
            lastmod=slot.lastmod,
            only_stands_in=is_live or _is_a_detour(reply),
            is_rendered=reply.rendition is not None,
        )
        old = slot.copy
        has_its_body = old and old.digest == new.digest and not (old.is_rendered or new.is_rendered)
        slot.keep(
            freshness.with_history(new, old), None if has_its_body else reply, attempt.shelving
        )

    def _is_due(self, slot: Slot, copy: Copy) -> bool:
        job = slot.job
        max_age = self._max_age if job.max_age is None else job.max_age
        # Scrapy's spiders leave every seed unfiltered, and mean nothing by it.
        is_asked_for = job.dont_filter if job.referrer else job.added
        if not max_age or job.aside or is_asked_for:
            return True
        return freshness.is_due(copy, slot.lastmod, max_age, time.time(), slot.keys[0][0] / 256)

    async def _slot_of(self, attempt: Attempt, job: Job) -> Slot | None:
        return await self._look_up(attempt, job, self._sender.prepare_page(attempt, job))

    async def _look_up(self, attempt: Attempt, job: Job, call: Call) -> Slot | None:
        """None for a request whose replies are never kept."""
        is_plain = job.method == "GET" and job.idempotent and not job.body
        if not is_plain or attempt.lease.login or copies.is_own_affair(call.headers):
            return None
        asking = copies.digests(call.headers | self._sender.cookie_header(call))
        slot = Slot(job, keys_for(job, self._settings.render_mode), asking)
        head, slot.packed_body = await self._store.recall(Shelf.PAGES, list(slot.keys))
        listed_as = [lastmod_key(each.url) for each in (job, job.first) if each]
        slot.lastmod = next(
            filter(None, await self._store.recall(Shelf.RUN, listed_as)), b""
        ).decode()
        walls = await self._walls.of(attempt)
        if head and slot.packed_body and _is_whole(copy := _decode(head), call):
            slot.copy = copy
            if walls and self._is_one_of(walls, slot):
                slot.copy = None
        return slot

    def _is_one_of(self, walls: list[answers.Answer], slot: Slot) -> bool:
        reply = slot.reply()
        status, headers, body = reply.status, reply.headers, reply.body
        answer = answers.answer_of(slot.job.url, status, headers, body, self._obeys_noindex)
        return answer is not None and any(
            wall.is_about_as_long(answer) and wall.is_same(answers.digested(answer, body))
            for wall in walls
        )


def _is_whole(copy: Copy, call: Call) -> bool:
    """Whether a copy has what the call would get. A body that was not wanted was not kept."""
    if copy.size or copy.status >= 300:
        return copy.size <= call.max_size
    return call.wants_body is not None and not call.wants_body(media_type(Headers(copy.headers)))


def _is_a_detour(reply: Reply) -> bool:
    return reply.status >= 300 and reply.status not in _PERMANENT


def _is_accepted(slot: Slot, reply: Reply, outcome: Outcome) -> bool:
    """Whether a reply has proved to be its URL's page, or its redirect."""
    if isinstance(outcome, Failed) and not outcome.record.skipped:
        return False
    if reply.status < 300:
        return isinstance(outcome, Done | Failed)
    if reply.status not in redirects.STATUSES or reply.rendition:
        return False
    return not (_is_a_detour(reply) and slot.copy and slot.copy.status < 300)
