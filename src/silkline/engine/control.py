"""What a spider may ask of its crawl from outside a callback's yield."""

import logging

from silkline.engine import jobs, listing
from silkline.engine.jobs import Jobs
from silkline.engine.outbox import Outbox
from silkline.errors import Stop, UsageError
from silkline.spider import Spider
from silkline.spider.callbacks import awaited
from silkline.spider.request import Request

log = logging.getLogger("silkline")


class Control:
    def __init__(self, spider: Spider, jobs: Jobs, outbox: Outbox) -> None:
        self.limit: str | None = None
        self._spider = spider
        self._jobs = jobs
        self._outbox = outbox
        self._idled_at: int | None = None

    def add_request(self, request: Request) -> None:
        if not isinstance(request, Request):
            raise UsageError(f"add_request() takes a Request, not a {type(request).__name__}")
        job = self._jobs.seed(request)
        key = None if request.dont_filter else self._jobs.key(job)
        self._outbox.batch.seeds.entries.append(jobs.entry(job, key))
        self._outbox.wake()

    def stop_crawl(self, reason: str, at_limit: bool) -> None:
        if at_limit:
            self.limit = self.limit or reason
        else:
            self._outbox.batch.halt = self._outbox.batch.halt or reason
        self._outbox.wake()

    async def has_more(self, ended: int) -> bool:
        """Ask the spider, once each time that the queue empties, or for as long as it says to."""
        if ended != self._idled_at:
            try:
                if await awaited(self._spider.on_idle()):
                    return True
            except Stop as reason:
                self.stop_crawl(str(reason), at_limit=False)
            except Exception as error:
                log.error("on_idle() raised an error", extra={"trace": listing.trace(error)})
                self.stop_crawl(f"on_idle() raised {type(error).__name__}: {error}", at_limit=False)
            self._idled_at = ended
        # What it has just counted must reach the store before the verdict does.
        batch = self._outbox.batch
        return bool(batch.seeds.entries or batch.halt or self._outbox.counters)
