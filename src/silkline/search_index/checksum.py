"""Whether a file is, to the byte, what this installation wrote. Only such a file is updated.

An update would carry damage or a user's edit into every later file. And to take a page out, it
must cut the text into the very words that were put in. So the checksum covers both the file and
the versions of all that decides what a word is.
"""

import unicodedata
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

import apsw

from silkline import __version__

_LABEL = b"crc32 "
_BLANK = b"00000000"
_BLOCK = 256 * 1024
_MAKER = f"{__version__} {apsw.sqlite_lib_version()} {unicodedata.unidata_version}".encode()


def reserve(db: apsw.Connection) -> None:
    """Make room for it. This must be the file's first table, which SQLite puts on page 2."""
    db.execute("CREATE TABLE search_checksum (value TEXT)")
    db.execute("INSERT INTO search_checksum VALUES (?)", ((_LABEL + _BLANK).decode(),))


def write(path: Path) -> None:
    """The digits go straight into their cell, as SQLite would change other bytes with them."""
    with path.open("r+b") as file:
        offset, _, actual = _read(blocks(file))
        file.seek(offset)
        file.write(actual)


def holds(contents: Iterator[bytes]) -> bool:
    """`contents` are a file's `blocks`."""
    try:
        _, stored, actual = _read(contents)
    except ValueError:  # it has none
        return False
    return stored == actual


def blocks(file: BinaryIO) -> Iterator[bytes]:
    return iter(lambda: file.read(_BLOCK), b"")


def _read(contents: Iterator[bytes]) -> tuple[int, bytes, bytes]:
    """Where the digits are, what they are, and what they should be."""
    head = next(contents, b"")
    page_size = int.from_bytes(head[16:18])
    start = head.index(_LABEL, page_size, 2 * page_size) + len(_LABEL)
    end = start + len(_BLANK)
    crc = zlib.crc32(_MAKER + head[:start] + head[end:])
    for block in contents:
        crc = zlib.crc32(block, crc)
    return start, head[start:end], b"%08x" % crc
