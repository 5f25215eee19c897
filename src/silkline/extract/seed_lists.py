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
_COLUMN = re.compile(
    r"(?:^|[\W_])(urls?|uri|link|href|web ?site|site|address|domain|page)s?$", re.IGNORECASE
)
_BETWEEN_URLS = re.compile(r"(?:[\s;]|,\s)[\s;,]*(?=https?://)", re.IGNORECASE)


class Line(NamedTuple):
    """A URL, or else what is wrong with the line."""

    number: int
    url: str | None
    problem: str = ""


class _Table(NamedTuple):
    delimiter: str
    column: int
    header: int  # the number of its line, or 0


def read(lines: Iterable[str], is_table: bool) -> Iterator[Line]:
    """`is_table` says that the file is named as one, which settles what a comma means."""
    numbered = ((n, line) for n, line in enumerate(lines, 1) if _says_something(line))
    sample = list(islice(numbered, _SAMPLE))
    table, rest = _find_table(sample, is_table), chain(sample, numbered)
    cells = _column(rest, table) if table else _words(rest)
    for index, (number, text) in enumerate(cells):
        try:
            if "\ufffd" in text:
                raise UsageError("it is not in the encoding of the file's first lines")
            yield Line(number, urls.seed_url(text))
        except UsageError as error:
            is_title = not index and not (table and table.header) and "/" not in text
            if not is_title:
                yield Line(number, None, str(error) if text else "its URL column is empty")


def _says_something(line: str) -> bool:
    text = line.strip(' \t\r\n\xa0\ufeff;,"')
    # A table's first column may be headed "#".
    return bool(text) and not re.match(r"#(?![,;\t]\S)|//\s|sep=.?$", text)


def _words(lines: Iterable[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    for number, line in lines:
        text = re.split(r"\s#", line.replace("\ufeff", "").strip(), maxsplit=1)[0]
        for part in _BETWEEN_URLS.split(text):
            if word := part.strip().rstrip(";, \t").strip("\"'<>“”"):
                yield number, word


def _column(lines: Iterable[tuple[int, str]], table: _Table) -> Iterator[tuple[int, str]]:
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
            yield numbers[0], "".join(row[table.column : table.column + 1]).strip()
            numbers.clear()
    except csv.Error as error:
        raise UsageError(f"line {numbers[0]}: {error}") from None


def _find_table(sample: list[tuple[int, str]], is_table: bool) -> _Table | None:
    tables = filter(None, (_as_table(sample, delimiter, is_table) for delimiter in "\t;,"))
    return max(tables, key=lambda table: bool(table.header), default=None)


def _as_table(sample: list[tuple[int, str]], delimiter: str, is_table: bool) -> _Table | None:
    rows = [(number, _cells(line, delimiter)) for number, line in sample]
    wide = [row for _, row in rows if len(row) > 1]
    scores: Counter[int] = Counter()
    for row in wide:
        scores.update({at: 1 + 2 * ("://" in cell) for at, cell in enumerate(row) if _is_url(cell)})
    if not scores:
        return None
    headers = []
    for number, row in rows:
        if len(row) > 1 and any(map(_is_url, row)):
            break
        headers += [(number, row)] * (len(row) > 1)
    column = max(sorted(scores), key=scores.__getitem__)
    if headers:
        number, names = headers[-1]
        named = [at for at in sorted(scores) if at < len(names) and _COLUMN.search(names[at])]
        exact = [at for at in named if names[at].lower() in ("url", "urls")]
        return _Table(delimiter, (exact or named or [column])[0], number)
    # With no header, what follows a comma or a semicolon may be a part of the URL, or another URL.
    if 2 * len(wide) < len(rows) or (len(scores) > 1 and not is_table and not column):
        return None
    worded = any(" " in cell for row in wide for cell in row[1:])
    even = is_table and len(set(map(len, wide))) == 1 and len(wide) >= len(rows) - 1
    return _Table(delimiter, column, 0) if column or delimiter == "\t" or worded or even else None


def _cells(line: str, delimiter: str) -> list[str]:
    text = re.split(r"\s#\s", line[:10_000].strip("\r\n"), maxsplit=1)[0]
    row = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in row]


def _is_url(cell: str) -> bool:
    try:
        return bool(urls.seed_url(cell))
    except UsageError:
        return False
