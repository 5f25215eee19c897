"""The words of a page: its title, description and headings."""

from selectolax.lexbor import LexborHTMLParser

from silkline.extract.allowance import Allowance
from silkline.rules import urls

HEADING_TAGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
UNSEEN = ["script", "style", "template", "svg"]
BLOCKS = frozenset({
    "address", "article", "aside", "blockquote", "br", "caption", "center", "dd", "details",
    "dialog", "div", "dl", "dt", "fieldset", "figcaption", "figure", "footer", "form",
    "h1", "h2", "h3", "h4", "h5", "h6", "header", "hgroup", "hr", "legend", "li", "main", "menu",
    "nav", "ol", "option", "p", "pre", "section", "summary", "table", "td", "th", "tr", "ul",
})  # fmt: skip


def tag_ids(*tags: str) -> frozenset[int]:
    """The parser's numbers for standard tags, which are quicker to compare than names."""
    document = LexborHTMLParser("")
    return frozenset(document.create_node(tag).tag_id for tag in tags)


def tidy(text: str | None) -> str:
    return " ".join((text or "").split())


def title(tree: LexborHTMLParser) -> str | None:
    node = (tree.head and tree.head.css_first("title")) or tree.css_first("title:not(svg *)")
    return tidy(node.text()) if node else None


def description(tree: LexborHTMLParser) -> str | None:
    for selector in ('meta[name="description" i]', 'meta[property="og:description"]'):
        if node := (tree.head or tree).css_first(selector):
            return tidy(node.attributes.get("content"))
    return None


def language(tree: LexborHTMLParser) -> str | None:
    attributes = tree.root.attributes if tree.root else {}
    return tidy(attributes.get("lang") or attributes.get("xml:lang")) or None


def canonical(tree: LexborHTMLParser, base: str) -> str | None:
    node = tree.css_first('link[rel~="canonical" i][href]')
    try:
        return urls.resolve(node.attributes["href"] or "", base) if node else None
    except ValueError:
        return None


def headings(tree: LexborHTMLParser) -> list[str]:
    take = Allowance(tree, "headings").take  # one inside another is read with each
    return [text for node in tree.css("h1,h2,h3,h4,h5,h6") if (text := tidy(take(node.text())))]
