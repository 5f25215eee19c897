"""The spider behind `silkline check`."""

from collections.abc import Iterable, Iterator
from typing import Any

from silkline.errors import UsageError
from silkline.model import Link
from silkline.report import Note
from silkline.response import Response
from silkline.rules.scope import Scope
from silkline.settings import Settings
from silkline.site.crawl import Site


class Check(Site):
    """Crawls a site, and gives an item for each broken link with every page that links to it.

    With `external`, links that leave the scope are tried too, but not followed further.
    """

    settings = Settings(
        again=True,
        ignore_meta_robots=True,
        fail_if="failed > 0",
        min_items=0,
        max_failed=100,
        max_shrink=100,
    )
    always_publish = True
    merge_redirects = False  # a link is judged by where it leads, whoever else goes there

    def __init__(
        self,
        *seeds: str,
        seed_files: Iterable[str] = (),
        scope: str = "host",
        include: str | Iterable[str] = (),
        exclude: str | Iterable[str] = (),
        sitemap: bool = False,
        external: bool = False,
    ) -> None:
        super().__init__(
            *seeds,
            seed_files=seed_files,
            scope=scope,
            include=include,
            exclude=exclude,
            sitemap=sitemap,
        )
        self._outside = Scope("any", (), self._terms["exclude"]) if external else None

    def definition(self) -> dict[str, Any]:
        if self.settings.retry_failed:
            raise UsageError("check tries every link on each run, so it takes no --retry-failed")
        terms = {"command": "check", "fields": None, "external": bool(self._outside)}
        return super().definition() | terms

    def allows(self, url: str, home: str) -> bool:
        return self._outside.allows(url, home) if self._outside else super().allows(url, home)

    def parse(self, response: Response, trail: tuple[Any, ...] = ()) -> Iterator[Any]:
        if super().allows(response.url, response.home):
            yield from super().parse(response, trail)

    def describe(self, response: Response) -> Iterator[Any]:
        return (Link(url) for url in response.links() if self.allows(url, response.home))

    def item_for_failure(self, note: Note, linked_from: list[str]) -> dict[str, Any]:
        return {
            "url": note.url,
            "status": note.status,
            "error": f"{note.kind}: {note.message}",
            "linked_from": linked_from or list(filter(None, [note.referrer])),
        }
