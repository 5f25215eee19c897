"""The links that `check` cannot judge, and so must not call broken."""

import re

from silkline.rules import urls

# As in `http://<server>/`, which documentation tools turn into a link.
PLACEHOLDER = re.compile(r"<[\w -]+>")
_TEMPLATE = re.compile(r"(?i)(\{|%7B){2}|\$(\{|%7B)")
_CIPHER = re.compile(r"(?i)(?:[0-9a-f]{2}){6,}")
_TURNED_AWAY = (401, 403, 451, 999)  # by a site that is not the user's


def is_for_a_script(url: str, fragment: str, is_marked: bool) -> bool:
    """A script fills it in, or decodes an address from it, before anyone can follow it.

    `is_marked` says that the link holds encoded text of its own.
    """
    path = urls.path_of(url)
    hides_an_address = "mail" in path.lower() and (is_marked or _CIPHER.fullmatch(fragment))
    return bool(hides_an_address or _TEMPLATE.search(path))


def says_nothing(kind: str, status: int | None, was_sent: bool, is_outside: bool) -> bool:
    """Whether a failure leaves it open that the link works."""
    if kind == "blocked" or status == 429:
        return True
    if kind == "too_large":
        return status is not None and status < 300
    if kind == "host_down":  # it did answer at some time
        return True
    return is_outside and (status in _TURNED_AWAY or (kind == "timeout" and was_sent))
