"""Which of the things in a page's JSON-LD are the page itself, and not a comment or a teaser."""

import html
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any
from urllib.parse import unquote

Entity = dict[str, Any]

_WORK = re.compile(
    r"(?i).*(?:article|posting|blogpost|episode)|report|recipe|howto|question|creativework|dataset"
)
_PAGE = re.compile(r"(?i).*page")
# These are mostly a part of a page, so they have to show that they are the whole.
_PART = re.compile(r"(?i).*review|(?:video|audio)object")
_ORIGIN = re.compile(r"^(?:https?:)?//[^/?#]*")
_LONGEST = 2000


def is_work(kind: str) -> bool:
    return bool(_WORK.fullmatch(kind))


def is_page(kind: str) -> bool:
    return bool(_PAGE.fullmatch(kind))


def letters(text: str) -> str:
    """For comparing titles, whose quotes and dashes differ from one place to the next."""
    return re.sub(r"[\W_]+", "", html.unescape(text[:_LONGEST])).casefold()


def listed(value: Any) -> list[Any]:
    if isinstance(value, dict):
        value = value.get("@list", value)
    return value if isinstance(value, list) else [] if value is None else [value]


def strings(value: Any) -> list[str]:
    """Only the first few, cut short, as one value may be referred to very many times."""
    values = (each.get("@value") if isinstance(each, dict) else each for each in listed(value)[:10])
    return [each[:_LONGEST] for each in values if isinstance(each, str)]


class OwnEntities:
    """Judges a page's JSON-LD by the URLs and the titles that the page gives itself."""

    def __init__(self, blocks: list[Entity], urls: list[str], titles: list[str]) -> None:
        self._blocks = blocks
        self._paths = {_path(url) for url in urls}
        self._titles = [found for title in titles if (found := letters(title))]

    @cached_property
    def best_first(self) -> list[Entity]:
        top = [
            each
            for block in self._blocks
            for each in (block, *listed(block.get("@graph")))
            if isinstance(each, dict)
        ]
        pages = self._own(_of_kind(top, _PAGE) + self._linked(top, "mainEntityOfPage", _PAGE))
        main = self._linked(pages, "mainEntity", _WORK) or self._linked(pages, "mainEntity", _PART)
        works = self._own(_distinct(_of_kind(top, _WORK) + (main if len(main) == 1 else [])))
        parts = [each for each in _of_kind(top, _PART) if self._is_whole(each)]
        # A customer's review has the URL and the name of its product.
        is_for_sale = any("Product" in _kinds(each) and "offers" in each for each in top)
        return works + pages + (parts if len(parts) == 1 and not is_for_sale else [])

    def names(self, people: Any) -> Iterator[str]:
        for each in listed(people):
            person = self._followed(each)
            if isinstance(person, str):
                yield person
            elif isinstance(person, dict):
                if names := strings(person.get("name")) or strings(person):
                    yield names[0]
                else:
                    parts = (strings(person.get(key))[:1] for key in ("givenName", "familyName"))
                    yield " ".join(name for part in parts for name in part)

    def _own(self, entities: list[Entity]) -> list[Entity]:
        """Those that have the page's URL or title, or else the only one, if it has no other URL."""
        here = [each for each in entities if self._is_here(each)]
        titled = [each for each in here or entities if self._has_title(each)]
        found = titled or here or [each for each in entities if not self._is_elsewhere(each)]
        headlines = {_headline(each) for each in found if here or titled}
        rivals = headlines or {_headline(each) for each in entities}
        return found if titled or len(rivals - {""}) <= 1 else []

    def _is_whole(self, entity: Entity) -> bool:
        return self._has_title(entity) or ("mainEntityOfPage" in entity and self._is_here(entity))

    def _is_here(self, entity: Entity) -> bool:
        return not self._paths.isdisjoint(_paths(entity))

    def _is_elsewhere(self, entity: Entity) -> bool:
        # A template often leaves the home page's URL in every page.
        return bool(self._paths and _paths(entity) - {""})

    def _has_title(self, entity: Entity) -> bool:
        headline = _headline(entity)
        pairs = (sorted((headline, title), key=len) for title in self._titles)
        return any(short in long and 3 * len(short) > len(long) for short, long in pairs)

    def _linked(self, entities: list[Entity], key: str, kind: re.Pattern[str]) -> list[Entity]:
        linked = (self._followed(each) for entity in entities for each in listed(entity.get(key)))
        return _of_kind(_distinct([each for each in linked if isinstance(each, dict)]), kind)

    def _followed(self, value: Any) -> Any:
        is_reference = isinstance(value, dict) and "name" not in value and len(value) <= 3
        identifier = value.get("@id") if is_reference else value
        return self._by_id.get(identifier, value) if isinstance(identifier, str) else value

    @cached_property
    def _by_id(self) -> dict[str, Entity]:
        """For each `@id`, the object that says most of it."""
        found: dict[str, Entity] = {}
        pending: list[Any] = list(self._blocks)
        while pending:
            value = pending.pop()
            if isinstance(value, list):
                pending += value
            elif isinstance(value, dict):
                pending += value.values()
                if isinstance(key := value.get("@id"), str):
                    rivals = (value, found.get(key, value))
                    found[key] = max(rivals, key=lambda each: ("name" in each, len(each)))
        return found


def _distinct(entities: list[Entity]) -> list[Entity]:
    return list({id(each): each for each in entities}.values())


def _kinds(entity: Entity) -> list[str]:
    return [kind.rpartition("/")[2].rpartition(":")[2] for kind in strings(entity.get("@type"))]


def _of_kind(entities: list[Entity], kind: re.Pattern[str]) -> list[Entity]:
    return [each for each in entities if any(map(kind.fullmatch, _kinds(each)))]


def _headline(entity: Entity) -> str:
    return letters("".join((strings(entity.get("headline")) or strings(entity.get("name")))[:1]))


def _paths(entity: Entity) -> set[str]:
    links = (each for key in ("url", "mainEntityOfPage", "@id") for each in listed(entity.get(key)))
    urls = (each.get("@id") if isinstance(each, dict) else each for each in links)
    return {_path(url) for url in urls if isinstance(url, str) and url.startswith(("http", "/"))}


def _path(url: str) -> str:
    """Without the host, which differs between a site's mirrors and is absent from some links."""
    return unquote(_ORIGIN.sub("", url.strip()[:_LONGEST]).partition("#")[0]).strip("/").lower()
