"""The setting `hosts`: what single hosts get in the place of the crawl's own settings."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from silkline.options import messages, values

_NAME = re.compile(r"(?:https?://)?(\[[\da-f:.]+\]|[^\s/:@*?#\[\]]+)(:\d+)?/?")


def host_name(value: Any) -> str:
    """A host as URLs spell it, with its port if that was given."""
    from ada_url import URL

    try:
        if not (found := _NAME.fullmatch(str(value).strip().lower())):
            raise ValueError
        return str(URL(f"http://{found[1]}/").hostname).removesuffix(".") + (found[2] or "")
    except ValueError:
        raise ValueError(
            "expected a host's name, such as example.com or example.com:8443"
        ) from None


def host_names(value: Any) -> tuple[str, ...]:
    return tuple(map(host_name, values.words(value)))


def _one_pair(value: Any) -> str:
    if not isinstance(value, str) or ":" not in value:
        raise ValueError("expected USER:PASSWORD")
    return value


_READERS: dict[str, Callable[[Any], Any]] = {
    "delay": values.number(float, 0),
    "per_host": values.number(int, 1),
    "headers": values.headers,
    "auth": _one_pair,
    "proxy": lambda value: () if value is False else values.proxies(value),
}


def read_hosts(value: Any) -> dict[str, dict[str, Any]]:
    if not (isinstance(value, Mapping) and all(isinstance(v, Mapping) for v in value.values())):
        raise ValueError('expected a table for each host, as in [hosts."example.com"]')
    return {host_name(name): _of_one(name, given) for name, given in value.items()}


def _of_one(host: str, given: Mapping[str, Any]) -> dict[str, Any]:
    found = {}
    for name, value in given.items():
        if name not in _READERS:
            hint = messages.suggestion(name, _READERS) or f"; it may have {', '.join(_READERS)}"
            if isinstance(value, Mapping) and not messages.suggestion(name, _READERS):
                hint = '; a name with dots needs quotes, as in [hosts."example.com"]'
            raise ValueError(f"{host} has no setting {name!r}{hint}")
        try:
            found[name] = _READERS[name](value)
        except ValueError as error:
            raise ValueError(f"{name} of {host}: {error}") from None
    return found
