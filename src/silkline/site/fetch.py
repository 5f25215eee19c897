"""The spider behind `silkline fetch`."""

from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from typing import Any

from silkline.extract.content.choice import CHUNK_SIZE, MAIN, Choice
from silkline.options import values
from silkline.options.settings import Settings
from silkline.rules import counters, media, urls
from silkline.rules.headers import media_type
from silkline.site import documents
from silkline.site.describing import Describing
from silkline.site.fields import PAGE_FIELDS
from silkline.spider import files
from silkline.spider.callbacks import Later
from silkline.spider.request import Request
from silkline.spider.response import Failure, Response

_OF_READING = ("callback", "too_large", "unreadable")
_FROM_HEAD = frozenset({"url", "status", "depth", "fetched_at", "headers", "redirects", "seconds"})


class Fetch(Describing):
    """Asks for each seed, and gives an item with its status or its error: `silkline fetch`."""

    settings = Settings(again=True, min_items=0, max_failed=100, max_shrink=100)
    always_publish = True
    known_fields = (*PAGE_FIELDS, "error", "final_url", "content_type")
    default_fields = "url,status,error"
    default_types = "html,text"

    def __init__(
        self,
        *seeds: str,
        seed_files: Iterable[str] = (),
        fields: str | Iterable[str] | None = None,
        types: str | Iterable[str] | None = None,
        content: str = MAIN,
        drop: str | Iterable[str] = (),
        plain_links: bool = False,
        chunk_size: int = CHUNK_SIZE,
        login: str | None = None,
        login_fields: Mapping[str, str] | Iterable[str] | None = None,
    ) -> None:
        super().__init__(seeds, seed_files)
        self._log_in_at(login, login_fields)
        self._choose(fields, types, Choice(content, values.several(drop), plain_links, chunk_size))

    @property
    def _reads_pages(self) -> bool:
        return not _FROM_HEAD.issuperset(PAGE_FIELDS.keys() & self.fields)

    def definition(self) -> dict[str, Any]:
        return {"command": "fetch", "seeds": self.start_urls.definition(), **self._item_terms()}

    def fingerprint(self, url: str, method: str, body: bytes | None) -> bytes:
        return urls.fingerprint(url)  # every spelling on the list gets its own line

    def wants_body(self, media_type: str) -> bool:
        return self._reads_pages and media_type in self._types.media_types

    def parse(self, response: Response) -> Iterator[Any]:
        kind = self._begin_reading(response) if self._reads_pages else ""
        if kind not in self._types.media_types and self.settings.files:
            yield self._as_file(response)
        elif kind not in self._types.media_types:
            yield self._item_of(response)
        elif kind == media.PDF:
            yield Later(self._pdf(response))
        else:
            page = documents.from_text(response) if kind in media.TEXT else response
            self._count_content(page)
            yield self._item_of(page)

    def _as_file(self, response: Response) -> Any:
        if why := files.why_not(response, response.request.url, takes_pages=True):
            self.count(counters.FILES_MISSING)
            return self._item(response.request, response.status, f"rejected: {why}", response)
        return Later(self._file(response, self._item_of(response)))

    async def _pdf(self, response: Response) -> AsyncIterator[Any]:
        yield self._item_of(await documents.from_pdf(response))

    def _item_of(self, page: Response) -> dict[str, Any]:
        if failure := page.failure:  # the copy gives the content, and must not hide the error
            return self._item(page.request, failure.status, _described(failure), page)
        return self._item(page.request, page.status, None, page)

    def on_error(self, failure: Failure) -> Iterator[Any]:
        plain_status = failure.kind == "http" and failure.status not in self.settings.retry_status
        error = None if plain_status else _described(failure)
        if plain_status:
            self.count(counters.PLAIN_STATUSES)
        # A reply that could not be read would only fail again.
        response = failure.response if failure.kind not in _OF_READING else None
        if response:
            self._begin_reading(response)
        yield self._item(failure.request, failure.status, error, response)

    def _item(
        self, request: Request, status: int | None, error: str | None, response: Response | None
    ) -> dict[str, Any]:
        item: dict[str, Any] = {"url": request.url, "status": status, "error": error}
        if response:
            item |= {"final_url": response.url, "content_type": media_type(response.headers)}
            if response._media_type() == media.PDF:  # it was passed over
                response = documents.Document(response, "")
            for name in PAGE_FIELDS.keys() & self.fields - item.keys():
                item[name] = PAGE_FIELDS[name](response)
        return {name: item.get(name) for name in self.fields}


def _described(failure: Failure) -> str:
    return f"{failure.kind}: {failure.message}"
