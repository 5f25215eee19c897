"""The spider behind `silkline crawl`."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from silkline import values
from silkline.errors import PageLimitError, Skip
from silkline.extract import sitemaps
from silkline.fetch.protocol import media_type
from silkline.model import Request
from silkline.response import Failure, Response
from silkline.rules import identity, robots, urls
from silkline.rules.directives import directives
from silkline.rules.scope import Scope
from silkline.rules.traps import Trail, Traps
from silkline.site.fields import HTML, PAGE_FIELDS, chosen
from silkline.site.seeded import FromSeeds

_DEFAULT_FIELDS = "url,status,title,description,language,depth,fetched_at,text"
_UNTYPED = ("", "*/*", "unknown/unknown", "application/unknown")
_SITEMAP_NAME = re.compile(
    r"(?i)\.(xml|xml\.gz|rss|atom)$|sitemap[^/]*\.(txt|gz)$|/(feed|rss|atom)/?$"
)
_NO_TRAIL = Trail()


class Site(FromSeeds):
    """Follows links from some seeds, and gives an item for each HTML page.

    The arguments are those of `silkline crawl`.
    """

    merge_redirects = True
    gives_outlines = False
    """Set by the crawl when an output builds a search index."""

    def __init__(
        self,
        *seeds: str,
        seed_files: Iterable[str] = (),
        scope: str = "host",
        include: str | Iterable[str] = (),
        exclude: str | Iterable[str] = (),
        fields: str | Iterable[str] | None = None,
        sitemap: bool = False,
    ) -> None:
        super().__init__(seeds, seed_files)
        self.fields = chosen(_DEFAULT_FIELDS if fields is None else fields, list(PAGE_FIELDS))
        self._sitemap = sitemap
        patterns = sorted(values.several(include)), sorted(values.several(exclude))
        self._terms = {"scope": scope, "include": patterns[0], "exclude": patterns[1]}
        self._scope = Scope(scope, *patterns)
        for seed in self.start_urls.first:
            self._scope.add(seed)

    def definition(self) -> dict[str, Any]:
        seeds = [*self.start_urls.definition(), *["--sitemap"] * self._sitemap]
        return {"command": "crawl", "seeds": seeds, "fields": self.fields, **self._terms}

    def allows(self, url: str, home: str) -> bool:
        return self._scope.allows(url, home)

    def wants_body(self, media_type: str) -> bool:
        return media_type in HTML or media_type in _UNTYPED

    def requests_for(self, seed: str) -> Iterator[Any]:
        if _SITEMAP_NAME.search(urls.path_of(seed).partition("?")[0]):
            yield self._ask_for_sitemap(seed, 0)
        elif self._sitemap:
            yield Request(seed, self.parse_seed, max_size=sitemaps.MAX_SIZE)
        else:
            yield seed

    def parse(self, response: Response, trail: tuple[Any, ...] = ()) -> Iterator[Any]:
        if not _is_html(response):
            kind = media_type(response.headers) or "of no stated type"
            raise Skip(
                f"not HTML but {'empty' if response.status == 204 else kind}", kind="not_html"
            )
        said = self._directives(response)
        if "noindex" in said:
            yield Skip("the page says noindex", kind="noindex")
        else:
            yield from self.describe(response)
        if "nofollow" in said:
            self.count("pages/nofollow")
        elif response.depth != self.settings.depth:
            yield from self._follow(response, Trail(*trail))

    def describe(self, response: Response) -> Iterator[Any]:
        """Yield what is to be kept of an HTML page."""
        yield {name: PAGE_FIELDS[name](response) for name in self.fields}

    def _directives(self, response: Response) -> set[str]:
        if self.settings.ignore_meta_robots or self.settings.ignore_robots:
            return set()
        return directives(response.metas, response.headers.get_all("x-robots-tag"), self._token)

    def _follow(self, response: Response, trail: Trail) -> Iterator[Any]:
        if malformed := len(response.bad_links):
            self.count("links/malformed", malformed)
        links = [url for url in response.links(new=True) if self.allows(url, response.home)]
        if len(links) > self.settings.max_links:
            raise PageLimitError(f"the page has {len(links):,} new links, more than --max-links")
        verdicts = self._traps.judge(response.url, trail, links) if links else []
        for url, verdict in zip(links, verdicts, strict=True):
            if isinstance(verdict, str):
                yield Skip(verdict, kind="trap", url=url)
            elif verdict == _NO_TRAIL:
                yield Request(url)
            else:
                yield Request(url, cb_kwargs={"trail": tuple(verdict)})

    @cached_property
    def _traps(self) -> Traps:
        return Traps(self.settings, datetime.now(UTC).year)

    @cached_property
    def _token(self) -> str:
        return robots.product_token(identity.user_agent(self.settings))

    def parse_seed(self, response: Response) -> Iterator[Any]:
        """With --sitemap, a seed is a sitemap itself or the way to its origin's."""
        if found := not _is_html(response) and self._read_sitemap(response):
            yield from self._listed_in(found, response, 0)
            return
        # Only now, since a seed that redirects has its sitemap where it leads.
        yield self._ask_robots(response.url)
        try:
            yield from self.parse(response)
        except Skip as reason:
            yield reason

    def on_error(self, failure: Failure) -> Iterator[Any]:
        if failure.request.callback == self.parse_seed and failure.kind in ("http", "robots"):
            yield self._ask_robots(failure.request.url)

    def _ask_robots(self, url: str) -> Request:
        address = urls.origin_of(url) + "/robots.txt"
        return Request(address, self.parse_robots, aside=True, accept_status="all")

    def parse_robots(self, response: Response) -> Iterator[Request]:
        body = response.body[: robots.MAX_SIZE] if response.status < 300 else b""
        named = robots.Robots(body, self._token).sitemaps
        for link in named:
            yield self._ask_for_sitemap(link.strip(), 1)
        if not named:  # only a guess, so a miss is no failure
            guess = urls.origin_of(response.request.url) + "/sitemap.xml"
            yield self._ask_for_sitemap(guess, 1, accept_status=range(400, 500))

    def _ask_for_sitemap(self, url: str, level: int, **options: Any) -> Request:
        options |= {"cb_kwargs": {"level": level}, "max_size": sitemaps.MAX_SIZE}
        return Request(url, self.parse_sitemap, aside=True, **options)

    def parse_sitemap(self, response: Response, level: int) -> Iterator[Any]:
        if found := response.status < 300 and self._read_sitemap(response):
            yield from self._listed_in(found, response, level)
        elif not level and _is_html(response):  # a seed that was only named like a sitemap
            yield Request(response.url)
        else:
            raise Skip("there is no sitemap here", kind="sitemap")

    def _read_sitemap(self, response: Response) -> sitemaps.Sitemap | None:
        return sitemaps.read(response.body, response.url, self.settings.max_links)

    def _listed_in(self, found: sitemaps.Sitemap, response: Response, level: int) -> Iterator[Any]:
        self.count("sitemap/count")
        for url in found.sitemaps:
            if level < sitemaps.MAX_DEPTH:
                yield self._ask_for_sitemap(url, level + 1)
            else:
                yield Skip(f"indexes nest more than {level} deep", kind="sitemap", url=url)
        for url in found.pages:
            inside = self.allows(url, response.home)
            self.count("sitemap/urls" if inside else "sitemap/out_of_scope")
            if inside:
                yield Request(url)


def _is_html(response: Response) -> bool:
    kind = media_type(response.headers)
    if kind in _UNTYPED:
        start = response.text[:2000].lstrip()
        return start.startswith("<") and (not start.startswith("<?xml") or "<html" in start)
    return kind in HTML and response.status not in (204, 205)
