"""The dashboard's routes."""

import asyncio
import re
import secrets
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

import jinja2
import msgspec
from aiohttp import web

from silkline.control import steering
from silkline.control.reader import Reader
from silkline.dashboard import charts, metrics, view
from silkline.dashboard.access import Access, Handler, is_loopback
from silkline.errors import SilklineError, UsageError
from silkline.options import values
from silkline.rules import pace, urls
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
    """The handlers, which share one reader."""

    def __init__(self, reader: Reader, access: Access) -> None:
        self._reader = reader
        self._access = access
        self._templates = jinja2.Environment(
            loader=jinja2.FileSystemLoader(_HERE / "templates"),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        self._templates.filters |= {"n": "{:,}".format, "rate": _rate, "brief": _brief}
        self._templates.filters |= {"duration": values.duration, "gap": _gap}
        self._templates.tests["web"] = urls.is_web
        self._templates.globals |= {"charts": charts, "notes_read": view.NOTES_READ}

    async def page(
        self, request: web.Request, message: str = "", status: int = 200
    ) -> web.Response:
        query, index = request.query.get("q", "").strip(), await view.index_file(self._reader)
        hits = None
        if index and query:
            try:
                hits = await asyncio.to_thread(search, index, query)
            except SilklineError as error:
                message = str(error)
        text = self._templates.get_template("page.html").render(
            view=await view.read(self._reader),
            may_steer=self._access.may_steer(request),
            searchable=bool(index),
            query=query,
            hits=hits,
            message=message,
        )
        return web.Response(text=text, content_type="text/html", status=status)

    async def steer(self, request: web.Request) -> web.Response:
        action, form, status = request.match_info["action"], await request.post(), 200
        try:
            if action == "pace":
                delay = str(form.get("delay", "")).strip() or "default"
                message = await steering.set_pace(self._reader, str(form.get("host", "")), delay)
            else:
                message = await getattr(steering, action)(self._reader)
        except UsageError as error:
            message, status = values.without_password(str(error)), 400
        if "text/html" in request.headers.get("Accept", ""):  # a browser with scripts off
            return await self.page(request, message, status)
        return web.Response(text=message, status=status)

    async def metrics(self, _request: web.Request) -> web.Response:
        body = metrics.render(await self._reader.status(_PAUSED_HOSTS_COUNTED))
        return web.Response(body=body, headers={"Content-Type": "text/plain; version=0.0.4"})


def _rate(value: float) -> str:
    if value >= 100:
        return f"{value:,.0f}"
    return f"{value:.1f}".removesuffix(".0") if value >= 1 else f"{value:.2g}"


def _gap(booked: float) -> str:
    """A gap between requests as the user would give it, without the store's margin."""
    return f"{round(booked / pace.MARGIN, 3):g}"


def _brief(value: Any) -> str:
    text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
    return text if len(text) <= 240 else text[:240] + "…"


@web.middleware
async def _store_errors(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except SilklineError as error:
        raise web.HTTPServiceUnavailable(text=values.without_password(str(error))) from None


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
    routes = _Routes(reader, access)
    app = web.Application(middlewares=[access.middleware(), _store_errors], client_max_size=4096)
    app.on_response_prepare.append(_add_headers)
    app.router.add_get("/", routes.page)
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
