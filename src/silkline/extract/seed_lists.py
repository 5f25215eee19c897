"""Lists of URLs as people keep them: plain text, or a table with a column of URLs."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from typing import NamedTuple

from silkline.errors import UsageError
from silkline.rules import urls

_SAMPLE = 100
_NAMES = r"(?:url|uri|link|href|web ?site|site|address|domain|page)s?"
_HEADING = re.compile(rf"(?i){_NAMES}|\w+\.urls?")
_COLUMN = re.compile(rf"(?i)(?:^|[\W_]){_NAMES}$")
_BETWEEN_URLS = re.compile(r"(?i)(?<![\s;,])([\s;,]++)(?=https?://)")
_COMMENT = re.compile(r"\s#")
_NOTE = re.compile(r"\s[\s|\u2013\u2014-]\s|\s\s|\t")  # sets words off from the URL before them
_BULLET = re.compile(r"(?:[*\u2022-]|\d{1,7}[.)])\s+")
_MARKDOWN_LINK = re.compile(r"\[[^\]]*\]\((\S+)\)")
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060"))


class Line(NamedTuple):
    """A URL, or else what is wrong with the line."""

    number: int
    url: str | None
    problem: str = ""


class _Cell(NamedTuple):
    """The text that may be a URL, and the number of its line."""

    number: int
    text: str
    problem: str = ""


class _Table(NamedTuple):
    """How a CSV file is laid out, and which column has the URLs."""

    delimiter: str
    column: int
    header: int = 0  # the number of its line
    width: int = 0  # of the header


def read(lines: Iterable[str], is_table: bool) -> Iterator[Line]:
    """`is_table` says that the file is named as one, which settles what a comma means."""
    visible = (line if line.isascii() else line.translate(_INVISIBLE) for line in lines)
    numbered = ((n, line) for n, line in enumerate(visible, 1) if _says_something(line))
    sample = list(islice(numbered, _SAMPLE))
    table, rest = _find_table(sample, is_table), chain(sample, numbered)
    may_be_title = not (table and table.header)
    for number, text, problem in _column(rest, table) if table else _words(rest):
        line = Line(number, None, problem) if problem else _judged(number, text)
        is_title = may_be_title and not problem and not re.search(r"/|^\S*[.:]\w\S*$", text)
        if line.url or not (is_title or _HEADING.fullmatch(text)):
            yield line
        may_be_title = False


def _judged(number: int, text: str) -> Line:
    if "\ufffd" in text:
        return Line(number, None, "it is not in the encoding of the file's first lines")
    try:
        return Line(number, urls.seed_url(text))
    except UsageError as error:
        return Line(number, None, str(error) if text else "its URL column is empty")


def _says_something(line: str) -> bool:
    text = line.strip(' \t\r\n\xa0;,"')
    # A table's first column may be headed "#".
    return bool(text) and not re.match(r"#(?![,;\t]\S)|//\s|```|sep=.?$", text)


def _words(lines: Iterable[tuple[int, str]]) -> Iterator[_Cell]:
    for number, line in lines:
        text = _COMMENT.split(line.strip(), maxsplit=1)[0]
        if bullet := _BULLET.match(text):
            text = text[bullet.end() :]
        if link := _MARKDOWN_LINK.match(text):
            text = link[1] + " " + text[link.end() :] if "://" in text[link.end() :] else link[1]
        for part in _apart(text):
            word = _NOTE.split(part, maxsplit=1)[0] if urls.is_web(part) else part
            if word := word.strip().rstrip(";, \t").strip("\"'<>“”"):
                yield _Cell(number, word)


def _apart(text: str) -> Iterator[str]:
    """The URLs of a line that has several. A query may itself hold a list of URLs."""
    start, query = 0, text.find("?")
    for gap in _BETWEEN_URLS.finditer(text):
        if gap[1] not in (",", ";") or not start <= query < gap.start():
            yield text[start : gap.start()]
            start = gap.end()
            if 0 <= query < start:
                query = text.find("?", start)
    yield text[start:]


def _column(lines: Iterable[tuple[int, str]], table: _Table) -> Iterator[_Cell]:
    numbers: list[int] = []  # of the lines of the row being read; a quoted cell may span several

    def texts() -> Iterator[str]:
        for number, line in lines:
            if number > table.header:
                numbers.append(number)
                yield line

    rows = csv.reader(texts(), delimiter=table.delimiter, skipinitialspace=True)
    try:
        for row in rows:
            spilt = len(numbers) > 1 and any(
                _is_url(line) for c in row for line in c.splitlines()[1:]
            )
            if spilt or (len(numbers) > 1 and row[-1].endswith("\n")):
                raise csv.Error("a quotation mark is not closed")
            yield _cell_of(row, numbers[0], table)
            numbers.clear()
    except csv.Error as error:
        raise UsageError(f"line {numbers[0]}: {error}") from None


def _cell_of(row: list[str], number: int, table: _Table) -> _Cell:
    text = _COMMENT.split("".join(row[table.column : table.column + 1]), maxsplit=1)[0].strip()
    overflows = table.width and any(map(str.strip, row[table.width :]))
    if overflows and ("?" in text or table.column == table.width - 1):
        why = f"it has more cells than the header; quote a URL that holds {table.delimiter!r}"
        return _Cell(number, text, why)
    return _Cell(number, text)


def _find_table(sample: list[tuple[int, str]], is_table: bool) -> _Table | None:
    tables = filter(None, (_as_table(sample, delimiter, is_table) for delimiter in "\t;,|"))
    return max(tables, key=lambda table: bool(table.header), default=None)


def _as_table(sample: list[tuple[int, str]], delimiter: str, is_table: bool) -> _Table | None:
    rows = [(number, _cells(line, delimiter)) for number, line in sample]
    wide = [row for _, row in rows if len(row) > 1]
    scores: Counter[int] = Counter()
    for row in wide:
        scores.update({at: 1 + 2 * ("://" in cell) for at, cell in enumerate(row) if _is_url(cell)})
    if not scores:
        return None
    column = max(sorted(scores), key=scores.__getitem__)
    mostly_wide = 2 * len(wide) >= len(rows)
    if header := _header(rows):
        number, names = header
        named = [at for at in sorted(scores) if at < len(names) and _COLUMN.search(names[at])]
        exact = [at for at in named if names[at].lower() in ("url", "urls")]
        # Or else it is a title with a comma, above a plain list.
        if named or all(len(row) > 1 for n, row in rows if n > number) or (column and mostly_wide):
            return _Table(delimiter, (exact or named or [column])[0], number, len(names))
    # With no header, what follows a comma or a semicolon may be a part of the URL, or another URL.
    if not mostly_wide or (len(scores) > 1 and not is_table and not column):
        return None
    worded = any(" " in cell for row in wide for cell in row[1:])
    alone = any(len(row) == 1 and _is_url(row[0]) for _, row in rows)
    as_named = is_table and not alone and not any("=" in row[1] for row in wide)
    return _Table(delimiter, column) if column or delimiter == "\t" or worded or as_named else None


def _header(rows: list[tuple[int, list[str]]]) -> tuple[int, list[str]] | None:
    """The last row of several cells above the first URL, or the last that names a URL column."""
    above = []
    for number, row in rows:
        if any("://" in cell and _is_url(cell) for cell in row):
            break
        if len(row) > 1 and any(map(_is_url, row)) and not any(map(_HEADING.fullmatch, row)):
            break
        if len(row) > 1:
            above.append((number, row))
    named = [each for each in above if any(map(_COLUMN.search, each[1]))]
    return (named or above)[-1] if above else None


def _cells(line: str, delimiter: str) -> list[str]:
    text = re.split(r"\s#\s", line[:10_000].strip("\r\n"), maxsplit=1)[0]
    row = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in row]


def _is_url(cell: str) -> bool:
    try:
        return bool(urls.seed_url(cell))
    except UsageError:
        return False
