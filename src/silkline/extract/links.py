"""The links of a page, resolved as a browser resolves them."""

from functools import lru_cache

from selectolax.lexbor import LexborHTMLParser

from silkline.rules import urls


def base_url(tree: LexborHTMLParser, url: str) -> str:
    """What the page's relative links start from."""
    for node in tree.tags("base"):
        if (href := node.attributes.get("href")) is not None:
            found = _resolve(href, url)
            return found or url
    return url


def find_links(tree: LexborHTMLParser, base: str) -> tuple[list[str], int]:
    """The page's http and https links, each once, and how many links were not URLs at all."""
    hrefs = {(node.attrs["href"] or "").partition("#")[0]: None for node in tree.css("a[href]")}
    # Most links resolve alike from every page of a folder, so those results can be reused.
    folder = base.partition("?")[0].rpartition("/")[0] + "/"
    found = [_resolve(href, folder if _ignores_page(href) else base) for href in hrefs]
    return list(dict.fromkeys(filter(None, found))), found.count(None)


def _ignores_page(href: str) -> bool:
    return href[:1] > " " and href[0] != "?" and (":" not in href or "://" in href)


@lru_cache(maxsize=16384)
def _resolve(href: str, base: str) -> str | None:
    """A web URL, "" for a link such as `mailto:`, or None for a malformed one."""
    try:
        url = urls.resolve(href, base)
    except ValueError:
        return None
    return urls.split_credentials(url)[0] if urls.is_web(url) else ""
