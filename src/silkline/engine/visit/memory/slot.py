"""One request's place on the shelf of pages, and what was found there."""

from dataclasses import dataclass

import msgspec

from silkline.engine.visit.memory import bodies
from silkline.fetch.protocol import Reply
from silkline.options.steps import acting_steps
from silkline.rules import urls
from silkline.rules.copies import Copy
from silkline.rules.headers import Headers
from silkline.rules.job import Job
from silkline.store.protocol import Shelf, Shelving


def keys_for(job: Job, render_mode: str) -> tuple[bytes, bytes]:
    """Of a copy and of its body. They are apart, so that a 304 writes only the small one."""
    rendering = render_mode if job.render is None else acting_steps(job.render) or bool(job.render)
    variant = msgspec.msgpack.encode([rendering, job.cookie_jar, job.cookies])
    key = urls.fingerprint(job.url, "COPY", variant)
    return key, key + b"+"


def lastmod_key(url: str) -> bytes:
    """On the run's own shelf."""
    return urls.fingerprint(urls.canonical(url), "LASTMOD")


@dataclass
class Slot:
    """`copy` is None if there is none, or none that is of use to this request."""

    job: Job
    keys: tuple[bytes, bytes]
    asking: dict[str, bytes]  # the digests of the request's headers
    copy: Copy | None = None
    packed_body: bytes = b""
    lastmod: str = ""  # as this run's sitemaps have it
    is_conditional: bool = False  # the request asks whether the copy still holds

    def reply(self) -> Reply:
        """The copy, as a reply that the site has not confirmed."""
        assert self.copy
        body, rendition = bodies.unpack(self.packed_body, self.copy.is_rendered)
        return Reply(
            self.copy.status,
            Headers(self.copy.headers),
            body,
            cached=True,
            rendition=rendition,
            remembered=True,
            confirmed_at=self.copy.confirmed_at,
        )

    def keep(self, copy: Copy, reply: Reply | None, into: Shelving) -> None:
        """With no `reply`, the body stays as it is."""
        into.put.append((Shelf.PAGES, self.keys[0], msgspec.msgpack.encode(copy)))
        if reply:
            into.put.append((Shelf.PAGES, self.keys[1], bodies.pack(reply)))
        else:
            into.reached.append(self.keys[1])

    def drop(self, into: Shelving) -> None:
        if self.packed_body:
            into.put += [(Shelf.PAGES, key, b"") for key in self.keys]
