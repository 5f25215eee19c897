"""How Markdown spells things, and how to keep a page's own characters from reading as Markdown."""

import re
from functools import partial
from urllib.parse import quote as percent_encode

from silkline.extract.content.layout import LINE_BREAK

_ESCAPED = "\\`*[]<~"
_ENTITY = re.compile(r"&(?=#?\w{1,32};)")
_SPREAD_ENTITY = re.compile(r"&(?=#?\w{0,32}\0,)")
# An underscore inside a word means nothing, so snake_case stays readable.
_LOOSE_UNDERSCORE = re.compile(r"_(?:(?<![^\W_]_)|(?![^\W_]))")
_OPENS_BLOCK = re.compile(r"\d{1,9}(?=[.)](?: |$))|(?=[#>|]|[-+=](?:[-= ]|$)|:-)")
_MAY_OPEN_BLOCK = frozenset("0123456789#>|-+=:")
_FENCED = re.compile(r"(`{3,})[^`\n]*\n(.*)\n\1", re.DOTALL)
_ROMAN = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_BACKTICKS = re.compile("`+")
_SAFE_URL = re.compile(r"[!-'*-;=?-\[\]-_a-{]*+")  # quicker to test for
_UNSAFE_IN_URL = re.compile(r"[\s()<>\\|`\x00-\x1f]")

# Whether `*` works depends on its neighbours, and two code spans that touch read as one. So their
# edges are marked with NUL, which no page's text holds, until the whole paragraph is known.
_CODE_START, _CODE_END = "\0c", "\0d"
_TOUCHING_CODE = _CODE_END + _CODE_START
_CODE = re.compile(r"\0c([^\0]*)\0d")
_BETWEEN_PARTS = "\0,"
_LINK_START = "\0["
_EMPHASES = {"*": ("i", "em"), "**": ("b", "strong"), "~~": ("s", "del")}
_TOUCHING = re.compile(r"\0/([ibs])\0\1")
_EMPHASISED = {
    mark: re.compile(rf"\0{key}(.*?)\0/{key}", re.DOTALL) for mark, (key, _) in _EMPHASES.items()
}


def escape(text: str) -> str:
    """Text as it may stand inside a line."""
    for special in _ESCAPED:
        if special in text:
            text = text.replace(special, f"\\{special}")
    if "&" in text:
        text = _ENTITY.sub(r"\\&", text)
    return _LOOSE_UNDERSCORE.sub(r"\\_", text) if "_" in text else text


def escape_each(parts: list[str]) -> list[str]:
    """A copy of the parts of one block, escaped."""
    escaped = escape(joined := _BETWEEN_PARTS.join(parts))
    if "&" in escaped:  # an entity may be spread over parts
        escaped = _SPREAD_ENTITY.sub(r"\\&", escaped)
    return parts.copy() if len(escaped) == len(joined) else escaped.split(_BETWEEN_PARTS)


def paragraph(inline: str) -> str:
    """Inline Markdown, with the marks of `code`, `link` and `emphasis`, as a block."""
    inline = " ".join(inline.split())
    if "\0" not in inline:
        return line(inline)
    if "\0/" in inline:
        inline = _TOUCHING.sub("", inline)
    inline = inline.replace(_TOUCHING_CODE, "")
    if "`" in inline:
        inline = _CODE.sub(_in_backticks, inline)
    inline = inline.replace(_CODE_START, "`").replace(_CODE_END, "`")
    if "!" in inline:
        inline = inline.replace(f"!{_LINK_START}", "\\![")
    inline = inline.replace(_LINK_START, "[")
    if "\0" not in inline:
        return line(inline)
    lines = _settle_emphasis(inline.replace(LINE_BREAK, "\n")).split("\n")
    return "  \n".join(map(line, filter(None, map(str.strip, lines))))


def line(text: str) -> str:
    """Keeps its start from reading as that of a heading, a list or a quotation."""
    if text[:1] in _MAY_OPEN_BLOCK and (opening := _OPENS_BLOCK.match(text)):
        return f"{opening[0]}\\{text[opening.end() :]}"
    return text


def link(inline: str, url: str) -> str:
    return wrap(inline, _LINK_START, f"]({url})")


def emphasis(inline: str, mark: str) -> str:
    key = _EMPHASES[mark][0]
    return wrap(inline, f"\0{key}", f"\0/{key}")


def _settle_emphasis(inline: str) -> str:
    for mark, pattern in _EMPHASISED.items():
        if f"\0{_EMPHASES[mark][0]}" in inline:
            inline = pattern.sub(partial(_emphasise, mark=mark), inline)
    return inline


def _emphasise(match: re.Match[str], mark: str) -> str:
    """Where Markdown would ignore the marks, as in `**Note:**this`, it takes HTML."""
    text, whole, (start, end) = match[1], match.string, match.span()
    before = "" if "\0" in whole[max(start - 3, 0) : start] else whole[start - 1 : start]
    after = whole[end : end + 1]
    follows_another = whole[max(start - 3, 0) : start - 1] == "\0/" or before == "*"
    opens = (text[:1].isalnum() or not before.isalnum()) and not follows_another
    closes = (text[-1:].isalnum() and "\0" not in text[-3:]) or not after.isalnum()
    tag = _EMPHASES[mark][1]
    return f"{mark}{text}{mark}" if opens and closes else f"<{tag}>{text}</{tag}>"


def wrap(inline: str, before: str, after: str) -> str:
    """Spaces and line breaks at either end stay outside."""
    core = inline.strip()
    if LINE_BREAK in core:
        spaced = inline.replace(LINE_BREAK, "  ")
        start, end = len(spaced) - len(spaced.lstrip()), len(spaced.rstrip())
    elif len(core) == len(inline):
        return core and f"{before}{core}{after}"
    else:
        start = len(inline) - len(inline.lstrip())
        end = start + len(core)
    if start >= end:
        return inline
    return f"{inline[:start]}{before}{inline[start:end]}{after}{inline[end:]}"


def code(text: str) -> str:
    return wrap(text.replace(LINE_BREAK, " "), _CODE_START, _CODE_END)


def _in_backticks(code: re.Match[str]) -> str:
    ticks = _more_backticks(code[1], 1)
    return f"{ticks} {code[1]} {ticks}" if "`" in code[1] else f"`{code[1]}`"


def fence(text: str, language: str) -> str:
    ticks = _more_backticks(text, 3) if "```" in text else "```"
    return text and f"{ticks}{language}\n{text}\n{ticks}"


def _more_backticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in _BACKTICKS.findall(text))])


def destination(url: str) -> str:
    if not _SAFE_URL.fullmatch(url):
        url = _UNSAFE_IN_URL.sub(lambda match: percent_encode(match[0]), url)
    return _ENTITY.sub(r"\\&", url) if ";" in url else url


def heading(mark: str, inline: str) -> str:
    text = " ".join(inline.split())
    if text.endswith(" #"):  # would be dropped, as a closing mark
        text = text[:-1] + r"\#"
    return text and f"{mark} {text}"


def marker(number: int, style: str | None) -> str:
    """Markdown has only digits, so a letter or a Roman numeral follows a bullet."""
    if style in ("a", "A") and 0 < number <= 26:
        return f"- {chr(ord(style) + number - 1)}. "
    if style in ("i", "I") and 0 < number < 40:
        numeral = "x" * (number // 10) + _ROMAN[number % 10]
        return f"- {numeral.upper() if style == 'I' else numeral}. "
    return f"{number}. " if style else "- "


def quote(blocks: str) -> str:
    return blocks and "\n".join(f"> {line}" if line else ">" for line in blocks.split("\n"))


def indent(block: str, width: int) -> str:
    """Every line but the first."""
    if "\n" not in block:
        return block
    first, *rest = block.split("\n")
    return "\n".join([first, *(line and " " * width + line for line in rest)])


def cell(blocks: list[str]) -> str:
    """A cell has to fit on one line."""
    if len(blocks) == 1 and "\n" not in blocks[0] and "|" not in blocks[0]:
        return blocks[0]
    lines: list[str] = []
    for block in blocks:
        if fenced := _FENCED.fullmatch(block):
            lines += (paragraph(code(line)) for line in fenced[2].split("\n"))
        else:
            lines += map(str.strip, block.split("\n"))
    # A paragraph has already escaped a pipe that begins it.
    lines = [line.removeprefix("\\") if line.startswith("\\|") else line for line in lines]
    return "<br>".join(filter(None, lines)).replace("|", r"\|")


def table(rows: list[list[str]]) -> str:
    """The first row is the head, which sets the width. Shorter rows need no padding."""
    head, *body = rows
    width = max(map(len, rows))
    lines = [head + [""] * (width - len(head)), ["---"] * width, *body]
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)
