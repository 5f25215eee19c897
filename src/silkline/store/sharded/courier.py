"""Carries parcels from each shard's outbox to the others. Any worker does, and none has to finish.

Each parcel takes effect once, though a worker may die at any step and a shard may go back in time
alone. The parcels from one shard to another travel in stamped sacks, in one lane, and the receiver
takes only the sack that follows the last that it has. When it refuses one, or a lane stands still,
both go back to the last sack that they have in common:

- A receiver that has lost sacks gets them again. The sender keeps each until both ends have it for
  good, which is when their replicas and disks do.
- A sender that has lost sacks will fetch their pages again. The receiver knows what was in them
  from its journal, and leaves each thing out once when it comes again.

So nothing waits for a replica, and one that lags costs only memory.
"""

import asyncio
import math
import time
from collections import defaultdict

from silkline.errors import StoreError
from silkline.store.sharded.shard import Consignment, Lanes, Shard, together
from silkline.store.sharded.survey import Survey

# Seconds for which parcels wait for more: the longer the queue, the less they are missed.
_LEAST_WAIT, _MOST_WAIT, _WAIT_A_REQUEST = 0.1, 1.0, 0.001
_SURVEY_EVERY = 1.0
_MOST_BEHIND = 1.0  # after a round has taken this long, the crawl waits for it


class Courier:
    """One worker's share of the carrying. `lag` scales how long it lets parcels wait."""

    def __init__(self, shards: list[Shard], lag: float) -> None:
        self._shards = shards
        self._lag = lag
        self._busy = asyncio.Lock()
        self._round: asyncio.Task[None] | None = None
        self._began_at = self._surveyed_at = -math.inf
        self._uneven: dict[tuple[int, int], bytes] = {}  # in the last round's survey
        self._for_good: dict[int, Lanes] = {}
        self._new_seeds = 0

    async def keep_up(self) -> None:
        """Begin a round in the background if one is due. This raises what the last one did."""
        now = time.monotonic()
        if self._round and (self._round.done() or now - self._began_at > _MOST_BEHIND):
            last, self._round = self._round, None
            await last
        is_due = self._is_time_to_survey() or self._with_parcels(self._wait())
        if is_due and not self._round:
            is_the_first = self._began_at == -math.inf
            self._began_at = now
            if is_the_first or not self._lag:
                await self._make_round()
            else:
                self._round = asyncio.create_task(self._make_round())

    async def hurry(self) -> int:
        """Deliver all that is known to be waiting. Returns how many seeds were new."""
        async with self._busy:  # so also what a round in the background has in hand
            await self._carry(0.0)
        new_seeds, self._new_seeds = self._new_seeds, 0
        return new_seeds

    async def survey(self) -> Survey:
        return Survey(await together(shard.look() for shard in self._shards))

    async def come_to_rest(self) -> bool:
        """Deliver what is left, whoever was to carry it, and say whether the crawl is at rest."""
        async with self._busy:
            survey = await self.survey()
            if survey.is_at_rest or survey.is_busy:
                return survey.is_at_rest
            await together(self._mend(*lane) for lane in survey.uneven)
            await self._carry(0.0)
            return (await self.survey()).is_at_rest

    def _is_time_to_survey(self) -> bool:
        return time.monotonic() - self._surveyed_at >= _SURVEY_EVERY * self._lag

    def _wait(self) -> float:
        pending = sum(shard.standing.totals.pending for shard in self._shards)
        return self._lag * min(_MOST_WAIT, max(_LEAST_WAIT, pending * _WAIT_A_REQUEST))

    def _with_parcels(self, age: float) -> list[Shard]:
        now = time.monotonic()
        return [
            shard for shard in self._shards if shard.when(shard.standing.posted_at) + age <= now
        ]

    async def _make_round(self) -> None:
        async with self._busy:
            if self._is_time_to_survey():
                self._surveyed_at = time.monotonic()
                survey = await self.survey()
                stuck, self._uneven = self._uneven.items() & survey.uneven.items(), survey.uneven
                await self._release(survey)
                await together(self._mend(*lane) for lane, _ in stuck)
            if self._with_parcels(wait := self._wait()):
                await self._carry(wait / 4)  # most shards at once, so that each gets one delivery

    async def _carry(self, older_than: float) -> None:
        # A large outbox takes several trips, and one that others keep filling must not take all.
        last = {shard: shard.standing.now for shard in self._with_parcels(older_than)}
        while last:
            by_target: dict[int, list[Consignment]] = defaultdict(list)
            collected = await together(shard.collect(older_than) for shard in last)
            for consignment in (each for some in collected for each in some):
                by_target[consignment.target].append(consignment)
            await together(self._deliver(*each) for each in by_target.items())
            last = {
                shard: moment
                for (shard, moment), some in zip(last.items(), collected, strict=True)
                if some and (shard.standing.posted_at or math.inf) <= moment
            }

    async def _deliver(self, target: int, consignments: list[Consignment]) -> None:
        refused = await self._hand_over(target, consignments)
        await together(self._mend(source, target) for source in refused)

    async def _hand_over(self, target: int, consignments: list[Consignment]) -> list[int]:
        cookie_version = self._shards[0].cookie_version
        refused, new_seeds = await self._shards[target].deliver(consignments, cookie_version)
        self._new_seeds += new_seeds
        return refused

    async def _mend(self, source: int, target: int) -> None:
        """Bring a lane's two ends together, unless another worker is seen to be at it.

        The sender is read after the receiver, so that what it says is never the older news.
        """
        sender, receiver, has_more = self._shards[source], self._shards[target], True
        while has_more:
            stamps = await receiver.journal(source)
            if not (found := await sender.resend(target, stamps)):
                if stamps != await receiver.journal(source):
                    return
                raise StoreError(
                    f"the Redis keys under {{{sender.tag}}} or {{{receiver.tag}}} have lost writes"
                    " that their replicas had, or were deleted; --fresh starts a new run"
                )
            consignment, has_more = found
            is_even = consignment.after == consignment.expected and not consignment.sacks
            if is_even or await self._hand_over(target, [consignment]):
                return

    async def _release(self, survey: Survey) -> None:
        """Drop the sacks that both ends have for good."""
        before = self._releasable()
        changed = {
            shard: look
            for shard, look in zip(self._shards, survey.looks, strict=True)
            if any(look.lanes) and look.lanes != self._for_good.get(shard.index)
        }
        ripe = await together(shard.lanes_for_good(look) for shard, look in changed.items())
        self._for_good |= {s.index: each for s, each in zip(changed, ripe, strict=True) if each}
        await together(
            self._shards[source].release(lanes)
            for source, lanes in self._releasable().items()
            if lanes != before.get(source)
        )

    def _releasable(self) -> dict[int, list[tuple[int, bytes, bytes]]]:
        found = defaultdict(list)
        for target, lanes in self._for_good.items():
            for source, received in lanes.received.items():
                if source in self._for_good and (sent := self._for_good[source].sent.get(target)):
                    found[source].append((target, sent, received))
        return found

    async def close(self) -> None:
        if self._round:
            self._round.cancel()
            await asyncio.gather(self._round, return_exceptions=True)
