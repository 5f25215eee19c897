"""The addresses of hosts, kept for up to a minute."""

import time

import pycurl

LIFETIME = 60.0


class DnsCache:
    """Forgets them all at once.

    Left to expire them itself, libcurl looks at every entry after every request, which is dear
    in a crawl of thousands of hosts.
    """

    def __init__(self) -> None:
        self._begin()

    def _begin(self) -> None:
        self._began = time.monotonic()
        self._share = pycurl.CurlShare()
        self._share.setopt(pycurl.SH_SHARE, pycurl.LOCK_DATA_DNS)

    def attach(self, curl: pycurl.Curl) -> None:
        """For the handle's next request."""
        if time.monotonic() - self._began >= LIFETIME:
            self._begin()
        curl.unsetopt(pycurl.SHARE)
        curl.setopt(pycurl.SHARE, self._share)
        curl.setopt(pycurl.DNS_CACHE_TIMEOUT, -1)
