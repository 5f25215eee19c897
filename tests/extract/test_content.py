"""The `text` field: what is kept, what is left out, and where the sections are."""

import pytest

from silkline import Response

STORY = "Silk is spun by the larvae of moths. " * 10 + "The end."
ARTICLE = f"<h1>Silk</h1><p>{STORY}</p>"
LINKS = '<ul><li><a href="/a">Alpha</a></li><li><a href="/b">Beta</a></li></ul>'


def reply(html):
    return Response("http://shop.test/", html.encode())


def text(html):
    return reply(html).main_text


@pytest.mark.parametrize(
    "furniture",
    [
        f"<nav>{LINKS}</nav>",
        f'<div role="navigation">{LINKS}</div>',
        f'<div class="mainMenu">{LINKS}</div>',
        '<header><h1><a href="/">Shop</a></h1>Since 1990</header>',
        "<footer>Copyright</footer>",
        '<div id="footer">Copyright</div>',
        "<aside>Popular</aside>",
        '<div class="left-sidebar"><h3>Popular</h3></div>',
        '<div id="sidebar"><h3>Sidebar</h3></div>',
        f'<div class="cookie-banner">{"We use cookies. " * 99}</div>',
        '<div id="cookie-consent">We use cookies.</div>',
        "<p hidden>Secret</p>",
        '<span style="DISPLAY: none">Secret</span>',
        '<span class="sr-only">Secret</span><i aria-hidden="true">icon</i>',
        "<button>Copy</button><script>x()</script><noscript>Turn scripts on</noscript>",
        '<a href="#top">¶</a><a href="#main">Skip to content</a>',
    ],
)
def test_furniture_is_left_out(furniture):
    assert text(furniture + ARTICLE) == text(ARTICLE + furniture) == f"Silk\n{STORY}"


@pytest.mark.parametrize(
    "page",
    [
        "Outside<main>{}</main>",
        "<main></main>{}",
        "<main hidden>Old</main><main>{}</main>",
        "<form>{}</form>",
        f"<table><tr><td>{LINKS}<td>{{}}</table>",
        '<div class="has-sidebar">{}</div><footer>Copyright</footer>',
        '<div class="content-sidebar-wrap">{}<aside>Popular</aside></div>',
        "<header>{}",
        '<body style="display:none">{}',
        "<div hidden>{}</div>",
        "<noscript>{}</noscript>",
        '<div class="hidden md:block">{}</div>',
    ],
)
def test_no_wrapper_loses_the_article(page):
    assert text("<body>" * ("<body" not in page) + page.format(ARTICLE)) == f"Silk\n{STORY}"


def test_a_wrapper_with_no_title_in_it_keeps_its_article():
    assert text(f'Hello<div class="sidebar-layout"><p>{STORY}</div>') == f"Hello\n{STORY}"


@pytest.mark.parametrize(
    "html",
    [
        "<article>One</article><article><header>Kept</header></article>",
        '<aside class="footnote">Kept</aside>',
        '<div class="card-footer">Kept</div>',
        '<div class="menu">Kept</div>',
        '<section id="navigation"><h2>Navigation</h2><a href="/">Kept</a></section>',
        "<blockquote>Said<footer>Kept</footer></blockquote>",
        "<h2><button>Kept</button></h2>",
    ],
)
def test_content_that_resembles_furniture_is_kept(html):
    assert "Kept" in text(ARTICLE + html)


@pytest.mark.parametrize("page", ["{}", "<nav>{}</nav>", '<div class="menu">{}</div>'])
def test_a_page_of_links_keeps_them(page):
    listing = page.format(LINKS)
    assert text(f"{listing}<footer>Copyright</footer>") == "Alpha\nBeta"
    assert text(f'<nav><a href="/">Home</a></nav><h1>All</h1>{listing}') == "All\nAlpha\nBeta"


def test_blocks_have_their_own_lines_and_words_stay_whole():
    html = "a<p>un<b>bro</b>ken\n <i>words</i></p>b<br>c<table><tr><td>1<td>2<tr><td>3</table>d"
    assert text(html) == "a\nunbroken words\nb\nc\n1 2\n3\nd"


def test_preformatted_text_keeps_its_layout():
    assert text("a<pre>if x:\n\n    <b>y</b><br>z</pre>b") == "a\nif x:\n\n    y\nz\nb"


@pytest.mark.parametrize("html", ["", "<frameset></frameset>", "<script>x</script>"])
def test_a_page_with_no_words_has_no_text(html):
    assert (text(html), reply(html)._content.sections()) == ("", [])


def test_sections_have_anchors_and_offsets():
    response = reply(
        '<nav><h2 id="no">Menu</h2></nav>Lead<h1 id="own">Own<a href="#own">¶</a></h1>'
        '<section id="outer"><span id="id1"></span><h2>Wrapped</h2><h3>Bare</h3></section>'
        '<h2><a name="inner"></a>Inside</h2><h2></h2><a name="above"></a>\n<h2>Before</h2>'
        '<dl><dt id="term">f(<i>x</i>)<dd>Does<dt>Plain<dd>Too</dl>'
    )
    before = response.tree.html
    sections = response._content.sections()
    assert [(each.anchor, each.heading) for each in sections] == [
        ("own", "Own"),
        ("outer", "Wrapped"),
        (None, "Bare"),
        ("inner", "Inside"),
        ("above", "Before"),
        ("term", "f(x)"),
    ]
    assert all(response.main_text.startswith(each.heading, each.start) for each in sections)
    assert response.tree.html == before


@pytest.mark.parametrize("level", ["<div>", '<div class="sidebar">', "<pre>", "<main>", "<b>"])
def test_a_very_deep_page_is_read(level):
    assert text(level * 9_900 + ARTICLE) == f"Silk\n{STORY}"
