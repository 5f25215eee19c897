"""Build the single-page sites unless they are in the cache, and print where they are."""

import sys

from benchmarks.apps import build
from benchmarks.errors import BenchmarkError

if __name__ == "__main__":
    try:
        print(build())
    except BenchmarkError as error:
        sys.exit(f"the sites were not built: {error}")
