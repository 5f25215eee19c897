from decimal import Decimal

from products import Products

from silkline.testing import run_callback


def test_the_price_is_a_number():
    page = '<h1>Kettle</h1><p class="price">$64.00</p>'  # or Path("saved/kettle.html")
    result = run_callback(Products().product, page, cb_kwargs={"shelf": "Kitchen"})
    assert result.items[0]["price"] == Decimal(64)
