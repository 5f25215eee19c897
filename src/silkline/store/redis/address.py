"""Reading a Redis URL, and refusing one that redis-py would misread or that we cannot honour."""

import math
import re
import ssl
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from typing import Any, TypeAlias
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from redis.asyncio import Connection, ConnectionPool
from redis.exceptions import RedisError

from silkline.errors import UsageError

Node: TypeAlias = tuple[str, int]  # a server's host and port

# redis-py would take part of a password for the host, and a misspelt database for number 0.
_URL = re.compile(
    r"(?P<scheme>rediss?)(?P<sentinel>\+sentinel)?://(?P<login>[^/?#@:\s]*:[^/?#\s]*@)?"
    r"(?P<nodes>[^/?#@]+)(?(sentinel)/(?P<service>[^/?#@]+))(?P<database>/\d*)?"
    r"(?:\?(?P<options>[^@#]*))?"
)
_PORT, _SENTINEL_PORT = 6379, 26379
_TIMEOUTS = "socket_timeout", "socket_connect_timeout"
# The others change what replies look like, or want a Python object where a URL can only have text.
_HONOURED = {
    *("db", "username", "password", "client_name", "lib_name", "lib_version", "protocol"),
    *(*_TIMEOUTS, "socket_keepalive", "socket_read_size", "retry_on_timeout"),
    *("health_check_interval", "max_connections"),
    *("ssl_ca_certs", "ssl_ca_data", "ssl_ca_path", "ssl_certfile", "ssl_keyfile", "ssl_password"),
    *("ssl_cert_reqs", "ssl_check_hostname", "ssl_ciphers", "ssl_min_version"),
    *("ssl_include_verify_flags", "ssl_exclude_verify_flags"),
}
_OF_SENTINELS = "sentinel_username", "sentinel_password"
_DEFAULTS = {"socket_timeout": 15.0, "socket_connect_timeout": 5.0, "protocol": 2}
# A sentinel that is slow to answer is passed over for the next.
_FOR_SENTINELS = {"socket_timeout": 1.0, "socket_connect_timeout": 1.0, "protocol": 2, "db": 0}


class Address:
    """A Redis URL. `what` names it in errors, and the options in `ours` are kept from redis-py.

    `nodes` are the sentinels if there is a `service`, and otherwise one server, or some of a
    Cluster's.
    """

    def __init__(self, url: str, what: str = "the Redis URL", ours: Collection[str] = ()) -> None:
        self._refusal = f"cannot read {what}"
        self._has_sentinels = "+sentinel://" in url
        with self._errors():
            if not (parts := _URL.fullmatch(url)):
                raise ValueError
            options = dict(parse_qsl(parts["options"] or ""))
            self.ours = {name: options.pop(name) for name in ours if name in options}
            self.service = unquote(parts["service"] or "")
            user, password = (options.pop(n, None) if self.service else None for n in _OF_SENTINELS)
            self._for_sentinels = _FOR_SENTINELS | {"username": user, "password": password}
            self._vet(options)
            self.nodes = [self._node(each) for each in parts["nodes"].split(",")]
            self._pool = ConnectionPool.from_url(
                f"{parts['scheme']}://{parts['login'] or ''}any{parts['database'] or ''}"
                f"?{urlencode(options)}",
                **_DEFAULTS,
            )
            self.connection_to(self.nodes[0])
        # It has no password, and is the same however the nodes are ordered.
        nodes = ",".join(sorted(parts["nodes"].split(",")))
        database = url[parts.end("nodes") :].partition("?")[0]
        self.server = f"{url.partition('://')[0]}://{nodes}{database}"

    def _node(self, text: str) -> Node:
        parts = urlsplit(f"//{text}")
        if text.split() != [text]:  # it would be taken for localhost, and be sent the password
            raise ValueError
        port = parts.port or (_SENTINEL_PORT if self.service else _PORT)
        return unquote(parts.hostname or "localhost"), port

    def connection_to(self, node: Node, is_sentinel: bool = False) -> Connection:
        """It connects when it is first used."""
        terms: dict[str, Any] = self._pool.connection_kwargs | {"host": node[0], "port": node[1]}
        terms.update(self._for_sentinels if is_sentinel else {})
        made = self._pool.connection_class(**terms)
        assert isinstance(made, Connection)
        return made

    def _vet(self, options: dict[str, str]) -> None:
        for name, value in options.items():
            if name not in _HONOURED:
                raise UsageError(f"{self._refusal}: silkline cannot honour ?{name}=; remove it")
            if name in _TIMEOUTS and not 0 < float(value) < math.inf:
                raise UsageError(f"{self._refusal}: ?{name}= must be above 0")
        # redis-py reads these only as it connects, where a failure looks like an outage.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        try:
            if value := options.get(name := "ssl_ca_certs", ""):
                context.load_verify_locations(value)
            if value := options.get(name := "ssl_ca_data", ""):
                context.load_verify_locations(cadata=value)
            if value := options.get(name := "ssl_ciphers", ""):
                context.set_ciphers(value)
            if value := options.get("ssl_certfile", ""):
                name = "ssl_certfile= or ?ssl_keyfile"
                key, password = options.get("ssl_keyfile"), options.get("ssl_password", "")
                context.load_cert_chain(value, key, password)
        except OSError as error:
            why = error.strerror or error
            raise UsageError(f"{self._refusal}: ?{name}= cannot be used ({why})") from None

    @contextmanager
    def _errors(self) -> Iterator[None]:
        """Hide what redis-py says of a URL, since it may quote a part of the password."""
        try:
            yield
        except UsageError:
            raise
        except (ValueError, TypeError, RedisError):
            form = "redis://USER:PASSWORD@HOST:PORT"
            if self._has_sentinels:
                form = "redis+sentinel://USER:PASSWORD@HOST:PORT,HOST:PORT/SERVICE"
            raise UsageError(
                f"{self._refusal}; its form is {form}/0?OPTION=VALUE,"
                " with any / ? # or @ in the password or a value percent-encoded"
            ) from None
