"""The sources of requests that no page led to."""
