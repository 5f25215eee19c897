"""A MongoDB collection. Each item is upserted under an id made from its place in the item log."""

import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode

import bson
import msgspec
from bson.raw_bson import RawBSONDocument

from silkline.errors import OutputError, OutputUnreachableError, UsageError
from silkline.options.messages import without_password
from silkline.outputs.protocol import Place, SinkDefaults, Written
from silkline.outputs.typed_values import typed_item
from silkline.rules.item_log import item_of, kinds_of

with warnings.catch_warnings():  # beside pyOpenSSL, the driver warns of its own imports
    warnings.filterwarnings("ignore", module="pymongo")
    from pymongo import MongoClient, ReadPreference, ReplaceOne, errors
    from pymongo.collection import Collection

log = logging.getLogger("silkline")
_MAX_DOCUMENT = 16 * 1024 * 1024
_OVERFLOW = 15
_DELETED_AT_ONCE = 10_000
_NOT_ALLOWED = (13, 18)  # Unauthorized, AuthenticationFailed
# These can be reported for single documents, yet they are the server's trouble and not the item's.
_PASSING = {
    *(6, 7, 89, 9001),  # a shard is out of reach
    *(91, 11600, 11601),  # shutting down, or the operation was killed
    *(133, 189, 10107, 11602, 13435, 13436),  # a new primary is being elected
    *(24, 46, 50, 112, 262),  # locks and time limits
    *(146, 12501, 14031),  # out of memory or of disk
}
_DEFAULTS = {
    "journal": True,  # or a killed server forgets writes that it has confirmed
    "serverSelectionTimeoutMS": 2000,
    "connectTimeoutMS": 5000,
    "socketTimeoutMS": 60_000,
}
_UNREADABLE = (
    "cannot read the MongoDB URL; its form is mongodb://USER:PASSWORD@HOST:PORT/DATABASE"
    "?collection=NAME, with any / ? # : or @ in the password or an option percent-encoded"
)


class Mongo(SinkDefaults):
    """See `silkline.outputs.protocol.Sink`."""

    reads_kinds = True

    def __init__(self, url: str) -> None:
        address, _, query = url.partition("?")
        if "@" in query:  # the "?" is in the password, whose start would be shown as the host
            raise UsageError(_UNREADABLE)
        options = parse_qsl(query)
        self._collection_name = dict(options).get("collection") or "items"
        options = [pair for pair in options if pair[0] != "collection"]
        self._url = f"{address}?{urlencode(options)}" if options else address
        given = {name.lower(): value for name, value in options}
        self._tls_files = [f"{k}={v}" for k, v in options if re.fullmatch("(?i)tls.*file", k)]
        if given.get("w") == "0":
            raise UsageError("with w=0 MongoDB confirms nothing, so items could be lost; remove it")
        self._defaults = {k: v for k, v in _DEFAULTS.items() if k.lower() not in given}
        scheme, _, rest = address.partition("://")
        hosts, _, database = rest.rpartition("@")[2].partition("/")
        self._database = unquote(database)
        self.name = f"{scheme}://{hosts}/{database}?collection={self._collection_name}"
        self._collection: Collection[Any] | None = None
        self._run = ""
        self._beyond: list[str] = []  # ids that the store does not know to have been written
        self._sealed_at: int | None = None
        self._position = 0
        if not database:
            raise UsageError("name the database too, as in mongodb://HOST/DATABASE?collection=NAME")

    def _connect(self) -> Collection[Any]:
        try:
            client: MongoClient[Any] = MongoClient(self._url, connect=False, **self._defaults)  # type: ignore[arg-type]
            return client[self._database][self._collection_name]
        except errors.InvalidName as error:
            raise UsageError(f"cannot write to {self.name}: {error}") from None
        except Exception:  # each TLS library has errors of its own, and they may quote a password
            if not self._tls_files:
                raise UsageError(_UNREADABLE) from None
            raise UsageError(
                f"cannot write to {self.name}: {' or '.join(self._tls_files)} is not a readable"
                " PEM file, or the rest of the URL is wrong"
            ) from None

    def probe(self) -> bool:
        self._connect().database.client.close()
        return False

    def open(self, run: str, place: Place) -> Place:
        self._run, collection = run, self._connect()
        try:
            with self._errors():  # changes nothing, but needs the right to write
                collection.update_one({"_id": f"{run}:none"}, {"$set": {"_run": run}})
            # The search reads all of the run's ids, so it is left out when --wait only paused.
            if place.position != self._sealed_at:
                with self._if_allowed():
                    primary = collection.with_options(read_preference=ReadPreference.PRIMARY)
                    later = primary.find({"_id": _ids_after(run, place.position)}, ["_id"])
                    self._beyond = [each["_id"] for each in later]
        except BaseException:
            collection.database.client.close()
            raise
        self._collection, self._position, self._sealed_at = collection, place.position, None
        return place

    def undo(self) -> None:
        """Other items may get these numbers, or none, and a unique index would refuse a twin."""
        assert self._collection is not None
        while ids := self._beyond[-_DELETED_AT_ONCE:]:
            with self._if_allowed():
                self._collection.delete_many({"_id": {"$in": ids}})
            del self._beyond[-_DELETED_AT_ONCE:]

    def write(self, position: int, items: list[bytes]) -> Written:
        written, indexes = Written(), []
        upserts: list[ReplaceOne[Any]] = []
        for index, item in enumerate(items):
            try:
                upserts.append(self._replacement(item, position + index + 1))
                indexes.append(index)
            except (bson.errors.BSONError, OverflowError, RecursionError, ValueError) as error:
                written.rejected.append((index, str(error)))
        if upserts:
            written.rejected += [(indexes[at], why) for at, why in self._upsert(upserts)]
        self._position = position + len(items)
        return written

    def seal(self, publish: bool) -> bytes:
        self._sealed_at = self._position
        return b""

    def _replacement(self, item: bytes, number: int) -> ReplaceOne[Any]:
        document = {"_id": None, **typed_item(item, _in_bson), "_run": self._run}
        if document["_id"] is not None and kinds_of(item):  # as earlier runs have it
            document["_id"] = msgspec.json.decode(item_of(item))["_id"]
        if document["_id"] is None:  # an item's own wins, so that a later run updates its document
            document["_id"] = f"{self._run}:{number}"
        encoded = bson.encode(document)
        if len(encoded) > _MAX_DOCUMENT:
            raise OverflowError("it is larger than 16 MB")
        return ReplaceOne({"_id": {"$eq": document["_id"]}}, RawBSONDocument(encoded), upsert=True)

    def _upsert(self, upserts: list[ReplaceOne[Any]]) -> list[tuple[int, str]]:
        """Write documents, and return the index of each that was refused, with the reason."""
        assert self._collection is not None
        with self._errors():
            try:
                self._collection.bulk_write(upserts, ordered=False)
            except errors.BulkWriteError as error:
                return _refusals(error)
            except (errors.OperationFailure, errors.DocumentTooLarge) as error:
                if isinstance(error, errors.OperationFailure) and error.code != _OVERFLOW:
                    raise
                # One document that is too deep or too large to send fails its whole batch.
                if len(upserts) == 1:
                    return [(0, _reason(error))]
                singly = ((at, self._upsert([each])) for at, each in enumerate(upserts))
                return [(at, refused[0][1]) for at, refused in singly if refused]
        return []

    def close(self) -> None:
        if self._collection is not None:
            self._collection.database.client.close()
            self._collection = None

    @contextmanager
    def _if_allowed(self) -> Iterator[None]:
        """A user who may only write still has each document replaced by its number."""
        try:
            with self._errors():
                yield
        except UsageError:
            log.warning(
                "without the rights to find and remove, a power cut may leave items twice in %s",
                self.name,
            )

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except errors.PyMongoError as error:
            code, why = getattr(error, "code", None), _reason(error)
            if isinstance(error, errors.ConnectionFailure) or code in _PASSING:
                raise OutputUnreachableError(f"{self.name} is out of reach ({why})") from None
            kind = UsageError if code in _NOT_ALLOWED else OutputError
            raise kind(f"cannot write to {self.name}: {why}") from None


def _in_bson(value: Any, text: str) -> Any:
    """It stays text if MongoDB has no type for it, or if that type would lose a digit."""
    if isinstance(value, Decimal):
        with suppress(ArithmeticError):
            return bson.Decimal128(value)
    elif isinstance(value, datetime):
        return text if value.microsecond % 1000 or value.tzinfo is None else value
    elif isinstance(value, date):
        return datetime(value.year, value.month, value.day, tzinfo=UTC)
    return text


def _ids_after(run: str, position: int) -> dict[str, str]:
    """Matches RUN:N where N is greater: it is longer, or has a greater digit where they part."""
    digits = str(position)
    longer = f"[0-9]{{{len(digits) + 1},}}"
    greater = [
        f"{digits[:at]}[{int(digit) + 1}-9][0-9]{{{len(digits) - at - 1}}}"
        for at, digit in enumerate(digits)
        if digit != "9"
    ]
    return {"$gt": f"{run}:", "$lt": f"{run};", "$regex": f":({'|'.join([longer, *greater])})$"}


def _refusals(error: errors.BulkWriteError) -> list[tuple[int, str]]:
    """The documents that are at fault. If the server is, the whole batch is to be sent again."""
    refused = error.details["writeErrors"]
    passing = [each for each in refused if each["code"] in _PASSING]
    if trouble := passing or error.details["writeConcernErrors"]:
        raise errors.AutoReconnect(trouble[0]["errmsg"])
    return [(each["index"], each["errmsg"]) for each in refused]


def _reason(error: Exception) -> str:
    """The driver's message, without the page of detail that follows it."""
    return without_password(re.split(r" \(configured|, Timeout|, full error", str(error))[0])
