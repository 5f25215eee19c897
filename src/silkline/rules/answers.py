"""What a reply amounts to, for telling whether different URLs are getting the same one."""

import re
from hashlib import blake2b
from http import HTTPStatus
from itertools import filterfalse

from msgspec import Struct
from msgspec.structs import replace

from silkline.rules import pace, redirects, urls
from silkline.rules.headers import Headers, media_type

GONE = (404, 410)

PAGE = "the same page"
ERROR = "server errors or no reply"
CHALLENGE = "a challenge page"
NOINDEX = "a page that says noindex"
REDIRECT = "a redirect to "

# Headers that bot defences put on their challenges, and a word that the value has.
_CHALLENGES = {
    "cf-mitigated": "challenge",
    "x-amzn-waf-action": "c",  # `challenge` or `captcha`
    "x-vercel-mitigated": "challenge",
    "sg-captcha": "challenge",
    "x-dd-b": "",
}
# A download such as an image is left unread by `crawl`, and is no sign of a wall.
_TEXTUAL = re.compile(r"|text/(html|plain)|application/(.*json|xhtml\+xml)")
_NOINDEX = re.compile(rb"<meta\s[^<>]{0,200}noindex", re.IGNORECASE)
_TITLE = re.compile(rb"<title>([^<]{0,200})<")
_HEAD = 8192
_LARGEST = 1 << 20
_MARKUP = re.compile(rb"<(?:s(?:cript|tyle)\b.*?(?:</s(?:cript|tyle)|\Z)|[^<>]*+>)", re.DOTALL)
# Not every script has spaces, so each run of bytes outside ASCII is a word of its own.
_ASCII_WORDS = bytes(32 if byte > 127 or byte in b"\"',;:()" else byte for byte in range(256))
_OTHER_WORDS = bytes(byte if byte > 127 else 32 for byte in range(256))
_CHANGEABLE = re.compile(
    rb"[\d/%=]|^[!-~]{20}|[a-z][A-Z].*[a-z][A-Z]|^[a-fA-F-]{6,}\W?$"
    rb"|^(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun|AM|PM)"
)


class Answer(Struct, frozen=True, omit_defaults=True, gc=False):
    """`kind` is in words. Only a `PAGE` has a size, and a digest once one has been needed."""

    kind: str
    size: int = 0
    digest: bytes = b""
    rendered: bool = False  # so a probe that is to be compared with it must be too

    def is_same(self, other: "Answer") -> bool:
        return (self.kind, self.digest) == (other.kind, other.digest) and self.is_about_as_long(
            other
        )

    def is_about_as_long(self, other: "Answer") -> bool:
        """A quick test that spares nearly every page its digest."""
        return is_about(self.size, other.size)


def is_about(size: int, other: int) -> bool:
    """Many pages differ a little at every request, by a token or a clock."""
    return abs(size - other) <= 256 + size // 100


def described(status: int) -> str:
    try:
        return f"HTTP {status} {HTTPStatus(status).phrase}"
    except ValueError:
        return f"HTTP {status}"


def answer_of(
    url: str, status: int, headers: Headers, body: bytes, obeys_noindex: bool
) -> Answer | None:
    """None for a reply that neither is a sign of a wall nor shows that there is none."""
    if is_challenge(headers):
        return Answer(CHALLENGE)
    if status != 200:
        return _unusual(url, status, headers)
    if not body:
        kind = media_type(headers)
        return Answer(f"an empty or unread {kind or 'reply'}") if _TEXTUAL.fullmatch(kind) else None
    if obeys_noindex and _says_noindex(headers, body):
        return Answer(NOINDEX)
    return Answer(PAGE, len(body)) if len(body) <= _LARGEST else None


def is_challenge(headers: Headers) -> bool:
    if headers.has_none_of(_CHALLENGES):
        return False
    return any(name in headers and w in headers[name].lower() for name, w in _CHALLENGES.items())


def _says_noindex(headers: Headers, body: bytes) -> bool:
    if body.find(b"noindex", 0, _HEAD) >= 0 and _NOINDEX.search(body, 0, _HEAD):
        return True
    return "noindex" in headers.get("x-robots-tag", "")


def _unusual(url: str, status: int, headers: Headers) -> Answer | None:
    if status in pace.SLOW_DOWN:  # these have rules of their own
        return None
    if status >= 500:
        return Answer(ERROR)
    if status >= 400 or status == 202:
        return Answer(f"HTTP {status}")
    if not (target := redirects.web_target(status, headers, url)):
        return None
    place = target.partition("?")[0]
    place += urls.route_of(headers["location"]).partition("?")[0]
    is_respelt = urls.path_of(place).rstrip("/") == urls.path_of(url).partition("?")[0].rstrip("/")
    return None if is_respelt else Answer(REDIRECT + place[:200])


def digested(answer: Answer, body: bytes) -> Answer:
    """With a digest of a page's visible words, less those that may be ids, paths or times."""
    if answer.kind != PAGE or answer.digest:
        return answer
    words = steady_words(_MARKUP.sub(b" ", body))
    return replace(answer, digest=blake2b(words, digest_size=8).digest())


def title_of(body: bytes) -> bytes:
    """Empty unless it is short and early. Pages whose titles differ need no digest."""
    found = _TITLE.search(body, 0, _HEAD)
    return found[1] if found else b""


def steady_words(text: bytes) -> bytes:
    words = text.translate(_ASCII_WORDS).split() + text.translate(_OTHER_WORDS).split()
    return b" ".join(filterfalse(_CHANGEABLE.search, dict.fromkeys(words)))
