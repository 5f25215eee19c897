"""Reading a Redis URL, and refusing one that redis-py would misread or that we cannot honour."""

import math
import re
import ssl
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlencode

from redis.exceptions import RedisError

from silkline.errors import UsageError

# redis-py would take part of a password for the host, and a misspelt database for number 0.
_URL = re.compile(r"(rediss?://)([^/?#@:\s]*:[^/?#\s]*@)?([^/?#@]+(?:/\d*)?)(?:\?([^@#]*))?")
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


class Address:
    """`what` names the URL in errors. The options in `ours` are kept from redis-py."""

    def __init__(self, url: str, what: str = "the Redis URL", ours: Collection[str] = ()) -> None:
        self._refusal = f"cannot read {what}"
        with self.errors():
            if not (parts := _URL.fullmatch(url)):
                raise ValueError
            options = dict(parse_qsl(parts[4] or ""))
            self.ours = {name: options.pop(name) for name in ours if name in options}
            self._vet(options)
        self.server = parts[1] + parts[3]  # it holds no password
        self.url = f"{url.partition('?')[0]}?{urlencode(options)}"  # for redis-py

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
    def errors(self) -> Iterator[None]:
        """Hide what redis-py says of a URL, since it may quote a part of the password."""
        try:
            yield
        except UsageError:
            raise
        except (ValueError, TypeError, RedisError):
            raise UsageError(
                f"{self._refusal}; its form is redis://USER:PASSWORD@HOST:PORT/0?OPTION=VALUE,"
                " with any / ? # or @ in the password or a value percent-encoded"
            ) from None
