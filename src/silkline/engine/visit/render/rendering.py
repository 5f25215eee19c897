"""Hands a reply to the browser, once there is a tab for it, with its steps and its session."""

from dataclasses import dataclass
from functools import partial

from msgspec.structs import replace

from silkline.engine.visit.attempt import Attempt
from silkline.engine.visit.render import endings
from silkline.engine.visit.render.choosing import Choosing, is_a_page
from silkline.engine.visit.render.page_network import Allowance, PageNetwork
from silkline.engine.visit.render.tabs import Tabs
from silkline.engine.visit.withheld import Withheld
from silkline.extract import shells
from silkline.fetch.browser.protocol import Broken, Browser, Navigation, Rendered, Showing, Shown
from silkline.fetch.protocol import Departure, Fault, Reply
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

    async def render(self, attempt: Attempt, reply: Reply) -> Reply | Fault | Moved:
        """The reply as it is, if it is not to be rendered."""
        job, is_wanted = attempt.job, attempt.door.needs_tab(attempt.job)
        if not (is_wanted or self.choosing.may_need_it(job, reply.body)) or not is_a_page(reply):
            return reply
        if urls.route_of(job.url) and b"<script" not in reply.body.lower():  # only an anchor
            return endings.redirect(job.url.partition("#")[0], Departure(reply.status, page=reply))
        if is_wanted and not job.needs_rendering:
            return await self.show(attempt, job, reply)
        look = shells.look_at(reply.body)
        if not (is_wanted or self.choosing.is_worth_it(attempt, reply, look)):
            return reply
        if not self.tabs.take(attempt.lease) and job.idempotent:
            return self._queue_for_a_tab(attempt, reply)
        result = await self.show(attempt, job, reply)
        if isinstance(result, Reply):
            self.choosing.learn(attempt, look, reply, result)
        return result

    def _queue_for_a_tab(self, attempt: Attempt, reply: Reply) -> Moved:
        """With its lease, it would keep a plain page from its host's slot."""
        entry = attempt.entry(replace(attempt.job, history=attempt.history, needs_rendering=True))
        entry.key = attempt.lease.key
        self.withheld.keep(attempt, reply, is_parked=False)
        return Moved(entry)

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
        match shown.ending:
            case Navigation(request, steps_left):
                steps = [step for step in steps_left if step in steps_of(job.render)]
                return endings.redirect(
                    request.url, Departure(reply.status, request, steps, shown.storage)
                )
            case Broken() as broken:
                return endings.fault_of(attempt, job, reply, shown.calls, broken)
            case Rendered() as rendered:
                return endings.page_of(attempt, job, reply, shown.calls, rendered)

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
