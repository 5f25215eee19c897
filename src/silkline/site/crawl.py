"""The spider behind `silkline crawl`."""

from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from silkline.errors import PageLimitError, Skip
from silkline.extract.content.choice import CHUNK_SIZE, MAIN, Choice
from silkline.options import values
from silkline.options.settings import Settings
from silkline.report import ListedRequest
from silkline.rules import counters, media
from silkline.rules.files import WEB_PAGE
from silkline.rules.scope import Scope
from silkline.rules.shapes import Gist
from silkline.rules.traps import Followed, Trail, Traps
from silkline.site import documents
from silkline.site.fields import PAGE_FIELDS
from silkline.site.gists import Comparing
from silkline.site.outline import outlined
from silkline.site.sitemaps import FromSitemaps
from silkline.site.unique import Unique
from silkline.spider import files
from silkline.spider.callbacks import Later
from silkline.spider.request import Request
from silkline.spider.response import Response
from silkline.spider.site_link import SiteLink
from silkline.spider.spider import overrides

_NO_TRAIL = Trail()


class Site(FromSitemaps):
    """Follows links from some seeds, and gives an item for each page.

    The arguments are the options of `silkline crawl`, with `seed_files` for `--seeds`. Pass an
    instance to `crawl()`.
    """

    merge_redirects = True
    known_fields = tuple(PAGE_FIELDS)
    default_fields = "url,status,title,description,language,depth,fetched_at,text"

    def __init__(
        self,
        *seeds: str,
        seed_files: Iterable[str] = (),
        scope: str = "host",
        include: str | Iterable[str] = (),
        exclude: str | Iterable[str] = (),
        fields: str | Iterable[str] | None = None,
        sitemap: bool = False,
        types: str | Iterable[str] | None = None,
        content: str = MAIN,
        drop: str | Iterable[str] = (),
        plain_links: bool = False,
        chunk_size: int = CHUNK_SIZE,
        unique: bool = False,
        login: str | None = None,
        login_fields: Mapping[str, str] | Iterable[str] | None = None,
    ) -> None:
        super().__init__(seeds, seed_files)
        self._log_in_at(login, login_fields)
        self._choose(fields, types, Choice(content, values.several(drop), plain_links, chunk_size))
        self._sitemap, self._unique = sitemap, unique
        patterns = sorted(values.several(include)), sorted(values.several(exclude))
        self._terms = {"scope": scope, "include": patterns[0], "exclude": patterns[1]}
        self._scope, self._include = Scope(scope, *patterns), patterns[0]
        if self._lists_redirects:
            self.skips_with_items = (*self.skips_with_items, "merged")
        for seed in self.start_urls.first:
            self._scope.add(seed)

    def definition(self) -> dict[str, Any]:
        seeds = [*self.start_urls.definition(), *["--sitemap"] * self._sitemap]
        terms = self._item_terms() | self._terms | ({"unique": True} if self._unique else {})
        return {"command": "crawl", "seeds": seeds, **terms}

    def vet_settings(self, settings: Settings) -> Settings:
        if settings.pace_by is None and self._terms["scope"] in ("domain", "any"):
            settings = settings.replace(pace_by="domain")
        return super().vet_settings(settings)

    def obeys_noindex(self) -> bool:
        """Pages behind a login all say it, to search engines that could not get there anyway."""
        settings = self.settings
        return not (settings.ignore_meta_robots or settings.ignore_robots or self._is_a_member)

    def allows(self, url: str, home: str) -> bool:
        return self._scope.allows(url, home)

    def wants_body(self, media_type: str) -> bool:
        return (
            media_type in media.HTML
            or media_type in media.UNTYPED
            or media_type in self._types.media_types
        )

    def gist_of(self, response: Response) -> Gist | None:
        response._choice, response._token = self._choice, self._token
        if response._media_type() not in media.HTML:
            is_kept = self.settings.files or response._media_type() in self._types.media_types
            return Gist() if is_kept else None
        if not (self.obeys_noindex() and "noindex" in response._directives):
            return Gist(self._comparing.keys(response))
        # A subclass's own `parse` may well have use for the page.
        if overrides(self, "parse", Site) or self._comparing.is_a_fresh_list(response):
            return None
        return Gist(says_noindex=True, is_unwanted=True)

    @cached_property
    def _comparing(self) -> Comparing:
        return Comparing(self.fields if self._is_built_in else None, self._unique)

    def parse(self, response: Response, trail: tuple[Any, ...] = ()) -> Iterator[Any]:
        if sitemap := self.as_sitemap(response):
            yield sitemap
            return
        kind = "empty" if response.status in (204, 205) else self._begin_reading(response)
        if kind in media.HTML:
            asked = response.redirects[0][0] if response.redirects else response.url
            if self.settings.files and files.why_not(response, asked, True) == WEB_PAGE:
                self.count(counters.PAGES_FOR_FILES)  # a login, or else a page about the file
            yield from self._page(response, trail, is_wanted=kind in self._types.media_types)
        elif kind not in self._types.media_types and self._is_to_be_kept(response):
            yield Later(self._file(response, self._describe_file(response)))
        elif kind not in self._types.media_types:
            yield Skip(f"not HTML but {kind or 'of no stated type'}", kind="not_html")
        elif kind == media.PDF:
            yield Later(self._pdf(response, trail))
        else:
            yield from self._page(documents.from_text(response), trail)

    def _is_to_be_kept(self, response: Response) -> bool:
        return bool(self.settings.files) and not files.why_not(response, response.url, True)

    def _describe_file(self, response: Response) -> dict[str, Any]:
        blank = documents.Document(response, "")
        return {name: None if name == "hash" else PAGE_FIELDS[name](blank) for name in self.fields}

    async def _pdf(self, response: Response, trail: tuple[Any, ...]) -> AsyncIterator[Any]:
        for each in self._page(await documents.from_pdf(response), trail):
            yield each

    def _page(
        self, response: Response, trail: tuple[Any, ...], is_wanted: bool = True
    ) -> Iterator[Any]:
        """A page that is not wanted itself still leads to those that are."""
        said = response._directives if self.obeys_noindex() else ()
        if "noindex" in said:
            yield Skip("the page says noindex", kind="noindex")
        elif is_wanted:
            self._count_content(response)
            yield from () if self._unique else self.describe(response)
        if "nofollow" in said:
            self.count("pages/nofollow")
            self.count("links/nofollow", len(self._new_links(response)))
        elif response.depth != self.settings.depth:
            yield from self._follow(response, Trail(*trail))
        if self._unique and is_wanted and "noindex" not in said:
            yield Later(Unique(self, self.describe).once(response))

    def describe(self, response: Response) -> Iterator[Any]:
        """Yield what is to be kept of a page."""
        if self.gives_outlines:
            yield outlined(response, self.fields, self.allows)
        else:
            yield {name: PAGE_FIELDS[name](response) for name in self.fields}

    def _new_links(self, response: Response) -> list[str]:
        found = response.links(new=True)
        inside = [url for url in found if self.allows(url, response.home)]
        if len(inside) < len(found):
            self.count("links/out_of_scope", len(found) - len(inside))
        return inside

    def _follow(self, response: Response, trail: Trail) -> Iterator[Any]:
        if malformed := len(response.bad_links):
            self.count("links/malformed", malformed)
        links = self._new_links(response)
        if len(links) > self.settings.max_links:
            raise PageLimitError(f"the page has {len(links):,} new links, more than --max-links")
        if refused := self._not_to_follow(response, links):
            yield from refused.values()
            links = [url for url in links if url not in refused]
        verdicts = self._traps.judge(response.url, trail, links) if links else []
        for url, verdict in zip(links, verdicts, strict=True):
            if isinstance(verdict, str):
                yield Skip(verdict, kind="trap", url=url)
            else:
                yield self._request_for(url, verdict, response.home)

    def _not_to_follow(self, response: Response, links: list[str]) -> dict[str, Skip]:
        return self._links_that_act(response, links)

    def _request_for(self, url: str, terms: Followed, home: str) -> Request:
        trail = terms.trail
        link = SiteLink(url, cb_kwargs=None if trail == _NO_TRAIL else {"trail": tuple(trail)})
        if terms.budget:
            link.budget = terms.budget
        return link

    @cached_property
    def _traps(self) -> Traps:
        return Traps(self.settings, datetime.now(UTC).year)

    def gives_failure_items(self) -> bool:
        return self._lists_redirects or overrides(self, "item_for_failure", Site)

    @property
    def _lists_redirects(self) -> bool:
        return "redirects" in self.fields and not self._unique

    def item_for_failure(self, note: ListedRequest, linked_from: list[str]) -> Any:
        """A redirect to a page that was reached another way is in no page's `redirects`."""
        if note.kind != "merged" or not note.redirects:
            return None
        found = {
            "url": note.url,
            "status": note.redirects[0]["status"],
            "redirects": note.redirects,
        }
        return {name: found.get(name) for name in self.fields}
