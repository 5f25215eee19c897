"""Keeps a site crawl's trap budgets in the store, for all workers and across restarts.

`rules/traps.py` and `rules/shapes.py` have the reasoning.
"""

from msgspec.structs import replace

from silkline.engine.visit.attempt import Attempt, Problem
from silkline.rules import shapes, urls
from silkline.rules.recent import Recent
from silkline.rules.shapes import Budget, Gist, Lead, Score
from silkline.spider import Spider
from silkline.store.protocol import Moved, Scoring, Store

_REMEMBERED = 20_000  # pages, and as many shapes
_NO_LEAD = Lead()


class Budgets:
    """Says whether a leased link is still worth asking for, and scores the pages that were."""

    def __init__(self, spider: Spider, store: Store) -> None:
        self._spider = spider
        self._settings = spider.settings
        self._store = store
        self._room = Recent[tuple[bytes, bool], int](_REMEMBERED)  # before it reads a score again
        self._read = Recent[bytes, int](_REMEMBERED)  # the request that first had each key

    async def refusal(self, attempt: Attempt) -> Problem | Moved | None:
        job = attempt.job
        if (lead := job.lead) is None or job.hops or job.history:
            return None
        if lead.budget and not await self._is_within(lead.budget):
            return Problem("trap", lead.budget.why, skipped=True)
        # Before the last level, what a page leads to comes too late to speak for its shape.
        if self._settings.depth not in (None, attempt.lease.depth):
            return None
        if self._spider.tries_every_link and not lead.via:
            return None
        return await self._by_shape(attempt, lead)

    async def _is_within(self, budget: Budget) -> bool:
        name = urls.fingerprint(budget.name, "BUDGET")
        member = urls.fingerprint(budget.member, "MEMBER", name)
        return bool(await self._store.reserve(member, b"1", name, budget.limit))

    async def _by_shape(self, attempt: Attempt, lead: Lead) -> Problem | Moved | None:
        url, most = attempt.job.url, self._settings.max_barren
        shape = attempt.shape = shapes.shape_of(url)
        if known := self._room.get((shape, bool(lead.via))):
            self._room.put((shape, bool(lead.via)), known - 1)
            return None
        # Most shapes are looked at once, and for that their own host's pages are enough.
        is_first_look = known is None and not lead.is_put_back
        score = await self._score(shape, attempt.lease.host if is_first_look else None)
        if (room := score.room(most, lead)) <= 0:
            why = (
                f"{score.barren:,} pages like {shapes.pattern_of(url)[:200]} said noindex or"
                f" repeated others, and {score.new:,} new ones came of them (--max-barren)"
            )
            return _refuse(attempt, lead, shape, why)
        if not shapes.shares_a_budget(url, lead, score):
            self._room.put((shape, bool(lead.via)), room // (2 * attempt.turn.workers))
            return None
        shared = urls.fingerprint(attempt.lease.origin, "SHARED")
        put_back = (await self._score(shared, attempt.lease.host)).put_back
        limit = shapes.shared_limit(most, lead, put_back)
        why = (
            f"its page gave nothing new, no page like {shapes.pattern_of(url)[:200]} has"
            f" given any, and {limit:,} such links were tried (--max-barren)"
        )
        is_within = await self._is_within(Budget(f"shared {attempt.lease.origin}", url, limit, why))
        return None if is_within else _refuse(attempt, lead, shared, why)

    async def _score(self, shape: bytes, host: str | None) -> Score:
        return Score(*await self._store.scores([*shapes.score_keys(shape)], host))

    def score(self, attempt: Attempt, gist: Gist) -> tuple[Scoring, Lead]:
        """What a page adds to the scores, and the lead of its links.

        Only the store is sure whether it is a repeat. Its links go by what this worker knows.
        """
        asked = attempt.job.asked
        lead = asked.lead or _NO_LEAD
        shape = attempt.shape or shapes.shape_of(asked.url)
        all_noindex = gist.says_noindex and (lead.all_noindex or asked.lead is None)
        is_barren = gist.is_unwanted and (self._spider.obeys_noindex() or not all_noindex)
        if not is_barren:
            is_barren = self._is_repeat(gist.keys, hash(asked.url))
        scoring = Scoring([shapes.score_keys(shape)[1]])
        if not is_barren:
            gains = [shapes.score_keys(each)[0] for each in {*lead.via, shape}]
            scoring = Scoring(gains, [*gist.keys], scoring.raised)
        return scoring, shapes.onward(lead, shape, is_barren, all_noindex)

    def _is_repeat(self, keys: tuple[bytes, ...], request: int) -> bool:
        is_repeat = False
        for key in keys:
            if (first := self._read.get(key)) is None:
                self._read.put(key, request)
            is_repeat |= first not in (None, request)
        return is_repeat


def _refuse(attempt: Attempt, lead: Lead, shape: bytes, why: str) -> Problem | Moved:
    """The first time, a link only goes to the back of the queue."""
    if lead.is_put_back:
        return Problem("trap", why, skipped=True)
    attempt.scoring = Scoring([shapes.score_keys(shape)[2]])
    priority = shapes.priority_at_the_back(attempt.lease.key)
    job = replace(attempt.job, priority=priority, lead=replace(lead, is_put_back=True))
    return attempt.to_the_back(job)
