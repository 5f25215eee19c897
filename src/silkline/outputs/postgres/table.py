"""The table and its view. Each method belongs in a transaction that `lock` has begun."""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from psycopg import Connection, DataError, Rollback, errors
from psycopg.sql import SQL, Composable, Identifier, Literal

from silkline.outputs.postgres import columns
from silkline.outputs.postgres.columns import NUMBER, RUN

Row = tuple[int, dict[str, Any]]  # an item's number in its run, and its values by column
# Comments tell silkline's columns from the user's, whose types are never changed.
_OURS, _EMPTY = "Made by silkline", "Made by silkline; its type is open until it has a value"
_RUN_OF_VIEW = re.compile(r"WHERE \(?(?:.*\.)?_run = '([^']*)'::text\)?;$")
_COLUMNS = """
SELECT attname, format_type(atttypid, NULL), col_description(attrelid, attnum) FROM pg_attribute
WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped
"""
_KEYS = """
SELECT array(SELECT attname::text FROM pg_attribute WHERE attrelid = indrelid
             AND attnum = ANY((indkey::int2[])[0:indnkeyatts - 1]))
FROM pg_index WHERE indrelid = to_regclass($1) AND indisunique AND indimmediate
AND indpred IS NULL AND indexprs IS NULL ORDER BY indisprimary DESC
"""
_GRANTS = """
SELECT privilege_type, CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END
FROM pg_class, aclexplode(relacl) WHERE oid = to_regclass($1)
"""


class _Column(NamedTuple):
    """As the server has it."""

    type: str
    comment: str | None


class Table:
    """It keeps nothing between transactions but names, so other writers cannot mislead it."""

    def __init__(self, connection: Connection[Any], path: Sequence[str]) -> None:
        self._connection = connection
        self._table = Identifier(*path)
        self._view = Identifier(*path[:-1], columns.name_for(path[-1], "_latest"))

    def _execute(self, text: str, /, *values: Any, **names: Composable) -> Any:
        query = SQL(text).format(table=self._table, view=self._view, **names)
        return self._connection.execute(query, values or None)

    def lock(self) -> None:
        """Against another worker that takes itself for the output's owner, and not readers."""
        self._execute("SELECT pg_advisory_xact_lock(hashtext($1))", self._table.as_string())

    def _columns(self) -> dict[str, _Column]:
        found = self._execute(_COLUMNS, self._table.as_string())
        return {name: _Column(*rest) for name, *rest in found}

    def create(self) -> None:
        """Or give a table that exists the two columns that say whose each row is."""
        if not (known := self._columns()):
            self._execute("CREATE TABLE IF NOT EXISTS {table} ()")
        if not {RUN, NUMBER} <= known.keys():
            self._execute(
                "ALTER TABLE {table} ADD IF NOT EXISTS _run text, ADD IF NOT EXISTS _n bigint"
            )
            self._execute("CREATE UNIQUE INDEX ON {table} (_run, _n)")
        # This adds nothing, but fails now if the user may not insert.
        self._execute("INSERT INTO {table} (_run) SELECT NULL WHERE false")

    def delete(self, run: str, after: int, up_to: int = 2**63 - 1) -> None:
        self._execute(
            "DELETE FROM {table} WHERE _run = $1 AND _n > $2 AND _n <= $3", run, after, up_to
        )

    def insert(self, run: str, rows: list[Row]) -> None:
        types = self._fit([values for _, values in rows])
        keys = self._keys()
        # A field that an item lacks gets its column's default, so rows go by their fields.
        groups: dict[tuple[str, ...], list[Any]] = {}
        for number, values in rows:
            cells = [columns.cell(value, types[name]) for name, value in values.items()]
            groups.setdefault((RUN, NUMBER, *values), []).append((run, number, *cells))
        for names, group in groups.items():
            if key := next((each for each in keys if {*each} <= {*names[2:]}), None):
                self._upsert(names, key, group)
            else:
                self._copy(names, group)

    def _keys(self) -> list[list[str]]:
        """The columns of each unique key that the user has given it."""
        return [key for (key,) in self._execute(_KEYS, self._table.as_string()) if RUN not in key]

    def lacks_rows(self, run: str, up_to: int, written: int) -> bool:
        """Where rows replace each other by a key, there is no telling unless all are gone."""
        query = "SELECT count(*) FROM {table} WHERE _run = $1 AND _n <= $2"
        (found,) = self._execute(query, run, up_to).fetchone()
        return bool(found < (min(written, 1) if self._keys() else written))

    def _copy(self, names: Sequence[str], rows: list[Any]) -> None:
        query = SQL("COPY {} ({}) FROM STDIN").format(self._table, _listed(names))
        with self._connection.cursor().copy(query) as copy:
            for row in rows:
                copy.write_row(row)

    def _upsert(self, names: Sequence[str], key: Sequence[str], rows: list[Any]) -> None:
        """A table with a key of its own holds the latest row for each."""
        marks = SQL(", ").join(SQL(f"${n + 1}") for n in range(len(names)))
        news = SQL(", ").join(SQL("{0} = excluded.{0}").format(Identifier(n)) for n in names)
        query = SQL("INSERT INTO {} ({}) VALUES ({}) ON CONFLICT ({}) DO UPDATE SET {}")
        parts = self._table, _listed(names), marks, _listed(key), news
        self._connection.cursor().executemany(query.format(*parts), rows)

    def _fit(self, items: list[dict[str, Any]]) -> dict[str, str]:
        """Add and widen columns as the items need. Returns the type of each."""
        known, types = self._columns(), {}
        for name in dict.fromkeys(name for item in items for name in item):
            column = known.get(name)
            if column and column.comment not in (_OURS, _EMPTY):
                types[name] = column.type
                continue
            so_far = column.type if column and column.comment == _OURS else None
            needed = columns.type_for((item.get(name) for item in items), so_far)
            types[name] = needed or "text"
            if other := columns.misfit((item.get(name) for item in items), types[name]):
                raise DataError(f"the {needed} column {name} takes no {other}")
            if column != (new := _Column(types[name], _OURS if needed else _EMPTY)):
                self._change(Identifier(name), column, new)
        return types

    def _change(self, name: Identifier, old: _Column | None, new: _Column) -> None:
        parts: dict[str, Composable] = {"name": name, "type": SQL(new.type)}
        if not old:
            self._execute("ALTER TABLE {table} ADD {name} {type}", **parts)
        elif old.type != new.type:
            with self._without_view(self.published_run()):
                query = "ALTER TABLE {table} ALTER {name} TYPE {type} USING {name}::text::{type}"
                self._execute(query, **parts)
        self._execute(
            "COMMENT ON COLUMN {table}.{name} IS {text}", name=name, text=Literal(new.comment)
        )

    @contextmanager
    def _without_view(self, run: str | None) -> Iterator[None]:
        """For a change that a view forbids. It then comes back for `run`, with its readers."""
        grants = self._execute(_GRANTS, self._view.as_string()).fetchall()
        self._execute("DROP VIEW IF EXISTS {view}")
        yield
        if run:
            self.publish(run)
            for right, role in grants:
                self._execute("GRANT {right} ON {view} TO {role}", right=SQL(right), role=SQL(role))

    def published_run(self) -> str | None:
        query = "SELECT pg_get_viewdef(to_regclass($1))"
        found = _RUN_OF_VIEW.search(
            self._execute(query, self._view.as_string()).fetchone()[0] or ""
        )
        return found[1] if found else None

    def has_anothers_view(self) -> bool:
        exists = self._execute("SELECT to_regclass($1)", self._view.as_string()).fetchone()[0]
        return bool(exists) and not self.published_run()

    def published_rows(self) -> int:
        return (
            self._execute("SELECT count(*) FROM {view}").fetchone()[0]
            if self.published_run()
            else 0
        )

    def publish(self, run: str) -> None:
        query = "CREATE OR REPLACE VIEW {view} AS SELECT * FROM {table} WHERE _run = {run}"
        try:
            with self._connection.transaction():
                self._execute(query, run=Literal(run))
        except errors.InvalidTableDefinition:  # a column has been renamed
            with self._without_view(run):
                pass

    def try_publishing(self) -> None:
        """So that a right which is missing shows before the crawl, and not after it."""
        with self._connection.transaction():
            self.publish("a trial")
            raise Rollback


def _listed(names: Iterable[str]) -> Composable:
    return SQL(", ").join(map(Identifier, names))
