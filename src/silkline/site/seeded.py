"""What the built-in spiders share: their seeds come from the command line and from files."""

from collections.abc import Iterable, Iterator
from typing import Any

from silkline.errors import UsageError
from silkline.options import values
from silkline.options.settings import Settings
from silkline.rules import health
from silkline.site.seeds import READ_AHEAD, Seeds
from silkline.spider.spider import KnownSeeds, Spider


class FromSeeds(Spider):
    """The base of `Site`, `Fetch` and `Check`. It is named after its first seed's host."""

    start_urls: Seeds

    def __init__(self, seeds: Iterable[str], seed_files: Iterable[str]) -> None:
        self.start_urls = Seeds(values.several(seeds), values.several(seed_files))
        self.name = self.start_urls.label
        self._is_built_in = type(self).__module__.startswith(f"{__package__}.")
        self.needs_visible_text |= self._is_built_in  # a subclass may read a page's scripts

    def vet_settings(self, settings: Settings) -> Settings:
        if self._is_built_in:  # a subclass may count more
            health.refuse_unknown_counters(settings)
        return settings

    def seeds_known_beforehand(self) -> KnownSeeds:
        if not isinstance(seeds := self.start_urls, Seeds):  # a subclass has put a list there
            return super().seeds_known_beforehand()
        if not (seeds.first or self.settings.wait):
            raise UsageError("give a URL to start from, or --seeds FILE")
        return KnownSeeds(seeds.first, len(seeds.first) < READ_AHEAD, seeds.is_from_pipe)

    def name_in_redis(self) -> str:
        return self.settings.name or self.name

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
