"""`noindex` and `nofollow`, from `<meta name="robots">` and the X-Robots-Tag header."""

import re
from collections.abc import Iterable

_TAKE_VALUES = ("unavailable_after", "max-snippet", "max-image-preview", "max-video-preview")


def directives(metas: Iterable[tuple[str, str]], headers: Iterable[str], token: str) -> set[str]:
    """The words that are addressed to every robot or to the one named `token`."""
    token = token.lower()
    texts = [content for name, content in metas if name.strip().lower() in ("robots", token)]
    for header in headers:
        addressed = True
        for part in header.lower().split(","):
            name, colon, rest = part.strip().partition(":")
            if colon and name not in _TAKE_VALUES and " " not in name:  # "somebot: noindex"
                addressed = name in (token, "*")
                texts += [rest] * addressed
            elif addressed:
                texts.append(part)
    # In "max-image-preview: none", `none` is a value.
    words = {w for text in texts for w in re.split(r"[\s,;]+", re.sub(r":\s*", ":", text.lower()))}
    return words | {"noindex", "nofollow"} if "none" in words else words
