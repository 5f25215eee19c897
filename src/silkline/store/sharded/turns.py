"""A worker's turn at many shards: it goes only to those that it has news for, or that have work.

What it knows of the others is from its last call to each, or from the courier's last survey. The
first shard has what concerns the whole run, such as the cookies and any halt, and is asked often.
"""

import math
import time

from msgspec.structs import astuple, replace

from silkline.report import Totals
from silkline.store.protocol import Again, Batch, Settlement, Turn
from silkline.store.sharded.courier import Courier
from silkline.store.sharded.guests import Guests
from silkline.store.sharded.layout import Layout
from silkline.store.sharded.shard import Shard, Whole, together
from silkline.store.sharded.sorting import Sorted, Sorter

_ASK_THE_FIRST_EVERY = 0.1
# For each worker. Nearer than this to `max_pages`, a lease is checked against every shard.
_NEAR_THE_LIMIT = 500
_NOTHING = Batch()


def total_of(some: list[Totals]) -> Totals:
    sums = map(sum, zip(*map(astuple, some), strict=True))
    return Totals(**dict(zip(Totals.__struct_fields__, sums, strict=True)))


class Turns:
    """`lag` scales how old its knowledge may get."""

    def __init__(self, shards: list[Shard], layout: Layout, courier: Courier, lag: float) -> None:
        self._shards = shards
        self._layout = layout
        self._courier = courier
        self._lag = lag
        self._sorter = Sorter(layout)
        self.guests = Guests(layout, self._sorter)
        self._of_the_run = Turn(0.0, Totals())  # the first shard's last answer
        self._heard_at = -math.inf
        self._cookie_version = 0  # the latest that is known to have been fetched
        self._drops = 0
        self._turn = Turn(0.0, Totals())  # the one that is being put together
        self._began_at = 0.0

    async def settle(self, batch: Batch) -> Turn:
        self._turn, self._began_at = (turn := Turn(0.0, Totals())), time.monotonic()
        await self._courier.keep_up()
        terms = self.guests.before(batch)
        work = self._sorter.sort(terms)
        turn.lost += work.lost
        await self._tell_the_first(work)
        await self._lease(terms, work)
        is_at_rest = await self._finish_carrying(terms)
        await self._stay_within(terms)
        if new := self.guests.after(turn):
            errands = self.guests.errands(batch.want - len(turn.leases))[-new:]
            await self._lease(replace(terms, want=0, errands=errands), Sorted(_NOTHING))
            self.guests.after(turn)
        if max(shard.standing.cookie_version for shard in self._shards) > self._cookie_version:
            await self._ask({0: Batch()})
        return self._completed(is_at_rest)

    async def _tell_the_first(self, work: Sorted) -> None:
        """Cookies and logins commit before their pages, whose links may be leased at once."""
        is_stale = self._began_at - self._heard_at >= _ASK_THE_FIRST_EVERY * self._lag
        news = work.of_the_run
        if is_stale or work.cookies or self._of_the_run.session or news != _NOTHING:
            await self._ask({0: news}, work)
        if news.taken or news.seeds != _NOTHING.seeds:
            self._turn.new_seeds += await self._courier.hurry()

    async def _lease(self, terms: Batch, work: Sorted) -> None:
        """Commit the parts, and ask until the worker has enough or no shard has more."""
        parts, turn, spent = work.parts, self._turn, set[Shard]()
        is_held_up = self._of_the_run.halt or self._shards[0].standing.paused
        for errand in () if is_held_up else terms.errands:
            parts[self._layout.of_host(errand.host)].errands.append(errand)
        while (quotas := {} if is_held_up else self._quotas(terms, parts, spent)) or parts:
            tabs = terms.tabs - sum(lease.needs_tab for lease in turn.leases)
            for shard, quota in quotas.items():
                part = parts[shard.index]
                part.want, part.tabs, part.share = (
                    quota,
                    tabs if len(quotas) == 1 else 0,
                    terms.share,
                )
                part.idle = terms.idle and len(quotas) == 1 and not turn.leases
                part.max_pages = 0 if self._pages_left(terms) <= 0 else None  # so only files
            for host, slots in terms.holding.items():
                if (index := self._layout.of_host(host)) in parts:
                    parts[index].holding[host] = slots
            for part in parts.values():
                part.per_host, part.delay, part.paces = terms.per_host, terms.delay, terms.paces
            granted = await self._ask(parts)
            spent.update(shard for shard, quota in quotas.items() if granted[shard.index] < quota)
            parts.clear()

    def _quotas(self, terms: Batch, parts: dict[int, Batch], spent: set[Shard]) -> dict[Shard, int]:
        """A few shards are each asked for all that they may have, so that calls carry more."""
        turn, first = self._turn, self._shards[0]
        want, pages_left = terms.want - len(turn.leases), self._pages_left(terms)
        if pages_left > 0 or not first.standing.held_items:
            want = int(min(want, pages_left))
        if want <= 0 or any(each.crashes > 1 and not each.needs_probe for each in turn.leases):
            return {}
        due = [shard for shard in self._due(terms, parts, spent) if shard not in spent]
        if not due:
            return {}
        if any(shard.standing.uses_tabs or shard.has_a_suspect for shard in due):
            return {due[0]: want}  # one at a time, as the worker's tabs or idleness are for one
        quotas, each_origin = {}, 1 if terms.delay else terms.per_host
        for shard in due:
            freed = len(parts[shard.index].settlements) if shard.index in parts else 0
            quotas[shard] = min(want, max(1, shard.standing.ready * each_origin + freed))
            if not (want := want - quotas[shard]):
                return quotas
        spare, odd = divmod(want, len(quotas))
        return {shard: n + spare + (at < odd) for at, (shard, n) in enumerate(quotas.items())}

    def _due(self, terms: Batch, parts: dict[int, Batch], spent: set[Shard]) -> list[Shard]:
        """The shards that may have something to lease, those that have waited longest first."""
        if not self._of_the_run.logged_in:
            return self._shards[:1]
        if suspects := [shard for shard in self._shards if shard.has_a_suspect]:
            return suspects[:1]  # nothing else is leased, so that the worker comes to be idle
        now, due = time.monotonic(), {}
        for shard in self._shards:
            standing = shard.standing
            at = shard.when(standing.due)
            may_wait_for_tabs = terms.tabs and standing.uses_tabs and standing.totals.pending
            if at <= now or shard.index in parts or may_wait_for_tabs:
                due[shard] = min(at, shard.seen_at if may_wait_for_tabs else now)
        if due or spent or self._turn.leases:
            return sorted(due, key=due.__getitem__)
        busy = [shard for shard in self._shards if shard.is_busy and shard.seen_at < self._began_at]
        return sorted(busy, key=lambda shard: shard.seen_at)[:1]  # others may have freed a slot

    def _pages_left(self, terms: Batch) -> float:
        if terms.max_pages is None:
            return math.inf
        standings = (shard.standing.totals for shard in self._shards)
        return terms.max_pages - sum(totals.pages + totals.active for totals in standings)

    async def _finish_carrying(self, terms: Batch) -> bool:
        """Parcels wait for more only while there is other work. Returns whether all is at rest."""
        is_starved = not any(shard.standing.totals.pending for shard in self._shards)
        is_ending = not terms.want or self._pages_left(terms) <= 0
        if is_ending or is_starved or not self._lag:
            if any(shard.standing.posted_at for shard in self._shards):
                await self._courier.hurry()
            if (
                not any(shard.is_busy for shard in self._shards)
                and await self._courier.come_to_rest()
            ):
                return True
            if is_starved:
                await self._lease(replace(terms, errands=[]), Sorted(_NOTHING))
        return False

    async def _stay_within(self, terms: Batch) -> None:
        """Of two workers that lease the last page at once, at least one sees the other's lease."""
        leases, workers = self._turn.leases, self._of_the_run.workers
        if leases and workers > 1 and 0 <= self._pages_left(terms) < _NEAR_THE_LIMIT * workers:
            await self._courier.survey()
            if (excess := -int(self._pages_left(terms))) > 0:
                returned = [Settlement(each.key, each.token, Again()) for each in leases[-excess:]]
                del leases[-excess:]
                await self._ask(self._sorter.sort(Batch(returned)).parts)

    async def _ask(self, parts: dict[int, Batch], work: Sorted | None = None) -> dict[int, int]:
        """Add the shards' answers to the turn. Returns how many leases each gave."""
        first, turn = self._shards[0], self._turn
        whole = Whole(cookie_version=first.cookie_version, held_items=first.standing.held_items)
        if 0 in parts:
            whole.done = sum(shard.standing.totals.done for shard in self._shards[1:])
            whole.errors = sum(shard.standing.errors for shard in self._shards[1:])
            whole.cookies = work.cookies if work else []
        needed = max(shard.standing.cookie_version for shard in self._shards)
        answers = await together(self._shards[at].turn(part, whole) for at, part in parts.items())
        for index, answer in zip(parts, answers, strict=True):
            if index == 0:
                self._hear(answer, needed)
        for index, answer in zip(parts, answers, strict=True):
            terms = index, self._of_the_run.session, answer.now - self._now()
            turn.leases += self._sorter.note(answer.leases, *terms)
            turn.errands += self._sorter.note(answer.errands, *terms)
            turn.lost += answer.lost
            turn.resync |= answer.resync
            if parts[index].errands and answer.next_due:
                due = answer.next_due - answer.now + self._now()
                turn.next_due = min(due, turn.next_due or due)
        return {index: len(answer.leases) for index, answer in zip(parts, answers, strict=True)}

    def _hear(self, answer: Turn, cookie_version: int) -> None:
        turn, self._of_the_run, self._heard_at = self._turn, answer, time.monotonic()
        self._cookie_version = max(cookie_version, self._shards[0].cookie_version)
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
        turn = self._turn
        turn.now = turn.now or self._of_the_run.now + self._began_at - self._heard_at
        return turn.now

    def _completed(self, is_at_rest: bool) -> Turn:
        turn, run, now = self._turn, self._of_the_run, self._now()
        turn.totals = total_of([shard.standing.totals for shard in self._shards])
        if not (is_at_rest or turn.totals.pending or turn.totals.active):
            turn.totals.active = 1  # it is on its way from one shard to another
        turn.session, turn.logged_in = run.session, run.logged_in
        turn.halt, turn.workers = run.halt, run.workers
        turn.held_items = self._shards[0].standing.held_items
        drops = sum(shard.link.drops for shard in self._shards)
        turn.resync, self._drops = turn.resync or drops != self._drops, drops
        for shard in self._shards:
            if (due := shard.standing.due) is not None:
                age = max(0.0, self._began_at - shard.seen_at)
                due = now + (due - shard.standing.now) - age
                turn.next_due = min(due, turn.next_due or due)
        return turn
