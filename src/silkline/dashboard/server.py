"""The dashboard's routes."""

import asyncio
import re
import secrets
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import msgspec
from aiohttp import web

from silkline.control import steering
from silkline.control.finding import Followed, NoCrawlError
from silkline.control.reader import Reader
from silkline.dashboard import charts, failures, hosts, metrics, view
from silkline.dashboard.access import UNLOCK_STYLE, Access, Handler, NeedsToken, is_loopback
from silkline.errors import SilklineError, UsageError
from silkline.options import messages
from silkline.rules import urls
from silkline.search_index.hits import search

_HERE = Path(__file__).parent
_PAUSED_HOSTS_COUNTED = 1000
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self';"
    " img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none';"
    " frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class _Routes:
    """The handlers, and the pages that stand in for theirs when the crawl cannot be shown."""

    def __init__(self, crawl: Followed, access: Access, has_own_token: bool) -> None:
        self._crawl = crawl
        self._access = access
        self._templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(_HERE / "templates"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._templates.filters |= {"n": "{:,}".format, "rate": _rate, "brief": _brief}
        self._templates.filters |= {"duration": messages.duration, "gap": steering.as_given}
        self._templates.tests["web"] = urls.is_web
        self._templates.globals["why_slower"] = steering.why_slower
        self._templates.globals |= {"charts": charts, "has_own_token": has_own_token}

    def _render(self, file: str, request: web.Request, status: int, **shown: Any) -> web.Response:
        always = {"locked": self._access.why_locked(request), "message": ""}
        text = self._templates.get_template(file).render(always | shown)
        return web.Response(text=text, content_type="text/html", status=status)

    async def page(
        self, request: web.Request, message: str = "", status: int = 200
    ) -> web.Response:
        asked = request.query
        choice = hosts.Choice(
            asked.get("host", "").strip(), _count(request, "from"), asked.getall("keep", [])
        )
        async with self._crawl.reading() as reader:
            seen = await view.read(reader, choice)
        query, hits = asked.get("q", "").strip(), None
        if seen.index and query:
            try:
                hits = await asyncio.to_thread(search, seen.index, query)
            except SilklineError as error:
                message = str(error)
        shown = {"view": seen, "query": query, "hits": hits, "message": message}
        return self._render("page.html", request, status, **shown)

    async def failures(self, request: web.Request) -> web.Response:
        cause, after = request.query.get("cause", ""), _count(request, "after")
        async with self._crawl.reading() as reader:
            listed, onward = await failures.listed(reader, cause, after)
        shown = {"name": reader.name, "failures": listed, "cause": cause, "onward": onward}
        return self._render("failures.html", request, 200, **shown)

    async def steer(self, request: web.Request) -> web.Response:
        action, form, status = request.match_info["action"], await request.post(), 200
        async with self._crawl.reading() as reader:
            try:
                if action == "pace":
                    host, delay = str(form.get("host", "")), str(form.get("delay", ""))
                    message = await steering.set_pace(reader, host, delay)
                else:
                    message = await getattr(steering, action)(reader)
            except UsageError as error:
                message, status = messages.without_password(str(error)), 400
        if _wants_a_page(request):  # a browser with scripts off
            return await self.page(request, message, status)
        return web.Response(text=message, status=status)

    async def metrics(self, _request: web.Request) -> web.Response:
        async with self._crawl.reading() as reader:
            body = metrics.render(await reader.status(_PAUSED_HOSTS_COUNTED))
        return web.Response(body=body, headers={"Content-Type": "text/plain; version=0.0.4"})

    @web.middleware
    async def refusals(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            return await handler(request)
        except NeedsToken:
            if not _wants_a_page(request):
                raise
        if not self._access.may_look(request):
            return self._render("locked.html", request, 403, style=UNLOCK_STYLE)
        return await self.store_errors(request, partial(self.page, status=403))

    @web.middleware
    async def store_errors(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            return await handler(request)
        except NoCrawlError as error:
            why = f"The state of {self._crawl.name} is gone: {error}."
            onward = "This page will show a crawl that is started in its place."
        except SilklineError as error:
            why = f"The state cannot be read. {messages.without_password(str(error))}"
            onward = "This page keeps trying."
        if not _wants_a_page(request):
            raise web.HTTPServiceUnavailable(text=why)
        shown = {"name": self._crawl.name, "why": why, "onward": onward}
        return self._render("no_state.html", request, 503, **shown)


async def _style(_request: web.Request) -> web.FileResponse:
    return web.FileResponse(_HERE / "static" / "page.css")


def _wants_a_page(request: web.Request) -> bool:
    return "text/html" in request.headers.get("Accept", "")


def _count(request: web.Request, name: str) -> int:
    text = request.query.get(name, "")
    return int(text) if re.fullmatch(r"[0-9]{1,4000}", text) else 0


def _rate(value: float) -> str:
    if value >= 100:
        return f"{value:,.0f}"
    return f"{value:.1f}".removesuffix(".0") if value >= 1 else f"{value:.2g}"


def _brief(value: Any) -> str:
    text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
    return text if len(text) <= 240 else text[:240] + "…"


async def _add_headers(_request: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


@asynccontextmanager
async def serving(
    reader: Reader, host: str, port: int, token: str | None, allowed_hosts: Iterable[str]
) -> AsyncIterator[str]:
    """Serve for the length of the block. It gives the page's address, with any token made here."""
    if token is not None and not re.fullmatch(r"[\w.~-]{16,}", token, re.ASCII):
        raise UsageError("SILKLINE_DASHBOARD_TOKEN is 16 or more letters, digits, '-' or '_'")
    made = secrets.token_urlsafe(18)
    access = Access(token or made, is_loopback(host), [host, *allowed_hosts])
    routes = _Routes(Followed(reader), access, has_own_token=bool(token))
    guards = [routes.refusals, access.middleware(), routes.store_errors]
    app = web.Application(middlewares=guards, client_max_size=4096)
    app.on_response_prepare.append(_add_headers)
    app.router.add_get("/", routes.page)
    app.router.add_get("/failures", routes.failures)
    app.router.add_get(UNLOCK_STYLE, _style)
    app.router.add_get("/metrics", routes.metrics)
    app.router.add_post("/{action:pause|resume|pace|retry}", routes.steer)
    app.router.add_static("/static", _HERE / "static")
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except (OSError, OverflowError) as error:
            why = getattr(error, "strerror", None) or error
            raise UsageError(
                f"cannot listen on {host}:{port} ({why}); try another --port"
            ) from None
        port = runner.addresses[0][1]
        access.cookie = f"silkline-{port}"
        shown = f"[{host}]" if ":" in host else host
        yield f"http://{shown}:{port}/{'' if token else f'?token={made}'}"
    finally:
        await runner.cleanup()
