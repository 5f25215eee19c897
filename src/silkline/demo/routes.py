"""How the practice shop answers each request: its pages, its faults and its login."""

import hmac
import itertools
import json
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field

from silkline.demo import pages
from silkline.demo.catalogue import PRODUCTS, SHELVES, TOMORROW


@dataclass(frozen=True)
class Reply:
    """What a route answers."""

    status: int
    body: str = ""
    headers: Mapping[str, str] = field(default_factory=dict)
    content_type: str = "text/html"


_NOT_FOUND = Reply(404, pages.notice("Not found", "There is no such page."))
_OOPS = pages.notice("Something went wrong", "Please try again.")
_SLOW_DOWN = pages.notice("Too many requests", "Please wait a second.")
_PRICE_LIST = "sku,name,cents\n" + "".join(f"{p.sku},{p.name},{p.cents}\n" for p in PRODUCTS)

_FAULTS = {
    "/products/iron-skillet": Reply(500, _OOPS),
    "/products/desk-lamp": Reply(500, _OOPS),
    "/products/bird-feeder": Reply(429, _SLOW_DOWN, {"Retry-After": "1"}),
    "/products/camp-mug": Reply(200, _OOPS),
}


class Routes:
    """One shop's state: what day it is, who is logged in, and which flaky pages are due to fail."""

    def __init__(self) -> None:
        self._secret = secrets.token_bytes()
        self._logged_in: set[str] = set()
        # Failing every other time lets one retry succeed, and the next crawl meet the fault too.
        self._due_to_fail = {path: itertools.cycle((True, False)) for path in _FAULTS}
        self._is_busy = itertools.cycle((False, True, False, False, False))
        self._private = {path: Reply(200, html) for path, html in pages.private()}
        self._days = itertools.cycle((SHELVES, TOMORROW))
        self._public = self._next_day()

    def _next_day(self) -> dict[str, Reply]:
        return {path: Reply(200, html) for path, html in pages.public(next(self._days))} | {
            "/robots.txt": Reply(200, "User-agent: *\nDisallow: /staff/\n", {}, "text/plain"),
            "/price-list.csv": Reply(200, _PRICE_LIST, {}, "text/csv"),
            "/offers": Reply(301, headers={"Location": "/shelves/outdoors"}),
            "/today.js": Reply(200, pages.TODAY_SCRIPT, {}, "text/javascript"),
            **{path: Reply(200, text, {}, "application/json") for path, text in pages.offers()},
            **{path: Reply(200, svg, {}, "image/svg+xml") for path, svg in pages.pictures()},
        }

    def get(self, target: str, session: str) -> Reply:
        path = target.partition("?")[0]
        if path == "/login":
            return self._login_form(session)
        if path == "/tomorrow":
            self._public = self._next_day()
            return Reply(200, pages.notice("Good morning", "The stock has changed overnight."))
        if path.startswith("/stock/"):
            return self._stock(path, target.partition("?signature=")[2])
        if path in self._private:
            if session in self._logged_in:
                return self._private[path]
            return Reply(302, headers={"Location": "/login"})
        if path in _FAULTS and next(self._due_to_fail[path]):
            return _FAULTS[path]
        return self._public.get(target) or self._public.get(path, _NOT_FOUND)

    def post(self, target: str, session: str, form: Mapping[str, str]) -> Reply:
        if target.partition("?")[0] != "/login":
            return _NOT_FOUND
        if not session or form.get("csrf_token") != self._token(session):
            return Reply(403, pages.notice("Forbidden", "The form's token or cookie is wrong."))
        if (form.get("username"), form.get("password")) != ("demo", "demo"):
            return self._login_form(session, "Wrong user name or password.")
        # A new id, as on a real site: a client must keep the cookie that comes with a redirect.
        session = secrets.token_hex(16)
        self._logged_in.add(session)
        return Reply(303, headers={"Location": "/account", **_cookie(session)})

    def _stock(self, path: str, signature: str) -> Reply:
        """An API that wants each path signed, and says that it is busy with a status of 200."""
        if signature != hmac.new(b"demo", path.encode(), "sha256").hexdigest():
            return Reply(401, json.dumps({"error": "wrong signature"}), {}, "application/json")
        if not (shelf := SHELVES.get(path.removeprefix("/stock/"))):
            return _NOT_FOUND
        stock = [{"sku": product.sku, "stock": product.stock} for product in shelf]
        answer = {"error": "busy"} if next(self._is_busy) else {"products": stock}
        return Reply(200, json.dumps(answer), {}, "application/json")

    def _login_form(self, session: str, error: str = "") -> Reply:
        if session:
            return Reply(200, pages.login(self._token(session), error))
        session = secrets.token_hex(16)
        return Reply(200, pages.login(self._token(session), error), _cookie(session))

    def _token(self, session: str) -> str:
        return hmac.new(self._secret, session.encode(), "sha256").hexdigest()


def _cookie(session: str) -> dict[str, str]:
    return {"Set-Cookie": f"session={session}; Path=/; HttpOnly; SameSite=Lax"}
