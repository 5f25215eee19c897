"""The spider behind `silkline check`."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from silkline.errors import Skip, UsageError
from silkline.options.settings import Settings
from silkline.options.values import without_password
from silkline.report import ListedRequest
from silkline.rules.scope import Scope
from silkline.rules.traps import Trail
from silkline.site.crawl import Site
from silkline.spider.callbacks import Link
from silkline.spider.request import Request
from silkline.spider.response import Response

# As in `http://<server>/`, which documentation tools turn into a link.
_PLACEHOLDER = re.compile(r"<[\w -]+>")


class Check(Site):
    """Crawls a site, and gives an item for each broken link with every page that links to it.

    This is `silkline check`. With `external`, links that leave the scope are tried too, but not
    followed further.
    """

    settings = Settings(
        again=True,
        ignore_meta_robots=True,
        fail_if=("failed > 0", "skipped/bad_url > 0"),
        min_items=0,
        max_failed=100,
        max_shrink=100,
    )
    always_publish = True
    can_retry_failed = False
    merge_redirects = False  # a link is judged by where it leads, whoever else goes there
    skips_with_items = ("bad_url",)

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

    def vet_settings(self, settings: Settings) -> Settings:
        if settings.files:
            raise UsageError("check keeps no files; crawl --files does")
        if settings.retry_failed:
            raise UsageError("check tries every link on each run, so it takes no --retry-failed")
        if settings.changes:
            raise UsageError("check lists all that is broken on each run, so it takes no --changes")
        # A user's rules add to these, and so never excuse a broken link.
        rules = dict.fromkeys([*Check.settings.fail_if, *settings.fail_if])
        return super().vet_settings(settings.replace(fail_if=tuple(rules)))

    def prepare_for_folder(self) -> None:
        raise UsageError("check lists broken links, which have no place in a folder of Markdown")

    def definition(self) -> dict[str, Any]:
        terms = {"command": "check", "fields": None, "external": bool(self._outside)}
        return super().definition() | terms

    def allows(self, url: str, home: str) -> bool:
        return self._outside.allows(url, home) if self._outside else super().allows(url, home)

    def parse(self, response: Response, trail: tuple[Any, ...] = ()) -> Iterator[Any]:
        if super().allows(response.url, response.home):
            yield from super().parse(response, trail)

    def describe(self, response: Response) -> Iterator[Any]:
        home, is_inside = response.home, super().allows
        for url in response.links():
            if self.allows(url, home):
                yield Link(url if "#" not in url or is_inside(url, home) else url.partition("#")[0])
        yield from self._malformed(response.bad_links)

    def _request_for(self, url: str, trail: Trail, home: str) -> Request:
        request = super()._request_for(url, trail, home)
        if self._outside and not super().allows(url, home):
            request.render = False  # it only has to answer
        return request

    def listed(self, pages: list[str], malformed: list[str]) -> Iterator[Any]:
        yield from map(Link, pages)
        yield from super().listed(pages, [])
        yield from self._malformed(malformed)

    def _malformed(self, links: list[str]) -> Iterator[Any]:
        for link in links[: self.settings.max_links]:
            text = without_password(link.strip())[:1000]  # as it is listed, so that the two match
            if _PLACEHOLDER.search(text):
                yield Skip("an example, not an address", kind="placeholder", url=text)
            elif not any(re.search(pattern, text) for pattern in self._terms["exclude"]):
                yield Link(text)
                yield Skip("not a valid URL", kind="bad_url", url=text)

    def item_for_failure(self, note: ListedRequest, linked_from: list[str]) -> dict[str, Any]:
        return {
            "url": note.url,
            "status": note.status,
            "error": f"{note.kind}: {note.message}",
            "linked_from": sorted(linked_from) or list(filter(None, [note.referrer])),
        }
