"""`crawl --unique`: the first page to reserve a text in the store is the one that gives it."""

from collections.abc import AsyncIterator, Iterable
from typing import Any

from silkline.errors import Skip
from silkline.rules import urls
from silkline.spider.request import Callback
from silkline.spider.response import Response
from silkline.spider.site_link import SiteLink
from silkline.spider.spider import RunningCrawl

_AFTER_ALL_OTHERS = -(2**21)


async def once(
    crawl: RunningCrawl,
    page: Response,
    described: Iterable[Any],
    canonical: str | None,
    again: Callback,
) -> AsyncIterator[Any]:
    """A page that names a `canonical` one lets that go first, and is then asked for `again`.

    So its text is not lost if the other proves to be gone, or to say something else.
    """
    given = [*described]  # first, so that a page which fails here has reserved nothing
    key = urls.fingerprint(page.main_text, "UNIQUE")
    first = await crawl.reserve(key, page.url, take=not canonical)
    if first == page.url:
        for each in given:
            yield each
    elif first:
        yield Skip(f"it repeats {first}", kind="duplicate")
    elif canonical:
        later = SiteLink(page.url, again, dont_filter=True, priority=_AFTER_ALL_OTHERS)
        for link in SiteLink(canonical), later:
            link.is_alias = True
            yield link
