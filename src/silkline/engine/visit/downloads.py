"""The requests for items' files. They have no callback, and each ends in a result for its items."""

import msgspec

from silkline.engine import records
from silkline.engine.batch import NextBatch
from silkline.engine.door import Door, Page
from silkline.engine.visit import failures
from silkline.engine.visit.attempt import Attempt, Problem
from silkline.engine.visit.login import Logins
from silkline.engine.visit.memory.recalled import Recalled
from silkline.engine.visit.responses import response_of
from silkline.errors import Skip, Stop
from silkline.fetch.file_folder import folder_of
from silkline.options.messages import without_password
from silkline.options.settings import Settings
from silkline.report import ListedRequest
from silkline.rules import counters, redirects
from silkline.rules.files import WEB_PAGE
from silkline.spider import download, files
from silkline.spider.response import Response
from silkline.store.protocol import Again, Done, Failed, FileResult, HeldItem, Outcome, Results

_NEEDS_A_FOLDER = "the spider downloads files, so it needs --files DIR to keep them in"
_encode = msgspec.json.encode


class Downloads:
    """The store holds an item until each of its files has a result, and then fills those in."""

    def __init__(self, settings: Settings, door: Door, logins: Logins, batch: NextBatch) -> None:
        self._folder = folder_of(settings)
        self._door = door
        self._logins = logins
        self._batch = batch
        self._logged_out_of = 0  # the last session that a file has shown to be over
        self._login_has_helped = True

    def hold(self, attempt: Attempt, results: Results, page: Page) -> None:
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
                    continue
                reason = Skip("not an http or https URL", kind="bad_url", url=request.url[:200])
                key = self._door.file_key(request)
                results.files.append(_missing(key, request.url[:200], reason.kind, str(reason)))
                results.records.append(records.skip_record(reason, page.job.url))
                attempt.count(counters.FILES_MISSING)
            results.held.append(HeldItem(download.parts_of(item, self._door.file_key)))

    def refusal(self, attempt: Attempt) -> Again | None:
        """For a run that is resumed without its folder."""
        if not attempt.job.file or self._folder:
            return None
        self._batch.halt(_NEEDS_A_FOLDER)
        return Again()

    async def keep(self, attempt: Attempt, response: Response) -> Outcome | Problem:
        job = attempt.job
        is_diverted = job.redirects and redirects.meets_an_obstacle(*job.redirects[0], job.url)
        asked = job.asked
        accepts = next((v for k, v in asked.headers.items() if k.lower() == "accept"), "")
        why = files.why_not(response, asked.url, takes_pages="html" in accepts and not is_diverted)
        if why == WEB_PAGE and self._logs_in_again(attempt):
            return attempt.start_over()
        if why:
            return Problem("rejected", why)
        try:
            results = await self._kept(attempt, response)
        except Stop as reason:
            self._batch.halt(str(reason))
            return Again()
        self._login_has_helped |= attempt.first_session > self._logged_out_of
        self._logins.page_worked(attempt, results)
        return Done(results, is_page=False)

    def _logs_in_again(self, attempt: Attempt) -> bool:
        """A file has no callback to raise `LoggedOut`. One login shows if that is the cause."""
        if attempt.first_session > self._logged_out_of:
            if not self._login_has_helped:
                return False
            self._logged_out_of, self._login_has_helped = attempt.first_session, False
        return not self._logins.log_in_again(attempt)

    async def _kept(self, attempt: Attempt, response: Response) -> Results:
        assert self._folder
        job, fields = attempt.job, await files.keep(response, self._folder)
        attempt.count(counters.FILES_KEPT)
        result = _encode({"url": job.asked.url, **fields})
        return Results(files=[FileResult(job.file, result)])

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
            result = _missing(attempt.job.file, listed.url, listed.kind, listed.message)
            outcome.results.files.append(result)
            outcome.record.retry = None  # its items have been written
            attempt.count(counters.FILES_MISSING)


def _missing(key: bytes, url: str, kind: str, why: str) -> FileResult:
    result = _encode({"url": without_password(url), "error": f"{kind}: {why}"})
    return FileResult(key, result, has_come=False)
