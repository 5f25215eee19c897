"""Links such as `#/guide`, which are pages of their own in an app that routes by fragment."""

from urllib.parse import parse_qsl, unquote

from selectolax.lexbor import LexborHTMLParser

from silkline.rules import urls

_HEADING_LINKS = ":is(h1, h2, h3, h4, h5, h6)[id] > a[href*='#'][href*='?']"


class Routes:
    """Those of one page, which shows how its site tells a place on a page from another page."""

    def __init__(self, tree: LexborHTMLParser) -> None:
        self._ids = {node.id for node in tree.css("[id^='/'], [id^='!']")}
        # A heading that links to itself as `#/guide?id=its-id` shows that `id` only scrolls.
        self._scrolling = {
            name
            for link in tree.css(_HEADING_LINKS)[:20]
            for name, value in parse_qsl(urls.route_of(link.attrs["href"] or "").partition("?")[2])
            if link.parent and value == link.parent.id
        }

    def of(self, href: str) -> str:
        """A link's route, or nothing if it has none."""
        route = urls.route_of(href)
        if not route or unquote(route[1:]) in self._ids:
            return ""
        path, _, query = route.partition("?")
        kept = [pair for pair in query.split("&") if pair.partition("=")[0] not in self._scrolling]
        return urls.route_of(f"{path}?{'&'.join(kept)}" if any(kept) else path)
