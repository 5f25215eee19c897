"""Dates as pages write them, turned into ISO 8601. What could mean two days is not read."""

import re
from datetime import UTC, date, datetime, time, timedelta, timezone

_LONGEST = 100
_LAST_YEAR = 2099
# What systems write for "no date": the starts of their calendars, in any time zone.
_PLACEHOLDERS = frozenset({
    "1000-01-01", "1600-12-31", "1601-01-01", "1753-01-01", "1899-12-30", "1899-12-31",
    "1900-01-01", "1901-12-13", "1904-01-01", "1969-12-31", "1970-01-01",
})  # fmt: skip
# In English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTH_NAMES = (
    "jan january januar jänner janvier janv enero ene gennaio janeiro januari",
    "feb february februar février févr febrero febbraio fevereiro februari",
    "mar march märz mär mrz mars marzo março maart",
    "apr april avril avr abril abr aprile",
    "may mai mayo maggio maio mei",
    "jun june juni juin junio giugno junho",
    "jul july juli juillet juil julio luglio julho",
    "aug august août agosto augustus",
    "sep sept september septembre septiembre settembre setembro",
    "oct october okt oktober octobre octubre ottobre outubro",
    "nov november novembre noviembre novembro",
    "dec december dez dezember décembre déc diciembre dic dicembre dezembro",
)
_MONTHS = {name: n for n, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
# Hours from UTC. Names that several zones share, such as CST, IST and BST, are left out.
_ZONES = {
    "z": 0, "ut": 0, "utc": 0, "gmt": 0, "cet": 1, "mez": 1, "cest": 2, "mesz": 2, "jst": 9,
    "edt": -4, "est": -5, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8,
}  # fmt: skip

_YEAR, _NAME = r"(?P<year>\d{4})(?!\d)", r"(?P<month>[^\W\d]{3,})\.?"
_DAY = r"(?P<day>\d\d?)(?!\d)(?:st|nd|rd|th|er|\.)?"
_CLOCK = r"\d\d:\d\d:\d\d(?: [a-z]+)?"
_FORMS = [
    re.compile(form)
    for form in (
        rf"(?<!\d){_YEAR}[-/. 年] ?(?P<month>\d\d?)[-/. 月] ?(?P<day>\d\d?)(?!\d)日?",
        r"^(?P<year>\d{4})(?P<month>\d\d)(?P<day>\d\d)(?=t|$)",
        rf"(?<![\d:]){_DAY}[ -]?(?:de |of )?{_NAME},?[ -](?:de )?{_YEAR}",
        rf"\b{_NAME} {_DAY},? (?:(?P<clock>{_CLOCK}) )?{_YEAR}",
        rf"(?<!\d){_YEAR}[ /-]{_NAME}[ /-]{_DAY}",
        rf"(?<!\d)(?P<day>\d\d?)\. ?(?P<month>\d\d?)\. ?{_YEAR}",
        rf"(?<!\d)(?P<day>\d\d?)(?P<either>[/-])(?P<month>\d\d?)[/-]{_YEAR}",
    )
]
_TIME = re.compile(
    r"(?:t|[ ,][ ,|@-]*(?:(?:at|um|à) )?)(?P<hour>\d\d?)(?::|(?<=t\d\d))(?P<minute>\d\d)"
    r"(?:(?::|(?<=t\d{4}))(?P<second>\d\d)(?:[.,]\d+)?)?(?!\d) ?(?:(?P<half>[ap])\.?m\b\.?)?"
    r" ?(?P<zone>[a-z]*) ?(?:(?P<sign>[+-])(?P<hours>\d\d?)(?::?(?P<minutes>[0-5]\d))?(?![\d:]))?"
)
_UNIX_TIME = re.compile(r"(1\d{9})(?:\d{3})?")  # in seconds or milliseconds, 2001 to 2033


def iso(written: str) -> str | None:
    """A date, with its time and offset if it has them; or None if it is no real date."""
    text = " ".join(written.split()).lower()
    if len(text) > _LONGEST:
        return None
    if unix := _UNIX_TIME.fullmatch(text):
        return datetime.fromtimestamp(int(unix[1]), UTC).isoformat()
    for form in _FORMS:
        if (found := form.search(text)) and (day := _day(parts := found.groupdict())):
            clock = _time(f" {parts['clock']}" if parts.get("clock") else text[found.end() :])
            return (datetime.combine(day, clock) if clock else day).isoformat()
    return None


def _day(parts: dict[str, str]) -> date | None:
    day, name = int(parts["day"]), parts["month"]
    month = int(name) if name.isdecimal() else _MONTHS.get(name, 0)
    if "either" in parts:  # 03/01/2020 is in March or in January, by country
        if day != month and max(day, month) <= 12:
            return None
        month, day = sorted((day, month))
    try:
        found = date(int(parts["year"]), month, day)
    except ValueError:
        return None
    is_real = 1000 <= found.year <= _LAST_YEAR and found.isoformat() not in _PLACEHOLDERS
    return found if is_real else None


def _time(text: str) -> time | None:
    if not (found := _TIME.match(text)):
        return None
    hour = int(found["hour"])
    if found["half"] and hour <= 12:
        hour = hour % 12 + (12 if found["half"] == "p" else 0)
    try:
        return time(hour, int(found["minute"]), int(found["second"] or 0), tzinfo=_zone(found))
    except ValueError:
        return None


def _zone(found: re.Match[str]) -> timezone | None:
    if found["sign"]:
        offset = timedelta(hours=int(found["hours"]), minutes=int(found["minutes"] or 0))
        return timezone(-offset if found["sign"] == "-" else offset)
    return timezone(timedelta(hours=_ZONES[found["zone"]])) if found["zone"] in _ZONES else None
