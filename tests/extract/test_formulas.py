"""A formula is read once, as TeX, however it is published."""

import pytest

from silkline.extract.content import formulas
from silkline.extract.content.formulas import Formula
from silkline.extract.document import parse

HALF = "<mfrac><mn>1</mn><mn>2</mn></mfrac>"
SQUARE = "<msup><mi>q</mi><mn>2</mn></msup>"
ANNOTATED = (
    '<math><semantics><mi>z</mi><annotation encoding="application/x-tex">q^2</annotation>'
    "</semantics></math>"
)
SCRIPT = '<script type="math/tex">q^2</script>'


def walk(html):
    """The page's formulas and other text, found as a reader of pages would."""
    found, left = [], [parse(f"<body>{html}").body]
    while left:
        node = left.pop()
        classes = (node.attributes.get("class") or "").split()
        is_asked = node.tag in formulas.TAGS or formulas.CLASSES.intersection(classes)
        if is_asked and (formula := formulas.read(node)) is not None:
            found += [formula] if formula.tex else []
        elif node.is_text_node:
            found += node.text().split()
        else:
            left += reversed(list(node.iter(include_text=True)))
    return found


def span(classes, *inside):
    return f'<span class="{classes}">{"".join(inside)}</span>'


def stack(classes, *layers, below=False):
    rows = span("vlist-r", span("vlist", *(f"<span>{layer}</span>" for layer in layers)))
    return span(classes, span("vlist-t vlist-t2" if below else "vlist-t", rows))


def glyph(tag, code):
    return f'<mjx-{tag}><mjx-c class="mjx-c{code}"></mjx-c></mjx-{tag}>'


def drawn(tag, *inside):
    return f'<g data-mml-node="{tag}">{"".join(inside)}</g>'


BOXES = span("katex-html", span("mord", "q", stack("msupsub", "2")))


@pytest.mark.parametrize(
    ("markup", "tex"),
    [
        (HALF, r"\frac{1}{2}"),
        ("<msubsup><mi>x</mi><mi>i</mi><mn>10</mn></msubsup>", "x_i^{10}"),
        (f"<msup>{SQUARE}<mn>3</mn></msup>", "{q^2}^3"),
        ("<msqrt><mi>&pi;</mi><mi>r</mi></msqrt>", r"\sqrt{\pi r}"),
        ("<mroot><mi>x</mi><mn>3</mn></mroot>", r"\sqrt[3]{x}"),
        ("<munderover><mo>&sum;</mo><mi>i</mi><mi>n</mi></munderover>", r"\sum_i^n"),
        ("<mover><mi>x</mi><mo>^</mo></mover>", r"\hat{x}"),
        ("<munder><mi>x</mi><mi>n</mi></munder>", r"\underset{n}{x}"),
        ('<mfenced open="{"><mi>a</mi><mi>b</mi></mfenced>', r"\left\{a,b\right)"),
        ("<mi>sin</mi><mo>&af;</mo><mi>x</mi><mtext> 5% </mtext>", r"\sin x\text{ 5\% }"),
        ('<mi mathvariant="bold">v</mi><mi>&Ropf;</mi>', r"\mathbf{v}\mathbb{R}"),
        ("<mmultiscripts><mi>C</mi><mprescripts/><none/><mn>14</mn></mmultiscripts>", "{}^{14}C"),
        (
            "<mo>[</mo><mtable><mtr><mtd>1</mtd><mtd>2</mtd></mtr><mtr><mtd>3</mtd></mtr></mtable>"
            "<mo>]</mo>",
            r"\left[\begin{matrix} 1 & 2 \\ 3 \end{matrix}\right]",
        ),
        ("<mtable><mlabeledtr><mtd>(1)</mtd><mtd>x</mtd></mlabeledtr></mtable>", "x"),
        ("<mfrac><mn>1</mn></mfrac><msup></msup>", "1"),
    ],
)
def test_mathml_becomes_tex(markup, tex):
    assert walk(f"<math>{markup}</math>") == [Formula(tex, False)]


@pytest.mark.parametrize(
    "html",
    [
        ANNOTATED,
        '<math alttext="q^2"><mi>z</mi></math>',
        f'<math alttext="q squared">{SQUARE}</math>',
        "<m:math><m:mspace/><m:msup><m:mi>q</m:mi><m:mn>2</m:mn></m:msup></m:math>",
        span("katex", span("katex-mathml", ANNOTATED), BOXES),
        span("katex", BOXES),
        span("MathJax_Preview", "q2") + span("MathJax", "q2") + SCRIPT,
        span("MathJax_Preview", "q2")
        + span("MathJax", "q2", span("MJX_Assistive_MathML", f"<math>{SQUARE}</math>")),
        f'<span class="MathJax_SVG" data-mathml="<math>{SQUARE}</math>">q2</span>',
        '<script type="math/tex">% <![CDATA[\nq^2 %]]></script>',
        '<mjx-container><mjx-math data-latex="q^2">q2</mjx-math></mjx-container>',
        f"<mjx-container><svg></svg><mjx-assistive-mml><math>{SQUARE}</math>",
        f"<mjx-container><mjx-math><mjx-msup>{glyph('mi', '1D45E')}{glyph('mn', '32')}",
        "<mjx-container><svg>"
        + drawn("math", drawn("msup", drawn("mi", "<use data-c=71 />"), drawn("mn", "2"))),
        span("mwe-math-element", r'<math alttext="{\displaystyle q^2}"></math><img alt="q^2">'),
        span("mwe-math-element", r'<img alt="{\displaystyle q^2}">'),
        span("math notranslate", r"\(q^2\)"),
        span("math inline", "q^2"),
        span("arithmatex", "$q^2$"),
        span("arithmatex", span("MathJax_Preview", "q^2"), SCRIPT),
        '<img class="latex" alt="q^2" src="a.png">',
        '<img alt="q^2" src="https://example.com/svg.latex?q%5E2">',
        '<img alt="$q^2$" src="img1.png">',
    ],
)
def test_an_inline_formula_is_read_once(html):
    assert walk(html) == [Formula("q^2", False)]


@pytest.mark.parametrize(
    "html",
    [
        f'<math display="block">{SQUARE}</math>',
        span("katex-display", span("katex", BOXES)),
        '<div class="MathJax_Display">q2</div><script type="math/tex; mode=display">q^2</script>',
        '<mjx-container display="true"><mjx-math data-latex="q^2">',
        '<div class="math">\n<span class="eqno">(1)<a href="#e">#</a></span>\\[q^2\\]</div>',
        '<div class="math"><p><span class="eqno">(1)</span><img src="a.png" alt="q^2"></p></div>',
        span("math display", "$$% a remark\nq^2\\ $$"),
    ],
)
def test_a_displayed_formula_is_read_without_its_number(html):
    assert walk(html) == [Formula("q^2", True)]


def test_katex_without_its_mathml_keeps_its_structure():
    index = stack("msupsub", "i", below=True)
    boxes = stack("mfrac", stack("sqrt", "x" + index, "<svg></svg>"), span("frac-line"), "1")
    assert walk(span("katex", span("katex-html", boxes))) == [(r"\frac{1}{\sqrt{x_i}}", False)]


@pytest.mark.parametrize(
    "html",
    [
        '<section class="math"><h2>Algebra</h2><p>For year 9</p></section>',
        '<div class="math">Algebra</div>',
        '<div class="math"><img src="a.png" alt="A girl at a blackboard"></div>',
        '<img class="math" src="a.png" alt="Pupils counting">',
        '<img src="a.png" alt="$5 or 6$">',
        span("math", "$a$ and $b$"),
        span("math inline", "<em>q</em><sup>2</sup>"),
        '<div class="MathJax">A page about it</div>',
        "<script>q^2</script>",
    ],
)
def test_what_is_no_formula_is_left_alone(html):
    assert formulas.read(parse(f"<body>{html}").body.first_child) is None


def test_only_a_style_round_the_whole_formula_is_dropped():
    tex = r"{\displaystyle a}+{b}"
    assert walk(f'<math alttext="{tex}"></math>') == [Formula(tex, False)]


@pytest.mark.parametrize(
    ("outer", "nested"),
    [
        ("<math>", "<msqrt>"),
        ("<m:math>", "<m:mspace/>"),
        ("<mjx-container><mjx-math>", "<mjx-mrow>"),
        ('<span class="katex"><span class="katex-html">', '<span class="text">'),
        ("", '<span class="math">'),
        ("", '<span class="MathJax katex">'),
    ],
)
def test_deep_nesting_keeps_the_symbols(outer, nested):
    assert "x" in str(walk(outer + nested * 3000 + "x")).replace("tex", "")
