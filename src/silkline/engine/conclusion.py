"""The end of a run: complete the outputs, judge it, publish, and only then call it finished."""

import msgspec

from silkline.engine.delivery import Delivery
from silkline.report import Verdict
from silkline.rules import health
from silkline.spider import Spider
from silkline.store.protocol import Ending, Store


async def conclude(
    store: Store, deliveries: list[Delivery], spider: Spider, worker: str, judges: bool
) -> bool:
    """Every worker that finds the queue empty tries this until it holds. Each step can repeat.

    `judges` lets this worker replace the verdict of a run that had already finished.
    """
    for delivery in deliveries:
        await delivery.catch_up()
    status = await store.status()
    totals, settings = status.totals, spider.settings
    seeding = any(each.owner and not (each.output or each.done) for each in status.duties)
    behind = any(each.duty.position < totals.items for each in deliveries)
    if totals.pending or totals.active or seeding or behind:
        return False

    problems = health.problems(totals, status.counters, status.baseline, settings)
    for delivery in deliveries:
        await delivery.seal(publish=spider.always_publish or not problems, done=True)
    if not all(each.duty.done or not each.duty.owner for each in deliveries):
        return False

    verdict = Verdict(
        run=status.run, by=worker, problems=problems, totals=totals, counters=status.counters
    )
    return await store.finish(
        Ending(
            msgspec.json.encode(verdict),
            totals.items,
            None if problems else health.good_items(totals, status.counters),
            replace=judges,
            clear=settings.no_persist and not problems,
        )
    )
