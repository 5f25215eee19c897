"""The words of a page: its title, description, headings and text."""

from selectolax.lexbor import LexborHTMLParser

UNSEEN = ["script", "style", "template", "svg"]
_BLOCK_SELECTOR = (
    "address,article,aside,blockquote,br,caption,dd,details,div,dl,dt,figcaption,figure,footer,"
    "form,h1,h2,h3,h4,h5,h6,header,hr,li,main,nav,ol,option,p,pre,section,summary,td,th,tr,ul"
)
BLOCKS = frozenset(_BLOCK_SELECTOR.split(","))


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


def headings(tree: LexborHTMLParser) -> list[str]:
    return [text for node in tree.css("h1,h2,h3,h4,h5,h6") if (text := tidy(node.text()))]


def body_text(tree: LexborHTMLParser) -> str:
    """What a reader sees, with a space wherever a block begins or ends."""
    copy = tree.clone()
    copy.strip_tags(UNSEEN)
    for node in copy.css(_BLOCK_SELECTOR):
        node.insert_before(" ")
        node.insert_after(" ")
    return tidy(copy.body.text()) if copy.body else ""
