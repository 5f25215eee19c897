"""Builds `.csv`, to be opened in a spreadsheet as safely as by a program."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from silkline.outputs.draft import Lines

_SIGN = r"[=+\-@\uff1d\uff0b\uff0d\uff20]"
_FORMULA = re.compile(rf"[\t\r]|\s*{_SIGN}")
# Where ; or a tab separates, only the first column's quotes count, so a cell may begin after either
# or after a line break. Markdown's bullets and rules are spared.
_INNER_FORMULA = re.compile(rf"([;\t]|[\r\n](?! *-[ -]))(?=(?:[^\S\t\r\n]|\")*+{_SIGN})")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
_names = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def build(lines: Lines, path: Path, fields: Sequence[str] = ()) -> None:
    columns = dict.fromkeys(fields)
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
        value = "" if value is None else msgspec.json.encode(value).decode()
    if _FORMULA.match(value) and not _NUMBER.fullmatch(value):
        value = f"'{value}"
    return _INNER_FORMULA.sub(r"\1'", value)
