"""Hands a reply to the browser, once there is a tab for it, with its steps and its session."""

from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from silkline.engine.visit.attempt import Attempt
from silkline.engine.visit.render import endings
from silkline.engine.visit.render.choosing import Choosing, is_a_page
from silkline.engine.visit.render.page_network import PageNetwork, PageUsage
from silkline.engine.visit.render.tabs import Tabs
from silkline.engine.visit.withheld import Withheld
from silkline.extract import shells
from silkline.fetch.browser.protocol import Browser, Showing, Shown
from silkline.fetch.protocol import Fault, Reply
from silkline.options.settings import Settings
from silkline.options.steps import Screenshot, Wait, steps_of
from silkline.rules import cookies, counters, urls
from silkline.rules.job import Job
from silkline.store.protocol import Moved


@dataclass(frozen=True)
class Rendering:
    """A page that goes to another becomes a redirect, and one that is spoilt becomes a fault."""

    settings: Settings
    browser: Browser
    tabs: Tabs
    network: PageNetwork
    jars: cookies.Jars
    withheld: Withheld
    choosing: Choosing

    def put_off(self, attempt: Attempt) -> Moved | None:
        """Before a request is hooked. Or a whole app would be downloaded far ahead of its tabs."""
        job = attempt.job
        if self.tabs.has_a_backlog(attempt.lease.origin) and attempt.door.may_render(job):
            return _in_the_queue_for_a_tab(attempt, is_put_off=True)
        return None

    async def render(self, attempt: Attempt, reply: Reply) -> Reply | Fault | Moved:
        """The reply as it is, if it is not to be rendered."""
        job, is_wanted = attempt.job, attempt.door.must_render(attempt.job)
        if (
            not (is_wanted or self.choosing.may_need_it(job, reply.body))
            or reply.rendition
            or reply.original
        ):
            return reply
        if not is_a_page(reply) or ("#" in job.url and b"<script" not in reply.body.lower()):
            return endings.without_its_route(job, reply) or reply
        if is_wanted and not job.needs_rendering:
            return await self.show(attempt, job, reply)
        look = shells.look_at(reply.body)
        if not (is_wanted or self.choosing.is_worth_it(attempt, reply, look)):
            return reply
        if not self.tabs.take(attempt.lease) and job.idempotent:
            # With its lease, it would keep a plain page from its host's slot.
            self.tabs.note_waiting(attempt.lease)
            self.withheld.keep(attempt, reply)
            return _in_the_queue_for_a_tab(attempt, needs_rendering=True)
        result = await self.show(attempt, job, reply)
        if isinstance(result, Reply):
            self.choosing.learn(attempt, look, reply, result)
        return result

    async def show(self, attempt: Attempt, job: Job, reply: Reply) -> Reply | Fault:
        """Render a reply to `job`, whatever it looks like, if it is a page."""
        if not is_a_page(reply):
            return reply
        if not attempt.call:  # the reply was kept, but what follows is a visit all the same
            attempt.next_start = attempt.store_time() + attempt.lease.gap
        try:
            shown = await self.browser.show(self._showing(attempt, job, reply))
        finally:
            self.tabs.release(attempt.lease)
        attempt.count(counters.RENDERED)
        self._keep_session(attempt, job, shown)
        return endings.result_of(attempt, job, reply, shown)

    def _showing(self, attempt: Attempt, job: Job, reply: Reply) -> Showing:
        settings, steps, jar = self.settings, steps_of(job.render), job.cookie_jar
        if settings.wait_for and not (steps or attempt.lease.login):
            steps = [Wait(settings.wait_for)]
        if (hooked := attempt.hooked) and urls.origin_of(hooked.job.url) == urls.origin_of(job.url):
            job = replace(job, headers=hooked.job.headers, proxy=hooked.job.proxy)
        is_archived = bool(settings.warc) and not attempt.lease.login
        return Showing(
            url=job.url,
            stays=job.stays,
            document=reply,
            steps=steps,
            timeout=job.timeout or settings.timeout,
            max_size=job.max_size or int(settings.max_size),
            wants_media=is_archived or any(isinstance(step, Screenshot) for step in steps),
            session=(jar, attempt.session, *job.headers.items()),
            cookie_lines=[] if jar is None else self.jars.for_site(job.url, jar, attempt.cookies),
            storage=job.storage or (b"" if jar is None else self.jars.storage(job.url, jar)),
            keeps_storage=bool(attempt.lease.login),
            send=partial(self.network.send, PageUsage(attempt, job)),
        )

    def _keep_session(self, attempt: Attempt, job: Job, shown: Shown) -> None:
        if (jar := job.cookie_jar) is None or not shown.cookies:
            return
        before, after = (cookies.of_site(lines, job.url) for lines in shown.cookies)
        attempt.cookies |= cookies.changes(before, after, jar)
        if attempt.lease.login and shown.storage:
            attempt.cookies |= cookies.storage_change(job.url, jar, shown.storage)


def _in_the_queue_for_a_tab(attempt: Attempt, **why: bool) -> Moved:
    return attempt.to_the_back(replace(attempt.job, history=attempt.history, **why))
