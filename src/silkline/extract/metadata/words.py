"""The words in an element, read at a cost that the caller can count and cut short."""

from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from silkline.extract.text import BLOCKS, UNSEEN, tag_ids, tidy

_BLOCKS, _UNSEEN = tag_ids(*BLOCKS), tag_ids(*UNSEEN)


def pieces(element: LexborNode) -> Iterator[str]:
    """At least one for each node, since a great many empty elements take time too."""
    pending = [(element.first_child, "")]
    while pending:
        node, before = pending.pop()
        if node is None:
            yield before
        elif node.is_text_node:
            pending.append((node.next, ""))
            yield before + (node.text_content or "")
        else:
            gap = " " if node.tag_id in _BLOCKS else ""
            pending.append((node.next, gap))
            if node.tag_id not in _UNSEEN:
                pending.append((node.first_child, ""))
            yield before + gap


def phrase(element: LexborNode, longest: int = 300) -> str:
    """The element's words, or nothing if there is much more in it than a name or a heading."""
    found, left = [], longest
    for piece in pieces(element):
        left -= len(piece.strip()) + 1
        if left < 0:
            return ""
        found.append(piece)
    return tidy("".join(found))
