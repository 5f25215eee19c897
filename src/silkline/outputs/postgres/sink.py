"""Writes each batch in one transaction, in the place of any rows that had its numbers."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

import msgspec
import psycopg
from psycopg.conninfo import conninfo_to_dict

from silkline.errors import OutputError, OutputUnreachableError, UsageError
from silkline.outputs.postgres import columns
from silkline.outputs.postgres.table import Row, Table
from silkline.outputs.protocol import OutputLostError, Place, SinkDefaults, Written
from silkline.outputs.typed_values import typed_item

_DEFAULTS = {
    "application_name": "silkline",
    "client_encoding": "utf8",
    "connect_timeout": 5,
    "keepalives_idle": 20,
    "tcp_user_timeout": 60_000,
}
_SESSION = """
SET lock_timeout = '20s'; SET idle_in_transaction_session_timeout = '60s';
SELECT set_config('synchronous_commit', 'on', false)
WHERE current_setting('synchronous_commit') = 'off'
"""
# By the start of the SQLSTATE.
_OF_AN_ITEM = ("22", "23", "54", "P0", "428C9", "2BP01")
_PASSING = ("08", "40", "53", "55P03", "57", "58", "25006", "25P03")
_NOT_ALLOWED = ("28", "3D", "3F", "42501", "42809")
# libpq gives no code for a connection that was refused.
_REFUSED = re.compile(
    r"authentication failed|does not exist|no password|pg_hba|certificate|invalid"
)
_UNREADABLE = (
    "cannot read the PostgreSQL URL; its form is postgresql://USER:PASSWORD@HOST:PORT/DATABASE"
    "?table=NAME, with any / ? # : or @ in the password percent-encoded"
)
_name_for = lru_cache(4096)(columns.name_for)


class _Mark(msgspec.Struct):
    """What the table should have of the run."""

    rows: int = 0
    vetted: int = 0  # items whose rejections are listed, so that rows written again list none twice


_encode, _decode = msgspec.msgpack.encode, msgspec.msgpack.Decoder(_Mark).decode


class Postgres(SinkDefaults):
    """See `silkline.outputs.protocol.Sink`."""

    reads_kinds = True

    def __init__(self, url: str, usual_table: str) -> None:
        address, _, query = url.partition("?")
        options = [pair for pair in query.split("&") if pair]
        named = [unquote(pair[6:]) for pair in options if pair.startswith("table=")]
        table = named[-1] if named else usual_table
        self._url = f"{address}?{'&'.join(p for p in options if not p.startswith('table='))}"
        self._path = table.split(".", 1)
        place = address.partition("://")[2]
        if "@" in query or place.count("@") > 1 or "@" in place.partition("/")[2]:
            raise UsageError(_UNREADABLE)  # part of the password would be taken for the host
        if not all(0 < len(each.encode()) <= columns.LONGEST_NAME for each in self._path):
            raise UsageError("a table's name is 1 to 63 bytes, as in ?table=NAME or SCHEMA.NAME")
        try:
            self._defaults = _DEFAULTS | conninfo_to_dict(self._url.rstrip("?"))
        except psycopg.Error:  # its message may quote the password
            raise UsageError(_UNREADABLE) from None
        self.name = f"postgresql://{place.rpartition('@')[2]}?table={table}"
        self._connection: psycopg.Connection[Any] | None = None
        self._run, self._position, self._mark = "", 0, _Mark()

    @contextmanager
    def _transaction(self) -> Iterator[Table]:
        try:
            if self._connection is None:
                options: dict[str, Any] = self._defaults | {"cursor_factory": psycopg.RawCursor}
                self._connection = psycopg.connect(
                    autocommit=True, prepare_threshold=None, **options
                )
                self._connection.execute(_SESSION)
            with self._connection.transaction():
                table = Table(self._connection, self._path)
                table.lock()
                yield table
        except psycopg.Error as error:
            self.close()
            raise self._translated(error) from None

    def _translated(self, error: psycopg.Error) -> Exception:
        code, why = error.sqlstate or "", _reason(error)
        is_connecting = isinstance(error, psycopg.OperationalError) and not code
        if code.startswith(_NOT_ALLOWED) or (is_connecting and _REFUSED.search(why)):
            return UsageError(f"cannot write to {self.name}: {why}")
        if is_connecting or code.startswith(_PASSING):
            return OutputUnreachableError(f"{self.name} is out of reach ({why})")
        return OutputError(f"cannot write to {self.name}: {why}")

    def probe(self) -> bool:
        """A run adds to the table, but takes the place of whatever the view has."""
        try:
            with suppress(OutputUnreachableError), self._transaction() as table:  # `open` will wait
                return table.published_run() is not None
        finally:
            self.close()
        return False

    def published_items(self) -> int:
        try:
            with self._transaction() as table:
                return table.published_rows()
        finally:
            self.close()

    def open(self, run: str, place: Place) -> Place:
        self._run, self._position = run, place.position
        self._mark = _decode(place.mark) if place.mark else _Mark()
        with self._transaction() as table:
            if table.has_anothers_view():
                view = f"{self._path[-1]}_latest"
                raise UsageError(f"{self.name} needs the name {view}, which is taken; rename one")
            table.create()
            if not place.position:
                table.try_publishing()
            elif table.lacks_rows(run, place.position, self._mark.rows):
                self._position = self._mark.rows = 0
        return Place(self._position, _encode(self._mark))

    def undo(self) -> None:
        with self._transaction() as table:
            table.delete(self._run, self._position)

    def write(self, position: int, items: list[bytes]) -> Written:
        rows = [
            (number, {_name_for(field): value for field, value in typed_item(line).items()})
            for number, line in enumerate(items, position + 1)
        ]
        with self._transaction() as table:
            table.delete(self._run, position, position + len(items))
            refused = self._insert(table, rows)
        mark, self._position = self._mark, position + len(items)
        rejected = [(number - position - 1, why) for number, why in refused if number > mark.vetted]
        mark.rows += len(rows) - len(refused)
        mark.vetted = max(mark.vetted, self._position)
        return Written(_encode(mark), rejected)

    def _insert(self, table: Table, rows: list[Row]) -> list[tuple[int, str]]:
        """Halves a batch that is refused, until it has found the rows at fault."""
        assert self._connection
        try:
            with self._connection.transaction():
                table.insert(self._run, rows)
        except psycopg.Error as error:
            is_of_an_item = (error.sqlstate or "").startswith(_OF_AN_ITEM)
            if not (is_of_an_item or isinstance(error, psycopg.DataError)):
                raise
            if len(rows) == 1:
                return [(rows[0][0], _reason(error))]
            half = len(rows) // 2
            return self._insert(table, rows[:half]) + self._insert(table, rows[half:])
        return []

    def seal(self, publish: bool) -> bytes:
        if publish:
            with self._transaction() as table:
                if table.lacks_rows(self._run, self._position, self._mark.rows):
                    what = (
                        f"rows of this run were deleted from {self.name} while it was being written"
                    )
                    raise OutputLostError(what, "run the same command to write them again")
                table.publish(self._run)
        return _encode(self._mark)

    def close(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            with suppress(psycopg.Error):
                connection.close()


def _reason(error: psycopg.Error) -> str:
    why = error.diag.message_primary or str(error).partition("\n")[0]
    column = re.search(r", column (.*?): ", error.diag.context or "")
    return f"{why} (column {column[1]})" if column else why.removeprefix("connection failed: ")
