"""How silkline holds up as a crawl grows. Run `python -m benchmarks.scale --help`."""
