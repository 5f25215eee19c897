"""What a visit's outcome does to its copy: it is kept, confirmed, marked as missed or dropped."""

from dataclasses import dataclass

from msgspec.structs import replace

from silkline.engine.visit.attempt import Attempt
from silkline.engine.visit.failures import is_a_failure
from silkline.engine.visit.memory.recalled import Recalled, listing_key
from silkline.fetch.protocol import Reply
from silkline.rules import answers, copies, counters, freshness, redirects
from silkline.rules.copies import Copy, Use
from silkline.store.protocol import Again, Done, Failed, Outcome, Shelf


@dataclass(frozen=True)
class Keeping:
    """All that the memory of pages writes. It commits with the page."""

    run: str
    obeys_noindex: bool

    def note(self, attempt: Attempt, outcome: Outcome) -> None:
        found, reply = attempt.recalled, attempt.reply
        if found is None or isinstance(outcome, Again):
            return
        if reply and reply.confirmed_at is not None and not is_a_failure(outcome):
            attempt.shelving.reached += found.keys
        elif attempt.status in answers.GONE:
            found.drop(attempt.shelving)
        elif reply and _is_accepted(found, reply, outcome):
            self._keep(attempt, found, reply)
        elif found.copy and (reply or isinstance(outcome, Failed)):
            missed = replace(found.copy, missed_in=sorted({*found.copy.missed_in, self.run}))
            if copies.has_expired(missed, self.run, found.verdicts):
                found.drop(attempt.shelving)
            else:
                found.keep(missed, None, attempt.shelving)

    def _keep(self, attempt: Attempt, found: Recalled, reply: Reply) -> None:
        status, headers, body, job = reply.status, reply.headers, reply.body, attempt.job
        file = reply.file and reply.file.kept
        if reply.is_cut or not copies.is_worth_keeping(status, headers):
            attempt.count(counters.UNUSABLE)
            found.drop(attempt.shelving)
            return
        assert attempt.response
        now, old = attempt.response._fetched_at, found.copy
        new = Copy(
            status,
            copies.lasting(headers),
            file.size if file else len(body),
            copies.digest(status, headers, file.path.encode() if file else body),
            found.asking,
            self.run,
            confirmed_at=now,
            unchanged_since=now,
            lastmod=found.lastmod,
            use=self._use(attempt, reply),
            is_rendered=reply.rendition is not None,
            came_by_a_bounce=job.first is not None and job.first.url == job.url,
            is_a_file=bool(file),
        )
        is_same = old is not None and old.digest == new.digest
        if old and not is_same:
            attempt.shelving.put.append((Shelf.RUN, listing_key(job.url), b"changed"))
        has_its_body = old and is_same and not (old.is_rendered or new.is_rendered)
        found.keep(
            freshness.with_history(new, old), None if has_its_body else reply, attempt.shelving
        )

    def _use(self, attempt: Attempt, reply: Reply) -> Use:
        # A session or a form's token is good for one run, and a shell says nothing of its data.
        if attempt.got_a_new_cookie or attempt.leads_to_a_post or reply.rendition:
            return Use.TO_STAND_IN
        if reply.status in redirects.TEMPORARY:
            return Use.TO_STAND_IN
        if self.obeys_noindex and copies.forbids_by_header(reply.headers):
            return Use.TO_STAND_IN
        return Use.IF_CONFIRMED if attempt.changed_a_cookie else Use.UNTIL_DUE


def _is_accepted(found: Recalled, reply: Reply, outcome: Outcome) -> bool:
    """Whether a reply has proved to be its URL's page, or its redirect."""
    if is_a_failure(outcome):
        return False
    if reply.status < 300:
        return isinstance(outcome, Done) or (isinstance(outcome, Failed) and not found.job.aside)
    if reply.status not in redirects.STATUSES or reply.rendition:
        return False
    return not (reply.status in redirects.TEMPORARY and found.was_a_page)
