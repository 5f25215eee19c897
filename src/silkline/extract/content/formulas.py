"""Formulas as TeX, however they are published.

An element's whole content is searched only once it is sure to be a formula, so a walk that asks
about every element takes linear time.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser, LexborNode

from silkline.extract.content import mathml


class Formula(NamedTuple):
    """TeX without delimiters, on one line. It is empty for what only repeats a formula."""

    tex: str
    is_display: bool


_MATHML = frozenset({"math", "m:math", "mml:math", "mathml:math"})
_MATHJAX_2 = frozenset({
    "MathJax", "MathJax_Preview", "MathJax_Display", "MathJax_SVG", "MathJax_SVG_Display",
    "MathJax_CHTML", "MathJax_MathML", "MathJax_PHTML", "MathJax_PHTML_Display", "MJXc-display",
    "mjx-chtml",
})  # fmt: skip
_DISPLAYED = frozenset({
    "display", "math-display", "katex-display", "MathJax_Display", "MathJax_SVG_Display",
    "MJXc-display", "mwe-math-element-block", "mwe-math-mathml-display",
    "mwe-math-fallback-image-display", "mwe-math-fallback-source-display",
    "ql-img-displayed-equation",
})  # fmt: skip
_BARE_TEX = frozenset({"math-inline", "math-display", "katex-eq"})  # needs no delimiters
_WRAPPERS = _BARE_TEX | {
    "math",
    "arithmatex",
    "math-tex",
    "math-container",
    "katex",
    "katex-display",
}
_IMAGES = frozenset({
    "math", "latex", "tex", "ql-img-inline-formula", "ql-img-displayed-equation", "equation_image",
    "mwe-math-fallback-image-inline", "mwe-math-fallback-image-display",
})  # fmt: skip

TAGS = _MATHML | {"mjx-container", "math-renderer", "script", "img"}
CLASSES = _WRAPPERS | _MATHJAX_2 | {"mwe-math-element"}

_NOTHING = Formula("", False)
_NUMBERS = frozenset({"eqno", "headerlink"})
_MAX_WRAPPERS = 3
_MAX_SOURCE_TAGS = 3000  # of MathML in a script or an attribute, which no other limit has seen
_DELIMITERS = ((r"\(", r"\)", False), (r"\[", r"\]", True), ("$$", "$$", True), ("$", "$", False))
_ENVIRONMENT = re.compile(r"\\begin\{[a-zA-Z]+\*?\}.*\\end\{[a-zA-Z]+\*?\}", re.DOTALL)
_TEX_TOKEN = re.compile(r"\\.|\$\$?|[{}]", re.DOTALL)
_COMMENT = re.compile(r"(\\.)|%.*")
_STYLED = re.compile(r"\{\\(?:display|text|script)style(?![a-zA-Z])(.*)\}")
_TEX_ENCODING = re.compile(r"(?i)(?:application/(?:x-)?|text/)?(?:la)?tex")
_RENDERER = re.compile(r"(?i)(?:tex|math)(?:\.[a-z]+)?\?|\.latex\?|/math/render/|[?&]cht=tx\b")
_BEGINS_MARKUP = re.compile(r"<(?=[^\s\d=\\])|\](?=\()")
_CDATA = re.compile(r"\s*(?:%\s*)?<!\[CDATA\[(.*)\]\]>\s*", re.DOTALL)


def read(node: LexborNode) -> Formula | None:
    """The formula that this element is as a whole, or None if it is to be read as usual."""
    formula = _read(node, 0)
    if formula is None:
        return None
    tex = _one_line(formula.tex)
    return Formula(tex, formula.is_display) if tex else _NOTHING


def written(formula: Formula) -> str:
    """Spaces, which TeX ignores, keep a reader of Markdown from finding a tag or a link in it."""
    mark = "$$" if formula.is_display else "$"
    return formula.tex and mark + _BEGINS_MARKUP.sub(r"\g<0> ", formula.tex) + mark


def may_be_drawn(image: dict[str, str | None]) -> bool:
    """A quick test of an image's attributes, which spares `read` most pictures."""
    if not (alt := image.get("alt")):
        return False
    names = f"{image.get('class')} {(image.get('src') or '')[:300]}".lower()
    return alt.lstrip()[:1] in "$\\" or any(
        word in names for word in ("tex", "math", "ql-", "equation", "cht=")
    )


def _read(node: LexborNode, depth: int) -> Formula | None:
    tag = node.tag
    if tag == "script":
        return _script(node)
    if tag == "img":
        return _image(node, is_wrapped=False)
    if tag in _MATHML:
        return _mathml(node)
    if tag == "mjx-container":
        return _mathjax(node)
    classes = _classes(node)
    formula: Formula | None
    if "mwe-math-element" in classes:
        formula = _mediawiki(node)
    elif classes & _MATHJAX_2:
        formula = _mathjax_2(node, classes, depth)
    elif classes & _WRAPPERS or tag == "math-renderer":
        formula = ("katex" in classes and _katex(node)) or _wrapped(node, classes, depth)
    else:
        return None
    if formula and (classes & _DISPLAYED or (tag == "div" and classes & {"math", "arithmatex"})):
        return Formula(formula.tex, True)
    return formula


def _classes(node: LexborNode) -> set[str]:
    return set((node.attrs.get("class") or "").split()) if node.is_element_node else set()


def _one_line(tex: str) -> str:
    *lines, last = tex.replace("\0", "").strip().split("\n")
    # A comment would swallow the lines that are joined to its own.
    tex = " ".join(" ".join([*(_COMMENT.sub(r"\1", line) for line in lines), last]).split())
    if (styled := _STYLED.fullmatch(tex)) and _is_one_piece(styled[1]):
        tex = styled[1].strip()
    # What is left of a final `\ ` would escape the closing delimiter.
    return tex[:-1].rstrip() if (len(tex) - len(tex.rstrip("\\"))) % 2 else tex


def _is_one_piece(tex: str, closing: str = "") -> bool:
    depth = 0
    for token in _TEX_TOKEN.findall(tex):
        depth += (token == "{") - (token == "}")
        if depth < 0 or (depth == 0 and token == closing):
            return False
    return True


def _delimited(text: str) -> Formula | None:
    text = text.strip()
    for opening, closing, is_display in _DELIMITERS:
        if text.startswith(opening) and text[len(opening) :].endswith(closing):
            tex = text[len(opening) : -len(closing)]
            return Formula(tex, is_display) if _is_one_piece(tex, closing) else None
    return Formula(text, True) if _ENVIRONMENT.fullmatch(text) else None


def _mathml(math: LexborNode) -> Formula:
    attributes = math.attributes
    is_display = attributes.get("display") == "block" or attributes.get("mode") == "display"
    tex = _annotation(math) or attributes.get("data-latex") or ""
    if not tex.strip() and _is_tex(alternative := attributes.get("alttext") or ""):
        tex = alternative
    if not tex.strip():
        is_bare = next(math.iter(), None) is None  # as wikis write TeX
        tex = math.text() if is_bare else mathml.to_tex(math) or attributes.get("alttext") or ""
    return Formula((_delimited(tex) or Formula(tex, False)).tex, is_display)


def _annotation(math: LexborNode) -> str:
    """Only one that covers the whole formula."""
    children = [child for child in math.iter() if child.is_element_node]
    if len(children) == 1 and mathml.local_name(children[0]) == "semantics":
        children = [child for child in children[0].iter() if child.is_element_node]
    for child in children:
        encoding = child.attrs.get("encoding") or ""
        if mathml.local_name(child) == "annotation" and _TEX_ENCODING.fullmatch(encoding):
            return child.text()
    return ""


def _is_tex(alternative: str) -> bool:
    """Publishers also put the spoken form there, a file's name, or a word of apology."""
    if any(mark in alternative for mark in "\\^{"):
        return True
    return not re.search(r"[a-zA-Z]{3}", alternative)


def _mathml_in(source: str) -> Formula | None:
    if source.count("<") > _MAX_SOURCE_TAGS:
        return None
    math = LexborHTMLParser(source).css_first("math")
    return _mathml(math) if math else None


def _script_type(node: LexborNode) -> str:
    return (node.attrs.get("type") or "").lower() if node.tag == "script" else ""


def _script(script: LexborNode) -> Formula | None:
    kind = _script_type(script)
    if kind.startswith("math/mml"):
        return _mathml_in(script.text())
    if not kind.startswith("math/tex"):
        return None
    tex = script.text()
    if escaped := _CDATA.fullmatch(tex):
        tex = escaped[1].rstrip().removesuffix("%")
    return Formula(tex, "display" in kind)


def _image(image: LexborNode, *, is_wrapped: bool) -> Formula | None:
    attributes = image.attributes
    if not (tex := (attributes.get("alt") or "").strip()):
        return None
    classes, source = _classes(image), attributes.get("src") or ""
    delimited = _delimited(tex)
    if classes & _IMAGES:
        # A sentence describes a picture; TeX has a symbol or single letters.
        is_formula = not re.fullmatch(r"[^\W\d_]{4}[^\\^_{=+(]*", tex)
    else:
        is_drawn = "/_images/math/" in f"/{source}" or _RENDERER.search(source)
        is_marked = is_wrapped or is_drawn or (delimited and ("\\" in tex or tex[1].isalpha()))
        is_formula = bool(is_marked and (_is_tex(tex) or (is_drawn and tex in unquote(source))))
    if not is_formula:
        return None
    return delimited or Formula(tex, bool(classes & _DISPLAYED))


def _mediawiki(element: LexborNode) -> Formula:
    is_display = element.tag == "div" or bool(element.css_first('[class*="-display"]'))
    if math := element.css_first("math"):
        formula = _mathml(math)
    elif image := element.css_first("img[alt], [data-alt]"):
        formula = Formula(image.attrs.get("alt") or image.attrs.get("data-alt") or "", False)
    else:
        formula = _delimited(element.text()) or Formula(element.text(), False)
    return Formula(formula.tex, is_display or formula.is_display)


def _mathjax(container: LexborNode) -> Formula:
    is_display = container.attrs.get("display") in ("true", "block")
    drawn = container.css_first('mjx-math, [data-mml-node="math"]')
    if drawn and (tex := drawn.attrs.get("data-latex")):
        return Formula(tex, is_display)
    if math := container.css_first("math"):
        formula = _mathml(math)
        return Formula(formula.tex, is_display or formula.is_display)
    return Formula(mathml.drawing_to_tex(drawn) if drawn else "", is_display)


def _mathjax_2(node: LexborNode, classes: set[str], depth: int) -> Formula | None:
    """A preview, a rendering and the source follow each other, and the last one present is read."""
    for sibling in islice(_following(node), 2):
        if _script_type(sibling).startswith(("math/tex", "math/mml")):
            return _NOTHING
        if "MathJax_Preview" not in classes or not _classes(sibling) & _MATHJAX_2:
            break
        if "MathJax_Preview" not in _classes(sibling):
            return _NOTHING
    for child in node.iter():
        if "MJX_Assistive_MathML" in _classes(child) and (math := next(child.iter(), None)):
            return _mathml(math)
    source = node.attrs.get("data-mathml")
    return (_mathml_in(source) if source else None) or _wrapped(node, classes, depth)


def _following(node: LexborNode) -> Iterator[LexborNode]:
    sibling = node.next
    while sibling is not None:
        if not (sibling.is_comment_node or sibling.is_empty_text_node):
            yield sibling
        sibling = sibling.next


def _wrapped(node: LexborNode, classes: set[str], depth: int) -> Formula | None:
    """The one formula that an element holds, if it holds nothing else but its number."""
    if depth > _MAX_WRAPPERS:
        return None
    texts, found = [], []
    for child in node.iter(include_text=True):
        if child.is_text_node or child.tag == "br":
            texts.append(child.text_content or "\n")
        elif child.is_element_node and not _classes(child) & _NUMBERS:
            found.append(child)
    text = "".join(texts).strip()
    if not found:
        is_bare = classes & _BARE_TEX or ("math" in classes and classes & {"inline", "display"})
        return _delimited(text) or (Formula(text, False) if text and is_bare else None)
    if text or len(found) > len(("preview", "rendering", "source")):
        return None
    formulas = []
    for child in found:
        if child.tag == "img":
            formula = _image(child, is_wrapped=True)
        elif child.tag in TAGS or _classes(child) & CLASSES:
            formula = _read(child, depth + 1)
        else:
            formula = _wrapped(child, set(), depth + 1) if child.tag in ("p", "span") else None
        if formula is None:
            return None
        formulas += [formula] if formula.tex else []
    return formulas[0] if len(formulas) == 1 else None


def _katex(node: LexborNode) -> Formula | None:
    for half in node.iter():
        if half.tag == "math":
            return _mathml(half)
        if "katex-mathml" in _classes(half) and (math := next(half.iter(), None)):
            return _mathml(math)
        if "katex-html" in _classes(half):
            return Formula(_boxes(half, 0), False)
    return None


def _boxes(node: LexborNode, depth: int) -> str:
    """KaTeX's HTML, for a page that leaves its MathML out. What is stacked comes lowest first."""
    if node.is_text_node or depth > mathml.MAX_DEPTH:
        return mathml.symbols(node.text())
    classes = {name.removeprefix("katex-") for name in _classes(node)}
    if classes & {"tag", "vlist-s"} or node.tag == "svg":
        return ""
    if "text" in classes and all(next(child.iter(), None) is None for child in node.iter()):
        return mathml.words(node.text())
    if "mop" in classes and next(node.iter(), None) is None:
        return mathml.name(node.text())
    if "mtable" in classes:
        columns = [[_boxes(cell, depth + 1) for cell in _stack(column)] for column in node.iter()]
        columns = [column for column in columns if column]
        if len({len(column) for column in columns}) > 1:  # padding them could take any amount
            columns = [[cell for column in columns for cell in column]]
        return mathml.matrix(zip(*columns, strict=True))
    if stack := _stack(node):
        return _stacked(node, classes, stack, depth + 1)
    tex = mathml.join([_boxes(child, depth + 1) for child in node.iter(include_text=True)])
    font = classes & {"mathbb", "mathbf", "mathcal", "mathfrak", "mathsf", "mathtt"}
    return rf"\{min(font)}{{{tex}}}" if font else tex


def _stack(node: LexborNode) -> list[LexborNode]:
    for name in ("vlist-t", "vlist-r", "vlist"):
        if not (inner := next((child for child in node.iter() if name in _classes(child)), None)):
            return []
        node = inner
    return list(node.iter())


def _stacked(node: LexborNode, classes: set[str], stack: list[LexborNode], depth: int) -> str:
    layers = [_boxes(layer, depth) for layer in stack]
    # A second row is there to make room below the baseline.
    goes_below = any("vlist-t2" in _classes(child) for child in node.iter())
    if "mfrac" in classes:
        return mathml.fraction(layers[-1], layers[0], has_bar=len(layers) > 2)
    if "sqrt" in classes:
        index = [child for child in node.iter() if _classes(child) & {"root", "katex-root"}]
        return mathml.root(layers[0], _boxes(index[0], depth) if index else "")
    if "msupsub" in classes:
        below = layers.pop(0) if len(layers) > 1 or goes_below else ""
        return mathml.scripts(below, mathml.join(layers))
    if "op-limits" in classes and len(layers) > 1:
        is_small = "mtight" in _classes(stack[0].last_child or stack[0])
        below = layers.pop(0) if len(layers) > 2 or is_small else ""
        return mathml.limits(layers[0], below, mathml.join(layers[1:]))
    if classes & {"munder", "mover"} and len(layers) == 2 and all(layers):  # a brace's label
        lower, upper = layers
        is_under = "munder" in classes
        return mathml.limits(upper, lower, "") if is_under else mathml.limits(lower, "", upper)
    if "accent" in classes:  # an arrow is drawn, and so has no text
        return mathml.accent(layers[0], stack[-1].text().strip() or "→")
    if line := classes & {"overline", "underline"}:
        return rf"\{min(line)}{{{mathml.join(layers)}}}"
    return mathml.join(layers)
