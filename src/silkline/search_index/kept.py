"""Values that are kept for each page only so that an update can take it out of the index again."""

import zlib
from typing import Generic, TypeVar

import apsw
import msgspec

T = TypeVar("T")


class Kept(Generic[T]):
    """A table with one compressed value for each row of `items`, or none."""

    def __init__(self, table: str, kind: type[T]) -> None:
        self._table = table
        self._decode = msgspec.msgpack.Decoder(kind).decode

    def put(self, db: apsw.Connection, row: int, value: T) -> None:
        packed = zlib.compress(msgspec.msgpack.encode(value), 1)
        db.execute(f"INSERT INTO {self._table} VALUES (?, ?)", (row, packed))

    def take(self, db: apsw.Connection, row: int) -> T | None:
        """Read a value and delete it."""
        packed = db.execute(f"SELECT value FROM {self._table} WHERE id = ?", (row,)).get
        if packed is None:
            return None
        db.execute(f"DELETE FROM {self._table} WHERE id = ?", (row,))
        return self._decode(zlib.decompress(packed))
