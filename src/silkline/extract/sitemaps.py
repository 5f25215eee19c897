"""Sitemaps and feeds, read as tolerantly as search engines read them.

No XML parser is used: real sitemaps are often not well-formed, and this way no entity is ever
declared or expanded.
"""

import re
import zlib
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from w3lib.encoding import html_to_unicode

from silkline.errors import PageLimitError
from silkline.extract.allowance import check_copies
from silkline.rules import urls

MAX_SIZE = 64 * 1024 * 1024  # the protocol allows 50 MB
MAX_DEPTH = 5  # indexes within indexes
MAX_TAGS = 2_000_000  # 40 for each URL of the largest sitemap that the protocol allows
_LONGEST_BASE = 2000  # it is copied into every link
_LONGEST_TIME = 40
_GZIP = b"\x1f\x8b"
_COMMENT = r"<!--.*?(?:-->|\Z)"
_PREFIX = r"(?:([\w-]{1,30}):)?"
_KINDS = "urlset|sitemapindex|rss|feed|rdf"
# Searched for, since a server's warnings may come first.
_ROOT = re.compile(rf"(?is){_COMMENT}|<{_PREFIX}({_KINDS}|html|head|body)(?=[\s>/])([^<>]*)")
_OPENING = re.compile(
    rf"(?is)[^<]*+(?:(?>{_COMMENT}|<[?!][^>]*>)\s*+)*+<{_PREFIX}(?:{_KINDS})[\s>]"
)
_MARKUP = re.compile(
    rf"(?is){_COMMENT}|<!\[CDATA\[.*?(?:]]>|\Z)"
    rf"|<(/?){_PREFIX}(sitemap|url|item|entry|image|source|loc|lastmod|link|guid)(\s[^<>]*)?>"
    rf"(?:\s*+(?>{_COMMENT}))*+(?:\s*<!\[CDATA\[([^<>]*)]]>|((?:[^<]++|(?>{_COMMENT}))*+))"
)
_ATTRIBUTE = re.compile(r"""(?i)\s(href|rel|ispermalink|xml:base)\s*=\s*(?:"([^"]*)"|'([^']*)')""")
_REFERENCE = re.compile(r"&(?:(amp|lt|gt|quot|apos)|#(\d{1,6})|#x([0-9a-fA-F]{1,5}));")
_NAMED = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "apos": "'"}
_LINE = re.compile(r"(?im)(?:^|\r)[ \t]*(https?://[^\r\n\t]+)")
_NAMED_AS_SITEMAP = re.compile(r"(?i)sitemap[^/?]{0,100}\.xml(?:\.gz)?$")


class Sitemap(NamedTuple):
    """What a sitemap or a feed lists."""

    pages: list[str]
    sitemaps: list[str]
    malformed: list[str]
    lastmods: dict[str, str]  # as written, for those of the pages that have one


class _Entry(NamedTuple):
    """A link as it is written, and the URL that it is relative to."""

    link: str
    base: str
    is_sitemap: bool = False
    lastmod: str = ""


def is_xml(body: bytes) -> bool:
    """Whether a body opens as an XML sitemap or feed, whatever its media type says."""
    return bool(_OPENING.match(body[:2000].decode("latin-1")))


def read(body: bytes, url: str, max_urls: int) -> Sitemap | None:
    """None if the body is no kind of sitemap. Raises `PageLimitError`."""
    text = html_to_unicode(None, _inflated(body))[1]
    root = next((each for each in _ROOT.finditer(text, 0, 100_000) if each[2]), None)
    if root is None:
        entries: Iterator[_Entry] = (_Entry(line[1], url) for line in _LINE.finditer(text))
    elif (kind := root[2].lower()) in ("html", "head", "body"):
        return None
    elif kind in ("urlset", "sitemapindex"):
        entries = _locations(text, url, root[1] or "", kind == "sitemapindex")
    else:
        entries = _articles(text, _base(root[3], url))
    found = list(islice(entries, max_urls + 1))
    if len(found) > max_urls:
        raise PageLimitError(f"the sitemap has more URLs than --max-links ({max_urls:,})")
    check_copies(max([len(url), *(len(entry.base) for entry in found)]), len(found))
    return _sorted(found) if root or found else None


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


class _Tag(NamedTuple):
    """An XML tag, and the text up to the next one."""

    closes: bool
    prefix: str
    name: str
    attributes: str
    text: str


def _tags(text: str) -> Iterator[_Tag]:
    """The tags that matter, less those that describe a picture or where an article came from."""
    aside = ""
    for count, token in enumerate(_MARKUP.finditer(text)):
        if count == MAX_TAGS:
            raise PageLimitError(f"the sitemap has more than {MAX_TAGS:,} tags")
        closes, prefix, name, attributes, data, plain = token.groups("")
        name = name.lower()
        if name in ("image", "source"):
            aside = "" if closes or attributes.endswith("/") else name
        elif name in ("sitemap", "item", "entry") or (name == "url" and not prefix):
            aside = ""
        is_cut = plain and not closes and token.end() == len(text)  # half a URL is another URL
        if "<" in plain:
            plain = re.sub(f"(?s){_COMMENT}", "", plain)
        if name and not (aside or is_cut):
            yield _Tag(bool(closes), prefix, name, attributes, (data or _unescaped(plain)).strip())


def _locations(text: str, url: str, prefix: str, is_index: bool) -> Iterator[_Entry]:
    """An entry waits for the end of its element, as its `lastmod` may come first or last."""
    in_sitemap, entry, lastmod = False, None, ""
    for tag in _tags(text):
        is_own = tag.prefix in ("", prefix)
        name = tag.name if is_own and tag.text and not tag.closes else ""
        is_boundary = tag.name in ("sitemap", "url")
        if entry and (name == "loc" or (is_boundary and is_own)):
            yield entry._replace(lastmod=lastmod)
            entry, lastmod = None, ""
        if is_boundary:
            in_sitemap = tag.name == "sitemap" and not tag.closes
            lastmod = "" if is_own else lastmod
        elif name == "loc":
            entry = _Entry(tag.text, url, is_index or in_sitemap)
        elif name == "lastmod":
            lastmod = tag.text[:_LONGEST_TIME]
    if entry:
        yield entry._replace(lastmod=lastmod)


def _articles(text: str, feed_base: str) -> Iterator[_Entry]:
    """Each article's links. One that has none may have a permanent link as its id."""
    inside, linked, permalink, base = False, False, "", feed_base
    for tag in _tags(text):
        if tag.name in ("item", "entry"):
            if permalink and not linked:
                yield _Entry(permalink, base)
            inside, linked, permalink = not tag.closes, False, ""
            base = _base(tag.attributes, feed_base)
        elif inside and not tag.closes:
            named = _attributes(tag.attributes)
            link = named.get("href", tag.text).strip()
            if tag.name == "guid" and named.get("ispermalink", "").lower() != "false":
                permalink = link if urls.is_web(link) else ""
            elif tag.name == "link" and link and named.get("rel", "alternate") == "alternate":
                linked = True
                yield _Entry(link, base)


def _attributes(text: str) -> dict[str, str]:
    found = _ATTRIBUTE.findall(text[:10_000])
    return {name.lower(): _unescaped(double or single) for name, double, single in found}


def _base(attributes: str, outer: str) -> str:
    try:
        return urls.resolve(_attributes(attributes)["xml:base"], outer)[:_LONGEST_BASE]
    except (KeyError, ValueError):
        return outer


def _unescaped(text: str) -> str:
    """Only XML's own references: in a sloppy `?a=1&copy=2`, `&copy` is not a sign."""

    def letter(found: re.Match[str]) -> str:
        return (
            _NAMED[found[1]] if found[1] else chr(int(found[2] or found[3], 10 if found[2] else 16))
        )

    return _REFERENCE.sub(letter, text)


def _sorted(entries: list[_Entry]) -> Sitemap:
    found = Sitemap([], [], [], {})
    for link, base, is_sitemap, lastmod in entries:
        try:
            url = urls.resolve(link, base)
        except ValueError:
            found.malformed.append(link)
            continue
        if urls.is_web(url):
            # Some sites list their other sitemaps as if they were pages.
            listed = found.sitemaps if is_sitemap or _NAMED_AS_SITEMAP.search(url) else found.pages
            listed.append(url := urls.split_credentials(url)[0])
            if lastmod:
                found.lastmods[url] = lastmod
    pages, others, malformed = (list(dict.fromkeys(each)) for each in found[:3])
    return Sitemap(pages, others, malformed, found.lastmods)
