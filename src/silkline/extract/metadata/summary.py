"""Who wrote a page and when, as the page says it: in JSON-LD, in meta tags, or in its markup."""

import re
from collections.abc import Iterator
from functools import cached_property
from itertools import islice

from selectolax.lexbor import LexborHTMLParser, LexborNode

from silkline.extract import text
from silkline.extract.metadata import authors, dates, structured
from silkline.extract.metadata.own_elements import OwnElements
from silkline.extract.metadata.own_entities import OwnEntities, listed, strings
from silkline.extract.metadata.words import phrase
from silkline.extract.nodes import ancestors

# Names of meta tags, best first, with only their letters: `DC.date` and `dc:date` are `dcdate`.
_CATALOGUE_AUTHOR = ("citationauthor", "dccreator", "dctermscreator")
_AUTHOR = (
    "citationauthor", "author", "articleauthor", "articleauthorname", "ogarticleauthor",
    "dccreator", "dctermscreator", "parselyauthor", "sailthruauthor", "cxenseparseauthor",
    "ogauthor", "authors", "byl",
)  # fmt: skip
_PUBLISHED = (
    "articlepublishedtime", "ogarticlepublishedtime", "ogpublishedtime", "citationpublicationdate",
    "citationdate", "citationonlinedate", "dctermsissued", "dcdateissued", "prismpublicationdate",
    "datepublished", "parselypubdate", "sailthrudate", "cxenseparsepublishtime", "publishedtime",
    "publishdate", "publisheddate", "publicationdate", "publishedat", "published", "pubdate",
    "ogpubdate", "ogpublishdate", "articlepublished", "dctermscreated", "dcdatecreated",
    "dccreated", "dcdate", "dctermsdate", "date", "created",
)  # fmt: skip
_MODIFIED = (
    "articlemodifiedtime", "ogarticlemodifiedtime", "ogupdatedtime", "ogmodifiedtime",
    "dctermsmodified", "dcdatemodified", "dcmodified", "datemodified", "modifiedtime",
    "lastmodified", "lastupdated", "updatedat", "updated", "modified", "revised",
)  # fmt: skip
_NOT_LETTERS = re.compile(r"[^a-z]+")
_CLUES = (
    "time, [itemprop], [rel~=author], .author, .p-author,"
    " .published, .dt-published, .updated, .dt-updated"
)
_SAYS_PUBLISHED = re.compile(
    r"(?i)publi[sécq]|pubdate|posted|veröffentlicht|(?:entry|post)[-_]date"
)
_SAYS_MODIFIED = re.compile(r"(?i)update|modifi|edited|aktualisiert|geändert|mis à jour|actualiza")
_BYLINE = re.compile(r"(?i)byline|meta|date|header|footer|info")
_LINE = 150  # characters; a date among more is in running text
_MAX_PEOPLE = 10 * authors.MAX_AUTHORS


class Metadata:
    """A page's `author`, `published` and `modified`. What they share is read once, if needed."""

    def __init__(self, tree: LexborHTMLParser) -> None:
        self._tree = tree

    @cached_property
    def author(self) -> str | None:
        return next(filter(None, map(authors.line, self._bylines())), None)

    @cached_property
    def published(self) -> str | None:
        return (
            self._stated_date(("datePublished", "datePosted", "uploadDate"), _PUBLISHED)
            or self._agreed(self._marked("itemprop", "datePublished"))
            or self._stated_date(("dateCreated",), ())
            or self._agreed(self._marked("class", "published", "dt-published"))
            or self._agreed(self._times("published"))
        )

    @cached_property
    def modified(self) -> str | None:
        return (
            self._stated_date(("dateModified",), _MODIFIED)
            or self._agreed(self._marked("itemprop", "dateModified"))
            or self._agreed(self._marked("class", "updated", "dt-updated"))
            or self._agreed(self._times("modified"))
        )

    def _bylines(self) -> Iterator[list[str]]:
        for entity in self._entities.best_first:
            for key in ("author", "creator"):
                yield list(self._entities.names(listed(entity.get(key))[:_MAX_PEOPLE]))
        for name in _AUTHOR:
            written = self._meta.get(name, [])
            if name in _CATALOGUE_AUTHOR:
                people = (each for value in written for each in value.split(";"))
                written = [authors.given_name_first(each) for each in people]
            yield written
        yield self._names(self._marked("itemprop", "author", "creator"))
        yield self._names(self._marked("class", "p-author"))
        yield self._names([node for node in self._marked("class", "author") if _is_card(node)])
        yield self._names([node for node in self._marked("rel", "author") if node.tag == "a"])

    def _names(self, nodes: list[LexborNode]) -> list[str]:
        """Those of the first byline. Outside an entry, further names mean a list of posts."""
        named = [(node, name) for node in nodes if (name := authors.line([_name_in(node)]))]
        if not named:
            return []
        first = named[0][0]
        byline = _nearest(first)
        names = [name for node, name in named if byline & _nearest(node)]
        is_sure = self._elements.is_in_entry(first) or self._elements.is_by_headline(first)
        return names if is_sure or set(names) == {name for _, name in named} else []

    def _stated_date(self, keys: tuple[str, ...], names: tuple[str, ...]) -> str | None:
        own = self._entities.best_first
        written = [value for entity in own for key in keys for value in strings(entity.get(key))]
        written += (value for name in names for value in self._meta.get(name, ()))
        return next(filter(None, map(dates.iso, written)), None)

    def _agreed(self, nodes: list[LexborNode]) -> str | None:
        """The first date, if all are of one day. Otherwise they are of several things."""
        dated = [(node, date) for node in nodes if (date := _date_in(node))]
        near = [date for node, date in dated if self._elements.is_by_headline(node)]
        for found in ([date for _, date in dated], near):
            if len({date[:10] for date in found}) == 1:
                return found[0]
        return None

    def _times(self, meaning: str) -> list[LexborNode]:
        return [node for node, means in self._meanings if means == meaning]

    @cached_property
    def _meanings(self) -> list[tuple[LexborNode, str | None]]:
        return [(node, self._meaning(node)) for node in self._marked("tag", "time")]

    def _meaning(self, time: LexborNode) -> str | None:
        """What a `<time>` is the date of, by its names, its label and its place."""
        attributes, around = time.attributes, list(islice(ancestors(time), 4))
        if "pubdate" in attributes:
            return "published"
        if attributes.get("itemprop"):  # of an event, say; the page's own have been read
            return None
        classes = [_attribute(each, "class") for each in around]
        line = phrase(around[1], _LINE)
        label = (line.partition(words)[0][-25:] if (words := phrase(time)) else "") + words
        for clue in (label, *classes[:2]):
            if _SAYS_MODIFIED.search(clue):
                return "modified"
            if _SAYS_PUBLISHED.search(clue) and (line or clue != label):
                return "published"
        in_entry = self._elements.is_in_entry(time)
        is_article = in_entry or self._meta.get("ogtype") == ["article"]
        in_byline = any(map(_BYLINE.search, classes + [each.tag or "" for each in around]))
        is_placed = self._elements.is_by_headline(time) or in_entry
        return "published" if is_article and in_byline and is_placed else None

    def _marked(self, attribute: str, *words: str) -> list[LexborNode]:
        """The page's own elements that have one of these words in the attribute."""
        nodes = [node for word in words for node in self._clues.get((attribute, word.lower()), ())]
        return self._elements.among(nodes) if nodes else []

    @cached_property
    def _clues(self) -> dict[tuple[str, str], list[LexborNode]]:
        """Found in one pass over the page, which is most of the cost."""
        found: dict[tuple[str, str], list[LexborNode]] = {}
        for node in self._tree.css(_CLUES):
            attributes = node.attributes | {"tag": node.tag}
            for name in ("tag", "itemprop", "class", "rel"):
                for word in (attributes.get(name) or "").lower().split():
                    found.setdefault((name, word), []).append(node)
        return found

    @cached_property
    def _meta(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for node in self._tree.tags("meta"):
            attributes = node.attributes
            names = (attributes.get("name"), attributes.get("property"))
            for name in {_NOT_LETTERS.sub("", name.lower()) for name in names if name}:
                found.setdefault(name, []).append(attributes.get("content") or "")
        return found

    @cached_property
    def _titles(self) -> list[str]:
        return [text.title(self._tree) or "", *self._meta.get("ogtitle", ())[:1]]

    @cached_property
    def _entities(self) -> OwnEntities:
        link = (self._tree.head or self._tree).css_first('link[rel~="canonical" i]')
        urls = [link.attributes.get("href") if link else None, *self._meta.get("ogurl", ())[:1]]
        return OwnEntities(structured.json_ld(self._tree), list(filter(None, urls)), self._titles)

    @cached_property
    def _elements(self) -> OwnElements:
        return OwnElements(self._tree, self._titles)


def read(tree: LexborHTMLParser, base_url: str) -> dict[str, str | None]:
    said = Metadata(tree)
    return {
        "title": text.title(tree),
        "description": text.description(tree),
        "language": text.language(tree),
        "canonical": text.canonical(tree, base_url),
        "author": said.author,
        "published": said.published,
        "modified": said.modified,
    }


def _nearest(node: LexborNode) -> set[int]:
    return {each.mem_id for each in islice(ancestors(node), 3) if each.tag not in ("body", "html")}


def _parts(node: LexborNode) -> Iterator[LexborNode]:
    """The node and its first few descendants, so that nested ones are not each read whole."""
    return islice(node.traverse(), 30)


def _attribute(node: LexborNode, name: str) -> str:
    """Cut short, as it is searched again for each clue in or round the node."""
    return (node.attributes.get(name) or "")[:500]


def _has(node: LexborNode, attribute: str, *words: str) -> bool:
    return not set(words).isdisjoint(_attribute(node, attribute).split())


def _is_card(node: LexborNode) -> bool:
    return any(_has(each, "class", "vcard", "fn", "h-card") for each in _parts(node))


def _name_in(node: LexborNode) -> str:
    for each in _parts(node):
        if _has(each, "itemprop", "name") or _has(each, "class", "fn", "p-name"):
            return each.attributes.get("content") or phrase(each)
    return node.attributes.get("content") or phrase(node, 80)


def _date_in(node: LexborNode) -> str | None:
    time = next((each for each in _parts(node) if each.tag == "time"), node)
    attributes = time.attributes | node.attributes
    stated = (attributes.get(name) or "" for name in ("datetime", "content", "title"))
    return next(filter(None, map(dates.iso, stated)), None) or dates.iso(phrase(node))
