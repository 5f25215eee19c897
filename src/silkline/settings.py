"""Keeps `from silkline.settings import …` working. The code is in `options/settings.py`."""

from silkline.options.settings import *  # noqa: F403
