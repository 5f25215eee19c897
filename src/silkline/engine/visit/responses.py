"""Makes the `Response` that a callback is given, and the `Failure` that an errback is."""

import time
from functools import partial

from silkline.engine.visit.attempt import Attempt, Problem
from silkline.fetch.protocol import Reply
from silkline.rules.job import Job
from silkline.rules.page_calls import PageCall
from silkline.spider.request import Request
from silkline.spider.response import Failure, Response


def response_of(attempt: Attempt, reply: Reply, job: Job | None = None) -> Response:
    """`job` is what was asked for, if not the attempt's own."""
    job = job or attempt.job
    response = Response(
        job.url,
        reply.body,
        status=reply.status,
        headers=reply.headers,
        request=partial(attempt.door.request, job),
        depth=attempt.lease.depth,
        home=job.home or job.seed,
        is_known=attempt.door.known.has,
    )
    response.referrer, response.redirects = job.referrer, job.redirects
    response.seconds = time.monotonic() - attempt.leased_at
    response.cached, response._file = reply.cached, reply.file
    response.address, response.protocol = reply.address, reply.protocol
    if attempt.hooked:
        response.sent = attempt.hooked.request
    if reply.remembered:
        response.remembered = True
        response._fetched_at = reply.confirmed_at or response._fetched_at
    response._keeps_routes = attempt.door.may_render(job)
    if rendition := reply.rendition:
        attempt.is_shell = rendition.is_blank
        response.rendered, response.script_results = True, rendition.script_results
        response.calls = [*map(_response_to, rendition.calls)]
        response.url, attempt.losses = rendition.url or job.url, rendition.losses
    return response


def failure_of(attempt: Attempt, problem: Problem) -> Failure:
    if attempt.response:
        attempt.response.attempts = attempt.history.sent
    return Failure(
        **problem._asdict(),
        request=attempt.door.request(attempt.job),
        attempts=attempt.history.sent,
        status=attempt.status,
        response=attempt.response,
        exhausted=attempt.exhausted,
        sent=attempt.hooked.request if attempt.hooked else None,
    )


def _response_to(call: PageCall) -> Response:
    request = partial(Request, call.url, method=call.method, headers=call.headers, body=call.body)
    return Response(
        call.url,
        call.reply_body,
        status=call.status or 0,
        headers=call.reply_headers,
        request=request,
    )
