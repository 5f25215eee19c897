"""Reading each output with something other than silkline."""

import csv
import gzip
import json
import sqlite3
from contextlib import closing

import pyarrow.parquet as pq

from support.command import json_lines

BUILT = ("out.csv", "out.json", "out.jsonl.gz", "out.parquet", "out.sqlite")
FILES = ("out.jsonl", *BUILT)


def into(*names):
    """The words of a command that writes to each of `names`."""
    return [word for name in names for word in ("-o", name)]


def read(path):
    """The items of a file, as dicts."""
    match path.name.removesuffix(".partial").partition(".")[2]:
        case "jsonl":
            return json_lines(path.read_text(encoding="utf-8"))
        case "jsonl.gz":
            return json_lines(gzip.decompress(path.read_bytes()).decode())
        case "json":
            return json.loads(path.read_bytes())
        case "csv":
            with path.open(encoding="utf-8-sig", newline="") as file:
                return list(csv.DictReader(file, strict=True))
        case "parquet":
            return pq.ParquetFile(path).read().to_pylist()
        case "sqlite":
            with closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as database:
                database.row_factory = sqlite3.Row
                return [dict(row) for row in database.execute("SELECT * FROM items")]
    raise AssertionError(f"no reader for {path.name}")


def names_in(folder):
    """Every file in a folder, hidden ones too."""
    return {path.name for path in folder.iterdir() if path.is_file()}
