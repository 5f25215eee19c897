"""Makes a `Call` of a request, with the crawl's own headers, limits and proxy filled in."""

from functools import partial

from msgspec.structs import replace

from silkline.engine.visit.attempt import Attempt
from silkline.engine.visit.local_faults import LocalFaults
from silkline.fetch.file_folder import folder_of
from silkline.fetch.protocol import Call
from silkline.options.request import DIRECT, RequestOptions, options_of
from silkline.rules import identity, media, page_calls, robots, urls
from silkline.rules.headers import overlaid
from silkline.rules.identity import Identity
from silkline.rules.job import Job
from silkline.rules.page_calls import Kind, PageCall
from silkline.spider import Spider
from silkline.spider.request import SAFE_METHODS


class Calls:
    """For a page, for what a rendered page asks for, and for the crawl's own requests."""

    def __init__(self, spider: Spider, identity: Identity, local: LocalFaults) -> None:
        self._spider = spider
        self._identity = identity
        self._local = local
        self._files = folder_of(spider.settings)

    def prepare_page(self, attempt: Attempt, job: Job) -> Call:
        history, login = attempt.history, attempt.lease.login
        url = job.url.partition("#")[0]
        call = self.prepare(attempt, url, job, history.sent)
        call.secret, call.raw = bool(login), job.raw
        if job.file:
            call.wants_body, call.files = lambda _: False, self._files
        elif not job.callback:
            # Given the attempt itself, the call would keep its parsed page alive.
            errors, may_render = attempt.wants_body_errors, attempt.door.may_render(job)
            call.wants_body = partial(self._wants_body, errors, url, may_render)
            call.files = self._files if self._spider.keeps_unread_files else None
        came_back = job.first is not None and job.first.url == job.url
        call.fresh = came_back or _has_had_trouble(attempt)
        if job.from_page and job.method != "GET":
            self._keep_credentials_from_strangers(call, job, job.from_page)
        if job.referrer and (referrer := identity.referrer(job.referrer, job.url)):
            call.headers = {"Referer": referrer, **call.headers}
        if job.headers:
            call.headers = overlaid(call.headers, job.headers)
        if omitted := job.omit_headers:
            call.headers = {k: v for k, v in call.headers.items() if k.lower() not in omitted}
        return call

    def prepare_for_page(self, attempt: Attempt, job: Job, asked: PageCall) -> Call:
        """For a call of the rendered page of `job`. The browser has given it its cookies."""
        options = RequestOptions(method=asked.method, body=asked.body, cookie_jar=None)
        options.timeout, options.proxy, options.max_size = job.timeout, job.proxy, job.max_size
        options.idempotent = asked.method in SAFE_METHODS
        url, authorization = urls.split_credentials(asked.url)
        call = self.prepare(attempt, url, options, attempt.history.sent, job.url)
        call.secret, call.fresh = bool(attempt.lease.login), _has_had_trouble(attempt)
        self._keep_credentials_from_strangers(call, job, job.url)
        if urls.origin_of(url) == urls.origin_of(job.url):
            call.headers = overlaid(call.headers, page_calls.shared_headers(job.headers))
        if authorization:
            call.headers = overlaid(call.headers, {"Authorization": authorization})
        call.headers = page_calls.headers(call.headers, asked.headers)
        if attempt.hooked:
            call.unhooked = attempt.hooked.unhooked()._replace(url=url, body=call.body)
        if asked.kind is Kind.ROBOTS:
            call.max_size, call.truncate = robots.MAX_SIZE, True
        return call

    def _keep_credentials_from_strangers(self, call: Call, job: Job, page: str) -> None:
        """A script on a host that the user did not name cannot act as the user elsewhere."""
        is_elsewhere = urls.origin_of(call.url) != urls.origin_of(page)
        if is_elsewhere and not self._identity.is_named(urls.host_of(page), job):
            call.headers = self._identity.public_headers

    def _wants_body(self, errors: list[Exception], url: str, may_render: bool, stated: str) -> bool:
        if may_render and stated in media.HTML:
            return True
        try:
            wants = self._spider.wants_body
            likely = media.likely_type(stated, url)
            return wants(stated) or (likely != stated and wants(likely))
        except Exception as error:  # libcurl would report it as a broken transfer
            errors.append(error)
            return False

    def prepare(
        self,
        attempt: Attempt,
        url: str,
        options: RequestOptions,
        sent: int,
        page: str | None = None,
    ) -> Call:
        """Fill in the crawl's own options and headers. Each time `sent` gets the next proxy.

        `page` is the rendered page that asks for it, if that is not one that the job came from.
        """
        settings, job, host = attempt.settings, attempt.job, urls.host_of(url)
        if settings.hosts and urls.origin_of(url) != attempt.lease.origin:
            settings = attempt.door.settings_for(replace(job, url=url))
        filled = options_of(options)
        filled["timeout"] = options.timeout or settings.timeout
        filled["max_size"] = max(options.max_size or int(settings.max_size), 1)
        call = Call(url=url, **filled)
        call.headers = self._identity.headers(job, urls.origin_of(url))
        if call.proxy == DIRECT:
            call.proxy, call.is_direct = None, True
        elif settings.proxy and not call.proxy:
            call.proxy = self._local.proxy_for(attempt, url, settings.proxy, sent)
        elif settings.hosts and not call.proxy:
            call.is_direct = any(
                "proxy" in settings.hosts.get(name, ()) for name in urls.names_of(url)
            )
        is_named, page = self._identity.is_named(host, job), page or job.from_page
        if page and (origin := urls.origin_of(url)) != urls.origin_of(page):
            is_named = self._identity.names_origin(origin)
        call.public_only = not (settings.allow_private or is_named)
        return call


def _has_had_trouble(attempt: Attempt) -> bool:
    """If so, or for a login, a reply from `--cache` or from the memory will not do."""
    history = attempt.history
    return bool(history.used or history.logouts or history.withheld or attempt.lease.login)
