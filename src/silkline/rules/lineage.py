"""Which page led to which, so that an item that is missing can be traced to a page that failed."""

import re

import msgspec

from silkline.options.steps import acting_steps
from silkline.rules import urls
from silkline.rules.job import Job

_PAGE_NUMBER = re.compile(r"/(?:page[/-]?\d+/?)?$")
_RUNS_OF_DOUBT = 3


class Node(msgspec.Struct, array_like=True):
    """A request as of the last run to make it. The order of the fields is part of the format."""

    parent: bytes  # empty for a seed
    shape: bytes
    run: str
    failures: int = 0  # runs in a row
    is_gone: bool = False  # it answered 404 or 410


def node_of(job: Job) -> bytes:
    """The same for a request in every run, unless its URL or body holds a token."""
    variant = [job.method, job.body, job.callback, acting_steps(job.render)]
    variant.append(job.cb_kwargs if job.dont_filter else None)
    return urls.fingerprint(urls.canonical(job.url), "NODE", msgspec.msgpack.encode(variant))


def shape_of(url: str) -> bytes:
    """The same for the pages of one listing, and for a URL under each new token."""
    return urls.fingerprint(_PAGE_NUMBER.sub("", url.partition("?")[0]), "SHAPE")


def casts_doubt_on_its_shape(job: Job, is_new: bool, failures: int) -> bool:
    """Whether a failure may also have cost the items of requests that look like it.

    A new request may be an old one with another token. Items move between the pages of a listing.
    But a page that fails for good must not keep others from ever being removed.
    """
    is_a_next_page = job.referrer is not None and shape_of(job.referrer) == shape_of(job.url)
    return is_new or (is_a_next_page and failures <= _RUNS_OF_DOUBT)
