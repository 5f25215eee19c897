"""The one way into the queue. Whether a request is queued, and on what terms, is decided here.

A link is not followed if:

- the spider never yields it. `site/crawl.py` leaves out links that are malformed, outside
  `--scope`, on a `nofollow` page or one past `--max-links`, or likely traps;
- it is a duplicate, not a web URL, deeper than `--depth` or out of scope (`_link`, below). A
  redirect out of scope ends the same way;
- once it is leased, robots.txt forbids it or its origin has been given up on
  (`visit/robots_probe.py`), it is past a trap's budget (`visit/budgets.py`), or it proves to be at
  a private address that the user did not name (`Call.public_only`).
"""

import os
from enum import Enum, auto
from typing import TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from silkline.engine.known_urls import KnownUrls
from silkline.engine.records import skip_record
from silkline.errors import Skip, UsageError
from silkline.extract.allowance import check_copies
from silkline.options.messages import without_password
from silkline.options.request import options_of
from silkline.options.settings import Settings
from silkline.options.steps import acting_steps
from silkline.rules import pace, redirects, scope, urls
from silkline.rules.identity import Identity
from silkline.rules.job import Job, encode_job
from silkline.rules.shapes import Lead
from silkline.spider import Spider, stored_arguments, tally
from silkline.spider.hooks import Outgoing
from silkline.spider.request import Request
from silkline.spider.site_link import SiteLink
from silkline.spider.spider import overrides
from silkline.store.protocol import DOWNLOAD, Entry, Results

_COUNTED_REPEATS = 200_000
# The options that a hook may change for one attempt.
_OF_AN_ATTEMPT = (
    *("method", "headers", "omit_headers", "body", "cookies", "cookie_jar", "proxy", "timeout"),
    *("max_size", "retries", "accept_status", "follow_redirects"),
)
_OF_A_HOST = ("delay", "per_host", "proxy")
AnyRequest = TypeVar("AnyRequest", bound=Request)


class Source(Enum):
    """Where a request comes from, if not from a page."""

    START = auto()  # `start_urls` or `start()`
    LOGIN = auto()  # `login()`
    ADD_REQUEST = auto()  # `Spider.add_request()`
    ADD_COMMAND = auto()  # `silkline add`
    REDIS = auto()  # a key that other programs push to


class Page(Struct):
    """The page that a link was found on."""

    job: Job
    depth: int
    login: int  # the session whose login it is a step of, or 0
    offered: dict[str, int]  # filled with the links that it queues, and their depths
    node: bytes = b""  # if the run has a feed
    leads_to_a_post: bool = False
    lead: Lead = Lead()  # for its links


class Door:
    """Makes the store's entries of a spider's requests, and decides their scope, trust and key."""

    def __init__(self, spider: Spider, identity: Identity, by_domain: bool) -> None:
        self.by_domain = by_domain
        self.known = KnownUrls()
        self._spider = spider
        self._identity = identity
        self._mode = spider.settings.render_mode
        self._remembers = spider.settings.remembers_pages
        self._goes_by_url = not overrides(spider, "fingerprint_request")
        self._repeats: dict[bytes, int] = {}
        self._seeds_read = 0
        self._of_hosts: dict[tuple[int, tuple[str, ...]], Settings] = {}

    def admit(self, request: Request | str, source: Page | Source, into: Results) -> None:
        """Add a request to some results, or the reason why it is not to be fetched."""
        request = Request(request) if isinstance(request, str) else request
        if isinstance(source, Page):
            self._link(request, source, into)
        else:
            self._seed(request, source, into)

    def _link(self, request: Request, page: Page, into: Results) -> None:
        depth = page.depth + (not (request.aside or page.job.aside))
        page.leads_to_a_post |= request.method not in ("GET", "HEAD")
        is_plain = (
            self._goes_by_url
            and request.method == "GET"
            and not (request.dont_filter or request.body or request.aside or request.render)
        )
        if is_plain and not page.login and self.known.has(request.url, depth):
            tally.count("duplicates")
            return
        url = _web_url(request.url, page.job.url)
        url = url and url + self._route(request)
        limit, parent = self._spider.settings.depth, page.job
        inherited = max(len(parent.url), len(parent.seed), len(parent.home or ""))
        check_copies(inherited, len(into.entries) + len(into.records))
        if not url:
            why = "not an http or https URL"
            if page.login:
                raise UsageError(f"the login leads to {without_password(request.url)!r}, {why}")
            reason = Skip(why, kind="bad_url", url=request.url)
            into.records.append(skip_record(reason, page.job.url))
        elif page.login:  # a step of a login has no depth or scope, and may repeat a URL
            into.entries.append(self.entry(self._job(request, url, page.job), None, 0, page.login))
        elif limit is not None and depth > limit:
            tally.count("links/too_deep")
        elif self.is_in_scope(job := self._job(request, url, page.job)):
            job.parent = page.node
            if isinstance(request, SiteLink):
                job.lead = (
                    replace(page.lead, budget=request.budget) if request.budget else page.lead
                )
            into.entries.append(self.entry(job, None if job.dont_filter else self.key(job), depth))
            if is_plain:
                page.offered[url] = depth
        else:
            reason = Skip("out of scope", kind="scope", url=job.url)
            into.records.append(skip_record(reason, job.referrer))

    def download(self, request: Request, page: Page) -> Entry | None:
        """For an item's file, which has no depth or scope. None if it has no http or https URL."""
        if not (url := _web_url(request.url, page.job.url)):
            return None
        job = self._job(request, url, page.job)
        job.file, job.aside, job.priority = self.file_key(request), True, DOWNLOAD
        job.accept_status = frozenset()
        return self.entry(job, job.file)

    def file_key(self, request: Request) -> bytes:
        """Those that may get different replies are different files."""
        headers = sorted(
            (k.lower(), v) for k, v in request.headers.items() if k.lower() != "referer"
        )
        terms = headers, request.cookies, request.cookie_jar, request.max_size
        return urls.fingerprint(request.url, "FILE", msgspec.msgpack.encode(terms))

    def errand(self, request: Request, page: Job | None) -> Entry:
        """For a request that the spider waits for. It has no depth, and may repeat."""
        if not (url := _web_url(request.url, page.url if page else request.url)):
            raise UsageError(f"{without_password(request.url)!r} is not an http or https URL")
        if request.render:
            raise UsageError("a request that the spider waits for cannot be rendered")
        job = self._job(request, url, page)
        job.aside, job.added = True, job.added or not page
        return self.entry(job, None)

    def successor(self, request: Request, job: Job) -> Job:
        """For a request that a hook puts in the place of `job`. Raises `Skip`."""
        new = self._job(request, self._in_scope(request.url, job) + self._route(request), job)
        new.referrer, new.parent = job.referrer, job.parent
        new.aside, new.file = job.aside, job.file
        new.replacements = job.replacements + 1
        return new

    def changed(self, job: Job, request: Request) -> Job:
        """`job` as a hook would have it sent this once. Raises `Skip` or `UsageError`."""
        checked = Request(request.url, **{name: getattr(request, name) for name in _OF_AN_ATTEMPT})
        new = replace(job, **{name: getattr(checked, name) for name in _OF_AN_ATTEMPT})
        if checked.url == job.url:
            return new
        new.url, authorization = urls.split_credentials(self._in_scope(checked.url, job))
        if urls.origin_of(new.url) != urls.origin_of(job.url):
            added = dict(new.headers.items() - job.headers.items())
            new.headers = redirects.headers_for(new.url, job.url, new.headers) | added
            new.cookies = [cookie for cookie in new.cookies if cookie not in job.cookies]
        if authorization:
            new.headers = {"Authorization": authorization, **new.headers}
        return new

    def _in_scope(self, link: str, job: Job) -> str:
        if not (url := _web_url(link, job.url)):
            raise Skip("a hook led it to what is not an http or https URL", kind="bad_url")
        if not self.is_in_scope(replace(job, url=url)):
            raise Skip(f"a hook led it out of scope, to {urls.host_of(url)}", kind="scope")
        return url

    def _seed(self, request: Request, source: Source, into: Results) -> None:
        url = urls.seed_url(request.url).partition("#")[0] + self._route(request)
        job = self._job(request, url, None)
        # The login is sent before `start()` is read. With no `start_urls` to say which origins the
        # user's credentials are for, its own URLs have to count as seeds.
        if source is Source.START or (source is Source.LOGIN and not self._identity.knows_a_seed):
            self._identity.name_host(urls.host_of(job.url))
            if self._identity.meet_seed(origin := urls.origin_of(job.url)):
                into.links.append((seed_origin_key(origin), origin))
        else:
            job.added, job.from_redis = True, source is Source.REDIS
        job.needs_fingerprint = source is Source.ADD_COMMAND
        into.entries.append(self.entry(job, self._seed_key(job, source)))

    def _seed_key(self, job: Job, source: Source) -> bytes | None:
        if source is Source.START:
            self._seeds_read += 1
            return self._repeat_key(self.key(job)) if job.dont_filter else self.key(job)
        # As in scrapy-redis, a seed that is pushed again is fetched again. Not so for a site
        # crawl, which gives each page once.
        repeats = source is Source.REDIS and not self._spider.merge_redirects
        return None if repeats or job.dont_filter or source is Source.LOGIN else self.key(job)

    def _repeat_key(self, key: bytes) -> bytes:
        """`start()` is read again on a resume, so even an unfiltered seed needs a steady key."""
        if key in self._repeats or len(self._repeats) < _COUNTED_REPEATS:
            self._repeats[key] = self._repeats.get(key, 0) + 1
            return urls.fingerprint(str(self._repeats[key]), "SEED", key)
        return urls.fingerprint(f"at {self._seeds_read}", "SEED", key)

    def rewind_start(self) -> None:
        """`start()` is about to be read from the top."""
        self._repeats, self._seeds_read = {}, 0

    def _job(self, request: Request, url: str, parent: Job | None) -> Job:
        url, authorization = urls.split_credentials(url)
        job = Job(url, url, **options_of(request))
        if parent:
            job.seed, job.home, job.referrer = parent.seed, parent.home, parent.url
            job.added, job.from_redis = parent.added, parent.from_redis
        if authorization and urls.origin_of(url) not in self._identity.credentials:
            job.headers = {"Authorization": authorization, **job.headers}
        if request.callback or request.errback or request.cb_kwargs:
            job.callback, job.errback, job.cb_kwargs = stored_arguments.of(request, self._spider)
        return job

    def may_render(self, request: Request | Job) -> bool:
        if request.render is None:
            return self._mode != "never" and not request.aside
        return bool(request.render)

    def _route(self, request: Request) -> str:
        return urls.route_of(request.url) if "#" in request.url and self.may_render(request) else ""

    def must_render(self, job: Job) -> bool:
        """Whether it is known beforehand that its page is to be rendered."""
        if self._mode == "never" and not job.render:
            return False
        is_sure = job.render or job.needs_rendering or self._mode == "always" or "#" in job.url
        return bool(is_sure) and self.may_render(job)

    def settings_for(self, job: Job) -> Settings:
        """With those that the setting `hosts` has for its host, but for what `Identity` sends."""
        settings = self._spider.settings_at(job.url, job.home or job.seed)
        if not settings.hosts:
            return settings
        names = tuple(name for name in urls.names_of(job.url)[::-1] if name in settings.hosts)
        if names and (key := (id(settings), names)) not in self._of_hosts:
            own = {
                k: v for name in names for k, v in settings.hosts[name].items() if k in _OF_A_HOST
            }
            self._of_hosts[key] = settings.replace(**own)
        return self._of_hosts[id(settings), names] if names else settings

    def paces(self) -> dict[str, tuple[float, int]]:
        """For `Batch.paces`. Hosts that share a pace get the slowest of theirs."""
        settings, found = self._spider.settings, dict[str, tuple[float, int]]()
        for name, own in settings.hosts.items():
            if "delay" in own or "per_host" in own:
                host = scope.pace_name(f"http://{name}/", self.by_domain)
                delay = own.get("delay", settings.delay) * pace.MARGIN
                slots = own.get("per_host", settings.per_host)
                other_delay, other_slots = found.get(host, (delay, slots))
                found[host] = max(delay, other_delay), min(slots, other_slots)
        return found

    def is_in_scope(self, job: Job) -> bool:
        return job.aside or self._spider.allows(job.url, job.home or job.seed)

    def key(self, job: Job) -> bytes:
        """What the seen-set knows a request by."""
        if self._goes_by_url:
            key = self._spider.fingerprint(job.url, job.method, job.body)
        else:
            key = self._spider.fingerprint_request(self.outgoing(job))
        if job.aside:  # a link to a sitemap must not stand in for reading it
            return urls.fingerprint("aside", body=key)
        # Nor a page as served for the page as rendered, or for what steps make of it.
        if job.render and ((acting := acting_steps(job.render)) or self._mode != "always"):
            return urls.fingerprint("render", body=key + msgspec.msgpack.encode(acting))
        return key if len(key) == urls.KEY_BYTES else urls.fingerprint("", body=key)

    def entry(self, job: Job, key: bytes | None, depth: int = 0, login: int = 0) -> Entry:
        """With no `key`, the entry is queued whether or not it has been seen."""
        return Entry(
            key or os.urandom(urls.KEY_BYTES),
            urls.origin_of(job.url),
            scope.pace_name(job.url, self.by_domain),
            encode_job(job),
            depth,
            job.priority,
            key is not None,
            login,
            job.is_put_off or self.must_render(job),
            # A sitemap says which pages to ask for.
            goes_first=job.aside and self._remembers and not job.file,
        )

    def request(self, job: Job) -> Request:
        """The request as the spider made it."""
        return self._request(job.asked, Request)

    def outgoing(self, job: Job) -> Outgoing:
        """The request at the hop that it has come to."""
        request = self._request(job, Outgoing)
        request.referrer, request.redirects = job.referrer, job.redirects
        return request

    def _request(self, job: Job, kind: type[AnyRequest]) -> AnyRequest:
        return kind(
            job.url,
            job.callback and getattr(self._spider, job.callback, job.callback),
            errback=job.errback and getattr(self._spider, job.errback, job.errback),
            cb_kwargs=stored_arguments.unpack(job.cb_kwargs),
            **options_of(replace(job, priority=0) if job.priority == DOWNLOAD else job),
        )


def _web_url(link: str, base: str) -> str | None:
    try:
        url = urls.follow(link, base)
    except ValueError:
        return None
    return url if urls.is_web(url) else None


def seed_origin_key(origin: str) -> bytes:
    """The store has a link to this key if a seed is on the origin; see `seeds/origins.py`."""
    return urls.fingerprint(origin, "ORIGIN")
