"""Reads, steers and exports a crawl through its store, without joining it."""
