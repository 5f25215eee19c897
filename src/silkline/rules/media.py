"""What type of document a reply is."""

import re
from functools import cache
from typing import TYPE_CHECKING

from silkline.rules import urls

if TYPE_CHECKING:
    from mimetypes import MimeTypes

XHTML = "application/xhtml+xml"
HTML = ("text/html", XHTML)
PDF = "application/pdf"
MARKDOWN = "text/markdown"
TEXT = ("text/plain", MARKDOWN)
UNTYPED = ("", "*/*", "unknown/unknown", "application/unknown")

_SPELLINGS = {"application/x-pdf": PDF, "text/x-markdown": MARKDOWN}
_VAGUE = (*UNTYPED, "application/octet-stream", "binary/octet-stream", "text/plain")
_BY_ENDING = {"pdf": PDF, "md": MARKDOWN, "markdown": MARKDOWN, "txt": "text/plain"}
_ENDING = re.compile(r"\.[a-z0-9]{1,8}$")
_OFFICE = "application/vnd.openxmlformats-officedocument."
_NEWER = {
    ".webp": "image/webp",
    ".gz": "application/gzip",
    ".7z": "application/x-7z-compressed",
    ".rar": "application/vnd.rar",
    ".iso": "application/x-iso9660-image",
    ".mkv": "video/x-matroska",
    ".parquet": "application/vnd.apache.parquet",
    ".epub": "application/epub+zip",
    ".docx": _OFFICE + "wordprocessingml.document",
    ".xlsx": _OFFICE + "spreadsheetml.sheet",
    ".pptx": _OFFICE + "presentationml.presentation",
}


def likely_type(stated: str, url: str) -> str:
    """Servers often send a document as mere bytes or mere text, and then its name tells."""
    if stated not in _VAGUE:
        return _SPELLINGS.get(stated, stated)
    return _BY_ENDING.get(_ending_of(url)[1:], stated)


def _ending_of(url: str) -> str:
    found = _ENDING.search(urls.path_of(url).partition("?")[0].lower())
    return found[0] if found else ""


def type_by_name(url: str) -> str | None:
    return _known().types_map[True].get(_ending_of(url))


def ending_for(stated: str, url: str) -> str:
    """For a file's name, with its dot. The URL's own is kept, unless the type belies it."""
    own, usual = _ending_of(url), _known().guess_all_extensions(stated)
    return own if own in usual or not usual or (own and stated in _VAGUE) else usual[0]


@cache
def _known() -> "MimeTypes":
    """Python's own table and not the system's, so that all machines give a file one name."""
    from mimetypes import MimeTypes

    known = MimeTypes()
    for ending, kind in _NEWER.items():
        known.add_type(kind, ending)
    return known


def looks_like_html(text: str) -> bool:
    start = text[:2000].lstrip()
    return start.startswith("<") and (not start.startswith("<?xml") or "<html" in start)
