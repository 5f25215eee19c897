"""Finds the URL fragment that leads to a heading."""

from itertools import islice

from selectolax.lexbor import LexborNode

_NEARBY = 8


def of(title: LexborNode) -> str | None:
    """Unescaped. It may be on the title, in it, just above it or on a wrapper."""
    return title.id or _anchor_inside(title) or _anchor_above(title)


def _name(node: LexborNode) -> str | None:
    if not node.is_element_node:
        return None
    return node.id or (node.tag == "a" and node.attrs.get("name")) or None


def _anchor_inside(title: LexborNode) -> str | None:
    return next(filter(None, map(_name, islice(title.traverse(), 1, _NEARBY))), None)


def _anchor_above(title: LexborNode) -> str | None:
    """The nearest anchor with no text between it and the title: an empty element, or a wrapper."""
    node, found = title, None
    for _ in range(2 * _NEARBY):
        if (above := node.prev) is not None:
            if not _is_blank(above):
                break
            found = found or _name(above) or _anchor_inside(above)
        elif (above := node.parent) is None or above.tag in ("body", "main"):
            break
        elif above.id:  # a section's own id outlasts those generated for cross-references
            return above.id if above.tag == "section" else found or above.id
        node = above
    return found


def _is_blank(node: LexborNode) -> bool:
    if node.is_text_node:
        return node.is_empty_text_node
    if node.is_comment_node:
        return True
    inside = list(islice(node.traverse(include_text=True, skip_empty=True), _NEARBY))
    return len(inside) < _NEARBY and not any(each.is_text_node for each in inside)
