"""robots.txt, by RFC 9309."""

import re

from protego import Protego

MAX_SIZE = 512 * 1024
MAX_HOPS = 5
REFRESH = 24 * 3600.0


class Robots:
    """The rules of one origin for one crawler."""

    def __init__(self, body: bytes, user_agent: str) -> None:
        if len(body) >= MAX_SIZE:  # half a rule could allow or forbid far more than was meant
            body = body[:MAX_SIZE].replace(b"\r", b"\n").rpartition(b"\n")[0]
        self._empty = not body
        self._rules = Protego.parse(body.decode("utf-8-sig", "replace"))
        self._token = product_token(user_agent)

    def allows(self, url: str) -> bool:
        return self._empty or self._rules.can_fetch(url, self._token)

    @property
    def crawl_delay(self) -> float:
        delay = self._rules.crawl_delay(self._token)
        return delay if delay and delay > 0 else 0.0

    @property
    def sitemaps(self) -> list[str]:
        return list(self._rules.sitemaps)


def product_token(user_agent: str) -> str:
    """The name that robots.txt knows a crawler by: `mybot` in `Mozilla/5.0 (compatible; mybot)`."""
    found = re.search(r"compatible; *([\w-]+)", user_agent) or re.search(r"([\w-]+)", user_agent)
    return found[1] if found else "*"
