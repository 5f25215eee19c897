"""Reads a seed from a Redis key, in the forms that scrapy-redis's producers push."""

import inspect
import json
from collections.abc import Callable
from typing import Any

import msgspec

from silkline.extract.forms import encode_form
from silkline.spider.request import Request


def request_from(seed: bytes, parse: Callable[..., Any]) -> Request:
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
