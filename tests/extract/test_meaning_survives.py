"""What a browser shows by position, by script or by widget still means the same as text."""

import pytest

from silkline import Response
from silkline.rules.headers import Headers

URL = "http://shop.test/"
STORY = "Silk is spun by the larvae of moths, which feed on mulberry leaves. " * 20 + "The end."


def reply(html):
    return Response(URL, html.encode())


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ('<!DOCTYPE html SYSTEM "about:legacy-compat"><p>The page', "The page"),
        ("10<sup>6</sup> and <code>2<sup>32</sup></code>", "10^6 and 2^32"),
        ("10<sup>-6</sup>, 2<sup>n + 1</sup>, 2<sup>3</sup>4", "10^-6, 2^(n + 1), 2^(3)4"),
        ("e<sup>x<sup>2</sup></sup>", "e^(x^2)"),
        ("H<sub>2</sub>O, x<sub>i</sub>y, Ca<sup>2+</sup>", "H_2O, x_(i)y, Ca^2+"),
        ("the 21<sup>st</sup>, Silk<sup>®</sup>, XIX<sup>e</sup>", "the 21st, Silk®, XIXe"),
        ('in 1990<sup><a href="#n">2</a></sup>.', "in 1990[2]."),
        ('in 1990<a href="#n"><sup>2</sup></a>.', "in 1990[2]."),
        ('in 1990<a class="footnote-ref" href="#n">2</a>.', "in 1990[2]."),
        ('in 1990<sup><a href="#n">[2]</a></sup>.', "in 1990[2]."),
        ("<sup>1</sup>A note", "1 A note"),
        ('<pre>2<sup>32</sup></pre>10<span style="vertical-align: super">6</span>', "2^32\n10^6"),
        ("1<sup>1</sup>/<sub>2</sub> cups", "1 1/2 cups"),
        ('<span>1</span><span class="sr-only">/</span><span>2</span>', "1/2"),
        ('<span class="sr-only">5 dollars</span><span aria-hidden="true">$5</span>', "$5"),
        ('Claim<span class="sidenote">Aside</span> ends', "Claim (Aside) ends"),
        ("Click <button>Save</button> now<button>Copy</button>", "Click Save now"),
        (
            'The <a href="#n">∞</a> norm<h2><a href="/lou">Skip to my Lou</a>',
            "The ∞ norm\nSkip to my Lou",
        ),
        ('<div class="modal-verbs">Can</div><aside class="alert">Hot</aside>', "Can\nHot"),
        ('<p>Kept<table><td class="section nav" id="x">', "Kept"),
        ('<button class="accordion">Why?</button><p style="display:none">So', "Why?\nSo"),
        ('<div role="tablist"><p role="tab">Q<p role="tabpanel">A</div><div><p>B', "Q\nA\nB"),
        ("<ruby>絹<rp>(</rp><rt>kinu</rt><rp>)</rp></ruby>", "絹(kinu)"),
        ("He said <q>no</q>", "He said “no”"),
        ("<del>20</del><ins>10</ins> <s>20</s>10", "20 10 20 10"),
        ("<math><mfrac><mn>1</mn><mn>2</mn></mfrac></math>", r"$\frac{1}{2}$"),
        (
            '<span class="katex"><span class="katex-mathml"><math><semantics><msup><mi>q</mi><mn>2'
            '</mn></msup><annotation encoding="application/x-tex">q^2</annotation></semantics>'
            '</math></span><span class="katex-html" aria-hidden="true">q2</span></span> once',
            "$q^2$ once",
        ),
        ('a<div class="math">\\[x_1\\]</div>b', "a\n$$x_1$$\nb"),
        ("<table><tfoot><tr><td>3<tbody><tr><td>2<thead><tr><td>1</table>", "1\n2\n3"),
        ('<div class="share-price"><a href="/acme">ACME</a> 41.20</div>', "ACME 41.20"),
        ('<a href="/a">One</a><a href="/b">Two</a>', "One Two"),
        (
            '<!--$?--><template id="B:0"></template>Loading<!--/$--><p>End</p>'
            '<div hidden id="S:0"><p>Here</p></div><script>$RC("B:0","S:0")</script>',
            "Here\nEnd",
        ),
        ('<div><template shadowrootmode="open"><p>Inside</p></template></div>', "Inside"),
        (
            '<button aria-expanded="false" aria-controls="a">Why?</button>'
            '<p id="a" hidden>Because</p><p hidden>Secret</p>',
            "Why?\nBecause",
        ),
    ],
)
def test_text(html, expected):
    assert reply("<body>" * ("DOCTYPE" not in html) + html).main_text == expected


CODE = "```python\nif x:\n    y()\n```"
LINES = '<div class="line">if x:</div><div class="line">&nbsp;&nbsp;&nbsp;&nbsp;y()</div>'


@pytest.mark.parametrize(
    "html",
    [
        '<figure class="highlight python"><table><tr><td class="gutter"><pre><span class="line">1'
        '</span><br><span class="line">2</span><br></pre><td class="code"><pre><span class="line">'
        'if x:</span><br><span class="line">    y()</span><br></pre></table></figure>',
        '<div class="language-python highlighter-rouge"><div class="highlight"><pre><code><table>'
        '<tr><td class="rouge-gutter gl"><pre class="lineno">1\n2\n</pre></td>'
        '<td class="rouge-code"><pre>if x:\n    y()\n</pre></table></code></pre></div></div>',
        '<div class="highlight-python notranslate"><table class="highlighttable"><tr>'
        '<td class="linenos"><pre>1\n2</pre><td><div class="highlight"><pre>if x:\n    y()</table>',
        '<table class="lntable"><tr><td class="lntd"><pre><span class="lnt">7\n</span></pre>'
        '<td class="lntd"><pre><code data-lang="python">if x:\n    y()</code></pre></table>',
        '<pre><code data-lang="python"><span class="line"><span class="ln">1</span>if x:\n</span>'
        '<span class="line"><span class="ln">2</span>    y()\n</span></code></pre>',
        '<div class="syntaxhighlighter  python"><div class="toolbar">?</div><table><tr>'
        f'<td class="gutter"><div>1</div><div>2</div><td class="code">{LINES}</table></div>',
        '<table data-tagsearch-lang="python">\n<tr>\n<td class="blob-num"></td>\n<td>if x:</td>'
        '</tr>\n<tr>\n<td class="blob-num"></td>\n<td>    y()</td></tr></table>',
        '<pre class="line-numbers language-python"><code>if x:\n    y()<span aria-hidden="true"'
        ' class="line-numbers-rows"><span></span></span></code><button>Copy</button></pre>',
        '<pre class="prism-code language-python"><span class="token-line">if x:<br></span>'
        '<span class="token-line">    y()<br></span></pre>',
        '<pre data-language="python"><span class="line">if x:</span>'
        '<span class="line">    y()</span>',
        '<pre lang="python"><span style="padding-right: 5px">1</span>if x:\n'
        '<span style="padding-right: 5px">2</span>    y()</pre>',
        '<pre class="sourceCode python"><code>if x:\n    y()</code></pre>',
        '<div class="mw-highlight mw-highlight-lang-python"><pre>if x:\n    y()</pre></div>',
        '<pre><code class="hljs python">if x:\n    y()</code></pre>',
    ],
)
def test_code_comes_alone_with_its_language(html):
    assert reply(html).markdown == CODE


@pytest.mark.parametrize(
    "cell", ["<td><pre>", '<td class="tabular-nums">', '<td class="line-number">']
)
def test_a_table_of_numbered_rows_is_not_code(cell):
    written = reply(
        f"<table><tr>{cell}1<td><pre>a</pre><tr>{cell}4<td><pre>b</pre></table>"
    ).markdown
    assert written.replace("`", "") == "| 1 | a |\n| --- | --- |\n| 4 | b |"


@pytest.mark.parametrize(
    "html",
    [
        '<img src="data:image/gif;base64,R0" data-lazy-src="/pier.jpg">',
        '<img src="/blank.gif" data-original="/pier.jpg" width="1" height="1">',
        '<img src="data:," data-srcset="/small.jpg 300w, /pier.jpg 1200w">',
        '<img src="/pier.jpg" data-fallback-src="/missing.png" data-src="/p_{width}.jpg">',
        '<img srcset="/small.jpg 1.5x,/pier.jpg 2x' + "," * 9000 + '">',
        '<noscript><img src="/pier.jpg"></noscript>',
        '<picture><source srcset="/pier.jpg"><img></picture>',
        '<img src="/spacer.gif"><noscript><img src="/pier.jpg"></noscript>',
        '<img src="/pier.jpg" data-lazy="true"><img src="/count" width="1" height="1">',
    ],
)
def test_a_lazy_image_is_its_real_one(html):
    assert reply(f"<p>Pier</p>{html}").markdown == "Pier\n\n![](http://shop.test/pier.jpg)"


TABS = "**Linux**\n\napt\n\n**macOS**\n\nbrew"


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ('<ol><li value="7">a<li>b</ol>', "7. a\n8. b"),
        ("<ol reversed><li>a<li>b</ol>", "2. a\n1. b"),
        ('<p>x<sup>2</sup> <span class="math">\\(a_*b\\)</span>', "x^2 $a_*b$"),
        (
            "<table><tbody><tr><td>1<td>2<thead><tr><th>a<th>b</thead><caption>T</table>",
            "T\n\n| a | b |\n| --- | --- |\n| 1 | 2 |",
        ),
        (
            '<div class="tabbed-set"><input type="radio"><input type="radio">'
            '<div class="tabbed-labels"><label>Linux</label><label>macOS</label></div>'
            '<div class="tabbed-content"><div>apt</div><div>brew</div></div></div>',
            TABS,
        ),
        (
            '<ul role="tablist"><li role="tab">Linux<li role="tab">macOS</ul><div>'
            '<div role="tabpanel">apt</div><div role="tabpanel" hidden>brew</div></div>',
            TABS,
        ),
        (
            '<ul><li><label><input type="checkbox" checked><span></span></label> Spin'
            '<li><p><input type="checkbox">Weave</ul>',
            "- [x] Spin\n- [ ] Weave",
        ),
        (
            '<div class="admonition warning"><p class="admonition-title">Hot</p><p>Wait</div>Go',
            "> **Hot**\n>\n> Wait\n\nGo",
        ),
        ('<details class="tip"><summary>Tip</summary>Wait</details>', "> **Tip**\n>\n> Wait"),
        (
            '<ol type="a"><li>p<li><li>q</ol><ol type="I" start="4"><li>r',
            "- a. p\n- c. q\n\n- IV. r",
        ),
        ('<span style="text-decoration: line-through">30</span> 25', "~~30~~ 25"),
        ("<p>So \\(\\frac{a_1}{b}\\), for $5 or $6", "So $\\frac{a_1}{b}$, for $5 or $6"),
        ("<math><mtext>&lt;img src=x&gt;</mtext></math>", "$\\text{< img src=x>}$"),
        ("<code>a</code><code>`&lt;b&gt;</code> <q><code>ls</code></q>", "`` a`<b> `` “`ls`”"),
        ("<ul><li><pre>a&#13;&lt;b&gt;</pre></ul>", "- ```\n  a\n  <b>\n  ```"),
        ('<div class="note"><ul><li><h4>Tip</h4><p>Wait</ul></div>', "> - #### Tip\n>\n>   Wait"),
        ("<h2>Title<ul><li>a</ul><p>b", "## Title\n\n- a\n\nb"),
        (
            '<div role="tablist"><a role="tab" href="#a">Linux</a><a role="tab" href="#b">macOS</a>'
            '</div><pre role="tabpanel" id="b" hidden>brew</pre><p role="tabpanel" id="a">apt',
            "**macOS**\n\n```\nbrew\n```\n\n**Linux**\n\napt",
        ),
        (
            '<div role="table"><div role="row"><span role="cell">a</span><span role="cell">b</span>'
            '</div><div role="row"><span role="cell">1</span><span role="cell">'
            '<svg aria-label="Yes"></svg></span></div></div>',
            "| a | b |\n| --- | --- |\n| 1 | Yes |",
        ),
        ('<code><a href="/f">f()</a></code>', "[`f()`](http://shop.test/f)"),
    ],
)
def test_markdown(html, expected):
    assert reply(html).markdown == expected


def test_an_article_in_a_wrapper_named_after_a_sidebar_is_kept():
    wrapped = f'<h1>Silk</h1><div class="sticky-sidebar-relative"><p>{STORY}</div><p>{STORY}!'
    assert STORY + "\n" in reply(wrapped).main_text


def test_a_wiki_article_comes_without_its_controls():
    html = (
        '<div id="content" role="main"><h1>Silk</h1><div id="siteSub" class="noprint">From Wiki'
        '</div><a class="mw-jump-link" href="#mw-head">Jump to navigation</a><h2>History'
        '<span class="mw-editsection">[<a href="?action=edit">edit</a>]</span></h2>'
        f'<p>{STORY}<div class="printfooter">Retrieved from "<a href="/Silk">here</a>"</div></div>'
    )
    for head in "", '<meta name="generator" content="MediaWiki 1.39">':
        assert reply(head + html).main_text == f"Silk\nHistory\n{STORY}"


def test_xhtml_may_close_a_script_in_its_opening_tag():
    body = b'<html><head><script src="a.js"/></head><body><p>The page</p></body></html>'
    headers = Headers([("Content-Type", "application/xhtml+xml")])
    assert Response(URL, body, headers=headers).main_text == "The page"
