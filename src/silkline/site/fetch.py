"""The spider behind `silkline fetch`."""

from collections.abc import Iterable, Iterator
from typing import Any

from silkline.options.settings import Settings
from silkline.rules import counters, urls
from silkline.rules.headers import media_type
from silkline.site.fields import HTML, PAGE_FIELDS, chosen
from silkline.site.seeded import FromSeeds
from silkline.spider.request import Request
from silkline.spider.response import Failure, Response

_KNOWN = (*PAGE_FIELDS, "error", "final_url", "content_type")


class Fetch(FromSeeds):
    """Asks for each seed, and gives an item with its status or its error: `silkline fetch`."""

    settings = Settings(again=True, min_items=0, max_failed=100, max_shrink=100)
    always_publish = True

    def __init__(
        self, *seeds: str, seed_files: Iterable[str] = (), fields: str | Iterable[str] | None = None
    ) -> None:
        super().__init__(seeds, seed_files)
        self.fields = chosen("url,status,error" if fields is None else fields, _KNOWN)
        from_head = {"url", "status", "depth", "fetched_at"}
        self._reads_pages = not from_head.issuperset(PAGE_FIELDS.keys() & self.fields)

    def definition(self) -> dict[str, Any]:
        return {"command": "fetch", "seeds": self.start_urls.definition(), "fields": self.fields}

    def fingerprint(self, url: str, method: str, body: bytes | None) -> bytes:
        return urls.fingerprint(url)  # every spelling on the list gets its own line

    def wants_body(self, media_type: str) -> bool:
        return self._reads_pages and media_type in HTML

    def parse(self, response: Response) -> Iterator[Any]:
        yield self._item(response.request, response.status, None, response)

    def on_error(self, failure: Failure) -> Iterator[Any]:
        plain_status = failure.kind == "http" and failure.status not in self.settings.retry_status
        error = None if plain_status else f"{failure.kind}: {failure.message}"
        if plain_status:
            self.count(counters.PLAIN_STATUSES)
        yield self._item(failure.request, failure.status, error, failure.response)

    def _item(
        self, request: Request, status: int | None, error: str | None, response: Response | None
    ) -> dict[str, Any]:
        item: dict[str, Any] = {"url": request.url, "status": status, "error": error}
        if response:
            item |= {"final_url": response.url, "content_type": media_type(response.headers)}
            for name in PAGE_FIELDS.keys() & self.fields - item.keys():
                item[name] = PAGE_FIELDS[name](response)
        return {name: item.get(name) for name in self.fields}
