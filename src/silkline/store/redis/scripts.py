"""The Lua scripts, each put together from the shared parts that it says it uses."""

from functools import cache
from hashlib import sha1
from importlib.resources import files

_FOLDERS = "redis", "sharded"


@cache
def script(name: str) -> tuple[str, str]:
    """Its digest and its text."""
    flags, _, body = _read(name).partition("\n")
    parts = dict.fromkeys(["crawl", *_parts_of(body)])
    text = "\n".join([flags, *(_read(f"_{part}") for part in parts), body])
    return sha1(text.encode(), usedforsecurity=False).hexdigest(), text


def _parts_of(text: str) -> list[str]:
    """Each comes after those that it uses in turn."""
    first_line = text.partition("\n")[0]
    uses = first_line.split()[1:] if first_line.startswith("--uses ") else []
    return [each for part in uses for each in (*_parts_of(_read(f"_{part}")), part)]


def _read(name: str) -> str:
    paths = (files("silkline.store") / folder / "lua" / f"{name}.lua" for folder in _FOLDERS)
    return next(path for path in paths if path.is_file()).read_text(encoding="utf-8")
