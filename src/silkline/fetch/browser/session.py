"""Carries a crawl's session into a tab and out again: its cookies, and a login's web storage."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from silkline.fetch.browser.devtools import BROWSER, Message
from silkline.fetch.browser.tab import Tab
from silkline.options.cookie_file import HTTP_ONLY, Cookie
from silkline.rules import urls

MAX_STORAGE = 256 << 10  # bytes
_RESTORE = """if (window === top && location.origin === %s) {
  const kept = %s;
  Object.assign(localStorage, kept[0]);
  Object.assign(sessionStorage, kept[1]);
}"""


async def give_cookies(tab: Tab, lines: list[bytes]) -> list[bytes]:
    """Returns them as the browser has taken them, so that only its changes show as changes."""
    for line in lines:  # one by one, or one that it refuses would cost all
        tab.tell("Network.setCookie", **_cookie(line.decode(errors="replace")))
    if not lines:
        return []
    await tab.ask("Network.getCookies", urls=[])
    return await cookies(tab)


async def cookies(tab: Tab) -> list[bytes]:
    found = await tab.devtools.ask(BROWSER, "Storage.getCookies", browserContextId=tab.context)
    return [_line(cookie) for cookie in found["cookies"] if "\t" not in cookie["value"]]


def _cookie(line: str) -> Message:
    domain, below, path, secure, expires, name, value = [*line.split("\t", 6), ""][:7]
    host = domain.removeprefix(HTTP_ONLY).lstrip(".")
    cookie: Message = {"name": name, "value": value, "path": path, "secure": secure == "TRUE"}
    cookie["httpOnly"] = domain.startswith(HTTP_ONLY)
    cookie["domain"] = f".{host}" if below == "TRUE" else f"[{host}]" if ":" in host else host
    return cookie | ({"expires": int(expires)} if int(expires) else {})


def _line(cookie: Message) -> bytes:
    name, value, domain, path = (cookie[part] for part in ("name", "value", "domain", "path"))
    expires = max(0, int(cookie["expires"]))
    return Cookie(name, value, domain, path, expires, cookie["secure"], cookie["httpOnly"]).line()


async def storage(tab: Tab, url: str) -> bytes:
    """The page's local and session storage, with its origin, or nothing if it is too large."""
    found = await tab.evaluate("__silkline.storages()")
    packed = json.dumps([urls.origin_of(url), found]).encode()
    return packed if len(packed) <= MAX_STORAGE else b""


@asynccontextmanager
async def stored(tab: Tab, url: str, packed: bytes) -> AsyncIterator[None]:
    """A page that is loaded within this finds the storage, if that is of its origin."""
    origin, kept = json.loads(packed) if packed else (None, None)
    if origin != urls.origin_of(url):
        yield
        return
    source = _RESTORE % (json.dumps(origin), json.dumps(kept))
    script = await tab.ask("Page.addScriptToEvaluateOnNewDocument", source=source)
    try:
        yield
    finally:
        tab.tell("Page.removeScriptToEvaluateOnNewDocument", **script)
