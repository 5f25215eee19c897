"""How many items a file holds, for a crawl that has lost its state and is about to replace it."""

import csv
import gzip
import sys
from contextlib import closing
from pathlib import Path

import apsw
import msgspec

from silkline.outputs.files import SQLITE_ENDINGS
from silkline.outputs.folder import manifest


def items_in(path: Path) -> int:
    """0 if there is no such file, or it cannot be read as what its name says."""
    try:
        return _count(path)
    except Exception:  # each format's library has errors of its own
        return 0


def _count(path: Path) -> int:
    ending = path.suffix.lower()
    if path.is_dir():
        return len((path / manifest.NAME).read_bytes().splitlines())
    if ending == ".parquet":
        import pyarrow.parquet

        with path.open("rb") as table:
            return int(pyarrow.parquet.read_metadata(table).num_rows)
    if ending in SQLITE_ENDINGS:
        with closing(apsw.Connection(str(path), flags=apsw.SQLITE_OPEN_READONLY)) as database:
            return int(database.execute("SELECT count(*) FROM items").get)
    if ending == ".csv":
        return _rows(path)
    with gzip.open(path) if ending == ".gz" else path.open("rb") as lines:
        count = sum(line.startswith(b"{") for line in lines)
    if ending == ".json" and not count:  # it has not been written an item to a line
        return len(msgspec.json.decode(path.read_bytes(), type=list[msgspec.Raw]))
    return count


def _rows(path: Path) -> int:
    usual = csv.field_size_limit(sys.maxsize)
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            return max(0, sum(1 for _ in csv.reader(file)) - 1)
    finally:
        csv.field_size_limit(usual)
