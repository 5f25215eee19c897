"""Calls a spider's `before_send`, `after_reply` and `after_fault`, and reads what they give.

What they change is in `Attempt.hooked` and in the reply. The job in the store stays as it was.
"""

import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast

from msgspec.structs import replace

from silkline.engine.door import Door
from silkline.engine.visit.attempt import Attempt, Hooked
from silkline.engine.visit.responses import response_of
from silkline.engine.visit.sender import Sender
from silkline.engine.visit.spider_code import SpiderCode
from silkline.errors import UsageError
from silkline.fetch.protocol import Call, Fault, Reply
from silkline.rules.job import Job
from silkline.spider import Spider
from silkline.spider.callbacks import awaited
from silkline.spider.request import Request
from silkline.spider.response import Failure, Response


@dataclass(frozen=True)
class Hooks:
    """The methods raise whatever the hook does."""

    spider: Spider
    door: Door
    code: SpiderCode
    sender: Sender

    async def before_send(self, attempt: Attempt, job: Job, is_probe: bool = False) -> Reply | None:
        """Sets `attempt.hooked`. A reply is the hook's own answer."""
        request = self.door.outgoing(job)
        request.depth, request.attempts = attempt.lease.depth, attempt.history.sent + 1
        request.is_probe, attempt.hooked = is_probe, Hooked(request, job, job)
        given = await self._call(attempt, "before_send", request, Request | Response)
        sent = given if isinstance(given, Request) else request
        changed = self.door.changed(job, sent)
        attempt.hooked = Hooked(sent, changed, job, request.listener, request.stores_cookies)
        return _answer(given) if isinstance(given, Response) else None

    async def after(self, attempt: Attempt, result: Reply | Fault, job: Job) -> Reply | Fault:
        """What is to be judged in the place of what came back."""
        assert attempt.hooked
        if isinstance(result, Fault):
            return await self._after_fault(attempt, result)
        response = response_of(attempt, result, job)
        response.request, response.attempts = attempt.hooked.request, attempt.history.sent + 1
        if result.file:
            response.body = result.file.start()
        body = response.body
        given = await self._call(attempt, "after_reply", response, Response)
        reply = replace(result, status=given.status, headers=given.headers, hooked=attempt.hooked)
        if given.body != body:
            if result.file and result.file.size > len(body):
                raise UsageError(
                    "after_reply() has only the start of this file, and cannot change it"
                )
            reply.body, reply.file = given.body, None
        reply.original = result
        return reply

    async def replay(self, attempt: Attempt, copy: Reply) -> Reply:
        """For a copy that stands in for a page that has failed."""
        await self.before_send(attempt, attempt.job)
        return cast(Reply, await self.after(attempt, copy, attempt.job))

    async def _after_fault(self, attempt: Attempt, fault: Fault) -> Reply | Fault:
        assert attempt.hooked
        if fault.blameless or fault.undecodable or fault.kind == "private":
            return fault
        failure = Failure(
            kind=fault.kind,
            message=fault.message,
            request=attempt.hooked.request,
            attempts=attempt.history.sent + 1,
            status=fault.status,
        )
        given = await self._call(attempt, "after_fault", failure, Response)
        return replace(_answer(given), hooked=attempt.hooked) if given else fault

    async def send_probe(
        self, attempt: Attempt, job: Job, prepare: Callable[[Job], Call]
    ) -> Reply | Fault | None:
        """A request of the crawl's own needs a hook's proxy and token as much as a page does.

        A hook that raises was written for pages, so the request then goes as it is.
        """
        if self.spider.has_hooks() and not attempt.skips_hooks:
            with suppress(Exception, SystemExit):
                if answer := await self.before_send(attempt, job, is_probe=True):
                    return answer
        result = await self.sender.send(
            attempt, prepare(attempt.hooked.job if attempt.hooked else job)
        )
        if attempt.hooked and isinstance(result, Fault):
            with suppress(Exception, SystemExit):
                await self._after_fault(attempt, result)
            # The hook may well choose a better proxy next time.
            result.blameless |= bool(attempt.hooked.job.proxy) and not attempt.was_sent
        return result

    async def _call(self, attempt: Attempt, name: str, subject: Any, kinds: Any) -> Any:
        given = None

        async def call() -> None:
            nonlocal given
            given = await awaited(getattr(self.spider, name)(subject))

        await self.code.run(attempt, name, call, is_hook=True)
        if given is not None and not isinstance(given, kinds):
            what = "a Response" if kinds is Response else "a Request, a Response"
            raise UsageError(f"{name}() returns {what} or None, not a {type(given).__name__}")
        changed = subject if given is None else given
        return _checked(changed, name) if isinstance(changed, Response) else given


def _answer(given: Response) -> Reply:
    """One for which the site was not asked."""
    return Reply(given.status, given.headers, given.body, cached=True, confirmed_at=time.time())


def _checked(response: Response, hook: str) -> Response:
    """A hook may have assigned it anything."""
    status, headers, body = response.status, response.headers, response.body
    if not (
        isinstance(status, int) and isinstance(body, bytes | str) and isinstance(headers, Mapping)
    ):
        raise UsageError(
            f"{hook}() must leave a response with a status that is a number, headers that are a"
            " dict, and a body that is bytes or text"
        )
    return Response(response.url, body, status=status, headers=headers)
