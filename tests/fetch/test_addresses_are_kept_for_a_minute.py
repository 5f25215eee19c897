from contextlib import closing

import pycurl

from silkline.fetch import dns_cache
from support.site import page


def test_an_address_is_reused_and_then_looked_up_again(site, monkeypatch):
    site.routes["/"] = page()
    cache = dns_cache.DnsCache()

    def was_cached():
        said = []
        with closing(pycurl.Curl()) as curl:
            cache.attach(curl)
            curl.setopt(pycurl.URL, site.url().replace("127.0.0.1", "localhost"))
            curl.setopt(pycurl.VERBOSE, 1)
            curl.setopt(pycurl.DEBUGFUNCTION, lambda _, line: said.append(line))
            curl.perform_rb()
        return b"found in DNS cache" in b"".join(said)

    assert [was_cached(), was_cached()] == [False, True]
    monkeypatch.setattr(dns_cache, "LIFETIME", 0)
    assert not was_cached()
