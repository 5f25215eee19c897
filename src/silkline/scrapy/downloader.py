"""Runs a project's downloader middlewares inside silkline's hooks.

Scrapy's own are left out, but keep their places. On the way out, those that add a default do so
there. On the way back, a reply that silkline will follow or retry goes no further than they do.
"""

from collections.abc import Awaitable, Callable
from copy import copy
from dataclasses import dataclass
from typing import Any, NoReturn, cast

from scrapy.downloadermiddlewares.retry import get_retry_request
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response as Page
from scrapy.utils.defer import ensure_awaitable
from scrapy.utils.deprecate import argument_is_required
from scrapy.utils.misc import load_object
from scrapy.utils.response import response_status_message

import scrapy
from scrapy import signals
from silkline.errors import Skip, UsageError
from silkline.options.settings import Settings
from silkline.rules import identity, redirects
from silkline.rules.headers import Headers
from silkline.scrapy import arrivals, replies
from silkline.scrapy.admission import Admission
from silkline.scrapy.arrivals import Arrivals
from silkline.scrapy.components import stock_name
from silkline.scrapy.crawler import Crawler
from silkline.scrapy.requests import Translator
from silkline.spider.hooks import Outgoing
from silkline.spider.request import Request
from silkline.spider.response import Failure, Response

_Step = str | Callable[..., Awaitable[Any]]  # the name of one of Scrapy's own, or a method
_OF_THE_DOWNLOADER = (signals.request_reached_downloader, signals.request_left_downloader)
_SIGNALS = frozenset([*arrivals.SIGNALS, *_OF_THE_DOWNLOADER])


@dataclass
class Carried:
    """Scrapy's objects for one attempt, so that a callback gets what the middlewares made."""

    request: scrapy.Request
    page: Page | None = None
    error: Exception | None = None  # for the errback
    is_replaced: bool = False  # so no errback is to hear what becomes of it
    has_left: bool = False  # it passed every `process_request`
    # What the request held when the site's answer came. None if a middleware gave the answer.
    as_sent: tuple[Any, ...] | None = None

    def contents(self) -> tuple[Any, ...]:
        request = self.request
        return dict(request.meta), list(request.headers.items()), copy(request.cookies)


def carried_by(sent: Request | None) -> Carried | None:
    return cast("Carried | None", getattr(sent, "carried", None))


class Downloader:
    """Scrapy's side of `before_send`, `after_reply` and `after_fault`."""

    def __init__(self, crawler: Crawler, translator: Translator, admission: Admission) -> None:
        self._crawler = crawler
        self._translator = translator
        self._admission = admission
        self._settings = Settings()
        self._steps: dict[str, list[_Step]] = {"request": [], "response": [], "exception": []}

    def open(self, settings: Settings) -> None:
        crawler, self._settings = self._crawler, settings
        for component in crawler.components.downloader if self._translator.leaves_defaults else ():
            name = stock_name(component)
            built = None if name else crawler.build(component)
            for kind, steps in self._steps.items():
                if step := name or self._method(built, f"process_{kind}"):
                    steps.insert(len(steps) if kind == "request" else 0, step)
            if name == "HttpCompression":  # for an answer that a middleware got by its own means
                decode = self._method(crawler.build(component), "process_response")
                self._steps["response"][0] = decode or name

    def _method(self, middleware: Any, name: str) -> _Step | None:
        if not (method := getattr(middleware, name, None)):
            return None
        more = {"spider": self._crawler.spider} if argument_is_required(method, "spider") else {}

        async def call(**named: Any) -> Any:
            given = await ensure_awaitable(method(**named, **more))
            may_pass = given is None and name != "process_response"
            if not (may_pass or isinstance(given, Page | scrapy.Request)):
                raise UsageError(f"{method.__qualname__} cannot return a {type(given).__name__}")
            return given

        return call

    @property
    def is_needed(self) -> bool:
        crawler = self._crawler
        is_heard = not _SIGNALS.isdisjoint(crawler.signals.heard)
        return self._translator.leaves_defaults or is_heard or crawler.engine.paused

    async def before_send(self, outgoing: Outgoing) -> Response | None:
        if self._crawler.engine.paused:
            await self._crawler.engine.unpaused.wait()
        request = self._translator.inward(outgoing, outgoing)
        outgoing.carried = carried = Carried(request)
        url, was_rendered = request.url, request.meta.get("playwright")
        try:
            given = await self._process_request(request)
        except Exception as error:
            will_retry = self._is_transient(error) and self._has_retries_left(outgoing)
            given = await self._process_exception(outgoing, error, will_retry)
            given = given or _fail(carried, error)
        if given is None and request.meta.get("playwright") and not was_rendered:
            given = request.replace(dont_filter=True)  # it has to wait for a tab
        if not isinstance(given, scrapy.Request):
            self._translator.update(outgoing, request, has_moved=request.url != url)
        if given is not None:
            return self._answer(outgoing, given)
        if not (outgoing.is_probe or _SIGNALS.isdisjoint(self._crawler.signals.heard)):
            outgoing.listener, carried.has_left = Arrivals(self._crawler, request), True
            self._crawler.send_now(signals.request_reached_downloader, request=request)
        return None

    async def _process_request(self, request: scrapy.Request) -> Page | scrapy.Request | None:
        for step in self._steps["request"]:
            if step == "UserAgent":
                request.headers.setdefault("User-Agent", identity.user_agent(self._settings))
            elif isinstance(step, str):
                self._translator.add_defaults(request, step)
            elif (given := await step(request=request)) is not None:
                return cast("Page | scrapy.Request", given)
        return None

    def _answer(self, outgoing: Outgoing, given: Page | scrapy.Request) -> Response:
        if isinstance(given, scrapy.Request):
            outgoing.carried.is_replaced = True
            self._admission.instead(given, outgoing.depth)
        outgoing.carried.page = given
        headers = Headers(
            (name.decode("latin-1"), value.decode("latin-1"))
            for name, values in given.headers.items()
            for value in values
        )
        return Response(outgoing.url, given.body, status=given.status, headers=headers)

    async def after_reply(self, response: Response) -> Response | None:
        outgoing = cast(Outgoing, response.request)
        carried: Carried = outgoing.carried
        self._translator.fill_in(carried.request.meta, response, is_last=False)
        self._note_return(carried)
        came = carried.page = carried.page or replies.response_for(carried.request, response)
        given: Page | scrapy.Request = came
        if isinstance(listener := outgoing.listener, Arrivals) and (stop := listener.stop):
            came.flags.append("download_stopped")
            if stop.fail:
                stop.response = came
                given = await self._process_exception(outgoing, stop) or _fail(carried, stop)
        given = await self._process_response(outgoing, given)
        return None if given is came else self._answer(outgoing, given)

    def page_of(self, response: Response) -> Page:
        """What the middlewares made of a reply, if there are any."""
        if (carried := carried_by(response.sent)) and carried.page:
            self._translator.fill_in(carried.request.meta, response)
            carried.page.request = carried.page.request or carried.request
            return carried.page
        return replies.response_for(self._translator.inward(response.request, response), response)

    async def announce(self, page: Page) -> None:
        crawler = self._crawler
        crawler.stats.inc_value("response_received_count")
        await crawler.send(signals.response_downloaded, response=page, request=page.request)
        await crawler.send(signals.response_received, response=page, request=page.request)

    async def _process_response(
        self, outgoing: Outgoing, given: Page | scrapy.Request
    ) -> Page | scrapy.Request:
        request = outgoing.carried.request
        for step in self._steps["response"]:
            if isinstance(given, scrapy.Request):
                break
            given.request = given.request or request
            if not isinstance(step, str):
                try:
                    given = await step(request=request, response=given)
                except Exception as error:
                    _fail(outgoing.carried, error)
            elif self._ends_at(step, outgoing, given):
                is_retried = step == "Retry"
                why = response_status_message(given.status)
                return (is_retried and self._own_retry(outgoing.carried, why)) or given
        return given

    def _ends_at(self, stock: str, outgoing: Outgoing, page: Page) -> bool:
        """Whether that middleware of Scrapy's would have made another request of the page."""
        if stock == "Redirect":
            accepted = outgoing.accept_status or ()
            is_named = accepted != "all" and page.status in cast("frozenset[int]", accepted)
            is_redirect = page.status in redirects.STATUSES and "Location" in page.headers
            return is_redirect and outgoing.follow_redirects and not is_named
        if stock == "MetaRefresh":
            return bool(replies.meta_refresh(page, self._crawler))
        is_retried = page.status in self._settings.retry_status
        return stock == "Retry" and is_retried and self._has_retries_left(outgoing)

    def _own_retry(self, carried: Carried, reason: str | Exception) -> scrapy.Request | None:
        """None where silkline's retry will do, which is better, as it waits.

        That sends the stored request, without what a middleware has changed on the way back. And
        silkline retries no answer that a middleware has made up.
        """
        request = carried.request
        if carried.as_sent == carried.contents() or not self._translator.options.may_retry(request):
            return None
        return get_retry_request(request, spider=self._crawler.spider, reason=reason)

    def _is_transient(self, error: Exception) -> bool:
        kinds = self._crawler.settings.getlist("RETRY_EXCEPTIONS")
        return isinstance(error, tuple(map(load_object, kinds)))

    def _has_retries_left(self, outgoing: Outgoing) -> bool:
        most = self._settings.retries if outgoing.retries is None else outgoing.retries
        return outgoing.idempotent and outgoing.attempts <= most

    async def after_fault(self, failure: Failure) -> Response | None:
        outgoing = cast(Outgoing, failure.request)
        self._note_return(outgoing.carried)
        will_retry = failure.kind != "too_large" and self._has_retries_left(outgoing)
        given = await self._process_exception(outgoing, replies.error_for(failure), will_retry)
        if given is None:
            return None
        outgoing.carried.as_sent = None
        return self._answer(outgoing, await self._process_response(outgoing, given))

    async def _process_exception(
        self, outgoing: Outgoing, error: Exception, will_retry: bool = False
    ) -> Page | scrapy.Request | None:
        for step in self._steps["exception"]:
            if step == "Retry" and will_retry:
                return self._own_retry(outgoing.carried, error)
            if isinstance(step, str):
                continue
            try:
                given = await step(request=outgoing.carried.request, exception=error)
            except Exception as another:
                _fail(outgoing.carried, another)
            if given is not None:
                return cast("Page | scrapy.Request", given)
        return None

    def _note_return(self, carried: Carried) -> None:
        if not carried.page:
            carried.as_sent = carried.contents()
        if carried.has_left:
            self._crawler.send_now(signals.request_left_downloader, request=carried.request)


def _fail(carried: Carried, error: Exception) -> NoReturn:
    carried.error = error
    if isinstance(error, IgnoreRequest):
        raise Skip(str(error) or "a downloader middleware ignored it") from error
    raise error
