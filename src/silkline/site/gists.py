"""What a site crawl compares of a page, to tell whether it is new."""

from collections.abc import Collection

from silkline.extract import text
from silkline.rules import shapes, urls
from silkline.rules.recent import Recent
from silkline.site.fields import CONTENT_FIELDS
from silkline.spider.response import Response

_TITLES = 20_000
# With these, pages that read alike may still give different items.
_BESIDES_THE_TEXT = frozenset({"html", "structured", "links"})


class Comparing:
    """`fields` are those of the crawl's items, or None if the items are a subclass's own."""

    def __init__(self, fields: Collection[str] | None, by_text_alone: bool) -> None:
        self._by_text_alone = by_text_alone
        self._compares = by_text_alone or (fields is not None and not _BESIDES_THE_TEXT & {*fields})
        self._has_text = by_text_alone or not CONTENT_FIELDS.isdisjoint(fields or ())
        self._titles = Recent[int, bool](_TITLES)

    def keys(self, page: Response) -> tuple[bytes, ...]:
        """See `Gist`. Choosing the main text is dear, so it waits for a sign of a repeat."""
        if not self._compares:
            return ()
        title, has_query = text.title(page.tree) or "", "?" in page.url
        if not (self._has_text or has_query or self._titles.get(hash(title))):
            self._titles.put(hash(title), True)
            return ()
        # A query often does no more than sort a list.
        keys = shapes.text_keys("" if self._by_text_alone else title, page.main_text, has_query)
        return (*keys, shapes.canonical_key(url, title)) if (url := canonical_of(page)) else keys


def canonical_of(page: Response) -> str | None:
    """The page's canonical URL, if its head names one on the web."""
    if not (page.tree.head and page.tree.head.css_first('link[rel~="canonical" i]')):
        return None
    url = text.canonical(page.tree, page.base_url)
    return urls.split_credentials(url)[0] if url and urls.is_web(url) else None
