"""Reading what was fetched, with no I/O."""
