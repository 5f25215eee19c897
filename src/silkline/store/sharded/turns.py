"""A worker's turn at many shards: it goes only to those that it has news for, or that have work.

What it knows of the others is from its last call to each, or from the courier's last survey. The
first shard has what concerns the whole run, such as the cookies and any halt, and is asked often.
"""

import math
import time
from collections import defaultdict

from msgspec.structs import astuple

from silkline.report import Totals
from silkline.store.protocol import SUSPECT, Again, Batch, Cookies, Errand, Settlement, Turn
from silkline.store.redis.store import totals_of
from silkline.store.sharded import quotas
from silkline.store.sharded.courier import Courier
from silkline.store.sharded.guests import Guests
from silkline.store.sharded.layout import Layout
from silkline.store.sharded.shard import Shard, Whole, together
from silkline.store.sharded.sorting import Sorted, Sorter

_ASK_THE_FIRST_EVERY = 0.1
# For each worker. Nearer than this to `max_pages`, a lease is checked against every shard.
_NEAR_THE_LIMIT = 500
_NOTHING = Batch()


def total_of(some: list[Totals], is_at_rest: bool) -> Totals:
    """What is on its way between idle shards counts as one active request."""
    totals = totals_of([sum(figures) for figures in zip(*map(astuple, some), strict=True)])
    if not (is_at_rest or totals.pending or totals.active):
        totals.active = 1
    return totals


class Turns:
    """What a worker keeps from one turn to the next. `lag` scales how old that may get."""

    def __init__(self, shards: list[Shard], layout: Layout, courier: Courier, lag: float) -> None:
        self.shards = shards
        self.layout = layout
        self.courier = courier
        self.lag = lag
        self.sorter = Sorter(layout)
        self.guests = Guests(layout, self.sorter)
        self.of_the_run = Turn(0.0, Totals())  # the first shard's last answer
        self.heard_at = -math.inf
        self.cookie_version = 0  # the latest that is known to have been fetched

    async def settle(self, batch: Batch) -> Turn:
        return await _OneTurn(self, self.guests.before(batch)).take()


class _OneTurn:
    """Takes one batch to the shards, and puts their answers together as they come."""

    def __init__(self, kept: Turns, batch: Batch) -> None:
        self._kept = kept
        self._batch = batch
        self._shards, self._first = kept.shards, kept.shards[0]
        self._turn = Turn(0.0, Totals())
        self._began_at = time.monotonic()
        self._has_only_files = False  # it is at `max_pages`, and items are waiting for them

    async def take(self) -> Turn:
        kept, batch, turn = self._kept, self._batch, self._turn
        await kept.courier.keep_up()
        work = kept.sorter.sort(batch)
        turn.lost += work.lost
        await self._tell_the_first(work)
        for shard in self._shards:
            if shard.may_have_gone_back:  # it may think that this worker holds what it has settled
                work.parts.setdefault(shard.index, Batch())
        await self._lease(work.parts, batch.errands, batch.want)
        is_at_rest = await self._finish_carrying()
        await self._stay_within_the_limit()
        if errands := kept.guests.after(turn):
            await self._lease(defaultdict(Batch), errands, 0)
            kept.guests.after(turn)
        if self._cookies_needed() > kept.cookie_version:
            await self._ask({0: Batch()})
        return self._completed(is_at_rest)

    async def _tell_the_first(self, work: Sorted) -> None:
        """Cookies and logins commit before their pages, whose links may be leased at once."""
        kept, news = self._kept, work.of_the_run
        is_stale = self._began_at - kept.heard_at >= _ASK_THE_FIRST_EVERY * kept.lag
        if is_stale or work.with_cookies or kept.of_the_run.session or news != _NOTHING:
            await self._ask({0: news}, work.cookies)
            work.cookies_were_kept(kept.of_the_run.now)
        if news.taken or news.seeds != _NOTHING.seeds:
            self._turn.new_seeds += await kept.courier.hurry()

    async def _lease(self, parts: dict[int, Batch], errands: list[Errand], want: int) -> None:
        """Commit the parts, and ask until the worker has enough or no shard has more."""
        if self._kept.of_the_run.halt or self._first.standing.paused:
            errands, want = [], 0
        for errand in errands:
            parts[self._kept.layout.of_host(errand.host)].errands.append(errand)
        spent = set[Shard]()
        while (asked := self._quotas(want, parts, spent)) or parts:
            self._add_terms(parts, asked)
            granted = await self._ask(parts)
            for shard, quota in asked.items():
                is_to_be_asked_alone = shard.has_a_suspect and len(asked) > 1
                if granted[shard.index] < quota and not is_to_be_asked_alone:
                    spent.add(shard)
            parts.clear()

    def _quotas(self, want: int, parts: dict[int, Batch], spent: set[Shard]) -> dict[Shard, int]:
        leases, pages_left = self._turn.leases, self._pages_left()
        want -= len(leases)
        if pages_left > 0 or not self._first.standing.held_items:
            want = int(min(want, pages_left))
        if want <= 0 or any(each.crashes >= SUSPECT and not each.needs_probe for each in leases):
            return {}
        self._has_only_files |= pages_left <= 0
        due = [self._first]
        if self._kept.of_the_run.logged_in:
            due = quotas.due(self._shards, parts, self._batch.tabs > 0)
            if not (due or spent or leases):
                due = quotas.longest_unasked(self._shards, self._began_at)
        return quotas.share_out(want, [s for s in due if s not in spent], parts, self._batch)

    def _add_terms(self, parts: dict[int, Batch], asked: dict[Shard, int]) -> None:
        batch, leases = self._batch, self._turn.leases
        for shard, quota in asked.items():
            part, own = parts[shard.index], shard.standing.totals
            part.want, part.share, part.idle = quota, batch.share, False
            if len(asked) == 1:
                part.tabs = batch.tabs - sum(lease.needs_tab for lease in leases)
                part.idle = batch.idle and not leases
            if batch.max_pages is not None:
                part.max_pages = own.pages + own.active + int(self._pages_left())
        for host, slots in batch.holding.items():
            if (index := self._kept.layout.of_host(host)) in parts:
                parts[index].holding[host] = slots
        for part in parts.values():
            part.per_host, part.delay, part.paces = batch.per_host, batch.delay, batch.paces

    def _pages_left(self) -> float:
        if self._batch.max_pages is None:
            return math.inf
        each = (shard.standing.totals for shard in self._shards)
        return self._batch.max_pages - sum(totals.pages + totals.active for totals in each)

    async def _finish_carrying(self) -> bool:
        """Parcels wait for more only while there is other work. Returns whether all is at rest."""
        batch, kept = self._batch, self._kept
        is_starved = batch.idle and not self._turn.leases
        is_starved = is_starved and not any(s.standing.totals.pending for s in self._shards)
        if is_starved or not batch.want or self._pages_left() <= 0 or not kept.lag:
            await kept.courier.hurry()
        if not any(shard.standing.is_busy for shard in self._shards):
            if await kept.courier.come_to_rest():
                return True
            is_starved = True
        if is_starved:
            await self._lease(defaultdict(Batch), [], batch.want)
        return False

    async def _stay_within_the_limit(self) -> None:
        """Of two workers that lease the last page at once, at least one sees the other's lease."""
        kept, leases = self._kept, self._turn.leases
        workers = kept.of_the_run.workers
        is_near = workers > 1 and self._pages_left() < _NEAR_THE_LIMIT * workers
        if leases and is_near and not self._has_only_files:
            await kept.courier.survey()
            if (excess := -int(self._pages_left())) > 0:
                returned = [Settlement(each.key, each.token, Again()) for each in leases[-excess:]]
                del leases[-excess:]
                await self._ask(kept.sorter.sort(Batch(returned)).parts)

    def _cookies_needed(self) -> int:
        return max(shard.standing.cookie_version for shard in self._shards)

    async def _ask(
        self, parts: dict[int, Batch], cookies: list[tuple[int, Cookies]] | None = None
    ) -> dict[int, int]:
        """Add the shards' answers to the turn. Returns how many leases each gave."""
        kept, first, turn = self._kept, self._first, self._turn
        whole = Whole(cookie_version=first.cookie_version, held_items=first.standing.held_items)
        needed = 0
        if 0 in parts:
            whole.done = sum(shard.standing.totals.done for shard in self._shards[1:])
            whole.errors = sum(shard.standing.errors for shard in self._shards[1:])
            whole.cookies, needed = cookies or [], self._cookies_needed()
        calls = (self._shards[index].turn(part, whole) for index, part in parts.items())
        answers = dict(zip(parts, await together(calls), strict=True))
        if 0 in answers:
            self._hear_of_the_run(answers[0])
            kept.cookie_version = max(needed, first.cookie_version)
        for index, answer in answers.items():
            skew = answer.now - self._now()
            turn.leases += kept.sorter.note(answer.leases, index, kept.of_the_run.session, skew)
            turn.errands += kept.sorter.note(answer.errands, index, kept.of_the_run.session, skew)
            turn.lost += answer.lost
            turn.resync |= answer.resync
            if parts[index].errands and answer.next_due:
                self._is_due_at(answer.next_due - skew)
        return {index: len(answer.leases) for index, answer in answers.items()}

    def _hear_of_the_run(self, answer: Turn) -> None:
        turn, self._kept.of_the_run, self._kept.heard_at = self._turn, answer, time.monotonic()
        turn.now = turn.now or answer.now
        turn.log_in |= answer.log_in
        turn.new_seeds += answer.new_seeds
        if answer.all_cookies:
            turn.cookies, turn.all_cookies = {}, True
        for name, value in answer.cookies.items():
            turn.cookies.pop(name, None)
            turn.cookies[name] = value

    def _now(self) -> float:
        """One time for the whole turn, on the first shard's clock."""
        kept, turn = self._kept, self._turn
        turn.now = turn.now or kept.of_the_run.now + self._began_at - kept.heard_at
        return turn.now

    def _is_due_at(self, moment: float) -> None:
        self._turn.next_due = min(moment, self._turn.next_due or moment)

    def _completed(self, is_at_rest: bool) -> Turn:
        kept, turn, now = self._kept, self._turn, self._now()
        turn.totals = total_of([shard.standing.totals for shard in self._shards], is_at_rest)
        turn.session, turn.logged_in = kept.of_the_run.session, kept.of_the_run.logged_in
        turn.halt, turn.workers = kept.of_the_run.halt, kept.of_the_run.workers
        turn.held_items = self._first.standing.held_items
        for shard in self._shards:
            if (due := shard.standing.due) is not None:
                age = max(0.0, self._began_at - shard.seen_at)
                self._is_due_at(now + (due - shard.standing.now) - age)
        return turn
