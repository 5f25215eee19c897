"""Which failures of a rendered page's own calls keep it from being published.

Nearly every real page has a tracker that is refused or a call that is expected to give 401, so most
failures count only if the page looks the worse for them.
"""

import re
from urllib.parse import parse_qsl, unquote

from silkline.rules import scope, urls
from silkline.rules.looks import Look
from silkline.rules.page_calls import Kind, PageCall, Setback

_IDLE = Kind.MEDIA, Kind.UNWANTED
_REPORTS = re.compile(
    r"(?i)\b(track|collect|beacon|analytics|metrics|telemetry|logs?|rum|sentry)\b"
)
_QUERIES = re.compile(r"(?i)graphql|gql|search|query|rpc|list")


class Spoiling:
    """About the calls of one page."""

    def __init__(self, page: str, calls: list[PageCall]) -> None:
        self._page = page
        self._with_data = [call for call in calls if call.has_data]
        worked = {call.subject for call in calls if call.status and not call.setback}
        matter = (call for call in calls if call.kind not in _IDLE and not call.is_a_repeat)
        # What a second try got does not count. Those that may pass come first.
        self._failed = [(c, c.setback) for c in matter if c.setback and c.subject not in worked]
        self._failed.sort(key=lambda pair: not pair[1].may_pass)

    @property
    def has_failures(self) -> bool:
        return bool(self._failed)

    def spoiler(self, look: Look, was_a_shell: bool = False) -> PageCall | None:
        """The call for which the page is not to be published, if there is one.

        `was_a_shell` says that it had no text of its own as it was served.
        """
        spoilers = (
            call for call, how in self._failed if self._spoils(call, how, look, was_a_shell)
        )
        return next(spoilers, None)

    def _spoils(self, call: PageCall, setback: Setback, look: Look, was_a_shell: bool) -> bool:
        if look.is_waiting or (setback.is_past_a_limit and _may_give_text(call)):
            return True
        if setback.is_cut_off:
            return False
        is_own = self._is_own(call)
        if not _may_give_text(call) or (call.kind is Kind.SCRIPT and not is_own):
            return look.is_thin and look.complains
        # Beside a call that gave data, a POST is more likely to report than to ask.
        is_asking = call.method == "GET" or not self._with_data or _is_a_query(call)
        if is_own and setback.may_pass and is_asking:
            return True
        is_poor = look.is_thin or look.says_loading or (look.has_empty_list and not self._with_data)
        if not _is_an_answer(call, setback):
            has_no_source = was_a_shell and not self._with_data
            return is_poor or (is_own and call.kind is Kind.DATA and has_no_source)
        if self._names_the_page(call):
            return is_poor and not any(map(self._names_the_page, self._with_data))
        return is_poor and not self._with_data

    def gives_its_status(self, call: PageCall) -> bool:
        """An app's server answers 200 for any page, so it is the call that says what is missing."""
        is_about_it = call.status in (401, 403) or self._names_the_page(call)
        return bool(call.setback and _is_an_answer(call, call.setback)) and is_about_it

    @property
    def losses(self) -> list[PageCall]:
        """For a page that is not spoilt: the failures that the user should hear of."""
        return [
            call
            for call, setback in self._failed
            if _may_give_text(call)
            and (call.kind is Kind.DATA or self._is_own(call))
            and not (self._with_data and _is_an_answer(call, setback))
        ]

    @property
    def may_go_otherwise(self) -> bool:
        """Whether a page like it may well get more."""
        return bool(self.losses) or any(setback.may_pass for _, setback in self._failed)

    def _is_own(self, call: PageCall) -> bool:
        """A script from elsewhere in the page's domain is as likely to be a visitor counter."""
        if call.kind is Kind.SCRIPT:
            return urls.origin_of(call.url) == urls.origin_of(self._page)
        return scope.domain_of(urls.host_of(call.url)) == scope.domain_of(urls.host_of(self._page))

    def _names_the_page(self, call: PageCall) -> bool:
        """As `/api/products/7` does `/product/7`, and `/guide.md` does `/#/guide`."""
        page = urls.route_of(self._page).lstrip("#!") or self._page
        return not _names(call.url).isdisjoint(_names(page))


def _may_give_text(call: PageCall) -> bool:
    path = urls.path_of(call.url).partition("?")[0]
    is_a_report = call.method != "GET" and _REPORTS.search(path)
    return call.kind in (Kind.SCRIPT, Kind.DATA) and not is_a_report


def _is_a_query(call: PageCall) -> bool:
    return _QUERIES.search(call.url) is not None or b'"query"' in (call.body or b"")[:1000]


def _is_an_answer(call: PageCall, setback: Setback) -> bool:
    """A status such as 404, which an app may well expect."""
    return call.kind is Kind.DATA and 400 <= (call.status or 0) < 500 and not setback.may_pass


def _names(url: str) -> set[str]:
    path, _, query = (urls.path_of(url) if urls.is_web(url) else url).partition("?")
    last = unquote(path.rstrip("/").rpartition("/")[2])
    return {last.rpartition(".")[0] or last, *(value for _, value in parse_qsl(query))} - {""}
