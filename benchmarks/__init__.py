"""Time silkline beside other crawlers. Run `python -m benchmarks --help`."""
