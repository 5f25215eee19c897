"""URLs as a browser reads them, and when two of them are the same page.

Apart from `resolve`, `seed_url` and the two for routes, these functions take URLs that `resolve`
has returned. A page that is rendered may also have a route at its end, such as `#/guide`.
"""

import re
from base64 import b64encode
from hashlib import blake2b
from urllib.parse import unquote_to_bytes

from ada_url import join_url, normalize_url

from silkline.errors import UsageError
from silkline.options.messages import without_password
from silkline.rules.recent import cached

KEY_BYTES = 12
SCRIPT_ENDING = re.compile(r"(?i)\.(php\d?|aspx?|jspx?|cgi|cfm|pl|do|action)$")
_FINGERPRINT_VERSION = b"silkline/1"
# Without a scheme, only what is plainly a host: not a word, a number or an email address.
_BARE_HOST = re.compile(
    r"(?:localhost|\d+(?:\.\d+){3}|\[.*\]|[^\s/@:?#.][^\s/@:?#]*(?:\.[^\W\d][\w-]+\.?|(?=:\d)))"
    r"(?::\d+)?(?:[/?#]|$)",
    re.IGNORECASE,
)
# No top-level domain is spelt like these.
_FILE_NAME = re.compile(r"(?i)\.(html?|php|aspx?|txt|[ct]sv|xlsx?|xml|jsonl?|pdf|png|jpe?g|gif)$")
_PLAIN_PATH = re.compile(r"(?:[\w-][\w.-]*+/)*+(?:[\w-][\w.-]*+)?", re.ASCII)
_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")
_UNRESERVED = re.compile(r"[A-Za-z0-9._~-]")
_PATH_SESSION = re.compile(r";(jsessionid|phpsessid)=[^/;]*", re.IGNORECASE)
# Only names that never choose content. `sid`, `ref` and `source` often do.
_NOISE = re.compile(
    r"(utm_\w+|gclid|gclsrc|dclid|gbraid|wbraid|gad_source|srsltid|fbclid|msclkid|yclid|twclid"
    r"|ttclid|igshid|mc_cid|mc_eid|_ga|_gl|_hsenc|_hsmi|mkt_tok|pk_campaign|pk_kwd|mtm_\w+"
    r"|phpsessid|jsessionid|aspsessionid\w*|cfid|cftoken|oscsid|zenid)(=|$)"
    r"|sid=[0-9a-f]{32}$",
    re.IGNORECASE,
)
RULE = 2
"""For which URLs are one page. A run keeps the rule that it began with, as its seen-set needs."""
# A conference has sessions too, so since rule 2 the value must be empty or look like a token: a
# long run of letters and digits. A UUID is as likely to name a talk.
_SESSION = {
    1: re.compile(r"(?i)(sessionid|sessid)(=|$)"),
    2: re.compile(r"(?i)(sessionid|sessid)(=?$|=(?=.*?[a-z\d]{16})(?=.*\d)(?=.*[a-z]))"),
}


def resolve(link: str, base: str | None = None) -> str:
    """The absolute URL that a link leads to, without its fragment. Raises ValueError."""
    url = normalize_url(link) if base is None else join_url(base, link)
    return url.partition("#")[0]


def route_of(link: str) -> str:
    """The fragment of a link, if it is one that apps route by: `#/guide` or `#!guide`."""
    if "#" not in link:
        return ""
    fragment = link.split("#", 2)[1].strip()  # after a second `#` comes a place on that page
    if not fragment.startswith(("/", "!")) or not fragment.strip("!/?"):
        return ""
    return normalize_url(f"http://x/#{fragment}").removeprefix("http://x/")


def with_route(link: str, base: str | None = None) -> str:
    """`resolve`, for a crawl that renders."""
    return resolve(link, base) + route_of(link)


def follow(link: str, page: str) -> str:
    """`resolve` from a web URL that it has returned. Plain links, as most are, skip the parser."""
    root = page[: page.index("/", 8) + 1]
    if link.startswith(root) and _PLAIN_PATH.fullmatch(link, len(root)):
        return link
    if _PLAIN_PATH.fullmatch(link):
        return folder_of(page) + link if link else page.partition("#")[0]
    return resolve(link, page)


def respelt(url: str) -> str:
    """`resolve`, for a URL that it has most likely returned."""
    return url if is_plain(url) else resolve(url)


def is_plain(url: str) -> bool:
    """Whether any text is surely a web URL as `resolve` spells it. One with a query is not."""
    root = url[: url.find("/", 8) + 1]
    return bool(root and _PLAIN_PATH.fullmatch(url, len(root))) and _is_resolved(root)


@cached(2 << 20)
def _is_resolved(root: str) -> bool:
    try:
        return is_web(root) and len(root) < 300 and resolve(root) == root and "?" not in root
    except ValueError:
        return False


def folder_of(url: str) -> str:
    return url.partition("#")[0].partition("?")[0].rpartition("/")[0] + "/"


def is_same_place(url: str, other: str) -> bool:
    """For an address that a script has changed. Apps rewrite their queries as they please."""

    def place(each: str) -> list[bytes]:
        parts = each.partition("#")[0], route_of(each).lstrip("#!")
        return [unquote_to_bytes(part.partition("?")[0]).strip(b"/") for part in parts]

    return place(url) == place(other)


def is_web(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def seed_url(text: str) -> str:
    """A URL as a person types it. With no scheme it is https, or http for localhost or an IP.

    It keeps its route.
    """
    text = text.strip()
    try:
        if re.match(r"(?i)[a-z][a-z0-9+.-]*:(?!\d+([/?#]|$))", text):
            url = with_route(text)
        else:
            bare = text.removeprefix("//")
            host = host_of(resolve("http://" + bare))
            local = re.fullmatch(r"(.+\.)?localhost|[\d.]+|\[.*\]", host)
            if not _BARE_HOST.match(bare) or _FILE_NAME.search(host):
                raise ValueError(text)
            url = with_route(("http://" if local else "https://") + bare)
    except ValueError:
        raise UsageError(f"{_shown(text)!r} is not a URL") from None
    if not is_web(url):
        raise UsageError(f"{_shown(text)!r} is not an http or https URL")
    return url


def _shown(text: str) -> str:
    """What is not a URL may still hold a password, which then has no sure place."""
    return without_password(re.sub(r"(?s)^(\w+://|)([^:@]*):.*@", r"\1\2:***@", text[:2000]))[:200]


def origin_of(url: str) -> str:
    """Scheme, host and port, as in `https://example.com:8443`."""
    origin = url[: url.index("/", 8)]
    return origin[: origin.index("/") + 2] + origin.rpartition("@")[2] if "@" in origin else origin


def host_of(url: str) -> str:
    """The host name alone. Pace is kept by this name."""
    host = url[url.index("/") + 2 : url.index("/", 8)].rpartition("@")[2]
    return (host if host.endswith("]") else host.rsplit(":", 1)[0]).removesuffix(".")


def names_of(url: str) -> tuple[str, str]:
    """The host with its port and then without, which is how a user may name it."""
    host, port = host_of(url), origin_of(url).rpartition(":")[2]
    usual = "443" if url.startswith("https") else "80"
    return f"{host}:{port if port.isdecimal() else usual}", host


def path_of(url: str) -> str:
    """The path and the query."""
    return url[url.index("/", 8) :]


def split_credentials(url: str) -> tuple[str, str | None]:
    """The URL without `user:password@`, and those as an Authorization header."""
    if "@" not in url:
        return url, None
    userinfo, found, _ = url[url.index("/") + 2 : url.index("/", 8)].rpartition("@")
    if not found:
        return url, None
    pair = userinfo if ":" in userinfo else userinfo + ":"
    return origin_of(url) + path_of(url), basic_auth(unquote_to_bytes(pair))


def basic_auth(pair: bytes) -> str:
    return "Basic " + b64encode(pair).decode()


def canonical(url: str, rule: int = RULE) -> str:
    """One spelling for the URLs of one page. It is compared, never fetched."""
    if "#" in url:
        return canonical(url.partition("#")[0], rule) + _ESCAPE.sub(_plain_escape, route_of(url))
    if "%" in url:
        url = _ESCAPE.sub(_plain_escape, url)
    path, _, query = url.partition("?")
    if ";" in path:
        path = _PATH_SESSION.sub("", path)
    if not query:
        return path
    session = _SESSION[rule]
    pairs = [p for p in query.split("&") if p and not (_NOISE.match(p) or session.match(p))]
    pairs.sort(key=lambda pair: pair.partition("=")[0])  # stable: repeated names keep their order
    return f"{path}?{'&'.join(pairs)}" if pairs else path


def _plain_escape(escape: re.Match[str]) -> str:
    letter = chr(int(escape[0][1:], 16))
    return letter if _UNRESERVED.match(letter) else escape[0].upper()


def fingerprint(text: str, method: str = "GET", body: bytes | None = None) -> bytes:
    """The key of a request in the seen-set."""
    data = f"{method} {text}\n".encode() + (body or b"")
    return blake2b(data, digest_size=KEY_BYTES, person=_FINGERPRINT_VERSION).digest()
