"""The memory of pages that `--incremental` keeps. `page_memory.py` is the way in."""
