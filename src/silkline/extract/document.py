"""Parsing a page, unless it is of a shape that would take the parser minutes or gigabytes."""

import html
import re

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, SelectolaxError

from silkline.errors import PageLimitError
from silkline.extract import moves

MAX_NESTING = 10_000
MAX_TAGS = 1_500_000
MAX_UNCLOSED = 1000
MAX_REPEATED = 16_000_000  # characters of tags that the parser would copy into later blocks
_FEW_TAGS = 3000
_FORMATTING = "b|big|code|em|font|i|s|small|strike|strong|tt|u"
_OPENED = re.compile(rf"<(?:{_FORMATTING})\s[^<>]*", re.IGNORECASE)
_CLOSED = re.compile(rf"</(?:{_FORMATTING})[\s>]", re.IGNORECASE)
_REOPENED = re.compile(rf"""(?i)<(a|nobr|{_FORMATTING})\s(?:[^>"']++|"[^"]*+"|'[^']*+')*+""")
_SHORT = 16_000  # characters, in which no tag can be repeated enough to matter
_LONG_TAG = 1000
_FEW_COPIES = 100
_SAMPLE, _STRIDE = 2048, 32 * 1024
_GLANCE, _GLANCE_STRIDE = 128, 8 * 1024
_PIECE = 64 * 1024
_USUAL_DEPTH = 32
_VOID = frozenset({
    "area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "param", "source",
    "track", "wbr",
})  # fmt: skip
# XML allows no `<` in a tag, so a match that fails has read no further than the next one.
_ATTRIBUTES = r"""(?:\s++[^\s<>=/]++\s*+=\s*+(?:"[^"<]*+"|'[^'<]*+'))*+\s*+"""
_CDATA = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)
_XML_ONLY = re.compile(
    r"<(?:!--.*?(?:-->|\Z)|/br\s*+>"
    r"|!\[CDATA\[(?P<text>.*?)(?:\]\]>|\Z)"
    rf"|(?P<empty>[a-zA-Z][^\s<>/]*+){_ATTRIBUTES}/>"
    rf"|(?P<raw>script|style){_ATTRIBUTES}>"
    r"(?P<code>(?:[^<]++|<!\[CDATA\[.*?(?:\]\]>|\Z)|<(?!/(?P=raw)))*+))",
    re.DOTALL,
)


def parse(text: str, as_utf8: bytes | None = None, *, xhtml: bool = False) -> LexborHTMLParser:
    """The tree as a browser would show it, with streamed content and shadow trees in place.

    `as_utf8` saves encoding the text again, if it is to hand. `xhtml` is for a page that was sent
    as `application/xhtml+xml`.
    """
    if xhtml:
        text, as_utf8 = _XML_ONLY.sub(_as_html, text), None
    tags = text.count("<") if len(text) > 3 * MAX_NESTING else 0
    if len(text) > _SHORT and _repeats_long_tags(text, tags or len(text) // len("<p>")):
        raise PageLimitError("the page leaves a very long tag open over very many others")
    if tags > _FEW_TAGS:
        if tags > MAX_TAGS:
            raise PageLimitError(f"the page has more than {MAX_TAGS:,} tags")
        if _leaves_too_much_open(text):
            raise PageLimitError(f"the page leaves more than {MAX_UNCLOSED:,} formatting tags open")
        if tags > MAX_NESTING and _nests_too_deeply(text):
            raise PageLimitError(f"the page nests more than {MAX_NESTING:,} elements")
    try:
        tree = LexborHTMLParser(as_utf8 or text, options=LexborDocumentOptions.WO_EVENTS)
    except SelectolaxError:  # any text is HTML, so nothing else can have gone wrong
        raise MemoryError from None
    moves.settle(tree, text)
    return tree


def _as_html(xml: re.Match[str]) -> str:
    """Respells what XML means otherwise than HTML. An XML parser would refuse a flawed page."""
    if xml["text"] is not None:
        return html.escape(xml["text"], quote=False)
    if tag := xml["empty"]:
        return xml[0] if tag.lower() in _VOID else f"{xml[0][:-2]}></{tag}>"
    if tag := xml["raw"]:
        code = _CDATA.sub(r"\1", xml["code"]).replace(f"</{tag}", rf"<\/{tag}")
        return xml.string[xml.start() : xml.start("code")] + code
    return "" if xml[0].startswith("</") else xml[0]  # HTML takes `</br>` for a second break


def _repeats_long_tags(text: str, tags: int) -> bool:
    """The parser may copy an open `<a>` or `<font>` into each later block, attributes and all.

    Only a tag that is long enough to matter is looked for, so most pages take a few glances.
    """
    stride, repeated, end = max(MAX_REPEATED // tags // 2, _LONG_TAG), 0, 0
    for at in range(0, len(text), stride):
        if at < end or text.find("<", at, at + stride) >= 0:
            continue
        tag = _REOPENED.match(text, max(text.rfind("<", end, at), end))
        if (following := text.find("<", at)) < 0:
            break
        end = max(following, tag.end() if tag else 0)
        if tag and len(tag[0]) > _LONG_TAG:
            closing = re.compile(rf"(?i)</{tag[1]}[\s>]")
            closed = closing.search(text, tag.end())
            copies = text.count("<", tag.end(), closed.start() if closed else len(text))
            repeated += len(tag[0]) * copies if copies > _FEW_COPIES else 0
            if repeated > MAX_REPEATED:
                return True
    return False


def _leaves_too_much_open(text: str) -> bool:
    """The parser copies each open `<font>` or `<b>` into every later block, unless it is a twin."""
    glances = "".join([text[at : at + _GLANCE] for at in range(0, len(text), _GLANCE_STRIDE)])
    likely = _unclosed(glances) * (_GLANCE_STRIDE // _GLANCE)
    return likely > MAX_UNCLOSED / 4 and _unclosed(text) > MAX_UNCLOSED


def _unclosed(text: str) -> int:
    return len(set(_OPENED.findall(text))) - len(_CLOSED.findall(text))


def _nests_too_deeply(text: str) -> bool:
    """The parser's time grows with the square of the depth, so short pieces are parsed alone.

    Samples show whether the depth could be that great, and only then is every piece measured.
    """
    samples = (text[at : at + _SAMPLE] for at in range(0, len(text), _STRIDE))
    if sum(map(_left_open, samples)) * (_STRIDE // _SAMPLE) < MAX_NESTING / 2:
        return False
    depth = 0
    for at in range(0, len(text), _PIECE):
        depth += max(0, _left_open(text[at : at + _PIECE]) - _USUAL_DEPTH)
        if depth > MAX_NESTING:
            return True
    return False


def _left_open(piece: str) -> int:
    # In a cell, so that a piece from the middle of a table closes what its cells leave open.
    whole_tags = piece[: piece.rfind("<")].lower()
    # No selector sees into a template, so a tag that bounds its content as well stands in for it.
    if "<marquee" not in whole_tags:
        whole_tags = whole_tags.replace("</template", "</marquee")
    whole_tags = whole_tags.replace("<template", "<marquee")
    node = LexborHTMLParser(f"<table><td>{whole_tags}<x-end>").css_first("x-end")
    depth = 0
    while node is not None:
        node, depth = node.parent, depth + 1
    return max(0, depth - len(("#document", "html", "body", "table", "tbody", "tr", "td", "x-end")))
