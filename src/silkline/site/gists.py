"""What a site crawl compares of a page, to tell whether it is new."""

import re
from collections.abc import Collection, Iterable

from silkline.extract import text
from silkline.rules import listings, scope, shapes, traps, urls
from silkline.rules.recent import Recent
from silkline.site.fields import CONTENT_FIELDS
from silkline.spider.response import Response

_TITLES, _PIECES = 20_000, 100_000
_SHARING_A_TITLE = 10  # pages that are taken for new unread, such as those of a manual's versions
_OWN_TEXT = 100  # characters that make a page more than a view of its canonical one
_OWN_LINKS = 5  # that make a page of a list worth having read
_IMAGE = re.compile(r"!\[[^\]\n]*]\(([^)\s]*)")
_WAY_BACK = re.compile(r"=(?:/|%2F)|%3[DF]", re.IGNORECASE)


class Comparing:
    """`fields` are those of the crawl's items, or None if the items are a subclass's own."""

    def __init__(self, fields: Collection[str] | None, by_text_alone: bool) -> None:
        self._fields = () if by_text_alone else fields or ()
        self._by_text_alone = by_text_alone
        self._compares = by_text_alone or (fields is not None and "html" not in fields)
        self._has_text = by_text_alone or not CONTENT_FIELDS.isdisjoint(self._fields)
        self._titles = Recent[int, int](_TITLES)  # how many pages have had each
        self._pieces = Recent[int, bool](_PIECES)  # lines and links that this worker has met

    def keys(self, page: Response) -> tuple[bytes, ...]:
        """See `Gist`. Choosing the main text is dear, so it waits for a sign of a repeat."""
        if not self._compares:
            return ()
        title, has_query = page._title or "", "?" in page.url
        site = self._site_of(page)
        if not (self._has_text or has_query or self._is_overused(site + title, len(page.body))):
            return ()
        rest, words = site + self._besides_the_text(page), page.main_text
        # A query often does no more than sort a list.
        keys = shapes.text_keys(rest if self._by_text_alone else title + rest, words, has_query)
        canonical = canonical_of(page)
        if not canonical or urls.canonical(canonical) == urls.canonical(page.url):
            return keys
        if is_a_view := canonical.partition("?")[0] == page.url.partition("?")[0]:
            keys += shapes.text_keys(canonical + rest, words, in_any_order=False)
        # Many sites give the wrong canonical URL, such as one without the product's number.
        is_wrong = is_a_view and traps.is_item(page.url) and not traps.is_item(canonical)
        has_its_own = sum(map(len, self._unmet(site, words.splitlines()))) >= _OWN_TEXT
        if is_wrong or has_its_own or self.is_a_fresh_list(page):
            return keys
        return (*keys, shapes.canonical_key(canonical, title + rest))

    def _site_of(self, page: Response) -> str:
        """Pages are compared within it, as someone who names a site and its mirror wants both."""
        return "" if self._by_text_alone else scope.site_of(page.home)

    def _is_overused(self, title: str, size: int) -> bool:
        """By pages of about one size, unlike those of a long index, which are dear to read."""
        key = hash((title, size.bit_length()))
        pages = (self._titles.get(key) or 0) + 1
        self._titles.put(key, pages)
        return pages > _SHARING_A_TITLE

    def _besides_the_text(self, page: Response) -> str:
        """What else may make the items of two pages differ, if they read alike."""
        found: list[object] = []
        if "description" in self._fields:
            found.append(text.description(page.tree))
        if "markdown" in self._fields or "chunks" in self._fields:
            found += _IMAGE.findall(page.markdown)
        if "structured" in self._fields:
            found.append(page.structured)
        return repr(found)

    def is_a_fresh_list(self, page: Response) -> bool:
        """Whether it is a later page of a list, with entries that its earlier pages had not.

        Such a list is getting somewhere, even if a sitemap has brought those entries already.
        """
        if not listings.is_a_later_page(page.url):
            return False
        path, shape = page.url.partition("?")[0], shapes.pattern_of(page.url)
        entries = (
            url
            for url in self._unmet(self._site_of(page), page.links())
            if url.partition("?")[0] != path or traps.is_item(url)
            if not _WAY_BACK.search(url) and shapes.pattern_of(url) != shape
        )
        return sum(1 for _ in entries) >= _OWN_LINKS

    def _unmet(self, site: str, pieces: Iterable[str]) -> list[str]:
        found = [piece for piece in pieces if not self._pieces.get(hash((site, piece)))]
        for piece in found:
            self._pieces.put(hash((site, piece)), True)
        return found


def canonical_of(page: Response) -> str | None:
    """The page's canonical URL, if its head names one on the web."""
    if not (page.tree.head and page.tree.head.css_first('link[rel~="canonical" i]')):
        return None
    url = text.canonical(page.tree, page.base_url)
    return urls.split_credentials(url)[0] if url and urls.is_web(url) else None
