"""`silkline add`: more seeds for a crawl whose spider is not at hand."""

from collections.abc import Iterable
from itertools import islice

from silkline.control.reader import Reader
from silkline.engine.door import Door, Source
from silkline.errors import UsageError
from silkline.rules import urls
from silkline.rules.identity import Identity
from silkline.run.terms import Terms
from silkline.spider import Spider
from silkline.store.protocol import Batch, Results

_BATCH = 1000


class _EverySpelling(Spider):
    """Stands in for a spider with a fingerprint of its own, and so merges no two URLs.

    The worker that leases such a seed applies the real fingerprint (`Job.needs_fingerprint`).
    """

    def fingerprint(self, url: str, method: str, body: bytes | None) -> bytes:
        return urls.fingerprint(url)


async def add(reader: Reader, seeds: Iterable[str]) -> int:
    """Queue seeds for the crawl's workers, and count those that were new."""
    snapshot = await reader.store.snapshot()
    if snapshot.cleared:
        raise UsageError(f"{reader.name} has finished, and --no-persist left no queue to add to")
    terms = Terms.read(snapshot)
    spider = Spider() if terms.has_usual_fingerprint else _EverySpelling()
    spider.settings = spider.settings.replace(render=terms.render)
    spider._url_rule = snapshot.url_rule
    door = Door(spider, Identity(spider.settings, [], is_complete=True), snapshot.by_domain)
    remaining, added = iter(seeds), 0
    while some := list(islice(remaining, _BATCH)):
        results = Results()
        for url in some:
            door.admit(url, Source.ADD_COMMAND, results)
        added += (await reader.store.settle(Batch(seeds=results))).new_seeds
    return added
