"""What makes two commands the same crawl, and the name that follows from it."""

import re
from hashlib import blake2b
from typing import Any

import msgspec

from silkline.spider import Spider


class Definition:
    """A spider's `definition()` and depth. A state refuses a worker whose own differs."""

    def __init__(self, spider: Spider) -> None:
        terms = {**spider.definition(), "depth": spider.settings.depth}
        stem = re.sub(r"[^\w.-]+", "-", spider.name).strip("-.")[:80] or "crawl"
        self.name = spider.settings.name or f"{stem}-{_digest(terms)}"
        self.seeds = _digest(terms.pop("seeds", None))
        """Workers with the same seeds share the reading of them."""
        self.encoded = _encode(terms)
        self.command: str | None = terms.get("command")

    def differences(self, stored: bytes) -> str:
        ours, theirs = msgspec.json.decode(self.encoded), msgspec.json.decode(stored)
        return "; ".join(
            f"{name} differs"
            if name.startswith("argument ")
            else f"{name} was {_show(theirs.get(name))}, and is now {_show(ours.get(name))}"
            for name in sorted(ours.keys() | theirs.keys())
            if ours.get(name) != theirs.get(name)
        )


def _encode(value: Any) -> bytes:
    return msgspec.json.encode(value, order="deterministic")


def _digest(value: Any) -> str:
    return blake2b(_encode(value), digest_size=4).hexdigest()


def _show(value: Any) -> str:
    if value is None or value == []:
        return "not set"
    return ",".join(map(str, value)) if isinstance(value, list) else str(value)
