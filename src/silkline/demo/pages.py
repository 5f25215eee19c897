"""The practice shop's HTML. The tutorial's selectors depend on these class names."""

import json
from collections.abc import Iterator, Mapping, Sequence
from html import escape

from silkline.demo.catalogue import OFFERS, ORDERS, SHELVES, Order, Product

PER_PAGE = 6
OFFERS_AT_ONCE = 4

_STYLE = """
body { margin: 0; font: 17px/1.5 system-ui, sans-serif; color: #2b2a27; background: #faf7f1 }
nav, main, footer { padding: 1rem max(1rem, 50% - 28rem) }
nav, footer { display: flex; flex-wrap: wrap; gap: .4rem 1.4rem }
nav { background: #24453b } nav a { color: #fff; text-decoration: none }
.brand { font-weight: 700; margin-right: auto }
main { min-height: 65vh } footer { border-top: 1px solid #ddd5c5; font-size: .85rem }
a { color: #1d6650 } h1 { font: 2.2rem Georgia, serif }
.cards { display: grid; grid-template-columns: repeat(auto-fill, minmax(15rem, 1fr));
         gap: 1rem; padding: 0; list-style: none }
.cards li { display: grid; padding: 1rem; background: #fff; border: 1px solid #ddd5c5;
            border-radius: .5rem }
.price, .total { font-weight: 700 } .error { color: #a3281c }
table { border-collapse: collapse } label { display: block; margin-bottom: .8rem }
th, td { padding: .4rem 3rem .4rem 0; border-bottom: 1px solid #ddd5c5; text-align: left }
input, button { display: block; padding: .4rem .8rem; font: inherit }
"""
TODAY_SCRIPT = """\
const app = document.getElementById("app");
const money = (cents) => "$" + (cents / 100).toFixed(2);
const add = (parent, tag, properties) => {
  const element = Object.assign(document.createElement(tag), properties);
  parent.append(element, " ");
  return element;
};

async function show(url, list) {
  const {offers, next} = await (await fetch(url)).json();
  for (const offer of offers) {
    const card = add(list, "li", {className: "offer"});
    add(card, "a", {className: "product", href: offer.path, textContent: offer.name});
    add(card, "span", {className: "price", textContent: money(offer.cents)});
    add(card, "s", {className: "was", textContent: money(offer.usual_cents)});
  }
  if (next) {
    const more = add(app, "button", {className: "more", textContent: "More"});
    more.onclick = () => {
      more.remove();
      show(next, list);
    };
  }
}

add(app, "h1", {textContent: "Today's offers"});
show("/api/offers", add(app, "ul", {className: "cards"}));
"""


def public(shelves: Mapping[str, Sequence[Product]] = SHELVES) -> Iterator[tuple[str, str]]:
    """The path and HTML of every page that needs no login."""
    yield "/", _home(shelves)
    yield "/about", _about()
    yield "/today", _page("Today's offers", '<div id="app"></div><script src="/today.js"></script>')
    yield "/staff/", notice("Staff only", "robots.txt asks crawlers to keep out of here.")
    for shelf, products in shelves.items():
        for start in range(0, len(products), PER_PAGE):
            number = start // PER_PAGE + 1
            yield _shelf_path(shelf, number), _shelf(shelf, number, products[start:])
        for product in products:
            yield product.path, _product(product)


def private() -> Iterator[tuple[str, str]]:
    """The path and HTML of every page behind the login."""
    yield "/account", _account()
    for order in ORDERS:
        yield order.path, _order(order)


def offers() -> Iterator[tuple[str, str]]:
    """The path and JSON of each batch of offers that the script of `/today` asks for."""
    batches = [OFFERS[at : at + OFFERS_AT_ONCE] for at in range(0, len(OFFERS), OFFERS_AT_ONCE)]
    paths = ["/api/offers", *(f"/api/offers?page={n}" for n in range(2, len(batches) + 1))]
    for path, following, batch in zip(paths, [*paths[1:], None], batches, strict=True):
        listed = [
            {
                "name": product.name,
                "path": product.path,
                "cents": cents,
                "usual_cents": product.cents,
                "stock": product.stock,
            }
            for product, cents in batch
        ]
        yield path, json.dumps({"offers": listed, "next": following})


def pictures() -> Iterator[tuple[str, str]]:
    """The products of a shelf share one."""
    for number, shelf in enumerate(SHELVES):
        colour = f"hsl({number * 80} 45% 70%)"
        shape = f'<rect width="96" height="64" rx="8" fill="{colour}"/>'
        svg = f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 96 64">{shape}</svg>'
        yield f"/pictures/{shelf}.svg", svg


def login(token: str, error: str = "") -> str:
    complaint = f'<p class="error">{escape(error)}</p>' if error else ""
    return _page(
        "Log in",
        f"""<h1>Log in</h1>
<p>The user name and the password are both <code>demo</code>.</p>{complaint}
<form id="login" method="post" action="/login">
<input type="hidden" name="csrf_token" value="{escape(token)}">
<label>User name <input name="username"></label>
<label>Password <input name="password" type="password"></label>
<button>Log in</button>
</form>""",
    )


def notice(title: str, message: str) -> str:
    """An error page. It has no h1, which is how a spider tells it from a product."""
    return _page(title, f'<h2>{escape(title)}</h2>\n<p class="error">{escape(message)}</p>')


def _home(shelves: Mapping[str, Sequence[Product]]) -> str:
    cards = "\n".join(
        f'<li><a class="shelf" href="{_shelf_path(shelf)}">{shelf.title()}</a>'
        f" {len(products)} products</li>"
        for shelf, products in shelves.items()
    )
    return _page(
        "Welcome",
        f"""<h1>Useful things, made to last</h1>
<p>Nothing here is for sale: this shop exists to be crawled.</p>
<ul class="cards">\n{cards}\n</ul>
<p>See <a href="/today">today's offers</a>, <a href="/offers">this week's</a> or the
<a href="/winter-sale">winter sale</a>.</p>""",
    )


def _about() -> str:
    return _page(
        "About",
        """<h1>About this shop</h1>
<p>Like a real site, it has faults. Four product pages fail on every other request: two with a
500, one with a 429, and one with an error page sent as 200. One link is broken, one redirects,
one is a download, and robots.txt forbids another. Today's offers are empty without
JavaScript. A visit to <code>/tomorrow</code> changes the stock, and the next changes it
back.</p>""",
    )


def _shelf(shelf: str, number: int, remaining: Sequence[Product]) -> str:
    cards = "\n".join(
        f'<li><a class="product" href="{product.path}">{escape(product.name)}</a>'
        f' <span class="price">{_money(product.cents)}</span></li>'
        for product in remaining[:PER_PAGE]
    )
    pager = []
    if number > 1:
        pager.append(f'<a class="previous" href="{_shelf_path(shelf, number - 1)}">Previous</a>')
    if len(remaining) > PER_PAGE:
        pager.append(f'<a class="next" href="{_shelf_path(shelf, number + 1)}">Next</a>')
    return _page(
        f"{shelf.title()}, page {number}",
        f'<h1>{shelf.title()}</h1>\n<ul class="cards">\n{cards}\n</ul>\n<p>{" ".join(pager)}</p>',
    )


def _product(product: Product) -> str:
    stock = f"{product.stock} in stock" if product.stock else "Out of stock"
    return _page(
        product.name,
        f"""<h1>{escape(product.name)}</h1>
<img class="main" src="/pictures/{product.shelf}.svg" alt="" width="96" height="64">
<p class="price">{_money(product.cents)}</p>
<p class="stock">{stock}</p>
<p class="description">{escape(product.description)}</p>
<table class="specs">
<tr><th>SKU</th><td>{product.sku}</td></tr>
<tr><th>Material</th><td>{escape(product.material)}</td></tr>
<tr><th>Weight</th><td>{product.grams} g</td></tr>
</table>
<p><a href="{_shelf_path(product.shelf)}">Back to {product.shelf.title()}</a></p>""",
        product.description,
    )


def _account() -> str:
    orders = "\n".join(
        f'<li><a class="order" href="{order.path}">Order {order.number}</a> {order.date}</li>'
        for order in ORDERS
    )
    return _page("Your orders", f'<h1>Your orders</h1>\n<ul class="cards">\n{orders}\n</ul>')


def _order(order: Order) -> str:
    lines = "\n".join(
        f'<tr><td class="name">{escape(product.name)}</td>'
        f'<td class="price">{_money(product.cents)}</td></tr>'
        for product in order.products
    )
    return _page(
        f"Order {order.number}",
        f"""<h1>Order {order.number}</h1>
<p>Placed on <time class="date">{order.date}</time></p>
<table class="lines">\n{lines}\n</table>
<p>Total: <span class="total">{_money(order.cents)}</span></p>""",
    )


def _page(title: str, content: str, description: str = "A shop to practise crawling on.") -> str:
    shelves = "\n".join(f'<a href="{_shelf_path(shelf)}">{shelf.title()}</a>' for shelf in SHELVES)
    return f"""<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="description" content="{escape(description)}">
<title>{escape(title)} | Practice Shop</title>
<style>{_STYLE}</style>
</head>
<body>
<nav>
<a class="brand" href="/">Practice Shop</a>
{shelves}
<a href="/account">Account</a>
</nav>
<main>
{content}
</main>
<footer>
<a href="/about">About</a>
<a href="/price-list.csv">Price list (CSV)</a>
<a href="/staff/">Staff</a>
</footer>
</body>
</html>
"""


def _shelf_path(shelf: str, number: int = 1) -> str:
    return f"/shelves/{shelf}" if number == 1 else f"/shelves/{shelf}?page={number}"


def _money(cents: int) -> str:
    return f"${cents / 100:.2f}"
