"""The Lua scripts, each put together from the shared parts that it says it uses."""

from functools import cache
from hashlib import sha1
from importlib.resources import files


@cache
def script(name: str) -> tuple[str, str]:
    """Its digest and its text."""
    flags, _, body = _read(name).partition("\n")
    first_line = body.partition("\n")[0]
    uses = first_line.split()[1:] if first_line.startswith("--uses ") else []
    text = "\n".join([flags, *(_read(f"_{part}") for part in ["crawl", *uses]), body])
    return sha1(text.encode(), usedforsecurity=False).hexdigest(), text


def _read(name: str) -> str:
    return (files(__package__) / "lua" / f"{name}.lua").read_text(encoding="utf-8")
