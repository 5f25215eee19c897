"""What a project asks for and silkline does not run."""

import logging

from silkline.rules import counters
from silkline.spider import tally

log = logging.getLogger("silkline.scrapy")


class LeftOut:
    """Warns of each such thing once, as soon as there is a log to do so in."""

    def __init__(self) -> None:
        self._is_open = False
        self._said: set[str] = set()
        self._early: dict[str, str | None] = {}

    def harmless(self, what: str) -> None:
        """For what cannot change the items."""
        self._add(what, None)

    def matters(self, name: str, what: str) -> None:
        """The run is unhealthy, unless `--run-without` has `name`, which is one word."""
        self._add(what, name)

    def _add(self, what: str, name: str | None) -> None:
        if not self._is_open:
            self._early[what] = name
            return
        if name:  # each time, since the page that it is counted with may not commit
            tally.count(counters.LEFT_OUT + name)
        if what not in self._said:
            self._said.add(what)
            more = f", which may change the items (see --run-without {name})" if name else ""
            log.warning("Not honoured under silkline: %s%s", what, more)

    def open(self) -> None:
        self._is_open = True
        for what, name in self._early.items():
            self._add(what, name)
