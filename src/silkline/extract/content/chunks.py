"""Cuts Markdown into chunks for retrieval: at headings, then paragraphs, then whatever it must."""

import re
from collections import Counter
from collections.abc import Iterator
from hashlib import blake2b
from itertools import groupby, pairwise
from typing import Any, NamedTuple
from urllib.parse import quote

from silkline.extract.allowance import check_copies
from silkline.extract.content import stretches
from silkline.extract.content.stretches import Form, Stretch

_ITEM = re.compile(r"[> ]{0,3}([-*+]|\d{1,9}[.)]) ")
_LINE = re.compile(".+")
_OPENING = re.compile(r"^([^`~]*)(`+|~+)")  # of a listing: its margin and its fence
# A line is cut after a sentence, or else at a space that is not in a link's text, or else at any.
_LINE_CUTS = [
    re.compile(each) for each in (r"[.!?;:] |[\u3002\uff01\uff1f]", r" (?![^\[\]]{0,200}\]\()", " ")
]
_LONGEST_HEADING = _LONGEST_ANCHOR = 300  # characters, as each chunk below it has a copy


class Heading(NamedTuple):
    """`start` is its offset in the Markdown, and `anchor` the fragment that leads to it."""

    start: int
    level: int
    text: str
    anchor: str | None


def split(
    markdown: str, headings: list[Heading], leads: set[int], url: str, size: int
) -> list[dict[str, Any]]:
    """Each with its `id`, `url`, `headings` and `text`, which has at most `size` characters.

    `leads` are the ends of blocks that are best kept with the next, as a term is.
    """
    chunks: list[dict[str, Any]] = []
    seen = Counter[str]()
    page = blake2b(url.encode(), digest_size=32).digest()
    for start, headings_end, end, path in _sections(markdown, headings):
        anchor = next((each.anchor for each in reversed(path) if each.anchor), "")
        anchor = "" if "#" in url else anchor  # a route has taken the fragment
        fragment = anchor and "#" + quote(anchor[:_LONGEST_ANCHOR], safe="!$&'()*+,/:;=?@")
        titles = [each.text[:_LONGEST_HEADING] for each in path]
        for text in _Section(markdown, size, headings_end, leads).cut(start, end):
            seen[text] += 1  # a text that is on a page twice gets two ids
            digest = blake2b(f"{seen[text]} {text}".encode(), digest_size=16, key=page).hexdigest()
            chunks.append({"id": digest, "url": url + fragment, "headings": titles, "text": text})
        check_copies(len(url) + sum(map(len, titles)) // 4, len(chunks))
    return chunks


def _sections(
    markdown: str, headings: list[Heading]
) -> Iterator[tuple[int, int, int, list[Heading]]]:
    """Where each starts, where its text does below its headings, where it ends, and their path.

    A heading with nothing of its own goes with the first one below it.
    """
    end_of_all = Heading(len(markdown), 0, "", None)
    path: list[Heading] = []
    start = headings[0].start if headings else len(markdown)
    yield 0, 0, start, []
    for heading, following in pairwise([*headings, end_of_all]):
        path = [*(each for each in path if each.level < heading.level), heading]
        line, _, rest = markdown[heading.start : following.start].partition("\n")
        if rest.strip("=- \n") or following.level <= heading.level:
            yield start, heading.start + len(line), following.start, path
            start = following.start


class _Section:
    """Fills chunks in order. The headings, up to `headings_end`, are best not left alone."""

    def __init__(self, markdown: str, size: int, headings_end: int, leads: set[int]) -> None:
        self._leads = leads
        self._markdown = markdown
        self._size = size
        self._headings_end = headings_end
        self._texts: list[str] = []
        self._start = self._end = 0  # of the chunk that is being filled

    def cut(self, start: int, end: int) -> list[str]:
        if len(whole := self._markdown[start:end].strip("\n")) <= self._size:
            return [whole] if whole.strip() else []
        self._add(list(stretches.of(self._markdown, start, end)), 0)
        self._close()
        return self._texts

    def _add(self, parts: list[Stretch], level: int) -> None:
        """Level 0 keeps paragraphs and lists whole, 1 the items of a list, and 2 only a stretch."""
        for group in self._groups(parts, level):
            start, end = group[0].start, group[-1].end
            is_divisible = len(group) > 1 or group[0].form is Form.LINE
            if self._fits(start, end):
                self._take(start, end)
            elif end - start <= self._size and not (is_divisible and self._has_only_headings()):
                self._close()
                self._take(start, end)
            elif len(group) > 1:
                if group[0].end in self._leads and not self._has_only_headings():
                    self._close()
                    self._headings_end = group[0].end
                self._add(group, level + 1)
            elif is_divisible:
                self._cut_line(start, end)
            else:
                self._cut_rows(group[0])

    def _groups(self, parts: list[Stretch], level: int) -> Iterator[list[Stretch]]:
        count = 0

        def number(part: Stretch) -> int:
            nonlocal count
            begins_paragraph = part.gap > 1 and self._markdown[part.start] not in " \t"
            begins_paragraph &= level > 0 or part.start - part.gap not in self._leads
            begins_item = level == 1 and _ITEM.match(self._markdown, part.start)
            count += bool(begins_paragraph or begins_item or level > 1)
            return count

        return (list(group) for _, group in groupby(parts, number))

    def _is_empty(self) -> bool:
        return self._start == self._end

    def _has_only_headings(self) -> bool:
        return not self._is_empty() and self._end <= self._headings_end

    def _fits(self, start: int, end: int) -> bool:
        return end - (start if self._is_empty() else self._start) <= self._size

    def _take(self, start: int, end: int) -> None:
        self._start, self._end = start if self._is_empty() else self._start, end

    def _close(self) -> None:
        if text := self._markdown[self._start : self._end].rstrip():
            self._texts.append(text)
        self._start = self._end

    def _cut_line(self, start: int, end: int) -> None:
        if not self._has_only_headings() or start - self._start > self._size // 2:
            self._close()
        while not self._fits(start, end):
            limit = (start if self._is_empty() else self._start) + self._size
            cut = self._last_cut(start + (limit - start) // 3, limit)
            self._take(start, cut)
            self._close()
            start = cut
        self._take(start, end)

    def _last_cut(self, earliest: int, limit: int) -> int:
        for pattern in _LINE_CUTS:
            found = pattern.finditer(self._markdown, earliest, limit + 200)
            if cuts := [each.end() for each in found if each.end() <= limit]:
                return cuts[-1]
        return limit

    def _cut_rows(self, part: Stretch) -> None:
        """Each piece of a listing has its fence, and each piece of a table its head."""
        first, *rows = self._markdown[part.start : part.end].split("\n")
        if part.form is Form.TABLE:
            head, foot = f"{first}\n{rows.pop(0)}\n", ""
        else:
            margin, fence = _OPENING.findall(first)[0]
            head, foot = f"{first}\n", f"\n{re.sub('[^>]', ' ', margin)}{fence}"
            rows = (
                rows[:-1] if rows and fence in rows[-1] and not rows[-1].strip("> \t`~") else rows
            )
        if len(head + foot) > self._size // 2 or not rows:  # too long to repeat
            for line in _LINE.finditer(self._markdown, part.start, part.end):
                self._add([Stretch(*line.span(), Form.LINE, 1)], 2)
            return
        lead = self._markdown[self._start : part.start] if self._has_only_headings() else ""
        if lead and len(lead + head + rows[0] + foot) <= self._size:
            self._start = self._end
        else:
            lead = ""
            self._close()
        for piece in _packed(rows, self._size - len(head + foot), len(lead)):
            self._texts.append(lead + head + piece + foot)
            lead = ""


def _packed(rows: list[str], room: int, taken: int) -> Iterator[str]:
    """As many rows at a time as there is room for. `taken` is what the first piece has less."""
    piece: list[str] = []
    for whole in rows:
        for row in [whole[at : at + room] for at in range(0, len(whole), room)] or [""]:
            if piece and taken + len(row) > room:
                yield "\n".join(piece)
                piece, taken = [], 0
            piece.append(row)
            taken += len(row) + 1
    yield "\n".join(piece)
