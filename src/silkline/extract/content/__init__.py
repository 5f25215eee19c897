"""A page's content, chosen once and then written as text, as Markdown or in chunks.

`choosing.py` leads the way. `reader.py` walks the page into a `Layout` of blocks. `furniture.py`
drops those that the page marks as menus and the like, and `weighing.py` those that the scorer finds
to be something else. `plain.py` and `markdown.py` write what is left, and `chunks.py` cuts the
Markdown up.
"""
