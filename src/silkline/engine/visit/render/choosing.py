"""Which replies are rendered although their requests did not say so, and which are shells."""

import re

from silkline.engine.visit.attempt import Attempt
from silkline.extract import shells
from silkline.fetch.protocol import Reply
from silkline.options.settings import Settings
from silkline.rules import answers, media, redirects
from silkline.rules.headers import media_type
from silkline.rules.job import Job
from silkline.rules.lessons import Lessons
from silkline.rules.looks import Look

_SANDBOX = re.compile(r"(?i)(^|[;,])\s*sandbox\b")


class Choosing:
    """Without `--render`, it only marks the attempts whose pages are shells."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._mode = settings.render_mode
        self._lessons = Lessons()

    def may_need_it(self, job: Job, body: bytes) -> bool:
        """This is all that an ordinary page costs."""
        if job.render is False or job.aside or self._settings.render == "never":
            return False
        if self._mode == "never":
            return shells.may_be_shell(body)
        if self._settings.wait_for:
            return b"<script" in body
        return shells.may_be_shell(body) or shells.has_empty_app_root(body)

    def is_worth_it(self, attempt: Attempt, reply: Reply, look: Look) -> bool:
        settings = self._settings
        if self._mode == "never":
            attempt.is_shell = look.is_shell
            return False
        if settings.wait_for and look.has_scripts:
            return look.is_shell or not shells.finds(reply.body, settings.wait_for)
        if not look.may_gain:
            return False
        if self._lessons.is_worth_it(attempt.lease.origin, look.kind):
            return True
        attempt.count("render/spared")
        attempt.is_shell = look.is_blank
        return False

    def learn(self, attempt: Attempt, look: Look, served: Reply, rendered: Reply) -> None:
        if self._lessons.is_settled(attempt.lease.origin, look.kind):
            return
        has_gained = rendered.status >= 300 or shells.has_gained(served.body, rendered.body)
        if has_gained or (rendered.rendition and rendered.rendition.is_typical):
            self._lessons.learn(attempt.lease.origin, look.kind, has_gained)


def is_a_page(reply: Reply) -> bool:
    """A challenge is a wall, which silkline does not try to get past."""
    leaves_it_to_scripts = reply.status in redirects.STATUSES and "location" not in reply.headers
    if reply.rendition or not (reply.body and (200 <= reply.status < 300 or leaves_it_to_scripts)):
        return False
    kind = media_type(reply.headers)
    is_html = kind in media.HTML or (
        kind in media.UNTYPED and media.looks_like_html(reply.body[:2000].decode("latin-1"))
    )
    policy = ";".join(reply.headers.get_all("content-security-policy"))
    runs_scripts = "allow-scripts" in policy or not _SANDBOX.search(policy)
    return is_html and runs_scripts and not answers.is_challenge(reply.headers)
