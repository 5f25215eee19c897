"""Tells the links that log out or act, which a crawl that holds a session must not follow.

An article about deleting is not one. So a word counts only in a short name, such as
`delete_user.php` or `?action=trash`, or at the start of a short label.
"""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple
from urllib.parse import unquote

from silkline.rules import urls

_LOG_OUT = re.compile(
    r"(?i)(?:log|sign)[ _-]?(?:out|off)|end[ _-]?session|abmelden|ausloggen|d[eé]connexion"
    r"|se d[eé]connecter|cerrar[ _-]?sesi[oó]n|disconnetti|uitloggen|afmelden|wyloguj|logga[ _-]?ut"
    r"|выйти|выход|ログアウト|退出|로그아웃"
)
_VERBS = frozenset(
    """
    activate approve ban cancel deactivate del delete destroy disable empty enable erase flush
    impersonate kill purge reject remove reset restart restore revert revoke rollback shutdown
    subscribe suspend toggle trash unban unfollow uninstall unpublish unsubscribe unwatch upvote
    downvote vote wipe löschen entfernen supprimer eliminar borrar elimina excluir verwijderen
    """.split()  # noqa: SIM905
)
_CART = re.compile(r"(?i)add[ _-]?to[ _-]?(?:cart|basket|wishlist)|(?:cart|basket)/add\b")
_TOKEN = re.compile(r"(?i)[?&]([\w-]{0,20}(?:csrf|xsrf|nonce|sesskey|authenticity)[\w-]{0,20})=")
_ACTING_ATTRIBUTES = ("data-method", "data-turbo-method", "data-confirm", "data-turbo-confirm")
_WORD = re.compile(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![a-z])")
_ENDING = re.compile(r"\.[a-z]{2,5}$")
_A_FILE = re.compile(r"(?i)\.(html?|pdf|txt|md|png|jpe?g|gif|svg|webp|css|js)$")
_OF_A_SEARCH = ("q", "s", "query", "search", "tag")
_SHORT_NAME, _SHORT_LABEL = 2, 3  # words
_LONGEST = 2000


class Sign(NamedTuple):
    """What gave a link away."""

    word: str
    logs_out: bool = False

    @property
    def why(self) -> str:
        what = "would end the session" if self.logs_out else f"seems to act ({self.word})"
        return f"the link {what}; an --include that names it has it followed"


def in_url(url: str) -> Sign | None:
    address = urls.path_of(url)[:_LONGEST]
    path, _, query = address.partition("?")
    pairs = (pair.partition("=") for pair in query.split("&"))
    parts = [each for name, _, value in pairs if name not in _OF_A_SEARCH for each in (name, value)]
    names = [*map(unquote, path.split("/")), *(p for p in map(unquote, parts) if "/" not in p)]
    is_a_file = not query and _A_FILE.search(path)
    for name in names:
        words = _WORD.findall(_ENDING.sub("", name))
        if len(words) <= _SHORT_NAME + 1 and (word := _log_out_in(words)):
            return Sign(word, logs_out=True)
        if len(words) <= _SHORT_NAME and not is_a_file:
            for word in _VERBS.intersection(map(str.lower, words)):
                return Sign(word)
    found = _CART.search(address) or _TOKEN.search(address)
    return Sign(found[found.lastindex or 0]) if found else None


def _log_out_in(words: list[str]) -> str | None:
    """By whole words, so that `catalog-outlet` is not one."""
    runs = (" ".join(words[at:end]) for end in range(len(words) + 1) for at in range(end))
    found = next(filter(None, map(_LOG_OUT.fullmatch, runs)), None)
    return found[0] if found else None


def in_link(text: str, attributes: Mapping[str, str | None]) -> Sign | None:
    """By its label, or by what a script would do first if a person clicked it."""
    if sign := says_log_out(text):
        return sign
    words = _WORD.findall(text)
    if 0 < len(words) <= _SHORT_LABEL and words[0].lower() in _VERBS:
        return Sign(words[0].lower())
    for name in _ACTING_ATTRIBUTES:
        if (attributes.get(name) or "get").lower() != "get":
            return Sign(name)
    return Sign("confirm") if "confirm(" in (attributes.get("onclick") or "") else None


def says_log_out(text: str) -> Sign | None:
    words = _WORD.findall(text)
    word = _log_out_in(words) if len(words) <= _SHORT_LABEL + 1 else None
    return Sign(word, logs_out=True) if word else None


def is_named(url: str, sign: Sign, patterns: Iterable[str]) -> bool:
    """Whether an `--include` asks for this link in particular, and not for all of `/admin/`."""
    last = re.split(r"[/?&]", url.rstrip("/"))[-1].partition("=")[0]
    names = [name for name in map(_letters, (sign.word, last)) if name]
    return any(
        re.search(pattern, url) and any(name in _letters(pattern) for name in names)
        for pattern in patterns
    )


def _letters(text: str) -> str:
    return "".join(filter(str.isalpha, re.sub(r"\\[a-zA-Z]", "", text))).lower()
