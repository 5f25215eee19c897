"""Makes an ordinary reply, redirect or fault of how a page ended in the browser."""

from msgspec.structs import replace

from silkline.engine.visit.attempt import Attempt
from silkline.extract import shells
from silkline.fetch.browser.protocol import Broken, Rendered
from silkline.fetch.protocol import Departure, Fault, Rendition, Reply
from silkline.options.steps import steps_of
from silkline.rules import media, page_calls, urls
from silkline.rules.headers import Headers, media_type
from silkline.rules.job import Job
from silkline.rules.looks import Look
from silkline.rules.page_calls import PageCall

_SPARED = 2  # times that a page is let off when the whole browser goes
_OF_THE_OLD_BODY = {"content-type", "content-length", "content-encoding"}


def page_of(
    attempt: Attempt, job: Job, reply: Reply, calls: list[PageCall], rendered: Rendered
) -> Reply | Fault:
    failed, status_from = page_calls.failures(calls), None
    needs_a_look = failed or shells.may_be_shell(rendered.html)
    look = shells.look_at(rendered.html) if needs_a_look else Look()
    if not page_calls.is_same_page(rendered.url, job.url) and not job.loaded_from:
        page = replace(job, url=rendered.url, loaded_from=job.url)
        result = page_of(attempt, page, reply, calls, rendered)
        if isinstance(result, Fault):
            return result
        return redirect(urls.with_route(rendered.url), Departure(reply.status, page=result))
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


def redirect(url: str, departure: Departure) -> Reply:
    return Reply(302, Headers([("location", url)]), b"", rendition=Rendition(departure=departure))


def fault_of(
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
