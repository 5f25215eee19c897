"""Real single-page sites, built from npm, for the tests and the benchmarks."""

from benchmarks.apps.cache import build
from benchmarks.apps.sites import NAMES, Sentences, missing, serve, write

__all__ = ["NAMES", "Sentences", "build", "missing", "serve", "write"]
