"""Finds the panel that each label of a row of tabs opens, so that the two can be read together."""

from collections.abc import Iterator
from itertools import islice

from selectolax.lexbor import LexborNode

_MAX_TABS = 50
_NEARBY = 3  # levels up from the row, and down from what follows it


def labels_by_panel(row: LexborNode) -> dict[int, LexborNode]:
    """Each label, by the `mem_id` of its panel. Empty unless there is a panel for every label."""
    labels = _labels(row)
    if not labels:
        return {}
    node = row
    for _ in range(_NEARBY):
        following = list(islice(_after(node), _MAX_TABS))
        if len(panels := _panels(following, len(labels))) == len(labels):
            return {panel.mem_id: label for panel, label in zip(panels, labels, strict=True)}
        if following or (parent := node.parent) is None:
            break
        node = parent
    return {}


def _labels(row: LexborNode) -> list[LexborNode]:
    children = [child for child in _children(row) if child.tag != "input"]
    if all(child.tag == "label" for child in children):
        return children
    nearby = children + [inner for child in children for inner in _children(child)]
    return [
        node
        for node in nearby
        if any(node.attrs.get(name) == "tab" for name in ("role", "data-toggle", "data-bs-toggle"))
    ]


def _panels(following: list[LexborNode], count: int) -> list[LexborNode]:
    """Those that say that they are panels, or else the children of what comes next."""
    level = following
    for _ in range(_NEARBY):
        if declared := [node for node in level if _is_panel(node)]:
            return declared[:count]
        level = [child for node in level for child in _children(node)][: 4 * _MAX_TABS]
    return _children(following[0]) if following and following[0].tag == "div" else []


def _is_panel(node: LexborNode) -> bool:
    attributes = node.attributes
    return attributes.get("role") == "tabpanel" or "tab-pane" in (attributes.get("class") or "")


def _children(node: LexborNode) -> list[LexborNode]:
    return [child for child in islice(node.iter(), 2 * _MAX_TABS) if child.is_element_node]


def _after(node: LexborNode) -> Iterator[LexborNode]:
    following = node.next
    while following is not None:
        if following.is_element_node:
            yield following
        following = following.next
