"""Builds the folder: which items are pages, and what each one's file holds."""

from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from silkline.outputs.draft import Lines
from silkline.outputs.folder import manifest
from silkline.outputs.folder.front_matter import front_matter
from silkline.outputs.folder.names import has_name, names_for

_BODIES = ("markdown", "text")
_BULKY = {*_BODIES, "html", "chunks", "links", "structured", "headings"}


class _Page(NamedTuple):
    """An item that gets a file."""

    url: str
    body: str
    item: dict[str, Any]

    def content(self) -> bytes:
        head = front_matter({name: each for name, each in self.item.items() if name not in _BULKY})
        end = "\n" if self.body and not self.body.endswith("\n") else ""
        return f"{head}\n{self.body}{end}".encode()


class _Rejected(NamedTuple):
    """An item that should have had a file, and cannot."""

    why: str


class Pages:
    """With `error_rows`, as from `fetch`, some items only say that there was no page."""

    def __init__(self, error_rows: bool) -> None:
        self._error_rows = error_rows

    def rejected(self, items: list[bytes]) -> list[tuple[int, str]]:
        found = enumerate(map(self._read, items))
        return [(index, each.why) for index, each in found if isinstance(each, _Rejected)]

    def build(self, lines: Lines, folder: Path) -> None:
        names, digests, made = self._names(lines), dict[str, str](), set[Path]()
        folder.mkdir()
        for number, line in enumerate(lines()):
            if isinstance(page := self._read(line), _Page):
                name, content = names[number], page.content()
                _make_folders(folder, Path(name).parent, made)
                with (folder / name).open("xb") as file:
                    file.write(content)
                digests[name] = manifest.digest(content)
        manifest.write(folder, digests)

    def _names(self, lines: Lines) -> dict[int, str]:
        """By the number of the line. Items with one URL go by content, since their order varies."""
        found = sorted(
            (page.url, _digest(page.body.encode()) + _digest(line), number)
            for number, line in enumerate(lines())
            if isinstance(page := self._read(line), _Page)
        )
        names = names_for([url for url, _, _ in found])
        return {number: name for (_, _, number), name in zip(found, names, strict=True)}

    def _read(self, line: bytes) -> _Page | _Rejected | None:
        try:
            item = msgspec.json.decode(line)
        except (ValueError, RecursionError) as error:
            return _Rejected(f"it cannot be read: {error}")
        url = item.get("url")
        bodies = [item[name] for name in _BODIES if isinstance(item.get(name), str)]
        if self._error_rows and _is_error_row(item):
            return None
        if not isinstance(url, str) or not has_name(url):
            return _Rejected("it needs a `url` with a scheme and a host, to name its file")
        if not bodies:
            return _Rejected("it needs a `markdown` or `text` field that holds a string")
        return _Page(url, next(filter(None, bodies), ""), item)


def _is_error_row(item: dict[str, Any]) -> bool:
    had_no_reply = any(item.get(name, "") is None for name in ("status", *_BODIES))
    return had_no_reply or bool(item.get("error")) or not 200 <= item.get("status", 200) < 300


def _make_folders(root: Path, inner: Path, made: set[Path]) -> None:
    """Never `root` itself: a discarded draft must not come back with half its pages."""
    if inner.parts and inner not in made:
        _make_folders(root, inner.parent, made)
        (root / inner).mkdir()
        made.add(inner)


def _digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=8).digest()
