"""`crawl --unique`: the first page to reserve a text in the store is the one that gives it."""

from collections.abc import AsyncIterator, Callable, Iterable
from dataclasses import dataclass
from typing import Any

from silkline.errors import Skip
from silkline.extract import text
from silkline.rules import media, urls
from silkline.site.gists import canonical_of
from silkline.spider.callbacks import Remembered
from silkline.spider.request import Request
from silkline.spider.response import Response
from silkline.spider.spider import Spider


@dataclass(frozen=True)
class Unique:
    """A text's reservation holds the URL that its item has, and that of the page which gave it."""

    spider: Spider
    describe: Callable[[Response], Iterable[Any]]

    async def once(self, page: Response) -> AsyncIterator[Any]:
        crawl, key, given = self.spider._running(), _key_of(page), []
        owner, _, giver = (await crawl.reserve(key, "", take=False)).partition(" ")
        if giver in ("", page.url):  # it may have reserved it before a kill
            best = await self._better_than(page, key) or page
            given = [*self.describe(best)]  # first, so that a page which fails reserves nothing
            held = await crawl.reserve(key, f"{best.url} {page.url}", take=True)
            owner, _, giver = held.partition(" ")
        if giver == page.url:
            for each in given:
                yield each
            if self.spider.settings.changes:
                yield Remembered(key, owner)
        if owner != page.url:
            yield Skip(f"it repeats {owner}", kind="duplicate")

    async def _better_than(self, page: Response, key: bytes) -> Response | None:
        """Its canonical page, or the one that had the text last time, if that has it now.

        It is fetched here and now, since it may be gone or say something else.
        """
        spider, crawl = self.spider, self.spider._running()
        url = canonical_of(page) or (spider.settings.changes and await crawl.remembered(key))
        is_other = url and urls.canonical(url) != urls.canonical(page.url)
        if not (url and is_other and spider.allows(url, page.home)) or page.rendered:
            return None
        other = await crawl.fetch(Request(url, accept_status=(401, 403, 404, 410)))
        if not isinstance(other, Response) or other.status >= 300:
            return None
        other._choice, other._token, other.depth = page._choice, page._token, page.depth
        if other._media_type() not in media.HTML:
            return None
        is_wanted = not (spider.obeys_noindex() and "noindex" in other._directives)
        return other if is_wanted and _key_of(other) == key else None


def _key_of(page: Response) -> bytes:
    """Pages with no text, such as those of photos, go by their titles."""
    return urls.fingerprint(page.main_text or f"\0{text.title(page.tree)}", "UNIQUE")
