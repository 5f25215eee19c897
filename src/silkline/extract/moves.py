"""Moves what a page sends in one place and a browser shows in another.

That is content streamed after its placeholder, and declarative shadow DOM. Both are done from the
top down and without copying, so a node moves straight to its last place.
"""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from silkline.errors import PageLimitError

MAX_DEPTH = 1000  # of a place that content moves to; the parser climbs from it for every node

_REACT = re.compile(r"""\$R([CRS])\(\s*["']([^"'\\\s]++)["']\s*,\s*["']([^"'\\\s]++)["']""")
_SOLID = re.compile(r"""\$df\(["']([^"'\\\s]++)["']\)""")
_MARKO = re.compile(r"""\$(af\w*+)\(["']?([\w.:-]++)["']?[,)]""")
_REACT_OPENS = frozenset({"$", "$?", "$!", "$~", "&"})
_REACT_CLOSES = frozenset({"/$", "/&"})
_INSTRUCTION = re.compile(r"<(?:!--)?\?(marker|start|end)\b")  # older parsers make it a comment
_NAME = re.compile(r"""\sname=(?:"([^"]*)"|'([^']*)'|([^\s?>]+))""")
_HOSTS = frozenset({
    "article", "aside", "blockquote", "body", "div", "footer", "h1", "h2", "h3", "h4", "h5", "h6",
    "header", "main", "nav", "p", "section", "span",
})  # fmt: skip
_LAST_FEW = 12

# Given a node and its depth, gives the nodes that it has put in its place, if it has.
_Visit = Callable[[LexborNode, int], list[LexborNode] | None]
# Given a node after a placeholder, gives 1 if it opens a range, -1 if it closes one, or 0.
_Nesting = Callable[[LexborNode], int]


def settle(tree: LexborHTMLParser, text: str) -> None:
    """Rearranges the tree that was parsed from `text`."""
    may_stream, has_shadows = _ends_like_marko(tree), False
    if "</template>" in text:  # quicker to search for than the opening tag
        names = {name for template in tree.css("template") for name in template.attrs}
        may_stream = may_stream or bool(names & {"id", "for"})
        has_shadows = "shadowrootmode" in names
    if may_stream and (stream := _Stream(tree)).has_content():
        _walk(tree, stream.visit)
        has_shadows = tree.css_first("template[shadowrootmode]") is not None
    if has_shadows:
        _walk(tree, _Shadows().visit)


def _ends_like_marko(tree: LexborHTMLParser) -> bool:
    """Marko alone uses no template. Its content comes last, which spares a second search."""
    node = tree.body.last_child if tree.body else None
    for _ in range(_LAST_FEW):
        if node is None:
            break
        if (node.id or "").startswith("af"):
            return True
        node = node.prev
    return False


def _walk(tree: LexborHTMLParser, visit: _Visit) -> None:
    levels = [[tree.root] if tree.root else []]  # at each depth, the nodes to come, last first
    while levels:
        if not (level := levels[-1]):
            levels.pop()
        elif (placed := visit(node := level.pop(), len(levels))) is not None:
            level += reversed(placed)
        elif children := list(node.iter()):
            levels.append(children[::-1])


def _replace(place: LexborNode, nodes: list[LexborNode], depth: int) -> list[LexborNode]:
    if depth > MAX_DEPTH:
        raise PageLimitError(f"the page moves content to more than {MAX_DEPTH:,} elements deep")
    for node in nodes:
        place.insert_before(node, move=True)
    _detach(place)
    return nodes


def _detach(node: LexborNode) -> None:
    node.decompose(recursive=False)  # by default it would also take the node's content apart


def _children(node: LexborNode) -> list[LexborNode]:
    return list(node.iter(include_text=True))


def _content(node: LexborNode) -> LexborNode:
    # Only in SVG and MathML does a template have children, and there it has no other content.
    is_template = node.tag == "template" and node.first_child is None
    return next(iter(node.template_fragments()), node) if is_template else node


class _Stream:
    """The content that came out of order, held apart until the walk reaches its placeholder."""

    def __init__(self, tree: LexborHTMLParser) -> None:
        self._by_id: dict[str, tuple[LexborNode, _Nesting | None]] = {}
        self._by_name: dict[str, deque[LexborNode]] = defaultdict(deque)
        calls = {source: (place, nesting) for source, place, nesting in _calls(tree)}
        for node in tree.css("[id]:not(html, head, body)") if calls else ():
            if call := calls.pop(node.id or "", None):
                self._by_id.setdefault(call[0], (node, call[1]))
                _detach(node)
        for template in tree.css("template[for]"):
            if template.first_child is None:  # one in SVG could hold its own marker
                self._by_name[template.attrs.get("for") or ""].append(template)

    def has_content(self) -> bool:
        return bool(self._by_id or self._by_name)

    def visit(self, node: LexborNode, depth: int) -> list[LexborNode] | None:
        found = self._by_id.pop(node.id or "", None)
        if found is None and self._by_name and not node.is_element_node:
            found = self._patch(node)
        if found is None or node.parent is None or node.tag in ("html", "head", "body"):
            return None
        source, nesting = found
        if nesting:
            _drop_fallback(node, nesting)
        return _replace(node, _children(_content(source)), depth)

    def _patch(self, node: LexborNode) -> tuple[LexborNode, _Nesting | None] | None:
        kind, named = _instruction(node), _NAME.search(node.html or "")
        if kind not in ("marker", "start") or not named or node.parent is None:
            return None
        # Each template may end with a marker of the same name, for the next.
        if not (templates := self._by_name.get(named[named.lastindex or 0])):
            return None
        return templates.popleft(), _patch_nesting if kind == "start" else None


def _calls(tree: LexborHTMLParser) -> Iterator[tuple[str, str, _Nesting | None]]:
    """For each move that a script asks for: the ids of the content and of its placeholder."""
    for script in tree.css("script:not([src])"):
        code = script.text(deep=False)
        for kind, first, second in _REACT.findall(code):
            yield (first, second, None) if kind == "S" else (second, first, _react_nesting)
        for key in _SOLID.findall(code):
            yield key, f"pl-{key}", _until_comment(f"pl-{key}")
        for prefix, key in _MARKO.findall(code):
            yield prefix + key, f"{prefix}ph{key}", None
    for template in tree.css("template[data-sid]"):  # React, where inline scripts are forbidden
        source = template.attrs.get("data-sid") or ""
        if boundary := template.attrs.get("data-bid"):
            yield source, boundary, _react_nesting
        elif segment := template.attrs.get("data-pid"):
            yield source, segment, None


def _react_nesting(node: LexborNode) -> int:
    comment = node.comment_content
    return (comment in _REACT_OPENS) - (comment in _REACT_CLOSES)


def _until_comment(comment: str) -> _Nesting:
    return lambda node: -(node.comment_content == comment)


def _patch_nesting(node: LexborNode) -> int:
    kind = _instruction(node)
    return (kind == "start") - (kind == "end")


def _instruction(node: LexborNode) -> str | None:
    if node.is_element_node or node.is_text_node:
        return None
    found = _INSTRUCTION.match(node.html or "")
    return found[1] if found else None


def _drop_fallback(placeholder: LexborNode, nesting: _Nesting) -> None:
    depth = 1
    while (node := placeholder.next) is not None and (depth := depth + nesting(node)):
        _detach(node)


class _Shadows:
    """Gives each host its shadow tree for children, and each slot the children meant for it."""

    def __init__(self) -> None:
        self._slots: dict[int, list[LexborNode]] = {}  # by `mem_id`, as `==` compares the HTML

    def visit(self, node: LexborNode, depth: int) -> list[LexborNode] | None:
        if (assigned := self._slots.pop(node.mem_id, None)) is not None:
            return _replace(node, assigned or _children(node), depth)
        tag = node.tag or ""
        is_host = node.is_element_node and (tag in _HOSTS or "-" in tag)
        if is_host and (template := next(filter(_is_shadow_root, node.iter()), None)):
            self._attach(node, template, depth + 1)
        return None

    def _attach(self, host: LexborNode, template: LexborNode, depth: int) -> None:
        shadow = _content(template)
        if shadow.mem_id == template.mem_id:
            return
        named: dict[str, list[LexborNode]] = {}
        for slot in shadow.css("slot"):  # the first of a name takes all
            assigned = self._slots[slot.mem_id] = []
            named.setdefault(slot.attrs.get("name") or "", assigned)
        for child in _children(host):
            if child.mem_id != template.mem_id:
                _detach(child)
                name = child.attributes.get("slot") or ""
                if name in named and (child.is_element_node or child.is_text_node):
                    named[name].append(child)
        _replace(template, _children(shadow), depth)


def _is_shadow_root(node: LexborNode) -> bool:
    if node.tag != "template":
        return False
    return (node.attrs.get("shadowrootmode") or "").lower() in ("open", "closed")
