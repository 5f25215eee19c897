"""A request as a store keeps it."""

from typing import Any, Literal

import msgspec


class Tries(msgspec.Struct, frozen=True, omit_defaults=True):
    """What has gone wrong with one request so far."""

    sent: int = 0
    used: int = 0  # attempts that count against `retries`
    spared: int = 0  # attempts that did not count, although nothing showed the host to be at fault
    waited: float = 0.0
    refused: bool = False  # it has had a 429 or a 503
    to_blame: bool = False  # it had another 503 while the host served other pages
    outages: int = -1  # how many outages its origin had had when an attempt was last counted
    logouts: int = 0


class Job(msgspec.Struct, omit_defaults=True):
    """A request as data: the payload that a store keeps without reading it."""

    url: str
    seed: str  # the seed that it descends from
    home: str | None = None  # where that seed redirected to
    referrer: str | None = None  # None for a seed
    callback: str | None = None
    errback: str | None = None
    kwargs: bytes | None = None
    method: str = "GET"
    headers: dict[str, str] = {}
    body: bytes | None = None
    priority: int = 0
    once: bool = False  # not to be repeated once it may have reached the server
    retries: int | None = None
    accept: frozenset[int] | Literal["all"] | None = None
    timeout: float | None = None
    proxy: str | None = None
    tries: Tries | None = None
    max_size: int | None = None
    aside: bool = False
    unfiltered: bool = False
    follow: bool = True
    cookies: list[dict[str, Any]] = []
    jar: str | None = ""
    raw: bool = False  # its Content-Encoding proved false, so it is not to be decoded
    restart: bool = False  # a hop that is only waiting to go back to `first`
    hops: int = 0
    redirects: list[tuple[str, int]] = []  # each URL that was left, and its status
    session: int = 0  # for a hop: the login that its request was first sent under
    fed: bool = False  # its seed came through Redis, so no user is known to have named it
    first: "Job | None" = None  # the request as it was before its redirects
