"""What type of document a reply is."""

from silkline.rules import urls

XHTML = "application/xhtml+xml"
HTML = ("text/html", XHTML)
PDF = "application/pdf"
MARKDOWN = "text/markdown"
TEXT = ("text/plain", MARKDOWN)
UNTYPED = ("", "*/*", "unknown/unknown", "application/unknown")

_SPELLINGS = {"application/x-pdf": PDF, "text/x-markdown": MARKDOWN}
_VAGUE = (*UNTYPED, "application/octet-stream", "binary/octet-stream", "text/plain")
_BY_ENDING = {"pdf": PDF, "md": MARKDOWN, "markdown": MARKDOWN, "txt": "text/plain"}


def likely_type(stated: str, url: str) -> str:
    """Servers often send a document as mere bytes or mere text, and then its name tells."""
    if stated not in _VAGUE:
        return _SPELLINGS.get(stated, stated)
    ending = urls.path_of(url).partition("?")[0].rpartition(".")[2].lower()
    return _BY_ENDING.get(ending, stated)


def looks_like_html(text: str) -> bool:
    start = text[:2000].lstrip()
    return start.startswith("<") and (not start.startswith("<?xml") or "<html" in start)
