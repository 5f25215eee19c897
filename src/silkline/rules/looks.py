"""How full or empty a page looks, which decides whether it is rendered and whether that worked."""

from typing import NamedTuple

THIN = 200  # characters of prose


class Look(NamedTuple):
    """What a person would see of a page, leaving out its menus, header and footer.

    The defaults are those of an ordinary page. `extract/shells.py` reads one.
    """

    has_scripts: bool = False
    prose: int = THIN  # characters outside links and placeholders
    linked: int = 0  # characters in links
    is_bare: bool = False  # it has no link, picture or field either
    has_empty_root: bool = False
    has_empty_place: bool = False  # an element that a script could find by its id and fill
    has_empty_list: bool = False  # such a one, or a table with no rows
    says_loading: bool = False
    complains: bool = False  # as an error message does
    template: bytes = b""  # the same for pages that have the same scripts

    @property
    def kind(self) -> bytes:
        """The same for pages on which rendering is likely to do the same."""
        return self.template + bytes([self.is_shell, self.has_empty_root, self.says_loading])

    @property
    def is_thin(self) -> bool:
        return self.prose < THIN

    @property
    def is_blank(self) -> bool:
        return not self.prose and (self.is_bare or self.has_empty_root or self.says_loading)

    @property
    def is_waiting(self) -> bool:
        return self.is_blank or (self.is_thin and self.says_loading)

    @property
    def is_shell(self) -> bool:
        """It is as good as sure that the page's text is missing."""
        return self.has_scripts and (self.is_blank or (self.has_empty_root and self.is_thin))

    @property
    def may_gain(self) -> bool:
        """Rendering is worth a try."""
        has_a_gap = self.has_empty_root or self.has_empty_place or self.says_loading
        return self.has_scripts and (self.prose + self.linked < THIN or has_a_gap)
