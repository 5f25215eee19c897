"""An article loses what surrounds it, a thread keeps its replies, and a listing its entries."""

import os
from pathlib import Path
from string import ascii_lowercase

import pytest

from benchmarks.main_text import pages
from silkline import Response
from silkline.extract.content.features import Vocabulary
from silkline.extract.content.layout import Box
from silkline.rules.headers import Headers

UTF8 = Headers([("Content-Type", "text/html; charset=utf-8")])

SENTENCES = [
    "The larvae feed on mulberry leaves for about a month, and then they begin to spin.",
    "A single cocoon gives a thread that is nearly a kilometre long, if it is not broken.",
    "Reelers soften the gum in hot water, find the end, and wind several threads together.",
]


def prose(mark, count=6):
    return "".join(f"<p>{mark} {n}: {' '.join(SENTENCES)}</p>" for n in range(count))


def cards(name, count=4):
    return "".join(
        f'<div class="{name}"><h3><a href="/{n}">Teaser number {n} about wool</a></h3>'
        f"<p>Teaser text, which goes on for a line or two and then breaks off in the…</p></div>"
        for n in range(count)
    )


def replies(name, count=5):
    return "".join(
        f'<div class="{name}"><a href="/u/{n}">user{n}</a><div>{prose(f"Reply {n}", 1)}</div></div>'
        for n in range(count)
    )


def read(html, url="http://news.test/silk"):
    return Response(url, f"<title>How silk is made | News</title>{html}".encode())


ARTICLE = f"<article><h1>How silk is made</h1><div>{prose('Story')}</div></article>"


@pytest.mark.parametrize(
    ("beside", "unwanted"),
    [
        (f"<div><h2>More stories</h2>{cards('x1')}</div>", "Teaser"),
        (f'<section class="related-posts">{cards("item")}</section>', "Teaser"),
        (f'<div id="comments"><h2>40 comments</h2>{replies("comment", 40)}</div>', "Reply"),
        (
            '<div class="a7"><h4>Newsletter</h4><form>Sign up for our newsletter</form></div>',
            "Sign",
        ),
        ("<div><ul>" + '<li><a href="/t">Topic</a></li>' * 12 + "</ul></div>", "Topic"),
    ],
)
def test_an_article_comes_without_what_is_beside_it(beside, unwanted):
    text = read(f"<main>{ARTICLE}{beside}</main>").main_text
    assert text.startswith("How silk is made\nStory 0")
    assert text.count("Story") == 6
    assert unwanted not in text


def test_an_article_keeps_its_short_parts():
    parts = (
        "<h2>Reeling</h2><p>Why?</p><ul><li>Heat<li>Water</ul><div id=x><pre>reel()</pre></div>"
        "<table><tr><th>Grade<th>Price<tr><td>A<td>9</table><blockquote>So soft</blockquote>"
        '<figure><img src="/reel.jpg"><figcaption>A reel</figcaption></figure>'
    )
    notes = '<section class="footnotes"><ol><li>See the reeler</ol></section>'
    aside = f'<div><img src="/advert.jpg">{cards("x1")}</div>'
    page = read(f"<h1>Silk</h1><div>{prose('A', 3)}{parts}{prose('B', 3)}</div>{notes}{aside}")
    kept = "Reeling\nWhy?\nHeat\nWater\nreel()\nGrade Price\nA 9\nSo soft\nA reel\nB 0"
    assert kept in page.main_text
    assert page.main_text.endswith("See the reeler")
    assert "reel.jpg" in page.markdown
    assert "advert.jpg" not in page.markdown


@pytest.mark.parametrize(
    ("said", "url"),
    [
        ('<script type="application/ld+json">{"@type": "DiscussionForumPosting"}</script>', "/1"),
        ("", "/forum/1"),
    ],
)
def test_a_thread_keeps_its_replies(said, url):
    thread = f'{said}{ARTICLE}<div class="comments">{replies("comment")}</div>'
    text = read(thread, f"http://talk.test{url}").main_text
    assert (text.count("Story"), text.count("Reply")) == (6, 5)


@pytest.mark.parametrize(
    "page",
    [
        '<article><h1>How silk is made</h1>{}<div id="card"><h2>Take</h2><ul><li>Kept</ul></div>',
        '<h1>Silk</h1>{}<div class="poem"><div>One line</div><div>Kept</div></div>',
        '<h1>Silk</h1>{}<h2>Sources</h2><ol><li><a href="/1">Kept</a></ol><p>And a correction.',
        "<article><h1>How silk is made</h1>{}</article><article><p>Kept. " + SENTENCES[0] * 3,
        '<article><h1>How silk is made</h1>{}</article><ol class="footnotes"><li>Kept</ol>',
        '<article><h1>How silk is made</h1>{}<footer class="footnotes">Kept</footer>',
        '<meta property="og:type" content="product"><h1>Hat</h1><p class="price">Kept<div>{}</div>',
        '<div class="post"><b>Ann</b><div class="said">{}</div></div>'
        '<div class="post"><p>Bob<div class="said">Kept</div></div>',
    ],
)
def test_what_is_short_is_not_therefore_clutter(page):
    assert "Kept" in read(page.format(prose("Story"))).main_text


def test_a_listing_keeps_its_entries():
    assert read(f"<h1>Wool</h1><div>{cards('x1', 12)}</div>").main_text.count("Teaser number") == 12


@pytest.mark.parametrize(
    "made", ['<meta name="generator" content="mkdocs-1.6">', '<link href="_static/pygments.css">']
)
def test_a_manual_keeps_all_but_its_furniture(made):
    text = read(
        f"{made}<nav><a href=/>Menu</a></nav>{ARTICLE}<div><h2>See also</h2>{cards('x1')}</div>"
    ).main_text
    assert (text.count("Teaser number"), "Menu" in text) == (4, False)


@pytest.mark.parametrize("wrapper", ["<noscript>{}</noscript>", "<div hidden>{}</div>"])
def test_a_page_that_shows_little_until_a_script_runs_is_read(wrapper):
    assert read("<p>Loading</p>" + wrapper.format(ARTICLE)).main_text.count("Story") == 6


def test_a_title_outside_the_main_part_is_kept():
    page = read(f"<div><h1>How silk is made</h1></div><main>{prose('Story')}</main>")
    assert page.markdown.startswith("# How silk is made\n\nStory 0")


@pytest.mark.skipif("SILKLINE_TEST_DATA" not in os.environ, reason="needs the public sets")
def test_the_score_on_sites_that_were_held_back_holds():
    labelled = pages.load(Path(os.environ["SILKLINE_TEST_DATA"], "main-text/trafilatura.jsonl.xz"))
    held = list(filter(pages.is_held_back, labelled))
    texts = [
        Response("http://a.test/", page["html"].encode(), headers=UTF8).main_text for page in held
    ]
    assert pages.f1(held, texts) > 0.9


def test_a_names_weight_does_not_depend_on_the_order_of_a_set():
    """That differs from one process to the next, and the last digit of a sum can tip a verdict."""
    body = read("").tree.body
    for letter in ascii_lowercase:
        weights = {f"{letter}a": 0.1, f"{letter}b": 0.2, f"{letter}c": 0.3}
        box = Box(body, "div", {"class": "-".join(weights)})
        assert Vocabulary(weights).weigh_box(box)[0] == 0.6
