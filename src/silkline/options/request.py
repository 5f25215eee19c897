"""The options of one request, which keep their names from `Request` to the wire.

To add one, declare it here and give `Request` a keyword of the same name. It is then stored with
the request, and is an attribute of the `Job` that the engine sees and of the `Call` that a fetcher
gets. `Request` says what each one means.
"""

from operator import attrgetter
from typing import Any, Literal

from msgspec import Struct, field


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


REQUEST_OPTIONS = RequestOptions.__struct_fields__
_values = attrgetter(*REQUEST_OPTIONS)


def options_of(request: object) -> dict[str, Any]:
    """The options of a `Request`, a `Job` or a `Call`, as keywords for any of the three."""
    return dict(zip(REQUEST_OPTIONS, _values(request), strict=True))
