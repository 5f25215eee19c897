"""What `check` shows at a terminal: each page, with its links that are broken or in doubt."""

import asyncio
import sys
from contextlib import suppress

from silkline.cli.terminal import one_line
from silkline.control.reader import Reader
from silkline.engine.finish.failure_items import linking_pages
from silkline.errors import StoreError
from silkline.report import ListedRequest
from silkline.rules import urls
from silkline.run.plan import Plan
from silkline.site.check import BROKEN_SKIPS

_NOT_JUDGED = ("unjudged", "unchecked", "robots", "private", "placeholder")
_ON_MANY_PAGES = 5  # as a link in a menu is, which is then shown once
_MOST_NOT_JUDGED = 20

_Links = dict[str, tuple[ListedRequest, dict[str, str]]]  # by URL, with each linking page's text


def show(plan: Plan) -> None:
    with suppress(StoreError, OSError):  # the summary follows, and says how many there are
        broken, doubtful, more = asyncio.run(_read(plan))
        lines = _section("Broken links", broken) + _section("Could not be judged", doubtful)
        if more:
            lines += [
                f"{more:,} more could not be judged; `silkline failures --skipped` has all",
                "",
            ]
        sys.stdout.write("".join(one_line(line) + "\n" for line in lines))
        sys.stdout.flush()


async def _read(plan: Plan) -> tuple[_Links, _Links, int]:
    store, broken, doubtful, more = plan.open_store(patient=False), _Links(), _Links(), 0
    try:
        for skipped in False, True:
            async for listed in Reader(store, plan.name, plan.location).listed(skipped):
                is_broken = not skipped or listed.kind in BROKEN_SKIPS
                if is_broken or (listed.kind in _NOT_JUDGED and len(doubtful) < _MOST_NOT_JUDGED):
                    pages = await linking_pages(store, plan.spider, listed)
                    texts = {str(page): page.text for page in pages} or {listed.referrer or "": ""}
                    (broken if is_broken else doubtful)[listed.url] = listed, texts
                else:
                    more += listed.kind in _NOT_JUDGED
    finally:
        await store.close()
    return broken, doubtful, more


def _section(title: str, links: _Links) -> list[str]:
    groups: dict[tuple[bool, str], list[str]] = {}
    for url, (listed, texts) in sorted(links.items()):
        is_on_many = len(texts) >= _ON_MANY_PAGES
        for page in [min(texts, key=len)] if is_on_many else texts:
            heading = f"{page} and {len(texts) - 1:,} other pages" if is_on_many else page
            text = f'  "{texts[page]}"' if texts[page] else ""
            groups.setdefault((is_on_many, heading or "The seeds"), []).extend(
                [f"  {_from(page, url)}{text}", f"    {listed.message}"]
            )
    lines = [f"{title}: {len(links):,}", ""] if links else []
    for (_, heading), entries in sorted(groups.items()):
        lines += [heading, *entries, ""]
    return lines


def _from(page: str, url: str) -> str:
    """Without the origin, if that is the page's own."""
    return urls.path_of(url) if page and url.startswith(urls.origin_of(page) + "/") else url
