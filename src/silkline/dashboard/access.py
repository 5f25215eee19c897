"""Who may look and who may steer."""

import secrets
import socket
from collections.abc import Awaitable, Callable, Iterable
from ipaddress import ip_address

from aiohttp import web
from aiohttp.typedefs import Middleware

Handler = Callable[[web.Request], Awaitable[web.StreamResponse]]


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
                raise web.HTTPForbidden(text="This request came from another site.")
            if not changes and "token" in request.query:
                raise self._sign_in(request.query["token"])
            # Under another name, a request to loopback may have come through a proxy.
            is_near = self._is_local and is_loopback(host)
            if (changes or not is_near) and not self.may_steer(request):
                raise web.HTTPForbidden(
                    text="This needs the token: open the link that was printed."
                )
            # Cookies are shared between the ports of a host, so one alone does not prove much.
            if changes and not (origin or "Authorization" in request.headers):
                raise web.HTTPForbidden(text="A change needs an Origin or an Authorization header.")
            return await handler(request)

        return guard

    def _sign_in(self, token: str) -> web.HTTPException:
        if not self._is_token(token):
            return web.HTTPForbidden(text="That is not the token.")
        onward = web.HTTPSeeOther("/")  # so that the token leaves the address bar
        onward.set_cookie(self.cookie, token, httponly=True, samesite="Lax")
        return onward


def _host_name(request: web.Request) -> str:
    host = request.headers.get("Host", "").lower()
    return host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
