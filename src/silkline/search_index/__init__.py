"""The `.sqlite` output: a table of items, a full-text index of them, and searching it.

It is not named `search`, because that would hide the function `silkline.search`.
"""
