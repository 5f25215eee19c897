"""The practice shop, as a plain HTTP client sees it."""

import json
import re
import socket
from collections import Counter
from http.cookiejar import CookieJar
from typing import NamedTuple
from urllib import request
from urllib.parse import urlencode, urljoin, urlsplit

import pytest

from silkline.demo import Shop


class Page(NamedTuple):
    status: int
    headers: dict[str, str]
    text: str


class EveryStatus(request.HTTPErrorProcessor):
    """Hand back redirects and errors as they are."""

    def http_response(self, request, response):
        return response


class Visitor:
    def __init__(self, url):
        self.url = url
        cookies = request.HTTPCookieProcessor(CookieJar())
        self.opener = request.build_opener(request.ProxyHandler({}), cookies, EveryStatus)

    def open(self, path, **form):
        body = urlencode(form).encode() if form else None
        with self.opener.open(urljoin(self.url, path), body, timeout=10) as reply:
            return Page(reply.status, dict(reply.headers), reply.read().decode())

    def token(self):
        return re.search(r'name="csrf_token" value="(\w+)"', self.open("/login").text)[1]

    def walk(self):
        """Ask once for everything that is linked."""
        found, waiting = {}, ["/"]
        while waiting:
            if (path := waiting.pop()) not in found:
                found[path] = self.open(path)
                waiting += re.findall(r'href="([^"]+)"', found[path].text)
        return found


@pytest.fixture
def visitor():
    with Shop() as shop:
        yield Visitor(shop.url)


def test_links_lead_to_every_product_and_every_fault(visitor, capfd):
    found = visitor.walk()
    statuses = Counter(page.status for page in found.values())
    assert statuses == {200: 50, 301: 1, 302: 1, 404: 1, 429: 1, 500: 2}
    assert sum(path.startswith("/products/") for path in found) == 40
    assert found["/price-list.csv"].headers["Content-Type"].startswith("text/csv")
    assert found["/offers"].headers["Location"] in found
    assert "/staff/" in found
    assert "Disallow: /staff/" in visitor.open("/robots.txt").text
    assert capfd.readouterr() == ("", "")


def test_a_shelf_ends_on_its_second_page(visitor):
    first = visitor.open("/shelves/kitchen").text
    second = visitor.open(re.search(r'class="next" href="([^"]+)"', first)[1]).text
    assert [text.count('<a class="product"') for text in (first, second)] == [6, 4]
    assert 'class="next"' not in second


def test_a_product_page_has_what_the_tutorial_selects(visitor):
    text = visitor.open("/products/copper-kettle").text
    assert "<h1>Copper Kettle</h1>" in text
    assert '<p class="price">$64.00</p>' in text
    assert '<p class="stock">7 in stock</p>' in text
    assert "<th>SKU</th><td>K-101</td>" in text


def test_the_offers_are_only_in_the_json_and_lead_to_products(visitor):
    assert '<main>\n<div id="app"></div><script' in visitor.open("/today").text
    batches, path = [], "/api/offers"
    while path:
        batch = json.loads(visitor.open(path).text)
        batches.append(batch["offers"])
        path = batch["next"]
    assert list(map(len, batches)) == [4, 4, 2]
    for offer in (offer for batch in batches for offer in batch):
        assert offer["cents"] < offer["usual_cents"]
        assert f"<h1>{offer['name']}</h1>" in visitor.open(offer["path"]).text


@pytest.mark.parametrize(
    ("product", "status", "retry_after"),
    [
        ("iron-skillet", 500, None),
        ("desk-lamp", 500, None),
        ("bird-feeder", 429, "1"),
        ("camp-mug", 200, None),
    ],
)
def test_a_flaky_page_recovers_and_fails_again_next_crawl(visitor, product, status, retry_after):
    for _crawl in range(2):
        bad, good = visitor.open(f"/products/{product}"), visitor.open(f"/products/{product}")
        assert (bad.status, bad.headers.get("Retry-After")) == (status, retry_after)
        assert "<h1>" not in bad.text
        assert good.status == 200
        assert "<h1>" in good.text


def test_orders_need_a_login(visitor):
    assert visitor.open("/account/orders/1001").headers["Location"] == "/login"
    reply = visitor.open("/login", csrf_token=visitor.token(), username="demo", password="demo")
    assert (reply.status, reply.headers["Location"]) == (303, "/account")
    assert visitor.open("/account").text.count('<a class="order"') == 3
    assert '<span class="total">$70.50</span>' in visitor.open("/account/orders/1001").text
    assert Visitor(visitor.url).open("/account").status == 302


def test_a_wrong_password_shows_the_form_again(visitor):
    reply = visitor.open("/login", csrf_token=visitor.token(), username="demo", password="no")
    assert "Wrong user name or password" in reply.text
    assert visitor.open("/account").status == 302


def test_a_token_works_only_with_its_own_cookie(visitor):
    visitor.token()
    foreign = Visitor(visitor.url).token()
    reply = visitor.open("/login", csrf_token=foreign, username="demo", password="demo")
    assert reply.status == 403


def test_the_port_is_held_only_inside_the_block():
    with Shop() as shop:
        port = urlsplit(shop.url).port
        with pytest.raises(OSError, match="in use"), Shop(port):
            pass
    socket.create_server(("127.0.0.1", port)).close()
