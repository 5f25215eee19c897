"""How `crawl`, `fetch` and `check` log in, and leave alone what would act."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any
from urllib.parse import quote_plus

from silkline.errors import Skip, Stop, UsageError
from silkline.extract import forms, login_page
from silkline.options import values
from silkline.rules import actions, logins, urls
from silkline.site.seeded import FromSeeds
from silkline.site.staying_in import Watchman
from silkline.spider.hooks import Outgoing
from silkline.spider.request import Request
from silkline.spider.response import Response
from silkline.spider.spider import HOOKS, overrides

_MAY_SAY_WHY = (400, 401, 403, 404, 422)  # a login that works may also lead to a page that is gone
_INSTEAD = "log in with a browser, and give its cookies to --cookies"
_SECRET = re.compile(r"(?i)pass|pw|secret|token|otp|code|pin|key")
_STAND_IN = re.compile(rb"silkline-login-field-(\d+)")


class WithSession(FromSeeds):
    """The form is queued with stand-ins for the user's values, so the state never holds those."""

    _login_url: str | None = None
    _include: Iterable[str] = ()

    def _log_in_at(
        self, url: str | None, fields: Mapping[str, str] | str | Iterable[str] | None
    ) -> None:
        self._login_url, self._fields = url and urls.seed_url(url), _fields_of(fields or {})
        if bool(url) != bool(self._fields):
            raise UsageError("--login URL and --login-field NAME=VALUE go together")

    def _session_terms(self) -> dict[str, Any]:
        """For `definition`: a member's pages are not a guest's, nor another member's."""
        terms = {"login": self._account(), "cookies": bool(self.settings.cookies)}
        return {name: value for name, value in terms.items() if value}

    def _account(self) -> str:
        """It stays the same when the password changes."""
        if not self._login_url:
            return ""
        who = [pair for pair in self._fields.items() if not _SECRET.search(pair[0])]
        where = urls.split_credentials(self._login_url)[0].partition("?")[0]
        return f"{where} as {urls.fingerprint(repr(who))[:3].hex()}"

    def member_name(self) -> str:
        return self._account() + super().member_name()

    @property
    def _is_a_member(self) -> bool:
        return bool(self._login_url or self.settings.cookies)

    @property
    def _holds_a_session(self) -> bool:
        settings = self.settings
        given = [{"headers": settings.headers, "auth": settings.auth}, *settings.hosts.values()]
        names = {name.lower() for each in given for name in each.get("headers", ())}
        has_header = not names.isdisjoint(("cookie", "authorization"))
        return self._is_a_member or has_header or any(each.get("auth") for each in given)

    def needs_login_steps(self) -> bool:
        return bool(self._login_url) or overrides(self, "login", WithSession)

    def has_hooks(self) -> bool:
        return self._holds_a_session or self._overrides_a_hook

    @cached_property
    def _overrides_a_hook(self) -> bool:
        return any(overrides(self, name, WithSession) for name in HOOKS)

    def login(self) -> Iterator[Request]:
        if self._login_url:
            yield Request(self._login_url, self.fill_in_login, accept_status=(401, 403))

    def fill_in_login(self, response: Response) -> Iterator[Request]:
        tree = response.tree
        if login_page.offers_to_log_out(tree) and not login_page.asks_to_log_in(tree, self._fields):
            return  # the session is still good
        if not (form := login_page.form_with(tree, self._fields)):
            if response.redirects and self._watchman.has_met_the_form:
                return  # likewise
            raise Stop(f"there is no login form at {_shown(response)}; {_INSTEAD}")
        if name := login_page.mismatch(form, self._fields):
            fields = ", ".join(login_page.typed_fields(form))
            raise Stop(f"the form at {_shown(response)} has no field {name!r}; it has {fields}")
        self._watchman.has_met_the_form = True
        form.attrs["data-silkline"] = "login"
        request = response.submit(
            "form[data-silkline=login]",
            {name: _stand_in(number) for number, name in enumerate(self._fields)},
            self.check_login,
            cb_kwargs={"charset": forms.charset_of(form, response.encoding)},
            accept_status=_MAY_SAY_WHY,
        )
        if request.method != "POST":
            raise Stop(
                f"the form at {_shown(response)} is not one that a browser posts; {_INSTEAD}"
            )
        yield request

    def check_login(self, response: Response, charset: str) -> None:
        tree = response.tree
        if login_page.offers_to_log_out(tree):
            return
        if login_page.asks_for_a_code(tree):
            raise Stop(f"the site asks for a one-time code; {_INSTEAD}")
        said = login_page.complaint(tree)
        is_refused = not response.redirects and (said or response.status >= 400)
        if is_refused or login_page.asks_to_log_in(tree, self._fields):
            for value in filter(None, self._fields.values()):
                said = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", "***", said)
            why = f"HTTP {response.status}" if response.status >= 400 else "the form came back"
            raise Stop(said or f"{why}; check each --login-field")

    def before_send(self, request: Request) -> Any:
        if request.callback == self.check_login and request.body:
            request.body = self._filled_in(request)
        elif isinstance(request, Outgoing) and self._holds_a_session and not request.aside:
            is_a_link = (request.referrer or request.redirects) and not self._is_a_login_step(
                request
            )
            if is_a_link and (sign := self._sign_of_acting(request.url, None)):
                raise Skip(sign.why, kind=sign.kind)

    def _filled_in(self, request: Request) -> bytes:
        texts = [
            each.encode(request.cb_kwargs["charset"], "xmlcharrefreplace")
            for each in self._fields.values()
        ]
        if "urlencoded" in request.headers.get("Content-Type", ""):
            texts = [quote_plus(text).encode() for text in texts]
        return _STAND_IN.sub(lambda found: texts[int(found[1])], request.body or b"")

    def _is_a_login_step(self, request: Request) -> bool:
        return request.callback in (self.fill_in_login, self.check_login)

    def after_reply(self, response: Response) -> Any:
        request = response.request
        if self._is_a_member and not (request.aside or self._is_a_login_step(request)):
            return self._watchman.judge(response)
        return None

    @cached_property
    def _watchman(self) -> Watchman:
        return Watchman(self, self._login_url, [*self._fields], len(self.start_urls.first) == 1)

    def _links_that_act(self, response: Response, links: list[str]) -> dict[str, Skip]:
        """Those of a page's links that a session must not follow."""
        if not (links and self._holds_a_session):
            return {}
        signs: dict[str, actions.Sign | None] = {}
        for link in response._references:
            if not signs.get(link.url):
                signs[link.url] = actions.in_link(link.url, link.text, link.node.attributes)
        found = ((url, self._sign_of_acting(url, signs.get(url))) for url in links)
        return {url: Skip(sign.why, kind=sign.kind, url=url) for url, sign in found if sign}

    def _sign_of_acting(self, url: str, in_link: actions.Sign | None) -> actions.Sign | None:
        sign, login = actions.in_url(url) or in_link, self._login_url
        if not sign and login and logins.is_at(url, login) and logins.is_named_like_one(login):
            sign = actions.Sign("login", "logout")  # some login pages begin a new session
        return sign if sign and not actions.is_named(url, sign, self._include) else None


def _stand_in(number: int) -> str:
    return f"silkline-login-field-{number}"


def _shown(response: Response) -> str:
    return response.url.partition("?")[0]


def _fields_of(given: Mapping[str, str] | str | Iterable[str]) -> dict[str, str]:
    """In an order that every worker shares."""
    if isinstance(given, Mapping):
        return {str(name): str(value) for name, value in sorted(given.items())}
    pairs = [each.partition("=") for each in values.several(given)]
    if not all(name and mark for name, mark, _ in pairs):
        raise UsageError("--login-field takes NAME=VALUE")  # what was typed may be the password
    return _fields_of({name: value for name, _, value in pairs})
