"""Finds the picture that an `<img>` shows once a script has loaded it."""

import re
from collections.abc import Iterator
from itertools import islice

from selectolax.lexbor import LexborNode

# Each lazy loader has its own name: data-src, data-lazy-src, data-original, data-echo and more.
_LAZY = re.compile(
    r"(?!.*(?:fallback|hover|error|mobile|thumb))(?:[\w-]+-)(?:src|original|lazy(?:load)?|echo|(?:orig|large)-file)"
)
_LAZY_SET = re.compile(r"(?:[\w-]+-)?srcset")
_CANDIDATE = re.compile(r"([^\s,]\S*+)(?:(?<!,)\s++(\d++\.?\d*+)[wx])?")
_LOOKS_LIKE_URL = re.compile(r"[./]")
_PLACEHOLDER = re.compile(r"(?i)(?:blank|spacer|pixel|placeholder|transparent|loading|1x1)[^/]*$")
_NEARBY = 4


def sources(image: LexborNode) -> Iterator[str]:
    """The URLs that it may have, as written, with the likeliest first. None for a tracker."""
    attributes = {name: value.strip() for name, value in image.attributes.items() if value}
    lazy = [value for name, value in attributes.items() if _LAZY.fullmatch(name)]
    yield from (value for value in lazy if _LOOKS_LIKE_URL.search(value) and "{" not in value)
    if {attributes.get("width"), attributes.get("height")} <= {"0", "1"}:
        return
    own = attributes.get("src", "")
    if not _PLACEHOLDER.search(own[-100:]):
        yield own
    yield from (_largest(value) for name, value in attributes.items() if _LAZY_SET.fullmatch(name))
    yield from _stand_ins(image)
    yield own


def is_only_copy(noscript: LexborNode) -> bool:
    """Whether it holds just an image, for which a script would have made the element."""
    inside = [node.tag for node in islice(noscript.iter(include_text=True, skip_empty=True), 2)]
    before = noscript.prev
    if before is not None and not before.is_element_node:
        before = before.prev
    nearby = islice(before.traverse(), _NEARBY) if before else ()
    return inside == ["img"] and not any(node.tag == "img" for node in nearby)


def _stand_ins(image: LexborNode) -> Iterator[str]:
    """The sources of a `<picture>`, and the copy for browsers that run no scripts."""
    if (parent := image.parent) is not None and parent.tag == "picture":
        for source in islice(parent.iter(), _NEARBY):
            yield _largest(source.attrs.get("srcset") or source.attrs.get("data-srcset") or "")
    following = image.next
    if following is not None and not following.is_element_node:
        following = following.next
    if following is not None and following.tag == "noscript":
        for copy in islice(following.traverse(), _NEARBY):
            yield (copy.tag == "img" and copy.attrs.get("src")) or ""


def _largest(srcset: str) -> str:
    found = _CANDIDATE.findall(srcset[:10_000]) if not srcset.startswith("data:") else []
    url: str = max(found, key=lambda each: float(each[1] or 1), default=[""])[0]
    return url.rstrip(",")
