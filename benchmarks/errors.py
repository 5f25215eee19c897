"""The one way a benchmark fails."""


class BenchmarkError(Exception):
    """The benchmark cannot run, or its figures would not be comparable."""
