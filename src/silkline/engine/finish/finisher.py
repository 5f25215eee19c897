"""The end of a run: complete the outputs, judge it, publish, and only then call it finished."""

import time

import msgspec

from silkline.engine.feed import receipt
from silkline.engine.feed.feed import Feed
from silkline.engine.feed.ledger import is_of_the_feed
from silkline.engine.finish import verdicts
from silkline.engine.finish.failure_items import write_failure_items
from silkline.engine.finish.site_shares import SiteShares
from silkline.engine.output_writer import OutputWriter
from silkline.report import Verdict
from silkline.rules import copies, health
from silkline.spider import Spider
from silkline.store.protocol import Finishing, Snapshot, Store

_PUBLISH_GAP = 2.0
_PUBLISH_REST = 4  # times as long as it took: a large file is built anew, and nothing is leased


class Finisher:
    """Every worker that finds the queue empty tries this until it holds. Each step can repeat.

    `judge` is the id of this command. With `rejudges`, it replaces the verdict of a run that had
    already finished.
    """

    def __init__(
        self,
        store: Store,
        writers: list[OutputWriter],
        feed: Feed | None,
        spider: Spider,
        judge: str,
        rejudges: bool,
    ) -> None:
        self._store = store
        self._writers = writers
        self._feed = feed
        self._spider = spider
        self._judge = judge
        self._rejudges = rejudges
        self._published: int | None = None  # how many requests had ended by then
        self._publish_at = 0.0

    async def finish(self) -> bool:
        if not (finishing := await self._publish(self._feed)):
            return False
        is_healthy = finishing.healthy_items is not None
        if self._feed and not await self._feed.publish(is_healthy):
            return False
        # An unhealthy run may have missed pages that are still there.
        await self._store.forget(1 if is_healthy else copies.MOST_RUNS)
        return await self._store.finish(finishing)

    async def list_failures_so_far(self) -> None:
        """At a limit, for a spider whose items are its failures."""
        await write_failure_items(self._store, self._spider)

    async def publish_so_far(self, ended: int) -> None:
        """For a worker that stays for more seeds: the outputs are whole whenever the queue is."""
        if ended != self._published and (began := time.monotonic()) > self._publish_at:
            if await self._publish(None):
                self._published = ended
            now = time.monotonic()
            self._publish_at = now + max(_PUBLISH_GAP, _PUBLISH_REST * (now - began))

    async def _when_complete(self, feed: Feed | None) -> Snapshot | None:
        """The run as it is to be judged, if nothing is left to fetch, write or compare."""
        if not await write_failure_items(self._store, self._spider):
            return None
        for writer in self._writers:
            await writer.catch_up()
        if feed:
            await feed.catch_up()
        snapshot = await self._store.snapshot()
        totals = snapshot.totals
        duties = [each for each in snapshot.duties if not is_of_the_feed(each.name)]
        seeding = any(each.owner and not (each.output or each.done) for each in duties)
        behind = any(each.duty.position < totals.items for each in self._writers)
        if totals.pending or totals.active or seeding or behind:
            return None
        if feed:
            if not await feed.weigh(snapshot):
                return None
            snapshot.counters = (await self._store.snapshot()).counters
        return snapshot

    async def _publish(self, feed: Feed | None) -> Finishing | None:
        if not (snapshot := await self._when_complete(feed)):
            return None
        totals, counters = snapshot.totals, snapshot.counters
        settings, shares = self._spider.settings, await SiteShares.read(self._store, snapshot.run)
        problems = health.problems(totals, counters, snapshot.baseline, settings)
        problems += filter(None, [shares.problem(settings)])
        problems += feed.problems if feed else []
        for writer in self._writers:
            await writer.seal(publish=self._spider.always_publish or not problems, done=True)
        if not all(each.duty.done for each in self._writers):
            return None
        verdict = Verdict(
            run=snapshot.run, by=self._judge, problems=problems, totals=totals, counters=counters
        )
        items = health.good_items(totals, counters)
        memos = shares.memos(settings, is_healthy=not problems)
        if settings.remembers_pages:
            memos |= await verdicts.memos_with(self._store, snapshot.run, not problems)
        if feed and not problems:
            memos |= receipt.memos_for(snapshot.run)
        return Finishing(
            msgspec.json.encode(verdict),
            totals.items,
            None if problems else health.next_baseline(snapshot.baseline, items, settings),
            replace=self._rejudges,
            clear=settings.no_persist and not problems,
            memos=memos,
        )
