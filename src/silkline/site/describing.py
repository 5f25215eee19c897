"""What `crawl` and `fetch` share: the options that say what an item holds."""

from collections.abc import AsyncIterator, Iterable, Sequence
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any

from silkline.errors import UsageError
from silkline.extract.content.choice import Choice
from silkline.fetch.file_folder import folder_of
from silkline.options import messages, values
from silkline.options.settings import Settings
from silkline.outputs.choice import is_folder
from silkline.rules import counters, identity, media, robots
from silkline.site.documents import Document, Types
from silkline.site.fields import CONTENT_FIELDS
from silkline.site.session import WithSession
from silkline.spider import files
from silkline.spider.response import Response


class Describing(WithSession):
    """The base of the spiders whose items describe pages."""

    known_fields: Sequence[str]
    default_fields: str
    default_types = "html"
    keeps_unread_files = True

    def _choose(
        self, fields: str | Iterable[str] | None, types: str | Iterable[str] | None, choice: Choice
    ) -> None:
        self.fields = _chosen(self.default_fields if fields is None else fields, self.known_fields)
        self._has_own_fields = fields is not None
        self._types = Types(self.default_types if types is None else types)
        self._choice = replace(choice, drop=tuple(sorted(choice.drop)))

    def vet_settings(self, settings: Settings) -> Settings:
        if settings.changes and self._is_built_in:  # a subclass may give other fields
            _chosen(settings.key, self.fields, "--key: the item")
            _chosen(
                settings.ignore_changes or "url", self.known_fields, "--ignore-changes: the item"
            )
            if any(map(is_folder, settings.changes)) and not self._fits_a_folder():
                raise UsageError("a folder for --changes needs url and markdown among --fields")
            if of_the_visit := {"headers", "seconds"}.intersection(self.fields):
                ignored = sorted(of_the_visit.union(settings.ignore_changes))
                settings = settings.replace(ignore_changes=ignored)
        return super().vet_settings(settings)

    def prepare_for_folder(self) -> None:
        if not self._has_own_fields:
            names = ("url", "title", *values.words(self.default_fields), "markdown")
            self.fields = tuple(dict.fromkeys(names))
        elif not self._fits_a_folder():
            raise UsageError("a folder of Markdown needs url and markdown among --fields")

    def _fits_a_folder(self) -> bool:
        return "url" in self.fields and not {"markdown", "text"}.isdisjoint(self.fields)

    def _item_terms(self) -> dict[str, Any]:
        """For `definition`. Defaults are left out, so that a crawl keeps its name without them."""
        usual = asdict(Choice()) | {"types": Types(self.default_types).names}
        given = asdict(self._choice) | {"types": self._types.names}
        return (
            {"fields": self.fields}
            | self._session_terms()
            | {k: v for k, v in given.items() if v != usual[k]}
            | ({"files": True} if self.settings.files else {})
        )

    async def _file(self, response: Response, item: dict[str, Any]) -> AsyncIterator[Any]:
        """Keep a reply under `--files`, and give its item with the file's fields added."""
        folder = folder_of(self.settings)
        assert folder
        yield item | await files.keep(response, folder)
        self.count(counters.FILES_KEPT)

    def _begin_reading(self, response: Response) -> str:
        """Has its content chosen as the user said, and returns its media type."""
        response._choice, response._token = self._choice, self._token
        kind = response._media_type()
        if kind == media.PDF and kind not in self._types.media_types and not self.settings.files:
            self.count(counters.PDFS_PASSED_OVER)
        return kind

    @cached_property
    def _token(self) -> str:
        return robots.product_token(identity.user_agent(self.settings))

    def _count_content(self, response: Response) -> None:
        """A selector that finds nothing would otherwise give a healthy crawl of empty items."""
        applies = self._choice.is_selector and not isinstance(response, Document)
        if applies and not CONTENT_FIELDS.isdisjoint(self.fields):
            is_matched = response.tree.css_first(self._choice.content) is not None
            self.count(counters.CONTENT_MATCHED if is_matched else counters.CONTENT_UNMATCHED)


def _chosen(
    fields: str | Iterable[str], known: Sequence[str], what: str = "--fields"
) -> tuple[str, ...]:
    names = values.words(fields)
    for name in names or ("",):
        if name not in known:
            hint = messages.suggestion(name, known) or f"; it has {', '.join(known)}"
            raise UsageError(f"{what} has no {name!r}{hint}")
    return names
