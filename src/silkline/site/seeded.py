"""What the built-in spiders share: their seeds come from the command line and from files."""

from collections.abc import Iterable, Iterator
from typing import Any

from silkline.options import values
from silkline.site.seeds import Seeds
from silkline.spider import Spider


class FromSeeds(Spider):
    start_urls: Seeds

    def __init__(self, seeds: Iterable[str], seed_files: Iterable[str]) -> None:
        self.start_urls = Seeds(values.several(seeds), values.several(seed_files))
        self.name = self.start_urls.label

    def start(self) -> Iterable[Any]:
        return _Listed(self)

    def requests_for(self, seed: str) -> Iterable[Any]:
        return (seed,)


class _Listed:
    """Not an iterator itself, so that the engine reads it at once, as it does a list."""

    def __init__(self, spider: FromSeeds) -> None:
        self._spider = spider

    def __iter__(self) -> Iterator[Any]:
        for seed in self._spider.start_urls.with_bad_lines():
            yield from self._spider.requests_for(seed) if isinstance(seed, str) else (seed,)
