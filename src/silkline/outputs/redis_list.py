"""A Redis list of JSON items, as scrapy-redis's pipeline fills it."""

from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import parse_qsl, urlencode

from redis import Redis, exceptions

from silkline.errors import OutputError, OutputUnreachableError, UsageError
from silkline.options.values import without_password
from silkline.outputs.protocol import Onward, Place, Written

# Readers may pop the list, so how much of the run it has had is kept beside it, in the same step.
_APPEND = """#!lua
local position = tonumber(ARGV[1])
local had = math.max(tonumber(redis.call('GET', KEYS[2])) or 0, position)
for i = had - position + 2, #ARGV do redis.call('RPUSH', KEYS[1], ARGV[i]) end
redis.call('SET', KEYS[2], math.max(had, position + #ARGV - 1), 'EX', 90 * 86400)
"""
_PASSING = (
    exceptions.ConnectionError,
    exceptions.TimeoutError,
    exceptions.ReadOnlyError,  # during a failover
    exceptions.MasterDownError,
    exceptions.OutOfMemoryError,  # until the list's readers catch up
)
_UNREADABLE = (
    "cannot read the Redis URL of -o; its form is redis://USER:PASSWORD@HOST:PORT/0?key=NAME,"
    " with any / ? # or @ in the password or the key percent-encoded"
)


class RedisList(Onward):
    """See `silkline.outputs.protocol.Sink`."""

    def __init__(self, url: str, default_key: str) -> None:
        address, _, query = url.partition("?")
        if "@" in query:  # the "?" is in the password, whose start would be shown as the host
            raise UsageError(_UNREADABLE)
        options = dict(parse_qsl(query))
        self._key = options.pop("key", default_key)
        scheme, _, rest = address.partition("://")
        credentials, _, server = rest.rpartition("@")
        if "/" in credentials or "#" in credentials:  # and likewise
            raise UsageError(_UNREADABLE)
        self.name = f"{scheme}://{server}?key={self._key}"
        self._run = ""
        try:
            self._redis = Redis.from_url(f"{address}?{urlencode(options)}", socket_timeout=15)
            self._redis.connection_pool.make_connection()  # refuses an unknown option
        except (ValueError, TypeError, exceptions.RedisError):  # it may quote the password
            raise UsageError(_UNREADABLE) from None

    def open(self, run: str, place: Place) -> Place:
        self._run = run
        with self._errors():
            if self._redis.type(self._key) not in (b"list", b"none"):
                raise UsageError(f"cannot write to {self.name}: that key is not a list")
        self.write(place.position, [])  # a missing right must not show after items are pushed
        return place

    def write(self, position: int, items: list[bytes]) -> Written:
        progress = f"silkline:written:{{{self._key}}}:{self._run}"
        with self._errors():
            self._redis.eval(_APPEND, 2, self._key, progress, position, *items)
        return Written()

    def close(self) -> None:
        self._redis.close()

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except exceptions.RedisError as error:
            why = without_password(str(error)).partition(" script: ")[0].rstrip(".")
            if isinstance(error, exceptions.AuthenticationError | exceptions.NoPermissionError):
                raise UsageError(f"cannot write to {self.name}: {why}") from None
            if isinstance(error, _PASSING) or why.startswith("BUSY "):
                raise OutputUnreachableError(f"{self.name} is out of reach ({why})") from None
            raise OutputError(f"cannot write to {self.name}: {why}") from None
