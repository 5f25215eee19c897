"""Tells a wall, such as a login or a challenge in front of every page, from pages that are gone.

Different URLs that get the same answer are only a suspicion. A page that worked earlier is then
asked for again, and it is a wall if that gets the answer too. `origins.py` has what follows.
"""

import math
from enum import Enum

from msgspec import Struct
from msgspec.structs import replace

from silkline.rules import answers
from silkline.rules.answers import ERROR, PAGE, REDIRECT, Answer

IN_A_ROW = 3  # URLs with one answer that raise a suspicion
FLEET_LETS_OUT = 4  # of those URLs, for each worker, before it withholds their replies
ERRORS_IN_A_ROW = 5  # attempts, where the answer is an error
ERRORS_WITH_NO_GOOD_PAGE = 8  # URLs
HARMLESS_FOR = 50  # replies, after which an answer that proved harmless is suspected again
_GOOD_PAGES = 3
_LONGEST_URL = 2000
_HARMLESS_ANSWERS = 16


class GoodPage(Struct, frozen=True):
    """A page whose callback returned, and what its reply then was."""

    url: str
    answer: Answer


class State(Enum):
    """How far a suspicion has got."""

    SUSPECTED = 0
    HARMLESS = 1  # a good page still works
    STANDING = 2
    LIFTED = 3


class Wall(Struct, frozen=True, omit_defaults=True):
    """The latest suspicion about an origin. It is stored in the origin's condition."""

    number: int
    answer: Answer
    why: str
    good_pages: tuple[GoodPage, ...]  # to be asked for; it is no wall if any of them works
    state: State = State.SUSPECTED
    is_declared: bool = False  # by a challenge's headers or by the spider, and not by repetition
    may_log_in: bool = False  # the spider's login is to be tried before the origin is held
    let_out: int = 0  # pages that the worker which noticed had already passed on
    # One of the URLs that got the answer. It is asked for first, since a wall that has just gone,
    # as a rate limiter's does, would let the good page through too.
    suspect: str | None = None
    # A redirect that sets a cookie and comes back is no wall, so it is followed once.
    bounce: str | None = None
    has_bounced: bool = False

    @property
    def is_open_question(self) -> bool:
        return self.state in (State.SUSPECTED, State.STANDING)

    def stops(self, answer: Answer | None, page: GoodPage | None) -> bool:
        """Whether a probe got the wall's answer."""
        if answer is None:
            return False
        if answer.kind == answers.CHALLENGE or answer.is_same(self.answer):
            return True
        # A spider may know its wall by more than the digest can.
        is_changed = page is not None and not answer.is_same(page.answer)
        is_like_it = answer.kind == self.answer.kind and answer.is_about_as_long(self.answer)
        return self.is_declared and is_changed and is_like_it


class Watch:
    """One worker's view of one origin: the streak of equal answers, and pages that worked."""

    __slots__ = (
        "_answer",
        "_harmless",
        "_last_digest",
        "_title",
        "_urls",
        "attempts",
        "good_file",
        "good_pages",
        "heard_of",
        "latest_sent",
        "let_out",
        "remembered",
        "reported",
        "steady_since",
        "worked",
        "worked_since_wall",
    )

    def __init__(self) -> None:
        self._answer = Answer("")
        self._title = b""  # of the streak's first page
        self._urls: list[int] = []  # as hashes
        self.attempts = 0  # in the streak
        self.let_out = 0  # pages of the streak that went on to an outcome
        self.reported = 0  # those of them that are counted in a `Wall` of its own
        self._harmless: dict[tuple[str, bytes], float] = {}  # how many more are to be let through
        self.good_pages: list[GoodPage] = []
        self.good_file: GoodPage | None = None  # apart, as files are often outside the pages' wall
        self.remembered: list[GoodPage] | None = None  # the store's, once they have been needed
        self._last_digest = 0, b""
        self.worked = 0
        self.worked_since_wall = False
        self.heard_of = 0  # the number of the last suspicion whose end it knows
        self.steady_since = 0.0
        self.latest_sent = 0.0  # when the newest request to have had an answer was sent

    def add(self, url: str, answer: Answer, body: bytes, sent_at: float) -> Answer:
        """Returns the answer, with its digest if it may be one more of the same page.

        A request that was sent before the streak began, or was suspected, does not end it.
        """
        self.latest_sent = max(sent_at, self.latest_sent)
        last, title = self._answer, answers.title_of(body) if answer.kind == PAGE else b""
        is_alike = answer.kind == last.kind and answer.is_about_as_long(last)
        if is_alike and title and self._title:
            is_alike = answers.steady_words(title) == answers.steady_words(self._title)
        if is_alike:
            answer = self._digested(answer, body)
        if is_alike and last.digest in (b"", answer.digest):
            self._answer, self.attempts = answer, self.attempts + 1
            if hash(url) not in self._urls and len(self._urls) < ERRORS_WITH_NO_GOOD_PAGE:
                self._urls.append(hash(url))
        elif sent_at > self.steady_since or (answer.kind != PAGE and self._is_ordinary):
            self.steady_since, self._title = max(sent_at, self.steady_since), title
            self._answer, self._urls, self.attempts, self.let_out = answer, [hash(url)], 1, 0
        return answer

    @property
    def _is_ordinary(self) -> bool:
        """Whether the streak is of pages that raise no doubt, so that any odd reply may end it."""
        last = self._answer
        return last.kind == PAGE and (
            self.length < IN_A_ROW or (PAGE, last.digest) in self._harmless
        )

    def _digested(self, answer: Answer, body: bytes) -> Answer:
        """Where pages differ only in their digits, one digest serves for all."""
        if answer.kind != PAGE:
            return answer
        if (undigited := hash(body.translate(None, b"0123456789"))) != self._last_digest[0]:
            self._last_digest = undigited, answers.digested(answer, body).digest
        return replace(answer, digest=self._last_digest[1])

    def is_in_streak(self, answer: Answer) -> bool:
        return answer.is_same(self._answer)

    @property
    def length(self) -> int:
        """How many different URLs the streak has."""
        return len(self._urls)

    def has_moved_on(self, answer: Answer, since: float) -> bool:
        """Whether the origin has answered a later request, and no longer gives this answer."""
        return self.latest_sent > since and not self.is_in_streak(answer)

    def is_its_target(self, url: str) -> bool:
        """Whether a URL is where the streak's redirects lead."""
        return self._answer.kind == REDIRECT + url.partition("?")[0][:200]

    def take_pass(self, answer: Answer) -> bool:
        """Whether an answer is known to be harmless. Each such reply uses up some of that."""
        key = answer.kind, answer.digest
        if left := self._harmless.get(key, 0):
            self._harmless[key] = left - 1
        return bool(left)

    def hear(self, wall: Wall) -> int:
        """Take note of how a suspicion ended. Returns how many more pages were let out."""
        self.heard_of, reported, self.reported = wall.number, self.reported, 0
        if wall.state is State.HARMLESS:
            if len(self._harmless) >= _HARMLESS_ANSWERS:
                del self._harmless[next(iter(self._harmless))]
            # Pages that are all alike stay so, but a status can come to stand for a wall later.
            passes = math.inf if wall.answer.kind == PAGE else HARMLESS_FOR
            self._harmless[wall.answer.kind, wall.answer.digest] = passes
            return 0
        last = self._answer
        is_it = last.is_same(wall.answer) or (
            last.kind == wall.answer.kind == PAGE
            and not last.digest
            and last.is_about_as_long(wall.answer)
        )
        let_out = max(0, self.let_out - reported) if is_it else 0
        self._answer, self._urls, self.let_out, self.worked_since_wall = Answer(""), [], 0, False
        return let_out

    def page_worked(self, url: str, answer: Answer, body: bytes) -> bool:
        """Now and then a page is kept as good. Returns whether this one was."""
        self.worked += 1
        self.worked_since_wall = True
        if (self.worked % 256 and self.worked not in (1, 2, 4, 16, 64)) or len(url) > _LONGEST_URL:
            return False
        page = GoodPage(url, answers.digested(answer, body))
        self.good_pages = [*self.good_pages[1 - _GOOD_PAGES :], page]
        return True


def worth_asking(pages: list[GoodPage], suspect: Answer) -> list[GoodPage]:
    """Those whose reply could tell, the latest first.

    The page that redirects lead to comes last: a login page works whether or not there is a wall.
    """
    telling = [page for page in reversed(pages) if not page.answer.is_same(suspect)]
    return sorted(telling, key=lambda page: suspect.kind == REDIRECT + page.url.partition("?")[0])


def is_suspicious(watch: Watch, answer: Answer, has_good_page: bool) -> bool:
    if not watch.is_in_streak(answer):
        return False
    if answer.kind != ERROR:
        return has_good_page and watch.length >= IN_A_ROW
    if has_good_page:
        return watch.length >= IN_A_ROW and watch.attempts >= ERRORS_IN_A_ROW
    return watch.length >= ERRORS_WITH_NO_GOOD_PAGE
