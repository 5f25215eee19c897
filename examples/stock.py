import hmac
import os
from urllib.parse import urlsplit

from w3lib.url import add_or_replace_parameter

from silkline import Retry, Spider, Stop

SHELVES = ["kitchen", "garden", "study", "outdoors"]


class Stock(Spider):
    start_urls = [f"http://127.0.0.1:8000/stock/{shelf}" for shelf in SHELVES]

    def before_send(self, request):
        key, path = os.environ["SHOP_KEY"].encode(), urlsplit(request.url).path.encode()
        signature = hmac.new(key, path, "sha256").hexdigest()
        request.url = add_or_replace_parameter(request.url, "signature", signature)

    def after_reply(self, response):
        if response.status == 401:
            raise Stop("the shop refuses SHOP_KEY")
        if response.status == 200 and response.json().get("error") == "busy":
            raise Retry("the API is busy")

    def parse(self, response):
        yield from response.json()["products"]
