"""What the shelves hold for one request, and how that is changed."""

from dataclasses import dataclass

import msgspec

from silkline.engine.visit.memory import bodies
from silkline.fetch.file_body import FileBody, KeptFile
from silkline.fetch.file_folder import FileFolder
from silkline.fetch.protocol import Reply
from silkline.rules import lineage, listings, urls
from silkline.rules.copies import Copy
from silkline.rules.headers import Headers
from silkline.rules.job import Job
from silkline.store.protocol import Shelf, Shelving


def keys_for(job: Job, render_mode: str) -> tuple[bytes, bytes]:
    """Of a copy and of its body. They are apart, so that a 304 writes only the small one."""
    rendering = "file" if job.file else render_mode if job.render is None else bool(job.render)
    variant = msgspec.msgpack.encode([rendering, lineage.variant_of(job)])
    key = urls.fingerprint(job.url, "COPY", variant)
    return key, key + b"+"


def lastmod_key(url: str) -> bytes:
    """On the run's own shelf."""
    return urls.fingerprint(urls.canonical(url), "LASTMOD")


def listing_key(url: str) -> bytes:
    """The run's own shelf has it once a page of that listing has changed."""
    return urls.fingerprint(listings.listing_of(url), "LISTING")


@dataclass
class Recalled:
    """What is remembered for a request. `copy` is None if there is none that it can use."""

    job: Job
    keys: tuple[bytes, bytes]
    asking: dict[str, bytes]  # the digests of the request's headers
    verdicts: dict[str, bool]  # whether each of the last runs was healthy
    files: FileFolder | None  # the folder, if the request may give a file
    copy: Copy | None = None
    stored_body: bytes = b""  # it begins with its copy's digest
    lastmod: str = ""  # as this run's sitemaps have it
    follows_a_change: bool = False  # it is a later page of a listing that has changed
    is_conditional: bool = False  # the request asks whether the copy still holds

    @property
    def was_a_page(self) -> bool:
        return self.copy is not None and self.copy.status < 300

    def file(self) -> KeptFile | None:
        assert self.copy
        packed = self.stored_body.removeprefix(self.copy.digest)
        return bodies.unpack_file(packed) if self.copy.is_a_file else None

    def reply(self) -> Reply:
        """The copy, as a reply that the site has not confirmed."""
        assert self.copy
        packed = self.stored_body.removeprefix(self.copy.digest)
        file = self.file()
        body, rendition = (b"", None) if file else bodies.unpack(packed, self.copy.is_rendered)
        return Reply(
            self.copy.status,
            Headers(self.copy.headers),
            body,
            cached=True,
            rendition=rendition,
            remembered=True,
            confirmed_at=self.copy.confirmed_at,
            file=FileBody(self.files, file) if file and self.files else None,
        )

    def keep(self, copy: Copy, reply: Reply | None, into: Shelving) -> None:
        """With no `reply`, the body stays as it is."""
        into.put.append((Shelf.PAGES, self.keys[0], msgspec.msgpack.encode(copy)))
        if reply:
            into.put.append((Shelf.PAGES, self.keys[1], copy.digest + bodies.pack(reply)))
        else:
            into.reached.append(self.keys[1])

    def drop(self, into: Shelving) -> None:
        if self.stored_body:
            into.put += [(Shelf.PAGES, key, b"") for key in self.keys]
