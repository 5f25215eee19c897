"""How a site crawl finds sitemaps and feeds, and starts from the pages that they list."""

import re
from collections.abc import Iterator
from typing import Any

from silkline.errors import Skip
from silkline.extract import sitemaps
from silkline.rules import robots, urls
from silkline.rules.headers import media_type
from silkline.rules.media import HTML
from silkline.site.describing import Describing
from silkline.spider.callbacks import Modified
from silkline.spider.request import Request
from silkline.spider.response import Failure, Response

_NAME = re.compile(
    r"(?i)\.(xml|xml\.gz|rss|atom|rdf)$|sitemap[^/]{0,100}\.(txt|gz)$|/(feed|rss|atom)/?$"
)
_MEDIA_TYPE = re.compile(r"(text|application)/((x-)?(rss|atom|rdf)\+)?xml|application/(x-)?gzip")


class FromSitemaps(Describing):
    """Reads seeds that are sitemaps. With `_sitemap`, it also looks for each origin's own.

    A sitemap's `level` is 0 for a seed, and one more for each file that led to it.
    """

    _sitemap = False

    def requests_for(self, seed: str) -> Iterator[Any]:
        if _NAME.search(urls.path_of(seed).partition("#")[0].partition("?")[0]):
            yield self._ask_for_sitemap(seed, 0)
        else:
            yield Request(seed, self.parse_seed, max_age=0) if self._sitemap else seed

    def as_sitemap(self, response: Response) -> Request | None:
        """The request that reads a seed again, if only its reply showed it to be a sitemap."""
        if response.depth or response.url != response.home:
            return None
        if _MEDIA_TYPE.fullmatch(media_type(response.headers)) or sitemaps.is_xml(response.body):
            return self._ask_for_sitemap(response.url, 0)
        return None

    def parse_seed(self, response: Response) -> Iterator[Any]:
        """With --sitemap, a seed is a sitemap itself or the way to its origin's."""
        may_be_one = media_type(response.headers) not in HTML or sitemaps.is_xml(response.body)
        if found := may_be_one and self._read_sitemap(response):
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
            yield self._ask_robots((failure.response or failure.request).url)

    def _ask_robots(self, url: str) -> Request:
        address = urls.origin_of(url) + "/robots.txt"
        return Request(address, self.parse_robots, aside=True, accept_status="all")

    def parse_robots(self, response: Response) -> Iterator[Request]:
        body = response.body[: robots.MAX_SIZE] if response.status < 300 else b""
        named = robots.Robots(body, "*").sitemaps
        for link in named:
            yield self._ask_for_sitemap(link.strip(), 1)
        if not named:  # only a guess, so a miss is no failure
            guess = urls.origin_of(response.request.url) + "/sitemap.xml"
            yield self._ask_for_sitemap(guess, 1, accept_status="all", retries=1)

    def _ask_for_sitemap(self, url: str, level: int, **options: Any) -> Request:
        options |= {"cb_kwargs": {"level": level}, "max_size": sitemaps.MAX_SIZE}
        return Request(url, self.parse_sitemap, aside=True, **options)

    def parse_sitemap(self, response: Response, level: int) -> Iterator[Any]:
        if found := response.status < 300 and self._read_sitemap(response):
            yield from self._listed_in(found, response, level)
        elif not level and media_type(response.headers) in HTML:  # only named like a sitemap
            yield Request(response.url, self.parse_seed if self._sitemap else None)
        else:
            why = f": it answered {response.status}" if response.status >= 500 else ""
            raise Skip(f"there is no sitemap here{why}", kind="sitemap")

    def _read_sitemap(self, response: Response) -> sitemaps.Sitemap | None:
        return sitemaps.read(response.body, response.url, self.settings.max_links)

    def _listed_in(self, found: sitemaps.Sitemap, response: Response, level: int) -> Iterator[Any]:
        self.count("sitemap/count")
        for url in found.sitemaps:
            if level < sitemaps.MAX_DEPTH:
                yield self._ask_for_sitemap(url, level + 1)
            else:
                yield Skip(f"indexes nest more than {level} deep", kind="sitemap", url=url)
        inside = [url for url in found.pages if self.allows(url, response.home)]
        self.count("sitemap/urls", len(inside))
        if outside := len(found.pages) - len(inside):
            self.count("sitemap/out_of_scope", outside)
        if outside and not inside:
            why = f"every page that it lists is out of scope, such as {found.pages[0]}"
            yield Skip(why, kind="scope", url=response.url)
        if self.settings.remembers_pages:
            yield from (Modified(u, found.lastmods[u]) for u in inside if u in found.lastmods)
        yield from self.listed(inside, found.malformed)

    def listed(self, pages: list[str], malformed: list[str]) -> Iterator[Any]:
        """Yield what comes of a sitemap's pages, and of its entries that are not URLs."""
        yield from map(Request, pages)
        yield from (Skip("not a valid URL", kind="bad_url", url=text) for text in malformed)
