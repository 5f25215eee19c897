"""The `.sqlite` output: a table of items, a full-text index of them, and searching it."""
