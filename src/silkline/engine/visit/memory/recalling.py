"""Finds a request's copy on the shelves, and sets aside one that is of no use to it."""

from functools import partial

import msgspec

from silkline.engine.finish import verdicts
from silkline.engine.visit.attempt import Attempt
from silkline.engine.visit.memory.known_walls import KnownWalls
from silkline.engine.visit.memory.recalled import Recalled, keys_for, lastmod_key, listing_key
from silkline.engine.visit.sender import Sender
from silkline.fetch.protocol import Call
from silkline.outputs.threads import in_thread
from silkline.rules import answers, copies, listings
from silkline.rules.copies import Copy
from silkline.rules.headers import Headers, media_type
from silkline.rules.job import Job
from silkline.spider import Spider
from silkline.store.protocol import Shelf, Store

_decode = msgspec.msgpack.Decoder(Copy).decode


class Recalling:
    """All that the memory of pages reads from the store."""

    def __init__(self, spider: Spider, store: Store, sender: Sender, walls: KnownWalls) -> None:
        self._render_mode = spider.settings.render_mode
        self._obeys_noindex = spider.obeys_noindex()
        self._store = store
        self._sender = sender
        self._walls = walls
        self._verdicts: dict[str, bool] | None = None

    async def recall(self, attempt: Attempt, job: Job, call: Call | None = None) -> Recalled | None:
        """None for a request whose replies are never kept."""
        call = call or self._sender.calls.prepare_page(attempt, job)
        is_plain = job.method == "GET" and job.idempotent and not job.body
        if not is_plain or attempt.lease.login or copies.has_own_conditions(call.headers):
            return None
        if self._verdicts is None:
            self._verdicts = await verdicts.read(self._store)
        asking = copies.digests(call.headers | self._sender.cookie_header(call))
        found = Recalled(job, keys_for(job, self._render_mode), asking, self._verdicts, call.files)
        host = attempt.lease.host
        head, found.stored_body = await self._store.recall(Shelf.PAGES, list(found.keys), host)
        await self._add_news(found, host)
        walls = await self._walls.of(attempt)
        # Two requests that were in flight together may each have written one of the two.
        if head and found.stored_body.startswith((copy := _decode(head)).digest):
            found.copy = copy
            is_remote = call.files and call.files.is_remote and copy.is_a_file
            whole = partial(_is_whole, found, copy, call)
            if not (await in_thread(whole) if is_remote else whole()) or (
                walls and self._is_one_of(walls, found)
            ):
                found.copy = None
        return found

    async def _add_news(self, found: Recalled, host: str) -> None:
        """What this run has learnt of the page from others."""
        job = found.job
        keys = [listing_key(job.url), *(lastmod_key(each.url) for each in (job, job.first) if each)]
        has_changed, *lastmods = await self._store.recall(Shelf.RUN, keys, host)
        found.lastmod = next(filter(None, lastmods), b"").decode()
        found.follows_a_change = bool(has_changed) and listings.is_a_later_page(job.url)

    def _is_one_of(self, walls: list[answers.Answer], found: Recalled) -> bool:
        reply = found.reply()
        status, headers, body = reply.status, reply.headers, reply.body
        answer = answers.answer_of(found.job.url, status, headers, body, self._obeys_noindex)
        return answer is not None and any(
            wall.is_about_as_long(answer) and wall.is_same(answers.digested(answer, body))
            for wall in walls
        )


def _is_whole(found: Recalled, copy: Copy, call: Call) -> bool:
    """Whether a copy has what the call would get. A body that was not wanted was not kept."""
    if not copy.is_a_file and (copy.size or copy.status >= 300):
        return copy.size <= call.max_size
    if not call.wants_body or call.wants_body(media_type(Headers(copy.headers))):
        return False
    return not call.files or bool((file := found.file()) and file.is_in(call.files))
