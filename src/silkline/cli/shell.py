"""`silkline shell`: a Python prompt with a page loaded, for trying selectors."""

import code
import logging
import os
import sys
import tempfile
import traceback
from argparse import Namespace
from collections.abc import Iterator
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from silkline import api, testing
from silkline.cli import terminal
from silkline.cli.parser import given_settings
from silkline.errors import SilklineError
from silkline.extract import shells
from silkline.options.messages import without_password
from silkline.run.runner import Runner
from silkline.spider import Spider
from silkline.spider.request import Request
from silkline.spider.response import Failure, Response

_BANNER = """{response}
  response     the page: try response.css("title::text").get() or response.links()
  fetch(link)  load another page, or a request such as response.submit(...)"""


class _OnePage(Spider):
    """Sends one request, and keeps its response or its failure."""

    request: Request
    result: Response | Failure | None = None

    def start(self) -> Iterator[Request]:
        yield self.request

    def parse(self, response: Response) -> None:
        self.result = response

    def on_error(self, failure: Failure) -> None:
        self.result = failure

    def fingerprint(self, url: str, method: str, body: bytes | None) -> bytes:
        return os.urandom(16)  # the same page may be asked for again

    def definition(self) -> dict[str, Any]:
        return {"command": "shell"}


class _Session:
    """Each page is one more seed of the same crawl, so cookies, robots.txt and pace carry on."""

    def __init__(self, folder: str, settings: dict[str, Any]) -> None:
        self._output = Path(folder, "items.jsonl")
        self._settings = {**settings, "state": Path(folder, "state.db"), "accept_status": "all"}
        self.names: dict[str, Any] = {"fetch": self.fetch, "Request": Request}

    def fetch(self, link: Any) -> Response:
        """Load a URL, a link of the current page, a saved file or a request, as `response`."""
        last = self.names.get("response")
        if isinstance(link, str) and last is None and Path(link[:255]).is_file():
            response = testing.make_response(Path(link))
        elif isinstance(link, Request):
            response = self._send(link)
        else:
            response = self._send(last.follow(link) if last else Request(link))
        self.names["response"] = response
        return response

    def _send(self, request: Request) -> Response:
        request.cb_kwargs, request.callback, request.errback = {}, None, None
        spider = _OnePage(request=request)
        report = Runner(api.prepare(spider, self._output, None, None, self._settings)).run()
        if report.signal:
            raise KeyboardInterrupt
        if isinstance(spider.result, Response):
            return spider.result
        why = f"{spider.result.kind}: {spider.result.message}" if spider.result else report.reason
        raise SilklineError(without_password(f"cannot load {request.url} ({why})"))


def _evaluate(expression: str, names: dict[str, Any]) -> int:
    try:
        value = eval(expression, names)
    except Exception as error:
        terminal.say("".join(traceback.format_exception_only(error)).rstrip())
        return 1
    print(terminal.safe(str(value)))
    return 0


def shell(options: Namespace) -> int:
    logging.getLogger("silkline").setLevel(logging.CRITICAL)
    with tempfile.TemporaryDirectory(prefix="silkline-") as folder:
        session = _Session(folder, given_settings(options))
        response = session.fetch(options.url)
        if not options.render and not response.rendered and shells.look_at(response.body).is_shell:
            terminal.say("This page is empty until scripts fill it; --render always runs those.")
        if options.code:
            return _evaluate(options.code, session.names)
        if sys.stdin.isatty():
            with suppress(ImportError):
                readline = import_module("readline")
                readline.set_completer(
                    import_module("rlcompleter").Completer(session.names).complete
                )
                readline.parse_and_bind("tab: complete")
        code.interact(_BANNER.format(response=response), local=session.names, exitmsg="")
    return 0
