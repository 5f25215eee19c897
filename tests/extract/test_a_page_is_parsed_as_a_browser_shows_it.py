"""Streamed content and shadow trees are in their places, and XHTML means what XML says."""

import pytest

from silkline.errors import PageLimitError
from silkline.extract import moves
from silkline.extract.document import parse


def shown(html, **options):
    tree = parse(html, **options)
    for unseen in tree.css("script, style, [hidden]"):
        unseen.decompose(recursive=False)
    return " ".join(tree.body.text(separator=" ").split())


def boundary(n, fallback="Loading"):
    return f'<!--$?--><template id="B:{n}"></template>{fallback}<!--/$-->'


def completed(n, content):
    return f'<div hidden id="S:{n}">{content}</div><script>$RC("B:{n}","S:{n}")</script>'


def gap(n):
    return f'<template id="P:{n}"></template>'


def segment(n, content):
    return f'<div hidden id="S:{n}">{content}</div><script>$RS("S:{n}","P:{n}")</script>'


def host(shadow, light="", attributes=""):
    return f'<x-y {attributes}><template shadowrootmode="open">{shadow}</template>{light}</x-y>'


STREAMS = {
    "boundary": f"a {boundary(0)} c" + completed(0, "<p>b</p>"),
    "nested": f"a {boundary(0)}" + completed(0, f"{boundary(1)} c") + completed(1, "b"),
    "in a fallback": f"a {boundary(0, boundary(1) + 'wait')} c"
    + completed(1, "x")
    + completed(0, "b"),
    "segment first": f"a {boundary(0)} c"
    + f'<div hidden id="S:0">{gap(1)}</div>{segment(1, "b")}<script>$RC("B:0","S:0")</script>',
    "with styles": f'a {boundary(0)} c<div hidden id="S:0">b</div>'
    '<script>$RR("B:0","S:0",[["a.css","high"]])</script>',
    "prefix": (f"a {boundary(0)} c" + completed(0, "b"))
    .replace("B:", "x-B:")
    .replace("S:", "x-S:"),
    "no inline script": f'a {boundary(0)} c<div hidden id="S:0">b</div>'
    '<template data-rci="" data-bid="B:0" data-sid="S:0"></template>',
    "rows": f"a<table><tbody>{gap(1)}</tbody></table>c"
    '<table hidden><tbody id="S:1"><tr><td>b</td></tr></tbody></table>'
    '<script>$RS("S:1","P:1")</script>',
    "svg": f'a<svg>{gap(1)}</svg>c<svg style="display:none" id="S:1"><text>b</text></svg>'
    '<script>$RS("S:1","P:1")</script>',
    "solid": 'a<template id="pl-0"></template>wait<!--pl-0-->c'
    '<template id="0"><p>b</p></template><script>$df("0")</script>',
    "marko": "a<span id=afph0>wait</span>c<div id=af0 style=display:none>b</div>"
    "<script>$af(0)</script>",
    "range": 'a<?start name="n">wait<?start name="m">x<?end>y<?end>c<template for="n">b</template>',
    "markers": 'a<?marker name="n"><template for="n">b<?marker name="n"></template>'
    '<template for="n">c</template>',
    "shadow": f"a {boundary(0)} c" + completed(0, host("b")),
    "never completed": f'a {boundary(0, "b")} c<div hidden id="S:0">x</div>',
    "no content": f'a {boundary(0, "b")} c<script>$RC("B:0","S:0")</script>',
    "in itself": "a b c" + completed(0, boundary(0)),
    "in each other": "a b c" + segment(0, gap(1)) + segment(1, gap(0)),
    "in its own patch": 'a b c<svg><template for="n"><g><?marker name="n"></g></template></svg>',
    "the page itself": f'<html id="S:0"><body id="P:1">a b c{gap(0)}{segment(1, "x")}'
    '<script>$RS("S:0","P:0")</script>',
}
SHADOWS = {
    "default slot": host("a <slot>x</slot> c", "b"),
    "named slots": host("<slot name=n></slot> b <slot></slot>", "c<i slot=n>a</i>"),
    "fallback": host("a <slot name=n>b</slot> c", "<i slot=m>x</i>x"),
    "first slot of a name": host("a <slot></slot><slot>c</slot>", "b"),
    "host in a shadow": host(host("a <slot name=n></slot> c", "<slot slot=n></slot>"), "b"),
    "host in a slot": host("a <slot></slot>", host("<slot></slot> c", "b")),
    "closed": 'a<div><template shadowrootmode="closed">b</template></div>c',
    "second root": host("a b c", '<template shadowrootmode="open">x</template>'),
    "ordinary template": "a b c<div><template>x</template><template shadowrootmode=no>x</template>",
    "no host": 'a<ul><template shadowrootmode="open">x</template><li>b</ul>c',
    "in svg": "a b<svg><x-y><template shadowrootmode=open></template></x-y></svg>c",
}


@pytest.mark.parametrize("name", STREAMS)
def test_streamed_content_takes_the_place_of_its_fallback(name):
    assert shown(STREAMS[name]) == "a b c"


@pytest.mark.parametrize("name", SHADOWS)
def test_a_host_shows_its_shadow_tree(name):
    assert shown(SHADOWS[name]) == "a b c"


def test_moved_links_are_found_once_and_in_order():
    html = host("<a href=1></a><slot></slot>", "<a href=2></a>") + boundary(0, "<a href=x></a>")
    tree = parse(html + "<a href=4></a>" + completed(0, "<a href=3></a>"))
    assert [link.attrs["href"] for link in tree.css("a")] == ["1", "2", "3", "4"]


def test_a_call_that_a_page_only_quotes_moves_nothing():
    call = '$RC("B:0","S:0")'
    assert shown(f'{boundary(0)}<div hidden id="S:0">x</div><pre>{call}') == f"Loading {call}"


def test_many_hosts_side_by_side_are_not_taken_for_deep_nesting():
    assert len(shown(host("<slot></slot>", "a") * 8000).split()) == 8000


def test_a_long_chain_of_segments_is_followed_in_any_order():
    chain = "".join(segment(n, f"<i>{n}</i>{gap(n + 1)}") for n in reversed(range(3000)))
    assert shown("<body>" + gap(0) + chain).split() == [str(n) for n in range(3000)]


@pytest.mark.parametrize(
    "html",
    [
        gap(0) + "".join(segment(n, f"<div>{gap(n + 1)}</div>") for n in range(moves.MAX_DEPTH)),
        f"<x-y><template shadowrootmode=open>{'<div>' * 100}<slot></slot></template>" * 11,
    ],
    ids=["segments", "slots"],
)
def test_moves_cannot_nest_without_end(html):
    with pytest.raises(PageLimitError, match="moves content"):
        parse(html)


@pytest.mark.parametrize(
    "empty", ['<script src="a.js"/>', "<title/>", "<textarea />", "<div hidden='a>b'/>", "<style/>"]
)
def test_in_xhtml_any_element_can_close_itself(empty):
    html = f"<html><body>{empty}<p>a</p></body></html>"
    assert shown(html, as_utf8=html.encode(), xhtml=True) == "a"
    assert shown(html) != "a"


def test_in_xhtml_a_break_is_one_break_and_an_anchor_is_empty():
    tree = parse('<p><a id="x"/>a<br/>b<br></br>c<!-- <i/> --></p>', xhtml=True)
    assert tree.body.inner_html == '<p><a id="x"></a>a<br>b<br>c<!-- <i/> --></p>'


def test_in_xhtml_cdata_is_text():
    html = "<script><![CDATA[a<b/>'</script>']]></script><p><![CDATA[<i/> &amp;]]></p>"
    tree = parse(html, xhtml=True)
    assert tree.css_first("script").text() == r"a<b/>'<\/script>'"
    assert tree.body.text() == "<i/> &amp;"
