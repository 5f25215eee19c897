"""Putting one request on the wire."""
