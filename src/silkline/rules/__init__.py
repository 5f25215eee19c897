"""Decisions with no I/O. Time and randomness come in as arguments."""
