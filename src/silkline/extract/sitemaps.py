"""Sitemaps and feeds, read as tolerantly as search engines read them.

No XML parser is used: real sitemaps are often not well-formed, and this way no entity is ever
declared or expanded.
"""

import re
import zlib
from typing import NamedTuple

from w3lib.encoding import html_to_unicode

from silkline.errors import PageLimitError
from silkline.rules import urls

MAX_SIZE = 64 * 1024 * 1024  # the protocol allows 50 MB
MAX_DEPTH = 5  # indexes within indexes
_GZIP = b"\x1f\x8b"
_ROOT = re.compile(r"<(?:[\w-]{1,30}:)?(urlset|sitemapindex|rss|feed|rdf|html)[\s>]", re.IGNORECASE)
_MARKUP = re.compile(
    r"<!--.*?(?:-->|\Z)|<!\[CDATA\[.*?(?:]]>|\Z)"
    r"|<(/?)(?:([\w-]{1,30}):)?(sitemap|item|entry|loc|link)(\s[^<>]*)?>"
    r"(?:\s*<!\[CDATA\[([^<>]*)]]>|([^<]*))",
    re.IGNORECASE | re.DOTALL,
)
_ATTRIBUTE = re.compile(r"""\s(href|rel)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_REFERENCE = re.compile(r"&(?:(amp|lt|gt|quot|apos)|#(\d{1,6})|#x([0-9a-fA-F]{1,5}));")
_NAMED = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}
_NOT_PAGES = ("image", "video", "news", "xhtml")


class Sitemap(NamedTuple):
    pages: list[str]
    sitemaps: list[str]


def read(body: bytes, url: str, max_urls: int) -> Sitemap | None:
    """None if the body is no kind of sitemap. Raises `PageLimitError`."""
    text = html_to_unicode(None, _inflated(body))[1]
    root = _ROOT.search(text, 0, 100_000)
    if root and root[1].lower() == "html":
        return None
    found = _from_markup(text, root[1].lower(), max_urls) if root else _from_lines(text, max_urls)
    if len(found.pages) + len(found.sitemaps) > max_urls:
        raise PageLimitError(f"the sitemap has more URLs than --max-links ({max_urls:,})")
    if not (root or found.pages):
        return None
    return Sitemap(_absolute(found.pages, url), _absolute(found.sitemaps, url))


def _inflated(body: bytes) -> bytes:
    """Whatever its name and headers say, it may have been gzipped once, twice or not at all."""
    for _ in range(3):
        parts: list[bytes] = []
        room = MAX_SIZE
        while body.startswith(_GZIP) and len(parts) < 1000:
            member = zlib.decompressobj(wbits=31)
            try:
                parts.append(member.decompress(body, room + 1))
            except zlib.error as error:
                raise PageLimitError(
                    f"the sitemap's gzip is damaged: {error}", "protocol"
                ) from None
            if (room := room - len(parts[-1])) < 0:
                raise PageLimitError(f"the sitemap is larger than {MAX_SIZE >> 20} MB")
            if not member.eof:
                raise PageLimitError("the sitemap's gzip is cut short", "protocol")
            body = member.unused_data
        body = b"".join(parts) if parts else body
    return body


def _from_lines(text: str, max_urls: int) -> Sitemap:
    lines = re.finditer(r"(?im)(?:^|\r)[ \t]*(https?://\S+)", text)
    return Sitemap([line[1] for line, _ in zip(lines, range(max_urls + 1), strict=False)], [])


def _from_markup(text: str, root: str, max_urls: int) -> Sitemap:
    found, inside = Sitemap([], []), ""
    for token in _MARKUP.finditer(text):
        closing, prefix, tag, attributes, data, plain = token.groups("")
        tag = tag.lower()
        if tag in ("sitemap", "item", "entry"):
            inside = "" if closing else tag
        elif closing or prefix.lower() in _NOT_PAGES:
            continue
        elif tag == "loc" and root in ("urlset", "sitemapindex"):
            is_index = inside == "sitemap" or root == "sitemapindex"
            (found.sitemaps if is_index else found.pages).append(data or _unescaped(plain))
        elif tag == "link" and inside in ("item", "entry"):
            named = {name: a or b for name, a, b in _ATTRIBUTE.findall(attributes[:10_000])}
            if named.get("rel", "alternate") == "alternate":
                found.pages.append(data or _unescaped(named.get("href", plain)))
        if len(found.pages) + len(found.sitemaps) > max_urls:
            break
    return found


def _unescaped(text: str) -> str:
    """Only XML's own references: in a sloppy `?a=1&copy=2`, `&copy` is not a sign."""

    def letter(found: re.Match[str]) -> str:
        return (
            _NAMED[found[1]] if found[1] else chr(int(found[2] or found[3], 10 if found[2] else 16))
        )

    return _REFERENCE.sub(letter, text)


def _absolute(links: list[str], base: str) -> list[str]:
    found: dict[str, None] = {}
    for link in filter(None, map(str.strip, links)):
        try:
            url = urls.resolve(link, base)
        except ValueError:
            continue
        if urls.is_web(url):
            found[urls.split_credentials(url)[0]] = None
    return list(found)
