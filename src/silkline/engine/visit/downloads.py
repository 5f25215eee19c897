"""The requests for items' files. They have no callback, and each ends in a result for its items."""

from pathlib import Path

import msgspec

from silkline.engine import records
from silkline.engine.batch import NextBatch
from silkline.engine.door import Door, Page
from silkline.engine.visit import failures
from silkline.engine.visit.attempt import Attempt, Problem
from silkline.engine.visit.memory.recalled import Recalled
from silkline.engine.visit.responses import response_of
from silkline.errors import Stop
from silkline.options.settings import Settings
from silkline.options.values import without_password
from silkline.report import ListedRequest
from silkline.rules import counters, media, redirects
from silkline.rules.headers import media_type
from silkline.spider import download, files, tally
from silkline.spider.response import Response
from silkline.store.protocol import Again, Done, Failed, HeldItem, Outcome, Results

_NEEDS_A_FOLDER = "the spider downloads files, so it needs --files DIR to keep them in"
_encode = msgspec.json.encode


class Downloads:
    """The store holds an item until each of its files has a result, and then fills those in."""

    def __init__(self, settings: Settings, door: Door, batch: NextBatch) -> None:
        self._folder = Path(settings.files) if settings.files else None
        self._door = door
        self._batch = batch

    def hold(self, results: Results, page: Page) -> None:
        """Set aside a callback's items that want files, and queue a request for each file."""
        waiting = [item for item in results.items if download.has_downloads(item)]
        if not waiting:
            return
        if not self._folder:
            raise Stop(_NEEDS_A_FOLDER)
        results.items = [item for item in results.items if not download.has_downloads(item)]
        for item in waiting:
            for request in download.requests_in(item):
                if entry := self._door.download(request, page):
                    results.entries.append(entry)
                else:
                    result = _error(request.url[:200], "bad_url: not an http or https URL")
                    results.files.append((self._door.file_key(request), result))
            results.held.append(HeldItem(download.parts_of(item, self._door.file_key)))

    def refusal(self, attempt: Attempt) -> Again | None:
        """For a run that is resumed without its folder."""
        if not attempt.job.file or self._folder:
            return None
        self._batch.halt(_NEEDS_A_FOLDER)
        return Again()

    async def keep(self, attempt: Attempt, response: Response) -> Outcome | Problem:
        if why := _why_no_file(attempt, response):
            return Problem("rejected", why)
        try:
            return Done(await self._kept(attempt, response), is_page=False)
        except Stop as reason:
            self._batch.halt(str(reason))
            return Again()

    async def _kept(self, attempt: Attempt, response: Response) -> Results:
        assert self._folder
        outer = tally.counters.set(attempt.counters)
        try:
            fields = await files.keep(response, self._folder)
        finally:
            tally.counters.reset(outer)
        job = attempt.job
        return Results(files=[(job.file, _encode({"url": (job.first or job).url, **fields}))])

    async def failed(self, attempt: Attempt, problem: Problem, copy: Recalled | None) -> Failed:
        """The file that an earlier run kept stands in, if there is one."""
        if not (copy and copy.was_a_page):
            return failures.failed(attempt, problem, Results(), records.trace(problem.error))
        response = response_of(attempt, copy.reply())
        attempt.count(counters.STOOD_IN)
        results = await self._kept(attempt, response)
        return failures.failed(attempt, problem, results, copy_of=response.fetched_at)

    def note(self, attempt: Attempt, outcome: Outcome) -> None:
        """However a file's request has ended, its items must hear of it."""
        if isinstance(outcome, Failed) and not outcome.results.files:
            listed = msgspec.json.decode(outcome.record.note, type=ListedRequest)
            result = _error(listed.url, f"{listed.kind}: {listed.message}")
            outcome.results.files.append((attempt.job.file, result))
            outcome.record.retry = None  # its items have been written
            attempt.count(counters.FILES_MISSING)


def _why_no_file(attempt: Attempt, response: Response) -> str | None:
    """A login or an error page that is sent as 200 would otherwise be kept as the file."""
    job = attempt.job
    if media_type(response.headers) not in media.HTML:
        return None
    is_diverted = job.redirects and redirects.meets_an_obstacle(*job.redirects[0], job.url)
    is_named_otherwise = media.type_by_name((job.first or job).url) not in (None, *media.HTML)
    return "a web page came in the place of the file" if is_diverted or is_named_otherwise else None


def _error(url: str, why: str) -> bytes:
    return _encode({"url": without_password(url), "error": why})
