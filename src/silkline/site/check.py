"""The spider behind `silkline check`."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

from silkline.errors import PageLimitError, Skip, UsageError
from silkline.extract import references, shells
from silkline.extract.references import Reference
from silkline.options.messages import without_password
from silkline.options.settings import Settings
from silkline.report import ListedRequest
from silkline.rules import counters, logins, media, unjudged
from silkline.rules.headers import media_type
from silkline.rules.scope import Scope
from silkline.rules.shapes import Gist, is_plain_path
from silkline.rules.traps import Followed
from silkline.site.crawl import Site
from silkline.site.gists import Comparing
from silkline.spider.callbacks import Anchors, Link
from silkline.spider.request import Request
from silkline.spider.response import Failure, Response

BROKEN_SKIPS = ("bad_url", "no_anchor")
# Another's host is not worth a long wait. What the user has set holds for it all the same.
_FOR_OUTSIDE = Settings(timeout=10, retries=1, patience=5, max_wait=10)
_FIRST_BYTES = {"Range": "bytes=0-1023", "Accept-Encoding": "identity"}
_EMPTY_FILE = 416
_FOR_A_SCRIPT = "only a script can make an address of this link"


class Check(Site):
    """Crawls a site, and gives an item for each broken link with every page that links to it.

    This is `silkline check`. With `external`, links that leave the scope are tried too, but not
    followed further. `assets` adds images, scripts, styles and media, and `fragments` the anchors
    that links name.
    """

    settings = Settings(
        again=True,
        ignore_meta_robots=True,
        fail_if=("failed > 0", *(f"skipped/{kind} > 0" for kind in (*BROKEN_SKIPS, "unchecked"))),
        min_items=0,
        max_failed=100,
        max_shrink=100,
    )
    always_publish = True
    can_retry_failed = False
    merge_redirects = False  # a link is judged by where it leads, whoever else goes there
    tries_every_link = True
    one_item_per_url = True

    def __init__(
        self,
        *seeds: str,
        seed_files: Iterable[str] = (),
        scope: str = "host",
        include: str | Iterable[str] = (),
        exclude: str | Iterable[str] = (),
        sitemap: bool = False,
        external: bool = False,
        assets: bool = False,
        fragments: bool = False,
        login: str | None = None,
        login_fields: Mapping[str, str] | Iterable[str] | None = None,
    ) -> None:
        super().__init__(
            *seeds,
            seed_files=seed_files,
            scope=scope,
            include=include,
            exclude=exclude,
            sitemap=sitemap,
            login=login,
            login_fields=login_fields,
        )
        self._not_excluded = Scope("any", (), self._terms["exclude"])
        self._external, self._assets, self._fragments = external, assets, fragments
        self.skips_with_items = BROKEN_SKIPS if fragments else ("bad_url",)
        self._own = Scope("host" if scope == "prefix" else scope)
        for seed in self.start_urls.first:
            self._own.add(seed)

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
        terms = {"command": "check", "fields": None, "external": self._external}
        more = {"assets": self._assets, "fragments": self._fragments}
        return super().definition() | terms | {name: True for name in more if more[name]}

    def allows(self, url: str, home: str) -> bool:
        return self._not_excluded.allows(url, home) if self._external else self._is_read(url, home)

    def _is_read(self, url: str, home: str) -> bool:
        return super().allows(url, home)

    def settings_at(self, url: str, home: str) -> Settings:
        return self.settings if self._own.allows(url, home) else self._for_outside

    @cached_property
    def _for_outside(self) -> Settings:
        return _FOR_OUTSIDE.replace(**self.settings.given())

    def excuse_for(self, failure: Failure, url: str, home: str) -> Skip | None:
        is_outside, was_sent = not self._own.allows(url, home), failure.attempts > 0
        if not unjudged.says_nothing(failure.kind, failure.status, was_sent, is_outside):
            return None
        # With its seed or its whole host out of reach, the site has not been checked.
        is_a_gap = not is_outside and (url == home or not was_sent)
        return Skip(failure.message, kind="unchecked" if is_a_gap else "unjudged")

    @cached_property
    def _comparing(self) -> Comparing:
        return Comparing((), by_text_alone=False)

    def gist_of(self, response: Response) -> Gist | None:
        if not (self._is_read(response.url, response.home) and (gist := super().gist_of(response))):
            return None
        says_noindex = "noindex" in response._directives
        # A folder of plain pages that say so, such as an old manual's, has links worth checking.
        is_unwanted = says_noindex and not is_plain_path(response.url)
        if is_unwanted and self._comparing.is_a_fresh_list(response):
            is_unwanted = False
        return Gist(gist.keys, says_noindex, is_unwanted)

    def parse(self, response: Response, trail: tuple[Any, ...] = ()) -> Iterator[Any]:
        is_page = response._media_type() in media.HTML
        if self._assets and response.request.aside:
            if is_page and media.looks_like_html(response.text):
                yield Skip("a web page came in the place of the file", kind="unjudged")
            return
        if self._fragments and is_page:
            yield from _anchors_of(response)
        if self._is_read(response.url, response.home):
            yield from super().parse(response, trail)

    def parse_asset(self, response: Response) -> Iterator[Request]:
        """Some servers answer HEAD wrongly, so all but a plain yes is asked again."""
        if response.status >= 300 or media_type(response.headers) in media.HTML:
            asked = response.request.url
            yield Request(asked, aside=True, headers=_FIRST_BYTES, accept_status=self._for_a_file)

    @property
    def _for_a_file(self) -> Any:
        accepted = self.settings.accept_status
        return accepted if accepted == "all" else {*accepted, _EMPTY_FILE}

    def describe(self, response: Response) -> Iterator[Any]:
        home, texts = response.home, dict[str, str]()
        for link in response._references:
            texts[link.url] = texts.get(link.url) or link.text
            anchor = self._fragments and references.anchor_named(link.fragment)
            if anchor and self.allows(link.url, home):
                yield Link(link.url, link.text, anchor)
        for url in response.links():
            if self.allows(url, home):
                page = url.partition("#")[0]
                yield Link(url if self._is_read(url, home) else page, texts.get(page, ""))
        yield from self._malformed(response.bad_links)
        if self._assets:
            yield from self._try_assets(response)

    def _try_assets(self, response: Response) -> Iterator[Any]:
        found = {each.url: each for each in references.assets(response.tree, response._resolver)}
        if len(found) > self.settings.max_links:
            raise PageLimitError(f"the page embeds {len(found):,} files, more than --max-links")
        for url, asset in found.items():
            if not self._not_excluded.allows(url, response.home):
                continue
            if not (self._external or self._own.allows(url, response.home)):
                self.count(counters.OUTSIDE_ASSETS)
                continue
            yield Link(url, asset.text)
            if unjudged.is_for_a_script(url, "", is_marked=False):
                yield Skip(_FOR_A_SCRIPT, kind="unjudged", url=url)
            else:
                yield Request(url, self.parse_asset, method="HEAD", aside=True, accept_status="all")

    def _not_to_follow(self, response: Response, links: list[str]) -> dict[str, Skip]:
        home, new = response.home, {*links}
        found = super()._not_to_follow(response, [u for u in links if self._own.allows(u, home)])
        for link in response._references:
            if link.url in new and unjudged.is_for_a_script(
                link.url, link.fragment, _is_marked(link)
            ):
                found[link.url] = Skip(_FOR_A_SCRIPT, kind="unjudged", url=link.url)
        return found

    def _request_for(self, url: str, terms: Followed, home: str) -> Request:
        request = super()._request_for(url, terms, home)
        if self._external and not self._is_read(url, home):
            request.render = False  # it only has to answer
        return request

    def listed(self, pages: list[str], malformed: list[str]) -> Iterator[Any]:
        yield from map(Link, pages)
        yield from super().listed(pages, [])
        yield from self._malformed(malformed)

    def _malformed(self, links: list[str]) -> Iterator[Any]:
        for link in links[: self.settings.max_links]:
            text = without_password(link.strip())[:1000]  # as it is listed, so that the two match
            if unjudged.PLACEHOLDER.search(text):
                yield Skip("an example, not an address", kind="placeholder", url=text)
            elif not any(re.search(pattern, text) for pattern in self._terms["exclude"]):
                yield Link(text)
                yield Skip("not a valid URL", kind="bad_url", url=text)

    def gives_failure_items(self) -> bool:
        return True

    def item_for_failure(self, note: ListedRequest, linked_from: list[str]) -> dict[str, Any]:
        pages = sorted(linked_from) or list(filter(None, [note.referrer]))
        return {
            "url": note.url,
            "status": note.status,
            "error": f"{note.kind}: {note.message}",
            "linked_from": [*map(str, pages)],
            "link_texts": [getattr(page, "text", "") for page in pages],
        }


def _is_marked(link: Reference) -> bool:
    return any("email" in name and name.startswith("data-") for name in link.node.attributes)


def _anchors_of(response: Response) -> Iterator[Anchors]:
    if response.tree.css_first("meta[http-equiv=refresh i][content*=url i]:not(noscript *)"):
        return  # it only leads to the page that has them
    body = response.body
    is_shell = not response.rendered and shells.may_be_shell(body) and shells.look_at(body).is_shell
    is_diverted = response.redirects and logins.is_named_like_one(response.url)
    yield Anchors(None if is_shell or is_diverted else references.anchors(response.tree))
