"""What a worker leaves in the store for commands that do not have its spider."""

from typing import Any, Self

import msgspec

from silkline.options.settings import Settings
from silkline.rules import health
from silkline.spider.spider import Spider, overrides
from silkline.store.protocol import Snapshot


class Terms(msgspec.Struct):
    """Those of the last worker to join."""

    health_rules: dict[str, Any]
    can_retry_failed: bool
    has_usual_fingerprint: bool
    render: str = "never"
    has_feed: bool = False

    @classmethod
    def of(cls, spider: Spider) -> Self:
        is_usual = not overrides(spider, "fingerprint")
        settings = spider.settings
        return cls(
            health.rules_of(settings),
            spider.can_retry_failed,
            is_usual,
            settings.render_mode,
            bool(settings.changes),
        )

    @classmethod
    def read(cls, snapshot: Snapshot) -> Self:
        stored = msgspec.json.decode(snapshot.terms or b"{}")
        if "health_rules" in stored:
            return cls(**stored)
        # Format 1 stored the health rules alone.
        command = msgspec.json.decode(snapshot.definition or b"{}").get("command")
        return cls(stored, command != "check", command in ("crawl", "check"))

    @property
    def settings(self) -> Settings:
        return Settings(**self.health_rules)
