"""What a worker leaves in the store for commands that do not have its spider."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self

import msgspec

from silkline.options.settings import Settings
from silkline.rules import health
from silkline.spider.spider import Spider, overrides
from silkline.store.protocol import Snapshot

HIDDEN = "***"


class Terms(msgspec.Struct):
    """How the last worker to join was set up."""

    health_rules: dict[str, Any]
    can_retry_failed: bool
    has_usual_fingerprint: bool
    render: str = "never"
    has_feed: bool = False
    command: list[str] = []  # with `HIDDEN` for what may be secret; a call from Python has none
    folder: str | None = None  # where that command was typed

    @classmethod
    def of(cls, spider: Spider, command: Sequence[str] = ()) -> Self:
        is_usual = not overrides(spider, "fingerprint")
        settings = spider.settings
        return cls(
            health.rules_of(settings),
            spider.can_retry_failed,
            is_usual,
            settings.render_mode,
            bool(settings.changes),
            [*map(_storable, command)],
            _working_folder() if command else None,
        )

    @classmethod
    def read(cls, snapshot: Snapshot) -> Self:
        stored = msgspec.json.decode(snapshot.terms or b"{}")
        if "health_rules" in stored:
            return msgspec.convert(stored, cls)
        # Format 1 stored the health rules alone.
        command = msgspec.json.decode(snapshot.definition or b"{}").get("command")
        return cls(stored, command != "check", command in ("crawl", "check"))

    @property
    def settings(self) -> Settings:
        return Settings(**self.health_rules)

    @property
    def line_to_go_on(self) -> str | None:
        """What to type in a shell to start a worker."""
        if not self.command:
            return None
        line = shlex.join(["silkline", *self.command])
        return f"cd {shlex.quote(self.folder)} && {line}" if self.folder else line


def _working_folder() -> str | None:
    try:
        return _storable(str(Path.cwd()))
    except OSError:  # it has been removed
        return None


def _storable(text: str) -> str:
    """A file's name need not be UTF-8."""
    return text.encode(errors="replace").decode()
