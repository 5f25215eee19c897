"""A request as a store keeps it. A field's stored name is part of the format."""

import msgspec
from msgspec import Struct, field

from silkline.options.request import RequestOptions
from silkline.rules.shapes import Lead


class RetryHistory(Struct, frozen=True, omit_defaults=True):
    """What has gone wrong with one request so far."""

    sent: int = 0
    used: int = 0  # attempts that count against `retries`
    spared: int = 0  # attempts that were let off, as the page may not be at fault; there is a limit
    waited: float = 0.0  # seconds of Retry-After
    was_refused: bool = field(default=False, name="refused")  # it has had a 429 or 503
    to_blame: bool = False  # it had another 503 while the host served other pages
    outages: int = -1  # how many outages its origin had had when an attempt was last counted
    logouts: int = 0
    withheld: int = 0  # replies that were kept from its callback, as they may have been a wall
    suspicion: int = 0  # the number of the `Wall` that the last of those waited for
    refused_alone: int = 0  # times that it was refused again just after a good page was not


class Job(RequestOptions):
    """A request as data, with where it came from and what it has been through."""

    url: str
    seed: str  # the seed that it descends from
    home: str | None = None  # where that seed redirected to
    referrer: str | None = None  # None for a seed
    parent: bytes = b""  # the node of that page, if the run has a feed; see `rules/lineage.py`
    callback: str | None = None
    errback: str | None = None
    cb_kwargs: bytes | None = field(default=None, name="kwargs")

    # How far its seed is trusted. One of the spider's own gets the user's headers and credentials
    # at its origin, and may be at a private address.
    added: bool = False  # it gets no credentials for being a seed
    from_redis: bool = field(default=False, name="fed")  # nor may it be at a private address
    needs_fingerprint: bool = False  # `silkline add` queued it without the spider at hand

    history: RetryHistory | None = field(default=None, name="tries")
    raw: bool = False  # its Content-Encoding proved false, so it is not to be decoded
    needs_rendering: bool = False  # `--render auto` has found so
    is_put_off: bool = False  # unfetched, until there is a tab, as so many of its site need one
    stays: bool = False  # where its scripts lead has proved to be no page, so it is not left
    file: bytes = b""  # for an item's download, the key that its result is to have
    lead: Lead | None = None  # for a link of a site crawl
    replacements: int = 0  # how often a hook has put another request in its place

    # For a hop of a redirect:
    first: "Job | None" = None  # the request as it was before its redirects
    hops: int = 0
    redirects: list[tuple[str, int]] = field(default_factory=list)  # URLs left, and statuses
    session: int = 0  # the login that `first` was sent under
    not_before: float = 0.0  # the end of its redirect's Retry-After, on the store's clock
    restart: bool = False  # it is only waiting out a backoff before it goes back to `first`
    # For the hops after a rendered page has left:
    from_page: str | None = None  # its URL, whose scripts are trusted less than a server
    storage: bytes = b""  # its web storage
    way_back: "Job | None" = None  # its request, in case a browser would have stayed there
    is_renaming: bool = False  # it only changed its address, which the server may not know

    _once: bool = field(default=False, name="once")  # how format 1 stored `not idempotent`

    @property
    def asked(self) -> "Job":
        """What was asked for, before any redirects."""
        return self.first or self


encode_job = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Job).decode


def decode_job(payload: bytes) -> Job:
    job = _decode(payload)
    for each in job, job.first:
        if each and each._once:
            each.idempotent, each._once = False, False
    return job
