"""Refuse a time unless the crawl behind it did the same work as the others."""

from collections import Counter
from collections.abc import Collection, Iterable

from benchmarks.errors import BenchmarkError
from benchmarks.servers import Hit


class Referee:
    """Holds each crawl to the server's log, and to the first crawl that it saw."""

    def __init__(self, root: str) -> None:
        self._origin = root.rstrip("/")
        self._first: tuple[str, set[str]] | None = None

    def check(self, name: str, urls: list[str], hits: list[Hit]) -> None:
        written = set(urls)
        served = {
            self._origin + hit.target
            for hit in hits
            if hit.status == "200" and hit.content_type.startswith("text/html")
        }
        # silkline marks a page that it asks for again, to rule out a wall. Its time still counts.
        asked = [hit.target for hit in hits if hit.cache_control != "no-cache"]
        if not written:
            raise BenchmarkError(f"{name} wrote no pages")
        _refuse(f"{name} asked more than once for", _repeats(asked))
        _refuse(f"{name} wrote more than once", _repeats(urls))
        _refuse(f"{name} was sent but did not write", served - written)
        _refuse(f"{name} wrote but was not sent", written - served)

        self._first = self._first or (name, written)
        other, expected = self._first
        _refuse(f"unlike {other}'s first run, {name} missed", expected - written)
        _refuse(f"unlike {other}'s first run, {name} found", written - expected)


def _repeats(values: Iterable[str]) -> list[str]:
    return [value for value, count in Counter(values).items() if count > 1]


def _refuse(complaint: str, urls: Collection[str]) -> None:
    if urls:
        raise BenchmarkError(f"{complaint} {len(urls)} URLs, such as {sorted(urls)[:5]}")
