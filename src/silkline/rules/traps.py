"""Tells links that would go on for ever from sites that are merely large.

The number of pages is never the sign: a catalogue may have millions. The signs are in how a link
differs from the page that it is on, and for how many clicks in a row it has differed that way.
"""

import re
from collections import Counter
from typing import NamedTuple

from silkline.rules import urls
from silkline.settings import DEFAULTS, Settings

MAX_SEGMENTS = 40
YEARS_BACK, YEARS_AHEAD = 30, 5
_STRAY_STEPS = 24  # allowed outside those years, for an archive that was entered there
_FREE_FILTERS = 2
_FEW_LINKS = 2
_DIGITS = re.compile(r"\d+")
_YEAR = r"(?<!\d)(1[89]\d\d|2[01]\d\d)"
_MONTH = r"(?:0[1-9]|1[0-2])"
_DATED = re.compile(
    rf"{_YEAR}[-/_.]{_MONTH}(?:[-/_.]\d\d?)?(?:/|\.\w+)?(?:$|[?&])|{_YEAR}/\d\d?/\d\d?/?(?:$|\?)"
    r"|[?&][\w\[\]%-]{0,30}(?:year|date|month|week|day)[\w\]%]{0,10}=(\d{4})(?:[-/.%&]|\d{2,4}\b|$)",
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


class Traps:
    """Budgets for combinations are kept in memory, so each worker has its own."""

    def __init__(self, settings: Settings, year: int) -> None:
        self._settings = settings
        self._years = range(year - YEARS_BACK, year + YEARS_AHEAD + 1)
        self._spent: dict[str, set[int]] = {}

    def judge(self, page: str, trail: Trail, links: list[str]) -> list[Trail | str]:
        """For each of a page's new links, its own trail or the reason not to follow it."""
        shape = _DIGITS.sub("0", page) if len(links) <= _FEW_LINKS else None
        barren = shape != page and all(_DIGITS.sub("0", link) == shape for link in links)
        chain = trail.chain + 1 if barren else 0
        if chain > self._settings.max_chain:
            why = f"{chain - 1:,} pages in a row led only to more of the same (--max-chain)"
            return [why] * len(links)
        on_calendar = _is_calendar(page)
        # A page at /a/b/ that links to /a/b/b/ is being served whatever its path.
        folder = page.partition("?")[0].rpartition("/")[0] + "/"
        echo = folder + folder.rstrip("/").rpartition("/")[2] + "/"
        mirrors = any(link.startswith(echo) for link in links)
        verdicts: list[Trail | str] = []
        for link in links:
            dates = trail.dates + 1 if on_calendar and _is_calendar(link) else 0
            filters = _filters(page, link, trail.filters) if "?" in link else ()
            verdicts.append(
                self._malformed(link)
                or (dates and self._endless_calendar(link, dates))
                or (len(filters) > _FREE_FILTERS and self._spend(link.partition("?")[0], link))
                or (mirrors and link.startswith(folder) and self._spend(urls.origin_of(link), link))
                or Trail(chain, dates, filters)
            )
        return verdicts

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
        dated = _DATED.search(link)
        year = int(dated[1] or dated[2] or dated[3]) if dated else None
        # A larger budget than the default says that the calendar is real, however far it goes.
        if year and year not in self._years and dates > _STRAY_STEPS and self._minds_years:
            return f"a calendar that has reached the year {year} (--max-calendar)"
        return None

    @property
    def _minds_years(self) -> bool:
        return self._settings.max_calendar <= DEFAULTS.max_calendar

    def _spend(self, budget: str, link: str) -> str | None:
        spent, page = self._spent.setdefault(budget, set()), hash(urls.canonical(link))
        if page in spent or len(spent) < self._settings.max_combinations:
            spent.add(page)
            return None
        return f"{len(spent):,} combinations under {budget} were followed (--max-combinations)"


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
    if len(changed) != 1:
        return () if changed else so_far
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
