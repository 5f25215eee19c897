"""The step between a reply and its judgment: whether it is rendered, and what that makes of it."""

from dataclasses import dataclass, field
from functools import partial

from msgspec.structs import replace

from silkline.engine.visit.attempt import Attempt
from silkline.engine.visit.page_network import Allowance, PageNetwork
from silkline.engine.visit.tabs import Tabs
from silkline.engine.visit.withheld import Withheld
from silkline.extract import shells
from silkline.fetch.browser.protocol import Broken, Browser, Navigation, Rendered, Showing, Shown
from silkline.fetch.protocol import Departure, Fault, Rendition, Reply
from silkline.options.settings import Settings
from silkline.options.steps import Screenshot, Wait, steps_of
from silkline.rules import answers, cookies, counters, media, page_calls, urls
from silkline.rules.headers import Headers, media_type
from silkline.rules.job import Job
from silkline.rules.lessons import Lessons
from silkline.rules.looks import Look
from silkline.rules.page_calls import PageCall
from silkline.store.protocol import Moved

_SPARED = 2  # times that a page is let off when the whole browser goes
_OF_THE_OLD_BODY = {"content-type", "content-length", "content-encoding"}


@dataclass(frozen=True)
class Rendering:
    """A page that goes to another becomes a redirect, and one that is spoilt becomes a fault."""

    settings: Settings
    browser: Browser
    tabs: Tabs
    network: PageNetwork
    jars: cookies.Jars
    withheld: Withheld
    lessons: Lessons = field(default_factory=Lessons)

    async def render(self, attempt: Attempt, reply: Reply) -> Reply | Fault | Moved:
        """The reply as it is, if it is not to be rendered."""
        job, is_wanted = attempt.job, attempt.door.needs_tab(attempt.job)
        if not (is_wanted or self._may_need_it(job, reply.body)) or not _is_a_page(reply):
            return reply
        if urls.route_of(job.url) and b"<script" not in reply.body.lower():  # only an anchor
            return _redirect(job.url.partition("#")[0], Departure(reply.status, page=reply))
        if is_wanted and not job.needs_rendering:
            return await self.show(attempt, job, reply)
        look = shells.look_at(reply.body)
        if not (is_wanted or self._is_worth_it(attempt, reply, look)):
            return reply
        if not self.tabs.take(attempt.lease) and job.idempotent:
            return self._queue_for_a_tab(attempt, reply)
        result = await self.show(attempt, job, reply)
        if isinstance(result, Reply):
            has_gained = result.status >= 300 or shells.has_gained(reply.body, result.body)
            self.lessons.learn(attempt.lease.origin, look.template, has_gained)
        return result

    def _may_need_it(self, job: Job, body: bytes) -> bool:
        """This is all that an ordinary page costs."""
        if job.render is False or job.aside or self.settings.render == "never":
            return False
        if self.settings.render_mode == "never":
            return shells.may_be_shell(body)
        if self.settings.wait_for:
            return b"<script" in body
        return shells.may_be_shell(body) or shells.has_empty_app_root(body)

    def _is_worth_it(self, attempt: Attempt, reply: Reply, look: Look) -> bool:
        settings = self.settings
        if settings.render_mode == "never":
            attempt.is_shell = look.is_shell
            return False
        if settings.wait_for and look.has_scripts:
            return look.is_shell or not shells.finds(reply.body, settings.wait_for)
        if not look.may_gain:
            return False
        if self.lessons.is_worth_it(attempt.lease.origin, look.template):
            return True
        attempt.count("render/spared")
        attempt.is_shell = look.is_blank
        return False

    def _queue_for_a_tab(self, attempt: Attempt, reply: Reply) -> Moved:
        """With its lease, it would keep a plain page from its host's slot."""
        entry = attempt.entry(replace(attempt.job, history=attempt.history, needs_rendering=True))
        entry.key = attempt.lease.key
        self.withheld.keep(attempt, reply, is_parked=False)
        return Moved(entry)

    async def show(self, attempt: Attempt, job: Job, reply: Reply) -> Reply | Fault:
        """Render a reply to `job`, whatever it looks like, if it is a page."""
        if not _is_a_page(reply):
            return reply
        if not attempt.call:  # the reply was kept, but what follows is a visit all the same
            attempt.next_start = attempt.store_time() + attempt.lease.gap
        try:
            shown = await self.browser.show(self._showing(attempt, job, reply))
        finally:
            self.tabs.release(attempt.lease)
        attempt.count(counters.RENDERED)
        self._keep_session(attempt, job, shown)
        match shown.ending:
            case Navigation(request, steps_left):
                steps = [step for step in steps_left if step in steps_of(job.render)]
                return _redirect(
                    request.url, Departure(reply.status, request, steps, shown.storage)
                )
            case Broken() as broken:
                return _fault_of(attempt, job, reply, shown.calls, broken)
            case Rendered() as rendered:
                return self._page(attempt, job, reply, shown.calls, rendered)

    def _showing(self, attempt: Attempt, job: Job, reply: Reply) -> Showing:
        settings, steps, jar = self.settings, steps_of(job.render), job.cookie_jar
        if settings.wait_for and not (steps or attempt.lease.login):
            steps = [Wait(settings.wait_for)]
        is_archived = bool(settings.warc) and not attempt.lease.login
        return Showing(
            url=job.loaded_from or job.url,
            document=reply,
            steps=steps,
            timeout=job.timeout or settings.timeout,
            max_size=job.max_size or int(settings.max_size),
            wants_media=is_archived or any(isinstance(step, Screenshot) for step in steps),
            session=(jar, attempt.session),
            cookie_lines=[] if jar is None else self.jars.for_site(job.url, jar, attempt.cookies),
            storage=job.storage or (b"" if jar is None else self.jars.storage(job.url, jar)),
            keeps_storage=bool(attempt.lease.login),
            send=partial(self.network.send, Allowance(attempt, job)),
        )

    def _keep_session(self, attempt: Attempt, job: Job, shown: Shown) -> None:
        if (jar := job.cookie_jar) is None or not shown.cookies:
            return
        before, after = (cookies.of_site(lines, job.url) for lines in shown.cookies)
        attempt.cookies |= cookies.changes(before, after, jar)
        if attempt.lease.login and shown.storage:
            attempt.cookies |= cookies.storage_change(job.url, jar, shown.storage)

    def _page(
        self, attempt: Attempt, job: Job, reply: Reply, calls: list[PageCall], rendered: Rendered
    ) -> Reply | Fault:
        failed, status_from = page_calls.failures(calls), None
        needs_a_look = failed or shells.may_be_shell(rendered.html)
        look = shells.look_at(rendered.html) if needs_a_look else Look()
        if not page_calls.is_same_page(rendered.url, job.url) and not job.loaded_from:
            page = replace(job, url=rendered.url, loaded_from=job.url)
            result = self._page(attempt, page, reply, calls, rendered)
            if isinstance(result, Fault):
                return result
            return _redirect(urls.with_route(rendered.url), Departure(reply.status, page=result))
        if call := page_calls.spoiler(job.url, calls, look):
            if not page_calls.gives_its_status(call, job.url):
                return _fault_of_call(attempt, reply, call)
            status_from = call
        elif look.is_blank and rendered.error and not steps_of(job.render):
            why = f"it is empty, and its script threw: {rendered.error[:300]}"
            return Fault("render", why, reply.status, final=_has_had_enough(attempt, 1))
        rendition = Rendition(
            [call for call in calls if call.reply_headers is not None and call.method != "OPTIONS"],
            rendered.script_results,
            status_from,
            is_blank=look.is_blank and not steps_of(job.render),
            is_incomplete=any(page_calls.is_a_loss(call, job.url) for call in failed),
        )
        kind = media.XHTML if media_type(reply.headers) == media.XHTML else "text/html"
        pairs = [pair for pair in reply.headers.pairs if pair[0] not in _OF_THE_OLD_BODY]
        headers = Headers([*pairs, ("content-type", f"{kind}; charset=utf-8")])
        status = (status_from and status_from.status) or reply.status
        return Reply(status, headers, rendered.html, cached=reply.cached, rendition=rendition)


def _is_a_page(reply: Reply) -> bool:
    """A challenge is a wall, which silkline does not try to get past."""
    if reply.rendition or not (reply.body and 200 <= reply.status < 300):
        return False
    kind = media_type(reply.headers)
    is_html = kind in media.HTML or (
        kind in media.UNTYPED and media.looks_like_html(reply.body[:2000].decode("latin-1"))
    )
    return is_html and not answers.is_challenge(reply.headers)


def _redirect(url: str, departure: Departure) -> Reply:
    return Reply(302, Headers([("location", url)]), b"", rendition=Rendition(departure=departure))


def _fault_of(
    attempt: Attempt, job: Job, reply: Reply, calls: list[PageCall], broken: Broken
) -> Fault:
    """A call that failed is the likelier cause of a wait that did not end, and says more."""
    if broken.blameless:
        is_spared = attempt.history.spared < _SPARED
        return Fault(broken.kind, broken.why, reply.status, blameless=is_spared)
    call = page_calls.spoiler(job.url, calls, Look(prose=0)) if broken.retries else None
    if call and call.setback and call.setback.may_pass:
        return replace(_fault_of_call(attempt, reply, call), message=f"{broken.why}; {call}")
    why = f"{broken.why}; {call}" if call else broken.why
    return Fault(broken.kind, why, reply.status, final=_has_had_enough(attempt, broken.retries))


def _fault_of_call(attempt: Attempt, reply: Reply, call: PageCall) -> Fault:
    """With no status it counts as an error of the host's, and a run of them as an outage."""
    assert call.setback
    setback, final = call.setback, _has_had_enough(attempt, call.setback.retries)
    is_an_error = setback.may_pass and not setback.blameless and setback.status not in (429, 503)
    status = None if is_an_error else reply.status
    return Fault("render", str(call), status, final=final, call=call)


def _has_had_enough(attempt: Attempt, retries: int | None) -> bool:
    return retries is not None and attempt.history.used >= retries
