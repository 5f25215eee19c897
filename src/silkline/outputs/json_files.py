"""Builds `.json`, one array, and JSON Lines, gzipped or not."""

import gzip
import io
from pathlib import Path

from silkline.outputs.draft import Lines


def build_array(lines: Lines, path: Path) -> None:
    with path.open("wb") as file:
        file.write(b"[")
        for number, line in enumerate(lines()):
            file.write((b",\n" if number else b"\n") + line)
        file.write(b"\n]\n")


def build_lines(lines: Lines, path: Path) -> None:
    with path.open("wb") as file:
        file.writelines(line + b"\n" for line in lines())


def build_gzip(lines: Lines, path: Path) -> None:
    # No name in the header, as it would be the draft's.
    with path.open("wb") as file, io.BufferedWriter(gzip.GzipFile("", "wb", 6, file, 0)) as packed:
        packed.writelines(line + b"\n" for line in lines())
