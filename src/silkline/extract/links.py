"""The links of a page, resolved as a browser resolves them, and what it says to robots."""

import re
from collections.abc import Callable, Collection, Iterable
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote

from selectolax.lexbor import LexborHTMLParser, LexborNode

from silkline.extract.allowance import USUAL_URL, check_copies
from silkline.extract.text import tag_ids
from silkline.rules import urls

# One query, since each walk of the tree costs a quarter of the parse.
# Each part is tried on every node, so three loose ones are quicker than six exact ones.
_WANTED = "[href],[src],meta[content]"
_LINKS = tag_ids("a", "area")
_REFRESH = re.compile(
    r"\s*[\d.]+(?:\s*[;,]|\s)\s*(?:url\s*=\s*)?(?:'([^']*)|\"([^\"]*)|(.*))",
    re.IGNORECASE | re.DOTALL | re.ASCII,
)
_IN_A_SERIES = re.compile(r"(?i)(?<!\S)(next|prev|previous)(?!\S)")
_CACHED_LENGTH = 500  # of a link and its folder together


class Links(NamedTuple):
    """What one walk of a page finds."""

    urls: list[str]
    """Those that are http or https, each once."""
    malformed: list[str]
    metas: list[tuple[str, str]]
    """The name and content of each `<meta name>`."""
    base: str | None
    """What the links start from, if the page has a `<base>`."""


class Resolver:
    """Makes the links of one page absolute. Its methods raise ValueError for a malformed one."""

    def __init__(self, base: str, encoding: str) -> None:
        self._base = base
        self._encoding = encoding
        self._joined = 0  # links that were resolved against a long base
        self._folder = urls.folder_of(base) if urls.is_plain(base) and "@" not in base else ""

    def whole(self, link: str) -> str:
        link, mark, fragment = link.partition("#")
        return self.without_fragment(link) + mark + fragment.strip()

    def without_fragment(self, link: str) -> str:
        if len(self._base) > USUAL_URL:
            self._joined += 1
            check_copies(len(self._base), self._joined)
        link = encode_query(link, self._encoding)
        is_usual = self._folder and "@" not in link and "#" not in link
        if is_usual and len(link) + len(self._folder) < _CACHED_LENGTH:
            return _in_folder(link, self._folder) or urls.resolve(link, self._base)
        return urls.resolve(link, self._base)


def base_url(tree: LexborHTMLParser, url: str) -> str:
    """What the page's relative links start from."""
    return _base(tree.css_first("base[href]"), url)


def _base(node: LexborNode | None, url: str) -> str:
    url = urls.respelt(url)  # a response in a user's test may have been given any spelling
    return (node and _resolve(node.attrs.get("href") or "", url)) or url


def find_links(
    tree: LexborHTMLParser,
    url: str,
    encoding: str,
    refresh: str | None,
    route_of: Callable[[str], str] | None = None,
) -> Links:
    """`refresh` is the value of a Refresh header. With `route_of`, links keep their routes."""
    hrefs, metas, base_node = _refresh_target(refresh or ""), [], None
    for node in tree.css(_WANTED):
        if node.tag_id in _LINKS:
            try:
                hrefs.append(node.attrs["href"] or "")
            except KeyError:  # the selector also matches SVG's spelling
                hrefs += filter(None, [node.attributes.get("xlink:href")])
        elif (tag := node.tag) in ("frame", "iframe"):
            hrefs += filter(None, [node.attributes.get("src")])
        elif tag == "link":
            if _IN_A_SERIES.search(node.attrs.get("rel") or ""):
                hrefs += filter(None, [node.attrs.get("href")])
        elif tag == "base" and "href" in node.attributes:
            base_node = base_node or node
        elif tag != "meta" or "content" not in node.attrs:
            continue
        elif ((attributes := node.attributes).get("http-equiv") or "").strip().lower() == "refresh":
            hrefs += () if _in_noscript(node) else _refresh_target(attributes["content"] or "")
        elif name := attributes.get("name"):
            metas.append((name, attributes["content"] or ""))
    written: Collection[str] = dict.fromkeys(hrefs)
    routed: list[tuple[str, str]] = []
    if route_of and ("#" in url or "#/" in (joined := " ".join(written)) or "#!" in joined):
        routed = [(href, route_of(href)) for href in written if urls.route_of(href)]
        # On a route's page, `#top` leads nowhere, and not to the page with no route.
        written = [h for h in written if not urls.route_of(h) and (h[:1] != "#" or h[1:2] in "/!")]
    distinct: Collection[str] = dict.fromkeys(_unfragmented(written))
    if not encoding.startswith("utf"):
        distinct = [encode_query(href, encoding) for href in distinct]
    # Most links resolve alike from every page of a folder, so those results can be reused.
    base = _base(base_node, url)
    folder = urls.folder_of(base)
    check_copies(max(len(base), len(url)), len(distinct) + len(routed))
    longest = _CACHED_LENGTH - len(folder)
    found = [(len(h) < longest and _in_folder(h, folder)) or _resolve(h, base) for h in distinct]
    malformed = []
    if None in found:
        malformed = [href for href, each in zip(distinct, found, strict=True) if each is None]
    found += [page + route for href, route in routed if (page := _resolve(href, base))]
    return Links(
        list(dict.fromkeys(filter(None, found))), malformed, metas, base if base_node else None
    )


def encode_query(href: str, encoding: str) -> str:
    """A browser sends a link's query in the page's own encoding, and the rest as UTF-8."""
    if href.isascii() or encoding.startswith("utf"):
        return href
    path, mark, query = href.partition("?")

    def escape(run: re.Match[str]) -> str:
        return quote(run[0].encode(encoding, "xmlcharrefreplace"), safe="")

    return path + mark + re.sub(r"[^\x00-\x7f]+", escape, query)


def _unfragmented(hrefs: Iterable[str]) -> list[str]:
    # One with a space before its fragment is left whole, or the space would be trimmed.
    return [
        h if "#" not in h or "" < (cut := h.partition("#")[0])[-1:] <= " " else cut for h in hrefs
    ]


def _refresh_target(content: str) -> list[str]:
    found = _REFRESH.match(content[:10_000])
    return [target] if found and (target := found[1] or found[2] or found[3]) else []


def _in_noscript(node: LexborNode | None) -> bool:
    for _ in range(50):
        if node is None or node.tag == "noscript":
            return node is not None
        node = node.parent
    return False


@lru_cache(maxsize=16384)
def _in_folder(href: str, folder: str) -> str | None:
    """The URL, unless it could depend on more of the page's own than its folder."""
    relative = ":" not in href or href.startswith("//", href.index(":") + 1)
    return _resolve(href, folder) if relative and href[:1] > " " and href[0] != "?" else None


def _resolve(href: str, base: str) -> str | None:
    """A web URL, "" for a link such as `mailto:`, or None for a malformed one."""
    try:
        url = urls.follow(href, base)
    except ValueError:
        return None
    return urls.split_credentials(url)[0] if urls.is_web(url) else ""
