"""Makes of a reply the `Response` that a callback is given."""

import time
from functools import partial

from silkline.engine.visit.attempt import Attempt
from silkline.fetch.protocol import Reply
from silkline.rules.page_calls import PageCall
from silkline.spider.request import Request
from silkline.spider.response import Response


def response_of(attempt: Attempt, reply: Reply) -> Response:
    job = attempt.job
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


def _response_to(call: PageCall) -> Response:
    request = partial(Request, call.url, method=call.method, headers=call.headers, body=call.body)
    return Response(
        call.url,
        call.reply_body,
        status=call.status or 0,
        headers=call.reply_headers,
        request=request,
    )
