"""The options of one request, which keep their names from `Request` to the wire.

To add one, declare it here and give `Request` a keyword of the same name. It is then stored with
the request, and is an attribute of the `Job` that the engine sees and of the `Call` that
`fetch/curl.py` sends, in `prepare`. `Request` says what each one means, and must make sure of its
type. A request for robots.txt takes only those in `FOR_ROBOTS`.
"""

from operator import attrgetter
from typing import Any, Literal

from msgspec import Struct, field

from silkline.options.steps import Step


class RequestOptions(Struct, kw_only=True, omit_defaults=True):
    """A field's `name=` is its spelling in a store, which is part of the format."""

    method: str = "GET"
    headers: dict[str, str] = {}
    body: bytes | None = None
    priority: int = 0
    dont_filter: bool = field(default=False, name="unfiltered")
    retries: int | None = None
    idempotent: bool = True
    accept_status: frozenset[int] | Literal["all"] | None = field(default=None, name="accept")
    timeout: float | None = None
    proxy: str | None = None
    max_size: int | None = None
    aside: bool = False
    follow_redirects: bool = field(default=True, name="follow")
    cookies: list[dict[str, Any]] = []
    cookie_jar: str | None = field(default="", name="jar")
    render: bool | list[Step] | None = None
    max_age: float | None = None
    omit_headers: list[str] = field(default_factory=list, name="omit")


REQUEST_OPTIONS = RequestOptions.__struct_fields__
DIRECT = "direct://"  # as a proxy: none, whatever the crawl and the environment have
FOR_ROBOTS = ("timeout", "proxy", "cookie_jar")
_values = attrgetter(*REQUEST_OPTIONS)
_DEFAULTS = _values(RequestOptions())


def options_of(request: object) -> dict[str, Any]:
    """The options of a `Request` or a `Job`, as keywords for either or for a `Call`."""
    values = _values(request)
    return {} if values == _DEFAULTS else dict(zip(REQUEST_OPTIONS, values, strict=True))
