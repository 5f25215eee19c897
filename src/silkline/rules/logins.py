"""Whether a URL is that of a login page."""

import re

from silkline.rules import urls

_NAME = re.compile(r"(?i)log[-_]?[io]n(?![a-z])|(?<![a-z])(sign[-_]?[io]n|sso|anmelden)(?![a-z])")
_WAY_BACK = re.compile(
    r"(?i)(next|return|redirect|continue|back|dest|goto|from)|[^=]*=(/|%2F|http)"
)


def is_named_like_one(url: str) -> bool:
    path, parameters = _place(url)
    return bool(_NAME.search(" ".join([path, *parameters])))


def is_at(url: str, login: str) -> bool:
    """Whatever the page that it would go back to."""
    (path, parameters), (its_path, its_parameters) = _place(url), _place(login)
    is_there = urls.host_of(url) == urls.host_of(login) and path == its_path
    return is_there and its_parameters <= parameters


def _place(url: str) -> tuple[str, set[str]]:
    path, _, query = urls.path_of(urls.canonical(url)).partition("?")
    pairs = query.replace("%3A", ":").split("&")
    return path.rstrip("/"), {pair for pair in pairs if pair and not _WAY_BACK.match(pair)}
