"""The cookies of `--cookies` that a crawl is to start with."""

import logging
import time
from hashlib import blake2b
from pathlib import Path

from silkline.errors import UsageError
from silkline.options import cookie_file
from silkline.options.cookie_file import Cookie
from silkline.rules import cookies, scope, urls
from silkline.spider import Spider
from silkline.store.protocol import Batch, Cookies, Store

log = logging.getLogger("silkline")
_MEMO = "given cookies"


class GivenCookies:
    """An export often has a browser's every cookie. Only those of the crawl's domains are taken."""

    def __init__(self, spider: Spider, seeds: list[str], domains: tuple[str, ...]) -> None:
        self._cookies: Cookies = {}
        if not (path := spider.settings.cookies):
            return
        try:
            found = _for_crawl(cookie_file.read(Path(path)), {*map(urls.host_of, seeds)}, domains)
        except (OSError, ValueError) as error:
            why = error.strerror if isinstance(error, OSError) else error
            raise UsageError(f"cannot use the cookies in {path}: {why}") from None
        self._cookies = cookies.changes([], [cookie.line() for cookie in found], "")

    async def give(self, store: Store, run: str) -> None:
        """Once a run for each file, or a resume would undo what the site has set since.

        It closes `store`, which is not the worker's own, as that is yet to hear of the cookies.
        """
        mark = blake2b(b"\n".join([run.encode(), *self._cookies.values()])).digest()
        try:
            if await store.memo(_MEMO) != mark:
                await store.settle(Batch(cookies=self._cookies, memos={_MEMO: mark}))
        finally:
            await store.close()


def _for_crawl(found: list[Cookie], hosts: set[str], domains: tuple[str, ...]) -> list[Cookie]:
    sites = {*map(_site_of, (*hosts, *domains))}
    ours = [
        cookie._replace(domain=domain)
        for cookie in found
        for domain in ([cookie.domain] if cookie.domain else sorted(hosts))
        if not sites or _site_of(domain) in sites
    ]
    if not ours:
        others = sorted({cookie.domain.lstrip(".") for cookie in found if cookie.domain})
        if not others:
            raise ValueError("they name no domain, and the spider has no start_urls")
        raise ValueError(f"none is for {_some(sorted(sites))}; they are for {_some(others)}")
    expired = [cookie for cookie in ours if 0 < cookie.expires < time.time()]
    if len(expired) == len(ours):
        raise ValueError("those for this site have all expired; export them anew")
    if expired:
        log.warning("These cookies have expired: %s", _some([each.name for each in expired]))
    return [cookie for cookie in ours if cookie not in expired]


def _site_of(domain: str) -> str:
    """An IPv6 address has brackets in a URL, and none in a cookie."""
    return scope.domain_of(domain.lstrip(".")).strip("[]")


def _some(names: list[str]) -> str:
    return ", ".join(name[:60] for name in names[:3]) + " and others" * (len(names) > 3)
