"""From a spider's requests to the store's entries, and back."""

import os
from collections.abc import Container

import msgspec

from silkline.errors import Skip, UsageError
from silkline.options.values import without_password
from silkline.report import ListedRequest
from silkline.rules import urls
from silkline.rules.job import Job
from silkline.spider import Spider, stored_arguments, tally
from silkline.spider.request import Callback, Request
from silkline.store.protocol import Entry, Record, Results

encode = msgspec.msgpack.Encoder().encode
decode_job = msgspec.msgpack.Decoder(Job).decode
_KNOWN = 20_000


class Known:
    """Recent URLs that the store is known to have, and the least depth it has them at."""

    def __init__(self) -> None:
        self._new: dict[str, int] = {}
        self._old: dict[str, int] = {}

    def has(self, url: str, depth: int) -> bool:
        known = self._new.get(url)
        if known is None and (known := self._old.get(url)) is not None:
            self._new[url] = known
        return known is not None and known <= depth

    def forget(self) -> None:
        self._new, self._old = {}, {}

    def learn(self, offered: dict[str, int]) -> None:
        self._new.update(offered)
        if len(self._new) > _KNOWN:
            self._old, self._new = self._new, {}


class Parent(msgspec.Struct):
    """The page that a request was found on."""

    job: Job
    depth: int
    login: int


class Jobs:
    def __init__(self, spider: Spider, has_credentials: Container[str]) -> None:
        self._spider = spider
        self._has_credentials = has_credentials
        self.known = Known()

    def admit(
        self, request: Request, parent: Parent, results: Results, offered: dict[str, int]
    ) -> None:
        """Add a callback's request to its results, or the reason why it is not to be fetched."""
        depth = parent.depth + (not (request.aside or parent.job.aside))
        plain = request.method == "GET" and not (
            request.dont_filter or request.body or request.aside
        )
        if plain and not parent.login and self.known.has(request.url, depth):
            tally.count("duplicates")
            return
        try:
            url = urls.follow(request.url, parent.job.url)
        except ValueError:
            url = ""
        limit = self._spider.settings.depth
        if not urls.is_web(url):
            why = "not an http or https URL"
            if parent.login:
                raise UsageError(f"the login leads to {without_password(request.url)!r}, {why}")
            results.records.append(
                skipped(Skip(why, kind="bad_url", url=request.url), parent.job.url)
            )
        elif parent.login:
            results.entries.append(entry(self.job(request, url, parent.job), None, 0, parent.login))
        elif limit is not None and depth > limit:
            tally.count("links/too_deep")
        else:
            job = self.job(request, url, parent.job)
            if job.aside or self._spider.allows(job.url, job.home or job.seed):
                results.entries.append(
                    entry(job, None if request.dont_filter else self.key(job), depth)
                )
                if plain:
                    offered[url] = depth
            else:
                reason = Skip("out of scope", kind="scope", url=job.url)
                results.records.append(skipped(reason, job.referrer))

    def seed(self, found: str | Request) -> Job:
        request = Request(found) if isinstance(found, str) else found
        return self.job(request, urls.seed_url(request.url), None)

    def job(self, request: Request, url: str, parent: Job | None) -> Job:
        url, authorization = urls.split_credentials(url)
        headers = request.headers
        if authorization and urls.origin_of(url) not in self._has_credentials:
            headers = {"Authorization": authorization, **headers}
        return Job(
            url=url,
            seed=parent.seed if parent else url,
            home=parent.home if parent else None,
            referrer=parent.url if parent else None,
            fed=parent.fed if parent else False,
            callback=self._name(request.callback),
            errback=self._name(request.errback),
            kwargs=stored_arguments.pack(request.cb_kwargs) if request.cb_kwargs else None,
            method=request.method,
            headers=headers,
            body=request.body,
            priority=request.priority,
            once=not request.idempotent,
            retries=request.retries,
            accept=request.accept_status,
            timeout=request.timeout,
            proxy=request.proxy,
            max_size=request.max_size,
            aside=request.aside,
            unfiltered=request.dont_filter,
            follow=request.follow_redirects,
            cookies=request.cookies,
            jar=request.cookie_jar,
        )

    def key(self, job: Job) -> bytes:
        key = self._spider.fingerprint(job.url, job.method, job.body)
        if job.aside:  # a link to a sitemap must not stand in for reading it
            return urls.fingerprint("aside", body=key)
        return key if len(key) == urls.KEY_BYTES else urls.fingerprint("", body=key)

    def _name(self, callback: Callback | None) -> str | None:
        if callback is None:
            return None
        name = callback if isinstance(callback, str) else getattr(callback, "__name__", "")
        method = getattr(self._spider, name, None)
        if not callable(method) or not (isinstance(callback, str) or method == callback):
            raise UsageError(
                f"the callback {name or callback!r} cannot be stored: it must be a method of"
                f" {type(self._spider).__name__}, with any arguments in cb_kwargs"
            )
        return name

    def request(self, job: Job) -> Request:
        """The request as the spider made it."""
        job = job.first or job
        return Request(
            job.url,
            job.callback and getattr(self._spider, job.callback, job.callback),
            errback=job.errback and getattr(self._spider, job.errback, job.errback),
            method=job.method,
            headers=job.headers,
            body=job.body,
            cb_kwargs=stored_arguments.unpack(job.kwargs),
            priority=job.priority,
            retries=job.retries,
            idempotent=not job.once,
            accept_status=job.accept,
            timeout=job.timeout,
            proxy=job.proxy,
            max_size=job.max_size,
            aside=job.aside,
            dont_filter=job.unfiltered,
            follow_redirects=job.follow,
            cookies=job.cookies,
            cookie_jar=job.jar,
        )


def entry(job: Job, key: bytes | None, depth: int = 0, login: int = 0) -> Entry:
    """With no `key`, the entry is queued whether or not it has been seen."""
    return Entry(
        key or os.urandom(urls.KEY_BYTES),
        urls.origin_of(job.url),
        urls.host_of(job.url),
        encode(job),
        depth,
        job.priority,
        key is not None,
        login,
    )


def record(
    note: ListedRequest,
    skipped: bool,
    *counters: str,
    retry: Entry | None = None,
    key: bytes | None = None,
) -> Record:
    note.message = without_password(note.message).encode(errors="replace").decode()[:2000]
    kind = f"{'skipped' if skipped else 'failed'}/{note.kind}"
    return Record(msgspec.json.encode(note), [kind, *counters], skipped, retry, key)


def skipped(reason: Skip, referrer: str | None) -> Record:
    """The line for a URL that is not queued. It is listed once, however often it is found."""
    url = without_password((reason.url or "")[:2000]).encode(errors="replace").decode()
    note = ListedRequest(url=url, kind=reason.kind, message=str(reason), referrer=referrer)
    # Not the URL's own key, as another page may yet lead to it on better terms.
    return record(note, True, key=urls.fingerprint(url, "SKIP"))
