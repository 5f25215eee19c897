"""Writing presentation MathML as TeX, also where only MathJax's drawing of it is left."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import zip_longest
from typing import NamedTuple

from selectolax.lexbor import LexborNode

MAX_DEPTH = 64  # elements; of what lies deeper, the symbols are kept and the structure is not


def _commands(pairs: str) -> dict[str, str]:
    return {pair[0]: "\\" + pair[1:] for pair in pairs.split()}


# ruff: noqa: RUF001
# Other characters stay as they are, which KaTeX, MathJax and readers all understand.
_SYMBOLS = _commands(
    "αalpha βbeta γgamma δdelta ϵepsilon εvarepsilon ζzeta ηeta θtheta ϑvartheta ιiota κkappa "
    "λlambda μmu νnu ξxi πpi ϖvarpi ρrho ϱvarrho σsigma ςvarsigma τtau υupsilon ϕphi φvarphi χchi "
    "ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma ΥUpsilon ΦPhi ΨPsi ΩOmega "
    "∑sum ∏prod ∐coprod ∫int ∬iint ∭iiint ∮oint ⋃bigcup ⋂bigcap ⨁bigoplus ⨂bigotimes "
    "±pm ∓mp ×times ÷div ⋅cdot ·cdot ∘circ ∙bullet ⊕oplus ⊗otimes ∪cup ∩cap ∖setminus ∧wedge ∨vee "
    "≤le ≥ge ≠ne ≈approx ≡equiv ∼sim ≃simeq ≅cong ∝propto ≪ll ≫gg ∈in ∉notin ∋ni ⊂subset ⊃supset "
    "⊆subseteq ⊇supseteq ⊥perp ⊤top ∣mid ∥parallel →to ←leftarrow ↔leftrightarrow ⇒Rightarrow "
    "⇐Leftarrow ⇔Leftrightarrow ↦mapsto ∞infty ∂partial ∇nabla ∀forall ∃exists ¬neg ∅emptyset "
    "ℏhbar ℓell ℵaleph …ldots ⋯cdots ⋮vdots ⋱ddots ∠angle †dagger ′prime ⟨langle ⟩rangle "
    "⌊lfloor ⌋rfloor ⌈lceil ⌉rceil ‖| {{ }} ## $$ %% && __ \\backslash ~sim ^wedge "
    "\ue020not"  # from KaTeX's own font
) | {"−": "-", "∗": "*", "″": r"\prime\prime"}
_UNSEEN = dict.fromkeys(map(ord, "\u200b\u2061\u2062\u2063\u2064"))
_IN_TEXT = str.maketrans(
    {character: "\\" + character for character in "{}#$%&_"}
    | {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}"}
)
_FUNCTION = re.compile(
    r"(?:sin|cos|tan|cot)h?|arc(?:sin|cos|tan)|sec|csc|exp|log|ln|lg|arg|deg|dim|hom|ker"
    r"|lim|liminf|limsup|max|min|sup|inf|det|gcd|Pr"
)
_TAKES_LIMITS = re.compile(r"\\(?:sum|(?:co)?prod|[io]+nt|big\w+|lim\w*|max|min|sup|inf)")
_OVER = _commands(
    "^hat ˆhat \u0302hat ~tilde ˜tilde \u0303tilde ¯overline ‾overline ―overline _overline ˉbar "
    "\u0304bar →vec \u20d7vec ˙dot \u0307dot ¨ddot ˇcheck ˘breve ´acute `grave ⏞overbrace –overline"
)
_UNDER = _commands("_underline ¯underline ‾underline ―underline \u0332underline ⏟underbrace")
_FONTS = {
    "bold": r"\mathbf", "bold-italic": r"\boldsymbol", "double-struck": r"\mathbb",
    "script": r"\mathcal", "fraktur": r"\mathfrak", "sans-serif": r"\mathsf",
    "monospace": r"\mathtt",
}  # fmt: skip
_OPENING, _CLOSING = frozenset("([{|‖⟨⌊⌈"), frozenset(")]}|‖⟩⌋⌉")
_TOKENS = frozenset({"mi", "mn", "mo", "mtext", "ms"})
_EMPTY = frozenset({"mspace", "none", "mprescripts", "maligngroup", "malignmark"})
_SILENT = frozenset({"annotation", "annotation-xml", "mphantom", "script", "style"})
_SCRIPTS = frozenset({"msub", "msup", "msubsup", "munder", "mover", "munderover"})
_DRAWN = frozenset({
    *_TOKENS, *_SCRIPTS, "math", "mrow", "texatom", "mstyle", "mpadded", "mphantom", "menclose",
    "mfrac", "msqrt", "mroot", "mtable", "mtr", "mlabeledtr", "mtd", "mspace",
})  # fmt: skip
_GLYPH = re.compile(r"\bmjx-c([0-9A-F]{1,5})\b")
_CODE_POINT = re.compile(r"([0-9A-F]{1,5})$")
_COMMAND_AT_END = re.compile(r"\\[a-zA-Z]+$")
_ATOM = re.compile(r"\\[a-zA-Z]+(?:\{[^{}]*\})?|\\?.|[\d.]+|\\(?:over|under)brace\{.*\}")


class _Term(NamedTuple):
    """An element of MathML, whichever markup it was read from."""

    name: str
    parts: "list[_Term]"
    text: str = ""
    attributes: Mapping[str, str | None] = {}


def to_tex(math: LexborNode) -> str:
    return _row(_terms(math, 0))


def drawing_to_tex(math: LexborNode) -> str:
    """For MathJax's HTML and SVG, which name the MathML elements that they draw."""
    return _row(_drawn_terms(math, 0))


def local_name(node: LexborNode) -> str:
    return (node.tag or "").rpartition(":")[2]


def symbols(characters: str) -> str:
    return join(map(_symbol, characters.translate(_UNSEEN)))


def name(word: str) -> str:
    """A function's name, or another word that is set upright."""
    if _FUNCTION.fullmatch(word):
        return "\\" + word
    is_word = len(word) > 1 and word.isascii() and word.isalpha()
    return rf"\mathrm{{{word}}}" if is_word else symbols(word)


def words(text: str) -> str:
    text = text.translate(_UNSEEN)
    return rf"\text{{{text.translate(_IN_TEXT)}}}" if text.strip() else text[:1] and r"\ "


def join(pieces: Iterable[str]) -> str:
    """With a space only where a letter would run on into a command's name."""
    joined: list[str] = []
    for piece in filter(None, pieces):
        if joined and piece[0].isalpha() and _COMMAND_AT_END.search(joined[-1][-24:]):
            joined.append(" ")
        joined.append(piece)
    return "".join(joined)


def scripts(below: str, above: str) -> str:
    if not below and above and not above.replace(r"\prime", ""):
        return "'" * above.count("\\")
    marked = (("_", below), ("^", above))
    return "".join(mark + (tex if len(tex) == 1 else f"{{{tex}}}") for mark, tex in marked if tex)


def limits(base: str, below: str, above: str) -> str:
    if _TAKES_LIMITS.fullmatch(base) or base.startswith((r"\overbrace", r"\underbrace")):
        return _atom(base) + scripts(below, above)
    for command, tex in ((r"\underset", below), (r"\overset", above)):
        base = f"{command}{{{tex}}}{{{base}}}" if tex else base
    return base


def accent(base: str, mark: str) -> str:
    return f"{_OVER[mark]}{{{base}}}" if mark in _OVER else limits(base, "", symbols(mark))


def root(radicand: str, index: str) -> str:
    index = f"{{{index}}}" if "]" in index else index
    return rf"\sqrt[{index}]{{{radicand}}}" if index else rf"\sqrt{{{radicand}}}"


def fraction(above: str, below: str, *, has_bar: bool) -> str:
    return rf"\frac{{{above}}}{{{below}}}" if has_bar else "{" + join([above, r"\atop", below, "}"])


def matrix(rows: Iterable[Iterable[str]]) -> str:
    lines = [" & ".join(cells) for cells in rows]
    if len(lines) == 1 and " & " not in lines[0]:  # a table only to put a number beside it
        return lines[0]
    return r"\begin{matrix} " + r" \\ ".join(lines) + r" \end{matrix}"


@lru_cache(maxsize=1024)
def _symbol(character: str) -> str:
    if character in _SYMBOLS:
        return _SYMBOLS[character]
    if not unicodedata.decomposition(character).startswith("<font>"):
        return "" if unicodedata.category(character) == "Co" else character  # one font's own
    # Unicode has a whole alphabet for each mathematical font.
    plain = unicodedata.decomposition(character).split()[1]
    tex, described = _symbol(chr(int(plain, 16))), unicodedata.name(character).lower()
    font = next((font for font in reversed(_FONTS) if font in described), None)
    return f"{_FONTS[font]}{{{tex}}}" if font else tex


def _atom(tex: str) -> str:
    return tex if _ATOM.fullmatch(tex) and "}_" not in tex and "}^" not in tex else f"{{{tex}}}"


def _terms(parent: LexborNode, depth: int) -> list[_Term]:
    if depth > MAX_DEPTH:
        return [_Term("mn", [], "".join(parent.text().split()))]
    terms = []
    for node in parent.iter(include_text=True, skip_empty=True):
        tag = local_name(node)
        if node.is_text_node:
            terms.append(_Term("mn", [], node.text()))
        elif not node.is_element_node or tag in _SILENT:
            terms += [_Term("none", [])] if tag == "mphantom" else []
        elif tag in _EMPTY or (tag in _TOKENS and _holds_mathml(node)):
            # To an HTML parser `<m:mspace/>` is left open, so its siblings became its children.
            terms += [_Term(tag, [], "", node.attributes), *_terms(node, depth + 1)]
        elif tag in _TOKENS:
            terms.append(_Term(tag, [], node.text(), node.attributes))
        else:
            terms.append(_Term(tag, _terms(node, depth + 1), "", node.attributes))
    return terms


def _holds_mathml(token: LexborNode) -> bool:
    return any(local_name(child) in _DRAWN for child in token.iter())


def _drawn_terms(parent: LexborNode, depth: int) -> list[_Term]:
    if depth > MAX_DEPTH:
        return [_Term("mn", [], _glyphs(parent))]
    terms = []
    for node in parent.iter():
        in_svg = node.attributes.get("data-mml-node")
        tag = (in_svg or (node.tag or "").removeprefix("mjx-")).lower()
        if tag in _TOKENS:
            terms.append(_Term(tag, [], _glyphs(node)))
        elif tag in ("surd", "labels") or "data-labels" in node.attributes:
            continue
        elif tag not in _DRAWN or (tag == "munder" and parent.tag == "mjx-box" and _stacks(parent)):
            terms += _drawn_terms(node, depth + 1)
        else:
            parts = _drawn_terms(node, depth + 1)
            terms.append(_Term(tag, _in_mathml_order(tag, parts, in_svg=bool(in_svg))))
            if tag == "mfrac" and not _has_bar(node):
                terms[-1] = terms[-1]._replace(attributes={"linethickness": "0"})
    return terms


def _stacks(box: LexborNode) -> bool:
    return box.parent is not None and box.parent.tag == "mjx-munderover"


def _has_bar(drawn: LexborNode) -> bool:
    return any(child.tag in ("rect", "mjx-frac") and "atop" not in child.attributes
               for child in drawn.iter())  # fmt: skip


def _in_mathml_order(tag: str, parts: list[_Term], *, in_svg: bool) -> list[_Term]:
    """HTML draws from the top down, and SVG draws a root's sign after what is under it."""
    if tag == "msubsup":
        return parts[:1] + parts[:0:-1]
    if in_svg:
        return parts[:-1] if tag in ("msqrt", "mroot") else parts
    return parts[1:] + parts[:1] if tag in ("mroot", "mover", "munderover") else parts


def _glyphs(token: LexborNode) -> str:
    return "".join(_each_glyph(token)) or token.text()


def _each_glyph(token: LexborNode) -> Iterator[str]:
    for node in token.traverse():
        attributes = node.attributes
        found = _CODE_POINT.match(attributes.get("data-c") or "")
        if found := found or _GLYPH.search(attributes.get("class") or ""):
            code = int(found[1], 16)
            yield "" if 0xD800 <= code < 0xE000 else chr(code)
        elif node.tag in ("text", "mjx-utext"):
            yield node.text(deep=False)


def _row(terms: list[_Term]) -> str:
    written = [_write(term) for term in terms]
    if len(terms) in (2, 3) and terms[1].name == "mtable" and _mark(terms[0]) in _OPENING:
        closing = _mark(terms[2]) if terms[2:] else ""
        if closing in _CLOSING or not any(written[2:]):
            return join([r"\left", written[0], written[1], r"\right", symbols(closing) or "."])
    return join(written)


def _mark(term: _Term) -> str:
    while term.name in ("mrow", "texatom") and len(term.parts) == 1:
        term = term.parts[0]
    return term.text.strip() if term.name == "mo" else ""


def _write(term: _Term) -> str:
    if term.name in _TOKENS:
        return _token(term)
    if term.name in _SCRIPTS and len(term.parts) == (3 if len(term.name) > 6 else 2):
        return _scripted(term)
    match term.name, term.parts:
        case "mfrac", [above, below]:
            thickness = term.attributes.get("linethickness") or ""
            has_bar = not re.fullmatch(r"[0.]+[a-z%]*", thickness)
            return fraction(_write(above), _write(below), has_bar=has_bar)
        case "msqrt", parts:
            return root(_row(parts), "")
        case "mroot", [radicand, index]:
            return root(_write(radicand), _write(index))
        case "mtable", rows:
            return matrix(map(_cells, rows))
        case "mfenced", _:
            return _fenced(term)
        case "mmultiscripts", [base, *rest]:
            split = next((n for n, part in enumerate(rest) if part.name == "mprescripts"), None)
            before = _pairs(rest[split + 1 :]) if split is not None else ""
            return (before and "{}" + before) + _atom(_write(base)) + _pairs(rest[:split])
        case "menclose", parts if "box" in (term.attributes.get("notation") or ""):
            return rf"\boxed{{{_row(parts)}}}"
        case "maction", [shown, *_]:
            return _write(shown)
        case "mspace", _:
            return "" if (term.attributes.get("width") or "-").startswith(("-", "neg")) else r"\,"
        case "mphantom", _:
            return ""
    return _row(term.parts)


def _token(term: _Term) -> str:
    if term.name in ("mtext", "ms"):
        return words(f'"{term.text}"' if term.name == "ms" else term.text)
    text = term.text.translate(_UNSEEN).strip()
    if font := _FONTS.get(term.attributes.get("mathvariant") or ""):
        return f"{font}{{{symbols(text)}}}"
    return symbols(text) if term.name == "mn" else name(text)


def _scripted(term: _Term) -> str:
    base, *rest = term.parts
    tex = _write(base)
    below = rest[0] if term.name.startswith(("msub", "munder")) else None
    above = rest[-1] if term.name.endswith(("sup", "over")) else None
    if term.name.startswith("msu"):
        return _atom(tex) + scripts(_write(below) if below else "", _write(above) if above else "")
    if below and (command := _UNDER.get(_mark(below))):
        tex, below = f"{command}{{{tex}}}", None
    if above and _mark(above) in _OVER:
        tex, above = accent(tex, _mark(above)), None
    return limits(tex, _write(below) if below else "", _write(above) if above else "")


def _cells(row: _Term) -> list[str]:
    if row.name not in ("mtr", "mlabeledtr"):
        return [_write(row)]
    is_numbered = row.name == "mlabeledtr" and len(row.parts) > 1
    return [_write(cell) for cell in row.parts[is_numbered:]]


def _fenced(term: _Term) -> str:
    opening, closing, separators = (
        "".join((term.attributes.get(attribute, default) or "").split())
        for attribute, default in (("open", "("), ("close", ")"), ("separators", ","))
    )
    inside = []
    for n, part in enumerate(term.parts):
        if n and separators:
            inside.append(symbols(separators[min(n, len(separators)) - 1]))
        inside.append(_write(part))
    if {opening, closing} <= {"", *_OPENING, *_CLOSING}:
        return join(
            [r"\left", symbols(opening) or ".", *inside, r"\right", symbols(closing) or "."]
        )
    return join([symbols(opening), *inside, symbols(closing)])


def _pairs(parts: list[_Term]) -> str:
    written = [_write(part) for part in parts]
    pairs = zip_longest(written[::2], written[1::2], fillvalue="")
    return "{}".join(scripts(below, above) for below, above in pairs)
