"""Tells a page that says something from a shell, which waits for its scripts to fill it."""

import re
from hashlib import blake2b

from selectolax.lexbor import LexborHTMLParser, LexborNode

from silkline.errors import PageLimitError
from silkline.extract import document, nodes
from silkline.rules.looks import Look

_ROOT_IDS = "root|app|__next|__nuxt|___gatsby|q-app|svelte|swagger-ui|redoc|react-root|application"
_ROOTS = f"#{_ROOT_IDS.replace('|', ',#')},main,app-root,redoc,rapi-doc,router-view,[ng-view]"
_ROOT = re.compile(rf"""id=["']?(?:{_ROOT_IDS})["' >]""".encode())
_EMPTY_ROOT = re.compile(rf'id="(?:{_ROOT_IDS})"\Z'.encode())
_PARAGRAPHS = 8  # a page with this many has text of its own
_FEW_TAGS = 400
_FAR = 128 << 10  # bytes
_RUNS = re.compile(r"(?i)\s*(|module|(text|application)/(x-)?(java|ecma)script.*|text/babel)\s*")
# In the head, the parser would move what it holds into the body.
_NOSCRIPT = re.compile(rb"<noscript\b(?:[^<]++|<(?!/noscript))*+")
_UNSEEN = ["script", "style", "noscript", "template", "svg", "select", "textarea"]
_FURNITURE = ["nav", "header", "footer", "aside"]
_SHOWS_SOMETHING = "a[href],img,video,audio,iframe,object,embed,input,button,canvas"
_PLACES = "div[id],ul[id],ol[id],section[id],article[id],tbody,table[id],span[id],p[id],h1"
_AFTER_AN_ANCHOR = {"span", "h1", "h2", "h3", "h4", "h5", "h6", "p", "div", "section", "a"}
# Places that wait for the reader, or for what is not the page's own text.
_FOR_LATER = re.compile(
    r"(?i)search|modal|dialog|pop-?up|toast|tooltip|overlay|portal|cookie|consent|captcha|banner"
    r"|disqus|fb-root|(^|[-_])ads?([-_\d]|$)"
)
_WAITING = (
    "loading|please wait|one moment|chargement|cargando|carregando|caricamento|laden|lädt"
    "|wird geladen|загрузка|加载中|正在加载|載入中|読み込み中|로딩 중"
)
_LOADING = re.compile(rf"(?i)(?:{_WAITING})(?:[^.…]{{0,30}}(?:\.\.\.|…))?\.?")
_NEEDS_SCRIPTS = re.compile(r"(?i)\b(enable|requires?|needs?|without|turn on)\b.{0,20}javascript")
_COMPLAINT = re.compile(r"(?i)\b(error|failed|went wrong|could ?n.t|unable to|not found)\b")
_SHORT = 160  # characters of a line that only holds a place


def may_be_shell(body: bytes) -> bool:
    """A few searches of the bytes, which spare nearly every ordinary page a closer look."""
    at = 0
    for _ in range(_PARAGRAPHS):
        if not (at := body.find(b"</p>", at) + 1):
            return b"<script" in body and (
                body.count(b"</", 0, _FAR) <= _FEW_TAGS or _ROOT.search(body, 0, _FAR) is not None
            )
    return False


def has_empty_app_root(body: bytes) -> bool:
    """For a page with too much text for `may_be_shell`."""
    at = 0
    while at := body.find(b'"></div>', at, _FAR) + 1:
        if _EMPTY_ROOT.search(body, max(0, at - 20), at):
            return True
    return False


def look_at(body: bytes) -> Look:
    if (tree := _parsed(body)) is None or (page := tree.body) is None:
        return Look()
    scripts = [each for each in tree.css("script") if _RUNS.fullmatch(each.attrs.get("type") or "")]
    template = blake2b(b"\n".join(map(_script_name, scripts)), digest_size=8).digest()
    page.strip_tags(_UNSEEN, recursive=True)
    for hidden in reversed(page.css("[hidden]")[:100]):  # such as a message that is not yet due
        if len(hidden.text()) <= _SHORT:
            hidden.remove()
    has_empty_root = any(_is_empty(each) for each in page.css(_ROOTS)[:5])
    page.strip_tags(_FURNITURE, recursive=True)
    places = {each.tag for each in page.css(_PLACES) if _is_to_be_filled(each)}
    is_bare = page.css_first(_SHOWS_SOMETHING) is None
    with_links = sum(map(len, _lines(page)))
    page.strip_tags(["a"], recursive=True)
    lines = _lines(page)
    prose = [line for line in lines if not _holds_a_place(line)]
    return Look(
        has_scripts=bool(scripts),
        prose=sum(map(len, prose)),
        linked=with_links - sum(map(len, lines)),
        is_bare=is_bare,
        has_empty_root=has_empty_root,
        has_empty_place=bool(places),
        has_empty_list=not places.isdisjoint(("ul", "ol", "table", "tbody")),
        says_loading=len(prose) < len(lines),
        complains=any(len(line) <= _SHORT and _COMPLAINT.search(line) for line in prose),
        template=template,
    )


def has_gained(served: bytes, rendered: bytes) -> bool:
    """Whether rendering has added a word or a link."""
    return not _words_and_links(rendered) <= _words_and_links(served)


def finds(body: bytes, selector: str) -> bool:
    tree = _parsed(body)
    return tree is None or tree.css_first(selector) is not None


def _parsed(body: bytes) -> LexborHTMLParser | None:
    """Its own copy, to cut up. The charset does not matter for telling how much text there is."""
    try:
        return document.parse(_NOSCRIPT.sub(b"", body).decode(errors="replace"))
    except PageLimitError:  # whoever reads the page will say so
        return None


def _script_name(script: LexborNode) -> bytes:
    """Its address, or the beginning of its code, less the numbers that vary from page to page."""
    name = (script.attrs.get("src") or "").rpartition("/")[2] or script.text()[:200]
    return name.encode().translate(None, b"0123456789")


def _is_to_be_filled(place: LexborNode) -> bool:
    """An empty `<span>` before a block, a link or another such is only something to link to."""
    if _FOR_LATER.search(place.id or ""):
        return False
    child = place.child
    if child is not None and not (child.is_empty_text_node and child.next is None):
        return False
    following = next(nodes.after(place), None)
    return place.tag != "span" or not (following and following.tag in _AFTER_AN_ANCHOR)


def _is_empty(root: LexborNode) -> bool:
    return all(map(_holds_a_place, _lines(root))) and root.css_first(_SHOWS_SOMETHING) is None


def _lines(node: LexborNode) -> list[str]:
    return [line for part in node.text(separator="\0").split("\0") if (line := part.strip())]


def _holds_a_place(line: str) -> bool:
    return len(line) <= _SHORT and bool(_LOADING.fullmatch(line) or _NEEDS_SCRIPTS.search(line))


def _words_and_links(body: bytes) -> set[str]:
    if (tree := _parsed(body)) is None:
        return set()
    tree.strip_tags(_UNSEEN, recursive=True)
    links = (node.attrs["href"] or "" for node in tree.css("a[href]"))
    text = tree.root.text(separator=" ") if tree.root else ""
    return {*text.split(), *(link for link in links if link.partition("#")[0] or "#/" in link)}
