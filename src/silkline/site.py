"""The built-in spiders: `Site` follows a site's links, and `Fetch` asks for a list of URLs."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import UTC, datetime
from typing import Any, ClassVar

from silkline import values
from silkline.errors import Skip, UsageError
from silkline.extract import text
from silkline.fetch.protocol import media_type
from silkline.model import Request
from silkline.response import Failure, Response
from silkline.rules import urls
from silkline.rules.scope import Scope
from silkline.seeds import Seeds
from silkline.settings import Settings
from silkline.spider import Spider

_HTML = ("text/html", "application/xhtml+xml")


def _canonical(response: Response) -> str | None:
    node = response.tree.css_first('link[rel~="canonical" i][href]')
    try:
        return urls.resolve(node.attributes["href"] or "", response.base_url) if node else None
    except ValueError:
        return None


PAGE_FIELDS: dict[str, Callable[[Response], Any]] = {
    "url": lambda response: response.url,
    "status": lambda response: response.status,
    "title": lambda response: text.title(response.tree),
    "description": lambda response: text.description(response.tree),
    "language": lambda response: text.language(response.tree),
    "depth": lambda response: response.depth,
    "fetched_at": lambda _: datetime.now(UTC).replace(microsecond=0),
    "text": lambda response: text.body_text(response.tree),
    "links": lambda response: response.links(),
    "headings": lambda response: text.headings(response.tree),
    "canonical": _canonical,
    "html": lambda response: response.text,
}


class _FromSeeds(Spider):
    default_fields: ClassVar[str]
    known_fields: ClassVar[Sequence[str]]
    start_urls: Seeds

    def __init__(
        self, seeds: Iterable[str], seed_files: Iterable[str], fields: str | Iterable[str] | None
    ) -> None:
        self.start_urls = Seeds(values.several(seeds), values.several(seed_files))
        self.name = self.start_urls.label
        self.fields = values.words(self.default_fields if fields is None else fields)
        for name in self.fields or ("",):
            if name not in self.known_fields:
                hint = values.suggestion(name, self.known_fields)
                known = ", ".join(self.known_fields)
                raise UsageError(f"--fields has no {name!r}{hint or f'; it has {known}'}")


class Site(_FromSeeds):
    """Follows links from some seeds, and gives an item for each HTML page.

    The arguments are those of `silkline crawl`.
    """

    default_fields = "url,status,title,description,language,depth,fetched_at,text"
    known_fields = tuple(PAGE_FIELDS)
    merge_redirects = True

    def __init__(
        self,
        *seeds: str,
        seed_files: Iterable[str] = (),
        scope: str = "host",
        include: str | Iterable[str] = (),
        exclude: str | Iterable[str] = (),
        fields: str | Iterable[str] | None = None,
    ) -> None:
        super().__init__(seeds, seed_files, fields)
        patterns = sorted(values.several(include)), sorted(values.several(exclude))
        self._terms = {"scope": scope, "include": patterns[0], "exclude": patterns[1]}
        self._scope = Scope(scope, *patterns)
        for seed in self.start_urls.first:
            self._scope.add(seed)

    def definition(self) -> dict[str, Any]:
        seeds = self.start_urls.definition()
        return {"command": "crawl", "seeds": seeds, "fields": self.fields, **self._terms}

    def allows(self, url: str, home: str) -> bool:
        return self._scope.allows(url, home)

    def wants_body(self, media_type: str) -> bool:
        return not media_type or media_type in _HTML

    def parse(self, response: Response) -> Iterator[Any]:
        kind = media_type(response.headers)
        if not (kind in _HTML if kind else response.text.lstrip().startswith("<")):
            raise Skip(f"not HTML but {kind or 'of no stated type'}", kind="not_html")
        yield {name: PAGE_FIELDS[name](response) for name in self.fields}
        if response.depth == self.settings.depth:
            return
        for url in response.links(new=True):
            if self.allows(url, response.home):
                yield Request(url)
        if response.bad_links:
            self.count("links/malformed", response.bad_links)


class Fetch(_FromSeeds):
    """Asks for each seed, and gives an item with its status or its error."""

    default_fields = "url,status,error"
    known_fields = (*PAGE_FIELDS, "error", "final_url", "content_type")
    settings = Settings(again=True, min_items=0, max_failed=100, max_shrink=100)
    always_publish = True

    def __init__(
        self, *seeds: str, seed_files: Iterable[str] = (), fields: str | Iterable[str] | None = None
    ) -> None:
        super().__init__(seeds, seed_files, fields)
        from_head = {"url", "status", "depth", "fetched_at"}
        self._reads_pages = not from_head.issuperset(PAGE_FIELDS.keys() & self.fields)

    def definition(self) -> dict[str, Any]:
        return {"command": "fetch", "seeds": self.start_urls.definition(), "fields": self.fields}

    def fingerprint(self, url: str, method: str, body: bytes | None) -> bytes:
        return urls.fingerprint(url)  # every spelling on the list gets its own line

    def wants_body(self, media_type: str) -> bool:
        return self._reads_pages and media_type in _HTML

    def parse(self, response: Response) -> Iterator[Any]:
        yield self._item(response.request, response.status, None, response)

    def on_error(self, failure: Failure) -> Iterator[Any]:
        plain_status = failure.kind == "http" and failure.status not in self.settings.retry_status
        error = None if plain_status else f"{failure.kind}: {failure.message}"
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
