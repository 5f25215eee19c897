"""Who may look and who may steer."""

import re
import secrets
import socket
from collections.abc import Awaitable, Callable, Iterable
from ipaddress import ip_address

from aiohttp import web
from aiohttp.typedefs import Middleware

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]

UNLOCK_STYLE = "/unlock.css"  # open to all, for the page that asks for the token
_FROM_A_PROXY = ("Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Forwarded-Proto")


class NeedsToken(web.HTTPForbidden):
    """A refusal that a browser is shown with a form for the token."""


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Access:
    """On loopback anyone may look. Changes need the token, and so does all else elsewhere."""

    def __init__(self, token: str, is_local: bool, hosts: Iterable[str]) -> None:
        self._token = token
        self._is_local = is_local
        self._hosts = {"localhost", *(host.lower() for host in hosts)}
        if not is_local:
            self._hosts.add(socket.gethostname().lower())
        self.cookie = "silkline"

    def may_steer(self, request: web.Request) -> bool:
        bearer = request.headers.get("Authorization", "").removeprefix("Bearer ")
        return self._is_token(bearer) or self._is_token(request.cookies.get(self.cookie, ""))

    def may_look(self, request: web.Request) -> bool:
        # Under another name too, a request to loopback may have come through a proxy.
        is_direct = not any(name in request.headers for name in _FROM_A_PROXY)
        is_near = self._is_local and is_loopback(_host_name(request)) and is_direct
        return is_near or self.may_steer(request)

    def why_locked(self, request: web.Request) -> str | None:
        if self.may_steer(request):
            return None
        if "token" in request.query:
            return "That is not the token."
        if self.cookie in request.cookies:
            return "The dashboard has been restarted with a new token."
        return f"{'Steering' if self.may_look(request) else 'This dashboard'} needs the token."

    def _is_token(self, text: str) -> bool:
        return secrets.compare_digest(text.encode(errors="replace"), self._token.encode())

    def _knows(self, host: str) -> bool:
        """A page whose own name has been pointed at this address still sends that name."""
        try:
            return host in self._hosts or ip_address(host).is_loopback or not self._is_local
        except ValueError:
            return False

    def middleware(self) -> Middleware:
        @web.middleware
        async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
            host = _host_name(request)
            if not self._knows(host):
                raise web.HTTPForbidden(text="Unknown Host header; --allow-host names one.")
            origin, changes = request.headers.get("Origin"), request.method not in ("GET", "HEAD")
            if origin and origin.partition("://")[2].lower() != request.host.lower():
                raise web.HTTPForbidden(
                    text="This request came from another site, or through a proxy that does not"
                    " pass Host on unchanged."
                )
            if not changes and "token" in request.query:
                raise self._sign_in(request)
            may = self.may_steer if changes else self.may_look
            if not (may(request) or request.path == UNLOCK_STYLE):
                raise NeedsToken(text=f"{self.why_locked(request)} Open the link that was printed.")
            # Cookies are shared between the ports of a host, so one alone does not prove much.
            if changes and not (origin or "Authorization" in request.headers):
                raise web.HTTPForbidden(text="A change needs an Origin or an Authorization header.")
            response = await handler(request)
            # Behind a proxy that adds no header, TLS shows only in the page's own requests.
            if _has_tls(request) and self._is_token(request.cookies.get(self.cookie, "")):
                self._give_cookie(request, response)
            return response

        return guard

    def _sign_in(self, request: web.Request) -> web.HTTPException:
        onward = web.HTTPSeeOther("/")  # so that the token leaves the address bar
        if self._is_token(_as_pasted(request.query["token"])):
            self._give_cookie(request, onward)
        elif not self.may_steer(request):
            return NeedsToken(text=self.why_locked(request))
        return onward

    def _give_cookie(self, request: web.Request, response: web.StreamResponse) -> None:
        secure = _has_tls(request) or None
        response.set_cookie(self.cookie, self._token, httponly=True, samesite="Lax", secure=secure)


def _as_pasted(text: str) -> str:
    """The token in what may be the whole link, in quotes, or broken by a terminal's edge."""
    return re.sub(r"[\s\"'`<>]", "", text).rpartition("token=")[2]


def _has_tls(request: web.Request) -> bool:
    """Whether the browser speaks HTTPS. A false claim costs only the claimant its cookie."""
    headers = request.headers
    return (
        headers.get("X-Forwarded-Proto", "").lower().startswith("https")
        or any(hop.get("proto") == "https" for hop in request.forwarded)
        or headers.get("Referer", "").lower().startswith(f"https://{request.host.lower()}/")
    )


def _host_name(request: web.Request) -> str:
    host = request.headers.get("Host", "").lower()
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
