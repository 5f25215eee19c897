"""Notices that a session has ended, and tells that from a page that its member may not see."""

from dataclasses import dataclass, field
from typing import NamedTuple

from silkline.errors import Blocked, LoggedOut, Retry, Stop
from silkline.extract import login_page
from silkline.rules import counters, logins, media, redirects, shapes
from silkline.rules.headers import media_type
from silkline.spider.request import Request
from silkline.spider.response import Response
from silkline.spider.spider import Spider

_MOST_SHAPES = 1000


class _Sign(NamedTuple):
    """What a reply shows of being a guest's."""

    what: str
    is_a_wall: bool = False  # there is no doubt that it is not the page that was asked for


@dataclass
class Watchman:
    """One worker's. `login` is the form's URL, and `fields` its names, unless cookies log in."""

    spider: Spider
    login: str | None
    fields: list[str]
    has_one_seed: bool
    has_met_the_form: bool = False
    _members_page: str | None = None  # the latest that offered to log out
    _same_for_all: set[str] = field(default_factory=set)  # shapes that always offer to log in

    async def judge(self, response: Response) -> Response | None:
        """A redirect is judged before it is followed, or the page that it was for would be lost."""
        if not (sign := self._sign_in(response)):
            return None
        is_first_try = getattr(response.request, "attempts", 1) == 1
        if not self._members_page:
            self._with_no_proof(response, sign, is_first_try)
        elif not await self._session_holds(self._members_page):
            if self.login:
                raise LoggedOut(sign.what)
            raise Stop(
                f"the cookies have run out: {_shown(response)} {sign.what}; export them anew"
            )
        elif is_first_try:  # it may have been sent before the latest login
            raise Retry(f"it {sign.what}")
        elif sign.is_a_wall:
            return response.replace(status=403, headers={})
        elif len(self._same_for_all) < _MOST_SHAPES:
            self._same_for_all.add(shapes.pattern_of(response.url))
        return None

    def _with_no_proof(self, response: Response, sign: _Sign, is_first_try: bool) -> None:
        """No page has shown this worker a session, so none can say whether that still holds."""
        is_a_redirect = response.status >= 300
        if self.login:
            is_worth_a_login = is_first_try and (is_a_redirect or not self.has_met_the_form)
            if sign.is_a_wall or is_worth_a_login:
                raise LoggedOut(sign.what)
        elif sign.is_a_wall and response.referrer is None and self.has_one_seed:
            why = f"{_shown(response)} {sign.what}"
            raise Stop(f"the cookies do not log in: {why}; export them anew")
        elif sign.is_a_wall:
            raise Blocked(f"it {sign.what}")
        if not is_a_redirect:
            self.spider.count(counters.GUEST_PAGES)

    async def _session_holds(self, page: str) -> bool:
        request = Request(page, accept_status="all", follow_redirects=False, max_age=0)
        reply = await self.spider._running().fetch(request)
        return isinstance(reply, Response) and login_page.offers_to_log_out(reply.tree)

    def _sign_in(self, response: Response) -> _Sign | None:
        login, url = self.login, response.url
        if target := redirects.web_target(response.status, response.headers, url):
            return self._sign_in_redirect(url, response.status, target)
        if login and logins.is_at(url, login) and logins.is_named_like_one(login):
            return None
        if login and response.status == 401:
            return _Sign("answers 401", is_a_wall=True)
        if response.status >= 300 or media_type(response.headers) not in media.HTML:
            return None
        if login_page.offers_to_log_out(response.tree):
            self._members_page = url
        elif login and login_page.asks_to_log_in(response.tree, self.fields):
            return _Sign("shows the login form", is_a_wall=True)
        elif shapes.pattern_of(url) not in self._same_for_all:
            return _Sign("offers to log in") if login_page.offers_to_log_in(response.tree) else None
        return None

    def _sign_in_redirect(self, url: str, status: int, target: str) -> _Sign | None:
        login, what = self.login, f"redirects to {target.partition('?')[0]}"
        is_named = logins.is_named_like_one(target) and not logins.is_named_like_one(url)
        if not login:
            return _Sign(what, True) if is_named and status in redirects.TEMPORARY else None
        is_there = logins.is_at(target, login) and not logins.is_at(url, login)
        return _Sign(what, is_named and is_there) if is_named or is_there else None


def _shown(response: Response) -> str:
    return response.url.partition("?")[0]
