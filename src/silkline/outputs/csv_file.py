"""Builds `.csv`, to be opened in a spreadsheet as safely as by a program."""

import csv
import re
from pathlib import Path
from typing import Any

import msgspec

from silkline.outputs.draft import Lines

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_names = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def build(lines: Lines, path: Path) -> None:
    columns: dict[str, None] = {}
    for line in lines():
        columns |= dict.fromkeys(_names(line))
    # Excel takes a file for UTF-8 only if it begins with a byte-order mark.
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        if columns:
            rows = csv.writer(file)
            rows.writerow(map(_cell, columns))
            for item in map(msgspec.json.decode, lines()):
                rows.writerow([_cell(item.get(name)) for name in columns])


def _cell(value: Any) -> str:
    if not isinstance(value, str):
        return "" if value is None else msgspec.json.encode(value).decode()
    return f"'{value}" if _FORMULA.match(value) and not _NUMBER.fullmatch(value) else value
