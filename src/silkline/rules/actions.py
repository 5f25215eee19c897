"""Tells the links that log out or act, which a crawl that holds a session must not follow.

An article about deleting is not one. So a word counts only in a short name or label, or where a
command would stand, as in `delete_all_users.php`, `/7/cancel` or `?action=trash`.
"""

import re
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import unquote

from silkline.rules import urls

_LOG_OUT = re.compile(
    r"(?i)(?:log|sign)[ _-]?(?:out|off)|end[ _-]?session|abmelden|ausloggen|d[eé]connexion"
    r"|se d[eé]connecter|cerrar[ _-]?sesi[oó]n|disconnetti|uitloggen|afmelden|wyloguj|logga[ _-]?ut"
    r"|выйти|выход|ログアウト|退出|로그아웃"
)
_LEAVE = frozenset({"exit", "quit", "sair", "esci"})
# These seldom name anything but an action.
_PLAIN_VERBS = re.compile(
    r"deactivate|delete|destroy|erase|impersonate|purge|remove|revoke|rollback|unban|unfollow"
    r"|uninstall|unpublish|unsubscribe|unwatch|upvote|downvote|löschen|entfernen|supprimer"
    r"|eliminar|borrar|excluir|verwijderen"
)
# These also name articles and goods, so they count only where they are done to something.
_COMMON_VERBS = re.compile(
    r"accept|activate|approve|archive|ban|cancel|del|disable|empty|enable|flush|kill|mark|publish"
    r"|refund|reject|reset|restart|restore|revert|shutdown|subscribe|suspend|toggle|trash|vote|wipe"
)
_COMMAND = re.compile(r"(?i)\w*action|act|do|op|cmd|command|task|mode")
_NUMBERED = re.compile(r"(?!(?:19|20)\d\d$)\d+|[\da-f-]{16,}")  # a year is not an id
_CART = re.compile(r"(?i)add[ _-]?to[ _-]?(?:cart|basket|wishlist)|(?:cart|basket)/add\b")
_TOKEN = re.compile(r"(?i)[?&]([\w-]{0,20}(?:csrf|xsrf|nonce|sesskey|authenticity)[\w-]{0,20})=")
_ACTING_ATTRIBUTES = ("data-method", "data-turbo-method", "data-confirm", "data-turbo-confirm")
_WORD = re.compile(r"[A-Z]?[^\W\d_A-Z]+|[A-Z]+(?![a-z])")
_ENDING = re.compile(r"\.[a-z]{2,5}$")
_A_FILE = re.compile(r"(?i)\.(html?|pdf|txt|md|png|jpe?g|gif|svg|webp|css|js)$")
_ALSO_PLACES = ("archive", "trash", "mark")
_OF_A_SEARCH = ("q", "s", "query", "search", "tag")
_SHORT_NAME, _SHORT_LABEL = 2, 3  # words
_LONGEST = 2000


class Sign(NamedTuple):
    """What gave a link away."""

    word: str
    kind: str = "action"  # or "logout"

    @property
    def why(self) -> str:
        what = "would end the session" if self.kind == "logout" else f"seems to act ({self.word})"
        return f"the link {what}; an --include that names it has it followed"


def in_url(url: str) -> Sign | None:
    address = urls.path_of(url)[:_LONGEST]
    path, _, query = address.partition("?")
    names = [*map(unquote, path.split("/"))]
    is_a_file = not query and bool(_A_FILE.search(path))
    for before, name in pairwise(names):
        is_a_command = bool(urls.SCRIPT_ENDING.search(name) or _NUMBERED.fullmatch(before))
        if (sign := _in_name(name, is_a_command)) and not (is_a_file and sign.kind == "action"):
            return sign
    for name, _, value in (unquote(pair).partition("=") for pair in query.split("&")):
        if name not in _OF_A_SEARCH and "/" not in value:
            is_a_command = bool(_COMMAND.fullmatch(name))
            if sign := _in_name(name, name.isalpha()) or _in_name(value, is_a_command):
                return sign
    found = _CART.search(address) or _TOKEN.search(address)
    return Sign(found[found.lastindex or 0]) if found else None


def _in_name(name: str, is_a_command: bool) -> Sign | None:
    """`is_a_command` says that it stands where a command would: after an id, or for a script."""
    stem = _ENDING.sub("", name)
    words = [word.lower() for word in _WORD.findall(stem)]
    if not words:
        return None
    if sign := says_log_out(stem):
        return sign
    if is_a_command and _PLAIN_VERBS.fullmatch(words[0]):
        return Sign(words[0])
    is_a_title = stem[0].isupper() and not is_a_command
    for word in () if is_a_title or len(words) > _SHORT_NAME else words:
        is_done_to_it = is_a_command and word == words[0] and _COMMON_VERBS.fullmatch(word)
        if is_done_to_it or _PLAIN_VERBS.fullmatch(word):
            return Sign(word)
    return None


def in_link(url: str, text: str, attributes: Mapping[str, str | None]) -> Sign | None:
    """By its label, or by what a script would do first if a person clicked it."""
    if sign := says_log_out(re.sub(r"[(\[].*", "", text)):  # which may hold the user's name
        return sign
    verb, *others = [word.lower() for word in _WORD.findall(text)] or [""]
    if len(others) < _SHORT_LABEL and _PLAIN_VERBS.fullmatch(verb):
        return Sign(verb)
    if not others and verb not in _ALSO_PLACES and "?" in url and _COMMON_VERBS.fullmatch(verb):
        return Sign(verb)
    for name in _ACTING_ATTRIBUTES:
        if (attributes.get(name) or "get").lower() != "get":
            return Sign(name)
    return Sign("confirm") if "confirm(" in (attributes.get("onclick") or "") else None


def says_log_out(text: str) -> Sign | None:
    """By whole words and at the end, so that `catalog-outlet` and `sign-off-process` do not."""
    if text.lower() in _LEAVE:
        return Sign(text, "logout")
    words = _WORD.findall(text) if _LOG_OUT.search(text) else []
    runs = [" ".join(words[at:]) for at in range(len(words))] + words[:1]
    found = next(filter(None, map(_LOG_OUT.fullmatch, runs)), None)
    return Sign(found[0], "logout") if found and len(words) <= _SHORT_LABEL else None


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
