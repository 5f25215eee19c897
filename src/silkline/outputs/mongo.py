"""A MongoDB collection. Each item is upserted under an id that is the same on every attempt."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import parse_qsl, unquote, urlencode

import bson
import msgspec
from bson.raw_bson import RawBSONDocument
from pymongo import MongoClient, ReplaceOne, errors
from pymongo.collection import Collection

from silkline.errors import OutputError, OutputUnreachableError, UsageError
from silkline.outputs.protocol import Onward, Place, Written
from silkline.values import without_password

_MAX_DOCUMENT = 16 * 1024 * 1024
_OVERFLOW = 15
_NOT_ALLOWED = (13, 18)  # Unauthorized, AuthenticationFailed
_TIMEOUTS = {"serverSelectionTimeoutMS": 2000, "connectTimeoutMS": 5000, "socketTimeoutMS": 60_000}


class Mongo(Onward):
    def __init__(self, url: str) -> None:
        address, _, query = url.partition("?")
        options = parse_qsl(query)
        self._collection_name = dict(options).get("collection") or "items"
        options = [pair for pair in options if pair[0] != "collection"]
        self._url = f"{address}?{urlencode(options)}" if options else address
        self._defaults = {k: v for k, v in _TIMEOUTS.items() if k.lower() not in query.lower()}
        scheme, _, rest = address.partition("://")
        hosts, _, database = rest.rpartition("@")[2].partition("/")
        self._database = unquote(database)
        self.name = f"{scheme}://{hosts}/{database}?collection={self._collection_name}"
        self._collection: Collection[Any] | None = None
        self._run = ""
        if not database:
            raise UsageError("name the database too, as in mongodb://HOST/DATABASE?collection=NAME")

    def _connect(self) -> Collection[Any]:
        try:
            client: MongoClient[Any] = MongoClient(self._url, connect=False, **self._defaults)  # type: ignore[arg-type]
            return client[self._database][self._collection_name]
        except errors.InvalidName as error:
            raise UsageError(f"cannot write to {self.name}: {error}") from None
        except (errors.ConfigurationError, ValueError):  # the message may quote the password
            raise UsageError(
                "cannot read the MongoDB URL; its form is mongodb://USER:PASSWORD@HOST:PORT/DATABASE"
                "?collection=NAME, with any / ? # : or @ in the password percent-encoded"
            ) from None

    def probe(self) -> bool:
        self._connect().database.client.close()
        return False

    def open(self, run: str, place: Place) -> Place:
        self._run, collection = run, self._connect()
        try:
            with self._errors():  # changes nothing, but needs the right to write
                collection.update_one({"_id": f"{run}:none"}, {"$set": {"_run": run}})
        except BaseException:
            collection.database.client.close()
            raise
        self._collection = collection
        return place

    def write(self, position: int, items: list[bytes]) -> Written:
        written, indexes = Written(), []
        upserts: list[ReplaceOne[Any]] = []
        for index, item in enumerate(items):
            # An item's own `_id` wins, so that a later run updates its document.
            document = {"_id": f"{self._run}:{position + index + 1}", **msgspec.json.decode(item)}
            try:
                encoded = bson.encode({**document, "_run": self._run})
                if len(encoded) > _MAX_DOCUMENT:
                    raise OverflowError("it is larger than 16 MB")
            except (bson.errors.BSONError, OverflowError, RecursionError) as error:
                written.rejected.append((index, str(error)[:200]))
            else:
                replacement = RawBSONDocument(encoded)
                upserts.append(ReplaceOne({"_id": {"$eq": document["_id"]}}, replacement, True))
                indexes.append(index)
        if upserts:
            written.rejected += [(indexes[at], why) for at, why in self._upsert(upserts)]
        return written

    def _upsert(self, upserts: list[ReplaceOne[Any]]) -> list[tuple[int, str]]:
        assert self._collection is not None
        with self._errors():
            try:
                self._collection.bulk_write(upserts, ordered=False)
            except errors.BulkWriteError as error:
                if error.details["writeConcernErrors"]:
                    raise errors.AutoReconnect("the write was not confirmed") from None
                return [(each["index"], each["errmsg"]) for each in error.details["writeErrors"]]
            except errors.OperationFailure as error:
                if error.code != _OVERFLOW:
                    raise
                # One document that is nested too deeply fails its whole batch.
                if len(upserts) == 1:
                    return [(0, str(error)[:200])]
                singly = ((at, self._upsert([each])) for at, each in enumerate(upserts))
                return [(at, refused[0][1]) for at, refused in singly if refused]
        return []

    def close(self) -> None:
        if self._collection is not None:
            self._collection.database.client.close()
            self._collection = None

    @contextmanager
    def _errors(self) -> Iterator[None]:
        try:
            yield
        except errors.ConnectionFailure as error:
            why = without_password(
                str(error).partition(" (configured")[0].partition(", Timeout")[0]
            )
            raise OutputUnreachableError(f"{self.name} is out of reach ({why})") from None
        except errors.PyMongoError as error:
            why = without_password(str(error).partition(", full error")[0])
            kind = UsageError if getattr(error, "code", None) in _NOT_ALLOWED else OutputError
            raise kind(f"cannot write to {self.name}: {why}") from None
