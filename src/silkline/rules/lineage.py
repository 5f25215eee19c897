"""Which page led to which, so that an item that is missing can be traced to a page that failed."""

from enum import IntEnum

import msgspec

from silkline.options.steps import acting_steps
from silkline.rules import listings, urls
from silkline.rules.job import Job

UNKNOWN = b"?"  # the parent of a request that was queued before its run had a feed


class Visit(IntEnum):
    """How a request ended, as far as its items go. The numbers are stored."""

    WORKED = 0
    GONE = 1  # 404 or 410
    DOUBTFUL = 2  # it is not listed as failed, but may not have given all that it has
    FAILED = 3
    AT_DEPTH_LIMIT = 4  # so its links were not followed, though they may have been last time


class Node(msgspec.Struct, array_like=True):
    """A request as of the last run to make it. The order of the fields is part of the format."""

    parent: bytes  # empty for a seed
    family: bytes
    run: str
    visit: Visit
    merged_into: bytes = b""  # the node that it redirects to, if another request may get that


def variant_of(job: Job) -> list[object]:
    """What a spider can give two requests for one URL that makes their replies differ."""
    headers = sorted((k.lower(), v) for k, v in job.headers.items() if k.lower() != "referer")
    return [headers, job.cookie_jar, job.cookies, acting_steps(job.render)]


def node_of(job: Job) -> bytes:
    """The same for a request in every run, unless it holds a token."""
    terms = [job.method, job.body, job.callback, job.dont_filter and job.cb_kwargs, variant_of(job)]
    return urls.fingerprint(urls.canonical(job.url), "NODE", msgspec.msgpack.encode(terms))


def family_of(url: str) -> bytes:
    """The same for the pages of one listing, and for a URL under each new token."""
    return urls.fingerprint(listings.listing_of(url.partition("?")[0]), "SHAPE")


def casts_doubt_on_its_family(job: Job, is_new: bool) -> bool:
    """Whether a failure may also have cost the items of requests that look like it.

    A new request may be an old one with another token, and items move between a listing's pages.
    """
    return is_new or listings.is_a_later_page(job.url)
