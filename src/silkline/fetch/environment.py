"""The proxy that libcurl takes from the environment."""

import os
from urllib.parse import urlsplit

from silkline.rules.urls import host_of


def proxy_for(url: str) -> str:
    """Empty if the URL is asked for directly."""
    own = ("https_proxy", "HTTPS_PROXY") if url.startswith("https") else ("http_proxy",)
    if not (proxy := _variable(*own, "all_proxy", "ALL_PROXY")):
        return ""
    host = f".{host_of(url)}"
    direct = _variable("no_proxy", "NO_PROXY").lower().replace(",", " ").split()
    if direct == ["*"] or any(host.endswith(f".{name.strip('.')}") for name in direct):
        return ""
    return proxy if "://" in proxy else f"http://{proxy}"


def proxy_port(url: str) -> int | None:
    """The proxy may be at any address, so a connection to it is known by its port."""
    if not (proxy := proxy_for(url)):
        return None
    try:
        parts = urlsplit(proxy)
        return parts.port or (443 if parts.scheme == "https" else 1080)
    except ValueError:
        return None


def _variable(*names: str) -> str:
    return next(filter(None, map(os.environ.get, names)), "")
