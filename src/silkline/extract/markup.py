"""How Markdown spells things, and how to keep a page's own characters from reading as Markdown."""

import re
from functools import partial
from urllib.parse import quote as percent_encode

_SPACES = re.compile(r"\s+")
_RUNS = re.compile("  +")
# An underscore inside a word means nothing, so snake_case stays readable.
_SPECIAL = re.compile(r"[\\`*\[\]<~]|&(?=#?\w{1,32};)|(?<![^\W_])_|_(?![^\W_])|!\Z")
_OPENS_BLOCK = re.compile(r"^(?:\d{1,9}(?=[.)](?: |$))|(?=[#>|]|[-+=](?:[-= ]|$)|:-))")
_NOT_A_PARAGRAPH = re.compile(r"[-|>]|\d+\. |```")
_HEADING = re.compile(r"(#+ )?(.*)", re.DOTALL)
_FENCED = re.compile(r"(`{3,})[^`\n]*\n(.*)\n\1", re.DOTALL)
_BACKTICKS = re.compile("`+")
_UNSAFE_IN_URL = re.compile(r"[\s()<>\\|`\x00-\x1f]")

# Whether `*` works depends on its neighbours, and two code spans that touch read as one. So their
# edges are marked with NUL, which no page's text holds, until the whole paragraph is known.
_CODE_EDGE = "\0`"
_EMPHASES = {"*": ("i", "em"), "**": ("b", "strong"), "~~": ("s", "del")}
_TOUCHING = re.compile(r"\0/([ibs])\0\1")
_EMPHASISED = {
    mark: re.compile(rf"\0{key}(.*?)\0/{key}", re.DOTALL) for mark, (key, _) in _EMPHASES.items()
}


def escape(text: str) -> str:
    """Text as it may stand inside a line."""
    return _SPECIAL.sub(r"\\\g<0>", _SPACES.sub(" ", text))


def paragraph(inline: str) -> str:
    """Inline Markdown as a block. A line feed in it is a line break."""
    if "\0" in inline:
        inline = _settle_emphasis(inline.replace(_CODE_EDGE * 2, "").replace(_CODE_EDGE, "`"))
    lines = filter(None, map(str.strip, _RUNS.sub(" ", inline).split("\n")))
    return "  \n".join(_OPENS_BLOCK.sub(r"\g<0>\\", line) for line in lines)


def emphasis(mark: str) -> tuple[str, str]:
    """What to `wrap` round text for `paragraph` to emphasise it."""
    key = _EMPHASES[mark][0]
    return f"\0{key}", f"\0/{key}"


def _settle_emphasis(inline: str) -> str:
    inline = _TOUCHING.sub("", inline)
    for mark, pattern in _EMPHASISED.items():
        inline = pattern.sub(partial(_emphasise, mark=mark), inline)
    return inline


def _emphasise(match: re.Match[str], mark: str) -> str:
    """Where Markdown would ignore the marks, as in `**ListedRequest:**this`, it takes HTML."""
    text, whole, (start, end) = match[1], match.string, match.span()
    before = "" if "\0" in whole[max(start - 3, 0) : start] else whole[start - 1 : start]
    after = whole[end : end + 1]
    opens = text[:1].isalnum() or not before.isalnum()
    closes = (text[-1:].isalnum() and "\0" not in text[-3:]) or not after.isalnum()
    tag = _EMPHASES[mark][1]
    return f"{mark}{text}{mark}" if opens and closes else f"<{tag}>{text}</{tag}>"


def wrap(inline: str, before: str, after: str) -> str:
    """Spaces at either end stay outside."""
    if not (core := inline.strip()):
        return inline
    start = len(inline) - len(inline.lstrip())
    return f"{inline[:start]}{before}{core}{after}{inline[start + len(core) :]}"


def wrap_block(block: str, before: str, after: str) -> str:
    """Only a paragraph or a heading can be linked or emphasised as a whole."""
    if _NOT_A_PARAGRAPH.match(block) or not before or not (match := _HEADING.fullmatch(block)):
        return block
    return (match[1] or "") + _settle_emphasis(before + match[2] + after)


def code(text: str) -> str:
    text = _SPACES.sub(" ", text)
    if "`" not in text:
        return wrap(text, _CODE_EDGE, _CODE_EDGE)
    ticks = _more_backticks(text, 1)
    return wrap(text, f"{ticks} ", f" {ticks}")


def fence(text: str, language: str) -> str:
    text = text.lstrip("\n").rstrip()
    ticks = _more_backticks(text, 3)
    return text and f"{ticks}{language}\n{text}\n{ticks}"


def _more_backticks(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in _BACKTICKS.findall(text))])


def destination(url: str) -> str:
    return _UNSAFE_IN_URL.sub(lambda match: percent_encode(match[0]), url)


def heading(mark: str, inline: str) -> str:
    text = " ".join(inline.split())
    if text.endswith(" #"):  # would be dropped, as a closing mark
        text = text[:-1] + r"\#"
    return text and f"{mark} {text}"


def quote(blocks: str) -> str:
    return blocks and "\n".join(f"> {line}" if line else ">" for line in blocks.split("\n"))


def indent(block: str, width: int) -> str:
    """Every line but the first."""
    first, *rest = block.split("\n")
    return "\n".join([first, *(line and " " * width + line for line in rest)])


def cell(blocks: list[str]) -> str:
    """A cell has to fit on one line."""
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
