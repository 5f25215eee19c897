"""Blocks of Markdown that chunking must know of. Compiled modules cannot subclass `str`."""

from silkline.extract.content.layout import Box


class Titled(str):
    """A heading's Markdown, and its box."""

    box: Box


class Lead(str):
    """The Markdown of a term or a label, which means nothing without the block after it."""
