"""Builds `.sqlite`: a table of the items, and a search index of those that have text."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import apsw
import msgspec

from silkline.index import items
from silkline.model import OUTLINE
from silkline.outputs.built import Lines


def build(lines: Lines, path: Path) -> None:
    def read() -> Iterator[items.Item]:
        return (msgspec.json.decode(line.partition(OUTLINE)[0]) for line in lines())

    with closing(apsw.Connection(str(path))) as db, db:
        db.execute("CREATE TABLE fields (field TEXT PRIMARY KEY, column_name TEXT)")
        items.write(db, read(), read())
