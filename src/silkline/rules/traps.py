"""Tells links that would go on for ever from sites that are merely large.

The number of pages is never the sign: a catalogue may have millions. The signs are in how a link
differs from the page that it is on, and for how many clicks in a row it has differed that way.
"""

import re
from collections import Counter
from typing import NamedTuple

from silkline.options.settings import DEFAULTS, Settings
from silkline.rules import urls
from silkline.rules.shapes import Budget

MAX_SEGMENTS = 40
YEARS_BACK, YEARS_AHEAD = 30, 5
_STRAY_STEPS = 24  # allowed outside those years, for an archive that was entered there
_FREE_FILTERS = 2
_FEW_LINKS = 2
_CATALOGUE = 10  # times --max-chain, for pages that each name an item
_EMPTY_DATES = 4  # times --max-calendar, for all the calendars of an origin
_DIGITS = re.compile(r"\d+")
_YEAR = r"(?<!\d)(1[89]\d\d|2[01]\d\d)"
_MONTH = r"(?:0[1-9]|1[0-2])"
# As in `date`, `start_date`, `startDate` and `startdate`, but not `update` or `candidate`.
_DATE_NAME = r"(?:(?-i:(?<![a-z])|(?=[A-Z]))|start|cal|event)(?:year|date|month|week|day)"
_DATED = re.compile(
    rf"{_YEAR}(?:[-/_.]{_MONTH}|[-/][1-9])(?:[-/_.]\d\d?)?(?:/|\.[a-z]+)?(?:$|[?&])"
    rf"|[?&][\w\[\]%-]{{0,30}}{_DATE_NAME}(?:]|%5D)?=(\d{{4}})(?:[-/.%&]|\d{{2,4}}\b|$)"
    rf"|[?&](?:y|yr|m|ym|ymd)={_YEAR}(?:{_MONTH}(?:\d\d)?)?(?:&|$)",
    re.IGNORECASE,
)
_CALENDAR = re.compile(r"[ck]alend|/cal\b|[?&](?:month|week|day|year|date)=", re.IGNORECASE)
_PAGING = re.compile(r"p|pg|page\w*|\w*[_-]page|start|offset|from|skip|cursor", re.IGNORECASE)
_IDENTIFIER = re.compile(r"\w*(?:id|Id|ID)|sku|item|product|article|title|slug")


class Trail(NamedTuple):
    """What the clicks that led to a page had in common, for as long as they did."""

    chain: int = 0  # pages in a row that led only to more of their own shape
    dates: int = 0  # steps in a row from one date to another
    filters: tuple[str, ...] = ()  # parameters of one path that were changed one at a time
    mirrored: bool = False  # the page before it seemed to be served whatever its path


class Followed(NamedTuple):
    """A link that is to be queued. The store has the last word if it comes under a budget."""

    trail: Trail
    budget: Budget | None = None


class Traps:
    """Judges a page's links. It keeps nothing from page to page."""

    def __init__(self, settings: Settings, year: int) -> None:
        self._settings = settings
        self._years = range(year - YEARS_BACK, year + YEARS_AHEAD + 1)

    def judge(self, page: str, trail: Trail, links: list[str]) -> list[Followed | str]:
        """For each of a page's new links, the terms of following it or the reason not to."""
        chain = trail.chain + 1 if _leads_to_the_same(page, links) else 0
        if chain > self._settings.max_chain * (_CATALOGUE if chain and is_item(page) else 1):
            why = f"{chain - 1:,} pages in a row led only to more of the same (--max-chain)"
            return [why] * len(links)
        steps = self._calendar_steps(page, trail, links) if _is_calendar(page) else {}
        empty_dates = self._empty_dates(page) if steps and _year(page) else None
        folder = page.partition("?")[0].rpartition("/")[0] + "/"
        mirrors = _mirrors(folder, links)
        verdicts: list[Followed | str] = []
        for link in links:
            dates = steps.get(link, 0)
            filters = _filters(page, link, trail.filters) if "?" in link else ()
            mirrored = mirrors and link.startswith(folder)
            budget = None
            if dates and empty_dates and _year(link):
                budget = empty_dates
            elif len(filters) > _FREE_FILTERS:
                budget = self._combinations(link.partition("?")[0], link)
            elif mirrored and trail.mirrored:
                budget = self._combinations(urls.origin_of(link), link)
            verdicts.append(
                self._malformed(link)
                or (dates and self._endless_calendar(link, dates))
                or Followed(Trail(chain, dates, filters, mirrored), budget)
            )
        return verdicts

    def _calendar_steps(self, page: str, trail: Trail, links: list[str]) -> dict[str, int]:
        """For each link to another date, how many empty steps in a row it would make."""
        dated, year = list(filter(_is_calendar, links)), _year(page)
        if len(dated) < len(links) and year in self._years:  # an archive with something in it
            return {}
        return dict.fromkeys(dated, trail.dates + 1)

    def _malformed(self, link: str) -> str | None:
        if len(link) > self._settings.max_url_length:
            return f"the URL has {len(link):,} characters (--max-url-length)"
        if link.count("/") - 2 <= self._settings.max_repeats:
            return None
        segments = urls.path_of(link).partition("?")[0].split("/")[1:]
        if len(segments) > MAX_SEGMENTS:
            return f"the path has more than {MAX_SEGMENTS} segments"
        # Numbers repeat in real paths, as in /000/000/000/000/017.
        for segment, times in Counter(s for s in segments if not s.isdigit()).most_common(1):
            if times > self._settings.max_repeats:
                return f"the path has {segment[:50]!r} {times} times (--max-repeats)"
        return None

    def _endless_calendar(self, link: str, dates: int) -> str | None:
        if dates > self._settings.max_calendar:
            return f"{dates - 1:,} steps in a row through a calendar (--max-calendar)"
        year = _year(link)
        # A larger budget than the default says that the calendar is real, however far it goes.
        if year and year not in self._years and dates > _STRAY_STEPS and self._minds_years:
            return f"a calendar that has reached the year {year} (--max-calendar)"
        return None

    @property
    def _minds_years(self) -> bool:
        return self._settings.max_calendar <= DEFAULTS.max_calendar

    def _empty_dates(self, page: str) -> Budget:
        most = _EMPTY_DATES * self._settings.max_calendar
        why = f"{most:,} dated pages led only to other dates (--max-calendar)"
        return Budget(f"dates {urls.origin_of(page)}", urls.canonical(page), most, why)

    def _combinations(self, place: str, link: str) -> Budget:
        most = self._settings.max_combinations
        why = f"{most:,} combinations under {place[:200]} were followed (--max-combinations)"
        return Budget(place, urls.canonical(link), most, why)


def _leads_to_the_same(page: str, links: list[str]) -> bool:
    if len(links) > _FEW_LINKS:
        return False
    shape = _DIGITS.sub("0", page)
    return all(_DIGITS.sub("0", link) == shape for link in links)


def is_item(url: str) -> bool:
    """Whether its query names one thing, as `id` does."""
    names = [pair.partition("=")[0] for pair in url.partition("?")[2].split("&")]
    return any(map(_IDENTIFIER.fullmatch, names)) and not any(map(_PAGING.fullmatch, names))


def _mirrors(folder: str, links: list[str]) -> bool:
    """A page at /a/b/ that links to /a/b/b/ or /a/b/a/ may be served whatever its path.

    One such page proves nothing: an index at /simple/ may list a package called `simple`.
    """
    segments = folder.split("/")[3:-1][-MAX_SEGMENTS:]
    echoes = tuple(f"{folder}{segment}/" for segment in segments)
    return bool(echoes) and any(link.startswith(echoes) for link in links)


def _year(url: str) -> int | None:
    dated = _DATED.search(urls.path_of(url))
    return int(dated[1] or dated[2] or dated[3]) if dated else None


def _is_calendar(url: str) -> bool:
    path = urls.path_of(url)
    if _DATED.search(path):
        return True
    return bool(_CALENDAR.search(path) and _DIGITS.search(path) and "page" not in path.lower())


def _filters(page: str, link: str, so_far: tuple[str, ...]) -> tuple[str, ...]:
    """The filters that have been tried, if this link changes just one more on the same path."""
    (path, _, before), (link_path, _, after) = page.partition("?"), link.partition("?")
    if path != link_path:
        return ()
    old, new = _parameters(before), _parameters(after)
    changed = [name for name in old.keys() | new.keys() if old.get(name) != new.get(name)]
    if len(changed) != 1:  # several may be one filter, such as the two ends of a price range
        kept = len(new.keys() - changed) >= _FREE_FILTERS
        return so_far if not changed or (kept and not is_item(link)) else ()
    if _IDENTIFIER.fullmatch(name := changed[0]) and len(new.get(name, ())) <= 1:
        return ()
    # A second value of one parameter, as in colour=red,blue, is another filter.
    tried = f"{name}/{max(len(old.get(name, ())), len(new.get(name, ())))}"
    return tuple(sorted({*so_far, tried}))[: _FREE_FILTERS + 1]


def _parameters(query: str) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for name, _, value in (pair.partition("=") for pair in query.split("&") if pair):
        if not _PAGING.fullmatch(name):
            found.setdefault(name, []).extend(re.split(r"[,|]|%2C|%7C", value))
    return found
