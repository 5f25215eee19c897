"""Finds what each tab or folding button opens, so that the two can be read together."""

import re
from itertools import islice

from selectolax.lexbor import LexborNode

from silkline.extract.content.layout import Attributes
from silkline.extract.nodes import after

_MAX_TABS = 50
_NEARBY = 3  # levels up from the row, and down from what follows it
_PANEL = re.compile(r"\btab-?(pane|panel)\b|\btabcontent\b")
_FOLDING = re.compile("accordion|collaps")


def labels_by_panel(row: LexborNode) -> dict[int, LexborNode]:
    """Each label, by the `mem_id` of its panel. Empty if the panels are not to be found."""
    if not (labels := _labels(row)) or any(map(_is_panel, islice(row.traverse(), 4 * _MAX_TABS))):
        return {}
    node = row
    for _ in range(_NEARBY):
        if following := list(islice(after(node), _MAX_TABS)):
            return _paired(labels, _panels(following, labels))
        if (parent := node.parent) is None:
            break
        node = parent
    return {}


def unfolded_by(button: LexborNode, attributes: Attributes) -> list[str | int]:
    """The `id` or the `mem_id` of what it unfolds, if it is not a menu."""
    is_folding = "aria-expanded" in attributes or _FOLDING.search(attributes.get("class") or "")
    if not is_folding or "aria-haspopup" in attributes:
        return []
    named = (attributes.get("aria-controls") or "").split()
    return [*named] or [node.mem_id for node in islice(after(button), 1)] or [button.mem_id]


def _paired(labels: list[LexborNode], panels: list[LexborNode]) -> dict[int, LexborNode]:
    by_id = {
        (label.attrs.get("aria-controls") or label.attrs.get("href") or "").lstrip("#"): label
        for label in labels
    }
    if panels and all(panel.id and panel.id in by_id for panel in panels):
        return {panel.mem_id: by_id[panel.id or ""] for panel in panels}
    if len(panels) == 1 < len(labels):  # a script would build the others
        labels = [label for label in labels if label.attrs.get("aria-selected") == "true"]
    if len(panels) != len(labels):
        return {}
    return {panel.mem_id: label for panel, label in zip(panels, labels, strict=True)}


def _labels(row: LexborNode) -> list[LexborNode]:
    children = [child for child in _children(row) if child.tag != "input"]
    if all(child.tag in ("label", "button") for child in children):
        return children
    nearby = children + [inner for child in children for inner in _children(child)]
    names = "role", "data-toggle", "data-bs-toggle"
    return [
        node for node in nearby if any(node.attrs.get(name) in ("tab", "pill") for name in names)
    ]


def _panels(following: list[LexborNode], labels: list[LexborNode]) -> list[LexborNode]:
    """Those that say that they are panels, or for `<label>`s the children of what comes next."""
    level = following
    for _ in range(_NEARBY):
        if declared := [node for node in level if _is_panel(node)]:
            return declared[: len(labels)]
        level = list(islice((child for node in level for child in _children(node)), _MAX_TABS))
    return _children(following[0]) if (following[0].tag, labels[0].tag) == ("div", "label") else []


def _is_panel(node: LexborNode) -> bool:
    attributes = node.attributes if node.is_element_node else {}
    return attributes.get("role") == "tabpanel" or bool(
        _PANEL.search(attributes.get("class") or "")
    )


def _children(node: LexborNode) -> list[LexborNode]:
    return [child for child in islice(node.iter(), 2 * _MAX_TABS) if child.is_element_node]
