"""Makes an ordinary reply, redirect or fault of how a page ended in the browser."""

from msgspec.structs import replace

from silkline.engine.visit.attempt import Attempt
from silkline.extract import shells
from silkline.fetch.browser.protocol import Broken, Navigation, Rendered, Shown
from silkline.fetch.protocol import Departure, Fault, Rendition, Reply
from silkline.options.steps import acting_steps, steps_of
from silkline.rules import media, pace, urls
from silkline.rules.headers import Headers, media_type
from silkline.rules.job import Job
from silkline.rules.looks import Look
from silkline.rules.page_calls import PageCall
from silkline.rules.spoiling import Spoiling

_SPARED = 2  # times that a page is let off when the whole browser goes
_OF_THE_OLD_BODY = {"content-type", "content-length", "content-encoding"}


def result_of(attempt: Attempt, job: Job, served: Reply, shown: Shown) -> Reply | Fault:
    steps = steps_of(job.render)
    can_go_back = job.method == "GET" and job.idempotent and not acting_steps(job.render)
    match shown.ending:
        case Navigation(request, steps_left):
            left = [step for step in steps_left if step in steps]
            leaving = Departure(served.status, request, left, shown.storage, can_go_back)
            return _redirect(request.url, leaving)
        case Broken() as broken:
            return _fault_of(attempt, served, Spoiling(job.url, shown.calls), broken)
        case Rendered() as rendered:
            if can_go_back and not (job.stays or urls.is_same_place(rendered.url, job.url)):
                renaming = Departure(served.status, None, steps, shown.storage, can_go_back)
                return _redirect(rendered.url, renaming)
            return _page(attempt, job, served, shown.calls, rendered)


def without_its_route(job: Job, served: Reply) -> Reply | None:
    """For a reply in which a route turns out to be only an anchor."""
    steps = steps_of(job.render)
    is_plain = job.method == "GET" and 200 <= served.status < 300 and not acting_steps(job.render)
    if "#" not in job.url or not is_plain or job.is_renaming:
        return None
    return _redirect(job.url.partition("#")[0], Departure(served.status, steps_left=steps))


def _page(
    attempt: Attempt, job: Job, served: Reply, calls: list[PageCall], rendered: Rendered
) -> Reply | Fault:
    html, has_steps = rendered.html, bool(steps_of(job.render))
    spoiling = Spoiling(job.url, calls)
    look, call = rendered.look or Look(), None
    if spoiling.has_failures:
        look = rendered.look or shells.look_at(html)
        call = spoiling.spoiler(look, was_a_shell=shells.look_at(served.body).is_shell)
    if call and not spoiling.gives_its_status(call):
        return _fault_of_call(attempt, served, call)
    if look.is_blank and rendered.error and not (call or has_steps):
        why = f"it is empty, and its script threw: {rendered.error}"
        return Fault("render", why, served.status, final=_has_had_enough(attempt, 1))
    is_as_served = "#" in job.url and not (call or look.is_blank or spoiling.may_go_otherwise)
    is_as_served = is_as_served and not shells.has_gained(served.body, html)
    if is_as_served and (redirect := without_its_route(job, served)):
        return redirect
    rendition = Rendition(
        [each for each in calls if each.reply_headers is not None and each.method != "OPTIONS"],
        rendered.script_results,
        call,
        is_blank=look.is_blank and not has_steps,
        losses=[] if call else spoiling.losses,
        url=_address(job, rendered),
        is_typical=not spoiling.may_go_otherwise,
    )
    kind = media.XHTML if media_type(served.headers) == media.XHTML else "text/html"
    pairs = [pair for pair in served.headers.pairs if pair[0] not in _OF_THE_OLD_BODY]
    headers = Headers([*pairs, ("content-type", f"{kind}; charset=utf-8")])
    status = (call and call.status) or served.status
    return Reply(status, headers, html, cached=served.cached, rendition=rendition)


def _address(job: Job, rendered: Rendered) -> str | None:
    is_at_home = rendered.url.startswith(urls.origin_of(job.url) + "/")
    return urls.with_route(rendered.url) if is_at_home and acting_steps(job.render) else None


def _redirect(url: str, departure: Departure) -> Reply:
    return Reply(302, Headers([("location", url)]), b"", rendition=Rendition(departure=departure))


def _fault_of(attempt: Attempt, served: Reply, spoiling: Spoiling, broken: Broken) -> Fault:
    """A call that failed is the likelier cause of a wait that did not end, and says more."""
    if broken.blameless:
        is_spared = attempt.history.spared < _SPARED
        return Fault(broken.kind, broken.why, served.status, blameless=is_spared)
    call = spoiling.spoiler(Look(prose=0)) if broken.retries else None
    why = f"{broken.why}; {call}" if call else broken.why
    if call and call.setback and call.setback.may_pass:
        return replace(_fault_of_call(attempt, served, call), message=why)
    return Fault(broken.kind, why, served.status, final=_has_had_enough(attempt, broken.retries))


def _fault_of_call(attempt: Attempt, reply: Reply, call: PageCall) -> Fault:
    """With no status it counts as an error of the host's, and a run of them as an outage."""
    assert call.setback
    setback, final = call.setback, _has_had_enough(attempt, call.setback.retries)
    is_an_error = (
        setback.may_pass and not setback.blameless and setback.status not in pace.SLOW_DOWN
    )
    status = None if is_an_error else reply.status
    return Fault("render", str(call), status, final=final, call=call)


def _has_had_enough(attempt: Attempt, retries: int | None) -> bool:
    return retries is not None and attempt.history.used >= retries
