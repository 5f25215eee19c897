"""The whole text of one selected element, laid out much as a browser shows it."""

import re
from typing import Any

from silkline.extract.text import BLOCKS, UNSEEN

_SPACES = re.compile(r"[ \t\r\n\f]+")
_BREAK = "\0"  # lxml keeps none of these in text
_KEPT = str.maketrans(" \t\n", "\1\2\3")
_RESTORED = str.maketrans("\1\2\3", " \t\n")


def whole_text(root: Any) -> str:
    """`root` is an lxml element, or the text or attribute that a selector picked."""
    if not hasattr(root, "tag"):
        return _SPACES.sub(" ", str(root)).strip()
    parts: list[str] = []
    stack: list[Any] = [(root, any(True for _ in root.iterancestors("pre")))]
    while stack:
        node, preformatted = stack.pop()
        if isinstance(node, str):
            parts.append(node.translate(_KEPT) if preformatted else node)
        elif isinstance(node.tag, str) and (node is root or node.tag not in UNSEEN):
            preformatted = preformatted or node.tag in ("pre", "textarea")
            edge = " " if node.tag in ("td", "th") else _BREAK if node.tag in BLOCKS else ""
            inside = [each for child in node for each in (child, child.tail or "")]
            contents = [edge, node.text or "", *inside, edge]
            stack += [(each, preformatted) for each in reversed(contents)]
    lines = (line.strip(" ").strip("\3") for line in _SPACES.sub(" ", "".join(parts)).split(_BREAK))
    return "\n".join(filter(None, lines)).strip().translate(_RESTORED).rstrip()


def is_cut_short(root: Any) -> bool:
    """Whether lxml gave up on a page, which it does in silence at about 2,048 levels."""
    depth = 0
    while (
        hasattr(root, "tag") and (last := next(root.iterchildren(reversed=True), None)) is not None
    ):
        root, depth = last, depth + 1
    return depth > 2040
