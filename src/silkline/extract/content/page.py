"""The content of an HTML page."""

from functools import cached_property

from selectolax.lexbor import LexborHTMLParser

from silkline.extract import links
from silkline.extract.allowance import Allowance
from silkline.extract.content import choosing, plain
from silkline.extract.content.choice import Choice
from silkline.extract.content.chunks import Heading
from silkline.extract.content.markdown import Markdown
from silkline.extract.content.plain import Section


class PageContent:
    """`tree` is left as it was."""

    def __init__(
        self, tree: LexborHTMLParser, url: str, base_url: str, encoding: str, choice: Choice
    ) -> None:
        self._tree = tree
        self._base_url = base_url
        self._encoding = encoding
        self._has_links = not choice.plain_links
        self._layout = choosing.choose(tree, url, choice)

    @cached_property
    def text(self) -> str:
        return plain.text(self._layout)

    @cached_property
    def _markdown(self) -> Markdown:
        allowance = Allowance(self._tree, "Markdown")
        resolver = links.Resolver(self._base_url, self._encoding)
        return Markdown(self._layout, resolver.without_fragment, allowance, self._has_links)

    @property
    def markdown(self) -> str:
        return self._markdown.text

    def sections(self) -> list[Section]:
        """Each with its offset in `text`."""
        return plain.sections(self._layout)

    def later_cells(self) -> list[str]:
        return plain.later_cells(self._layout)

    def leads(self) -> set[int]:
        """Where its terms and labels end."""
        return self._markdown.leads()

    def headings(self) -> list[Heading]:
        """Each with its offset in `markdown`."""
        return self._markdown.headings()
