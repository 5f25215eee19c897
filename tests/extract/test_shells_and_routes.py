import pytest

from silkline.extract import shells
from silkline.rules import urls
from silkline.testing import make_response
from support.apps import PROSE

SCRIPT = '<script src="/app.js"></script>'
MENU = "<ul>" + '<li><a href="/a">A long entry of the menu</a></li>' * 300 + "</ul>"


def verdict(html):
    look = shells.may_be_shell(html.encode()) and shells.look_at(html.encode())
    return "ordinary" if not (look and look.may_gain) else "shell" if look.is_shell else "maybe"


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        (SCRIPT, "shell"),
        (f"<noscript>{PROSE}</noscript><div id=root></div>{SCRIPT}", "shell"),
        (f'{MENU}<div id="app"><div class="spinner"></div></div>{SCRIPT}', "shell"),
        (f"<nav>Home</nav><main>Loading…</main><footer>{PROSE}</footer>{SCRIPT}", "shell"),
        (f"<app-root></app-root><p>Please enable JavaScript to go on.</p>{SCRIPT}", "shell"),
        (f"<h1>Shop</h1><div id=list>加载中...</div>{SCRIPT}", "maybe"),
        (f"<p>Short.</p>{SCRIPT}", "maybe"),
        (f'<main><img src="/comic.png"></main>{SCRIPT}', "maybe"),
        (f'{PROSE}<ul id="prices">\n</ul>{SCRIPT}', "maybe"),
        (f'{PROSE}<span id="top"></span><h2>Next</h2>{SCRIPT}', "ordinary"),
        (f'{PROSE}<div id="modal"></div><ul id="search-results"></ul>{SCRIPT}', "ordinary"),
        (MENU + SCRIPT, "ordinary"),
        (PROSE + SCRIPT, "ordinary"),
        ("<div id=root></div>", "ordinary"),
        ('<div id=root></div><script type="application/ld+json">{}</script>', "ordinary"),
        (
            f'<div id=app><template shadowrootmode="open">{PROSE}</template></div>{SCRIPT}',
            "ordinary",
        ),
    ],
)
def test_a_shell_is_told_from_a_page_that_is_only_short(html, expected):
    assert verdict(html) == expected


@pytest.mark.parametrize(
    ("link", "route"),
    [
        ("/a#/guide", "#/guide"),
        ("#!/guide?x=1#part", "#!/guide?x=1"),
        ("#!guide", "#!guide"),
        ("#/é b", "#/%C3%A9%20b"),
        *((link, "") for link in ("/a", "#top", "#", "#/", "#!", "#!/", "#top#/a")),
    ],
)
def test_a_route_is_a_fragment_that_begins_with_a_slash_or_a_bang(link, route):
    assert urls.route_of(link) == route


def test_a_query_and_a_route_are_each_spelt_one_way():
    assert urls.canonical("http://a/?b&a&utm_x=1#/%7e?b&a") == "http://a/?a&b#/~?b&a"
    assert urls.follow("next", "http://a/docs/#/x/y?z=/") == "http://a/docs/next"


def test_links_keep_their_routes_but_not_what_only_scrolls():
    html = """<h2 id="use"><a href="#/guide?id=use">Use</a></h2><p id="/defs/a"></p>
        <a href="#/other?id=part&lang=en"></a><a href="#/defs/a"></a><a href="#top"></a>
        <a href="../b#!/c"></a>"""
    response = make_response(html, "http://a/docs/#/guide")
    assert response.links() == ["http://a/docs/", "http://a/b"]
    response = make_response(html, "http://a/docs/#/guide")
    response._keeps_routes = True
    routes = ["docs/#/guide", "docs/#/other?lang=en", "docs/", "b#!/c"]
    assert response.links() == [f"http://a/{each}" for each in routes]
    catalogue = make_response('<a href="#/item?id=5">Five</a>', "http://a/")
    assert catalogue.follow(catalogue.css("a"), render=True).url == "http://a/#/item?id=5"


def test_a_docsify_cover_is_part_of_its_page():
    cover = '<section class="cover show"><h1>Tides</h1><blockquote>A gauge</blockquote></section>'
    html = f'<body data-page="README.md">{cover}<main><aside>Menu</aside><p>Begin here.</p></main>'
    assert make_response(html).main_text == "Tides\nA gauge\nBegin here."


def test_an_empty_app_root_is_found_under_any_amount_of_text():
    long = PROSE * 20 + '<div class="clear"></div>'
    assert shells.has_empty_app_root(f'{long}<div id="root"></div>'.encode())
    assert not shells.has_empty_app_root(f'<div id="root">{long}</div>'.encode())
