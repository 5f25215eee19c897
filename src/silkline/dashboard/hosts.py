"""Which of a crawl's hosts the page shows."""

from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import urlencode

from silkline.control.reader import Reader
from silkline.control.steering import KNOWN_HOSTS
from silkline.store.protocol import HostView

_ROWS = 25
_COUNTED = 1000  # reading them all at every refresh would hold up a store that has very many


@dataclass(frozen=True)
class Choice:
    """What a reader has asked for."""

    text: str = ""  # that a name must have in it
    start: int = 0
    kept: Sequence[str] = ()  # hosts whose pace is being typed, wherever they have moved to


@dataclass(frozen=True)
class Table:
    """One page of the hosts that match."""

    text: str
    rows: list[HostView]
    start: int
    end: int
    matches: int
    is_cut: bool  # there are more than were read
    troubled: list[HostView]  # paused, on hold or slowed, whether they match or not
    on_hold: set[str]  # those shown that wait for a probe, as behind a wall, and not for a pause

    @property
    def earlier(self) -> str | None:
        return self._link(max(0, self.start - _ROWS)) if self.start else None

    @property
    def later(self) -> str | None:
        return self._link(self.end) if self.end < self.matches else None

    def _link(self, start: int) -> str:
        return f"/?{urlencode({'host': self.text, 'from': start})}#hosts"


async def table(reader: Reader, choice: Choice) -> Table:
    limit = min(KNOWN_HOSTS, KNOWN_HOSTS if choice.text else _COUNTED + choice.start)
    hosts = await reader.store.hosts(limit + 1)
    is_cut = len(hosts) > limit
    hosts = sorted(hosts[:limit], key=lambda host: not _is_troubled(host))
    matches = [host for host in hosts if choice.text.lower() in host.name]
    start = choice.start if choice.start < len(matches) else 0
    rows = matches[start : start + _ROWS]
    end = start + len(rows)
    rows += [host for host in matches if host.name in choice.kept and host not in rows]
    troubled = [*filter(_is_troubled, hosts)]
    quiet = {host.name for host in troubled[:_ROWS] + rows if host.paused_for}
    on_hold = {name for name in quiet if not await reader.store.paused_for(name)}
    return Table(choice.text, rows, start, end, len(matches), is_cut, troubled, on_hold)


def _is_troubled(host: HostView) -> bool:
    return bool(host.paused_for or (host.slowed and host.queued))
