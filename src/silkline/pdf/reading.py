"""Asks pdfium what a PDF holds. Only a child imports this, and it ends after one document."""

import ctypes
import math
import re
from collections.abc import Callable, Iterator
from ctypes import byref, c_double, c_int
from typing import Any, NamedTuple

import pypdfium2_raw as pdfium  # pypdfium2's bindings, without its slower-loading classes

from silkline.pdf.document import Bookmark, Document, Page
from silkline.pdf.limits import MAX_CHARACTERS, MAX_PAGES, UnreadablePdf
from silkline.pdf.lines import Run, lines_of

_ABOUT = ("Title", "Author", "Subject", "CreationDate", "ModDate")
_MONOSPACED = re.compile(
    rb"(?i)mono(?!type)|courier|consol|menlo|typewriter|nimbusmon|(source|fira)code"
    rb"|(cm|sf)\w{0,2}tt|xb?tt"  # TeX's
)
# TeX's bitmap fonts have no name, and give only their codes, which are Latin-1's except for these.
_TEX_CODES = str.maketrans(
    "\x10\x11\x15\x16\x1b\x1c\x1d\x1e\x1f\x88", "“”\u2013—\ufb00\ufb01\ufb02\ufb03\ufb04•"
)
_SCHEME = re.compile(r"(?i)(?!https?:|ftp:|mailto:)[^/?#]*:")
_MAX_BOOKMARKS = 20_000  # an outline may run in a circle
_LINE_END_HYPHEN = 2

# Called for every character, so it returns a number, which is cheap to make and to compare.
_object_at = ctypes.cast(
    pdfium.FPDFText_GetTextObject, ctypes.CFUNCTYPE(ctypes.c_void_p, pdfium.FPDF_TEXTPAGE, c_int)
)


class _Link(NamedTuple):
    """A rectangle of a page that leads to a URL."""

    url: str
    left: float
    right: float
    bottom: float
    top: float


def start() -> None:
    pdfium.FPDF_InitLibrary()


def read(body: bytes) -> Document:
    """Raises `UnreadablePdf`."""
    pdf = pdfium.FPDF_LoadMemDocument64(body, len(body), None)
    if not pdf:
        if pdfium.FPDF_GetLastError() in (pdfium.FPDF_ERR_PASSWORD, pdfium.FPDF_ERR_SECURITY):
            raise UnreadablePdf("the PDF is encrypted, and needs a password or a key", "encrypted")
        raise UnreadablePdf("the PDF is damaged or cut short, or is not a PDF", "broken")
    if (count := pdfium.FPDF_GetPageCount(pdf)) > MAX_PAGES:
        raise UnreadablePdf(f"the PDF has {count:,} pages, more than {MAX_PAGES:,}", "huge")
    reader = _PageReader(pdf)
    pages = [reader.read(number) for number in range(1, count + 1)]
    text = "".join(line.text for page in pages for line in page.lines)
    if not text and (reader.met_damage or not pages):
        raise UnreadablePdf("the PDF is damaged: its pages cannot be read", "broken")
    if not text:
        raise UnreadablePdf("the PDF has no text; if it is a scan, it needs OCR", "scanned")
    if text.count("\ufffd") > len(text) / 3:
        raise UnreadablePdf("the PDF's fonts do not name their letters; it needs OCR", "scanned")
    about = {key: _string(pdfium.FPDF_GetMetaText, pdf, key.encode()) for key in _ABOUT}
    about["Lang"] = _string(pdfium.FPDFCatalog_GetLanguage, pdf)
    return Document(pages, list(_outline(pdf)), about)


def _string(get: Callable[..., int], *arguments: object, encoding: str = "utf-16-le") -> str:
    """pdfium gives a string's size if asked without a buffer."""
    buffer = ctypes.create_string_buffer(get(*arguments, None, 0))
    get(*arguments, ctypes.cast(buffer, get.argtypes[-2]), len(buffer))  # type: ignore[attr-defined]
    return " ".join(buffer.raw.decode(encoding, "replace").replace("\0", "").split())


def _outline(pdf: Any) -> Iterator[Bookmark]:
    pending = [(pdfium.FPDFBookmark_GetFirstChild(pdf, None), 1)]
    for _ in range(2 * _MAX_BOOKMARKS):
        if not pending:
            return
        mark, level = pending.pop()
        if not mark:
            continue
        if target := pdfium.FPDFBookmark_GetDest(pdf, mark):
            page = pdfium.FPDFDest_GetDestPageIndex(pdf, target) + 1
            yield Bookmark(_string(pdfium.FPDFBookmark_GetTitle, mark)[:500], level, page)
        pending.append((pdfium.FPDFBookmark_GetNextSibling(pdf, mark), level))
        pending.append((pdfium.FPDFBookmark_GetFirstChild(pdf, mark), level + 1))


class _PageReader:
    """Reads a document's pages, within one allowance of characters."""

    def __init__(self, pdf: Any) -> None:
        self.met_damage = False
        self._pdf = pdf
        self._characters = 0

    def read(self, number: int) -> Page:
        page = pdfium.FPDF_LoadPage(self._pdf, number - 1)
        if not (page and (text := pdfium.FPDFText_LoadPage(page))):
            self.met_damage = True
            return Page([], 0, 0, [])
        self._spend(pdfium.FPDFText_CountChars(text))
        turns = _quarter_turns(text)
        if turns != pdfium.FPDFPage_GetRotation(page):  # pdfium may give sideways lines last first
            pdfium.FPDFText_ClosePage(text)
            pdfium.FPDFPage_SetRotation(page, turns)
            text = pdfium.FPDFText_LoadPage(page)
        links, box = list(self._links(page)), pdfium.FS_RECTF()
        runs = list(_runs(text, links))
        self._spend(sum(len(run.url) for run in runs))
        pdfium.FPDF_GetPageBoundingBox(page, box)
        pdfium.FPDFText_ClosePage(text)
        pdfium.FPDF_ClosePage(page)
        bare = {link.url for link in links} - {run.url for run in runs}
        edges = box.bottom, -box.right, -box.top, box.left  # the bottom, after each quarter turn
        return Page(lines_of(runs, number), edges[turns], -edges[turns - 2], sorted(bare))

    def _spend(self, characters: int) -> None:
        self._characters += characters
        if self._characters > MAX_CHARACTERS:
            raise UnreadablePdf(f"the PDF has more than {MAX_CHARACTERS:,} characters", "huge")

    def _links(self, page: Any) -> Iterator[_Link]:
        position, link, box = c_int(), pdfium.FPDF_LINK(), pdfium.FS_RECTF()
        while pdfium.FPDFLink_Enumerate(page, byref(position), byref(link)):
            action = pdfium.FPDFLink_GetAction(link)
            if not action or pdfium.FPDFAction_GetType(action) != pdfium.PDFACTION_URI:
                continue
            url = _string(pdfium.FPDFAction_GetURIPath, self._pdf, action, encoding="utf-8")
            self._spend(len(url))
            if url and not _SCHEME.match(url) and pdfium.FPDFLink_GetAnnotRect(link, box):
                left, right = sorted((box.left, box.right))
                bottom, top = sorted((box.bottom, box.top))
                yield _Link(url, left, right, bottom, top)


def _quarter_turns(text: Any) -> int:
    """How far to turn a page clockwise for most of its text to be upright."""
    count, matrix, turns = pdfium.FPDFText_CountChars(text), pdfium.FS_MATRIX(), []
    for index in range(0, count, count // 15 + 1):
        if not pdfium.FPDFText_IsGenerated(text, index):
            pdfium.FPDFText_GetMatrix(text, index, matrix)
            turns.append(round(math.atan2(matrix.b, matrix.a) / (math.pi / 2)) % 4)
    return max(turns, key=turns.count, default=0)


def _runs(text: Any, links: list[_Link]) -> Iterator[Run]:
    """Cuts a page's characters wherever their text object, their link or their line changes."""
    letters: list[str] = []
    first = last = 0
    current, near, space = None, links, ""
    for index in range(pdfium.FPDFText_CountChars(text)):
        code = pdfium.FPDFText_GetUnicode(text, index)
        if code in (9, 10, 13, 32, 0xA0):
            space = " " if code not in (10, 13) else space or "\n"
            continue
        owner = _object_at(text, index)
        if links and (not current or owner != current[0]):
            y = _middle(text, index)[1]
            near = [link for link in links if link.bottom <= y <= link.top]
        key = owner, _url_at(text, index, near) if near else ""
        if key != current or space == "\n":
            if current:
                yield _run(text, first, last, "".join(letters), current[1])
            letters, first, current = [], index, key
        if space == " ":
            letters.append(" ")
        letters.append("-" if code == _LINE_END_HYPHEN else chr(min(code, 0x10FFFF)))
        last, space = index, ""
    if current:
        yield _run(text, first, last, "".join(letters), current[1])


def _box(text: Any, index: int) -> Any:
    box = pdfium.FS_RECTF()
    pdfium.FPDFText_GetLooseCharBox(text, index, box)
    return box


def _middle(text: Any, index: int) -> tuple[float, float]:
    box = _box(text, index)
    return (box.left + box.right) / 2, (box.bottom + box.top) / 2


def _url_at(text: Any, index: int, links: list[_Link]) -> str:
    x, y = _middle(text, index)
    for link in links:
        if link.left <= x <= link.right and link.bottom <= y <= link.top:
            return link.url
    return ""


def _run(text: Any, first: int, last: int, letters: str, url: str) -> Run:
    matrix, x, y = pdfium.FS_MATRIX(), c_double(), c_double()
    pdfium.FPDFText_GetMatrix(text, first, matrix)
    pdfium.FPDFText_GetCharOrigin(text, first, x, y)
    # Measured along the text's own direction, so that a turned page reads like any other.
    angle = math.atan2(matrix.b, matrix.a)
    cos, sin = math.cos(angle), math.sin(angle)
    box = _box(text, last)
    left = x.value * cos + y.value * sin
    right = max(box.left * cos, box.right * cos) + max(box.bottom * sin, box.top * sin)
    size = abs(pdfium.FPDFText_GetFontSize(text, first) * (matrix.d * cos - matrix.c * sin))
    name, flags = ctypes.create_string_buffer(128), c_int()
    pdfium.FPDFText_GetFontInfo(text, first, name, len(name), flags)
    if not name.value:
        letters = letters.translate(_TEX_CODES)
    width = abs((box.right - box.left) * cos) + abs((box.top - box.bottom) * sin)
    pitch = max(width, 0.1) if _MONOSPACED.search(name.value) else 0
    baseline = y.value * cos - x.value * sin
    return Run(letters, url, left, right, baseline, max(round(size, 1), 0.1), pitch)
