"""A page's microdata, by the WHATWG's algorithm, in the shape of JSON-LD."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import Any

from selectolax.lexbor import LexborHTMLParser, LexborNode

from silkline.errors import PageLimitError
from silkline.extract.metadata.room import MAX_DEPTH, VALUE, Room, size_of
from silkline.extract.metadata.words import pieces
from silkline.extract.text import tidy

_SCHEMA_ORG = re.compile(r"(?i)^(?:https?:)?//(?:www\.)?schema\.org/(?=.)")
_URLS = {
    **dict.fromkeys(("a", "area", "link"), "href"),
    **dict.fromkeys(("audio", "embed", "iframe", "img", "source", "track", "video"), "src"),
    "object": "data",
}
_VALUES = {"data": "value", "meter": "value", "time": "datetime"}


def read(tree: LexborHTMLParser, resolve: Callable[[str], str]) -> list[dict[str, Any]]:
    roots = tree.css("[itemscope]:not([itemprop])")
    return _Reader(tree, resolve).items(roots) if roots else []


def types(itemtype: str | None) -> list[str]:
    """Those of schema.org go by their bare names, as they do in JSON-LD."""
    return [_SCHEMA_ORG.sub("", url) for url in (itemtype or "").split()]


class _Reader:
    """Reads one page's items. Nodes are kept by `mem_id`, as `==` would compare their markup."""

    def __init__(self, tree: LexborHTMLParser, resolve: Callable[[str], str]) -> None:
        self._tree = tree
        self._resolve = resolve
        self._room = Room(tree)
        self._order: dict[int, int] = {}
        # Only the children that lead to a property, which spares a walk through the whole page.
        self._branches: dict[int, list[LexborNode]] = {}
        linked: set[int] = set()
        for node in tree.css("[itemprop]"):
            self._order[node.mem_id] = len(self._order)
            child = node
            while child.mem_id not in linked and (parent := child.parent) is not None:
                linked.add(child.mem_id)
                self._branches.setdefault(parent.mem_id, []).append(child)
                child = parent

    def items(self, roots: list[LexborNode]) -> list[dict[str, Any]]:
        found = []
        for root in roots:
            try:
                with self._room.block():
                    item = self._item(root, ())
            except PageLimitError:
                continue
            if item:
                found.append(item)
        return found

    @cached_property
    def _by_id(self) -> dict[str | None, LexborNode]:
        return {node.id: node for node in reversed(self._tree.css("[id]"))}

    def _item(self, root: LexborNode, outer: tuple[int, ...]) -> dict[str, Any]:
        if 2 * len(outer) >= MAX_DEPTH:  # each item may be in a list
            raise PageLimitError("the item is nested too deeply")
        path, attributes = (*outer, root.mem_id), root.attributes
        self._work_on(attributes)
        found: dict[str, list[Any]] = {}
        if kinds := types(attributes.get("itemtype")):
            found["@type"] = [self._keep(kind) for kind in kinds]
        if identifier := self._url(attributes.get("itemid")):
            found["@id"] = [self._keep(identifier)]
        for node in self._properties(root, (attributes.get("itemref") or "").split()):
            if node.mem_id in path:  # an item cannot hold itself
                continue
            self._work_on(own := node.attributes)
            for name in dict.fromkeys((own.get("itemprop") or "").split()):
                if not name.startswith("@"):  # or it could pass for the type or the id
                    is_item = "itemscope" in own
                    value = self._item(node, path) if is_item else self._value(node, own)
                    found.setdefault(self._keep(name), []).append(value)
        return {name: values[0] if len(values) == 1 else values for name, values in found.items()}

    def _properties(self, root: LexborNode, references: list[str]) -> list[LexborNode]:
        pending = [self._by_id[name] for name in references if name in self._by_id]
        pending += self._branches.get(root.mem_id, ())
        self._room.work(len(pending))
        seen, found = {root.mem_id}, []
        while pending:
            node = pending.pop()
            if node.mem_id in seen:
                continue
            seen.add(node.mem_id)
            if node.mem_id in self._order:
                found.append(node)
            children = () if "itemscope" in node.attrs else self._branches.get(node.mem_id, ())
            self._room.work(VALUE + len(children))
            pending += children
        return sorted(found, key=lambda node: self._order[node.mem_id])

    def _value(self, node: LexborNode, attributes: dict[str, str | None]) -> str:
        tag = node.tag or ""
        if tag in _URLS and _URLS[tag] in attributes:
            return self._keep(self._url(attributes[_URLS[tag]]))
        # The standard reads `content` only on <meta>, but schema.org's examples put it anywhere.
        for name in (_VALUES.get(tag), "content"):
            if name and name in attributes:
                return self._keep((attributes[name] or "").strip())
        if tag in _URLS or tag in ("data", "meter"):
            return self._keep("")
        text = []
        for piece in pieces(node):
            self._room.work(len(piece) + 4)
            text.append(piece)
        return self._keep(tidy("".join(text)))

    def _url(self, link: str | None) -> str:
        if not link or not link.strip():
            return ""
        try:
            url = self._resolve(link.strip())
        except ValueError:
            return ""
        self._room.work(len(url))
        return url

    def _work_on(self, attributes: dict[str, str | None]) -> None:
        self._room.work(VALUE + sum(len(k) + len(v or "") for k, v in attributes.items()))

    def _keep(self, text: str) -> str:
        self._room.work(VALUE)
        self._room.keep(size_of(text))
        return text
