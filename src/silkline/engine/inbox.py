"""Takes seeds from a Redis key, in the forms that scrapy-redis's producers push."""

import asyncio
import inspect
import json
from collections.abc import Callable
from typing import Any

import msgspec

from silkline.engine import jobs
from silkline.engine.jobs import Jobs
from silkline.engine.outbox import Outbox
from silkline.extract.forms import encode_form
from silkline.options.values import without_password
from silkline.report import ListedRequest
from silkline.spider import Spider
from silkline.spider.request import Request
from silkline.store.protocol import Results, Store, TakenSeed

_BATCH = 100
_POLL = 0.25


class Inbox:
    """Seeds are only looked at here. The store removes each one as it queues it."""

    def __init__(self, key: str, spider: Spider, jobs: Jobs, outbox: Outbox, store: Store) -> None:
        self.is_empty = False  # as of the last look; until then, the crawl is not idle
        self._key = key
        self._spider = spider
        self._jobs = jobs
        self._outbox = outbox
        self._store = store

    async def run(self, has_room: Callable[[], bool]) -> None:
        while True:
            seeds = []
            if has_room():
                seeds = await self._store.peek(self._key, _BATCH)
                self.is_empty = not seeds
            if seeds:
                taken = [TakenSeed(self._key, seed, self._results(seed)) for seed in seeds]
                self._outbox.batch.taken += taken
                await self._outbox.sent()
            else:
                await asyncio.sleep(_POLL)

    def _results(self, seed: bytes) -> Results:
        spider = self._spider
        try:
            read = getattr(spider, "requests_from_seed", None)
            found = read(seed) if read else [_request(seed, spider.parse)]
            made = [msgspec.structs.replace(self._jobs.seed(each), fed=True) for each in found]
            # As in scrapy-redis, a seed that is pushed again is fetched again. Not so for a site
            # crawl, which gives each page once.
            keys = (
                self._jobs.key(job) if spider.merge_redirects and not job.unfiltered else None
                for job in made
            )
            return Results(entries=list(map(jobs.entry, made, keys)))
        except Exception as error:  # left in Redis, it would stop every worker that came to it
            shown = without_password(seed.decode(errors="replace"))[:500]
            note = ListedRequest(url=shown, kind="bad_seed", message=f"in {self._key}: {error}")
            return Results(records=[jobs.record(note, False)])


def _request(seed: bytes, parse: Callable[..., Any]) -> Request:
    text = seed.decode("utf-8-sig").strip()
    fields = msgspec.json.decode(text) if text.startswith("{") else {"url": text}
    form = {name: value for name, value in fields.items() if value is not None}
    url, method, meta = form.pop("url", None), form.pop("method", "GET"), form.pop("meta", {})
    # A person may leave out the scheme. From a program, that is a stray word and not a host.
    if not isinstance(url, str) or not url.lower().startswith(("http://", "https://")):
        raise ValueError('a seed is an http or https URL, or a JSON object with one as "url"')
    if not isinstance(meta, dict):
        raise ValueError('"meta" is a JSON object')
    form = {name: _form_values(name, value) for name, value in form.items()}
    arguments = _arguments(meta, parse)
    if form and str(method).upper() != "GET":
        return Request(url, method=method, form=form, cb_kwargs=arguments)
    if form:
        url = f"{url.partition('#')[0].partition('?')[0]}?{encode_form(form)}"
    return Request(url, method=method, cb_kwargs=arguments)


def _form_values(name: str, value: Any) -> list[str]:
    values = value if isinstance(value, list) else [value]
    if not all(isinstance(each, str | int | float) for each in values):
        raise ValueError(f"the form field {name!r} is not text, a number or a list of those")
    return [each if isinstance(each, str) else json.dumps(each) for each in values]


def _arguments(meta: dict[str, Any], parse: Callable[..., Any]) -> dict[str, Any]:
    """What the callback has parameters for: `meta` whole, or any of its keys."""
    parameters = inspect.signature(parse).parameters
    if "meta" in parameters:
        return {"meta": meta}
    if any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        return meta
    return {name: meta[name] for name in list(parameters)[1:] if name in meta}
