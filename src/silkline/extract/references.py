"""A page's links with what a reader sees of them, the files that it embeds, and its anchors."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from silkline.extract.allowance import Allowance
from silkline.extract.links import Resolver
from silkline.extract.text import tidy
from silkline.rules import urls

_LONGEST_TEXT = 120
_LONGEST_FRAGMENT = 500
_LINKED_FILES = {"stylesheet", "icon", "apple-touch-icon", "manifest", "preload", "modulepreload"}
_SOURCES = {
    "img": ("src", "data-src", "srcset", "data-srcset"),
    "source": ("src", "srcset"),
    "video": ("src", "poster"),
    **dict.fromkeys(("script", "audio", "track", "embed", "input"), ("src",)),
    "object": ("data",),
    "link": ("href",),
    **dict.fromkeys(("image", "use"), ("href", "xlink:href")),
}
_CANDIDATE = re.compile(r"[\s,]*+(\S*[^\s,])(?:,+|[^,]*+)")  # a URL may hold commas
# Scripts read these as routes or as settings. They name no element.
_NOT_A_PLACE = re.compile(r"(?i)[/!?]|[\w.-]+=|top$|$")
_PREFIXED = "user-content-"  # as sites that render their users' Markdown have it


class Reference(NamedTuple):
    """`text` is the link's own, or an image's `alt`."""

    url: str
    text: str
    node: LexborNode
    fragment: str = ""  # as written


def links(tree: LexborHTMLParser, resolver: Resolver) -> Iterator[Reference]:
    """Each `<a>` and `<area>` that leads to an http or https URL."""
    take = Allowance(tree, "link texts").take
    for node in tree.css("a[href], area[href]"):
        href, _, fragment = (node.attributes.get("href") or "").partition("#")
        if url := _web_url(href, resolver):
            text = label(node, take) or _attribute(node, "alt", "aria-label", "title")
            yield Reference(url, text[:_LONGEST_TEXT], node, fragment.strip())


def label(link: LexborNode, take: Callable[[str], str]) -> str:
    """Links can nest, and then each has all the text of those inside it."""
    found = tidy(take(link.text()))
    if not found and (image := link.css_first("img[alt]")):
        found = tidy(take(image.attrs["alt"] or ""))
    return found


def assets(tree: LexborHTMLParser, resolver: Resolver) -> Iterator[Reference]:
    """Images, scripts, style sheets and media."""
    for node in tree.css(",".join(_SOURCES)):
        attributes = node.attributes
        if node.tag == "link" and _LINKED_FILES.isdisjoint(_attribute(node, "rel").lower().split()):
            continue
        for name in _SOURCES[node.tag or ""]:
            value = (attributes.get(name) or "").strip()
            for href in _CANDIDATE.findall(value) if name.endswith("srcset") else [value]:
                if href[:1] not in ("", "#") and (url := _web_url(href, resolver)):
                    yield Reference(url, _attribute(node, "alt")[:_LONGEST_TEXT], node)


def anchors(tree: LexborHTMLParser) -> set[str]:
    names = {node.id or "" for node in tree.css("[id]")}
    names |= {node.attributes.get("name") or "" for node in tree.css("a[name]")}
    return names | {name.removeprefix(_PREFIXED) for name in names}


def anchor_named(fragment: str) -> str:
    """The anchor that a link's fragment needs its page to have, if it needs any."""
    place = fragment.partition(":~:")[0]  # after that comes text to highlight
    is_a_place = len(place) <= _LONGEST_FRAGMENT and not _NOT_A_PLACE.match(place)
    return place if is_a_place else ""


def _attribute(node: LexborNode, *names: str) -> str:
    attributes = node.attributes
    return tidy(next(filter(None, map(attributes.get, names)), ""))


def _web_url(href: str, resolver: Resolver) -> str | None:
    try:
        url = resolver.without_fragment(href)
    except ValueError:
        return None
    return urls.split_credentials(url)[0] if urls.is_web(url) else None
