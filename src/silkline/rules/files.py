"""Whether a reply is the file that was asked for. A site's login or error page often is a 200."""

from silkline.rules import answers, media
from silkline.rules.headers import Headers, media_type

WEB_PAGE = "a web page came in the place of the file"
_WHOLE = (200, 203)


def why_not(url: str, status: int, headers: Headers, start: bytes, takes_pages: bool) -> str | None:
    """`start` is of the body. With `takes_pages`, HTML will do unless `url` names another type."""
    if status not in _WHOLE:
        return f"{answers.described(status)} came in the place of the file"
    if not start:
        return "the file is empty"
    stated, named = media_type(headers), media.type_by_name(url)
    opening = start[:200].lstrip().lower()
    is_page = stated in media.HTML or opening.startswith((b"<!doctype html", b"<html"))
    is_attached = headers.get("content-disposition", "").lower().startswith("attachment")
    may_be_a_page = named in media.HTML or (takes_pages and not named)
    return WEB_PAGE if is_page and not (may_be_a_page or is_attached) else None
