"""Which file each URL gets. This is a rule with no I/O.

A URL has a plain name, which it may share with others: `/a` and `/a.html` both want `a.md`, and on
macOS so does `/A`. The plainest of them gets it, and the others add a hash of their own URL. So
names depend on which URLs there are, but not on their order.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from hashlib import blake2b
from itertools import count
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

_ENDING = ".md"
# In bytes. A name may have 255, and a whole path on macOS 1,024, with the user's part of it.
_LONGEST_NAME = 200
_LONGEST_FOLDERS = 500
_ROOM_FOR_HASH = 12
_USUAL_PORTS = {"http": 80, "https": 443}
_PAGE_ENDING = re.compile(r"(?<=.)\.(html?|md)\Z", re.IGNORECASE)
# A leading dot would hide a page, and let a site make a `.git`. Windows drops a trailing one.
_UNSAFE = re.compile(r'[/\\:*?"<>|]|\A[. ]|[. ]\Z')
_DEVICE = re.compile(
    r"\A(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[\d¹²³])(?= *(\.|\Z))", re.IGNORECASE
)


class _Wish(NamedTuple):
    """The name that a URL would have if there were no other. The plainest sorts first."""

    is_altered: bool
    is_insecure: bool
    length: int
    lower_case_first: str
    url: str
    folders: tuple[str, ...]
    stem: str


def has_name(url: str) -> bool:
    """Whether a URL is whole, with a scheme and a host."""
    try:
        parts = urlsplit(url)
        return bool(parts.scheme and parts.hostname) and parts.port != 0
    except ValueError:
        return False


def names_for(urls: Sequence[str]) -> list[str]:
    """A relative path for each URL that `has_name`. Of equal URLs, the first gets the plainer."""
    wishes = [_wish(url) for url in urls]
    folders = _folders({wish.folders for wish in wishes})
    neighbours = defaultdict[str, list[int]](list)
    for index in sorted(range(len(urls)), key=wishes.__getitem__):
        neighbours[folders[wishes[index].folders]].append(index)
    names = [""] * len(urls)
    for folder, indexes in neighbours.items():
        stems = _told_apart([(wishes[index].stem, urls[index]) for index in indexes])
        for index, stem in zip(indexes, stems, strict=True):
            names[index] = folder + stem + _ENDING
    return names


def _wish(url: str) -> _Wish:
    parts = urlsplit(url)
    host = parts.hostname or ""
    if parts.port not in (None, _USUAL_PORTS.get(parts.scheme)):
        host += f"_{parts.port}"
    *above, stem = map(unquote, (parts.path or "/").split("/")[1:])
    stem = _PAGE_ENDING.sub("", stem) or "index"
    if parts.query:
        stem += "@" + unquote(parts.query)
    if route := unquote(parts.fragment).lstrip("!/"):
        stem += "#" + route
    folders, room = list[str](), _LONGEST_FOLDERS
    for depth, segment in enumerate([host, *above]):
        folder = _folder(segment)
        room -= len(folder.encode()) + _ROOM_FOR_HASH
        if room < 0:  # the rest of the path goes into the file's name
            stem = "/".join([*above[depth - 1 :], stem])
            break
        folders.append(folder)
    safe = _safe(stem)
    is_altered = safe != stem or folders != [host, *above]
    is_insecure = parts.scheme != "https"
    return _Wish(is_altered, is_insecure, len(url), url.swapcase(), url, tuple(folders), safe)


def _folder(segment: str) -> str:
    name = _safe(segment)
    return name + "_" if _folded(name).endswith(_ENDING) else name  # never a page's name


def _safe(text: str) -> str:
    """One name that Linux, macOS and Windows all take as it is."""
    name = text
    if not name.isprintable():
        name = "".join(each if each.isprintable() else "_" for each in name)
    name = _DEVICE.sub(r"\1_", _UNSAFE.sub("_", unicodedata.normalize("NFC", name)))
    if len(encoded := name.encode()) > _LONGEST_NAME:
        return f"{encoded[:_LONGEST_NAME].decode(errors='ignore')}~{_hash(text)}"
    return name or "_"


def _folders(wished: set[tuple[str, ...]]) -> dict[tuple[str, ...], str]:
    """The path of each folder. Those that differ only in case would be one on macOS."""
    children = defaultdict[tuple[str, ...], set[str]](set)
    for folders in wished:
        for depth, name in enumerate(folders):
            children[folders[:depth]].add(name)
    paths: dict[tuple[str, ...], str] = {(): ""}
    for parent in sorted(children, key=len):
        names = sorted(children[parent], key=lambda name: (name.swapcase(), name))
        for name, given in zip(names, _told_apart([(n, n) for n in names]), strict=True):
            paths[*parent, name] = f"{paths[parent]}{given}/"
    return paths


def _told_apart(wanted: list[tuple[str, str]]) -> list[str]:
    """Takes pairs of a name and who wants it. The first to want a name gets it."""
    firsts: dict[str, int] = {}
    for index, (name, _) in enumerate(wanted):
        firsts.setdefault(_folded(name), index)
    taken, given = set(firsts), list[str]()
    numbers = defaultdict[str, "count[int]"](lambda: count(2))
    for index, (name, owner) in enumerate(wanted):
        free = name
        if firsts[_folded(name)] != index:
            free = hashed = f"{name}~{_hash(owner)}"
            while _folded(free) in taken:
                free = f"{hashed}-{next(numbers[hashed])}"
            taken.add(_folded(free))
        given.append(free)
    return given


def _folded(name: str) -> str:
    """The same for any two names that some file system takes for one."""
    return unicodedata.normalize("NFD", unicodedata.normalize("NFD", name).upper().casefold())


def _hash(text: str) -> str:
    return blake2b(text.encode(errors="surrogatepass"), digest_size=4).hexdigest()
