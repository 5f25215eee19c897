"""What a page says that it is: an article, a thread, a product, a listing or part of a manual."""

import re
from enum import IntFlag, auto
from itertools import islice

from selectolax.lexbor import LexborHTMLParser

_MANUAL_MAKERS = re.compile(
    r"(?i)docutils|sphinx|mkdocs|zensical|docbook|asciidoc|antora|doxygen|rustdoc|javadoc|mdbook"
    r"|pdoc|texinfo|makeinfo|texi2|latex2html|pandoc|groff|haddock|ex_?doc|vitepress|vuepress"
    r"|docusaurus|starlight|docfx|gitbook|mediawiki|dokuwiki"
)
# Sphinx names no generator in some themes.
_SPHINX_STYLE = re.compile(r"_static/(pygments|basic)\.css")
_API_ROOT = re.compile("redoc-wrap|swagger-ui")
_FORUM_URL = re.compile(
    r"(?i)[/.](forums?|boards?|discuss(ions?)?|community|answers)[./]"
    r"|/(threads?|questions|comments|t)/|(view|show)(topic|thread)"
)
_FORUM_NAME = re.compile(r"(?i)forum|thread|viewtopic|phpbb|question-page")
_TYPE = re.compile(r'"@type"\s*:\s*\[?\s*"(\w+)"')


class Kind(IntFlag):
    """A page may say several of these."""

    ARTICLE = auto()
    THREAD = auto()
    PRODUCT = auto()
    LISTING = auto()
    MANUAL = auto()
    """Made by a documentation tool or a wiki, so that it has no teasers or promotions."""


_BY_TYPE = {
    **dict.fromkeys(("article", "newsarticle", "blogposting", "techarticle"), Kind.ARTICLE),
    **dict.fromkeys(("discussionforumposting", "qapage", "socialmediaposting"), Kind.THREAD),
    **dict.fromkeys(("product", "productgroup", "og:product"), Kind.PRODUCT),
    **dict.fromkeys(("collectionpage", "itemlist", "product.group"), Kind.LISTING),
}


def _is_manual(tree: LexborHTMLParser) -> bool:
    for node in tree.head.css('[name="generator" i],[href*="_static/"]') if tree.head else ():
        attributes = node.attributes
        if _MANUAL_MAKERS.search(attributes.get("content") or ""):
            return True
        if _SPHINX_STYLE.search(attributes.get("href") or ""):
            return True
    return _is_a_manuals_app(tree)


def _is_a_manuals_app(tree: LexborHTMLParser) -> bool:
    """docsify, Redoc and Swagger UI name no generator, and are known by where they draw."""
    if (body := tree.body) is None:
        return False
    if (body.attrs.get("data-page") or "").endswith(".md"):
        return True
    roots = (node.child for node in islice(body.iter(), 3))
    return any(
        root and root.tag == "div" and _API_ROOT.search(root.attrs.get("class") or "")
        for root in roots
    )


def declared(tree: LexborHTMLParser, url: str) -> Kind:
    """By its generator, its JSON-LD and microdata, its `og:type`, and its name for itself."""
    if _is_manual(tree):
        return Kind.MANUAL
    types = []
    for node in tree.css('[type*="ld+json"],[itemtype],[property="og:type"]'):
        if node.tag == "script":
            types += _TYPE.findall(node.text())
        else:
            attributes = node.attributes
            named = attributes.get("itemtype") or attributes.get("content") or ""
            types.append(named.rpartition("/")[2])
    kinds = Kind.THREAD if _is_in_forum(tree, url) else Kind(0)
    for name in set(types):
        kinds |= _BY_TYPE.get(name.lower(), 0)
    return kinds


def _is_in_forum(tree: LexborHTMLParser, url: str) -> bool:
    own = tree.head and tree.head.css_first('link[rel="canonical"],meta[property="og:url"]')
    if own:
        url = own.attrs.get("href") or own.attrs.get("content") or url
    if _FORUM_URL.search(url[:500]):
        return True
    outer = filter(None, (tree.root, tree.body))
    return any(_FORUM_NAME.search(f"{node.id} {node.attrs.get('class')}") for node in outer)
