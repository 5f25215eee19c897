"""The list that a folder keeps of its own pages, in the format of `sha256sum`.

It tells silkline's files from the user's, with no help from the state.
"""

import hashlib
import re
import unicodedata
from pathlib import Path

NAME = ".silkline-pages"
_LINE = re.compile(r"^([0-9a-f]{64})  (.+)$", re.MULTILINE)


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def write(folder: Path, digests: dict[str, str]) -> None:
    with (folder / NAME).open("x", encoding="utf-8") as file:
        file.writelines(f"{digests[name]}  {name}\n" for name in sorted(digests))


class Manifest:
    """What a folder's list says. It is empty if there is none."""

    def __init__(self, folder: Path) -> None:
        try:
            text = (folder / NAME).read_text(encoding="utf-8", errors="replace")
        except FileNotFoundError:
            text = ""
        self._folder = folder
        self._digests: dict[str, str] = {name: sha for sha, name in _LINE.findall(text)}
        self._folders = {
            name[: slash.start()] for name in self._digests for slash in re.finditer("/", name)
        }
        self.stamp = int(digest(text.encode())[:12], 16)
        """A number that differs between folders with different pages."""

    def has_page(self, name: str) -> bool:
        return _as_listed(name) in self._digests

    def has_folder(self, name: str) -> bool:
        return _as_listed(name) in self._folders

    def is_as_written(self, name: str) -> bool:
        path = self._folder / name
        if path.is_symlink() or not path.is_file():
            return False
        return digest(path.read_bytes()) == self._digests[_as_listed(name)]

    def changed(self) -> list[Path]:
        """The pages that have been edited or removed."""
        return [self._folder / name for name in self._digests if not self.is_as_written(name)]


def _as_listed(name: str) -> str:
    return unicodedata.normalize("NFC", name)  # HFS+ gives names back decomposed
